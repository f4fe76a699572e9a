#include <fmt/core.h>
#include <gtest/gtest.h>

#include <array>
#include <map>

#include "tests/support/devices.h"
#include "tests/support/networks.h"

namespace systole {
namespace {

using test::run_gemm;

struct Measured {
  uint64_t rows, cols, m, n, k;
  uint64_t total_cycles;  ///< The index of the last cycle.
};

/// What SCALE-Sim v3 reports, output-stationary and free of stalls.
constexpr auto kScalesim = std::to_array<Measured>(
    {{2, 2, 2, 2, 2, 3},        {3, 3, 3, 3, 3, 6},        {8, 8, 8, 8, 8, 21},
     {16, 16, 16, 16, 16, 45},  {4, 4, 1, 1, 1, 6},        {4, 4, 5, 5, 5, 43},
     {4, 4, 17, 1, 9, 74},      {4, 4, 17, 9, 1, 104},     {4, 8, 5, 9, 5, 59},
     {4, 8, 1, 17, 9, 56},      {4, 8, 17, 9, 1, 109},     {8, 4, 1, 1, 1, 10},
     {8, 4, 1, 17, 9, 94},      {8, 4, 17, 1, 9, 56},      {128, 128, 5, 7, 3, 256},
     {64, 64, 65, 63, 20, 291}, {1, 1, 1, 1, 35, 34},      {1, 1, 1, 3, 38, 113},
     {1, 1, 1, 1, 28, 27},      {1, 1, 4, 1, 16, 63},      {2, 2, 1, 2, 15, 16},
     {2, 2, 1, 7, 4, 23},       {2, 2, 3, 5, 27, 173},     {2, 2, 3, 2, 37, 77},
     {2, 2, 4, 6, 7, 53},       {3, 3, 9, 2, 37, 122},     {3, 3, 8, 11, 35, 467},
     {3, 3, 7, 6, 30, 203},     {3, 3, 5, 4, 12, 63},      {3, 3, 4, 2, 37, 81},
     {4, 4, 6, 12, 29, 209},    {4, 4, 5, 10, 5, 65},      {4, 4, 3, 13, 22, 111},
     {4, 4, 3, 8, 27, 65},      {8, 8, 25, 18, 37, 611},   {8, 8, 26, 11, 22, 287},
     {8, 8, 16, 19, 30, 263},   {8, 8, 3, 3, 18, 31},      {8, 8, 2, 24, 20, 101},
     {16, 16, 42, 37, 29, 530}, {16, 16, 43, 23, 2, 191},  {16, 16, 30, 23, 11, 163},
     {16, 16, 4, 14, 19, 48},   {16, 16, 9, 48, 16, 137},  {32, 32, 6, 11, 29, 90},
     {32, 32, 26, 36, 18, 159}, {32, 32, 56, 36, 18, 319}, {32, 32, 46, 27, 23, 169},
     {4, 8, 4, 5, 6, 15},       {4, 8, 3, 5, 15, 24},      {4, 8, 8, 19, 12, 131},
     {4, 8, 5, 10, 1, 43},      {4, 8, 6, 20, 37, 281},    {8, 4, 11, 3, 33, 85},
     {8, 4, 15, 14, 36, 367},   {8, 4, 13, 7, 26, 143},    {8, 4, 21, 7, 4, 83},
     {8, 4, 7, 2, 14, 23},      {3, 5, 6, 2, 7, 25},       {3, 5, 1, 5, 35, 40},
     {3, 5, 1, 3, 14, 19},      {3, 5, 10, 13, 10, 191},   {7, 2, 20, 6, 31, 341},
     {7, 2, 4, 2, 32, 38},      {7, 2, 10, 2, 10, 33},     {7, 2, 4, 6, 17, 71},
     {7, 2, 1, 4, 34, 81},      {12, 14, 24, 10, 35, 117}, {12, 14, 6, 17, 34, 115},
     {12, 14, 24, 11, 23, 93},  {12, 14, 33, 22, 15, 233}, {12, 14, 13, 16, 26, 199},
     {16, 4, 13, 9, 32, 149},   {16, 4, 23, 12, 2, 119},   {16, 4, 31, 5, 13, 123},
     {16, 4, 45, 10, 23, 368},  {1, 8, 3, 3, 15, 65},      {1, 8, 1, 8, 31, 37},
     {1, 8, 4, 20, 40, 563},    {1, 8, 1, 16, 23, 59},     {1, 8, 4, 26, 13, 319},
     {8, 1, 16, 2, 28, 139},    {8, 1, 26, 4, 30, 591},    {8, 1, 13, 1, 11, 35},
     {8, 1, 5, 5, 30, 184},     {8, 1, 26, 2, 40, 375},    {8, 32, 5, 36, 36, 147},
     {8, 32, 5, 2, 1, 38},      {8, 32, 17, 48, 9, 281},   {8, 32, 14, 56, 13, 203}});

struct Tally {
  uint64_t products = 0, equal = 0, their_cycles = 0, our_cycles = 0;
};

/// Prints the table of docs/reference/validation.md.
TEST(Scalesim, CountsTheSameCyclesWithoutOverlap) {
  std::map<std::pair<uint64_t, uint64_t>, Tally> arrays;
  for (const Measured& row : kScalesim) {
    const DeviceConfig device =
        test::device_with(test::array_of(row.rows, row.cols) + "array.overlap=false");
    const auto cycles_at = [&](Fidelity fidelity) {
      const RunResult result = run_gemm(device, {{row.m, row.n, row.k}}, {{fidelity}});
      EXPECT_EQ(result.layers[0].counters.compute_cycles, row.total_cycles + 1)
          << result.workload.name;
      return result.layers[0].counters.compute_cycles;
    };
    const uint64_t cycles = cycles_at(Fidelity::tile);
    Tally& tally = arrays[{row.rows, row.cols}];
    ++tally.products;
    if (cycles_at(Fidelity::cycle) == cycles && cycles == row.total_cycles + 1) ++tally.equal;
    tally.their_cycles += row.total_cycles + 1;
    tally.our_cycles += cycles;
  }
  fmt::print(
      "| Array | Products | Equal | SCALE-Sim cycles | Systole cycles |\n|---|---|---|---|---|\n");
  for (const auto& [array, tally] : arrays) {
    fmt::print("| {} × {} | {} | {} | {} | {} |\n", array.first, array.second, tally.products,
               tally.equal, tally.their_cycles, tally.our_cycles);
  }
}

}  // namespace
}  // namespace systole
