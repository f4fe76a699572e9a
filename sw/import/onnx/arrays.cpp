#include "sw/import/onnx/arrays.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sc_models/base/error.h"
#include "sw/import/onnx/emitter.h"

namespace systole::onnx_reader {
namespace {

void check_indices(const Value& indices, uint64_t size) {
  require(indices.kind() != Kind::real, "its indices must be integers");
  const auto end = static_cast<Number>(size);
  for (const Number index : indices.folded().value_or(Numbers())) {
    if (index >= -end && index < end) continue;
    throw InputError(
        fmt::format("index {} is outside an axis of size {}", to_integer(index), size));
  }
}

/// Joins what `work` gives for runs of the rows of `x` that are short enough to index. It gets the
/// first row and the number of rows, and the place in the run where each of them starts.
Value in_runs_of_rows(const Value& x, const auto& work) {
  const uint64_t rows = x.size(0);
  check_indexable(x.size(1));
  const uint64_t run = kMaxComputedIndex / std::max<uint64_t>(x.size(1), 1);
  x.emitter->reserve(rows / run * 4);
  std::vector<Value> parts;
  for (uint64_t first = 0; first < rows || parts.empty(); first += run) {
    const uint64_t count = std::min(run, rows - first);
    const Value starts = x.emitter->ramp(count).extended(2) * static_cast<double>(x.size(1));
    parts.push_back(work(first, count, starts));
  }
  return concatenate(parts, 0);
}

double result_of_nothing(Function reduction, const ElementType& type) {
  const bool is_real = type.kind == Kind::real;
  if (reduction == Function::largest) return is_real ? -HUGE_VAL : type.lowest;
  if (reduction == Function::smallest) return is_real ? HUGE_VAL : type.highest;
  if (reduction == Function::mean) return NAN;
  return reduction == Function::product ? 1 : 0;
}

}  // namespace

void check_indexable(uint64_t places) {
  if (places <= kMaxComputedIndex) return;
  throw InputError(fmt::format(
      "it needs indices into {} places, and the vector unit computes them exactly only up to 2^24",
      places));
}

Value filled(const Value& like, const Sizes& shape, double number) {
  return like.emitter->number(number, like.kind()).typed(*like.type).broadcast(shape);
}

Value positions(const Value& x, size_t axis) {
  return x.emitter->ramp(x.shape()[axis]).extended(x.rank() - axis);
}

Value concatenate(std::vector<Value> parts, size_t axis) {
  const Value first = parts.at(0);
  for (const Value& part : parts) {
    Sizes others = part.shape();
    if (axis < std::min(part.rank(), first.rank())) others[axis] = first.shape()[axis];
    if (axis >= first.rank() || others != first.shape()) {
      throw InputError(fmt::format("{} and {} cannot be joined along axis {}",
                                   shape_text(first.shape()), shape_text(part.shape()), axis));
    }
  }
  std::erase_if(parts, [&](const Value& part) { return part.shape()[axis] == 0; });
  if (parts.size() <= 1) return parts.empty() ? first : parts[0];
  std::vector<View> views(parts.size());
  std::ranges::transform(parts, views.begin(), &Value::view);
  return first.emitter->made(first.emitter->builder.concat(views, axis), *first.type);
}

Value padded(Value x, size_t axis, int64_t before, int64_t after,
             const std::optional<Value>& fill) {
  const auto size = static_cast<int64_t>(x.size(static_cast<int64_t>(axis)));
  const auto total = static_cast<int64_t>(to_size(before + size + after));
  const int64_t first = std::clamp<int64_t>(-before, 0, size);
  const int64_t kept = std::max<int64_t>(std::min(size, size + after) - first, 0);
  const int64_t front = std::clamp<int64_t>(before, 0, total);
  x = x.sliced(axis, first, kept);
  const auto border = [&](int64_t count) {
    Sizes shape = x.shape();
    shape[axis] = count;
    return fill ? fill->reshaped({}).typed(*x.type).broadcast(shape) : filled(x, shape, 0);
  };
  return kept == total ? x : concatenate({border(front), x, border(total - front - kept)}, axis);
}

Value flipped(const Value& x, size_t axis) {
  const uint64_t size = x.shape()[axis];
  if (size <= 1) return x;
  check_indexable(size);
  return take(x, axis, static_cast<double>(size - 1) - x.emitter->ramp(size));
}

Value repeated(const Value& x, size_t axis, uint64_t times) {
  const Value single = x.unsqueezed(axis + 1);
  Sizes shape = single.shape();
  shape[axis + 1] = times;
  return single.broadcast(shape).regrouped(axis, axis + 2, {shape[axis] * times});
}

Value take(const Value& x, size_t axis, const Value& indices) {
  const uint64_t size = x.size(static_cast<int64_t>(axis));
  check_indices(indices, size);
  if (const auto index = indices.number(); index && indices.elements() == 1) {
    const auto place =
        static_cast<uint64_t>(*index < 0 ? *index + static_cast<double>(size) : *index);
    return x.sliced(axis, place, 1).regrouped(axis, axis + 1, indices.shape());
  }
  Emitter& emitter = *x.emitter;
  const Value table = x.moved(axis, 0);
  const Value rows = emitter.made(emitter.builder.gather(table.view, indices.view), *x.type);
  Order order = in_order(rows.rank());
  const auto rest = order.begin() + std::ssize(indices.shape());
  std::rotate(order.begin(), rest, rest + static_cast<ptrdiff_t>(axis));
  return rows.transposed(order);
}

Value put(const Value& table, const Value& indices, const Value& updates) {
  check_indices(indices, table.size(0));
  if (updates.elements() == 0) return table;
  GraphBuilder& builder = table.emitter->builder;
  const Value rows = updates.as(table.kind());
  const View result = builder.copy(table.view);
  builder.scatter(rows.view, indices.view, result);
  return table.emitter->made(result, *table.type);
}

Value put_along_axis(const Value& x, size_t axis, const Value& indices, const Value& updates) {
  const uint64_t runs = x.count(0, axis);
  check_indexable(x.count(0, axis + 1));
  Sizes shape(x.shape().begin(), x.shape().begin() + static_cast<ptrdiff_t>(axis));
  shape.push_back(1);
  const Value starts = x.emitter->ramp(runs).reshaped(shape) * static_cast<double>(x.shape()[axis]);
  return put(x.regrouped(0, axis + 1, {x.count(0, axis + 1)}), starts + indices, updates)
      .reshaped(x.shape());
}

Value take_along_rows(const Value& x, const Value& indices) {
  return in_runs_of_rows(x, [&](uint64_t first, uint64_t count, const Value& starts) {
    const Value rows = x.sliced(0, first, count);
    return take(rows.reshaped({rows.elements()}), 0, indices.sliced(0, first, count) + starts);
  });
}

Value put_along_rows(const Value& x, const Value& indices, const Value& updates) {
  return in_runs_of_rows(x, [&](uint64_t first, uint64_t count, const Value& starts) {
    const Value rows = x.sliced(0, first, count);
    const Value places = indices.sliced(0, first, count) + starts;
    return put(rows.reshaped({rows.elements()}), places, updates.sliced(0, first, count))
        .reshaped(rows.shape());
  });
}

Value index_into(const Value& indices, uint64_t size) {
  check_indices(indices, size);
  const auto end = static_cast<double>(size);
  indices.emitter->stand_in(indices, whole_numbers(0, 0));
  const Value is_negative = indices < 0;
  const Value index = where(is_negative, indices + end, indices);
  return where(equals(clamp(index, 0, end - 1), index), index, 2.0 * kMaxComputedIndex);
}

Value reduce(Function function, const Value& x, const Order& axes, bool keeps_axes) {
  Order order;
  Order row;
  Sizes shape;
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    const bool is_reduced = std::ranges::count(axes, axis) != 0;
    (is_reduced ? row : order).push_back(axis);
    if (!is_reduced || keeps_axes) shape.push_back(is_reduced ? 1 : x.shape()[axis]);
  }
  if (x.elements() == 0) {
    require(function != Function::place_of_largest || elements_in(shape) == 0, "its axis is empty");
    const Value like = function == Function::place_of_largest ? x.as(Kind::integer) : x;
    return filled(like, shape, result_of_nothing(function, *x.type));
  }
  if (row.empty()) return x;
  order.insert(order.end(), row.begin(), row.end());
  return apply_to_rows(function, row.size(), {x.transposed(order)}).reshaped(shape);
}

Value weighted_sum(const Value& x, const Value& weights, size_t axis) {
  // A few terms are quicker side by side than as very short rows.
  constexpr uint64_t kMostTerms = 4;
  const uint64_t terms = x.shape()[axis];
  if (terms == 0 || terms > kMostTerms) return reduce(Function::sum, x * weights, {axis}, false);
  Value sum = x.at(axis, 0) * weights.at(axis, 0);
  for (uint64_t i = 1; i < terms; ++i) sum = sum + x.at(axis, i) * weights.at(axis, i);
  return sum;
}

}  // namespace systole::onnx_reader
