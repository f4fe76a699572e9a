#include "tb/cosim/array_dut.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sc_models/compute/pe_array.h"
#include "tb/cosim/icarus_array.h"
#include "tb/cosim/test_plan.h"
#include "tb/verilated/rtl_array.h"

namespace systole {

std::string ArrayDut::name() const {
  return parameters.name() + (simulator == Simulator::icarus ? "-icarus" : "");
}

std::vector<std::string_view> ArrayDut::tests() const {
  std::vector<std::string_view> names;
  for (const PlannedTest& test : planned_tests()) {
    if (test.needs && !parameters.has(*test.needs)) continue;
    if (simulator == Simulator::verilator || !test.is_long) names.push_back(test.name);
  }
  return names;
}

std::filesystem::path ArrayDut::build(const RtlSources& sources, BuildOptions options) const {
  options.coverage = options.coverage && !spares_coverage;
  return simulator == Simulator::icarus ? compile_for_icarus(sources, parameters)
                                        : verilate(sources, parameters, options);
}

Stimulus ArrayDut::stimulus(std::string_view test, uint64_t seed) const {
  // So that one seed draws other rates for each array.
  Random random(seed << 20 ^ parameters.rows << 10 ^ parameters.cols);
  const TestSize size = test_size(parameters, /*is_slow=*/simulator == Simulator::icarus);
  return std::ranges::find(planned_tests(), test, &PlannedTest::name)->stimulus(size, random);
}

TestOutcome ArrayDut::run_stimulus(const std::filesystem::path& built, const Stimulus& stimulus,
                                   const RtlRun& run, const ShareDone& on_progress) const {
  const auto run_on = [&](auto& rtl) {
    TestOutcome outcome =
        run_testbench(rtl, parameters, comparison, stimulus, ~run.seed, on_progress);
    try {
      if (outcome.failure.empty()) rtl.finish();
    } catch (const ArrayError& error) {
      outcome.failure = fmt::format("cycle {}: {}", outcome.cycles_compared, error.what());
    }
    return outcome;
  };
  if (simulator == Simulator::icarus) {
    IcarusArray rtl(built, parameters, run);
    return run_on(rtl);
  }
  RtlRun measured = run;
  measured.coverage = run.coverage && !spares_coverage;
  RtlArray rtl(built, parameters, measured);
  TestOutcome outcome = run_on(rtl);
  if (measured.coverage) outcome.code = rtl.coverage();
  return outcome;
}

std::optional<int64_t> ArrayDut::latency_cycles(const std::filesystem::path& built,
                                                DType dtype) const {
  if (comparison != Comparison::black_box) return std::nullopt;
  const Stimulus lone_tile{{}, 1, [&](uint64_t, Random&) {
                             return whole_tile(parameters.rows, parameters.cols, dtype, 1);
                           }};
  PeArray model(parameters.rows, parameters.cols, parameters.float_stages);
  const auto due = run_testbench(model, parameters, comparison, lone_tile, 1).first_result_cycle;
  RtlRun quiet;
  quiet.name = name();
  quiet.on_warning = [](const std::string&) {};
  const auto came = run_stimulus(built, lone_tile, quiet).first_result_cycle;
  if (!came || !due) return std::nullopt;
  return static_cast<int64_t>(*came) - static_cast<int64_t>(*due);
}

std::optional<int64_t> ArrayDut::latency_cycles(const std::filesystem::path& built) const {
  std::optional<int64_t> most;
  for (const DType dtype : parameters.datapaths)
    most = std::max(most, latency_cycles(built, dtype));
  return most;
}

ArrayDut array_dut(const RtlSources& sources, RtlParameters parameters, bool is_black_box) {
  const bool is_pipelined = has_float_stages(sources);
  if (!is_pipelined) parameters.float_stages = 1;
  const Comparison lockstep =
      is_pipelined ? Comparison::lockstep : Comparison::lockstep_until_stall;
  return {std::move(parameters), is_black_box ? Comparison::black_box : lockstep};
}

}  // namespace systole
