#include "sw/compiler/loops.h"

#include <algorithm>

#include "sw/compiler/conversions.h"

namespace systole {
namespace {

/// For each view, its axes along each of the loop's dimensions.
using ViewDimensions = std::vector<std::vector<Axes>>;

/// The order of the row's elements is no part of its meaning.
bool takes_any_order(Function function) {
  return info(function).op == VectorOp::norm ||
         (reduces(function) && function != Function::place_of_largest);
}

class LoopBuilder {
 public:
  LoopBuilder(ViewDimensions views, Sizes shape)
      : views_(std::move(views)), shape_(std::move(shape)) {
    for (std::vector<Axes>& view : views_) view.resize(shape_.size());
    built_.strides.resize(views_.size());
  }

  /// Adds the dimensions up to `end`, in the order in which view `leader` has them in memory, if
  /// one is given. Returns how many axes they became.
  size_t add(size_t end, std::optional<size_t> leader, bool must_have_an_axis = false) {
    std::vector<SharedAxis> axes;
    while (next_ < end) {
      const std::vector<SharedAxis> parts = next_dimension();
      axes.insert(axes.end(), parts.begin(), parts.end());
    }
    if (leader) {
      std::ranges::stable_sort(axes, std::greater(),
                               [&](const SharedAxis& axis) { return axis.strides[*leader]; });
    }
    axes = merged_axes(axes);
    if (axes.empty() && must_have_an_axis) axes.push_back({1, Sizes(views_.size())});
    for (const SharedAxis& axis : axes) push(axis);
    return axes.size();
  }

  /// The input and the output must each have one stride along it.
  void add_window(const ConvAxis& window) {
    SharedAxis axis{shape_[next_]};
    for (const std::vector<Axes>& view : views_) {
      is_sound_ = is_sound_ && view[next_].size() <= 1;
      axis.strides.push_back(view[next_].empty() ? 0 : view[next_].front().stride);
    }
    ++next_;
    built_.loop.windows.resize(built_.loop.rank());
    built_.loop.windows.emplace_back(window);
    push(axis);
  }

  std::optional<NodeLoop> finish(size_t index_rank, size_t row_rank, const Axes& table = {}) {
    if (!is_sound_ || table.size() > 1) return std::nullopt;
    built_.loop.index_rank = index_rank;
    built_.loop.row_rank = row_rank;
    if (!table.empty()) built_.table = table.front();
    return std::move(built_);
  }

 private:
  std::vector<SharedAxis> next_dimension() {
    std::vector<Axes> each;
    each.reserve(views_.size());
    for (const std::vector<Axes>& view : views_) each.push_back(view[next_]);
    const std::optional<std::vector<SharedAxis>> axes = share_axes(each, shape_[next_++]);
    is_sound_ = is_sound_ && axes;
    return axes.value_or(std::vector<SharedAxis>());
  }

  void push(const SharedAxis& axis) {
    built_.loop.sizes.push_back(axis.size);
    for (size_t view = 0; view < views_.size(); ++view)
      built_.strides[view].push_back(axis.strides[view]);
  }

