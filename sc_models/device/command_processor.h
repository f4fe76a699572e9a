#pragma once

#include <map>

#include "sc_models/compute/engine.h"
#include "sc_models/compute/vector_unit.h"
#include "sc_models/device/command_queues.h"
#include "sc_models/device/core_control.h"
#include "sc_models/device/core_recorder.h"
#include "sc_models/device/register_block.h"
#include "sc_models/device/ring_reader.h"
#include "sc_models/memory/dma.h"
#include "sc_models/simt/simt_unit.h"

namespace systole {

/// Takes a core's share of a submission from its ring through the queues to the DMA and the units.
/// It gives a cause to every cycle in which no unit has a command, and stops in good order at a
/// fault. What concerns all cores is left to the Coordinator.
class CommandProcessor final : public CoreControl {
 public:
  CommandProcessor(const DeviceConfig& device, size_t core, RegisterBlock& registers,
                   MemoryPort& memory, Dma& dma, Engine& engine, VectorUnit& vector_unit,
                   SimtUnit& simt_unit, Counters& counters, Timeline* timeline);

  /// Does all that can be done at the edge that begins cycle `now`.
  void tick(Cycle now);
  /// The next cycle that it knows to have work. Ask after the units have had their tick.
  Cycle next_cycle(Cycle now) const;

  bool needs_coordinator() const override;
  bool has_work() const override { return ring_.has_work(); }
  void begin_submission(Cycle first_cycle, uint64_t dma_limit) override;
  const Barrier* barrier() const override;
  void pass_barrier(Cycle now) override;
  void await_stores(bool awaits, Cycle now) override;
  void refuse_barrier(Fault cause) override;
  void stop() override { stop(FaultReport()); }
  bool has_fault() const override { return fault_.fault != Fault::none; }
  bool is_quiet() const override { return !queues_.any_running() && !ring_.fetching(); }
  FaultReport abandon_submission() override;

 private:
  enum class Phase : uint8_t { idle, launching, running, stopping };
  using Entry = CommandQueues::Entry;
  using Counter = uint64_t Counters::*;

  /// The first cause stands.
  void stop(const FaultReport& report);
  void count_cycles(Cycle now);
  void count_bubbles(Cycle from, Cycle to);
  void count_without_engine(Cycle from, Cycle to);
  bool is_queued(const Entry* entry) const {
    return entry != nullptr && entry->queued_at <= ticked_at_;
  }
  /// Why the units would be idle from the latest tick on.
  Counter stall_cause() const;
  void collect_finished(Cycle now);
  /// When the check of the oldest descriptor ends; kNever while there is none, or no room for it.
  Cycle check_end() const;
  void begin_check();
  void end_check(Cycle now);
  bool start_next(Queue queue, Cycle now);
  void check_for_deadlock();
  Completions& finished(Queue queue) const;

  Capabilities capabilities_;
  size_t core_;
  uint32_t queue_depth_;
  Cycle launch_cycles_;
  MemoryPort& memory_;
  Dma& dma_;
  Engine& engine_;
  VectorUnit& vector_unit_;
  SimtUnit& simt_unit_;
  Counters& counters_;
  RingReader ring_;
  CommandQueues queues_;
  CoreRecorder recorder_;

  Phase phase_ = Phase::idle;
  Cycle launched_at_ = 0;
  Cycle ticked_at_ = 0;
  Cycle counted_until_ = 0;
  Counter cause_ = &Counters::stall_launch;
  Cycle checked_at_ = 0;  ///< The end of the latest check, or the earliest for the one in hand.
  bool is_checking_ = false;
  bool has_last_barrier_ = false;
  bool awaits_stores_ = false;
  bool has_passed_barrier_ = false;                ///< Since the last tick.
  uint64_t layer_ = 0;                             ///< That of the next sample.
  std::map<uint64_t, uint64_t> clipped_by_layer_;  ///< The DMA can work ahead of a layer.
  FaultReport fault_;
};

}  // namespace systole
