#include "tb/reference/reference.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "tb/reference/reference_blocks.h"
#include "tb/reference/reference_formats.h"

namespace systole {
namespace {

using reference::Convolutions;
using reference::decode;
using reference::elements_of;
using reference::encode;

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
std::vector<Value> decoded(const std::vector<uint8_t>& bytes, DType dtype, uint64_t cols) {
  const std::vector<uint32_t> elements = elements_of(bytes, dtype, cols);
  std::vector<Value> values(elements.size());
  std::ranges::transform(elements, values.begin(),
                         [&](uint32_t bits) { return static_cast<Value>(decode(dtype, bits)); });
  return values;
}

void add_as_chain(const Convolutions& product, std::span<const float> input,
                  std::span<const float> weights, std::vector<uint32_t>& sums,
                  const RowsDone& rows_done) {
  std::vector<float> floats(sums.size());
  std::ranges::transform(sums, floats.begin(),
                         [](uint32_t sum) { return std::bit_cast<float>(sum); });
  add_in_order(product, input, weights, floats, rows_done);
  std::ranges::transform(floats, sums.begin(), [](float sum) {
    return std::isnan(sum) ? 0x7FC00000 : std::bit_cast<uint32_t>(sum);
  });
}

float sum_of_part(const MmaDatapath& datapath, std::span<const reference::Factor> a,
                  std::span<const reference::Factor> b, float sum) {
  if (datapath.method != MmaDatapath::Method::chain)
    return reference::sum_in_blocks(datapath, a, b, sum);
  for (size_t k = 0; k < a.size(); ++k) sum = std::fmaf(a[k].value, b[k].value, sum);
  return sum;
}

uint32_t sum_in_parts(const ReferenceProblem& problem, std::span<const reference::Factor> a,
                      std::span<const reference::Factor> b, float c) {
  const size_t depth = (a.size() + 64 * problem.parts - 1) / (64 * problem.parts) * 64;
  float sum = 0;
  for (size_t first = 0; first < a.size(); first += depth) {
    const size_t count = std::min(depth, a.size() - first);
    const float part = sum_of_part(problem.datapath, a.subspan(first, count),
                                   b.subspan(first, count), first == 0 ? c : 0);
    sum = first == 0 ? part : sum + part;
  }
  return std::isnan(sum) && depth < a.size() ? 0x7FC00000 : std::bit_cast<uint32_t>(sum);
}

void add_in_blocks(const Convolutions& product, std::span<const float> input,
                   std::span<const float> weights, const ReferenceProblem& problem,
                   std::vector<uint32_t>& sums, const RowsDone& rows_done) {
  const uint64_t filters = product.each.filters;
  const auto factor = [&](float value) {
    const bool is_chain = problem.datapath.method == MmaDatapath::Method::chain;
    return is_chain ? reference::Factor{value, 0} : reference::factor_of(problem.datapath, value);
  };
  std::vector<std::vector<reference::Factor>> by_filter(filters);
  for (uint64_t i = 0; i < weights.size(); ++i)
    by_filter[i % filters].push_back(factor(weights[i]));

  const auto add = [&](const reference::Band& band, const std::vector<float>& windows) {
    std::vector<reference::Factor> factors(windows.size());
    std::ranges::transform(windows, factors.begin(), factor);
    for (uint64_t row = 0; row < band.rows; ++row) {
      const auto window = std::span(factors).subspan(row * product.depth(), product.depth());
      for (uint64_t j = band.first_filter; j < band.first_filter + band.filters; ++j) {
        uint32_t& sum = sums[(band.first_row + row) * filters + j];
        sum = sum_in_parts(problem, window, by_filter[j], std::bit_cast<float>(sum));
      }
    }
  };
  for_each_band(product, input, rows_done, add);
}

uint32_t stored(uint32_t sum, uint64_t place, const uint32_t* bias,
                const ReferenceProblem& problem) {
  const uint32_t* shift = problem.bias_is_shift ? std::exchange(bias, nullptr) : nullptr;
  const bool keeps_type = problem.output_dtype == sum_dtype(problem) && problem.scale == 1 &&
                          problem.col_scales.empty() && problem.row_scales.empty() &&
                          shift == nullptr;
  const auto clipped = [&](double value) {
    const double rectified = problem.relu && value <= 0 ? 0 : value;
    const double held = std::min<double>(rectified, problem.ceiling);
    return encode(problem.output_dtype,
                  problem.zero == 0 ? held : std::nearbyint(held) + problem.zero);
  };
  if (keeps_type && bias == nullptr && !problem.relu && problem.ceiling == INFINITY) return sum;
  auto value = std::bit_cast<float>(sum);
  if (sum_dtype(problem) == DType::int32) {
    const auto whole = static_cast<int32_t>(bias != nullptr ? sum + *bias : sum);
    if (keeps_type) return clipped(whole);
    value = static_cast<float>(whole);
  } else if (bias != nullptr) {
    value += std::bit_cast<float>(*bias);
  }
  value *= problem.scale;
  for (const std::vector<double>* scales : {&problem.col_scales, &problem.row_scales}) {
    if (!scales->empty()) value *= static_cast<float>((*scales)[place]);
  }
  return clipped(shift != nullptr ? value + std::bit_cast<float>(*shift) : value);
}

}  // namespace

std::vector<uint8_t> reference_output(const ReferenceProblem& problem, const RowsDone& rows_done) {
  const ConvShape conv = as_convolution(problem.shape);
  const Convolutions product(conv, problem.padding);
  const DType dtype = problem.dtype;
  const DType b_dtype = problem.b_dtype.value_or(dtype);
  std::vector<uint32_t> sums = elements_of(problem.c, DType::int32, conv.filters);
  sums.resize(product.outputs());
  if (sum_dtype(problem) == DType::int32) {
    add_in_order(product, decoded<int16_t>(problem.a, dtype, conv.channels),
                 decoded<int16_t>(problem.b, b_dtype, conv.filters), sums, rows_done);
  } else {
    const std::vector<float> input = decoded<float>(problem.a, dtype, conv.channels);
    const std::vector<float> weights = decoded<float>(problem.b, b_dtype, conv.filters);
    if (problem.datapath.method == MmaDatapath::Method::chain && problem.parts == 1) {
      add_as_chain(product, input, weights, sums, rows_done);
    } else {
      add_in_blocks(product, input, weights, problem, sums, rows_done);
    }
  }
  const std::vector<uint32_t> bias = elements_of(problem.bias, DType::int32, conv.filters);
  for (uint64_t i = 0; i < sums.size(); ++i)
    sums[i] = stored(sums[i], i, bias.empty() ? nullptr : &bias[i % bias.size()], problem);
  return reference::bytes_from(sums, problem.output_dtype, conv.filters);
}

}  // namespace systole
