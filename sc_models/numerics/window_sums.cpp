#include "sc_models/numerics/window_sums.h"

#include <algorithm>
#include <cmath>

#include "sc_models/numerics/formats.h"
#include "sc_models/numerics/vector_lanes.h"

// Highway compiles this file once for each SIMD target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sc_models/numerics/window_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace systole::HWY_NAMESPACE {
namespace {

using Taps = std::span<const float* const>;

/// Gives `add` each channel of each tap in turn, with its row of weights from column `col` on.
HWY_INLINE void for_each_product(const WindowFilters& filters, Taps taps, size_t col,
                                 const auto& add) {
  const float* weights = filters.weights + col;
  for (const float* pixel : taps) {
    for (size_t channel = 0; channel < filters.channels; ++channel, weights += filters.cols)
      add(pixel + channel, weights);
  }
}

#if HWY_NATIVE_FMA

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<uint32_t> kU32;
constexpr hn::ScalableTag<int32_t> kI32;
constexpr hn::ScalableTag<float> kF32;
constexpr size_t kLanes = hn::MaxLanes(kU32);
static_assert(kLanes <= kSpareLanes);

/// How the lanes find their channels in a pixel.
enum class Reach : uint8_t { side_by_side, all_the_same, scattered };

template <Reach How>
HWY_INLINE hn::Vec<decltype(kF32)> fetch(const float* pixel, const int32_t* channels) {
  if constexpr (How == Reach::side_by_side) {
    return hn::LoadU(kF32, pixel + *channels);
  } else if constexpr (How == Reach::all_the_same) {
    return hn::Set(kF32, pixel[*channels]);
  } else {
    return hn::GatherIndex(kF32, pixel, hn::LoadU(kI32, channels));
  }
}

template <Reach How>
HWY_INLINE void sum_columns(const WindowFilters& filters, Taps taps, size_t col, uint32_t* sums) {
  const int32_t* channels = &filters.first_channels[col];
  if (filters.sum == DType::int32) {
    auto sum = hn::Zero(kI32);
    for_each_product(filters, taps, col, [&](const float* pixel, const float* weights) HWY_ATTR {
      sum += hn::ConvertTo(kI32, fetch<How>(pixel, channels)) *
             hn::ConvertTo(kI32, hn::LoadU(kF32, weights));
    });
    return hn::StoreU(hn::BitCast(kU32, sum), kU32, sums + col);
  }
  auto sum = hn::Zero(kF32);
  for_each_product(filters, taps, col, [&](const float* pixel, const float* weights) HWY_ATTR {
    sum = hn::MulAdd(fetch<How>(pixel, channels), hn::LoadU(kF32, weights), sum);
  });
  sum = hn::IfThenElse(hn::IsNaN(sum), hn::Set(kF32, bits_to_float(kFp32Nan)), sum);
  hn::StoreU(hn::BitCast(kU32, sum), kU32, sums + col);
}

void sum_any_window(const WindowFilters& filters, Taps taps, uint32_t* sums) {
  const std::vector<int32_t>& first = filters.first_channels;
  const bool is_depthwise = filters.channels == 1 && first.back() + size_t{1} == filters.cols;
  for (size_t col = 0; col < filters.cols; col += kLanes) {
    if (is_depthwise) {
      sum_columns<Reach::side_by_side>(filters, taps, col, sums);
    } else if (first[col] == first[col + kLanes - 1]) {
      sum_columns<Reach::all_the_same>(filters, taps, col, sums);
    } else {
      sum_columns<Reach::scattered>(filters, taps, col, sums);
    }
  }
}

#else

void sum_any_window(const WindowFilters& filters, Taps taps, uint32_t* sums) {
  for (size_t col = 0; col < filters.cols; ++col) {
    const int32_t channel = filters.first_channels[col];
    uint32_t sum = 0;
    for_each_product(filters, taps, col, [&](const float* pixel, const float* weight) {
      sum = filters.sum == DType::int32
                ? sum + static_cast<uint32_t>(static_cast<int32_t>(pixel[channel]) *
                                              static_cast<int32_t>(*weight))
                : to_fp32(std::fma(pixel[channel], *weight, bits_to_float(sum)));
    });
    sums[col] = sum;
  }
}

#endif  // HWY_NATIVE_FMA

}  // namespace
}  // namespace systole::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace systole {

HWY_EXPORT(sum_any_window);

WindowFilters::WindowFilters(const float* all_weights, size_t groups, size_t group_channels,
                             size_t group_filters, DType sum_dtype)
    : weights(all_weights),
      channels(group_channels),
      cols(groups * group_filters),
      sum(sum_dtype),
      first_channels(cols + kSpareLanes) {
  for (size_t col = 0; col < first_channels.size(); ++col)
    first_channels[col] = static_cast<int32_t>(std::min(col, cols - 1) / group_filters * channels);
}

void sum_window(const WindowFilters& filters, std::span<const float* const> taps, uint32_t* sums) {
  HWY_DYNAMIC_DISPATCH(sum_any_window)(filters, taps, sums);
}

}  // namespace systole
#endif  // HWY_ONCE
