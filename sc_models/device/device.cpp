#include "sc_models/device/device.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <stdexcept>
#include <string>

#include "sc_models/device/coordinator.h"
#include "sc_models/device/interconnect.h"
#include "sc_models/spec/settings.h"

namespace systole {
namespace {

const DeviceConfig& validated(const DeviceConfig& config) {
  validate(config);
  return config;
}

}  // namespace

struct DeviceBody::Parts {
  Parts(const DeviceConfig& config, const ModelOptions& options);

  Scheduler scheduler;
  CounterBlock counters;
  Dispatcher dispatcher;
  // Built in this order, which is that of their turns within a cycle.
  RegisterBlock register_block;
  std::deque<Core> cores;
  std::optional<StripedSrams> stripes;
  std::optional<Interconnect> interconnect;
  std::optional<L2> l2;
  std::optional<Coordinator> coordinator;
  Links links;
  InitiatorSocket* outermost = nullptr;
};

DeviceBody::Parts::Parts(const DeviceConfig& config, const ModelOptions& options)
    : scheduler("scheduler", config.clock_mhz),
      counters(config, options.memory_counters),
      dispatcher(config, options.timing_only),
      register_block("register_block", capabilities_of(config), scheduler, counters),
      links(options.probe) {
  const auto kernels =
      std::make_shared<KernelPool>(options.threads == 0 ? default_threads() : options.threads);
  for (size_t core = 0; core < config.cores; ++core) {
    cores.emplace_back(("core_" + std::to_string(core)).c_str(), core, config, options, scheduler,
                       register_block, counters.of_core(core), dispatcher, kernels);
  }

  if (config.has_striped_srams()) {
    stripes.emplace("stripes", config);
    for (size_t core = 0; core < config.cores; ++core)
      links.connect(stripes->port(core).socket, cores[core].sram().stripe_socket);
  }
  outermost = &cores.front().memory;
  if (config.has_interconnect()) {
    interconnect.emplace("interconnect", config.interconnect, config.cores, scheduler,
                         stripes ? &*stripes : nullptr);
    for (size_t core = 0; core < config.cores; ++core) {
      links.connect(cores[core].memory, interconnect->socket(core));
    }
    outermost = &interconnect->memory;
  }
  if (config.l2.kib > 0) {
    l2.emplace("l2", config, options.timing_only, scheduler, counters.shared());
    links.connect(*outermost, l2->socket);
    outermost = &l2->memory;
  }
  coordinator.emplace(scheduler, register_block, counters, dispatcher, cores, l2 ? &*l2 : nullptr);
}

DeviceBody::DeviceBody(const sc_core::sc_module_name& name, const DeviceConfig& config,
                       const ModelOptions& options)
    : sc_module(name), parts_(std::make_unique<Parts>(validated(config), options)) {
  SC_METHOD(on_reset);
  sensitive << reset;
  parts_->register_block.interrupt.bind(interrupt);
}

DeviceBody::~DeviceBody() = default;

const Sram& DeviceBody::sram(size_t core) const { return parts_->cores.at(core).sram(); }

void DeviceBody::peek(uint64_t address, std::span<uint8_t> bytes) {
  for (size_t done = 0; done < bytes.size(); done += kStagingBytes) {
    const std::span piece = bytes.subspan(done, std::min(bytes.size() - done, kStagingBytes));
    if (!parts_->cores.front().memory_port().debug(tlm::TLM_READ_COMMAND, address + done, piece))
      throw std::out_of_range("the device reaches no memory at " + std::to_string(address + done));
  }
}

uint64_t DeviceBody::finished_blocks() const { return parts_->dispatcher.finished_blocks(); }

void DeviceBody::hand_over(bool to_stand_ins, bool goes_on) {
  for (Core& core : parts_->cores) core.hand_over(to_stand_ins);
  if (goes_on) parts_->coordinator->keep_l2();
}

TargetSocket& DeviceBody::inner_registers() { return parts_->register_block.socket; }

InitiatorSocket& DeviceBody::inner_memory() { return *parts_->outermost; }

void DeviceBody::on_reset() {
  parts_->register_block.hold_in_reset(reset.size() > 0 && reset->read());
}

}  // namespace systole
