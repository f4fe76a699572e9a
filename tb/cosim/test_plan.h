#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "sw/ir/shapes.h"
#include "tb/cosim/stimulus.h"
#include "tb/verilated/verilate.h"

namespace systole {

struct PlannedTest {
  std::string_view name;
  std::optional<DType> needs;  ///< It is left out on an array without this datapath.
  std::function<Stimulus(const RtlParameters&, Random&)> stimulus;
};

/// The regression runs every test on every array.
std::span<const PlannedTest> planned_tests();
std::vector<RtlParameters> planned_arrays();

/// The tiles of D = A · B + C with random data, fed as fast as the array takes them.
Stimulus gemm_stimulus(const RtlParameters& array, const GemmShape& shape, DType dtype,
                       bool overlap);

}  // namespace systole
