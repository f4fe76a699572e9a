#include "tb/reference/windows.h"

#include <array>
#include <cmath>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"

// The same loops compiled twice, since without the instruction std::fma is a slow library call.
#if defined(__x86_64__)
#define WITH_FMA_IF_PRESENT __attribute__((target_clones("fma", "default")))
#else
#define WITH_FMA_IF_PRESENT
#endif

namespace systole::reference {
namespace {

constexpr uint64_t kLeastSharedSteps = 4'000'000;
/// So many columns of a band's sums stay in the nearest cache.
constexpr uint64_t kStripFilters = 256;
/// A sum takes so many products between its load and its store.
constexpr uint64_t kStepsAtOnce = 4;

uint32_t plus_product(uint32_t sum, int16_t a, int16_t b) {
  return sum + static_cast<uint32_t>(a * b);
}
[[gnu::always_inline]] inline float plus_product(float sum, float a, float b) {
  return std::fma(a, b, sum);
}
double plus_product(double sum, double a, double b) { return sum + a * b; }

/// Each of `a` multiplies a row of `b`, in order.
template <typename Value, typename Sum>
[[gnu::always_inline]] inline void add_rows(std::span<const Value> a, const Value* b,
                                            uint64_t pitch, std::span<Sum> sums) {
  if (a.size() == kStepsAtOnce) {
    const std::array<Value, kStepsAtOnce> factors{a[0], a[1], a[2], a[3]};
    for (uint64_t j = 0; j < sums.size(); ++j) {
      Sum sum = sums[j];
      for (uint64_t k = 0; k < kStepsAtOnce; ++k)
        sum = plus_product(sum, factors[k], b[k * pitch + j]);
      sums[j] = sum;
    }
    return;
  }
  for (uint64_t k = 0; k < a.size(); ++k) {
    for (uint64_t j = 0; j < sums.size(); ++j)
      sums[j] = plus_product(sums[j], a[k], b[k * pitch + j]);
  }
}

// A template cannot have clones.
WITH_FMA_IF_PRESENT void add_products(std::span<const int16_t> a, const int16_t* b, uint64_t pitch,
                                      std::span<uint32_t> sums) {
  add_rows(a, b, pitch, sums);
}
WITH_FMA_IF_PRESENT void add_products(std::span<const float> a, const float* b, uint64_t pitch,
                                      std::span<float> sums) {
  add_rows(a, b, pitch, sums);
}
WITH_FMA_IF_PRESENT void add_products(std::span<const double> a, const double* b, uint64_t pitch,
                                      std::span<double> sums) {
  add_rows(a, b, pitch, sums);
}

template <typename Value, typename Sum>
void add_all(const Convolutions& all, std::span<const Value> input, std::span<const Value> weights,
             std::span<Sum> sums, const RowsDone& rows_done) {
  const uint64_t depth = all.depth();
  const uint64_t pitch = all.each.filters;
  for_each_band(all, input, rows_done, [&](const Band& band, const std::vector<Value>& windows) {
    const uint64_t end = band.first_filter + band.filters;
    for (uint64_t first = band.first_filter; first < end; first += kStripFilters) {
      const uint64_t count = std::min(kStripFilters, end - first);
      for (uint64_t k = 0; k < depth; k += kStepsAtOnce) {
        for (uint64_t row = 0; row < band.rows; ++row) {
          add_products(
              std::span(windows).subspan(row * depth + k, std::min(kStepsAtOnce, depth - k)),
              &weights[k * pitch + first], pitch,
              sums.subspan((band.first_row + row) * pitch + first, count));
        }
      }
    }
  });
}

}  // namespace

Convolutions::Convolutions(const Node& node) {
  if (const auto* convolution = std::get_if<op::Convolution>(&node.op)) {
    each = convolution->shape;
    padding = convolution->padding;
    return;
  }
  const Sizes& a = node.inputs[0].shape;
  each = {.batch = a[a.size() - 2], .channels = a.back(), .filters = node.inputs[1].shape.back()};
  count = node.output.elements() / outputs();
}

std::vector<Term> terms_of(const Node& node, std::span<const double> ends) {
  const Convolutions all(node);
  std::vector<Term> terms;
  if (ends.empty()) {
    for (uint64_t i = 0; i < all.count; ++i) {
      const uint64_t output = i * all.outputs();
      terms.push_back({Convolutions(all.each, all.padding), i * all.inputs(), i * all.weights(),
                       output, output});
    }
    return terms;
  }
  if (!std::ranges::is_sorted(ends) || ends.front() < 0 ||
      ends.back() != static_cast<double>(all.rows())) {
    throw InputError("layer " + in_quotes(node.label.name) +
                     ": the ends of its groups do not rise to its rows");
  }
  ConvShape each = all.each;
  for (uint64_t group = 0, row = 0; group < ends.size(); ++group, row += each.batch) {
    each.batch = static_cast<uint64_t>(ends[group]) - row;
    if (each.batch == 0) continue;
    terms.push_back({Convolutions(each), row * each.channels, group * all.weights(),
                     group * all.outputs(), row * each.filters});
  }
  return terms;
}

unsigned threads_for(uint64_t steps) { return steps < kLeastSharedSteps ? 1 : default_threads(); }

void add_in_order(const Convolutions& all, std::span<const int16_t> input,
                  std::span<const int16_t> weights, std::span<uint32_t> sums,
                  const RowsDone& rows_done) {
  add_all(all, input, weights, sums, rows_done);
}

void add_in_order(const Convolutions& all, std::span<const float> input,
                  std::span<const float> weights, std::span<float> sums,
                  const RowsDone& rows_done) {
  add_all(all, input, weights, sums, rows_done);
}

void add_in_order(const Convolutions& all, std::span<const double> input,
                  std::span<const double> weights, std::span<double> sums,
                  const RowsDone& rows_done) {
  add_all(all, input, weights, sums, rows_done);
}

}  // namespace systole::reference
