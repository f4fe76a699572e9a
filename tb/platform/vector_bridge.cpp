#include "tb/platform/vector_bridge.h"

#include <utility>
#include <variant>
#include <vector>

#include "sc_models/compute/array_pins.h"

namespace systole {

VectorBridge::VectorBridge(RtlCore& rtl, const EngineContext& core)
    : rtl_(rtl),
      pins_(rtl.vector()),
      timing_only_(core.timing_only),
      unit_({core.device, core.timing_only, counts_, core.sram, core.finished, core.core,
             core.kernels}) {}

void VectorBridge::begin_submission() {
  unit_.begin_submission();
  counts_ = {};
}

void VectorBridge::begin_layer(Cycle now) {
  constexpr Cycle kSampleCycles =
      2;  // What the core is given until then is in the barrier's sample.
  unit_.begin_layer();
  counts_from_ = now + kSampleCycles;
}

void VectorBridge::drive(Cycle now) {
  Completions& finished = unit_.finished();
  pins_.offer.ready.set(!is_busy_);
  const bool is_done = is_busy_ && finished.front().at <= now;
  pins_.done.set(is_done);
  pins_.fault.set_value(static_cast<uint64_t>(is_done ? finished.front().fault : Fault::none));
  if (is_done) {
    finished.pop_front();
    is_busy_ = false;
  }

  static_assert(sizeof(Counters) == sizeof(uint64_t) * kCounterFields.size());
  const Counters given = now < counts_from_ ? Counters() : std::exchange(counts_, {});
  pins_.counts.set_bytes(&given);
}

void VectorBridge::observe(Cycle now) {
  if (pins_.offer.is_taken()) take_command(now);
  pins_.pauses.set(is_busy_ && unit_.paused_cycles(now, now + 1) > 0);
}

void VectorBridge::take_command(Cycle now) {
  const auto decoded = decode(pins_.command.bytes().first<kDescriptorBytes>());
  const Command* command = std::get_if<Command>(&decoded);
  if (command == nullptr || queue_of(command->action) != kVectorQueue)
    throw ArrayError("the RTL core offered the vector unit what is no command for it");
  const Extent result = footprint_of(command->action).written;
  // What a look-up then takes for its indices must lie in its table.
  if (timing_only_) rtl_.write_local(result.address, std::vector<uint8_t>(result.bytes));
  start(command->action, now);
  is_busy_ = true;
}

void VectorBridge::start(const Action& action, Cycle now) {
  if (const auto* code = std::get_if<VectorCode>(&action)) return unit_.start(*code, now);
  if (const auto* vector = std::get_if<Vector>(&action)) return unit_.start(*vector, now);
  unit_.start(std::get<Convolve>(action), now);
}

}  // namespace systole
