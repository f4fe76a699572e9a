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

/// The finite values that a type clips: those up to `below` and from `above`, but for masks.
struct Clipping {
  float above, below;
  float mask = -INFINITY;

  bool clips(float value) const {
    return (value >= above && value < INFINITY) || (value <= below && value > mask);
  }
};

/// The next FP32 away from 0.
constexpr float beyond(float value) { return bits_to_float(float_to_bits(value) + 1); }

/// Clipping begins halfway to the next value that the type would have, where the tie goes there.
constexpr Clipping clipping_of(DType type) {
  const auto overflowing = [](float from) { return Clipping{from, -from, kMaskValue}; };
  const auto largest = static_cast<float>(info(type).largest);
  switch (type) {
    // clang-format off
    case DType::fp16:  return overflowing(65520);
    case DType::bf16:  return overflowing(0x1.FFp127F);
    case DType::tf32:  return overflowing(0x1.FFEp127F);
    case DType::e5m2:  return overflowing(61440);
    case DType::e4m3:  return {beyond(464), beyond(-464)};
    case DType::mxfp4: return {7, -7};
    case DType::int32: return {0x1p31F, beyond(-0x1p31F)};
    case DType::fp32:
    case DType::e8m0:  return {INFINITY, -INFINITY};
    default:           return {largest + 0.5F, beyond(-largest - 1.5F)};
      // clang-format on
  }
}

/// All that finishing a row needs. Pass copies, so that the compiler knows that no store changes
/// it.
struct RowFinish : Epilogue, EpilogueSides {
  float row_scale = 1;
  bool has_fp32_sides = col_scales || row_scales || shift;

  bool stays_integer() const {
    return sum == DType::int32 && output == DType::int32 && scale == 1 && !has_fp32_sides;
  }
};

// One value at a time: the definition, which also finishes what whole vectors leave of a row.

