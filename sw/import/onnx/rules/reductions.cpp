// Operators that sum, search or sort along axes.

#include "sw/import/onnx/rules/conversion.h"
#include "sw/import/onnx/rules/rules.h"

namespace systole::onnx_reader {
namespace {

/// Keeps the axes.
using Reducer = Value (*)(const Value&, const Order&);

template <Function kFunction>
Value plain_reduction(const Value& x, const Order& axes) {
  return reduce(kFunction, x, axes);
}

Value sum_of_squares(const Value& x, const Order& axes) {
  return reduce(Function::sum, x * x, axes);
}

Value log_sum_exp(const Value& x, const Order& axes) {
  if (x.elements() == 0) return reduce(Function::largest, x, axes);
  // An infinite largest element would make NaN of itself.
  const Value shift = clamp(reduce(Function::largest, x, axes), -3e38, 3e38).wide();
  const Value sum = reduce(Function::sum, apply(Function::exp, {x - shift}), axes).wide();
  return apply(Function::log, {sum}) + shift;
}

Value without_axes(const Value& x, const Order& axes) {
  Sizes shape = x.shape();
  for (const size_t axis : axes) shape[axis] = kHuge;
  std::erase(shape, kHuge);
  return x.reshaped(shape);
}

Rule reduction(Reducer reducer) {
  return [reducer](Call& call) {
    const Value& x = call.in(0);
    const Integers given = call.list_or_input("axes", 1);
    const bool has_none = given.empty() && call.flag("noop_with_empty_axes");
    const Order axes = has_none ? Order() : axis_indices(given, x.rank());
    Value result = reducer(x, axes);
    if (result.kind() != x.kind()) result = cast(result.wide(), *x.type);
    return call.flag("keepdims", true) ? result : without_axes(result, axes);
  };
}

Value place_of_extreme(Call& call, const Value& x) {
  const size_t axis = call.axis(0);
  const bool keeps = call.flag("keepdims", true);
  check_indexable(x.shape()[axis]);
  if (!call.flag("select_last_index")) return reduce(Function::place_of_largest, x, {axis}, keeps);
  return static_cast<double>(x.shape()[axis]) - 1 -
         reduce(Function::place_of_largest, flipped(x, axis), {axis}, keeps);
}

Value top_k(Call& call) {
  const size_t axis = call.axis(-1);
  const size_t last = call.in(0).rank() - 1;
  const Value x = call.in(0).moved(axis, last);
  const uint64_t k = call.has(1) ? to_size(to_integer(call.scalar(1))) : call.positive("k");
  require(k <= x.size(-1), "k is larger than the axis");
  const Value rows = x.reshaped({x.count(0, last), x.size(-1)});
  const Value keys = call.flag("largest", true) ? rows : -rows;
  const Value places = positions(rows, 1).broadcast(rows.shape());
  const Value best = k == 1
                         ? reduce(Function::place_of_largest, keys, {1})
                         : put_along_rows(places, apply_to_rows(Function::rank, 1, {keys}), places)
                               .sliced(1, 0, k);
  const Sizes shape = x.sliced(last, 0, k).shape();
  call.outputs[1] = best.reshaped(shape).moved(last, axis);
  return take_along_rows(rows, best).reshaped(shape).moved(last, axis);
}

Value running_sum(Call& call) {
  const size_t axis = axis_index(to_integer(call.scalar(1)), call.in(0).rank());
  const size_t last = call.in(0).rank() - 1;
  const auto directed = [&](const Value& x) { return call.flag("reverse") ? flipped(x, axis) : x; };
  Value x = directed(call.in(0));
  if (call.flag("exclusive")) x = padded(x, axis, 1, -1);
  return directed(
      apply_to_rows(Function::cumulative_sum, 1, {x.moved(axis, last)}).moved(last, axis));
}

}  // namespace

Rules reduction_rules() {
  using In = const Value&;
  using Axes = const Order&;
  return {
      {"ArgMax", [](Call& call) { return place_of_extreme(call, call.in(0)); }},
      {"ArgMin", [](Call& call) { return place_of_extreme(call, -call.in(0)); }},
      {"CumSum", running_sum},
      {"ReduceL1",
       reduction([](In x, Axes axes) { return reduce(Function::sum, absolute(x), axes); })},
      {"ReduceL2",
       reduction([](In x, Axes axes) { return square_root(sum_of_squares(x, axes).wide()); })},
      {"ReduceLogSum", reduction([](In x, Axes axes) {
         return apply(Function::log, {reduce(Function::sum, x, axes).wide()});
       })},
      {"ReduceLogSumExp", reduction(log_sum_exp)},
      {"ReduceMax", reduction(plain_reduction<Function::largest>)},
      {"ReduceMean", reduction(plain_reduction<Function::mean>)},
      {"ReduceMin", reduction(plain_reduction<Function::smallest>)},
      {"ReduceProd", reduction(plain_reduction<Function::product>)},
      {"ReduceSum", reduction(plain_reduction<Function::sum>)},
      {"ReduceSumSquare", reduction(sum_of_squares)},
      {"TopK", top_k},
  };
}

}  // namespace systole::onnx_reader
