#include "sc_models/numerics/epilogue.h"

#include <algorithm>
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

constexpr bool has_vector_conversion(DType output) {
  return info(output).on_array || output == DType::int32 || output == DType::fp32;
}

template <DType Output>
using StoredTag = hn::FixedTag<Stored<Output>, kLanes>;

template <DType Output>
HWY_INLINE hn::Vec<StoredTag<Output>> convert_vector(Floats values) {
  const StoredTag<Output> stored;
  // kFp32Nan narrows to the one NaN of each 16-bit format.
  const float nan = info(Output).is_float ? bits_to_float(kFp32Nan) : 0;
  values = hn::IfThenElse(hn::IsNaN(values), hn::Set(kF32, nan), values);
  if constexpr (Output == DType::fp32) {
    return hn::BitCast(stored, values);
  } else if constexpr (Output == DType::fp16) {
    return hn::BitCast(stored, hn::DemoteTo(hn::FixedTag<hwy::float16_t, kLanes>(), values));
  } else if constexpr (Output == DType::bf16) {
    // Highway's own conversion truncates.
    const auto bits = hn::BitCast(kU32, values);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(kU32, 1));
    const auto rounded = hn::Add(hn::Add(bits, hn::Set(kU32, 0x7FFF)), odd);
    return hn::TruncateTo(stored, hn::ShiftRight<16>(rounded));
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
    if constexpr (has_vector_conversion(Output)) {
      for (; col + kLanes <= cols; col += kLanes) {
        hn::StoreU(finish_vector<Output>(epilogue, sums + col, bias ? bias + col : nullptr),
                   StoredTag<Output>(), out + col);
      }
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
