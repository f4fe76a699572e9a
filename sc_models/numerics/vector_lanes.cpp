#include "sc_models/numerics/vector_lanes.h"

#include <cmath>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "sc_models/numerics/wide_functions.h"

// Highway compiles this file once for each SIMD target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sc_models/numerics/vector_lanes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "sc_models/numerics/elementary-inl.h"

HWY_BEFORE_NAMESPACE();
namespace systole::HWY_NAMESPACE::elementary {
namespace {

static_assert(kWidth <= kSpareLanes);

HWY_INLINE V copy(V a) { return a; }
HWY_INLINE V add(V a, V b) { return a + b; }
HWY_INLINE V subtract(V a, V b) { return a - b; }
HWY_INLINE V multiply(V a, V b) { return a * b; }
HWY_INLINE V divide(V a, V b) { return a / b; }
HWY_INLINE V equal(V a, V b) { return truth(a == b); }
HWY_INLINE V less(V a, V b) { return truth(a < b); }
HWY_INLINE V less_equal(V a, V b) { return truth(a <= b); }
HWY_INLINE V select(V a, V b, V c) { return pick(a == all(0), c, b); }
HWY_INLINE V sqrt(V a) { return hn::Sqrt(a); }
HWY_INLINE V softmax_power(V a, V b, V c) {
  return hn::IfThenZeroElse(hn::Or(c == all(0), a == all(-kInfinity)), exp(a - b));
}
/// It is exact, so no library can have other bits.
float remainder(float a, float b) { return std::fmod(a, b); }

template <auto Operation, size_t... Argument>
void apply_to(const LaneArguments arguments, size_t count, float* results,
              std::index_sequence<Argument...> /*all*/) {
  if constexpr (requires { Operation(*arguments[Argument]...); }) {
    for (size_t i = 0; i < count; ++i) results[i] = Operation(arguments[Argument][i]...);
  } else {
    for (size_t i = 0; i < count; i += kWidth)
      hn::StoreU(Operation(hn::LoadU(kFloats, arguments[Argument] + i)...), kFloats, results + i);
  }
}

void apply_any(Function function, const LaneArguments& arguments, size_t count, float* results) {
  using wide::cos, wide::power, wide::sin;
#define SYSTOLE_CASE(name)                           \
  case Function::name:                               \
    return apply_to<name>(arguments, count, results, \
                          std::make_index_sequence<info(Function::name).arguments>())
  switch (function) {
    SYSTOLE_CASE(copy);
    SYSTOLE_CASE(add);
    SYSTOLE_CASE(subtract);
    SYSTOLE_CASE(multiply);
    SYSTOLE_CASE(divide);
    SYSTOLE_CASE(remainder);
    SYSTOLE_CASE(minimum);
    SYSTOLE_CASE(maximum);
    SYSTOLE_CASE(absolute);
    SYSTOLE_CASE(floor);
    SYSTOLE_CASE(ceil);
    SYSTOLE_CASE(round);
    SYSTOLE_CASE(truncate);
    SYSTOLE_CASE(binade);
    SYSTOLE_CASE(equal);
    SYSTOLE_CASE(less);
    SYSTOLE_CASE(less_equal);
    SYSTOLE_CASE(select);
    SYSTOLE_CASE(sqrt);
    SYSTOLE_CASE(power);
    SYSTOLE_CASE(exp);
    SYSTOLE_CASE(expm1);
    SYSTOLE_CASE(log);
    SYSTOLE_CASE(log1p);
    SYSTOLE_CASE(sin);
    SYSTOLE_CASE(cos);
    SYSTOLE_CASE(atan);
    SYSTOLE_CASE(tanh);
    SYSTOLE_CASE(erf);
    SYSTOLE_CASE(sigmoid);
    SYSTOLE_CASE(silu);
    SYSTOLE_CASE(softplus);
    SYSTOLE_CASE(gelu);
    SYSTOLE_CASE(gelu_tanh);
    SYSTOLE_CASE(softmax_power);
    default:
      throw std::logic_error("a function of rows was applied to elements");
  }
#undef SYSTOLE_CASE
}

/// The compiler vectorises the table's own definitions.
template <DType Type>
void decode_as(float scale, const uint8_t* elements, size_t count, float* HWY_RESTRICT values) {
  size_t i = 0;
#if HWY_NATIVE_FMA
  if constexpr (Type == DType::fp16) {
    const hn::Rebind<hwy::float16_t, decltype(kFloats)> halves;
    const hn::Repartition<uint8_t, decltype(halves)> bytes;
    for (; i + kWidth <= count; i += kWidth) {
      const V value =
          hn::PromoteTo(kFloats, hn::BitCast(halves, hn::LoadU(bytes, elements + 2 * i)));
      hn::StoreU(value * all(scale), kFloats, values + i);
    }
  }
#endif
  constexpr auto kDecode = info(Type).decode;
  for (; i < count; ++i) {
    hwy::UnsignedFromSize<bytes_of(Type)> element;
    std::memcpy(&element, elements + i * sizeof element, sizeof element);
    values[i] = static_cast<float>(kDecode(element)) * scale;
  }
}

template <size_t... Code>
constexpr auto decoders(std::index_sequence<Code...> /*all*/) {
  return std::array{&decode_as<kDTypes[Code].type>...};
}

void decode_any(DType dtype, float scale, const uint8_t* elements, size_t count, float* values) {
  static constexpr auto kByType = decoders(std::make_index_sequence<kDTypes.size()>());
  kByType[static_cast<size_t>(dtype)](scale, elements, count, values);
}

}  // namespace
}  // namespace systole::HWY_NAMESPACE::elementary

namespace systole::HWY_NAMESPACE {
using elementary::apply_any, elementary::decode_any;
}
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole {

HWY_EXPORT(apply_any);
HWY_EXPORT(decode_any);

void apply_function(Function function, const LaneArguments& arguments, size_t count,
                    float* results) {
  HWY_DYNAMIC_DISPATCH(apply_any)(function, arguments, count, results);
}

void decode_elements(DType dtype, float scale, const uint8_t* elements, size_t count,
                     float* values) {
  HWY_DYNAMIC_DISPATCH(decode_any)(dtype, scale, elements, count, values);
}

}  // namespace systole
#endif  // HWY_ONCE
