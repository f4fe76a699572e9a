#include <cmath>

#include "sc_models/ptx/instruction_set.h"
#include "sc_models/ptx/lane_arithmetic.h"

namespace systole::ptx {
namespace {

/// `operation` works in FP64, and gives a value that rounds to a half as the exact one would.
template <size_t Count>
[[gnu::flatten]] void map_halves(const Lanes& lanes, const auto& operation) {
  const Modifiers how = lanes.how;
  map_lanes<Count>(lanes, [&](auto... sources) {
    const auto half_at = [&](uint32_t shift) {
      const double result = operation(source_value(how, sources >> shift)...);
      const uint64_t bits = bits_for(clamped(how, result), how.type);
      return (how.has("ftz") ? flushed(bits, how.type) : bits) << shift;
    };
    return half_at(0) | (is_pair(how.type) ? half_at(16) : 0);
  });
}

/// A row's `compute` from a function of one to three values.
template <auto Apply>
void halves(const Lanes& lanes) {
  map_halves<arity_of(Apply)>(lanes, [](auto... values) { return Apply(values...); });
}

template <bool Greatest>
void pick(const Lanes& lanes) {
  map_halves<2>(lanes, [&](double a, double b) { return extreme<Greatest>(lanes.how, a, b); });
}

double add(double a, double b) { return a + b; }
double subtract(double a, double b) { return a - b; }
double multiply(double a, double b) { return a * b; }
double magnitude(double a) { return std::abs(a); }
double negate(double a) { return -a; }
double power_of_two(double a) { return std::exp2(a); }
double hyperbolic_tangent(double a) { return std::tanh(a); }

/// The product is exact. An inexact sum is rounded to odd, so that it cannot pass for a tie.
double fused(double a, double b, double c) {
  const double product = a * b;
  const double sum = product + c;
  const double from_c = sum - product;
  const double error = (product - (sum - from_c)) + (c - from_c);
  const bool is_odd = (std::bit_cast<uint64_t>(sum) & 1) != 0;
  if (!std::isfinite(sum) || error == 0 || is_odd) return sum;
  return std::nextafter(sum, std::copysign(HUGE_VAL, error));
}

constexpr auto kRows = std::to_array<Row>({
    {"add [rn] [ftz] [sat] f16|bf16", "d = a, b", halves<add>, Pipe::alu, 1, 1},
    {"add [rn] [ftz] [sat] f16x2|bf16x2", "d = a, b", halves<add>, Pipe::alu, 1, 2},
    {"sub [rn] [ftz] [sat] f16|bf16", "d = a, b", halves<subtract>, Pipe::alu, 1, 1},
    {"sub [rn] [ftz] [sat] f16x2|bf16x2", "d = a, b", halves<subtract>, Pipe::alu, 1, 2},
    {"mul [rn] [ftz] [sat] f16|bf16", "d = a, b", halves<multiply>, Pipe::alu, 1, 1},
    {"mul [rn] [ftz] [sat] f16x2|bf16x2", "d = a, b", halves<multiply>, Pipe::alu, 1, 2},
    {"fma rn [ftz] [sat|relu] f16|bf16", "d = a, b, c", halves<fused>, Pipe::alu, 1, 2},
    {"fma rn [ftz] [sat|relu] f16x2|bf16x2", "d = a, b, c", halves<fused>, Pipe::alu, 1, 4},
    {"abs [ftz] f16|f16x2|bf16|bf16x2", "d = a", halves<magnitude>},
    {"neg [ftz] f16|f16x2|bf16|bf16x2", "d = a", halves<negate>},
    {"min [ftz] [NaN] f16|f16x2|bf16|bf16x2", "d = a, b", pick<false>},
    {"max [ftz] [NaN] f16|f16x2|bf16|bf16x2", "d = a, b", pick<true>},
    {"min [ftz] [NaN] xorsign abs f16|f16x2|bf16|bf16x2", "d = a, b", pick<false>},
    {"max [ftz] [NaN] xorsign abs f16|f16x2|bf16|bf16x2", "d = a, b", pick<true>},
    {"ex2 approx [ftz] f16|bf16", "d = a", halves<power_of_two>, Pipe::special, 1, 1},
    {"ex2 approx [ftz] f16x2|bf16x2", "d = a", halves<power_of_two>, Pipe::special, 2, 2},
    {"tanh approx f16|bf16", "d = a", halves<hyperbolic_tangent>, Pipe::special, 1, 1},
    {"tanh approx f16x2|bf16x2", "d = a", halves<hyperbolic_tangent>, Pipe::special, 2, 2},
});

}  // namespace

std::span<const Row> half_rows() { return kRows; }

}  // namespace systole::ptx
