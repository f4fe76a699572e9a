#include "sw/import/onnx/value.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sc_models/base/error.h"
#include "sw/import/onnx/emitter.h"

namespace systole::onnx_reader {
namespace {

/// Another view of the same elements.
Value viewed(const Value& value, View view) {
  return value.emitter->made(std::move(view), *value.type);
}

bool is_plain(Operand operand, double number) {
  return operand.value == nullptr && operand.number == number;
}

Value emit_function(Function function, size_t row_rank, std::initializer_list<Operand> operands,
                    std::optional<Kind> kind) {
  Emitter* emitter = nullptr;
  Kind widest = Kind::integer;
  for (const Operand& operand : operands) {
    if (operand.value == nullptr) continue;
    emitter = operand.value->emitter;
    widest = std::min(widest, operand.value->kind());
  }
  require(emitter != nullptr, "it computes with plain numbers alone");
  GraphBuilder& builder = emitter->builder;
  std::vector<View> inputs;
  for (const auto& [value, number] : operands) {
    const bool is_whole = number == std::trunc(number) && std::abs(number) <= INT32_MAX;
    inputs.push_back(value != nullptr ? value->view
                                      : builder.number(number, is_whole ? widest : Kind::real));
  }
  View view = row_rank == 0 ? builder.apply(function, inputs, kind)
                            : builder.apply_to_rows(function, row_rank, inputs);
  const Kind result = builder.kind_of(view);
  const auto* const typed = std::ranges::find_if(operands, [&](const Operand& operand) {
    return operand.value != nullptr && operand.value->type->kind == result;
  });
  return emitter->made(std::move(view),
                       typed == operands.end() ? usual_type(result) : *typed->value->type);
}

}  // namespace

uint64_t Value::count(size_t first, size_t end) const {
  require(first <= end && end <= rank(), "an input has too few axes");
  return elements_in(std::span(shape()).subspan(first, end - first));
}

Kind Value::kind() const { return emitter->builder.kind_of(view); }

bool Value::is_constant() const { return emitter->dependence_of(*this) <= Dependence::weights; }

std::optional<Numbers> Value::folded() const {
  if (emitter->dependence_of(*this) != Dependence::nothing) return std::nullopt;
  return emitter->evaluate(*this);
}

std::optional<double> Value::number() const { return emitter->builder.graph.number_in(view); }

Value Value::reshaped(const Sizes& to) const {
  if (to == shape()) return *this;
  if (elements_in(to) != elements()) {
    throw InputError(fmt::format("{} cannot become {}", shape_text(shape()), shape_text(to)));
  }
  return viewed(*this, GraphBuilder::reshape(view, to));
}

Value Value::extended(size_t to) const {
  return regrouped(rank(), rank(), Sizes(std::max(to, rank()) - rank(), 1));
}

Value Value::regrouped(size_t first, size_t end, const Sizes& sizes) const {
  require(first <= end && end <= rank(), "an input has too few axes");
  Sizes to(shape().begin(), shape().begin() + static_cast<ptrdiff_t>(first));
  to.insert(to.end(), sizes.begin(), sizes.end());
  to.insert(to.end(), shape().begin() + static_cast<ptrdiff_t>(end), shape().end());
  return reshaped(to);
}

Value Value::transposed(const Order& order) const {
  if (order.size() != rank()) {
    throw InputError(
        fmt::format("a tensor of {} must have rank {}", shape_text(shape()), order.size()));
  }
  Value result = viewed(*this, emitter->builder.transpose(view, order));
  if (!padding) return result;
  Padding turned{padding->inner.transposed(order)};
  for (const size_t side : {size_t{0}, rank()}) {
    for (const size_t axis : order) turned.pads.push_back(padding->pads[side + axis]);
  }
  result.padding = std::make_shared<Padding>(std::move(turned));
  return result;
}

Value Value::moved(size_t from, size_t to) const {
  require(from < rank() && to < rank(), "an input has too few axes");
  if (from == to) return *this;
  Order order = in_order(rank());
  std::erase(order, from);
  order.insert(order.begin() + static_cast<ptrdiff_t>(to), from);
  return transposed(order);
}

Value Value::sliced(size_t axis, uint64_t first, uint64_t count, uint64_t step) const {
  require(axis < rank(), "an input has too few axes");
  return viewed(*this, emitter->builder.slice(view, axis, first, count, count > 1 ? step : 1));
}

Value Value::at(size_t axis, uint64_t index) const {
  return sliced(axis, index, 1).regrouped(axis, axis + 1, {});
}

Value Value::broadcast(const Sizes& to) const {
  return viewed(*this, emitter->builder.broadcast(view, to));
}

Value Value::restrided(const Sizes& to, const Sizes& strides) const {
  return viewed(*this, emitter->builder.restride(view, 0, to, strides));
}

Value Value::as(Kind to) const { return kind() == to ? *this : apply(Function::copy, {*this}, to); }

Value Value::typed(const ElementType& to) const {
  Value result = *this;
  result.type = &to;
  return result;
}

Value Value::wide() const {
  if (kind() == Kind::real) emitter->tensor_of(*this).format = DType::fp32;
  return *this;
}

Value apply(Function function, std::initializer_list<Operand> operands, std::optional<Kind> kind) {
  return emit_function(function, 0, operands, kind);
}

Value apply_to_rows(Function function, size_t row_rank, std::initializer_list<Operand> operands) {
  return emit_function(function, row_rank, operands, {});
}

Value operator+(Operand a, Operand b) {
  return is_plain(b, 0) ? *a.value : apply(Function::add, {a, b});
}
Value operator-(Operand a, Operand b) {
  return is_plain(b, 0) ? *a.value : apply(Function::subtract, {a, b});
}
Value operator*(Operand a, Operand b) {
  return is_plain(b, 1) ? *a.value : apply(Function::multiply, {a, b});
}
Value operator/(Operand a, Operand b) { return apply(Function::divide, {a, b}); }
Value operator-(const Value& a) { return a * -1; }
Value operator<(Operand a, Operand b) { return apply(Function::less, {a, b}); }
Value operator<=(Operand a, Operand b) { return apply(Function::less_equal, {a, b}); }
Value operator!(const Value& a) { return equals(a, 0.0); }
Value equals(Operand a, Operand b) { return apply(Function::equal, {a, b}); }
Value where(const Value& condition, Operand a, Operand b) {
  return apply(Function::select, {condition, a, b});
}
Value minimum(Operand a, Operand b) { return apply(Function::minimum, {a, b}); }
Value maximum(Operand a, Operand b) { return apply(Function::maximum, {a, b}); }
Value clamp(const Value& x, Operand least, Operand most) {
  return minimum(maximum(x, least), most);
}
Value absolute(const Value& x) { return apply(Function::absolute, {x}); }
Value square_root(const Value& x) { return apply(Function::sqrt, {x}); }

Value quotient(const Value& a, Operand b) {
  return apply(Function::divide, {a - apply(Function::remainder, {a, b}), b}, Kind::integer);
}

Value modulo(const Value& a, Operand b) {
  const Value rest = apply(Function::remainder, {a, b});
  const Value has_other_sign = rest * b < 0;
  return where(has_other_sign, rest + b, rest);
}

Order in_order(size_t count) {
  Order order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

}  // namespace systole::onnx_reader
