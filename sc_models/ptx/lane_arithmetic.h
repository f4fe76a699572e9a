#pragma once

#include <cmath>
#include <utility>

#include "sc_models/numerics/formats.h"
#include "sc_models/ptx/lanes.h"

// What the files of arithmetic rows share: loops over lanes, and how registers hold numbers.
namespace systole::ptx {

template <typename Result, typename... Parameters>
constexpr size_t arity_of(Result (* /*function*/)(Parameters...)) {
  return sizeof...(Parameters);
}

/// Sets each active lane's result to `apply` of its first `Count` sources.
template <size_t Count>
void map_lanes(const Lanes& lanes, const auto& apply) {
  [&]<size_t... Index>(std::index_sequence<Index...>) {
    for_each_lane(lanes.mask, [&](size_t lane) {
      lanes.results[0][lane] = apply(lanes.sources[Index][lane]...);
    });
  }
  (std::make_index_sequence<Count>());
}

/// An integer type, taken apart so that loops over lanes need not branch on it.
struct Integer {
  explicit Integer(Type type) : Integer(bits_of(type), is_signed(type)) {}
  Integer(uint32_t width, bool has_sign)
      : bits(width), mask(~uint64_t{0} >> (64 - width)), sign(has_sign ? mask - mask / 2 : 0) {}

  uint64_t extend(uint64_t value) const { return ((value & mask) ^ sign) - sign; }
  /// An unsigned number that sorts as the value does.
  uint64_t rank(uint64_t value) const { return (value & mask) ^ sign; }
  bool is_negative(uint64_t value) const { return (value & sign) != 0; }
  uint64_t lowest() const { return -sign; }
  uint64_t highest() const { return mask ^ sign; }

  uint32_t bits;
  uint64_t mask;
  uint64_t sign;  ///< The sign's bit, or 0 for an unsigned type.
};

// For arithmetic, atomics and reductions alike.
inline uint64_t sum(Integer /*type*/, uint64_t a, uint64_t b) { return a + b; }
inline uint64_t least(Integer type, uint64_t a, uint64_t b) {
  return type.rank(a) < type.rank(b) ? a : b;
}
inline uint64_t most(Integer type, uint64_t a, uint64_t b) {
  return type.rank(a) < type.rank(b) ? b : a;
}
inline uint64_t both(Integer type, uint64_t a, uint64_t b) { return a & b & type.mask; }
inline uint64_t either(Integer type, uint64_t a, uint64_t b) { return (a | b) & type.mask; }
inline uint64_t toggle(Integer type, uint64_t a, uint64_t b) { return (a ^ b) & type.mask; }

/// A row's `compute` from a function of the sources as they are.
template <auto Apply>
void plain(const Lanes& lanes) {
  map_lanes<arity_of(Apply)>(lanes, [](auto... sources) { return Apply(sources...); });
}

/// The same from a function that first takes the instruction's type, as an Integer.
template <auto Apply>
void typed(const Lanes& lanes) {
  const Integer type(lanes.how.type);
  map_lanes<arity_of(Apply) - 1>(lanes, [=](auto... sources) { return Apply(type, sources...); });
}

/// The same from a function that first takes the modifiers.
template <auto Apply>
void modified(const Lanes& lanes) {
  const Modifiers how = lanes.how;
  map_lanes<arity_of(Apply) - 1>(lanes, [&](auto... sources) { return Apply(how, sources...); });
}

// The NaNs that NVIDIA's hardware makes. Only FP64 passes on the payload of a source.
inline constexpr uint16_t kHalfNan = 0x7FFF;
inline constexpr uint32_t kSingleNan = 0x7FFFFFFF;
inline constexpr uint64_t kDoubleNan = 0xFFF8000000000000;

inline float single_of(uint64_t bits) { return bits_to_float(static_cast<uint32_t>(bits)); }
inline uint32_t single_bits(float value) {
  const uint32_t bits = float_to_bits(value);
  return std::isnan(value) ? kSingleNan : bits;
}

constexpr bool is_pair(Type type) { return type == Type::f16x2 || type == Type::bf16x2; }
constexpr bool is_bf16(Type type) { return type == Type::bf16 || type == Type::bf16x2; }

/// The value of a float of any type; of a pair, that of its lower half.
inline double value_of(uint64_t bits, Type type) {
  if (type == Type::f32) return single_of(bits);
  if (type == Type::f64) return std::bit_cast<double>(bits);
  const auto half = static_cast<uint16_t>(bits);
  return is_bf16(type) ? bf16_to_float(half) : fp16_to_float(half);
}

/// The inverse of value_of. It rounds to nearest even.
inline uint64_t bits_for(double value, Type type) {
  if (type == Type::f32) return single_bits(static_cast<float>(value));
  if (type == Type::f64) return std::bit_cast<uint64_t>(value);
  if (std::isnan(value)) return kHalfNan;
  return is_bf16(type) ? to_bf16(value) : to_fp16(value);
}

/// `.ftz`: a subnormal FP32, or lower half, becomes a zero of its sign.
inline uint64_t flushed(uint64_t bits, Type type) {
  if (type == Type::f32) return (bits & 0x7F800000) == 0 ? bits & 0x80000000 : bits;
  return (bits & (is_bf16(type) ? 0x7F80 : 0x7C00)) == 0 ? bits & 0x8000 : bits;
}

/// A source of the type Modifiers::source, after `.ftz`.
inline double source_value(const Modifiers& how, uint64_t bits) {
  const bool flushes = how.has("ftz") && how.source != Type::f64;
  return value_of(flushes ? flushed(bits, how.source) : bits, how.source);
}

/// `.sat` and `.relu`. They may come before rounding, since every type has 0 and 1.
template <typename Real>
Real clamped(const Modifiers& how, Real value) {
  if (how.has("sat")) return value > 0 ? std::min<Real>(value, 1) : 0;
  return how.has("relu") && value <= 0 ? 0 : value;
}

/// `min` or `max` of any float type: -0 is less than +0, and a number wins over a NaN.
template <bool Greatest>
double extreme(const Modifiers& how, double a, double b) {
  if (how.has("NaN") && std::isunordered(a, b)) return std::bit_cast<double>(kDoubleNan);
  const auto pick = [](double x, double y) {
    if (std::isunordered(x, y)) return std::isnan(x) ? y : x;
    const bool less = x == y ? std::signbit(x) : x < y;
    return less == Greatest ? y : x;
  };
  if (!how.has("xorsign")) return pick(a, b);
  const double magnitude = pick(std::abs(a), std::abs(b));
  return std::signbit(a) == std::signbit(b) ? magnitude : -magnitude;
}

}  // namespace systole::ptx
