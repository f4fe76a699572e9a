// The vector unit's functions of a vector of FP32. They use only operations that IEEE 754 defines
// to the bit, and no fused multiply-add, so every SIMD target gives the same results.

// Highway includes this file once for each target.
#if defined(SYSTOLE_ELEMENTARY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SYSTOLE_ELEMENTARY_INL_H
#undef SYSTOLE_ELEMENTARY_INL_H
#else
#define SYSTOLE_ELEMENTARY_INL_H
#endif

#include <hwy/highway.h>

#include <limits>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace systole::HWY_NAMESPACE::elementary {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<uint32_t> kWords;
constexpr hn::ScalableTag<int32_t> kIntegers;
constexpr size_t kWidth = hn::MaxLanes(kFloats);
using V = hn::Vec<decltype(kFloats)>;
using Words = hn::Vec<decltype(kWords)>;
using Mask = hn::Mask<decltype(kFloats)>;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
/// ln 2 in two parts, the first so short that its product with an exponent is exact.
constexpr float kLn2Head = 0x1.62E4p-1F;
constexpr auto kLn2Tail = static_cast<float>(std::numbers::ln2 - kLn2Head);

HWY_INLINE V all(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Words word(uint32_t value) { return hn::Set(kWords, value); }
HWY_INLINE Words bits_of(V x) { return hn::BitCast(kWords, x); }
HWY_INLINE V from_bits(Words bits) { return hn::BitCast(kFloats, bits); }
HWY_INLINE V from_integer(Words bits) {
  return hn::ConvertTo(kFloats, hn::BitCast(kIntegers, bits));
}
HWY_INLINE V pick(Mask where, V yes, V no) { return hn::IfThenElse(where, yes, no); }
HWY_INLINE V truth(Mask where) { return hn::IfThenElseZero(where, all(1)); }
/// A NaN stays, which Highway's Min does not promise.
HWY_INLINE V at_most(V x, float limit) { return pick(x > all(limit), all(limit), x); }

/// The coefficients ascend.
template <class... Higher>
HWY_INLINE V polynomial(V x, float lowest, Higher... higher) {
  if constexpr (sizeof...(Higher) == 0) {
    return all(lowest);
  } else {
    return all(lowest) + x * polynomial(x, higher...);
  }
}

// −0 is less than +0, so that the order of a reduction cannot matter.
HWY_INLINE V minimum(V a, V b) {
  return pick(hn::Or(a < b, hn::IsNaN(a)), a, pick(a == b, hn::Or(a, b), b));
}
HWY_INLINE V maximum(V a, V b) {
  return pick(hn::Or(a > b, hn::IsNaN(a)), a, pick(a == b, hn::And(a, b), b));
}

HWY_INLINE V absolute(V x) { return from_bits(hn::And(bits_of(x), word(0x7FFFFFFF))); }

HWY_INLINE V round(V x) {
  const V size = absolute(x);
  const V no_fraction = all(0x1p23F);
  return pick(size < no_fraction, hn::CopySign(size + no_fraction - no_fraction, x), x);
}
HWY_INLINE V floor(V x) { return round(x) - truth(round(x) > x); }
HWY_INLINE V ceil(V x) { return hn::CopySign(round(x) + truth(round(x) < x), x); }
HWY_INLINE V truncate(V x) { return hn::CopySign(floor(absolute(x)), x); }
HWY_INLINE V binade(V x) {
  return pick(hn::IsNaN(x), x, from_bits(hn::And(bits_of(x), word(0x7F800000))));
}

/// e^(x + tail) as 2^whole · (1 + excess).
struct Exponential {
  Words whole;
  V excess;
};

HWY_INLINE Exponential split_exponential(V x, V tail) {
  const V no_fraction = all(0x1.8p23F);
  const V shifted = (x + tail) * all(std::numbers::log2e_v<float>) + no_fraction;
  const V whole = shifted - no_fraction;
  const V rest = (x - whole * all(kLn2Head)) + (tail - whole * all(kLn2Tail));
  const V higher = polynomial(rest, 1.F / 2, 1.F / 6, 1.F / 24, 1.F / 120, 1.F / 720, 1.F / 5040);
  return {bits_of(shifted) - bits_of(no_fraction), rest + rest * rest * higher};
}

HWY_INLINE V two_to_the(Words whole) { return from_bits(hn::ShiftLeft<23>(whole + word(127))); }

/// `tail` is a small correction of `x`.
HWY_INLINE V exp_of_sum(V x, V tail) {
  const Mask vanishes = x < all(-104);  // Arithmetic that underflows is slow.
  const Exponential e = split_exponential(hn::IfThenZeroElse(vanishes, at_most(x, 89)), tail);
  // Two factors reach the subnormals and infinity.
  const Words half = hn::BitCast(kWords, hn::ShiftRight<1>(hn::BitCast(kIntegers, e.whole)));
  return hn::IfThenZeroElse(vanishes,
                            (all(1) + e.excess) * two_to_the(half) * two_to_the(e.whole - half));
}

HWY_INLINE V exp(V x) { return exp_of_sum(x, all(-0.F)); }

HWY_INLINE V expm1(V x) {
  const Exponential e = split_exponential(pick(x < all(-20), all(-20), at_most(x, 89)), all(-0.F));
  const V half = two_to_the(e.whole - word(1));
  return pick(absolute(x) < all(0x1p-25F), x, (half * e.excess + (half - all(0.5))) * all(2));
}

HWY_INLINE V log(V x) {
  const Mask is_subnormal = x < all(std::numeric_limits<float>::min());
  // x is 2^exponent · (1 + excess), with the latter between √½ and √2.
  const Words root_half = bits_of(all(std::numbers::sqrt2_v<float> / 2));
  const Words moved =
      bits_of(pick(is_subnormal, x * all(0x1p24F), x)) + bits_of(all(1)) - root_half;
  const V exponent =
      from_integer(hn::ShiftRight<23>(moved)) - pick(is_subnormal, all(127 + 24), all(127));
  const V excess = from_bits(hn::And(moved, word(0x7FFFFF)) + root_half) - all(1);
  // The logarithm of that is twice the series of atanh, arranged around its exact leading term.
  const V ratio = excess / (all(2) + excess);
  const V square = ratio * ratio;
  const V higher = square * polynomial(square, 2.F / 3, 2.F / 5, 2.F / 7, 2.F / 9);
  const V value =
      exponent * all(kLn2Head) + (excess - (ratio * (excess - higher) - exponent * all(kLn2Tail)));
  const V special = pick(x == all(0), all(-kInfinity), pick(x < all(0), hn::NaN(kFloats), x));
  return pick(hn::And(x > all(0), x < all(kInfinity)), value, special);
}

HWY_INLINE V log1p(V x) {
  const V sum = all(1) + x;
  const V lost =
      hn::IfThenElseZero(hn::And(sum > all(0), sum < all(0x1p24F)), (x - (sum - all(1))) / sum);
  return pick(sum == all(1), x, log(sum) + lost);
}

HWY_INLINE V atan(V x) {
  // Turned back by π/2 or π/4, the angle is at most π/8.
  const V size = absolute(x);
  const Mask is_steep = size > all(std::numbers::sqrt2_v<float> + 1);
  const Mask is_turned = size > all(std::numbers::sqrt2_v<float> - 1);
  const V slope = pick(is_steep, all(-1), size - truth(is_turned)) /
                  pick(is_steep, size, all(1) + hn::IfThenElseZero(is_turned, size));
  const V square = slope * slope;
  const V higher = polynomial(square, -1.F / 3, 1.F / 5, -1.F / 7, 1.F / 9, -1.F / 11, 1.F / 13,
                              -1.F / 15, 1.F / 17);
  const V turn = (truth(is_steep) + truth(is_turned)) * all(std::numbers::pi_v<float> / 4);
  return hn::CopySign(turn + (slope + slope * square * higher), x);
}

HWY_INLINE V tanh(V x) {
  const V grown = expm1(all(2) * at_most(absolute(x), 10));
  return hn::CopySign(grown / (grown + all(2)), x);
}

HWY_INLINE V sigmoid(V x) {
  const V small = exp(hn::Neg(absolute(x)));
  return pick(x < all(0), small, all(1)) / (all(1) + small);
}

HWY_INLINE V silu(V x) { return x * sigmoid(x); }

HWY_INLINE V softplus(V x) {
  return hn::IfThenElseZero(x > all(0), x) + log1p(exp(hn::Neg(absolute(x))));
}

/// erfc(size · factor) for a size that is not negative, as e^−z² · t · P(t) with t = 1 / (1 +
/// 3z/8). P is a minimax fit for z up to 10.7, beyond which the result is 0.
HWY_INLINE V erfc(V size, float factor, float squared_factor) {
  size = at_most(size, 16);
  const V t = all(1) / (all(1) + size * all(0.375F * factor));
  const V fit = polynomial(t, 0.2116092F, 0.210724041F, 0.204769999F, 0.123686023F, 0.268457562F,
                           -0.221559793F, 0.425322115F, -0.283798993F, 0.0607898198F);
  // The square of twelve bits is exact, so the exponential has no rounding to magnify.
  const V head = from_bits(hn::And(bits_of(size), word(0xFFFFF000)));
  const V scale = all(-squared_factor);
  return t * fit * exp_of_sum(scale * head * head, scale * (size - head) * (size + head));
}

HWY_INLINE V erf(V x) {
  const V size = absolute(x);
  // A minimax fit of erf(x) / x − 1, in the square.
  const V near =
      size + size * polynomial(size * size, 0.128379166F, -0.37612626F, 0.112835854F, -0.026853811F,
                               0.00518832728F, -0.000801018905F, 7.85384691e-05F);
  return hn::CopySign(pick(size < all(1), near, all(1) - erfc(at_most(size, 4), 1, 1)), x);
}

HWY_INLINE V gelu(V x) {
  const V tail = all(0.5) * erfc(absolute(x), std::numbers::sqrt2_v<float> / 2, 0.5);
  return x * pick(x < all(0), tail, all(1) - tail);
}

HWY_INLINE V gelu_tanh(V x) {
  // (1 + tanh u) / 2 is the sigmoid of 2u, which does not cancel.
  constexpr double kFactor = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * sigmoid(x * polynomial(x * x, static_cast<float>(kFactor),
                                    static_cast<float>(0.044715 * kFactor)));
}

}  // namespace systole::HWY_NAMESPACE::elementary
HWY_AFTER_NAMESPACE();

#endif
