// Operators that read or write the elements that indices name.

#include <array>
#include <cmath>

#include "sw/import/onnx/rules/rules.h"

namespace systole::onnx_reader {
namespace {

/// With `axis` last, and the others as one.
Value as_rows(const Value& x, size_t axis) {
  const Value rows = x.moved(axis, x.rank() - 1);
  return rows.reshaped({rows.count(0, x.rank() - 1), rows.size(-1)});
}

Value from_rows(const Value& rows, const Value& like, size_t axis) {
  const size_t last = like.rank() - 1;
  return rows.reshaped(like.moved(axis, last).shape()).moved(last, axis);
}

Value gather_elements(Call& call) {
  Value x = call.in(0);
  const Value& indices = call.in(1);
  const size_t axis = call.axis(0);
  require(indices.rank() == x.rank(), "its indices must have the rank of its input");
  for (size_t other = 0; other < x.rank(); ++other) {
    if (other != axis) x = x.sliced(other, 0, indices.shape()[other]);
  }
  const Value places = as_rows(index_into(indices, x.shape()[axis]), axis);
  return from_rows(take_along_rows(as_rows(x, axis), places), indices, axis);
}

/// The last axis of `indices` holds tuples that index the axes of `x` after the first `shared`.
/// Gives `x` with all those as one, and the rows of that.
std::pair<Value, Value> indexed_rows(const Value& x, const Value& indices, size_t shared) {
  const uint64_t depth = indices.size(-1);
  require(depth > 0 && shared < indices.rank() && shared + depth <= x.rank(),
          "it indexes more axes than there are");
  const size_t last = indices.rank() - 1;
  const size_t end = shared + depth;
  const Value table = x.regrouped(0, end, {x.count(0, end)});
  if (end == 1) return {table, indices.at(last, 0)};
  check_indexable(table.size(0));
  std::optional<Value> row;
  for (size_t axis = 0; axis < end; ++axis) {
    const uint64_t size = x.shape()[axis];
    require(axis >= shared || indices.shape()[axis] == size, "its batch axes differ in size");
    const Value index = axis < shared ? x.emitter->ramp(size).extended(last - axis)
                                      : index_into(indices.at(last, axis - shared), size);
    row = row ? *row * static_cast<double>(size) + index : index;
  }
  return {table, row.value()};
}

Value gather_nd(Call& call) {
  const auto [table, rows] =
      indexed_rows(call.in(0), call.in(1), to_size(call.integer("batch_dims", 0)));
  return take(table, 0, rows);
}

struct Combination {
  Function pair, row;
  double neutral;
};

/// Nothing if updates replace what is there.
std::optional<Combination> combination_of(const Call& call) {
  constexpr std::array kCombinations{Combination{Function::add, Function::sum, 0},
                                     Combination{Function::multiply, Function::product, 1},
                                     Combination{Function::maximum, Function::largest, -HUGE_VAL},
                                     Combination{Function::minimum, Function::smallest, HUGE_VAL}};
  const size_t choice = call.choice("reduction", {"none", "add", "mul", "max", "min"});
  return choice == 0 ? std::nullopt : std::optional(kCombinations.at(choice - 1));
}

/// The device's scatter only replaces, so each element looks at all updates for those that are its
/// own. `x` is rows × n; the others are rows × k, or broadcast to that.
Value combined(const Value& x, const Value& indices, const Value& updates, const Combination& how) {
  if (updates.elements() == 0) return x;
  check_indexable(x.size(1));
  const Value is_own = equals(indices.unsqueezed(1), positions(x, 1).extended(2));
  const Value own = apply(Function::select, {is_own, updates.unsqueezed(1), how.neutral}, x.kind());
  return apply(how.pair, {x, reduce(how.row, own, {2}, false)});
}

/// `part` in the corner of `x` where every index is 0.
Value with_corner(const Value& x, const Value& part, size_t axis = 0) {
  if (part.shape() == x.shape()) return part;
  const uint64_t size = part.shape()[axis];
  return concatenate({with_corner(x.sliced(axis, 0, size), part, axis + 1),
                      x.sliced(axis, size, x.shape()[axis] - size)},
                     axis);
}

Value scatter_elements(Call& call) {
  Value x = call.in(0);
  const Value& indices = call.in(1);
  const size_t axis = call.axis(0);
  require(indices.rank() == x.rank() && indices.shape() == call.in(2).shape(),
          "its indices must have the rank of its input and the shape of its updates");
  for (size_t other = 0; other < x.rank(); ++other) {
    if (other != axis) x = x.sliced(other, 0, indices.shape()[other]);
  }
  const Value places = as_rows(index_into(indices, x.shape()[axis]), axis);
  const Value updates = as_rows(call.in(2), axis);
  const std::optional<Combination> how = combination_of(call);
  const Value rows = how ? combined(as_rows(x, axis), places, updates, *how)
                         : put_along_rows(as_rows(x, axis), places, updates);
  return with_corner(call.in(0), from_rows(rows, x, axis));
}

Value scatter_nd(Call& call) {
  const auto [table, rows] = indexed_rows(call.in(0), call.in(1), 0);
  const uint64_t width = table.count(1, table.rank());
  const Value updates = call.in(2).reshaped({rows.elements(), width});
  const Value flat = table.reshaped({table.size(0), width});
  const std::optional<Combination> how = combination_of(call);
  if (!how)
    return put(flat, rows.reshaped({rows.elements()}), updates).reshaped(call.in(0).shape());
  const Value places = index_into(rows, table.size(0)).reshaped({1, rows.elements()});
  const Value columns = flat.moved(0, 1);
  return combined(columns, places, updates.moved(0, 1), *how)
      .moved(0, 1)
      .reshaped(call.in(0).shape());
}

Value tensor_scatter(Call& call) {
  const Value& cache = call.in(0);
  const Value& update = call.in(1);
  const size_t axis = call.axis(-2);
  const uint64_t length = cache.shape()[axis];
  const uint64_t added = update.size(static_cast<int64_t>(axis));
  require(axis > 0 && added <= length && update.shape() == cache.sliced(axis, 0, added).shape(),
          "its update does not fit its cache");
  Value places = call.emitter.ramp(added);
  if (call.has(2)) {
    call.emitter.stand_in(call.in(2), whole_numbers(0, static_cast<double>(length - added)));
    places = call.in(2).reshaped({cache.size(0)}).extended(axis + 1) + places;
  }
  if (call.choice("mode", {"linear", "circular"}) == 1) {
    places = modulo(places, static_cast<double>(length));
  }
  return put_along_axis(cache, axis, index_into(places, length), update);
}

}  // namespace

Rules index_rules() {
  return {
      {"Gather", [](Call& call) { return take(call.in(0), call.axis(0), call.in(1)); }},
      {"GatherElements", gather_elements},
      {"GatherND", gather_nd},
      {"Scatter", scatter_elements},
      {"ScatterElements", scatter_elements},
      {"ScatterND", scatter_nd},
      {"TensorScatter", tensor_scatter},
  };
}

}  // namespace systole::onnx_reader
