#include "tb/cosim/mma_dut.h"

#include <fmt/core.h>

#include <algorithm>

#include "sc_models/compute/array_pins.h"
#include "tb/cosim/icarus_mma.h"
#include "tb/cosim/mma_testbench.h"
#include "tb/verilated/rtl_mma.h"

namespace systole {
namespace {

/// Of a test of the usual length. Large units get more, since each lane is tested apart.
constexpr uint64_t kDotProducts = 1600;
constexpr uint64_t kLeastBeats = 40;
constexpr uint64_t kIcarusDotProducts = 40;

}  // namespace

std::string MmaDut::name() const {
  return parameters.name() + (simulator == Simulator::icarus ? "-icarus" : "");
}

std::vector<std::string_view> MmaDut::tests() const {
  std::vector<std::string_view> names;
  for (const MmaTest& test : mma_tests()) {
    if (simulator == Simulator::verilator || !test.is_long) names.push_back(test.name);
  }
  return names;
}

std::filesystem::path MmaDut::build(const RtlSources& sources, const BuildOptions& options) const {
  const RtlSources own = sources.folder.empty() ? load_rtl({}, "mma") : sources;
  return simulator == Simulator::icarus ? compile_for_icarus(own, parameters)
                                        : verilate(own, parameters.top(), options);
}

TestOutcome MmaDut::run_test(const std::filesystem::path& built, std::string_view test,
                             const RtlRun& run) const {
  const uint64_t lanes = uint64_t{parameters.shape.ways} * parameters.shape.lanes();
  const uint64_t beats = simulator == Simulator::icarus
                             ? std::max(kIcarusDotProducts / lanes, kLeastBeats / 2)
                             : std::max(kDotProducts / lanes, kLeastBeats);
  Random random(run.seed);
  const MmaTest& planned = *std::ranges::find(mma_tests(), test, &MmaTest::name);
  return run_stimulus(built, planned.stimulus({parameters, beats}, random), run);
}

TestOutcome MmaDut::run_stimulus(const std::filesystem::path& built, const MmaStimulus& stimulus,
                                 const RtlRun& run, const ShareDone& on_progress) const {
  // So that one seed draws other numbers for each unit.
  const uint64_t seed = run.seed << 20 ^ parameters.pipeline_cycles;
  const auto run_on = [&](auto& rtl) {
    TestOutcome outcome =
        run_mma_testbench(rtl, parameters, is_black_box, stimulus, seed, on_progress);
    try {
      if (outcome.failure.empty()) rtl.finish();
    } catch (const ArrayError& error) {
      outcome.failure = fmt::format("cycle {}: {}", outcome.cycles_compared, error.what());
    }
    return outcome;
  };
  if (simulator == Simulator::icarus) {
    IcarusMma rtl(built, parameters.shape, run);
    return run_on(rtl);
  }
  RtlMma rtl(built, parameters, run);
  TestOutcome outcome = run_on(rtl);
  if (run.coverage) outcome.code = rtl.coverage();
  return outcome;
}

std::optional<int64_t> MmaDut::latency_cycles(const std::filesystem::path& built,
                                              DType dtype) const {
  if (!is_black_box) return std::nullopt;
  MmaStimulus lone_beat = mma_gemm_stimulus(parameters, {1, 1, 1}, {Unit::mma, dtype});
  lone_beat.beats = 1;
  RtlRun quiet;
  quiet.name = name();
  quiet.on_warning = [](const std::string&) {};
  const auto came = run_stimulus(built, lone_beat, quiet).first_result_cycle;
  if (!came) return std::nullopt;
  return static_cast<int64_t>(*came) - parameters.pipeline_cycles;
}

std::optional<int64_t> MmaDut::latency_cycles(const std::filesystem::path& built) const {
  std::optional<int64_t> most;
  for (const Arithmetic& type : arithmetics_of(parameters))
    most = std::max(most, latency_cycles(built, type.dtype));
  return most;
}

/// Each costs a build, so one unit stands for a profile, a shape and a depth at once.
std::vector<MmaParameters> usual_mma_units() {
  using enum MmaProfile;
  constexpr MmaRounding kEven = MmaRounding::nearest_even;
  return {{mma_shape(1024), 16, {h100}},
          {mma_shape(32), 1, {v100}},
          {mma_shape(64), 6, {a100}},
          {mma_shape(32), 14, {ada}},
          {mma_shape(32), 20, {b200}},
          {mma_shape(32), 30, {h100, 8, 9, 12, kEven}},
          {mma_shape(48), 2, {b200, 32, 40, 0, kEven}}};
}

/// The 48 blocks of `ieee` are only here, since Verilator takes five times as long over them.
std::vector<MmaParameters> mma_units_for_x(const std::optional<MmaParameters>& chosen) {
  using enum MmaProfile;
  if (chosen) return {{mma_shape(16), chosen->pipeline_cycles, chosen->arithmetic}};
  return {{mma_shape(64), 13, {b200}},
          {mma_shape(16), 3, {a100, 4, 9, 12, MmaRounding::nearest_even}},
          {mma_shape(48), 1, {h100, 32}},
          {mma_shape(16), 4, {ieee}}};
}

}  // namespace systole
