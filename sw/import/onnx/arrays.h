#pragma once

#include <vector>

#include "sw/import/onnx/value.h"

// NumPy's operations on whole arrays, in the terms of the graph.
namespace systole::onnx_reader {

/// The vector unit computes in FP32, which holds whole numbers exactly up to here.
inline constexpr uint64_t kMaxComputedIndex = uint64_t{1} << 24;

/// Throws InputError unless indices into so many places can be computed.
void check_indexable(uint64_t places);

/// Of the kind and type of `like`.
Value filled(const Value& like, const Sizes& shape, double number);
/// Each element's index along `axis`, in a shape that broadcasts to that of `x`.
Value positions(const Value& x, size_t axis);

Value concatenate(std::vector<Value> parts, size_t axis);
/// A negative amount crops. `fill` is one number, 0 by default.
Value padded(Value x, size_t axis, int64_t before, int64_t after,
             const std::optional<Value>& fill = {});
Value flipped(const Value& x, size_t axis);
/// Each element `times` over, where it is.
Value repeated(const Value& x, size_t axis, uint64_t times);

/// `indices` take the place of `axis`.
Value take(const Value& x, size_t axis, const Value& indices);
/// A copy of `table`, with `updates` in the rows that `indices` name.
Value put(const Value& table, const Value& indices, const Value& updates);
/// Likewise along `axis`. The indices, from 0, broadcast to the updates' axes up to and with that.
Value put_along_axis(const Value& x, size_t axis, const Value& indices, const Value& updates);
/// From rows × n, by rows × k indices from 0 to n − 1.
Value take_along_rows(const Value& x, const Value& indices);
Value put_along_rows(const Value& x, const Value& indices, const Value& updates);
/// Counts negative indices from the end. Any that is outside the axis is then outside every table
/// that indices are computed for, so that the run reports it.
Value index_into(const Value& indices, uint64_t size);

Value reduce(Function function, const Value& x, const Order& axes, bool keeps_axes = true);

/// Over `axis`, which it drops. `weights` have the rank of `x`.
Value weighted_sum(const Value& x, const Value& weights, size_t axis);

}  // namespace systole::onnx_reader
