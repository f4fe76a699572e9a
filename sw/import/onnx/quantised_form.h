#pragma once

#include <optional>
#include <vector>

#include "sw/import/onnx/value.h"

// What a file has quantised is in the graph twice: as its narrow numbers, and as the nodes that
// dequantise those. Each reader takes whichever it can use, and what none takes is pruned.
namespace systole::onnx_reader {

/// Stands for (numbers − zero) · scale. The zero and the scale broadcast to the numbers.
struct Quantised {
  /// Signed, as the device has no other integers: those of `uint8` and their zero are 128 lower.
  Value numbers;
  Value zero;
  std::optional<Value> scale;
  /// So many rows of a matrix share a scale, if the file says so. The last block may be short.
  uint64_t block = 0;
  bool counts_sums = false;  ///< It is a bias whose scale is by definition that of the sums.

  /// How the numbers lie, if in 8 bits or fewer.
  std::optional<DType> format() const;
  /// It is INT8 with one zero and at most one scale, above 0, and the file states both.
  bool is_uniform() const;
  /// Both are uniform, and in the same way.
  bool is_like(const Quantised& other) const;
  /// Adds the nodes that compute what it stands for.
  Value value() const;
  /// Likewise as that kind, which quantised_form() then sees through.
  Value noted_value(Kind kind) const;
};

/// By how much a type's numbers are lowered to be signed.
double shift_of(const ElementType& type);
/// Gives numbers of a type their format, if the device has one of 8 bits or fewer for them.
Value held_as(const Value& numbers, const ElementType& type);
/// `x`, lowered and held so.
Value signed_numbers(const Value& x);

/// In the shape of `x`. It sees through views, and where the form is uniform also through copies,
/// look-ups and the largest of windows, which it does again on the numbers.
std::optional<Quantised> quantised_form(const Value& x);

/// For one more reader. What is dequantised is so anew for each, which costs less than to store it.
Value read_afresh(const Value& x);

/// The nodes that write a tensor, if all only move or pick the elements of their first input.
std::vector<Node> movers_of(Emitter& emitter, TensorId tensor);
/// What the movers make of `parts` in place of those inputs: a whole tensor of INT8.
Value moved_alike(std::vector<Node> movers, const std::vector<Value>& parts);
/// The same view of a whole tensor that has the same shape.
Value viewed_as(const Value& x, const Value& whole);

}  // namespace systole::onnx_reader
