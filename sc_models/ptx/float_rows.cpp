#include <cfenv>
#include <cmath>

#include "sc_models/ptx/instruction_set.h"
#include "sc_models/ptx/lane_arithmetic.h"

namespace systole::ptx {
namespace {

/// While it lives, the host rounds as the instruction does.
class HostRounding {
 public:
  explicit HostRounding(Rounding rounding) : directed_(rounding != Rounding::nearest_even) {
    constexpr std::array kModes{FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    if (directed_) std::fesetround(kModes.at(static_cast<size_t>(rounding)));
  }
  HostRounding(const HostRounding&) = delete;
  HostRounding& operator=(const HostRounding&) = delete;
  ~HostRounding() {
    if (directed_) std::fesetround(FE_TONEAREST);
  }

 private:
  bool directed_;
};

template <auto Apply>
void fp32(const Lanes& lanes) {
  const Modifiers how = lanes.how;
  const HostRounding rounding(how.rounding);
  if (how.flags == 0) {
    map_lanes<arity_of(Apply)>(lanes,
                               [](auto... bits) { return single_bits(Apply(single_of(bits)...)); });
    return;
  }
  const auto flush = [&](uint64_t bits) {
    return how.has("ftz") ? flushed(bits, Type::f32) : bits;
  };
  map_lanes<arity_of(Apply)>(lanes, [&](auto... bits) {
    return flush(single_bits(clamped(how, Apply(single_of(flush(bits))...))));
  });
}

/// The first NaN among the sources, made quiet. Hosts differ in this.
uint64_t nan_from(std::initializer_list<uint64_t> sources) {
  for (const uint64_t bits : sources) {
    if (std::isnan(std::bit_cast<double>(bits))) return bits | uint64_t{1} << 51;
  }
  return kDoubleNan;
}

template <auto Apply>
void fp64(const Lanes& lanes) {
  const HostRounding rounding(lanes.how.rounding);
  map_lanes<arity_of(Apply)>(lanes, [](auto... bits) {
    const double result = Apply(std::bit_cast<double>(bits)...);
    return std::isnan(result) ? nan_from({bits...}) : std::bit_cast<uint64_t>(result);
  });
}

/// The first guess of an FP64 iteration, which reads and writes the upper 32 bits only.
template <double (*Apply)(double)>
uint64_t coarse(uint64_t a) {
  const auto upper = [](uint64_t bits) {
    const bool subnormal = (bits >> 52 & 0x7FF) == 0;
    return bits & (subnormal ? 0x8000000000000000 : 0xFFFFFFFF00000000);
  };
  const double result = Apply(std::bit_cast<double>(upper(a)));
  return std::isnan(result) ? uint64_t{kSingleNan} << 32 : upper(std::bit_cast<uint64_t>(result));
}

// clang-format off
template <typename Real> Real add(Real a, Real b) { return a + b; }
template <typename Real> Real subtract(Real a, Real b) { return a - b; }
template <typename Real> Real multiply(Real a, Real b) { return a * b; }
template <typename Real> Real fused(Real a, Real b, Real c) { return std::fma(a, b, c); }
template <typename Real> Real divide(Real a, Real b) { return a / b; }
template <typename Real> Real reciprocal(Real a) { return 1 / a; }
template <typename Real> Real root(Real a) { return std::sqrt(a); }
template <typename Real> Real magnitude(Real a) { return std::abs(a); }
template <typename Real> Real negate(Real a) { return -a; }
// clang-format on

// Approximations are worked out in FP64 and rounded, which is within every bound that PTX gives.
double inverse_root(double a) { return 1 / std::sqrt(a); }
double sine(double a) { return std::sin(a); }
double cosine(double a) { return std::cos(a); }
double logarithm(double a) { return std::log2(a); }
double power_of_two(double a) { return std::exp2(a); }
double hyperbolic_tangent(double a) { return std::tanh(a); }

template <double (*Apply)(double)>
float via_fp64(float a) {
  return static_cast<float>(Apply(a));
}

/// `abs.f64` leaves every bit of a NaN as it is.
uint64_t magnitude_or_nan(uint64_t a) {
  return std::isnan(std::bit_cast<double>(a)) ? a : a << 1 >> 1;
}

// The same loop compiled twice, since without the instruction std::fma is a slow library call.
#if defined(__x86_64__)
[[gnu::target("fma"), gnu::flatten]] void fma_on_host(const Lanes& lanes) {
  fp32<fused<float>>(lanes);
}
void fma32(const Lanes& lanes) {
  __builtin_cpu_supports("fma") ? fma_on_host(lanes) : fp32<fused<float>>(lanes);
}
#else
void fma32(const Lanes& lanes) { fp32<fused<float>>(lanes); }
#endif

/// Hardware multiplies by the reciprocal, which is zero where it would be subnormal.
float divide_fast(float a, float b) {
  return std::abs(b) > 0x1p126F ? a * std::copysign(0.0F, b) : a / b;
}

template <bool Greatest>
uint64_t pick(const Modifiers& how, uint64_t a, uint64_t b) {
  return bits_for(extreme<Greatest>(how, source_value(how, a), source_value(how, b)), how.type);
}

uint64_t copy_sign(Integer type, uint64_t from, uint64_t to) {
  const uint64_t unsigned_part = type.mask >> 1;
  return (from & ~unsigned_part) | (to & unsigned_part);
}

template <int... Classes>
uint64_t is_among(const Modifiers& how, uint64_t a) {
  const int found = how.type == Type::f32 ? std::fpclassify(single_of(a))
                                          : std::fpclassify(std::bit_cast<double>(a));
  return ((found == Classes) || ...);
}

#define SYSTOLE_ROUND "rn|rz|rm|rp"
#define SYSTOLE_FP32 "[" SYSTOLE_ROUND "] [ftz] [sat] f32"
#define SYSTOLE_FP64 "[" SYSTOLE_ROUND "] f64"

constexpr auto kRows = std::to_array<Row>({
    {"add " SYSTOLE_FP32, "d = a, b", fp32<add<float>>, Pipe::alu, 1, 1},
    {"sub " SYSTOLE_FP32, "d = a, b", fp32<subtract<float>>, Pipe::alu, 1, 1},
    {"mul " SYSTOLE_FP32, "d = a, b", fp32<multiply<float>>, Pipe::alu, 1, 1},
    {"fma " SYSTOLE_FP32, "d = a, b, c", fma32, Pipe::alu, 1, 2},
    {"mad " SYSTOLE_FP32, "d = a, b, c", fma32, Pipe::alu, 1, 2},
    {"div " SYSTOLE_ROUND " [ftz] f32", "d = a, b", fp32<divide<float>>, Pipe::alu, 8, 1},
    {"rcp " SYSTOLE_ROUND " [ftz] f32", "d = a", fp32<reciprocal<float>>, Pipe::alu, 8, 1},
    {"sqrt " SYSTOLE_ROUND " [ftz] f32", "d = a", fp32<root<float>>, Pipe::alu, 8, 1},
    {"abs [ftz] f32", "d = a", fp32<magnitude<float>>},
    {"neg [ftz] f32", "d = a", fp32<negate<float>>},
    {"min [ftz] [NaN] f32", "d = a, b", modified<pick<false>>},
    {"max [ftz] [NaN] f32", "d = a, b", modified<pick<true>>},
    {"min [ftz] [NaN] xorsign abs f32", "d = a, b", modified<pick<false>>},
    {"max [ftz] [NaN] xorsign abs f32", "d = a, b", modified<pick<true>>},

    {"div approx [ftz] f32", "d = a, b", fp32<divide_fast>, Pipe::special, 1, 1},
    {"div full [ftz] f32", "d = a, b", fp32<divide<float>>, Pipe::special, 1, 1},
    {"rcp approx [ftz] f32", "d = a", fp32<reciprocal<float>>, Pipe::special, 1, 1},
    {"sqrt approx [ftz] f32", "d = a", fp32<root<float>>, Pipe::special, 1, 1},
    {"rsqrt approx [ftz] f32", "d = a", fp32<via_fp64<inverse_root>>, Pipe::special, 1, 1},
    {"sin approx [ftz] f32", "d = a", fp32<via_fp64<sine>>, Pipe::special, 1, 1},
    {"cos approx [ftz] f32", "d = a", fp32<via_fp64<cosine>>, Pipe::special, 1, 1},
    {"lg2 approx [ftz] f32", "d = a", fp32<via_fp64<logarithm>>, Pipe::special, 1, 1},
    {"ex2 approx [ftz] f32", "d = a", fp32<via_fp64<power_of_two>>, Pipe::special, 1, 1},
    {"tanh approx f32", "d = a", fp32<via_fp64<hyperbolic_tangent>>, Pipe::special, 1, 1},

    {"add " SYSTOLE_FP64, "d = a, b", fp64<add<double>>, Pipe::fp64, 1, 1},
    {"sub " SYSTOLE_FP64, "d = a, b", fp64<subtract<double>>, Pipe::fp64, 1, 1},
    {"mul " SYSTOLE_FP64, "d = a, b", fp64<multiply<double>>, Pipe::fp64, 1, 1},
    {"fma " SYSTOLE_FP64, "d = a, b, c", fp64<fused<double>>, Pipe::fp64, 1, 2},
    {"mad " SYSTOLE_FP64, "d = a, b, c", fp64<fused<double>>, Pipe::fp64, 1, 2},
    {"div " SYSTOLE_ROUND " f64", "d = a, b", fp64<divide<double>>, Pipe::fp64, 9, 1},
    {"rcp " SYSTOLE_ROUND " f64", "d = a", fp64<reciprocal<double>>, Pipe::fp64, 6, 1},
    {"sqrt " SYSTOLE_ROUND " f64", "d = a", fp64<root<double>>, Pipe::fp64, 9, 1},
    {"rsqrt approx f64", "d = a", fp64<inverse_root>, Pipe::fp64, 6, 1},
    {"rcp approx ftz f64", "d = a", plain<coarse<reciprocal<double>>>, Pipe::special, 1, 1},
    {"rsqrt approx ftz f64", "d = a", plain<coarse<inverse_root>>, Pipe::special, 1, 1},
    {"abs f64", "d = a", plain<magnitude_or_nan>, Pipe::fp64},
    {"neg f64", "d = a", fp64<negate<double>>, Pipe::fp64},
    {"min f64", "d = a, b", modified<pick<false>>, Pipe::fp64},
    {"max f64", "d = a, b", modified<pick<true>>, Pipe::fp64},

    {"copysign f32|f64", "d = sign, b", typed<copy_sign>},
    {"testp finite f32|f64", "p = a", modified<is_among<FP_ZERO, FP_SUBNORMAL, FP_NORMAL>>},
    {"testp infinite f32|f64", "p = a", modified<is_among<FP_INFINITE>>},
    {"testp number f32|f64", "p = a",
     modified<is_among<FP_ZERO, FP_SUBNORMAL, FP_NORMAL, FP_INFINITE>>},
    {"testp notanumber f32|f64", "p = a", modified<is_among<FP_NAN>>},
    {"testp normal f32|f64", "p = a", modified<is_among<FP_ZERO, FP_NORMAL>>},  // As PTX says.
    {"testp subnormal f32|f64", "p = a", modified<is_among<FP_SUBNORMAL>>},
});

}  // namespace

std::span<const Row> float_rows() { return kRows; }

}  // namespace systole::ptx
