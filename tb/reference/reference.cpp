#include "tb/reference/reference.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <thread>

#include "sc_models/base/thread_pool.h"
#include "sc_models/compute/kernel_pool.h"
#include "tb/reference/reference_blocks.h"
#include "tb/reference/reference_formats.h"

// The same loops compiled twice, since without the instruction std::fma is a slow library call.
#if defined(__x86_64__)
#define WITH_FMA_IF_PRESENT __attribute__((target_clones("fma", "default")))
#else
#define WITH_FMA_IF_PRESENT
#endif

namespace systole {
namespace {

using reference::decode;
using reference::elements_of;
using reference::encode;

constexpr uint64_t kLeastSharedMacs = 4'000'000;

/// A product is a 1 × 1 convolution of m one-pixel images.
ConvShape as_convolution(const Shape& shape) {
  if (const auto* conv = std::get_if<ConvShape>(&shape)) return *conv;
  const auto [m, n, k] = product_of(shape);
  const uint64_t groups = groups_of(shape);
  return {.batch = m, .channels = groups * k, .filters = groups * n, .groups = groups};
}

DType sum_dtype(const ReferenceProblem& problem) {
  const bool integer_blocks = problem.datapath.method == MmaDatapath::Method::integer_blocks;
  return info(problem.dtype).is_float || integer_blocks ? DType::fp32 : DType::int32;
}

template <typename Value>
std::vector<Value> values_of(const std::vector<uint8_t>& bytes, DType dtype, uint64_t cols) {
  const std::vector<uint32_t> elements = elements_of(bytes, dtype, cols);
  std::vector<Value> values(elements.size());
  std::ranges::transform(elements, values.begin(),
                         [&](uint32_t bits) { return static_cast<Value>(decode(dtype, bits)); });
  return values;
}

/// What one output pixel's filters of one group see. Padding is +0 and takes part.
template <typename Value>
void fill_window(const ConvShape& conv, const std::vector<Value>& input, uint64_t row,
                 uint64_t group, std::vector<Value>& window) {
  const ConvAxis& h = conv.height;
  const ConvAxis& w = conv.width;
  const uint64_t channels = conv.channels / conv.groups;
  const uint64_t image = row / (h.output() * w.output());
  const uint64_t top = row / w.output() % h.output() * h.stride;
  const uint64_t left = row % w.output() * w.stride;
  window.assign(h.filter * w.filter * channels, Value{});
  for (uint64_t tap = 0; tap < h.filter * w.filter; ++tap) {
    const uint64_t y = top + tap / w.filter * h.dilation;
    const uint64_t x = left + tap % w.filter * w.dilation;
    if (y < h.pad_before || y >= h.pad_before + h.input) continue;
    if (x < w.pad_before || x >= w.pad_before + w.input) continue;
    const uint64_t pixel = (image * h.input + y - h.pad_before) * w.input + x - w.pad_before;
    std::copy_n(&input[pixel * conv.channels + group * channels], channels,
                &window[tap * channels]);
  }
}

/// Calls `add(window, first filter, filters, index of the first one's sum)` for each pixel and
/// group: on several threads, if there is enough to do.
template <typename Value>
void for_each_window(const ConvShape& conv, const std::vector<Value>& input,
                     const RowsDone& rows_done, const auto& add) {
  const uint64_t filters = conv.filters / conv.groups;
  const uint64_t rows = conv.batch * conv.height.output() * conv.width.output();
  const unsigned threads = macs_of(conv) < kLeastSharedMacs ? 1 : default_threads();
  const std::thread::id caller = std::this_thread::get_id();
  in_parallel(rows, threads, [&](uint64_t row) {
    if (rows_done && std::this_thread::get_id() == caller) rows_done(row);
    std::vector<Value> window;
    for (uint64_t group = 0; group < conv.groups; ++group) {
      fill_window(conv, input, row, group, window);
      add(window, group * filters, filters, row * conv.filters + group * filters);
    }
  });
}

WITH_FMA_IF_PRESENT void add_products(int8_t a, const int8_t* b, uint32_t* sums, uint64_t count) {
  for (uint64_t j = 0; j < count; ++j) sums[j] += static_cast<uint32_t>(a * b[j]);
}

WITH_FMA_IF_PRESENT void add_products(float a, const float* b, uint32_t* sums, uint64_t count) {
  for (uint64_t j = 0; j < count; ++j) {
    const float sum = std::fma(a, b[j], std::bit_cast<float>(sums[j]));
    sums[j] = std::isnan(sum) ? 0x7FC00000 : std::bit_cast<uint32_t>(sum);
  }
}

WITH_FMA_IF_PRESENT void add_products(double a, const double* b, double* sums, uint64_t count) {
  for (uint64_t j = 0; j < count; ++j) sums[j] += a * b[j];
}

template <typename Value, typename Sum>
void add_in_order(const ConvShape& conv, const std::vector<Value>& input,
                  const std::vector<Value>& weights, std::vector<Sum>& sums,
                  const RowsDone& rows_done) {
  for_each_window(conv, input, rows_done,
                  [&](const auto& window, uint64_t first, uint64_t filters, uint64_t at) {
                    for (uint64_t k = 0; k < window.size(); ++k) {
                      add_products(window[k], &weights[k * conv.filters + first], &sums[at],
                                   filters);
                    }
                  });
}

void add_in_blocks(const ConvShape& conv, const std::vector<float>& input,
                   const std::vector<float>& weights, const MmaDatapath& datapath,
                   std::vector<uint32_t>& sums, const RowsDone& rows_done) {
  const auto factor = [&](float value) { return reference::factor_of(datapath, value); };
  std::vector<std::vector<reference::Factor>> by_filter(conv.filters);
  for (uint64_t i = 0; i < weights.size(); ++i)
    by_filter[i % conv.filters].push_back(factor(weights[i]));

  for_each_window(conv, input, rows_done,
                  [&](const auto& window, uint64_t first, uint64_t filters, uint64_t at) {
                    std::vector<reference::Factor> factors(window.size());
                    std::ranges::transform(window, factors.begin(), factor);
                    for (uint64_t j = 0; j < filters; ++j) {
                      const auto c = std::bit_cast<float>(sums[at + j]);
                      sums[at + j] = std::bit_cast<uint32_t>(
                          reference::sum_in_blocks(datapath, factors, by_filter[first + j], c));
                    }
                  });
}

uint32_t finished(uint32_t sum, const uint32_t* bias, const ReferenceProblem& problem) {
  const bool keeps_type = problem.output_dtype == sum_dtype(problem) && problem.scale == 1;
  if (keeps_type && bias == nullptr && !problem.relu) return sum;
  auto value = std::bit_cast<float>(sum);
  if (sum_dtype(problem) == DType::int32) {
    const auto whole = static_cast<int32_t>(bias != nullptr ? sum + *bias : sum);
    if (keeps_type) return problem.relu && whole < 0 ? 0 : whole;
    value = static_cast<float>(whole);
  } else if (bias != nullptr) {
    value += std::bit_cast<float>(*bias);
  }
  value *= problem.scale;
  return encode(problem.output_dtype, problem.relu && value <= 0 ? 0 : value);
}

}  // namespace

std::vector<uint8_t> reference_output(const ReferenceProblem& problem, const RowsDone& rows_done) {
  const ConvShape conv = as_convolution(problem.shape);
  const DType dtype = problem.dtype;
  const DType b_dtype = problem.b_dtype.value_or(dtype);
  std::vector<uint32_t> sums = elements_of(problem.c, DType::int32, conv.filters);
  sums.resize(conv.batch * conv.height.output() * conv.width.output() * conv.filters);
  if (sum_dtype(problem) == DType::int32) {
    add_in_order(conv, values_of<int8_t>(problem.a, dtype, conv.channels),
                 values_of<int8_t>(problem.b, b_dtype, conv.filters), sums, rows_done);
  } else {
    const std::vector<float> input = values_of<float>(problem.a, dtype, conv.channels);
    const std::vector<float> weights = values_of<float>(problem.b, b_dtype, conv.filters);
    if (problem.datapath.method == MmaDatapath::Method::chain) {
      add_in_order(conv, input, weights, sums, rows_done);
    } else {
      add_in_blocks(conv, input, weights, problem.datapath, sums, rows_done);
    }
  }
  const std::vector<uint32_t> bias = elements_of(problem.bias, DType::int32, conv.filters);
  for (uint64_t i = 0; i < sums.size(); ++i)
    sums[i] = finished(sums[i], bias.empty() ? nullptr : &bias[i % conv.filters], problem);
  return reference::bytes_from(sums, problem.output_dtype, conv.filters);
}

std::vector<double> fp64_output(const ReferenceProblem& problem, const RowsDone& rows_done) {
  const ConvShape conv = as_convolution(problem.shape);
  const auto operand = [&](const std::vector<double>& unrounded, const std::vector<uint8_t>& bytes,
                           DType dtype, uint64_t cols) {
    return unrounded.empty() ? values_of<double>(bytes, dtype, cols) : unrounded;
  };
  std::vector<double> sums = values_of<double>(problem.c, sum_dtype(problem), conv.filters);
  sums.resize(conv.batch * conv.height.output() * conv.width.output() * conv.filters);
  add_in_order(conv, operand(problem.unrounded_a, problem.a, problem.dtype, conv.channels),
               operand(problem.unrounded_b, problem.b, problem.b_dtype.value_or(problem.dtype),
                       conv.filters),
               sums, rows_done);
  const std::vector<double> bias =
      values_of<double>(problem.bias, sum_dtype(problem), conv.filters);
  for (uint64_t i = 0; i < sums.size(); ++i) {
    sums[i] = (sums[i] + (bias.empty() ? 0 : bias[i % conv.filters])) * problem.scale;
    if (problem.relu && sums[i] < 0) sums[i] = 0;
  }
  return sums;
}

}  // namespace systole
