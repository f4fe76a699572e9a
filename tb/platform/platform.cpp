#include "tb/platform/platform.h"

#include <optional>

#include "sc_models/device/device.h"
#include "sc_models/device/host_link.h"
#include "sc_models/memory/dram.h"
#include "sc_models/memory/sram.h"
#include "sc_models/spec/settings.h"
#include "tb/platform/core_factory.h"
#include "tb/platform/engine_factory.h"
#include "tb/platform/host.h"
#include "tb/platform/mma_factory.h"
#include "tb/platform/simulated_device.h"
#include "tb/platform/simulation_context.h"

namespace systole {

struct Platform::Parts {
  Parts(const DeviceConfig& config, const SimulationOptions& options,
        const std::optional<WaveSample>& wave_sample)
      : host("host", options.timing_only),
        link("link", config.host),
        dram("dram", config),
        device("device", config,
               {.make_array = options.uses_core() ? EngineFactory() : engine_factory(options),
                .timing_only = options.timing_only,
                .memory_counters = [this] { return dram.counters(); },
                .probe = options.probe,
                .timeline = options.record_timeline ? &timeline : nullptr,
                .make_mma = options.uses_core() ? EngineFactory() : mma_factory(options),
                .make_stand_in = core_factory(config, options)}),
        links(options.probe) {
    if (options.record_timeline) dram.record_on(&timeline);
    links.connect(host.registers, device.registers);
    links.connect(host.memory, link.socket);
    links.connect(link.memory, dram.host_socket);
    links.connect(device.memory, dram.socket);
    device.interrupt.bind(interrupt);
    host.interrupt.bind(interrupt);
    if (options.fidelity == Fidelity::core) device.hand_over(true, /*goes_on=*/false);
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
    driver.emplace(host, DriverOptions{config.mapper_swap, wave_sample, config.mapper_keep_outputs,
                                       std::nullopt, config.mapper_split_floats});
  }  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): it loses track within std::function.

  SimulationContext context;
  Timeline timeline;
  sc_core::sc_signal<bool> interrupt{"interrupt"};
  Host host;
  HostLink link;
  Dram dram;
  Device device;
  Links links;
  std::optional<Driver> driver;
};

Platform::Platform(const DeviceConfig& device, const SimulationOptions& options,
                   const std::optional<WaveSample>& wave_sample) {
  validate(device);
  if (options.fidelity != Fidelity::tile || options.uses_rtl()) require_output_stationary(device);
  parts_ = std::make_unique<Parts>(simulated_device(device, options), options, wave_sample);
}

Platform::~Platform() = default;

Driver& Platform::driver() { return *parts_->driver; }

Bus& Platform::bus() { return parts_->host; }

void Platform::hand_over(bool to_rtl_cores) {
  parts_->driver->reset_device();
  parts_->device.hand_over(to_rtl_cores, /*goes_on=*/true);
}

void Platform::peek_sram(size_t core, uint64_t address, std::span<uint8_t> bytes) const {
  parts_->device.sram(core).peek(address, bytes);
}

void Platform::peek(uint64_t address, std::span<uint8_t> bytes) const {
  parts_->device.peek(address, bytes);
}

uint64_t Platform::finished_blocks() const { return parts_->device.finished_blocks(); }

Timeline& Platform::timeline() { return parts_->timeline; }

double Platform::take_copy_seconds() { return parts_->host.take_copy_seconds(); }

}  // namespace systole
