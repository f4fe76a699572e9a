#include "sw/import/onnx/rules/conversion.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sw/import/onnx/emitter.h"

namespace systole::onnx_reader {
namespace {

/// The nearest number that a float of 8 bits or fewer holds.
Value rounded_to(const Value& x, const ElementType& type, bool saturates) {
  const Value near = clamp(x, 2 * type.lowest, 2 * type.highest).wide();
  const Value size = maximum(absolute(near), std::ldexp(1, type.least_exponent)).wide();
  const Value step = (apply(Function::binade, {size}) * std::ldexp(1, -type.mantissa_bits)).wide();
  const Value result = (apply(Function::round, {(near / step).wide()}) * step).wide();
  if (saturates || type.bits < 8) return clamp(result, type.lowest, type.highest);
  const Value fits = absolute(result) <= type.highest;
  return where(fits, result, result * (type.encoding == Encoding::e5m2 ? HUGE_VAL : NAN));
}

/// A scale stays in the type that the file gives it, whatever the run's.
Value kept_exact(const Value& scale) {
  std::optional<DType>& format = scale.emitter->tensor_of(scale).format;
  if (!format && scale.kind() == Kind::real)
    format = scale.type->bits == 16 ? scale.type->dtype : DType::fp32;
  return scale;
}

/// Of the signed numbers of `type`.
Value signed_zero(Emitter& emitter, const std::optional<Value>& zero, const ElementType& type) {
  if (!zero) return emitter.number(-shift_of(type), Kind::integer);
  return signed_numbers(*zero) + (shift_of(*zero->type) - shift_of(type));
}

/// A quantiser drops a ReLU or ReLU6 whose work saturation does. It is put back, so that what it
/// cuts off does not count as clipped.
Value with_implied_clip(const Value& x, const Quantised& to) {
  if (x.is_constant() || to.zero.number() != INT8_MIN) return x;
  const double top = UINT8_MAX * to.scale.value().number().value_or(0);
  if (!(top > 0)) return x;
  return std::abs(top - 6) < 1e-4 ? clamp(x, 0, top) : maximum(x, 0);
}

/// `to` has the zero and the scale.
Value rounded_numbers(const Value& x, const Quantised& to, const ElementType& type) {
  const Value steps = (with_implied_clip(x, to) / to.scale.value()).wide();
  Value whole = apply(Function::round, {steps}, Kind::integer);
  if (to.zero.number() != 0) whole = whole + to.zero;
  const Value above = maximum(whole, type.lowest - shift_of(type));
  return held_as(apply(Function::minimum, {above, type.highest - shift_of(type)}, Kind::integer),
                 type);
}

/// Nothing is to do if `x` was dequantised from just such numbers.
Value bytes_of_part(const Value& x, const Quantised& to, const ElementType& type) {
  const std::optional<Quantised> form = quantised_form(x);
  if (form && form->is_like({form->numbers, to.zero, to.scale})) return form->numbers;
  return rounded_numbers(x, to, type);
}

/// A concatenation is quantised part by part, so that only bytes are joined.
Value bytes_for(const Value& x, const Quantised& to, const ElementType& type) {
  Emitter& emitter = *x.emitter;
  std::vector<Node> copies = movers_of(emitter, x.view.tensor);
  if (copies.size() < 2 || !to.zero.number() || !to.scale.value().number() || quantised_form(x))
    return bytes_of_part(x, to, type);
  std::vector<Value> parts;
  parts.reserve(copies.size());
  for (const Node& copy : copies)
    parts.push_back(bytes_of_part(emitter.made(copy.inputs[0], *x.type), to, type));
  return viewed_as(x, moved_alike(std::move(copies), parts));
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
    return (to.is_narrow() ? rounded_to(x.as(Kind::real), to, saturates) : x.as(Kind::real))
        .typed(to);
  }
  const bool is_real = x.kind() == Kind::real;
  const Value whole = is_real ? apply(Function::truncate, {x}, Kind::integer) : x.as(Kind::integer);
  const bool fits = !is_real && x.type->lowest >= to.lowest && x.type->highest <= to.highest;
  return fits ? whole.typed(to) : wrapped(whole.typed(to));
}

Value quantise(const Value& x, const Value& scale, const std::optional<Value>& zero,
               const ElementType& to) {
  Emitter& emitter = *x.emitter;
  // A scale that the network works out must be exact too.
  emitter.widen_ancestors(kept_exact(scale), scale.elements());
  if (to.kind == Kind::real) {
    const Value steps = (x / scale).wide();
    const bool has_zero = zero && zero->number() != 0;
    return held_as(cast(has_zero ? steps + *zero : steps, to), to);
  }
  Quantised form{x, signed_zero(emitter, zero, to), scale};
  const Value numbers = to.bits == 8 ? bytes_for(x, form, to) : rounded_numbers(x, form, to);
  form = {numbers, emitter.number(-shift_of(to), Kind::integer)};
  return form.noted_value(Kind::integer).typed(to);
}

Value dequantise(const Value& x, const std::optional<Value>& scale,
                 const std::optional<Value>& zero, uint64_t block) {
  const Quantised form{signed_numbers(x), signed_zero(*x.emitter, zero, *x.type),
                       scale ? std::optional(kept_exact(*scale)) : std::nullopt, block};
  return form.noted_value(Kind::real).typed(scale ? *scale->type : usual_type(Kind::real));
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
    tensor.shape = shape;
    tensor.format.reset();
    if (auto* stored = std::get_if<Stored>(&tensor.values)) stored->encoding = Encoding::uint4;
    Value nibbles = emitter.add(std::move(tensor), uint4_type());
    emitter.stand_in(nibbles, whole_numbers(0, 15));
    return nibbles;
  }
  Numbers units;
  for (uint32_t shift = 0; shift < 8; shift += bits) units.push_back(1U << shift);
  const Value shifted =
      quotient(bytes.extended(last + 2), emitter.constant({in_a_byte}, units, Kind::integer));
  return apply(Function::remainder, {shifted, std::ldexp(1, static_cast<int>(bits))})
      .reshaped(shape)
      .typed(uint4_type());
}

}  // namespace systole::onnx_reader
