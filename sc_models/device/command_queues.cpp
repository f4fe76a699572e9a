#include "sc_models/device/command_queues.h"

#include <algorithm>
#include <utility>

#include "sc_models/spec/core_timing.h"

namespace systole {

void CommandQueues::push(const Command& command, Cycle now) {
  const Queue queue = queue_of(command.action);
  Entry entry{command, pushed_++, footprint_of(command.action), layer_, now + kCompareCycles};
  const auto wait_for = [&](Queue other, uint32_t count) {
    entry.command.after[other] = std::max(entry.command.after[other], count);
  };
  const auto* barrier = std::get_if<Barrier>(&command.action);
  const bool is_launch = std::holds_alternative<Launch>(command.action);
  if (barrier != nullptr) {
    if (!barrier->within_layer) ++layer_;
    for (const Queue other : kQueues) wait_for(other, lanes_[other].pushed());
    through_barrier_ = lanes_[kComputeQueue].pushed() + 1;
  } else if (is_launch) {  // A kernel needs the vector unit's lanes and the MMA unit.
    for (const Queue other : {kComputeQueue, kVectorQueue}) wait_for(other, lanes_[other].pushed());
    through_launch_ = lanes_[kComputeQueue].pushed() + 1;
  } else if (const auto* matmul = std::get_if<Matmul>(&command.action)) {  // Engines take turns.
    const bool is_new = std::exchange(engine_, matmul->unit) != matmul->unit;
    wait_for(queue, is_new ? lanes_[queue].pushed() : std::max(through_barrier_, through_launch_));
  } else if (queue == kVectorQueue) {
    wait_for(queue, lanes_[queue].pushed());
    wait_for(kComputeQueue, std::max(through_barrier_, through_launch_));
  } else if (const auto* store = std::get_if<Store>(&command.action)) {
    entry.layer += store->ahead;
    wait_for(kComputeQueue, through_barrier_);
  }
  lanes_[queue].entries.push(entry);
}

const CommandQueues::Entry* CommandQueues::next(Queue queue) const {
  const Lane& lane = lanes_[queue];
  return lane.running < lane.entries.size() ? &lane.entries[lane.running] : nullptr;
}

const CommandQueues::Entry* CommandQueues::next_of_units() const {
  const Entry* compute = next(kComputeQueue);
  const Entry* vector = next(kVectorQueue);
  return vector == nullptr || (compute != nullptr && compute->place < vector->place) ? compute
                                                                                     : vector;
}

std::optional<Queue> CommandQueues::awaited(const Entry& entry) const {
  for (const Queue queue : kQueues) {
    if (lanes_[queue].finished < entry.command.after[queue]) return queue;
  }
  return std::nullopt;
}

Cycle CommandQueues::offered_at(const Entry& entry) const {
  Cycle ready_at = entry.queued_at;
  for (const Queue queue : kQueues) {
    const Lane& lane = lanes_[queue];
    if (lane.finished < entry.command.after[queue]) return kNever;
    const uint32_t since = lane.finished - entry.command.after[queue];
    const Fifo<Cycle>& finishes = lane.latest_finishes;
    if (since < finishes.size())
      ready_at = std::max(ready_at, finishes[finishes.size() - 1 - since]);
  }
  return ready_at + kStartCycles;
}

const CommandQueues::Entry* CommandQueues::racing(const Entry& entry) const {
  for (const Queue queue : kQueues) {
    const bool own = queue == queue_of(entry.command.action);
    if (own && queue == kLoadQueue) continue;
    const Fifo<Entry>& entries = lanes_[queue].entries;
    for (uint32_t i = 0; i < entries.size(); ++i) {
      const Entry& other = entries[i];
      if (other.place >= entry.place) break;
      // A queue keeps its order, but a MATMUL reads its operands before the last one has written.
      if (own ? entry.footprint.reads(other.footprint.written)
              : entry.footprint.conflicts_with(other.footprint)) {
        return &other;
      }
    }
  }
  return nullptr;
}

bool CommandQueues::any_running() const {
  return std::ranges::any_of(lanes_, [](const Lane& lane) { return lane.running > 0; });
}

CommandQueues::Entry CommandQueues::finish(Queue queue, Cycle now) {
  Lane& lane = lanes_[queue];
  if (lane.entries.size() == depth_) lane.room_at = now + kStartCycles;
  lane.latest_finishes.push(now);
  while (lane.latest_finishes.front() + kStartCycles < now) lane.latest_finishes.remove(0);
  const Entry entry = lane.entries.front();
  lane.entries.remove(0);
  --lane.running;
  ++lane.finished;
  return entry;
}

}  // namespace systole
