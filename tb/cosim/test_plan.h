#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "sw/ir/shapes.h"
#include "tb/cosim/stimulus.h"

namespace systole {

/// How much a test can afford on one array.
struct TestSize {
  RtlParameters array;
  uint64_t tiles;      ///< Of a random test.
  uint64_t hard_macs;  ///< Of a test of arithmetic.
  uint32_t longest;    ///< The most cycles of a stall, beats of a tile, or tiles.
};

TestSize test_size(const RtlParameters& array, bool is_slow);

struct PlannedTest {
  std::string_view name;
  std::function<Stimulus(const TestSize&, Random&)> stimulus;
  bool is_long = false;        ///< It is left out on a slow simulator,
  std::optional<DType> needs;  ///< and on an array without this datapath.
};

/// The cheap ones first.
std::span<const PlannedTest> planned_tests();
/// Those among them that are about the multiply-add.
std::vector<PlannedTest> arithmetic_tests();

/// The tiles of D = A · B + C with random data, fed as fast as the array takes them.
Stimulus gemm_stimulus(const RtlParameters& array, const GemmShape& shape, DType dtype,
                       bool overlap);

}  // namespace systole
