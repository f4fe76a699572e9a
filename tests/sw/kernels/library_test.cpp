// The kernels of sw/kernels against FP64, and the vector unit's costs against those kernels.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "tests/support/devices.h"
#include "tests/support/files.h"
#include "tests/sw/kernels/launcher.h"

namespace systole::test {
namespace {

/// Each width that has code of its own, and others that are and are not multiples of 4.
constexpr std::array kWidths{1, 4, 33, 100, 128, 256, 512, 768, 1024, 1027, 1500};
constexpr int kRows = 7;

void expect_near(const std::vector<float>& actual, const std::vector<double>& expected,
                 double relative, double absolute) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    ASSERT_NEAR(actual[i], expected[i], relative * std::abs(expected[i]) + absolute) << "at " << i;
  }
}

void check_elementwise(const char* name, double (*function)(double)) {
  for_each_build(name, [&](Launcher& launcher) {
    for (const int n : {1, 3, 4, 1003}) {
      auto in = fractions<float>(n, -12, 12);
      if (n > 4) std::ranges::copy(std::array{0.0F, 1e-20F, 1e30F, -1e30F, -200.0F}, in.begin());
      std::vector<double> expected(n);
      std::ranges::transform(in, expected.begin(), function);
      const Buffer out = launcher.zeros<float>(n);
      launcher.launch(name, {{2}, {32}, {launcher.put(in), out, n}});
      expect_near(launcher.get<float>(out), expected, 1e-6, 1e-7);
    }
  });
}

TEST(Library, Gelu) {
  check_elementwise("gelu", [](double x) {
    return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
  });
}

TEST(Library, Silu) {
  check_elementwise("silu", [](double x) { return x / (1 + std::exp(-x)); });
}

TEST(Library, ResidualAddInPlace) {
  for_each_build("residual_add", [](Launcher& launcher) {
    for (const int n : {1, 3, 4, 1003}) {
      const auto a = fractions<float>(n, -9, 9);
      const auto b = fractions<float>(n, -9, 9, 2);
      std::vector<float> expected(n);
      std::ranges::transform(a, b, expected.begin(), std::plus());
      const Buffer sum = launcher.put(a);
      launcher.launch("residual_add", {{2}, {32}, {sum, launcher.put(b), sum, n}});
      EXPECT_EQ(launcher.get<float>(sum), expected);
    }
  });
}

TEST(Library, Softmax) {
  for_each_build("softmax", [](Launcher& launcher) {
    for (const int cols : kWidths) {
      SCOPED_TRACE(cols);
      // The first row is half masked, and the second would overflow without its largest taken off.
      auto in = fractions<float>(kRows * cols, -8, 8);
      std::fill_n(in.begin(), cols / 2, -INFINITY);
      for (int col = 0; col < cols; ++col) in[cols + col] += 5000;
      std::vector<double> expected;
      for (auto row = in.begin(); row != in.end(); row += cols) {
        const double top = *std::max_element(row, row + cols);
        double sum = 0;
        for (int col = 0; col < cols; ++col) sum += std::exp(row[col] - top);
        for (int col = 0; col < cols; ++col) expected.push_back(std::exp(row[col] - top) / sum);
      }
      const Buffer out = launcher.zeros<float>(in.size());
      launcher.launch("softmax", {{2}, {64}, {launcher.put(in), out, kRows, cols}});
      expect_near(launcher.get<float>(out), expected, 3e-6, 0);
    }
  });
}

TEST(Library, LayerNorm) {
  for_each_build("layer_norm", [](Launcher& launcher) {
    for (const int cols : kWidths) {
      SCOPED_TRACE(cols);
      // The first row has no variance, and the second a mean far above its deviation.
      auto in = fractions<float>(kRows * cols, -3, 3);
      std::fill_n(in.begin(), cols, 0);
      for (int col = 0; col < cols; ++col) in[cols + col] += 100;
      const auto gamma = fractions<float>(cols, -2, 2, 2);
      const auto beta = fractions<float>(cols, -1, 1, 3);
      std::vector<double> expected;
      for (auto row = in.begin(); row != in.end(); row += cols) {
        const double mean = std::accumulate(row, row + cols, 0.0) / cols;
        double squares = 0;
        for (int col = 0; col < cols; ++col) squares += std::pow(row[col] - mean, 2);
        const double deviation = std::sqrt(squares / cols + 1e-5);
        for (int col = 0; col < cols; ++col) {
          expected.push_back((row[col] - mean) / deviation * gamma[col] + beta[col]);
        }
      }
      const Buffer out = launcher.zeros<float>(in.size());
      launcher.launch("layer_norm", {{2},
                                     {64},
                                     {launcher.put(in), launcher.put(gamma), launcher.put(beta),
                                      out, kRows, cols, 1e-5F}});
      expect_near(launcher.get<float>(out), expected, 0, 3e-5);
    }
  });
}

/// Lane-cycles of the issue port for an element of a layer of BERT-base with 512 tokens. The core
/// has a warp's worth of lanes, so that no cycle of the port is half used.
double cost_of(const std::string& name, int cols) {
  constexpr int kTokens = 512;
  const int n = kTokens * cols;
  const DeviceConfig device = device_with("vector.lanes=32 memory.kind=ideal");
  Launcher launcher(device, source_folder() / "sw/kernels" / (name + ".ptx"));
  const Buffer in = launcher.zeros<float>(n);
  const Buffer out = launcher.zeros<float>(n);
  KernelLaunch launch{{4}, {256}, {in, out, n}};
  if (name == "residual_add") launch.arguments = {in, out, out, n};
  if (name == "softmax") launch.arguments = {in, out, kTokens, cols};
  if (name == "layer_norm") launch.arguments = {in, in, in, out, kTokens, cols, 1e-5F};
  const uint64_t lane_cycles =
      launcher.launch(name, launch).grid.issue_cycles * device.vector.lanes;
  const double cost = static_cast<double>(lane_cycles) / n;
  fmt::print("{} of {} x {}: {:.2f} lane-cycles an element\n", name, kTokens, cols, cost);
  return cost;
}

TEST(VectorCosts, DefaultToThoseOfTheKernels) {
  const VectorConfig defaults = default_device().vector;
  EXPECT_EQ(defaults.add_cycles, std::lround(cost_of("residual_add", 768)));
  EXPECT_EQ(defaults.activation_cycles, std::lround(cost_of("silu", 3072)));
  EXPECT_EQ(defaults.gelu_cycles, std::lround(cost_of("gelu", 3072)));
  EXPECT_EQ(defaults.softmax_cycles, std::lround(cost_of("softmax", 512)));
  EXPECT_EQ(defaults.norm_cycles, std::lround(cost_of("layer_norm", 768)));
}

}  // namespace
}  // namespace systole::test
