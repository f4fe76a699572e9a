#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "tb/cosim/array_dut.h"
#include "tb/cosim/core_dut.h"
#include "tb/cosim/mma_dut.h"

namespace systole {

/// A design under test. Each kind has ArrayDut's `is_optional`, name(), tests(), build(),
/// run_test() and latency_cycles(), and is serialised in tb/explore/spread_regression.cpp.
using Dut = std::variant<ArrayDut, MmaDut, CoreDut>;

enum class Simulators : uint8_t {
  available,  ///< Verilator, and a few small arrays on Icarus if that can run them.
  both,       ///< Likewise, but Icarus must.
  verilator,
  icarus,
};

struct PlanChoices {
  std::optional<RtlParameters> array;  ///< In place of the usual ones.
  bool is_black_box = false;
  Simulators simulators = Simulators::available;
  std::optional<MmaParameters> mma;  ///< In place of the usual ones.
  /// Only its designs. That of `array` or `mma`, if one is given; else each that the RTL has.
  std::optional<Unit> engine;
  bool is_of_cores = false;     ///< Whole cores, in place of engines.
  std::optional<CoreDut> core;  ///< In place of the usual ones.
};

/// What a regression of `sources` runs on, the cheap ones of each engine first. Throws InputError
/// if the MMA unit is asked for and they have none.
std::vector<Dut> planned_duts(const RtlSources& sources, const PlanChoices& choices = {});

}  // namespace systole
