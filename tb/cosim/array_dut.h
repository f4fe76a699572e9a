#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tb/cosim/testbench.h"
#include "tb/verilated/verilate.h"
#include "tb/verilated/verilated_model.h"

namespace systole {

enum class Simulator : uint8_t { verilator, icarus };

/// An array as a design under test: one build of its RTL on one simulator.
struct ArrayDut {
  RtlParameters parameters;
  Comparison comparison = Comparison::lockstep;
  Simulator simulator = Simulator::verilator;
  bool is_optional = false;  ///< A regression may go on without it, if its simulator cannot run it.
  bool spares_coverage = false;  ///< It is too large to count lines and toggles at a fair cost.

  /// For example "3x5-4stages" or "2x3-icarus".
  std::string name() const;
  /// Those of the plan that suit it, the cheap ones first.
  std::vector<std::string_view> tests() const;
  /// The file that the functions below take as `built`. Throws as verilate() does.
  std::filesystem::path build(const RtlSources& sources, BuildOptions options) const;

  Stimulus stimulus(std::string_view test, uint64_t seed) const;
  TestOutcome run_test(const std::filesystem::path& built, std::string_view test,
                       const RtlRun& run) const {
    return run_stimulus(built, stimulus(test, run.seed), run);
  }
  TestOutcome run_stimulus(const std::filesystem::path& built, const Stimulus& stimulus,
                           const RtlRun& run, const ShareDone& on_progress = {}) const;

  /// Of a black box: how much later than the model's the first row of a lone tile comes. The tile
  /// has one beat and no preload, and is offered right after a reset. Nothing if it fails.
  std::optional<int64_t> latency_cycles(const std::filesystem::path& built, DType dtype) const;
  /// The most of any datapath.
  std::optional<int64_t> latency_cycles(const std::filesystem::path& built) const;
};

/// The array with these parameters, or with one stage if that is all that `sources` can be.
ArrayDut array_dut(const RtlSources& sources, RtlParameters parameters, bool is_black_box);

}  // namespace systole
