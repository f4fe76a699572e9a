#include <algorithm>
#include <cmath>

#include "sw/compiler/passes/passes.h"
#include "sw/compiler/passes/ranges.h"
#include "sw/compiler/passes/uses.h"
#include "sw/compiler/passes/wide_tensors.h"

namespace systole {
namespace {

/// INT4 is moved in whole bytes, and written by one command each.
bool keeps_to_bytes(const View& view, bool is_written, uint64_t elements) {
  const auto odd =
      std::ranges::count_if(view.axes, [](const Axis& axis) { return axis.stride % 2 != 0; });
  const auto run = std::ranges::find(view.axes, 1, &Axis::stride);
  if (view.offset % 2 != 0 || odd != (run != view.axes.end() ? 1 : 0)) return false;
  return !is_written || view.covers(elements) || (run != view.axes.end() && run->size % 2 == 0);
}

/// It only moves, picks, adds or averages, so rounding its inputs does about what rounding its
/// output does.
bool passes_on_rounding(const Node& node) {
  using enum Function;
  const auto* expression = std::get_if<op::Expression>(&node.op);
  return expression == nullptr ||
         std::ranges::all_of(expression->code, [](const Instruction& step) {
           constexpr std::array kPlain{copy, add, minimum, maximum, mean, largest};
           return std::ranges::count(kPlain, step.function) > 0;
         });
}

/// How a reader would have a tensor lie.
struct Wish {
  std::optional<DType> format;  ///< Nothing for as wide as it is made.
  double top = HUGE_VAL;        ///< The element that is to stand for its range.

  bool is_narrow() const { return format && needs_scale(*format); }
};

/// A tensor lies as an engine takes it only if all its readers agree. So what a norm, a softmax or
/// an activation reads stays wide, and with it a residual stream that leads there.
class FormatChooser {
 public:
  FormatChooser(Schedule& schedule, const Precision& precision)
      : graph_(schedule.graph),
        may_pass_ranges_(precision.may_pass_ranges()),
        is_wide_(find_wide_tensors(schedule, precision.stream_dtype())),
        tensors_(graph_.tensors.size(), {.as_made = precision.stream_dtype()}) {
    for (const Node& node : schedule.preparation) use(node.output, true);
    for (const Output& output : graph_.outputs) {
      const bool is_operand = output.is_cut && precision.scales == Scales::fixed;
      read(output.view, is_operand ? Wish{precision.dtype, top_of(precision.dtype)} : Wish());
    }
    std::for_each(graph_.nodes.rbegin(), graph_.nodes.rend(),
                  [&](const Node& node) { visit(node); });
  }

  void set_formats(const std::vector<double>& ranges) {
    for (TensorId id = 0; id < tensors_.size(); ++id) {
      Tensor& tensor = graph_.tensors[id];
      const Facts& facts = tensors_[id];
      if (!(facts.is_used || is_wide_[id]) || tensor.format) continue;
      if (tensor.kind != Kind::real) {
        tensor.format = tensor.kind == Kind::integer ? DType::int32 : DType::int8;
        continue;
      }
      const Wish wish = wish_for(id);
      const DType format = wish.format.value_or(is_wide_[id] ? DType::fp32 : facts.as_made);
      tensor.format = is_packed(format) && !facts.keeps_to_bytes ? DType::int8 : format;
      if (wish.is_narrow()) tensor.scale = scale_for(ranges.at(id), wish.top);
    }
  }

 private:
  struct Facts {
    DType as_made;
    bool is_used = false;
    bool keeps_to_bytes = true;
    std::optional<Wish> wish;  ///< Of all its readers so far.
  };

  Wish wish_for(TensorId id) const {
    return is_wide_[id] || graph_.tensors[id].format ? Wish() : tensors_[id].wish.value_or(Wish());
  }

  void visit(const Node& node) {
    use(node.output, true);
    const std::optional<OperandTypes>& types = node.label.types;
    if (types && !needs_scale(types->operands))
      tensors_[node.output.tensor].as_made = types->operands;
    for (size_t i = 0; i < node.inputs.size(); ++i) read(node.inputs[i], wish_of(node, i));
  }

  Wish wish_of(const Node& node, size_t input) const {
    if (uses_matrix_unit(node)) {
      if (input >= (attention_of(node) != nullptr ? op::Attention::keep_input() : 2)) return {};
      const DType format = node.label.types.value().operands;
      const Tops tops = tops_of(node);
      const bool fills_type = may_pass_ranges_ && format == DType::int16;
      return {format, fills_type ? top_of(format) : (input == 0 ? tops.a : tops.b)};
    }
    const Wish output = wish_for(node.output.tensor);
    return output.is_narrow() && !node.label.types && passes_on_rounding(node) ? output : Wish();
  }

  void read(const View& view, const Wish& wish) {
    use(view, false);
    std::optional<Wish>& all = tensors_[view.tensor].wish;
    if (!all) all = wish;
    all = all->format == wish.format ? Wish{wish.format, std::min(all->top, wish.top)} : Wish();
  }

  void use(const View& view, bool is_written) {
    const Tensor& tensor = graph_.tensor_of(view);
    if (is_constant(tensor)) return;
    Facts& facts = tensors_[view.tensor];
    facts.is_used = true;
    facts.keeps_to_bytes &= keeps_to_bytes(view, is_written, tensor.elements());
  }

  Graph& graph_;
  bool may_pass_ranges_;  ///< Then INT16 is filled, so that it saturates at its range.
  std::vector<bool> is_wide_;
  std::vector<Facts> tensors_;
};

}  // namespace

void choose_formats(Schedule& schedule, const Precision& precision,
                    const std::vector<double>& ranges) {
  FormatChooser(schedule, precision).set_formats(ranges);
}

}  // namespace systole
