#include <algorithm>
#include <cfloat>
#include <cmath>

#include "sc_models/ptx/instruction_set.h"
#include "sc_models/ptx/lane_arithmetic.h"

// A result may go to a register wider than its type, so integers are always extended.
namespace systole::ptx {
namespace {

void resize(const Lanes& lanes) {
  const Integer from(lanes.how.source);
  const Integer to(lanes.how.type);
  map_lanes<1>(lanes, [=](uint64_t a) { return to.extend(from.extend(a)); });
}

uint64_t saturated(Integer to, Integer from, uint64_t a) {
  const uint64_t value = from.extend(a);
  if (!from.is_negative(a)) return std::min(value, to.highest());
  return to.sign == 0 ? 0 : std::max(value, to.lowest());
}

uint64_t resize_saturating(const Modifiers& how, uint64_t a) {
  return saturated(Integer(how.type), Integer(how.source), a);
}

/// `b` lowest, then `a`, then as much of `c` as fits.
uint64_t pack_onto(const Modifiers& how, uint64_t a, uint64_t b, uint64_t c) {
  const Integer to(how.type);
  const auto part = [&](uint64_t bits) {
    return saturated(to, Integer(Type::s32), bits) & to.mask;
  };
  return (c << to.bits | part(a)) << to.bits | part(b);
}
uint64_t pack(const Modifiers& how, uint64_t a, uint64_t b) { return pack_onto(how, a, b, 0); }

struct FloatRange {
  int precision;
  int least_exponent;  ///< Of a normal number.
  double largest;
};

FloatRange format_of(Type type) {
  if (type == Type::f32) return {24, -126, FLT_MAX};
  if (type == Type::f64) return {53, -1022, DBL_MAX};
  if (type == Type::tf32) return {11, -126, 0x1.FFCp127};
  return is_bf16(type) ? FloatRange{8, -126, 0x1.FEp127} : FloatRange{11, -14, 65504};
}

double whole(double value, Rounding rounding) {
  switch (rounding) {
    case Rounding::toward_zero:
      return std::trunc(value);
    case Rounding::down:
      return std::floor(value);
    case Rounding::up:
      return std::ceil(value);
    case Rounding::nearest_away:
      return std::round(value);
    default:
      return std::rint(value);
  }
}

bool truncates(Rounding rounding, bool negative) {
  return rounding == Rounding::toward_zero ||
         rounding == (negative ? Rounding::up : Rounding::down);
}

/// To a number that the format has.
double rounded(double value, const FloatRange& format, Rounding rounding) {
  if (value == 0 || !std::isfinite(value)) return value;
  const int last_place = std::max(std::ilogb(value), format.least_exponent) + 1 - format.precision;
  const double result = std::ldexp(whole(std::ldexp(value, -last_place), rounding), last_place);
  if (std::abs(result) <= format.largest) return result;
  return std::copysign(truncates(rounding, value < 0) ? format.largest : HUGE_VAL, value);
}

/// Here `.ftz` is for FP32 only.
double float_source(const Modifiers& how, uint64_t a) {
  return how.source == Type::f32 ? source_value(how, a) : value_of(a, how.source);
}

uint64_t float_result(const Modifiers& how, double value) {
  value = clamped(how, value);
  if (how.rounding != Rounding::nearest_even || how.type == Type::tf32) {
    value = rounded(value, format_of(how.type), how.rounding);
  }
  if (how.has("satfinite")) {
    const double largest = format_of(how.type).largest;
    value = std::clamp(value, -largest, largest);
  }
  if (how.type == Type::tf32) return bits_for(value, Type::f32) & ~0U << kTf32UnusedBits;
  const uint64_t bits = bits_for(value, how.type);
  return how.has("ftz") && how.type == Type::f32 ? flushed(bits, Type::f32) : bits;
}

uint64_t float_to_float(const Modifiers& how, uint64_t a) {
  const double value = float_source(how, a);
  return float_result(how, how.to_integer ? whole(value, how.rounding) : value);
}

uint64_t floats_to_pair(const Modifiers& how, uint64_t upper, uint64_t lower) {
  return float_to_float(how, upper) << 16 | float_to_float(how, lower);
}

uint64_t integer_to_float(const Modifiers& how, uint64_t a) {
  const Integer from(how.source);
  const bool negative = from.is_negative(a);
  const uint64_t magnitude = negative ? -from.extend(a) : from.extend(a);
  auto value = static_cast<double>(magnitude);
  if (magnitude >> 53 != 0) {  // FP64 may not hold it, and two roundings would differ from one.
    const auto dropped = std::bit_width(magnitude) - format_of(how.type).precision;
    const uint64_t unit = uint64_t{1} << dropped;
    const uint64_t kept = magnitude / unit;
    const uint64_t rest = magnitude % unit;
    const bool grows = how.rounding == Rounding::nearest_even
                           ? rest + kept % 2 > unit / 2
                           : rest != 0 && !truncates(how.rounding, negative);
    value = static_cast<double>(kept + grows) * static_cast<double>(unit);
  }
  return float_result(how, negative ? -value : value);
}

/// Saturates with or without `.sat`.
uint64_t float_to_integer(const Modifiers& how, uint64_t a) {
  const Integer to(how.type);
  const double value = whole(float_source(how, a), how.rounding);
  if (std::isnan(value)) {
    return how.source == Type::f64 || to.bits == 64 ? to.extend(uint64_t{1} << (to.bits - 1)) : 0;
  }
  if (value >= static_cast<double>(to.highest())) return to.highest();
  if (value <= -static_cast<double>(to.sign)) return to.lowest();
  return value < 0 ? -static_cast<uint64_t>(-value) : static_cast<uint64_t>(value);
}

template <bool E5m2>
uint64_t to_fp8(const Modifiers& how, uint64_t a) {
  const double value = clamped(how, value_of(a, how.source));
  if (std::isnan(value)) return 0x7F;
  return E5m2 ? to_e5m2(std::clamp(value, -57344.0, 57344.0)) : to_e4m3(value);
}

template <bool E5m2>
uint64_t floats_to_fp8(const Modifiers& how, uint64_t upper, uint64_t lower) {
  return to_fp8<E5m2>(how, upper) << 8 | to_fp8<E5m2>(how, lower);
}

template <bool E5m2>
uint64_t pair_to_fp8(const Modifiers& how, uint64_t a) {
  return floats_to_fp8<E5m2>(how, a >> 16, a);
}

template <float (*Widen)(uint8_t)>
uint64_t fp8_to_pair(const Modifiers& how, uint64_t a) {
  const auto half = [&](uint64_t bits) {
    return float_result(how, Widen(static_cast<uint8_t>(bits)));
  };
  return half(a >> 8) << 16 | half(a);
}

#define SYSTOLE_INTEGERS "u8|u16|u32|u64|s8|s16|s32|s64"
#define SYSTOLE_FLOATS "f16|bf16|f32"
#define SYSTOLE_ROUND "cvt rn|rz|rm|rp [ftz] [sat] "
#define SYSTOLE_WHOLE "cvt rni|rzi|rmi|rpi [ftz] [sat] "
#define SYSTOLE_MAY_ROUND "cvt [rn|rz|rm|rp] [ftz] [sat] "

constexpr auto kRows = std::to_array<Row>({
    {"cvt " SYSTOLE_INTEGERS " " SYSTOLE_INTEGERS, "d = a", resize},
    {"cvt sat " SYSTOLE_INTEGERS " " SYSTOLE_INTEGERS, "d = a", modified<resize_saturating>},
    {"cvt pack sat u16|s16 s32", "d = a, b", modified<pack>},
    {"cvt pack sat u8|s8 s32 b32", "d = a, b, c", modified<pack_onto>},

    {SYSTOLE_ROUND SYSTOLE_FLOATS " " SYSTOLE_INTEGERS, "d = a", modified<integer_to_float>,
     Pipe::special},
    {SYSTOLE_ROUND "f64 " SYSTOLE_INTEGERS, "d = a", modified<integer_to_float>, Pipe::fp64},
    {SYSTOLE_WHOLE SYSTOLE_INTEGERS " " SYSTOLE_FLOATS, "d = a", modified<float_to_integer>,
     Pipe::special},
    {SYSTOLE_WHOLE SYSTOLE_INTEGERS " f64", "d = a", modified<float_to_integer>, Pipe::fp64},

    {SYSTOLE_WHOLE SYSTOLE_FLOATS " " SYSTOLE_FLOATS, "d = a", modified<float_to_float>,
     Pipe::special},
    {SYSTOLE_WHOLE "f64 f64", "d = a", modified<float_to_float>, Pipe::fp64},
    {SYSTOLE_MAY_ROUND "[relu] [satfinite] " SYSTOLE_FLOATS " " SYSTOLE_FLOATS, "d = a",
     modified<float_to_float>},
    {SYSTOLE_MAY_ROUND "f64 " SYSTOLE_FLOATS "|f64", "d = a", modified<float_to_float>, Pipe::fp64},
    {SYSTOLE_ROUND SYSTOLE_FLOATS " f64", "d = a", modified<float_to_float>, Pipe::fp64},
    {"cvt rn|rz [relu] [satfinite] f16x2|bf16x2 f32", "d = a, b", modified<floats_to_pair>},
    {"cvt rn|rz|rna [relu] [satfinite] tf32 f32", "d = a", modified<float_to_float>},

    // FP8 is no Type, so its place in a form does not count. `satfinite` tells the two ways apart.
    {"cvt rn satfinite [relu] e4m3x2 f32", "d = a, b", modified<floats_to_fp8<false>>},
    {"cvt rn satfinite [relu] e5m2x2 f32", "d = a, b", modified<floats_to_fp8<true>>},
    {"cvt rn satfinite [relu] e4m3x2 f16x2", "d = a", modified<pair_to_fp8<false>>},
    {"cvt rn satfinite [relu] e5m2x2 f16x2", "d = a", modified<pair_to_fp8<true>>},
    {"cvt rn [relu] f16x2 e4m3x2", "d = a", modified<fp8_to_pair<e4m3_to_float>>},
    {"cvt rn [relu] f16x2 e5m2x2", "d = a", modified<fp8_to_pair<e5m2_to_float>>},
});

}  // namespace

std::span<const Row> conversion_rows() { return kRows; }

}  // namespace systole::ptx
