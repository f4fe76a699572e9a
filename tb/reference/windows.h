#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <thread>
#include <vector>

#include "sc_models/base/thread_pool.h"
#include "sw/ir/graph.h"

// The loops of a convolution, for any arithmetic.
namespace systole {

/// Told how many rows of a product's output are finished.
using RowsDone = std::function<void(uint64_t)>;

namespace reference {

/// A product or a convolution as `count` convolutions, whose operands and outputs follow each other
/// in the node's views. A matrix product is a 1 × 1 convolution of one-pixel images.
struct Convolutions {
  explicit Convolutions(const Node& node);
  explicit Convolutions(const ConvShape& one, int8_t around = 0) : each(one), padding(around) {}

  uint64_t rows() const { return each.batch * each.height.output() * each.width.output(); }
  uint64_t depth() const {
    return each.height.filter * each.width.filter * each.channels / each.groups;
  }
  uint64_t inputs() const {
    return each.batch * each.height.input * each.width.input * each.channels;
  }
  uint64_t weights() const { return depth() * each.filters; }
  uint64_t outputs() const { return rows() * each.filters; }

  ConvShape each;
  int8_t padding = 0;
  uint64_t count = 1;
};

/// One convolution of a node, and where its elements begin in the node's views.
struct Term {
  Convolutions one;
  uint64_t input, weights, third, output;

  uint64_t first_row() const { return output / one.each.filters; }
};

/// Those that make up the output of a product or a convolution, in order. Only a ragged product has
/// `ends`; it throws InputError unless they rise to its rows.
std::vector<Term> terms_of(const Node& node, std::span<const double> ends);

/// One, unless there is enough to do.
unsigned threads_for(uint64_t steps);

/// Appends what one output pixel's filters of one group see. Padding takes part.
template <typename Value>
void append_window(const Convolutions& all, std::span<const Value> input, uint64_t row,
                   uint64_t group, std::vector<Value>& windows) {
  const ConvShape& conv = all.each;
  const ConvAxis& h = conv.height;
  const ConvAxis& w = conv.width;
  const uint64_t channels = conv.channels / conv.groups;
  const uint64_t image = row / (h.output() * w.output());
  const uint64_t top = row / w.output() % h.output() * h.stride;
  const uint64_t left = row % w.output() * w.stride;
  const uint64_t start = windows.size();
  windows.resize(start + h.filter * w.filter * channels, all.padding);
  for (uint64_t tap = 0; tap < h.filter * w.filter; ++tap) {
    const uint64_t y = top + tap / w.filter * h.dilation;
    const uint64_t x = left + tap % w.filter * w.dilation;
    if (y < h.pad_before || y >= h.pad_before + h.input) continue;
    if (x < w.pad_before || x >= w.pad_before + w.input) continue;
    const uint64_t pixel = (image * h.input + y - h.pad_before) * w.input + x - w.pad_before;
    std::copy_n(&input[pixel * conv.channels + group * channels], channels,
                &windows[start + tap * channels]);
  }
}

/// Some output pixels, and the filters of one group.
struct Band {
  uint64_t first_row, rows, first_filter, filters;
};

/// Calls `add(band, its rows' windows)` for bands that make up the output, on several threads.
template <typename Value>
void for_each_band(const Convolutions& all, std::span<const Value> input, const RowsDone& rows_done,
                   const auto& add) {
  constexpr uint64_t kBandRows = 8;
  const uint64_t filters = all.each.filters / all.each.groups;
  const std::thread::id caller = std::this_thread::get_id();
  const unsigned threads = threads_for(all.outputs() * all.depth());
  in_parallel((all.rows() + kBandRows - 1) / kBandRows, threads, [&](uint64_t band) {
    const uint64_t first = band * kBandRows;
    const uint64_t rows = std::min(kBandRows, all.rows() - first);
    if (rows_done && std::this_thread::get_id() == caller) rows_done(first);
    std::vector<Value> windows;
    for (uint64_t group = 0; group < all.each.groups; ++group) {
      windows.clear();
      for (uint64_t row = first; row < first + rows; ++row)
        append_window(all, input, row, group, windows);
      add(Band{first, rows, group * filters, filters}, windows);
    }
  });
}

// Each adds one convolution's products to its sums, for k ascending. Integers wrap, and floats
// round once for each product.
void add_in_order(const Convolutions& all, std::span<const int16_t> input,
                  std::span<const int16_t> weights, std::span<uint32_t> sums,
                  const RowsDone& rows_done);
void add_in_order(const Convolutions& all, std::span<const float> input,
                  std::span<const float> weights, std::span<float> sums, const RowsDone& rows_done);
void add_in_order(const Convolutions& all, std::span<const double> input,
                  std::span<const double> weights, std::span<double> sums,
                  const RowsDone& rows_done);

}  // namespace reference
}  // namespace systole
