#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <vector>

#include "sw/import/onnx/element_type.h"
#include "sw/import/onnx/model.h"

// The language in which operators are written: NumPy's, where each step adds a node to the graph.
// Shapes that do not fit throw InputError. Of one call's arguments only one may add to the graph:
// C++ leaves their order open, and seeded values follow from the order of the tensors.
namespace systole::onnx_reader {

class Emitter;
struct Padding;

using Order = std::vector<size_t>;

struct Value {
  Emitter* emitter = nullptr;
  View view;
  const ElementType* type = nullptr;
  std::shared_ptr<const Padding> padding;  ///< Set if this is another value with zeros around it.

  const Sizes& shape() const { return view.shape; }
  size_t rank() const { return view.rank(); }
  uint64_t elements() const { return view.elements(); }
  /// A negative axis counts from the end.
  uint64_t size(int64_t axis) const { return shape()[axis_index(axis, rank())]; }
  /// The product of the sizes of the axes from `first` up to `end`.
  uint64_t count(size_t first, size_t end) const;
  Kind kind() const;
  /// No input of the model reaches it.
  bool is_constant() const;
  /// Its values, if they are few and part of the graph's form.
  std::optional<Numbers> folded() const;
  /// The only value that it has, if that is part of the graph's form.
  std::optional<double> number() const;

  Value reshaped(const Sizes& to) const;
  /// With axes of size 1 at the end, up to a rank of `to`.
  Value extended(size_t to) const;
  /// With `sizes` in place of the axes from `first` up to `end`.
  Value regrouped(size_t first, size_t end, const Sizes& sizes) const;
  Value unsqueezed(size_t axis) const { return regrouped(axis, axis, {1}); }
  Value transposed(const Order& order) const;
  /// With one axis in another place.
  Value moved(size_t from, size_t to) const;
  Value sliced(size_t axis, uint64_t first, uint64_t count, uint64_t step = 1) const;
  /// One slice, without its axis.
  Value at(size_t axis, uint64_t index) const;
  Value broadcast(const Sizes& to) const;
  /// The strides count its own elements, as if they lay densely.
  Value restrided(const Sizes& to, const Sizes& strides) const;

  /// The same numbers as another kind, which holds them.
  Value as(Kind to) const;
  Value typed(const ElementType& to) const;
  /// Keeps it in FP32, as the run's type may lack the range or the precision.
  Value wide() const;
};

struct Padding {
  Value inner;
  Integers pads;  ///< Before each axis, then after each.
};

/// A value or a plain number. It lasts no longer than the expression that it is in.
struct Operand {
  // NOLINTBEGIN(google-explicit-constructor)
  Operand(const Value& of) : value(&of) {}
  Operand(double plain) : number(plain) {}
  // NOLINTEND(google-explicit-constructor)
  const Value* value = nullptr;
  double number = 0;
};

/// One operand at least is a value.
Value apply(Function function, std::initializer_list<Operand> operands,
            std::optional<Kind> kind = {});
Value apply_to_rows(Function function, size_t row_rank, std::initializer_list<Operand> operands);

Value operator+(Operand a, Operand b);
Value operator-(Operand a, Operand b);
Value operator*(Operand a, Operand b);
Value operator/(Operand a, Operand b);
Value operator-(const Value& a);
Value operator<(Operand a, Operand b);
Value operator<=(Operand a, Operand b);
Value operator!(const Value& a);
Value equals(Operand a, Operand b);
Value where(const Value& condition, Operand a, Operand b);
Value minimum(Operand a, Operand b);
Value maximum(Operand a, Operand b);
Value clamp(const Value& x, Operand least, Operand most);
Value absolute(const Value& x);
Value square_root(const Value& x);
/// Of integers, towards zero.
Value quotient(const Value& a, Operand b);
/// With the sign of `b`.
Value modulo(const Value& a, Operand b);

/// 0 to `count` − 1.
Order in_order(size_t count);

}  // namespace systole::onnx_reader
