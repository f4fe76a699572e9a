#pragma once

#include "tb/cosim/array_dut.h"
#include "tb/cosim/mma_plan.h"

namespace systole {

/// An MMA unit as a design under test. Its members are as ArrayDut's.
struct MmaDut {
  MmaParameters parameters;
  bool is_black_box = false;
  Simulator simulator = Simulator::verilator;
  bool is_optional = false;

  std::string name() const;
  std::vector<std::string_view> tests() const;
  /// Of a user's `sources`, or else of the built-in unit.
  std::filesystem::path build(const RtlSources& sources, const BuildOptions& options) const;

  TestOutcome run_test(const std::filesystem::path& built, std::string_view test,
                       const RtlRun& run) const;
  TestOutcome run_stimulus(const std::filesystem::path& built, const MmaStimulus& stimulus,
                           const RtlRun& run, const ShareDone& on_progress = {}) const;

  /// Of a black box: how much later than `pipeline_cycles` the results of a lone beat come.
  std::optional<int64_t> latency_cycles(const std::filesystem::path& built, DType dtype) const;
  /// The most of any type.
  std::optional<int64_t> latency_cycles(const std::filesystem::path& built) const;
};

/// The units of a regression that is given no device, the cheap ones first.
std::vector<MmaParameters> usual_mma_units();
/// Those that stand for `chosen`, or for the usual ones, on Icarus.
std::vector<MmaParameters> mma_units_for_x(const std::optional<MmaParameters>& chosen);

}  // namespace systole
