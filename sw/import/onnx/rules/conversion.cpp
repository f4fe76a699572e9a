#include "sw/import/onnx/rules/conversion.h"

#include <cmath>
#include <numbers>

#include "sw/import/onnx/emitter.h"

namespace systole::onnx_reader {
namespace {

/// The nearest number that a float of 8 bits or fewer holds.
Value rounded_to(const Value& x, const ElementType& type, bool saturates) {
  const Value near = clamp(x, 2 * type.lowest, 2 * type.highest).wide();
  const Value size = maximum(absolute(near), std::ldexp(1, type.least_exponent)).wide();
  // Where the logarithm is a little off, either exponent gives the same power of two.
  const Value exponent =
      apply(Function::floor, {apply(Function::log, {size}).wide() * std::numbers::log2e + 1e-5});
  const Value step = apply(Function::power, {2, exponent - type.mantissa_bits}).wide();
  const Value result = (apply(Function::round, {near / step}) * step).wide();
  if (saturates || type.bits < 8) return clamp(result, type.lowest, type.highest);
  const Value fits = absolute(result) <= type.highest;
  return where(fits, result, result * (type.encoding == Encoding::e5m2 ? HUGE_VAL : NAN));
}

/// In a narrow run, a tensor that no node writes can simply be of reals.
Value taken_as_real(const Value& x) {
  Tensor& tensor = x.emitter->tensor_of(x);
  const bool is_listed = std::holds_alternative<Stored>(tensor.values);
  if (tensor.kind == Kind::real || tensor.origin == Origin::node ||
      (tensor.origin == Origin::constant && std::holds_alternative<Filled>(tensor.values))) {
    return x.as(Kind::real);
  }
  Tensor real = tensor;
  real.kind = Kind::real;
  if (real.origin == Origin::constant) real.origin = Origin::weights;
  if (!is_listed) real.values = Seeded();
  if (tensor.origin != Origin::constant) {
    tensor = std::move(real);
    return x;
  }
  View view = x.view;
  view.tensor = x.emitter->add(std::move(real), *x.type).view.tensor;
  return x.emitter->made(view, *x.type);
}

}  // namespace

Value wrapped(const Value& x) {
  const ElementType& type = *x.type;
  if (x.kind() != Kind::integer || type.bits > 16) return x;
  return (modulo(x - type.lowest, std::ldexp(1, static_cast<int>(type.bits))) + type.lowest)
      .typed(type);
}

Value cast(const Value& x, const ElementType& to, bool saturates) {
  if (x.type == &to) return x;
  if (to.kind == Kind::boolean) return !!x;
  if (to.kind == Kind::real) {
    const bool rounds = to.is_narrow() && !x.emitter->is_narrow;
    return (rounds ? rounded_to(x.as(Kind::real), to, saturates) : x.as(Kind::real)).typed(to);
  }
  const bool is_real = x.kind() == Kind::real;
  const Value whole = is_real ? apply(Function::truncate, {x}, Kind::integer) : x.as(Kind::integer);
  const bool fits = !is_real && x.type->lowest >= to.lowest && x.type->highest <= to.highest;
  return fits ? whole.typed(to) : wrapped(whole.typed(to));
}

Value quantise(const Value& x, const Value& scale, const std::optional<Value>& zero,
               const ElementType& to) {
  if (x.emitter->is_narrow) return x.typed(to);
  const Value steps = (x / scale.wide()).wide();
  if (to.kind == Kind::real) return cast(zero ? steps + *zero : steps, to);
  Value whole = apply(Function::round, {steps}, Kind::integer);
  if (zero && zero->number() != 0) whole = whole + *zero;
  return apply(Function::minimum, {maximum(whole, to.lowest), to.highest}, Kind::integer).typed(to);
}

Value dequantise(const Value& x, const std::optional<Value>& scale,
                 const std::optional<Value>& zero) {
  Value real = x;
  if (x.emitter->is_narrow) {
    real = taken_as_real(x);
  } else {
    if (zero && zero->number() != 0) real = real - *zero;
    real = scale ? real * scale->wide() : real.as(Kind::real);
  }
  real.type = scale ? scale->type : &usual_type(Kind::real);
  real.quantised = x.type->dtype;
  return real;
}

Value unpacked(const Value& bytes, uint32_t bits) {
  require(bits == 2 || bits == 4 || bits == 8, "its numbers must have 2, 4 or 8 bits");
  require(bytes.type->bits == 8 && bytes.kind() != Kind::boolean,
          "its packed numbers must be bytes");
  if (bits == 8) return bytes;
  Emitter& emitter = *bytes.emitter;
  const uint64_t in_a_byte = 8 / bits;
  const size_t last = axis_index(-1, bytes.rank());
  Sizes shape = bytes.shape();
  shape[last] *= in_a_byte;

  Tensor tensor = emitter.tensor_of(bytes);
  if (bits == 4 && tensor.origin == Origin::weights &&
      bytes.view.axes == merged({{tensor.elements(), 1}})) {
    constexpr int64_t kUint4 = 21;
    tensor.shape = shape;
    if (auto* stored = std::get_if<Stored>(&tensor.values)) stored->encoding = Encoding::uint4;
    Value nibbles = emitter.add(std::move(tensor), element_type(kUint4));
    emitter.stand_in(nibbles, whole_numbers(0, 15));
    return nibbles;
  }
  Numbers units;
  for (uint32_t shift = 0; shift < 8; shift += bits) units.push_back(1U << shift);
  const Value shifted =
      quotient(bytes.extended(last + 2), emitter.constant({in_a_byte}, units, Kind::integer));
  return apply(Function::remainder, {shifted, std::ldexp(1, static_cast<int>(bits))})
      .reshaped(shape);
}

}  // namespace systole::onnx_reader
