#include "sc_models/device/device.h"

#include <string>

#include "sc_models/spec/settings.h"

namespace systole {
namespace {

const DeviceConfig& validated(const DeviceConfig& config) {
  validate(config);
  return config;
}

}  // namespace

DeviceBody::DeviceBody(const sc_core::sc_module_name& name, const DeviceConfig& config,
                       const ModelOptions& options)
    : sc_module(name),
      scheduler_("scheduler", validated(config).clock_mhz),
      counters_(config, options.memory_counters),
      dispatcher_(config, options.timing_only),
      register_block_("register_block", capabilities_of(config), scheduler_, counters_),
      links_(options.probe) {
  SC_METHOD(on_reset);
  sensitive << reset;
  register_block_.interrupt.bind(interrupt);
  const auto kernels =
      std::make_shared<KernelPool>(options.threads == 0 ? default_threads() : options.threads);
  for (size_t core = 0; core < config.cores; ++core) {
    cores_.emplace_back(("core_" + std::to_string(core)).c_str(), core, config, options, scheduler_,
                        register_block_, counters_.of_core(core), dispatcher_, kernels);
  }

  outermost_ = &cores_.front().memory;
  if (config.has_interconnect()) {
    interconnect_.emplace("interconnect", config.interconnect, config.cores, scheduler_);
    for (size_t core = 0; core < config.cores; ++core) {
      links_.connect(cores_[core].memory, interconnect_->socket(core));
    }
    outermost_ = &interconnect_->memory;
  }
  if (config.l2.kib > 0) {
    l2_.emplace("l2", config, options.timing_only, scheduler_, counters_.shared());
    links_.connect(*outermost_, l2_->socket);
    outermost_ = &l2_->memory;
  }
  coordinator_.emplace(scheduler_, register_block_, counters_, dispatcher_, cores_,
                       l2_ ? &*l2_ : nullptr);
}

}  // namespace systole
