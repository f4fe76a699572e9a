// Operators that make constants, or that are views.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sc_models/base/error.h"
#include "sw/import/onnx/initializers.h"
#include "sw/import/onnx/rules/rules.h"

namespace systole::onnx_reader {
namespace {

Value constant(Call& call) {
  for (const auto& [key, attribute] : call.attributes) {
    if (attribute->tensor) return call.initializers.value_of(*attribute->tensor);
  }
  throw InputError("it has no numeric value");
}

Value constant_of_shape(Call& call) {
  const Sizes shape = to_sizes(call.integers(0));
  const Value fill = call.attributes.empty() ? call.emitter.number(0) : constant(call).reshaped({});
  const std::optional<double> number = fill.number();
  if (!call.gives_parameters || !number || fill.kind() != Kind::real) return fill.broadcast(shape);
  // Models are made small for timing in this way, and their weights must still take room.
  return call.emitter.add({call.name, shape, Kind::real, Origin::weights, Filled{*number}},
                          *fill.type);
}

Value shape_of(Call& call) {
  const Sizes& shape = call.in(0).shape();
  const int64_t rank = std::ssize(shape);
  const auto bound = [&](int64_t at) {
    return std::clamp<int64_t>(at < 0 ? at + rank : at, 0, rank);
  };
  const int64_t start = bound(call.integer("start", 0));
  const int64_t end = std::max(start, bound(call.integer("end", rank)));
  const Numbers sizes(shape.begin() + start, shape.begin() + end);
  return call.emitter.constant({sizes.size()}, sizes, Kind::integer);
}

Value size_of(Call& call) {
  return call.emitter.number(static_cast<double>(call.in(0).elements()), Kind::integer);
}

Value range(Call& call) {
  const Number start = call.scalar(0);
  const Number step = call.scalar(2);
  require(step != 0, "its step is 0");
  // FP32's 0.1 goes into its 1 ten times only after rounding.
  Number steps = (call.scalar(1) - start) / step;
  if (call.in(0).kind() == Kind::real) steps = static_cast<float>(steps);
  const Value places = call.emitter.ramp(std::max<int64_t>(to_integer(std::ceil(steps)), 0));
  return (places.as(call.in(0).kind()) * static_cast<double>(step) + static_cast<double>(start))
      .typed(*call.in(0).type);
}

Value eye_like(Call& call) {
  const Value& x = call.in(0);
  require(x.rank() == 2, "its input must have rank 2");
  const ElementType& type = element_type(call.integer("dtype", x.type->code));
  const Value diagonal = positions(x, 0) + call.real("k", 0);
  return equals(diagonal, positions(x, 1)).as(type.kind).typed(type);
}

Value dropout(Call& call) {
  const auto is_set = [&](size_t input, bool by_default) {
    const auto numbers = call.has(input) ? call.emitter.evaluate(call.in(input)) : std::nullopt;
    return numbers ? *numbers != Numbers{0} : by_default;
  };
  require(!is_set(2, false) || !is_set(1, true), "in training it needs random numbers");
  call.outputs[1] = call.emitter.number(1, Kind::boolean).broadcast(call.in(0).shape());
  return call.in(0);
}

/// An export with a fixed batch has that batch in the targets of its reshapes.
void replace_batch(const Call& call, Sizes& to, bool has_rest) {
  const Value& x = call.in(0);
  if (!call.rebatch || x.is_constant() || to.empty() || x.rank() == 0) return;
  const auto [from, batch] = *call.rebatch;
  if (has_rest) {
    if (to[0] == from && x.size(0) == batch) to[0] = batch;
    return;
  }
  if (saturating_product({elements_in(to), batch}) != saturating_product({x.elements(), from}))
    return;
  // The batch leads, alone or merged with the next axis, unless the sequence is put before it.
  const bool is_second = x.rank() > 1 && to.size() > 2 && to[0] != from && x.size(0) != batch &&
                         (to[0] == x.size(0) || to[1] == from);
  uint64_t& size = to[is_second ? 1 : 0];
  if (size % from == 0) size = saturating_product({size / from, batch});
}

Value reshape(Call& call) {
  const Value& x = call.in(0);
  const Integers given = call.list_or_input("shape", 1);
  check_rank(given.size());
  Sizes to;
  for (const int64_t size : given) {
    const bool is_copied = size == 0 && !call.flag("allowzero");
    to.push_back(is_copied ? x.size(std::ssize(to)) : (size == -1 ? kHuge : to_size(size)));
  }
  const auto rest = std::ranges::find(to, kHuge);
  replace_batch(call, to, rest != to.end());
  if (rest != to.end()) {
    *rest = 1;
    const uint64_t others = elements_in(to);
    if (others == 0 || x.elements() % others != 0) {
      throw InputError(
          fmt::format("{} cannot become [{}]", shape_text(x.shape()), fmt::join(given, ", ")));
    }
    *rest = x.elements() / others;
  }
  return x.reshaped(to);
}

Value flatten(Call& call) {
  const Value& x = call.in(0);
  const size_t cut = call.integer("axis", 1) == std::ssize(x.shape()) ? x.rank() : call.axis(1);
  return x.reshaped({x.count(0, cut), x.count(cut, x.rank())});
}

Value squeeze(Call& call) {
  const Value& x = call.in(0);
  const Integers axes = call.list_or_input("axes", 1);
  Sizes shape = x.shape();
  for (const int64_t axis : axes) {
    require(x.size(axis) == 1, "it removes an axis whose size is not 1");
    shape[axis_index(axis, x.rank())] = kHuge;
  }
  std::erase(shape, axes.empty() ? 1 : kHuge);
  return x.reshaped(shape);
}

Value unsqueeze(Call& call) {
  const Value& x = call.in(0);
  const Integers axes = call.list_or_input("axes", 1);
  if (axes.empty()) return x;
  Sizes shape(x.rank() + axes.size(), kHuge);
  for (const size_t axis : axis_indices(axes, shape.size())) shape[axis] = 1;
  for (const uint64_t size : x.shape()) *std::ranges::find(shape, kHuge) = size;
  return x.reshaped(shape);
}

Value transpose(Call& call) {
  const Value& x = call.in(0);
  const Order axes = in_order(x.rank());
  const Integers given = call.list("perm", {axes.rbegin(), axes.rend()});
  const Order order(given.begin(), given.end());
  require(std::ranges::is_permutation(order, axes), "'perm' does not name each axis once");
  return x.transposed(order);
}

Value depth_to_space(Call& call) {
  const Value& x = call.in(0);
  require(x.rank() == 4, "its input must have rank 4");
  const uint64_t side = call.positive("blocksize");
  const uint64_t depth = x.size(1) / (side * side);
  const Value blocks = call.choice("mode", {"DCR", "CRD"}) == 0
                           ? x.regrouped(1, 2, {side, side, depth}).moved(3, 1)
                           : x.regrouped(1, 2, {depth, side, side});
  return blocks.transposed({0, 1, 4, 2, 5, 3})
      .regrouped(2, 6, {x.size(2) * side, x.size(3) * side});
}

Value space_to_depth(Call& call) {
  const Value& x = call.in(0);
  require(x.rank() == 4, "its input must have rank 4");
  const uint64_t side = call.positive("blocksize");
  const Value blocks = x.regrouped(2, 4, {x.size(2) / side, side, x.size(3) / side, side})
                           .transposed({0, 3, 5, 1, 2, 4});
  const bool is_depth_first = call.choice("mode", {"DCR", "CRD"}) == 1;
  return (is_depth_first ? blocks.moved(3, 1) : blocks).regrouped(1, 4, {blocks.count(1, 4)});
}

Value slice_axis(const Value& x, size_t axis, int64_t start, int64_t end, int64_t step) {
  require(step != 0, "its step is 0");
  const auto size = static_cast<int64_t>(x.shape()[axis]);
  const auto bound = [&](int64_t at, int64_t least) {
    return std::min(std::max(at < 0 ? at + size : at, least), step > 0 ? size : size - 1);
  };
  const int64_t first = bound(start, 0);
  const int64_t span = step > 0 ? bound(end, 0) - first : first - bound(end, -1);
  if (span <= 0) return x.sliced(axis, 0, 0);
  const int64_t count = (span - 1) / std::abs(step) + 1;
  if (step > 0) return x.sliced(axis, first, count, step);
  return flipped(x.sliced(axis, first + (count - 1) * step, count, -step), axis);
}

Value slice(Call& call) {
  Value x = call.in(0);
  const Integers starts = call.list_or_input("starts", 1);
  const Integers ends = call.list_or_input("ends", 2);
  const Integers given = call.list_or_input("axes", 3);
  const Order axes = given.empty() ? in_order(starts.size()) : axis_indices(given, x.rank());
  const Integers steps = call.has(4) ? call.integers(4) : Integers(starts.size(), 1);
  require(starts.size() == ends.size() && starts.size() == axes.size() &&
              starts.size() == steps.size() && starts.size() <= x.rank(),
          "its starts, ends, axes and steps must be one for each sliced axis");
  for (size_t i = 0; i < starts.size(); ++i)
    x = slice_axis(x, axes[i], starts[i], ends[i], steps[i]);
  return x;
}

Value split(Call& call) {
  const Value& x = call.in(0);
  const size_t axis = call.axis(0);
  const size_t parts = call.node.outputs.size();
  require(parts > 0, "it has no outputs");
  const Integers sizes = call.list_or_input("split", 1);
  require(sizes.empty() || sizes.size() == parts, "it must have one size for each output");
  const uint64_t even = ceil_div(x.shape()[axis], parts);
  uint64_t start = 0;
  for (size_t i = 0; i < parts; ++i) {
    const uint64_t left = x.shape()[axis] - start;
    const uint64_t size = sizes.empty() ? std::min(even, left) : to_size(sizes[i]);
    require(size <= left && (i + 1 < parts || size == left),
            "its sizes do not add up to that of the axis");
    call.outputs[i] = x.sliced(axis, start, size);
    start += size;
  }
  return call.outputs[0];
}

Value expand(Call& call) {
  const Value& x = call.in(0);
  Sizes to = to_sizes(call.integers(1));
  if (call.rebatch && !x.is_constant() && !to.empty() && to.size() == x.rank() &&
      to[0] == call.rebatch->from && x.size(0) == call.rebatch->to) {
    to[0] = x.size(0);
  }
  return x.broadcast(broadcast_shape(x.shape(), to));
}

Value tile(Call& call) {
  Value x = call.in(0);
  const Sizes counts = to_sizes(call.integers(1));
  require(counts.size() == x.rank(), "it must have one count for each axis");
  for (size_t axis = 0; axis < counts.size(); ++axis) {
    const Value copies = repeated(x.unsqueezed(axis), axis, counts[axis]);
    x = copies.regrouped(axis, axis + 2, {copies.count(axis, axis + 2)});
  }
  return x;
}

}  // namespace

Rules shape_rules() {
  return {
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"DepthToSpace", depth_to_space},
      {"Dropout", dropout},
      {"Expand", expand},
      {"EyeLike", eye_like},
      {"Flatten", flatten},
      {"Identity", [](Call& call) { return call.in(0); }},
      {"Range", range},
      {"Reshape", reshape},
      {"Shape", shape_of},
      {"Size", size_of},
      {"Slice", slice},
      {"SpaceToDepth", space_to_depth},
      {"Split", split},
      {"Squeeze", squeeze},
      {"Tile", tile},
      {"Transpose", transpose},
      {"Unsqueeze", unsqueeze},
  };
}

}  // namespace systole::onnx_reader
