// Operators that put tensors together, or numbers around and between their elements.

#include <algorithm>

#include "sw/import/onnx/rules/rules.h"

namespace systole::onnx_reader {
namespace {

Value concat(Call& call) {
  std::vector<Value> parts = call.all_inputs();
  // Exporters start lists with an empty vector, whatever the rank of the rest.
  std::erase_if(parts, [](const Value& part) { return part.shape() == Sizes{0}; });
  if (parts.empty()) return call.in(0);
  const size_t axis = axis_index(call.integer("axis", 1), parts[0].rank());
  const auto has_new_batch = [&](const Value& part) {
    return !part.is_constant() && part.size(0) == call.rebatch->to;
  };
  if (call.rebatch && axis > 0 && std::ranges::any_of(parts, has_new_batch)) {
    for (Value& part : parts) part = call.rebatched(part, 0);
  }
  return concatenate(parts, axis);
}

enum class PadMode : uint8_t { constant, edge, wrap, reflect };

/// With elements of its own around it.
Value continued(const Value& whole, size_t axis, int64_t before, int64_t after, PadMode mode) {
  const Value x = padded(whole, axis, std::min<int64_t>(before, 0), std::min<int64_t>(after, 0));
  const auto size = static_cast<double>(x.shape()[axis]);
  const auto border = [&](int64_t count, double first) {
    if (count <= 0) return x.sliced(axis, 0, 0);
    require(size > 0, "it continues an empty axis");
    if (mode == PadMode::edge || size == 1) {
      return repeated(x.sliced(axis, first < 0 ? 0 : x.shape()[axis] - 1, 1), axis, count);
    }
    check_indexable(x.shape()[axis] + count);
    const Value places = x.emitter->ramp(count) + first;
    if (mode == PadMode::wrap) return take(x, axis, modulo(places, size));
    return take(x, axis, size - 1 - absolute(modulo(places, 2 * size - 2) - (size - 1)));
  };
  return concatenate({border(before, static_cast<double>(-before)), x, border(after, size)}, axis);
}

Value pad(Call& call) {
  const Value& x = call.in(0);
  const Integers given = call.list_or_input(call.opset < 2 ? "paddings" : "pads", 1);
  const Order axes = axis_indices(call.list_or_input("axes", 3), x.rank());
  require(given.size() == 2 * axes.size(), "it must have two pads for each axis");
  const auto mode =
      static_cast<PadMode>(call.choice("mode", {"constant", "edge", "wrap", "reflect"}));
  const Value fill =
      call.has(2) && call.in(2).elements() > 0 ? call.in(2) : filled(x, {}, call.real("value", 0));
  Value result = x;
  Integers pads(2 * x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t before = pads[axes[i]] = given[i];
    const int64_t after = pads[axes[i] + x.rank()] = given[i + axes.size()];
    result = mode == PadMode::constant ? padded(result, axes[i], before, after, fill)
                                       : continued(result, axes[i], before, after, mode);
  }
  if (mode == PadMode::constant && fill.number() == 0 && !pads.empty() &&
      std::ranges::min(pads) >= 0) {
    Padding padding{x, pads};
    padding.inner.padding.reset();
    result.padding = std::make_shared<Padding>(std::move(padding));
  }
  return result;
}

Value triangle(Call& call) {
  const Value& x = call.in(0);
  require(x.rank() >= 2, "its input must have rank 2 or more");
  Value diagonal = positions(x, x.rank() - 2);
  if (call.has(1)) diagonal = diagonal + call.in(1).reshaped({});
  const Value column = positions(x, x.rank() - 1);
  const Value is_kept = call.flag("upper", true) ? diagonal <= column : column <= diagonal;
  return where(is_kept, x, filled(x, {}, 0));
}

Value one_hot(Call& call) {
  const size_t axis = axis_index(call.integer("axis", -1), call.in(0).rank() + 1);
  const uint64_t depth = to_size(to_integer(call.scalar(1)));
  check_indexable(depth);
  Value index = call.in(0).unsqueezed(axis);
  if (index.kind() == Kind::real) index = apply(Function::truncate, {index}, Kind::integer);
  const Value is_negative = index < 0;
  index = where(is_negative, index + static_cast<double>(depth), index);
  const Value values = call.in(2).reshaped({2});
  const Value is_hot = equals(index, call.emitter.ramp(depth).extended(index.rank() - axis));
  return where(is_hot, values.at(0, 1), values.at(0, 0));
}

}  // namespace

Rules copy_rules() {
  return {{"Concat", concat}, {"OneHot", one_hot}, {"Pad", pad}, {"Trilu", triangle}};
}

}  // namespace systole::onnx_reader
