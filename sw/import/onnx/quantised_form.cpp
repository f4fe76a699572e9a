#include "sw/import/onnx/quantised_form.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sw/import/onnx/emitter.h"

namespace systole::onnx_reader {
namespace {

Value whole_tensor(Emitter& emitter, TensorId id) {
  const Tensor& tensor = emitter.builder.graph.tensors[id];
  return emitter.made(whole_view(id, tensor.shape), usual_type(tensor.kind));
}

/// `view` is of a tensor of that shape, to which `part` broadcasts.
std::optional<Value> part_seen(const Value& part, const Sizes& shape, const View& view) {
  const std::optional<View> composed = compose(view, part.broadcast(shape).view);
  if (!composed) return std::nullopt;
  return part.emitter->made(*composed, *part.type);
}

/// Likewise, with a size of 1 wherever it only repeats.
std::optional<Value> parameter_seen(const Value& part, const Sizes& shape, const View& view) {
  if (part.elements() == 1) return part.reshaped({});
  std::optional<Value> seen = part_seen(part, shape, view);
  const auto dimensions = seen ? dimensions_of(seen->view) : std::nullopt;
  if (!seen || !dimensions) return std::nullopt;
  for (size_t axis = 0; axis < view.rank(); ++axis) {
    if ((*dimensions)[axis] == Axes{{view.shape[axis], 0}}) seen = seen->sliced(axis, 0, 1);
  }
  return seen;
}

std::optional<Quantised> form_of_tensor(Emitter& emitter, TensorId id);

std::optional<Quantised> form_of_view(Emitter& emitter, const View& view) {
  if (view.elements() == 0) return std::nullopt;
  const std::optional<Quantised> whole = form_of_tensor(emitter, view.tensor);
  if (!whole) return std::nullopt;
  const Sizes& shape = whole->numbers.shape();
  const std::optional<Value> numbers = part_seen(whole->numbers, shape, view);
  const std::optional<Value> zero = parameter_seen(whole->zero, shape, view);
  const auto scale = whole->scale ? parameter_seen(*whole->scale, shape, view) : std::nullopt;
  if (!numbers || !zero || (whole->scale && !scale)) return std::nullopt;
  const bool keeps_blocks = view == whole_view(view.tensor, shape);
  return Quantised{*numbers, *zero, scale, keeps_blocks ? whole->block : 0, whole->counts_sums};
}

/// The number of INT8 that stands for just this one, as the zero point does for a padding's 0.
std::optional<double> number_for(double value, const Quantised& uniform) {
  const double steps = uniform.scale ? value / uniform.scale->number().value() : value;
  const double number = steps + uniform.zero.number().value();
  const bool is_held = number == std::trunc(number) && number >= INT8_MIN && number <= INT8_MAX;
  return is_held ? std::optional(number) : std::nullopt;
}

std::optional<Quantised> form_of_moved(Emitter& emitter, TensorId id) {
  const Graph& graph = emitter.builder.graph;
  std::vector<Node> movers = movers_of(emitter, id);
  std::optional<Quantised> common;
  std::vector<Value> parts(movers.size());
  for (size_t i = 0; i < movers.size(); ++i) {
    if (graph.number_in(movers[i].inputs[0])) continue;
    const std::optional<Quantised> part = form_of_view(emitter, movers[i].inputs[0]);
    if (!part || !part->is_like(common.value_or(*part))) return std::nullopt;
    common = part;
    parts[i] = part->numbers;
  }
  if (!common) return std::nullopt;
  for (size_t i = 0; i < movers.size(); ++i) {
    const std::optional<double> fill = graph.number_in(movers[i].inputs[0]);
    if (!fill) continue;
    const std::optional<double> number = number_for(*fill, *common);
    if (!number) return std::nullopt;
    parts[i] = emitter.number(*number, Kind::integer).broadcast(movers[i].inputs[0].shape);
  }
  return Quantised{moved_alike(std::move(movers), parts), common->zero, common->scale};
}

std::optional<Quantised> form_of_tensor(Emitter& emitter, TensorId id) {
  const auto known = emitter.forms.find(id);
  if (known != emitter.forms.end() && known->second) return known->second;
  const Tensor& tensor = emitter.builder.graph.tensors[id];
  if (tensor.kind == Kind::integer && tensor.format) {
    const Value numbers = whole_tensor(emitter, id);
    return emitter.forms[id] = Quantised{numbers, emitter.number(0, Kind::integer)};
  }
  if (known != emitter.forms.end()) return std::nullopt;
  emitter.forms[id] = std::nullopt;
  return emitter.forms[id] = form_of_moved(emitter, id);
}

}  // namespace

std::optional<DType> Quantised::format() const {
  const std::optional<DType> held = numbers.emitter->tensor_of(numbers).format;
  return held && info(*held).bits <= 8 ? held : std::nullopt;
}

bool Quantised::is_uniform() const {
  return format() == DType::int8 && zero.number() && (!scale || scale->number() > 0);
}

bool Quantised::is_like(const Quantised& other) const {
  const auto step = [](const Quantised& form) { return form.scale ? form.scale->number() : 1; };
  return is_uniform() && other.is_uniform() && zero.number() == other.zero.number() &&
         step(*this) == step(other);
}

Value Quantised::value() const {
  const Value steps = zero.number() == 0 ? numbers : numbers - zero;
  return scale ? steps * *scale : steps;
}

Value Quantised::noted_value(Kind kind) const {
  Value result = value().as(kind);
  if (result.view.tensor != numbers.view.tensor && result.shape() == numbers.shape())
    numbers.emitter->forms[result.view.tensor] = *this;
  return result;
}

double shift_of(const ElementType& type) {
  return type.is_narrow() && type.dtype && type.lowest == 0 ? (type.highest + 1) / 2 : 0;
}

Value held_as(const Value& numbers, const ElementType& type) {
  if (!type.is_narrow() || !type.encoding || !type.dtype) return numbers;
  // Only the host packs, as views of activations need not keep to whole bytes.
  const bool is_unpacked = is_packed(*type.dtype) && !numbers.is_constant();
  numbers.emitter->tensor_of(numbers).format = is_unpacked ? DType::int8 : type.dtype;
  return numbers;
}

Value signed_numbers(const Value& x) {
  if (!x.type->is_narrow() || x.elements() == 0) return x;
  Emitter& emitter = *x.emitter;
  const double shift = shift_of(*x.type);
  const std::optional<Quantised> form = quantised_form(x);
  if (form && !form->scale && form->zero.number() == -shift) return form->numbers;
  if (shift == 0) return held_as(x, *x.type);
  // All of the tensor, so that its views stay views and its readers share the result.
  const Value whole = held_as(whole_tensor(emitter, x.view.tensor) - shift, *x.type);
  emitter.forms[x.view.tensor] = Quantised{whole, emitter.number(-shift, Kind::integer)};
  return viewed_as(x, whole);
}

std::optional<Quantised> quantised_form(const Value& x) { return form_of_view(*x.emitter, x.view); }

Value read_afresh(const Value& x) {
  // A table of bytes is then looked up as one.
  if (x.is_constant() && x.kind() == Kind::integer && x.rank() > 1) signed_numbers(x);
  const std::optional<Quantised> form = form_of_tensor(*x.emitter, x.view.tensor);
  if (!form || x.is_constant() || x.emitter->tensor_of(x).origin != Origin::node) return x;
  const bool is_part = x.elements() < form->numbers.elements();
  const std::optional<Quantised> part = is_part ? quantised_form(x) : std::nullopt;
  if (!part) return viewed_as(x, form->noted_value(x.kind()));
  return part->noted_value(x.kind()).typed(*x.type);
}

std::vector<Node> movers_of(Emitter& emitter, TensorId tensor) {
  std::vector<Node> movers;
  for (const size_t writer : emitter.writers_of(tensor)) {
    const Node& node = emitter.builder.graph.nodes[writer];
    const auto* pool = std::get_if<op::Pool>(&node.op);
    const std::optional<Function> function = pool != nullptr ? pool->reduction : function_of(node);
    if (function != Function::copy && function != Function::largest &&
        !std::holds_alternative<op::Gather>(node.op)) {
      return {};
    }
    movers.push_back(node);
  }
  return movers;
}

Value moved_alike(std::vector<Node> movers, const std::vector<Value>& parts) {
  Emitter& emitter = *parts.at(0).emitter;
  GraphBuilder& builder = emitter.builder;
  const Tensor& like = builder.graph.tensor_of(movers[0].output);
  const View whole = builder.add(
      {.name = like.name, .shape = like.shape, .kind = Kind::integer, .format = DType::int8});
  for (size_t i = 0; i < movers.size(); ++i) {
    const View& part = parts[i].view;
    movers[i].inputs[0] = dimensions_of(part) ? part : builder.copy(part);
    movers[i].output.tensor = whole.tensor;
    builder.graph.nodes.push_back(std::move(movers[i]));
  }
  return emitter.made(whole, usual_type(Kind::integer));
}

Value viewed_as(const Value& x, const Value& whole) {
  Value result = x;
  result.view.tensor = whole.view.tensor;
  return result;
}

}  // namespace systole::onnx_reader
