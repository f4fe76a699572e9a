#include "sc_models/device/command_processor.h"

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "sc_models/spec/core_timing.h"

namespace systole {
namespace {

/// A command's name in the fault registers.
uint64_t tag(uint64_t place, uint8_t opcode = 0) { return place << 8 | opcode; }

uint64_t tag(const CommandQueues::Entry* entry) {
  return entry == nullptr ? 0 : tag(entry->place, opcode_of(entry->command.action));
}

/// What is wrong with a command on this device, beyond what decoding can tell.
Fault fault_in(const Action& action, const Capabilities& device) {
  const auto* matmul = std::get_if<Matmul>(&action);
  if (matmul != nullptr && device.block_length(matmul->arithmetic()) == 0) return Fault::field;
  const auto* load = std::get_if<Load>(&action);
  if (load != nullptr && load->landing == Landing::l2 && device.l2_bytes == 0) return Fault::field;
  return fits_local_memory(action, device) ? Fault::none : Fault::local_address;
}

}  // namespace

CommandProcessor::CommandProcessor(const DeviceConfig& device, size_t core,
                                   RegisterBlock& registers, MemoryPort& memory, Dma& dma,
                                   Engine& engine, VectorUnit& vector_unit, SimtUnit& simt_unit,
                                   Counters& counters, Timeline* timeline)
    : capabilities_(capabilities_of(device)),
      core_(core),
      queue_depth_(device.queue_depth),
      launch_cycles_(std::llround(device.host.launch_us * device.clock_mhz)),
      memory_(memory),
      dma_(dma),
      engine_(engine),
      vector_unit_(vector_unit),
      simt_unit_(simt_unit),
      counters_(counters),
      ring_(device.dma, core, registers, memory, dma.read_channel(), counters),
      queues_(queue_depth_),
      recorder_(timeline, core, device.clock_mhz) {}

void CommandProcessor::tick(Cycle now) {
  count_cycles(now);
  ticked_at_ = now;
  if (std::exchange(has_passed_barrier_, false)) vector_unit_.begin_layer();
  ring_.receive(now);
  collect_finished(now);
  if (phase_ == Phase::launching && now >= launched_at_) phase_ = Phase::running;

  if (check_end() <= now) end_check(now);
  if (phase_ == Phase::running) {
    ring_.fetch(now);
    begin_check();
  }
  for (const Queue queue : kQueues) {
    while (start_next(queue, now)) {
    }
  }
  ring_.send(now);
  if (phase_ == Phase::running) check_for_deadlock();
  cause_ = stall_cause();
}

Cycle CommandProcessor::next_cycle(Cycle now) const {
  Cycle next = std::min(ring_.next_cycle(), check_end());
  if (phase_ == Phase::launching) next = std::min(next, launched_at_);
  // These two decide what a cycle counts as.
  for (const Entry* entry : {queues_.next_of_units(), queues_.next(kComputeQueue)}) {
    if (entry != nullptr && !is_queued(entry)) next = std::min(next, entry->queued_at);
  }
  for (const Queue queue : kQueues) {
    if (!finished(queue).empty()) next = std::min(next, finished(queue).front().at);
    const Entry* entry = queues_.next(queue);
    const Cycle offered_at = entry == nullptr ? kNever : queues_.offered_at(*entry);
    if (offered_at > now) next = std::min(next, offered_at);
  }
  return std::max(next, now + 1);
}

/// Nothing has changed since the last tick, so the cycles in between share one cause.
void CommandProcessor::count_cycles(Cycle now) {
  const Cycle from = std::exchange(counted_until_, now);
  if (phase_ == Phase::idle) return;
  counters_.cycles += now - from;
  const Entry* next = queues_.next(kComputeQueue);
  if (queues_.running(kComputeQueue) == 0) {
    count_without_engine(from, now);
  } else if (is_queued(next) && std::holds_alternative<Matmul>(next->command.action)) {
    // Bubbles may lie anywhere in a range, so the vector unit must do the same throughout it.
    const Cycle vector_works_at = from + vector_unit_.paused_cycles(from, now);
    count_bubbles(from, vector_works_at);
    count_bubbles(vector_works_at, now);
  }
}

void CommandProcessor::count_bubbles(Cycle from, Cycle to) {
  if (from == to) return;
  const Cycle bubbles = engine_.starved_cycles(from, to);
  counters_.compute_cycles -= bubbles;
  count_without_engine(to - bubbles, to);
}

void CommandProcessor::count_without_engine(Cycle from, Cycle to) {
  if (queues_.running(kVectorQueue) == 0) {
    const Counter cause = awaits_stores_ ? &Counters::stall_store : cause_;
    counters_.*cause += to - from;
    return recorder_.stall(cause, from, to);
  }
  const Cycle paused = vector_unit_.paused_cycles(from, to);
  counters_.stall_sram += paused;
  counters_.compute_cycles += to - from - paused;
  counters_.vector_cycles += to - from - paused;
}

CommandProcessor::Counter CommandProcessor::stall_cause() const {
  if (phase_ == Phase::launching) return &Counters::stall_launch;
  const Entry* next = queues_.next_of_units();
  if (!is_queued(next)) return &Counters::stall_command;
  const std::optional<Queue> awaited = queues_.awaited(*next);
  // A command on its way to its unit still counts as waiting for what it did.
  if (!awaited) return queues_.offered_at(*next) > ticked_at_ ? cause_ : &Counters::stall_barrier;
  return std::array{&Counters::stall_load, &Counters::stall_drain, &Counters::stall_store,
                    &Counters::stall_drain}[*awaited];
}

bool CommandProcessor::needs_coordinator() const {
  return phase_ == Phase::idle ? has_work() : phase_ == Phase::stopping || barrier() != nullptr;
}

void CommandProcessor::begin_submission(Cycle first_cycle, uint64_t dma_limit) {
  phase_ = Phase::launching;
  recorder_.mark(first_cycle);
  counted_until_ = first_cycle;
  launched_at_ = first_cycle + launch_cycles_;
  checked_at_ = launched_at_;
  queues_ = CommandQueues(queue_depth_);
  cause_ = &Counters::stall_launch;
  dma_.begin_submission(core_, dma_limit);
  vector_unit_.begin_submission();
  has_last_barrier_ = false;
  layer_ = 0;
  clipped_by_layer_.clear();
  fault_ = {};
}

const Barrier* CommandProcessor::barrier() const {
  const Entry* next = queues_.next(kComputeQueue);
  if (phase_ != Phase::running || next == nullptr || queues_.offered_at(*next) > ticked_at_)
    return nullptr;
  return std::get_if<Barrier>(&next->command.action);
}

void CommandProcessor::pass_barrier(Cycle now) {
  count_cycles(now);
  memory_.count_cycles(now);
  const Barrier passed = *barrier();
  queues_.start(kComputeQueue, now);
  queues_.finish(kComputeQueue, now);
  cause_ = &Counters::stall_command;  // For a command that waited for nothing else.
  cause_ = stall_cause();
  if (passed.within_layer) return;
  if (const auto clipped = clipped_by_layer_.extract(layer_++))
    counters_.clipped_values += clipped.mapped();
  if (passed.last) phase_ = Phase::idle;
  recorder_.mark(now);
  engine_.end_layer();
  has_passed_barrier_ = phase_ != Phase::idle;
}

void CommandProcessor::await_stores(bool awaits, Cycle now) {
  count_cycles(now);
  awaits_stores_ = awaits;
}

void CommandProcessor::refuse_barrier(Fault cause) {
  stop({cause, tag(queues_.next(kComputeQueue))});
}

FaultReport CommandProcessor::abandon_submission() {
  ring_.buffer().clear();
  is_checking_ = false;
  phase_ = Phase::idle;
  return fault_;
}

void CommandProcessor::collect_finished(Cycle now) {
  for (const Queue queue : kQueues) {
    for (Completions& done = finished(queue); !done.empty() && done.front().at <= now;
         done.pop_front()) {
      const Entry entry = queues_.finish(queue, now);
      if (const auto* matmul = std::get_if<Matmul>(&entry.command.action))
        counters_.macs -= matmul->hidden_macs;
      if (done.front().clipped > 0) clipped_by_layer_[entry.layer] += done.front().clipped;
      recorder_.command(entry.command.action, entry.started_at, now);
      if (done.front().fault != Fault::none) stop({done.front().fault, tag(&entry)});
    }
  }
}

void CommandProcessor::begin_check() {
  if (is_checking_ || has_last_barrier_ || ring_.buffer().empty()) return;
  const auto& [descriptor, last_beat_at] = ring_.buffer().front();
  const auto* command = std::get_if<Command>(&descriptor);
  checked_at_ = std::max(checked_at_, last_beat_at + kBufferCycles) +
                (command != nullptr ? check_cycles(command->action) : kShortestCheckCycles);
  is_checking_ = true;
}

Cycle CommandProcessor::check_end() const {
  if (phase_ != Phase::running || !is_checking_) return kNever;
  const auto* command = std::get_if<Command>(&ring_.buffer().front().descriptor);
  return std::max(checked_at_, command != nullptr ? queues_.room_at(queue_of(command->action)) : 0);
}

void CommandProcessor::end_check(Cycle now) {
  const RingReader::Decoded& descriptor = ring_.buffer().front().descriptor;
  if (const Fault* fault = std::get_if<Fault>(&descriptor))
    return stop({*fault, tag(queues_.pushed())});
  const auto& command = std::get<Command>(descriptor);
  if (const Fault fault = fault_in(command.action, capabilities_); fault != Fault::none)
    return stop({fault, tag(queues_.pushed(), opcode_of(command.action))});
  has_last_barrier_ = command.action == Action(Barrier{.last = true});
  queues_.push(command, now);
  ring_.buffer().pop_front();
  checked_at_ = now;
  is_checking_ = false;
}

bool CommandProcessor::start_next(Queue queue, Cycle now) {
  const Entry* entry = queues_.next(queue);
  if (phase_ != Phase::running || entry == nullptr || queues_.offered_at(*entry) > now)
    return false;
  if (std::holds_alternative<Barrier>(entry->command.action)) return false;
  if (const Entry* other = queues_.racing(*entry)) {
    stop({Fault::hazard, tag(entry), tag(other)});
    return false;
  }
  queues_.start(queue, now);
  std::visit(
      [&]<typename Kind>(const Kind& held) {
        if constexpr (std::is_same_v<Kind, Matmul>) {
          engine_.start(held, now);
        } else if constexpr (std::is_same_v<Kind, Vector> || std::is_same_v<Kind, VectorCode> ||
                             std::is_same_v<Kind, Convolve>) {
          vector_unit_.start(held, now);
        } else if constexpr (std::is_same_v<Kind, Launch>) {
          simt_unit_.start(held, now);
        } else if constexpr (!std::is_same_v<Kind, Barrier>) {
          dma_.start(held, now);
        }
      },
      entry->command.action);
  return true;
}

/// Stuck for good: nothing runs, every queue's next command waits, and no other can be queued.
void CommandProcessor::check_for_deadlock() {
  const bool is_blocked = has_last_barrier_ || (is_checking_ && check_end() == kNever);
  if (!is_blocked || queues_.any_running()) return;

  const Entry* oldest = nullptr;
  for (const Queue queue : kQueues) {
    const Entry* entry = queues_.next(queue);
    if (entry == nullptr) continue;
    if (!queues_.awaited(*entry)) return;  // It is about to start, or to be passed.
    if (oldest == nullptr || entry->place < oldest->place) oldest = entry;
  }
  if (oldest == nullptr) return;
  const Entry* blocker = queues_.next(*queues_.awaited(*oldest));
  stop({Fault::deadlock, tag(oldest), tag(blocker == oldest ? nullptr : blocker)});
}

void CommandProcessor::stop(const FaultReport& report) {
  if (phase_ != Phase::stopping) fault_ = report;
  phase_ = Phase::stopping;
  simt_unit_.cancel();
}

Completions& CommandProcessor::finished(Queue queue) const {
  if (queue == kComputeQueue) return engine_.finished();
  if (queue == kVectorQueue) return vector_unit_.finished();
  return queue == kLoadQueue ? dma_.finished_loads() : dma_.finished_stores();
}

}  // namespace systole
