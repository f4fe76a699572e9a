#include "sc_models/device/core.h"

#include <algorithm>

namespace systole {

Core::Core(const sc_core::sc_module_name& name, size_t index, const DeviceConfig& device,
           const ModelOptions& options, Scheduler& scheduler, RegisterBlock& registers,
           Counters& counters, Dispatcher& dispatcher, const std::shared_ptr<KernelPool>& kernels)
    : sc_module(name),
      alarm_(scheduler, [this](Cycle now) { tick(now); }),
      memory_port_("memory_port", alarm_, counters),
      sram_("sram", device.sram, counters),
      dma_("dma", device, options.timing_only, memory_port_, counters),
      // A probe would not see what moves by DMI.
      engine_port_("engine_port", options.timing_only, /*uses_dmi=*/options.probe == nullptr),
      context_{device, options.timing_only, counters, engine_port_, finished_computes_, index,
               kernels},
      engines_("engines", context_, options.make_array ? options.make_array : make_tile_array,
               options.make_mma),
      vector_unit_(context_),
      simt_unit_(context_, alarm_, memory_port_, engines_.mma(), dispatcher),
      command_processor_(device, index, registers, memory_port_, dma_, engines_, vector_unit_,
                         simt_unit_, counters, options.timeline),
      links_(options.probe) {
  memory_port_.socket.bind(memory);
  links_.connect(dma_.sram.socket, sram_.dma_socket);
  links_.connect(engine_port_.socket, sram_.engine_socket);
  if (options.make_stand_in) stand_in_ = options.make_stand_in({context_, registers, memory_port_});
}

void Core::hand_over(bool to_stand_in) {
  commands_ = &command_processor_;
  if (to_stand_in) commands_ = stand_in_.get();
  sram_.move_contents(to_stand_in ? stand_in_.get() : nullptr);
}

void Core::tick_stand_in(Cycle now) {
  const Cycle next = stand_in_->tick(now);
  alarm_.wake_at(std::min(next, memory_port_.next_cycle()));
  if (stand_in_->needs_coordinator()) call_coordinator(now);
}

void Core::tick(Cycle now) {
  memory_port_.begin_cycle(now);
  if (commands_ != &command_processor_) return tick_stand_in(now);
  command_processor_.tick(now);
  const Cycle next_of_engine = engines_.tick(now);
  const Cycle next_of_simt = simt_unit_.tick(now);
  const Cycle next_of_dma = dma_.tick(now);
  alarm_.wake_at(std::min({next_of_engine, next_of_simt, next_of_dma,
                           command_processor_.next_cycle(now), memory_port_.next_cycle()}));
  if (command_processor_.needs_coordinator()) call_coordinator(now);
}

}  // namespace systole
