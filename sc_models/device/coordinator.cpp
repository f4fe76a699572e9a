#include "sc_models/device/coordinator.h"

#include <algorithm>
#include <utility>

namespace systole {

Coordinator::Coordinator(Scheduler& scheduler, RegisterBlock& registers, CounterBlock& counters,
                         Dispatcher& dispatcher, std::deque<Core>& cores, L2* l2)
    : alarm_(scheduler, [this](Cycle now) { tick(now); }),
      registers_(registers),
      counters_(counters),
      dispatcher_(dispatcher),
      cores_(cores),
      l2_(l2) {
  registers_.on_write = [this](size_t core, Cycle now) {
    cores_[core].wake_at(now);
    alarm_.wake_at(now);
  };
  if (l2_ != nullptr) l2_->on_written = [this](Cycle now) { alarm_.wake_at(now); };
  for (size_t core = 0; core < cores_.size(); ++core) {
    cores_[core].call_coordinator = [this, core](Cycle now) {
      note_fault(core);
      alarm_.wake_at(now);
    };
  }
}

void Coordinator::note_fault(size_t core) {
  if (!faulted_core_ && cores_[core].commands().has_fault()) faulted_core_ = core;
}

void Coordinator::tick(Cycle now) {
  if (registers_.status() == Status::idle) return begin_submission(now);
  if (registers_.status() == Status::faulted) return;
  if (!faulted_core_ && !registers_.reset_requested()) pass_barrier(now);
  if (faulted_core_ || registers_.reset_requested()) stop(now);
}

void Coordinator::begin_submission(Cycle now) {
  const uint64_t limit = registers_.core_limit();
  active_.clear();
  for (Core& core : cores_) {
    if (limit == 0 || active_.size() < limit) active_.push_back(&core);
  }
  if (std::ranges::none_of(active_, [](Core* core) { return core->commands().has_work(); })) return;
  registers_.begin_submission();
  counters_.take();
  at_barrier_ = 0;
  faulted_core_.reset();
  // The host writes the memory behind the L2's back.
  if (!std::exchange(keeps_l2_, false) && l2_ != nullptr) l2_->invalidate();
  for (Core* core : active_) {
    core->commands().begin_submission(now + 1, registers_.dma_limit());
    core->wake_at(now + 1);
  }
}

void Coordinator::pass_barrier(Cycle now) {
  const auto barrier_of = [&](size_t core) { return cores_[core].commands().barrier(); };
  for (; at_barrier_ < active_.size(); ++at_barrier_) {
    if (barrier_of(at_barrier_) == nullptr) return;
    if (*barrier_of(at_barrier_) != *barrier_of(0)) {
      cores_[at_barrier_].commands().refuse_barrier(Fault::deadlock);
      return note_fault(at_barrier_);
    }
  }
  const auto [last, within_layer] = *barrier_of(0);
  if (!within_layer && !(has_written_back(now) && registers_.has_space_for_sample())) return;
  if (l2_ != nullptr && l2_->has_lost_writes()) {
    cores_.front().commands().refuse_barrier(Fault::memory);
    return note_fault(0);
  }

  at_barrier_ = 0;
  for (Core* core : active_) {
    core->commands().pass_barrier(now);
    if (!last || core->commands().has_work()) core->wake_at(now + 1);
  }
  if (within_layer) return;
  dispatcher_.close();
  registers_.push_sample(take_sample());
  if (last) registers_.end_submission({});
}

Counters Coordinator::take_sample() {
  const Counters& first = counters_.of_core(0);
  for (size_t core = active_.size(); core < cores_.size(); ++core) {
    counters_.of_core(core) = {.cycles = first.cycles,
                               .stall_launch = first.stall_launch,
                               .stall_barrier = first.cycles - first.stall_launch};
  }
  return counters_.take();
}

bool Coordinator::has_written_back(Cycle now) {
  const bool is_written = l2_ == nullptr || l2_->write_back_results(now);
  if (std::exchange(awaits_l2_, !is_written) == is_written) {
    for (Core* core : active_) core->commands().await_stores(awaits_l2_, now);
  }
  return is_written;
}

/// The submission ends once the commands that have started have.
void Coordinator::stop(Cycle now) {
  for (Core* core : active_) core->commands().stop();
  if (!std::ranges::all_of(active_, [](Core* core) { return core->commands().is_quiet(); })) return;
  if (!has_written_back(now)) return;
  FaultReport first;
  for (size_t core = 0; core < active_.size(); ++core) {
    const FaultReport report = cores_[core].commands().abandon_submission();
    if (core == faulted_core_) first = {report.fault, report.command, report.other, core};
  }
  dispatcher_.close();
  registers_.end_submission(first);
}

}  // namespace systole
