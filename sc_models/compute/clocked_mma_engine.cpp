#include "sc_models/compute/clocked_mma_engine.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sc_models/compute/array_pins.h"

namespace systole {
namespace {

SramPort::Block block_of_sums(const Matmul& matmul) {
  return {matmul.sums, footprint_of(matmul).written.bytes};
}

}  // namespace

ClockedMmaEngine::ClockedMmaEngine(const sc_core::sc_module_name& name,
                                   const EngineContext& context, UnitFactory make_unit)
    : Engine(name, context),
      config_(context.device.mma),
      counters_(context.counters),
      pace_(context.device, context.counters),
      make_unit_(std::move(make_unit)) {}

void ClockedMmaEngine::start(const Matmul& matmul, Cycle now) {
  require_lanes_for(config_.arithmetic, matmul.arithmetic());
  if (!unit_) {
    shape_ = mma_shape(config_.macs_per_cycle);
    part_slots_ = MmaPace::kFragmentSlots * shape_.lanes() / fragment::kRows / fragment::kCols;
    in_ = MmaInputs(shape_);
    unit_ = make_unit_();
  }
  Job job{matmul, MmaParts(matmul, shape_), pace_.admit(matmul), now};
  job.sums = job.work.awaits == MmaPace::Awaits::last_step && !jobs_.empty()
                 ? jobs_.back().sums
                 : std::make_shared<Sums>(Sums{.back_at = std::vector<Slots>(job.parts.count())});
  jobs_.push_back(std::move(job));
}

Cycle ClockedMmaEngine::tick(Cycle now) {
  if (jobs_.empty()) {
    if (now >= done_at_[0]) return kNever;
    ++counters_.stall_drain;  // The last sums are being written back.
    return now + 1;
  }
  ++counters_.compute_cycles;  // Until a job knows how long it has waited.
  working_until_ = now + 1;
  const bool gives = out_.out_valid;
  if (gives) collect(now);
  if (!in_.in_valid) fill_beat(now);

  const bool takes = unit_->settle(in_).in_ready && in_.in_valid;
  out_ = unit_->clock(in_);
  if (takes) in_.in_valid = false;
  if (in_.in_valid) issued_ += pace_.slots(1);  // All that follows is a cycle later too.
  watch_for_a_hang(gives || takes || beats_.empty(), now);
  return now + 1;
}

Cycle ClockedMmaEngine::starved_cycles(Cycle from, Cycle to) const {
  if (fed_jobs_ < jobs_.size()) return 0;
  from = std::max(from, pace_.begun_cycles(issued_));
  to = std::min(to, working_until_);
  return to - std::min(from, to);
}

/// When the job that is next to be fed may begin, if it waits for an earlier one to finish.
ClockedMmaEngine::Slots ClockedMmaEngine::after_awaited(const Job& job) const {
  using Awaits = MmaPace::Awaits;
  const Awaits awaits = job.work.awaits;
  if (job.fed > 0 || awaits == Awaits::nothing || awaits == Awaits::last_step) return 0;
  const size_t between = awaits == Awaits::the_last ? 0 : 1;
  if (fed_jobs_ > between) return kNotBack;
  return pace_.filled_after(done_at_[between - fed_jobs_]);
}

/// Nothing while its sums are on their way.
std::optional<ClockedMmaEngine::Slots> ClockedMmaEngine::next_start(const Job& job) const {
  const size_t part = job.fed % job.parts.count();
  const Slots awaited_at = after_awaited(job);
  if (job.sums->back_at[part] == kNotBack || awaited_at == kNotBack) return std::nullopt;
  const Slots fed_at =
      std::max({issued_, job.filled_at.value(), awaited_at}) + (part == 0 ? job.work.gap : 0);
  return std::max(fed_at, job.sums->back_at[part]) + pace_.slots(job.fed == 0 ? job.work.pause : 0);
}

void ClockedMmaEngine::fill_beat(Cycle now) {
  Beat beat{now};
  while (fed_jobs_ < jobs_.size() && beat.starts.size() < shape_.ways) {
    Job& job = jobs_[fed_jobs_];
    if (!job.filled_at) {
      job.filled_at = pace_.fill(job.arrived_at, issued_);
      job.filling = *job.filled_at - std::max(issued_, pace_.slots(job.arrived_at));
    }
    const std::optional<Slots> start = next_start(job);
    if (!start || *start + part_slots_ > pace_.slots(now + 1)) break;
    feed(job, *start, in_.parts[beat.starts.size()]);
    beat.starts.push_back(*start);
  }
  if (beat.starts.empty()) return;
  for (size_t way = beat.starts.size(); way < shape_.ways; ++way)
    std::ranges::fill(in_.parts[way].row_valid, 0);
  in_.in_valid = true;
  beats_.push_back(std::move(beat));
}

void ClockedMmaEngine::feed(Job& job, Slots start, MmaPart& pins) {
  Sums& sums = *job.sums;
  if (job.fed == 0) read_operands(job.matmul, operands_);
  if (sums.values.empty()) {
    sums.values.resize(block_of_sums(job.matmul).row_bytes / kSumBytes);
    if (job.matmul.start != Start::zero) sram().read(block_of_sums(job.matmul), sums.values.data());
  }
  const size_t part = job.fed % job.parts.count();
  job.parts.drive(part, job.fed / job.parts.count(), operands_.a, operands_.b, sums.values, pins);
  sums.back_at[part] = kNotBack;
  job.waited += start - std::max(issued_, pace_.slots(job.arrived_at));
  issued_ = start + part_slots_;
  if (++job.fed < job.total_parts()) return;

  ++fed_jobs_;
  counters_.compute_cycles -= pace_.count_stalls(job.work, job.filling, job.waited);
}

void ClockedMmaEngine::collect(Cycle now) {
  if (beats_.size() <= (in_.in_valid ? 1U : 0U))
    throw ArrayError(fmt::format("in cycle {} the MMA unit gave results for no beat", now));
  const Beat& beat = beats_.front();
  for (size_t way = 0; way < beat.starts.size(); ++way) {
    Job& job = jobs_.front();
    Sums& sums = *job.sums;
    const size_t part = job.collected % job.parts.count();
    job.parts.collect(part, std::span(out_.out).subspan(way * shape_.lanes()), sums.values);
    sums.back_at[part] = beat.starts[way] + pace_.slots(now - beat.offered_at);
    if (++job.collected < job.total_parts()) continue;

    sram().write(block_of_sums(job.matmul), sums.values.data());
    done_at_ = {now + 1 + pace_.write_back_cycles(), done_at_[0]};
    finished().push_back({done_at_[0]});
    jobs_.pop_front();
    --fed_jobs_;
  }
  beats_.pop_front();
}

void ClockedMmaEngine::watch_for_a_hang(bool moves, Cycle now) {
  quiet_cycles_ = moves ? 0 : quiet_cycles_ + 1;
  // A sound unit is never quiet for longer than its pipeline. Leave room for deeper ones.
  if (quiet_cycles_ < 1000 + 8 * config_.pipeline_cycles) return;
  throw ArrayError(
      fmt::format("time-out in cycle {}: for {} cycles the MMA unit has given no result{}", now,
                  quiet_cycles_, in_.in_valid ? " and taken no beat" : ""));
}

}  // namespace systole
