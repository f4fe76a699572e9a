#include "sc_models/compute/convolver.h"

#include <algorithm>

#include "sc_models/numerics/packing.h"
#include "sc_models/numerics/vector_lanes.h"
#include "sc_models/numerics/window_sums.h"

namespace systole {

void Convolver::run(const Convolve& convolve, SramPort& sram) {
  const Footprint use = footprint_of(convolve);
  const DType dtype = convolve.dtype;
  const uint64_t cols = convolve.cols();
  decode(sram, use.read[0],
         {convolve.pixels, convolve.pixel_bytes, convolve.first_channel,
          uint64_t{convolve.groups} * convolve.channels},
         dtype, pixels_);
  const uint64_t channels = uint64_t{convolve.groups} * convolve.channels;
  std::fill_n(&pixels_[convolve.pixels * channels], channels, static_cast<float>(convolve.padding));
  decode(sram, use.read[1], {convolve.depth(), row_bytes(dtype, cols), 0, cols}, dtype, weights_);

  const WindowFilters filters(weights_.data(), convolve.groups, convolve.channels, convolve.filters,
                              sum_type(dtype));
  sums_.resize(convolve.rows * cols + kSpareLanes);
  for (uint64_t row = 0; row < convolve.rows; ++row) {
    find_window(convolve, convolve.first_row + row);
    sum_window(filters, taps_, &sums_[row * cols]);
  }
  sram.write({use.written.address, use.written.bytes}, sums_.data());
}

void Convolver::decode(SramPort& sram, const Extent& block, const Rows& rows, DType dtype,
                       std::vector<float>& values) {
  const uint8_t* bytes = sram.direct(block.address, block.bytes);
  if (bytes == nullptr) {
    copy_.resize(block.bytes);
    sram.read({block.address, block.bytes}, copy_.data());
    bytes = copy_.data();
  }
  values.resize((rows.count + 1) * rows.cols + kSpareLanes);
  unpacked_.resize(rows.cols);
  for (uint64_t row = 0; row < rows.count; ++row) {
    const uint8_t* elements =
        bytes + row * rows.pitch_bytes + rows.first_col * info(dtype).bits / 8;
    if (is_packed(dtype)) {
      unpack_nibbles(elements, rows.first_col % 2, rows.cols, unpacked_.data());
      elements = unpacked_.data();
    }
    decode_elements(dtype, 1, elements, rows.cols, &values[row * rows.cols]);
  }
}

void Convolver::find_window(const Convolve& convolve, uint64_t output) {
  const WindowAxis& height = convolve.height;
  const WindowAxis& width = convolve.width;
  const uint64_t output_row = output / width.output;
  const uint64_t image = output_row / height.output;
  // Places before the image, or before the first pixel, wrap to lie far beyond.
  const uint64_t top = output_row % height.output * height.stride - height.pad;
  const uint64_t left = output % width.output * width.stride - width.pad;
  const uint64_t padding = convolve.pixels;
  taps_.clear();
  for (uint64_t i = 0; i < height.filter; ++i) {
    for (uint64_t j = 0; j < width.filter; ++j) {
      const uint64_t y = top + i * height.dilation;
      const uint64_t x = left + j * width.dilation;
      const uint64_t pixel = (image * height.input + y) * width.input + x - convolve.first_pixel;
      const uint64_t place =
          y < height.input && x < width.input ? std::min(pixel, padding) : padding;
      taps_.push_back(&pixels_[place * convolve.groups * convolve.channels]);
    }
  }
}

}  // namespace systole
