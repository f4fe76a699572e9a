#include "sc_models/numerics/epilogue.h"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "sc_models/numerics/formats.h"

// Highway compiles this file once for each SIMD target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sc_models/numerics/epilogue.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace systole::HWY_NAMESPACE {
namespace {

template <DType Output>
using Stored = std::conditional_t<info(Output).is_float, hwy::UnsignedFromSize<bytes_of(Output)>,
                                  hwy::SignedFromSize<bytes_of(Output)>>;

bool stays_integer(const Epilogue& epilogue) {
  return epilogue.sum == DType::int32 && epilogue.output == DType::int32 && epilogue.scale == 1;
}

// One value at a time: the definition, which also finishes what whole vectors leave of a row.

template <DType Output>
Stored<Output> finish_one(const Epilogue& epilogue, uint32_t sum, const uint32_t* bias) {
  float value = bits_to_float(sum);
  if (epilogue.sum == DType::int32) {
    const auto whole = static_cast<int32_t>(bias ? sum + *bias : sum);
    if constexpr (Output == DType::int32) {
      if (stays_integer(epilogue)) {
        return std::min(epilogue.relu ? std::max(whole, 0) : whole,
                        to_integer<32>(epilogue.ceiling));
      }
    }
    value = static_cast<float>(whole);
  } else if (bias) {
    value += bits_to_float(*bias);
  }
  value *= epilogue.scale;
  if (epilogue.relu && value <= 0) value = 0;
  constexpr auto kRound = info(Output).round;
  return static_cast<Stored<Output>>(kRound(value > epilogue.ceiling ? epilogue.ceiling : value));
}

#if HWY_NATIVE_FMA

// The same steps, a vector at a time.

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<uint32_t> kU32;
constexpr hn::ScalableTag<int32_t> kI32;
constexpr hn::ScalableTag<float> kF32;
constexpr size_t kLanes = hn::MaxLanes(kU32);
using Floats = hn::Vec<decltype(kF32)>;

template <DType Output>
using StoredTag = hn::FixedTag<Stored<Output>, kLanes>;

using Words = hn::Vec<decltype(kU32)>;

/// Shifts right, to nearest even.
template <int Dropped>
HWY_INLINE Words round_off(Words bits) {
  const Words odd = hn::And(hn::ShiftRight<Dropped>(bits), hn::Set(kU32, 1));
  return hn::ShiftRight<Dropped>(bits + hn::Set(kU32, (1 << (Dropped - 1)) - 1) + odd);
}

template <int ExponentBits>
HWY_INLINE Words to_fp8(Floats values, uint32_t ceiling, uint32_t nan) {
  constexpr int kDropped = 23 - (7 - ExponentBits);
  constexpr uint32_t kLeastNormal = (129 - (1 << (ExponentBits - 1))) << 23;
  const Floats size = hn::Abs(values);
  const Words bits = hn::BitCast(kU32, size);
  const Words normal = round_off<kDropped>(bits - hn::Set(kU32, kLeastNormal - (1 << 23)));
  // The last place of this number is that of a subnormal, so adding it rounds one.
  const Words magic = hn::Set(kU32, kLeastNormal + (kDropped << 23));
  const Words subnormal = hn::BitCast(kU32, size + hn::BitCast(kF32, magic)) - magic;
  const Words magnitude = hn::IfThenElse(bits < hn::Set(kU32, kLeastNormal), subnormal, normal);
  const Words sign = hn::ShiftLeft<7>(hn::ShiftRight<31>(hn::BitCast(kU32, values)));
  return hn::IfThenElse(hn::RebindMask(kU32, hn::IsNaN(values)), hn::Set(kU32, nan),
                        hn::Or(hn::Min(magnitude, hn::Set(kU32, ceiling)), sign));
}

template <DType Output>
HWY_INLINE hn::Vec<StoredTag<Output>> convert_vector(Floats values) {
  const StoredTag<Output> stored;
  // kFp32Nan narrows to the one NaN of FP16, BF16 and TF32.
  const float nan = info(Output).is_float ? bits_to_float(kFp32Nan) : 0;
  values = hn::IfThenElse(hn::IsNaN(values), hn::Set(kF32, nan), values);
  if constexpr (Output == DType::fp32) {
    return hn::BitCast(stored, values);
  } else if constexpr (Output == DType::fp16) {
    return hn::BitCast(stored, hn::DemoteTo(hn::FixedTag<hwy::float16_t, kLanes>(), values));
  } else if constexpr (Output == DType::bf16) {
    // Highway's own conversion truncates.
    return hn::TruncateTo(stored, round_off<16>(hn::BitCast(kU32, values)));
  } else if constexpr (Output == DType::tf32) {
    return hn::ShiftLeft<kTf32UnusedBits>(round_off<kTf32UnusedBits>(hn::BitCast(kU32, values)));
  } else if constexpr (Output == DType::e4m3) {
    return hn::TruncateTo(stored, to_fp8<4>(values, to_e4m3(INFINITY), kE4m3Nan));
  } else if constexpr (Output == DType::e5m2) {
    return hn::TruncateTo(stored, to_fp8<5>(values, to_e5m2(INFINITY), kE5m2Nan));
  } else if constexpr (Output == DType::int4) {
    return hn::DemoteTo(stored,
                        hn::Clamp(hn::NearestInt(values), hn::Set(kI32, -8), hn::Set(kI32, 7)));
  } else if constexpr (Output == DType::int32) {
    return hn::NearestInt(values);
  } else {
    return hn::DemoteTo(stored, hn::NearestInt(values));
  }
}

template <DType Output>
HWY_INLINE hn::Vec<StoredTag<Output>> finish_vector(const Epilogue& epilogue, const uint32_t* sums,
                                                    const uint32_t* bias) {
  const auto bits = hn::LoadU(kU32, sums);
  Floats values = hn::BitCast(kF32, bits);
  if (epilogue.sum == DType::int32) {
    const auto whole = hn::BitCast(kI32, bias ? hn::Add(bits, hn::LoadU(kU32, bias)) : bits);
    if constexpr (Output == DType::int32) {
      if (stays_integer(epilogue)) {
        return hn::Min(epilogue.relu ? hn::Max(whole, hn::Zero(kI32)) : whole,
                       hn::Set(kI32, to_integer<32>(epilogue.ceiling)));
      }
    }
    values = hn::ConvertTo(kF32, whole);
  } else if (bias) {
    values = hn::Add(values, hn::BitCast(kF32, hn::LoadU(kU32, bias)));
  }
  values = hn::Mul(values, hn::Set(kF32, epilogue.scale));
  if (epilogue.relu) values = hn::IfThenZeroElse(hn::Le(values, hn::Zero(kF32)), values);
  const Floats ceiling = hn::Set(kF32, epilogue.ceiling);
  return convert_vector<Output>(hn::IfThenElse(hn::Gt(values, ceiling), ceiling, values));
}

#endif  // HWY_NATIVE_FMA

// `epilogue` is a copy so that the compiler knows that no store changes it.
template <DType Output>
void finish_rows(Epilogue epilogue, const uint32_t* sums, const uint32_t* bias, size_t rows,
                 size_t cols, void* untyped_out) {
  auto* out = static_cast<Stored<Output>*>(untyped_out);
  for (size_t row = 0; row < rows; ++row, sums += cols, out += cols) {
    size_t col = 0;
#if HWY_NATIVE_FMA
    for (; col + kLanes <= cols; col += kLanes) {
      hn::StoreU(finish_vector<Output>(epilogue, sums + col, bias ? bias + col : nullptr),
                 StoredTag<Output>(), out + col);
    }
#endif
    for (; col < cols; ++col) {
      out[col] = finish_one<Output>(epilogue, sums[col], bias ? bias + col : nullptr);
    }
  }
}

template <size_t... Code>
constexpr auto finishers(std::index_sequence<Code...> /*all*/) {
  return std::array{&finish_rows<kDTypes[Code].type>...};
}

void finish_block(const Epilogue& epilogue, const uint32_t* sums, const uint32_t* bias, size_t rows,
                  size_t cols, void* out) {
  static constexpr auto kByOutput = finishers(std::make_index_sequence<kDTypes.size()>());
  kByOutput[static_cast<size_t>(epilogue.output)](epilogue, sums, bias, rows, cols, out);
}

}  // namespace
}  // namespace systole::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole {

HWY_EXPORT(finish_block);

void apply_epilogue(const Epilogue& epilogue, const uint32_t* sums, const uint32_t* bias,
                    size_t rows, size_t cols, void* out) {
  if (!bias) {  // Columns are then all alike, and one long row fills vectors best.
    cols *= rows;
    rows = 1;
  }
  HWY_DYNAMIC_DISPATCH(finish_block)(epilogue, sums, bias, rows, cols, out);
}

}  // namespace systole
#endif  // HWY_ONCE