  ViewDimensions views_;
  Sizes shape_;
  size_t next_ = 0;
  NodeLoop built_;
  bool is_sound_ = true;
};

std::optional<NodeLoop> build_loop(const Node& node) {
  ViewDimensions views;
  views.reserve(node.inputs.size() + 1);
  for (const View& input : node.inputs) views.push_back(dimensions_of(input).value());
  views.push_back(dimensions_of(node.output).value());
  const size_t output = node.inputs.size();

  if (const auto* expression = std::get_if<op::Expression>(&node.op)) {
    const Sizes& shape = node.inputs[0].shape;
    const Function last = expression->code.back().function;
    LoopBuilder builder(std::move(views), shape);
    builder.add(shape.size() - expression->row_rank, output);
    const auto leader = takes_any_order(last) ? std::optional<size_t>(0) : std::nullopt;
    return builder.finish(0, builder.add(shape.size(), leader, works_on_rows(last)));
  }
  if (const auto* pool = std::get_if<op::Pool>(&node.op)) {
    LoopBuilder builder(std::move(views), node.output.shape);
    builder.add(node.output.rank() - pool->windows.size(), output);
    for (const ConvAxis& window : pool->windows) builder.add_window(window);
    return builder.finish(0, 0);
  }
  // The table has the places of the indices in place of its first dimension.
  const bool gathers = std::holds_alternative<op::Gather>(node.op);
  const size_t places = node.inputs[1].rank();
  std::vector<Axes>& table = views[gathers ? 0 : output];
  const Axes rows = table.front();
  table.erase(table.begin());
  table.insert(table.begin(), places, {});
  const Sizes& shape = (gathers ? node.output : node.inputs[0]).shape;
  LoopBuilder builder(std::move(views), shape);
  const size_t index_rank = builder.add(places, {});
  builder.add(shape.size(), gathers ? 0 : output);
  return builder.finish(index_rank, 0, rows);
}

/// Each piece of INT4 must begin on a byte.
bool begins_on_bytes(const NodeLoop& nest, size_t view, uint64_t offset) {
  size_t runs = 0;
  for (size_t axis = 0; axis < nest.loop.rank(); ++axis) {
    const uint64_t stride = nest.strides[view][axis];
    if (stride % 2 == 0) continue;
    if (stride > 1 || nest.loop.window(axis) != nullptr || axis < nest.loop.index_rank)
      return false;
    ++runs;
  }
  return offset % 2 == 0 && runs <= 1 && nest.table.stride % 2 == 0;
}

}  // namespace

std::optional<std::vector<SharedAxis>> share_axes(const std::vector<Axes>& views, uint64_t size) {
  std::vector<Axes> rest = views;
  std::vector<SharedAxis> axes;
  while (size > 1) {
    SharedAxis axis{size};
    for (const Axes& view : rest) {
      if (!view.empty()) axis.size = std::min(axis.size, view.back().size);
    }
    for (Axes& view : rest) {
      axis.strides.push_back(view.empty() ? 0 : view.back().stride);
      if (view.empty()) continue;
      if (view.back().size % axis.size != 0) return std::nullopt;
      view.back() = {view.back().size / axis.size, view.back().stride * axis.size};
      if (view.back().size == 1) view.pop_back();
    }
    size /= axis.size;
    axes.insert(axes.begin(), std::move(axis));
  }
  return axes;
}

std::vector<SharedAxis> merged_axes(const std::vector<SharedAxis>& axes) {
  std::vector<SharedAxis> joined;
  for (const SharedAxis& axis : axes) {
    const auto continues = [&](uint64_t outer, uint64_t inner) {
      return outer == inner * axis.size;
    };
    if (!joined.empty() && std::ranges::equal(joined.back().strides, axis.strides, continues)) {
      joined.back() = {joined.back().size * axis.size, axis.strides};
    } else {
      joined.push_back(axis);
    }
  }
  return joined;
}

std::optional<NodeLoop> loop_of(const Node& node, const Graph& graph) {
  std::optional<NodeLoop> nest = build_loop(node);
  if (nest && nest->loop.row_rank > kMostRowAxes) return std::nullopt;
  for (size_t i = 0; nest && i <= node.inputs.size(); ++i) {
    const View& view = i < node.inputs.size() ? node.inputs[i] : node.output;
    if (is_packed(format_of(graph.tensor_of(view))) && !begins_on_bytes(*nest, i, view.offset))
      return std::nullopt;
  }
  return nest;
}

DType format_of(const Tensor& tensor) {
  return tensor.format.value_or(tensor.kind == Kind::real ? DType::fp32 : DType::int32);
}

Place place_of(const View& view, const Graph& graph) {
  const DType format = format_of(graph.tensor_of(view));
  return {{row_bytes(format, view.offset), row_bytes(format, view.span())}};
}

VectorOperation lower_vector(const Node& node, const Graph& graph, std::vector<TensorId>& tensors) {
  NodeLoop nest = loop_of(node, graph).value();
  const auto operand = [&](const View& view, size_t index) {
    const Tensor& tensor = graph.tensor_of(view);
    tensors.push_back(view.tensor);
    return VectorOperand{place_of(view, graph), format_of(tensor), tensor.scale,
                         std::move(nest.strides[index])};
  };
  VectorOperation operation{.loop = std::move(nest.loop), .code = {{Function::copy}}};
  if (const auto* expression = std::get_if<op::Expression>(&node.op)) {
    std::vector<uint8_t> sources(node.inputs.size());
    uint8_t next = 0;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (graph.number_in(node.inputs[i])) continue;
      sources[i] = next++;
      operation.operands.push_back(operand(node.inputs[i], i));
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const std::optional<double> number = graph.number_in(node.inputs[i]);
      if (!number) continue;
      sources[i] = next++;
      operation.constants.push_back(static_cast<float>(*number));
    }
    operation.code = expression->code;
    for (auto& [function, arguments] : operation.code) {
      for (size_t i = 0; i < arguments.size(); ++i) {
        if (i >= info(function).arguments) {
          arguments[i] = 0;
        } else if (arguments[i] < kFirstResult) {
          arguments[i] = sources[arguments[i]];
        }
      }
    }
  } else if (const auto* pool = std::get_if<op::Pool>(&node.op)) {
    operation.operands = {operand(node.inputs[0], 0)};
    operation.code = {{pool->reduction}};
  } else {
    operation.operands = {operand(node.inputs[0], 0)};
    const auto* scatter = std::get_if<op::Scatter>(&node.op);
    operation.lookup = {operand(node.inputs[1], 1), nest.table, scatter != nullptr,
                        scatter != nullptr && scatter->is_permutation};
  }
  operation.result = operand(node.output, node.inputs.size());
  convert_in_accesses(operation);
  return operation;
}

}  // namespace systole
