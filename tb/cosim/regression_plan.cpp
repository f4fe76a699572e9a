#include "tb/cosim/regression_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "sc_models/base/error.h"
#include "tb/verilated/core_parameters.h"

namespace systole {
namespace {

/// Icarus is a hundred times slower than Verilator.
constexpr uint32_t kMostIcarusSide = 3;
constexpr uint32_t kMostIcarusPes = 1024;
constexpr uint32_t kMostCoveredPes = 64;

/// Each costs a build, so one array stands for a shape, a number of stages and a mix of datapaths
/// at once. No two have the same size and datapaths, so a name is clear without its stages.
std::vector<RtlParameters> small_arrays() {
  using enum DType;
  return {
      {3, 5, 4}, {1, 1, 1},         {1, 4, 8},         {6, 1, 3},         {7, 2, 5},
      {8, 8, 1}, {2, 2, 1, {int8}}, {2, 2, 6, {fp16}}, {2, 2, 7, {bf16}}, {4, 3, 2, {fp16, bf16}}};
}

std::vector<RtlParameters> large_arrays() {
  using enum DType;
  return {{67, 2, 2, {int8, fp16}}, {2, 67, 4, {int8, bf16}}, {33, 33, 3}};
}

std::vector<RtlParameters> arrays_for_x(std::optional<RtlParameters> chosen) {
  if (!chosen) return {{3, 2, 4}, {2, 3, 1}};
  chosen->rows = std::min(chosen->rows, kMostIcarusSide);
  chosen->cols = std::min(chosen->cols, kMostIcarusSide);
  return {*chosen};
}

std::vector<Dut> planned_arrays(const RtlSources& sources, const PlanChoices& choices) {
  std::vector<Dut> duts;
  const auto add = [&](const std::vector<RtlParameters>& arrays, Simulator simulator) {
    for (const RtlParameters& array : arrays) {
      ArrayDut dut = array_dut(sources, array, choices.is_black_box);
      dut.simulator = simulator;
      dut.is_optional =
          simulator == Simulator::icarus && choices.simulators == Simulators::available;
      dut.spares_coverage = !choices.array && array.rows * array.cols > kMostCoveredPes;
      duts.emplace_back(dut);
    }
  };
  const bool only_icarus = choices.simulators == Simulators::icarus;
  if (only_icarus && choices.array && choices.array->rows * choices.array->cols > kMostIcarusPes) {
    throw InputError(fmt::format(
        "Icarus is too slow for more than {} PEs; leave --simulator out to check X on a part",
        kMostIcarusPes));
  }
  add(choices.array ? std::vector{*choices.array} : small_arrays(),
      only_icarus ? Simulator::icarus : Simulator::verilator);
  if (only_icarus) return duts;
  if (choices.simulators != Simulators::verilator)
    add(arrays_for_x(choices.array), Simulator::icarus);
  if (!choices.array) add(large_arrays(), Simulator::verilator);
  return duts;
}

void add_mma_units(const PlanChoices& choices, std::vector<Dut>& duts) {
  const auto add = [&](const std::vector<MmaParameters>& units, Simulator simulator) {
    for (const MmaParameters& unit : units) {
      duts.emplace_back(
          MmaDut{unit, choices.is_black_box, simulator,
                 simulator == Simulator::icarus && choices.simulators == Simulators::available});
    }
  };
  if (choices.simulators != Simulators::icarus)
    add(choices.mma ? std::vector{*choices.mma} : usual_mma_units(), Simulator::verilator);
  if (choices.simulators != Simulators::verilator)
    add(mma_units_for_x(choices.mma), Simulator::icarus);
}

std::vector<Dut> planned_cores(const RtlSources& sources, const PlanChoices& choices) {
  if (choices.is_black_box)
    throw InputError("--black-box is for an engine, and not for --top core");
  if (choices.simulators == Simulators::icarus || choices.simulators == Simulators::both) {
    throw InputError(
        "a core is regressed on Verilator alone; `export --top core` has a testbench for Icarus");
  }
  if (!sources.folder.empty()) require_core_in(sources);
  std::vector<Dut> duts;
  for (CoreDut core : choices.core ? std::vector{*choices.core} : usual_cores()) {
    core.rtl_folder =
        sources.folder.empty() ? "" : std::filesystem::absolute(sources.folder).string();
    if (core.engine == choices.engine.value_or(core.engine)) duts.emplace_back(core);
  }
  return duts;
}

}  // namespace

std::vector<Dut> planned_duts(const RtlSources& sources, const PlanChoices& choices) {
  if (choices.is_of_cores) return planned_cores(sources, choices);
  const bool only_mma = choices.mma || choices.engine == Unit::mma;
  const bool only_array = choices.array || choices.engine == Unit::array;
  if (only_mma) require_mma_in(sources);
  const bool runs_mma = !only_array && has_mma(sources);
  const bool runs_arrays = !runs_mma || (!only_mma && sources.has_module("systole_array"));
  std::vector<Dut> duts = runs_arrays ? planned_arrays(sources, choices) : std::vector<Dut>();
  if (runs_mma) add_mma_units(choices, duts);
  return duts;
}

}  // namespace systole
