#include "tb/cosim/core_dut.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <mutex>
#include <systemc>

#include "sc_models/compute/array_pins.h"
#include "sc_models/spec/settings.h"
#include "sc_models/tlm/clock.h"
#include "tb/cosim/core_bench.h"
#include "tb/cosim/core_coverage.h"
#include "tb/cosim/core_plan.h"
#include "tb/os/fingerprint.h"
#include "tb/platform/platform.h"

namespace systole {
namespace {

/// For the RTL, which may go on working for ever. A faulted program leaves no count of its cycles.
uint64_t patience_cycles(const CoreOutcome& model) { return 500'000 + 20 * model.total().cycles; }

/// Each on a new platform, so that none depends on those before it.
CoreOutcome run_on_platform(const CoreProgram& program, const DeviceConfig& device,
                            const SimulationOptions& options = {},
                            uint64_t patience_cycles = kNever) {
  static std::mutex one_platform;
  const std::scoped_lock lock(one_platform);
  Platform platform(device, options);
  CoreOutcome outcome = play(program, platform.bus(), [&] {
    return sc_core::sc_time_stamp().to_seconds() * device.clock_mhz * 1e6 >
           static_cast<double>(patience_cycles);
  });
  for (const Extent& range : program.local) {
    outcome.local.resize(outcome.local.size() + range.bytes);
    platform.peek_sram(0, range.address, std::span(outcome.local).last(range.bytes));
  }
  return outcome;
}

/// The first so many commands, and then the last barrier.
CoreProgram start_of(CoreProgram program, size_t commands) {
  program.descriptors.resize(commands);
  program.descriptors.push_back(encode({Barrier{.last = true}}));
  return program;
}

/// So that each core meets other programs.
uint64_t seed_of(const CoreDut& dut, const CoreTest& test, uint64_t seed) {
  const std::string hex = Fingerprint().add(dut.name()).add(test.name).hex();
  return seed ^ std::stoull(hex.substr(0, 2 * sizeof(uint64_t)), nullptr, 16);
}

/// One test with one seed.
class CoreCase {
 public:
  CoreCase(const CoreDut& dut, const std::filesystem::path& built, const CoreTest& test,
           const RtlRun& run)
      : dut_(dut),
        device_(dut.device()),
        test_(test),
        random_(seed_of(dut, test, run.seed)),
        core_(built, core_parameters(device_, dut.engine), run),
        counts_coverage_(run.coverage) {
    const uint32_t launch_cycles = random_.among({0U, 1U, 5U});
    core_.strap(capabilities_of(device_), launch_cycles);
    device_.host.launch_us = launch_cycles / device_.clock_mhz;
  }

  TestOutcome run() {
    for (const CoreProgram& program : programs_of(test_, device_, dut_.engine, random_)) {
      outcome_.failure = guarded([&] { return troubled_run(program); });
      if (outcome_.failure.empty()) continue;
      outcome_.failure = fmt::format("cycle {}: {}", bench_.cycles(), outcome_.failure);
      outcome_.failure += guarded([&] { return culprit_in(program); });
      break;
    }
    if (outcome_.failure.empty()) {
      outcome_.failure = guarded([&] {
        std::string wrong = wrong_capability();
        core_.finish();
        return wrong;
      });
    }
    outcome_.cycles_compared += bench_.cycles();
    if (counts_coverage_) outcome_.code = core_.coverage();
    return outcome_;
  }

 private:
  std::string guarded(const auto& work) {
    try {
      return work();
    } catch (const ArrayError& error) {
      has_stopped_ = true;
      return error.what();
    }
  }

  std::string wrong_capability() {
    const Capabilities strapped = capabilities_of(device_);
    uint64_t offset = reg::kCapabilities;
    for (const auto& field : kCapabilityFields) {
      if (bench_.read_register(offset) != strapped.*field.member)
        return fmt::format("the register {} is not its strap", field.name);
      offset += sizeof(uint64_t);
    }
    return "";
  }

  std::string troubled_run(const CoreProgram& program) {
    if (test_.trouble == Trouble::error_response) {
      bench_.memory().fail_after(random_.between(0, random_.among({3U, 200U})));
      const Fault fault =
          bench_.run(program, patience_cycles(run_on_platform(program, device_))).fault;
      if (!bench_.memory().cancel_failure() && fault != Fault::memory && fault != Fault::ring)
        return "an error response gave no `memory` or `ring` fault";
    } else if (test_.trouble == Trouble::reset) {
      const bool is_running = !bench_.run(program, random_.between(1, 6000)).has_ended;
      const bool by_pin = random_.one_in(2);
      if (by_pin) bench_.reset();
      outcome_.bins["reset_by_pin"] += is_running && by_pin ? 1 : 0;
      outcome_.bins["reset_by_register"] += is_running && !by_pin ? 1 : 0;
    }
    return difference_in(program);
  }

  std::string difference_in(const CoreProgram& program) {
    const CoreOutcome model = run_on_platform(program, device_);
    cover(program, model, outcome_.bins);
    outcome_.macs_checked += model.total().macs;
    if (test_.trouble != Trouble::timing)
      return difference_between(model, bench_.run(program, patience_cycles(model)));

    SimulationOptions options{.fidelity = Fidelity::core, .rtl_folder = dut_.rtl_folder};
    options.core_engine = dut_.engine;
    const CoreOutcome rtl = run_on_platform(program, device_, options, patience_cycles(model));
    outcome_.cycles_compared += rtl.total().cycles;
    const std::string difference = difference_between(model, rtl);
    return difference.empty() ? difference_in_time(model, rtl) : difference;
  }

  /// The command with which shorter and shorter starts of the program cease to fail.
  std::string culprit_in(const CoreProgram& program) {
    size_t good = program.local.size() - std::min<size_t>(program.local.size(), 1);
    size_t bad = program.descriptors.size() - 1;
    if (bad == 0 || (has_stopped_ && bad > 1)) return "";
    while (bad - good > 1) {
      const size_t middle = (good + bad) / 2;
      bench_.reset();
      (difference_in(start_of(program, middle)).empty() ? good : bad) = middle;
    }
    return fmt::format("; it begins with command {}, {}", bad - 1,
                       describe(program.descriptors[bad - 1]));
  }

  const CoreDut& dut_;
  DeviceConfig device_;
  const CoreTest& test_;
  Random random_;
  RtlCore core_;
  bool counts_coverage_;
  bool has_stopped_ = false;
  TestOutcome outcome_;
  CoreBench bench_{core_, random_, outcome_.bins};
};

}  // namespace

DeviceConfig CoreDut::device() const {
  DeviceConfig device = default_device();
  for (const std::string& assignment : assignments) apply_assignment(device, assignment);
  // Its addresses reach as far as a program's, and no cycle depends on a look-up's indices.
  device.memory.kind = MemoryKind::simple;
  return device;
}

std::string CoreDut::name() const { return "core-" + core_parameters(device(), engine).name(); }

std::vector<std::string_view> CoreDut::tests() {
  std::vector<std::string_view> names(core_tests().size());
  std::ranges::transform(core_tests(), names.begin(), &CoreTest::name);
  return names;
}

std::filesystem::path CoreDut::build(const RtlSources& sources, const BuildOptions& options) const {
  return verilate(sources.folder.empty() ? load_rtl({}, "core") : sources,
                  core_parameters(device(), engine).top(), options);
}

TestOutcome CoreDut::run_test(const std::filesystem::path& built, std::string_view test,
                              const RtlRun& run) const {
  const CoreTest& planned = *std::ranges::find(core_tests(), test, &CoreTest::name);
  try {
    return CoreCase(*this, built, planned, run).run();
  } catch (const ArrayError& error) {  // In the first reset.
    return {.failure = fmt::format("cycle 0: {}", error.what())};
  }
}

CoreDut core_dut(const DeviceConfig& device, Unit engine) {
  core_parameters(device, engine);
  CoreDut dut{.engine = engine};
  for (const Setting& setting : settings()) {
    const std::string key(setting.key);
    const std::string text = setting_text(device, key);
    if (fnmatch(kCoreKeys, key.c_str(), FNM_EXTMATCH) == 0 &&
        text != setting_text(default_device(), key))
      dut.assignments.push_back(fmt::format("{}={}", key, text));
  }
  return dut;
}

/// Each costs a build, so one core stands for many things at once.
std::vector<CoreDut> usual_cores() {
  return {{{"array.rows=4", "array.cols=4", "sram.kib=16", "dma.bytes_per_cycle=16"}},
          {{"array.rows=3", "array.cols=5", "array.float_stages=1", "array.overlap=false",
            "sram.kib=12", "acc.kib=8", "sram.banks=8", "sram.bank_bytes_per_cycle=8",
            "dma.bytes_per_cycle=32", "dma.burst_bytes=256", "dma.bursts_in_flight=3",
            "command.queue_depth=3", "l2.kib=16"}},
          {{"array.rows=8", "array.cols=16", "array.float_stages=4", "sram.kib=64", "l2.kib=64"}},
          {{"array.rows=2", "array.cols=2", "sram.kib=512", "sram.engine_bytes_per_cycle=2",
            "dma.bytes_per_cycle=8", "dma.burst_bytes=128", "dma.bursts_in_flight=1",
            "command.queue_depth=1"}},
          {{"mma.macs_per_cycle=64", "sram.kib=512", "dma.bytes_per_cycle=16"}, Unit::mma}};
}

}  // namespace systole
