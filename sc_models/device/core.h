#pragma once

#include <functional>
#include <memory>
#include <systemc>

#include "sc_models/compute/engine_pair.h"
#include "sc_models/device/command_processor.h"
#include "sc_models/device/model_options.h"
#include "sc_models/device/stand_in.h"
#include "sc_models/memory/sram.h"

namespace systole {

/// Command processor, DMA, SRAM and engines. A tick clocks them all, always in the same order.
class Core : public sc_core::sc_module {
 public:
  tlm::tlm_initiator_socket<> memory{"memory"};
  /// Called after each tick that leaves the command processor in need of the coordinator.
  std::function<void(Cycle now)> call_coordinator;

  Core(const sc_core::sc_module_name& name, size_t index, const DeviceConfig& device,
       const ModelOptions& options, Scheduler& scheduler, RegisterBlock& registers,
       Counters& counters, Dispatcher& dispatcher, const std::shared_ptr<KernelPool>& kernels);

  /// Between submissions: to the stand-in, or back to the model. Local memory goes along.
  void hand_over(bool to_stand_in);
  CoreControl& commands() { return *commands_; }
  Sram& sram() { return sram_; }
  MemoryPort& memory_port() { return memory_port_; }
  void wake_at(Cycle cycle) { alarm_.wake_at(cycle); }

 private:
  void tick(Cycle now);
  void tick_stand_in(Cycle now);

  Alarm alarm_;
  MemoryPort memory_port_;
  Sram sram_;
  Dma dma_;
  SramPort engine_port_;
  Completions finished_computes_;
  EngineContext context_;
  EnginePair engines_;
  VectorUnit vector_unit_;
  SimtUnit simt_unit_;
  CommandProcessor command_processor_;
  std::unique_ptr<StandIn> stand_in_;
  CoreControl* commands_ = &command_processor_;
  Links links_;
};

}  // namespace systole
