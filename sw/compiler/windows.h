#pragma once

#include <algorithm>

#include "sw/compiler/plan.h"

// The copy of a convolution's images in the SRAM: whole rows, of the channels that a block has.
namespace systole {

inline uint64_t reach_of(const ConvAxis& axis) { return (axis.filter - 1) * axis.dilation + 1; }

/// The convolution, if a copy could spare the memory anything and each window meets the image.
inline const ConvShape* windowed(const Operation& operation) {
  const auto* conv = std::get_if<ConvShape>(&operation.shape);
  if (conv == nullptr || operation.a.place.on_chip) return nullptr;
  const ConvAxis& height = conv->height;
  const bool has_windows = height.filter * conv->width.filter > 1;
  return has_windows && std::max(height.pad_before, height.pad_after) < reach_of(height) ? conv
                                                                                         : nullptr;
}

inline uint64_t all_image_rows(const ConvShape& conv) { return conv.batch * conv.height.input; }

/// The most rows that one block of `m` windows reads.
inline uint64_t least_image_rows(const ConvShape& conv, uint64_t m) {
  const ConvAxis& height = conv.height;
  const uint64_t width = conv.width.output();
  const uint64_t later_rows = m % width == 0 ? m / width - 1 : ceil_div(m - 1, width);
  const uint64_t unread_rows =
      height.input - std::min(height.input, height.output() * height.stride);
  return std::min(all_image_rows(conv),
                  saturating_sum({later_rows * height.stride, reach_of(height),
                                  ceil_div(later_rows, height.output()) * unread_rows}));
}

inline uint64_t image_row_bytes(const Operation& operation, const Dims& block) {
  const auto& conv = std::get<ConvShape>(operation.shape);
  return Matrix{conv.width.input, block.groups * (conv.channels / conv.groups)}.bytes(
      operation.dtype);
}

inline uint64_t image_bytes(const Operation& operation, const Plan& plan) {
  if (plan.image_rows == 0) return 0;
  return saturating_product({plan.image_rows, image_row_bytes(operation, plan.block)});
}

}  // namespace systole