template <DType Output>
HWY_INLINE Stored<Output> finish_one(const RowFinish& row, const uint32_t* sums, size_t col,
                                     uint64_t& clipped) {
  float value = bits_to_float(sums[col]);
  if (row.sum == DType::int32) {
    const auto whole = static_cast<int32_t>(row.bias ? sums[col] + row.bias[col] : sums[col]);
    if constexpr (Output == DType::int32) {
      if (row.stays_integer())
        return std::min(row.relu ? std::max(whole, 0) : whole, to_integer<32>(row.ceiling));
    }
    value = static_cast<float>(whole);
  } else if (row.bias) {
    value += bits_to_float(row.bias[col]);
  }
  value *= row.scale;
  if (row.col_scales) value *= row.col_scales[col];
  value *= row.row_scale;
  if (row.shift) value += row.shift[col];
  if (row.relu && value <= 0) value = 0;
  if (value > row.ceiling) value = row.ceiling;
  if (Output == DType::int8 && row.zero != 0)
    value = std::nearbyint(value) + static_cast<float>(row.zero);
  constexpr Clipping kClipping = clipping_of(Output);
  clipped += kClipping.clips(value) ? 1 : 0;
  constexpr auto kRound = info(Output).round;
  return static_cast<Stored<Output>>(kRound(value));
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

template <int ExponentBits, int FractionBits>
HWY_INLINE Words to_small_float(Floats values, uint32_t ceiling, uint32_t nan) {
  constexpr int kDropped = 23 - FractionBits;
  constexpr uint32_t kLeastNormal = (129 - (1 << (ExponentBits - 1))) << 23;
  const Floats size = hn::Abs(values);
  const Words bits = hn::BitCast(kU32, size);
  const Words normal = round_off<kDropped>(bits - hn::Set(kU32, kLeastNormal - (1 << 23)));
  // The last place of this number is that of a subnormal, so adding it rounds one.
  const Words magic = hn::Set(kU32, kLeastNormal + (kDropped << 23));
  const Words subnormal = hn::BitCast(kU32, size + hn::BitCast(kF32, magic)) - magic;
  const Words magnitude = hn::IfThenElse(bits < hn::Set(kU32, kLeastNormal), subnormal, normal);
  const Words sign =
      hn::ShiftLeft<ExponentBits + FractionBits>(hn::ShiftRight<31>(hn::BitCast(kU32, values)));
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
    return hn::TruncateTo(stored, to_small_float<4, 3>(values, to_e4m3(INFINITY), kE4m3Nan));
  } else if constexpr (Output == DType::e5m2) {
    return hn::TruncateTo(stored, to_small_float<5, 2>(values, to_e5m2(INFINITY), kE5m2Nan));
  } else if constexpr (Output == DType::mxfp4) {
    return hn::TruncateTo(stored, to_small_float<2, 1>(values, to_e2m1(INFINITY), 0));
  } else if constexpr (Output == DType::e8m0) {
    return hn::TruncateTo(stored, hn::ShiftRight<23>(hn::BitCast(kU32, values)));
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
HWY_INLINE size_t count_clipped(Floats values) {
  constexpr Clipping kClipping = clipping_of(Output);
  const Floats above = hn::Set(kF32, kClipping.above);
  if (HWY_LIKELY(hn::AllFalse(kF32, hn::Abs(values) >= above))) return 0;
  return hn::CountTrue(kF32, hn::Or(hn::And(values >= above, values < hn::Set(kF32, INFINITY)),
                                    hn::And(values <= hn::Set(kF32, kClipping.below),
                                            values > hn::Set(kF32, kClipping.mask))));
}

template <DType Output>
HWY_INLINE hn::Vec<StoredTag<Output>> finish_vector(const RowFinish& row, const uint32_t* sums,
                                                    size_t col, uint64_t& clipped) {
  const Words bits = hn::LoadU(kU32, sums + col);
  Floats values = hn::BitCast(kF32, bits);
  if (row.sum == DType::int32) {
    const auto whole = hn::BitCast(kI32, row.bias ? bits + hn::LoadU(kU32, row.bias + col) : bits);
    if constexpr (Output == DType::int32) {
      if (row.stays_integer()) {
        return hn::Min(row.relu ? hn::Max(whole, hn::Zero(kI32)) : whole,
                       hn::Set(kI32, to_integer<32>(row.ceiling)));
      }
    }
    values = hn::ConvertTo(kF32, whole);
  } else if (row.bias) {
    values = values + hn::BitCast(kF32, hn::LoadU(kU32, row.bias + col));
  }
  values = values * hn::Set(kF32, row.scale);
  if (row.has_fp32_sides) {
    if (row.col_scales) values = values * hn::LoadU(kF32, row.col_scales + col);
    values = values * hn::Set(kF32, row.row_scale);
    if (row.shift) values = values + hn::LoadU(kF32, row.shift + col);
  }
  if (row.relu) values = hn::IfThenZeroElse(values <= hn::Zero(kF32), values);
  const Floats ceiling = hn::Set(kF32, row.ceiling);
  values = hn::IfThenElse(values > ceiling, ceiling, values);
  if (Output == DType::int8 && row.zero != 0)
    values = hn::Round(values) + hn::Set(kF32, static_cast<float>(row.zero));
  if constexpr (Output != DType::fp32) clipped += count_clipped<Output>(values);
  return convert_vector<Output>(values);
}

#endif  // HWY_NATIVE_FMA

template <DType Output>
uint64_t finish_rows(RowFinish row, const uint32_t* sums, size_t rows, size_t cols,
                     void* untyped_out) {
  auto* out = static_cast<Stored<Output>*>(untyped_out);
  uint64_t clipped = 0;
  for (size_t i = 0; i < rows; ++i, sums += cols, out += cols) {
    if (row.row_scales) row.row_scale = row.row_scales[i];
    size_t col = 0;
#if HWY_NATIVE_FMA
    for (; col + kLanes <= cols; col += kLanes)
      hn::StoreU(finish_vector<Output>(row, sums, col, clipped), StoredTag<Output>(), out + col);
#endif
    for (; col < cols; ++col) out[col] = finish_one<Output>(row, sums, col, clipped);
  }
  return clipped;
}

template <size_t... Code>
constexpr auto finishers(std::index_sequence<Code...> /*all*/) {
  return std::array{&finish_rows<kDTypes[Code].type>...};
}

uint64_t finish_block(const Epilogue& epilogue, const uint32_t* sums, const EpilogueSides& sides,
                      size_t rows, size_t cols, void* out) {
  static constexpr auto kByOutput = finishers(std::make_index_sequence<kDTypes.size()>());
  return kByOutput[static_cast<size_t>(epilogue.output)]({epilogue, sides}, sums, rows, cols, out);
}

}  // namespace
}  // namespace systole::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole {

HWY_EXPORT(finish_block);

uint64_t apply_epilogue(const Epilogue& epilogue, const uint32_t* sums, const EpilogueSides& sides,
                        size_t rows, size_t cols, void* out) {
  // Where all sums are treated alike, one long row fills vectors best.
  if (!sides.bias && !sides.col_scales && !sides.row_scales && !sides.shift) {
    cols *= rows;
    rows = 1;
  }
  return HWY_DYNAMIC_DISPATCH(finish_block)(epilogue, sums, sides, rows, cols, out);
}

}  // namespace systole
#endif  // HWY_ONCE
