#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "sw/ir/shapes.h"
#include "tb/cosim/mma_values.h"
#include "tb/verilated/mma_parameters.h"

// What a testbench feeds the MMA unit.
namespace systole {

struct MmaTraffic {
  uint32_t bubble_percent = 0;
  uint32_t stall_percent = 0;  ///< The chance in a cycle that results begin to be left.
  uint32_t longest_stall = 1;  ///< In cycles.
  uint32_t reset_percent = 0;
};

struct MmaStimulus {
  MmaTraffic traffic;
  uint64_t beats = 0;
  /// Sets every pin of a beat. Asked for each index in turn.
  std::function<void(uint64_t index, Random&, std::vector<MmaPart>&)> beat;
  /// Unless it is 0, a beat waits for the results of the one so many before it, which are its `c`.
  uint64_t chain_beats = 0;
};

/// How much a test can afford on one unit.
struct MmaTestSize {
  MmaParameters unit;
  uint64_t beats;
};

struct MmaTest {
  std::string_view name;
  std::function<MmaStimulus(const MmaTestSize&, Random&)> stimulus;
  bool is_long = false;  ///< It is left out on a slow simulator.
};

/// The cheap ones first.
std::span<const MmaTest> mma_tests();

/// The types that the unit has, the integers both with and without FP32 sums.
std::vector<Arithmetic> arithmetics_of(const MmaParameters& unit);

/// Every pin of a part. If it `is_ragged`, its depth and its lanes are often not all.
void draw_part(Random& random, const MmaParameters& unit, const Arithmetic& arithmetic,
               MmaValues values, bool is_ragged, MmaPart& part);

/// The beats of D = A · B + C with random data, fed as fast as their sums come back.
MmaStimulus mma_gemm_stimulus(const MmaParameters& unit, const GemmShape& shape,
                              const Arithmetic& arithmetic);

}  // namespace systole
