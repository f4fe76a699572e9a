#include "sc_models/simt/pipeline.h"

#include <algorithm>

#include "sc_models/simt/barriers.h"
#include "sc_models/simt/warp_ops.h"

namespace systole {
namespace {

using ptx::Effect;
using ptx::Pipe;

ptx::Lanes lanes_for(Warp& warp, const ptx::Instruction& instruction) {
  ptx::Lanes lanes{instruction.how, warp.paths.active()};
  if (instruction.guard != ptx::kNoOperand) {
    const uint64_t* guard = warp.lanes_of(instruction.guard);
    LaneMask set = 0;
    for (size_t lane = 0; lane < warp.width; ++lane) set |= (guard[lane] & 1) << lane;
    lanes.mask &= instruction.guard_negated ? ~set : set;
  }
  for (size_t i = 0; i < instruction.result_count; ++i)
    lanes.results[i] = warp.lanes_of(instruction.results[i]);
  for (size_t i = 0; i < instruction.source_count; ++i)
    lanes.sources[i] = warp.lanes_of(instruction.sources[i]);
  return lanes;
}

void set_clock(Warp& warp, Cycle now) {
  for (const auto& [special, operand] : warp.block->grid->program.specials) {
    if (special == ptx::Special::clock) std::fill_n(warp.lanes_of(operand), warp.width, now);
  }
}

}  // namespace

Pipeline::ReadyCycles Pipeline::ready_cycles() const {
  ReadyCycles ready{};
  for (size_t pipe = 0; pipe < pipes_.size(); ++pipe) ready[pipe] = pipes_[pipe].free_at;
  ready[static_cast<size_t>(Pipe::mma)] = mma_.fragment_free_at();
  ready[kGlobalResource] =
      std::max(ready[static_cast<size_t>(Pipe::memory)], coalescer_.accepts_from());
  return ready;
}

Cycle Pipeline::occupy(Resource& resource, uint64_t slots, Cycle now) const {
  if (resource.free_at < now) resource = {now};
  resource.used += slots;
  if (resource.used >= lanes_) {
    resource.free_at += resource.used == lanes_ ? 1 : resource.used / lanes_;
    resource.used = resource.used == lanes_ ? 0 : resource.used % lanes_;
  }
  return std::max(now, resource.free_at - (resource.used == 0 ? 1 : 0));
}

void Pipeline::issue(Warp& warp, Cycle now) {
  RunningGrid& grid = *warp.block->grid;
  const uint32_t pc = warp.paths.pc();
  const ptx::Instruction& instruction = grid.program.instructions[pc];
  const Issue issue{warp, instruction, pc, lanes_for(warp, instruction), grid.counters[pc], now};
  ++issue.counters.issues;
  issue.counters.active_lanes += std::popcount(warp.paths.active());
  if (instruction.reads_clock) set_clock(warp, now);

  const Cycle issued = occupy(port_, warp.width * instruction.row->steps, now);
  warp.fence.reset();
  warp.waits_from = issued + 1;
  warp.fetched = {issued + 1};
  const Readiness results = execute(issue, issued);
  for (const ptx::Operand result : instruction.written()) warp.scoreboard[result] = results;
  if (!warp.paths.can_run()) {
    release_waiting_lanes(warp, config_.exits_reach_barriers, issued + config_.branch_cycles);
  }
  warp.look_ahead();
}

Readiness Pipeline::execute(const Issue& issue, Cycle issued) {
  Paths& paths = issue.warp.paths;
  const LaneMask mask = issue.lanes.mask;
  switch (issue.instruction.row->effect) {
    case Effect::compute:
      return compute(issue, issued);
    case Effect::load:
    case Effect::store:
    case Effect::atomic:
      return access_memory(issue, issued);
    case Effect::warp_barrier:
    case Effect::shuffle:
    case Effect::collective:
    case Effect::mma:
      return synchronise_warp(issue) ? work_across_warp(issue, issued) : Readiness{};
    case Effect::branch:
    case Effect::table_branch:
    case Effect::leave:
      branch(issue, issued);
      break;
    case Effect::block_barrier:
      arrive_at_barrier(issue);
      break;
    case Effect::exit:
      issue.warp.block->live_threads -= std::popcount(mask);
      paths.exit(mask);
      break;
    case Effect::active_mask:
      read_active_mask(issue);
      paths.advance();
      break;
    case Effect::trap:
      if (mask != 0) issue.fail(KernelFault::trap, std::countr_zero(mask));
      [[fallthrough]];
    case Effect::call:
    case Effect::fence:
      paths.advance();
  }
  return {issued + config_.result_cycles};
}

Readiness Pipeline::compute(const Issue& issue, Cycle issued) {
  const ptx::Row& row = *issue.instruction.row;
  row.compute(issue.lanes);
  issue.counters.flops += row.flops * std::popcount(issue.lanes.mask);
  issue.warp.paths.advance();

  const uint64_t width = issue.warp.width;
  if (row.pipe == Pipe::special) {  // Of a sequence, one step is the special function.
    const Cycle done = occupy(row.pipe, width * config_.special_divisor, issue.now);
    return {std::max(issued, done) + config_.special_cycles};
  }
  if (row.pipe == Pipe::fp64) {
    issued =
        std::max(issued, occupy(row.pipe, width * row.steps * config_.fp64_divisor, issue.now));
  }
  return {issued + config_.result_cycles};
}

Readiness Pipeline::access_memory(const Issue& issue, Cycle issued) {
  const Addresses addresses(issue);
  const uint32_t passes = access_core_memories(issue, addresses, config_.banks);
  const uint32_t segments =
      addresses.in(ptx::Space::global) != 0 ? coalescer_.access(issue, addresses) : 0;
  issue.counters.flops += issue.instruction.row->flops * std::popcount(issue.lanes.mask);
  issue.warp.paths.advance();

  if (issue.instruction.pipe != Pipe::memory || passes + segments == 0)
    return {issued + config_.result_cycles};
  const Cycle done = occupy(Pipe::memory, uint64_t{passes + segments} * lanes_, issue.now);
  if (segments > 0) return {kNever, Wait::global};
  return {std::max(issued, done) + config_.shared_cycles, Wait::shared};
}

Readiness Pipeline::work_across_warp(const Issue& issue, Cycle issued) {
  Readiness results{issued + config_.result_cycles};
  const Effect effect = issue.instruction.row->effect;
  if (effect == Effect::shuffle) {
    shuffle(issue);
    results = {std::max(issued, occupy(Pipe::memory, lanes_, issue.now)) + config_.shared_cycles,
               Wait::shared};
  } else if (effect == Effect::collective) {
    collect(issue);
  } else if (effect == Effect::mma) {
    results.at = std::max(issued + 1, multiply_fragments(issue, mma_));
    issue.counters.flops += issue.instruction.row->flops * std::popcount(issue.lanes.mask);
  }
  issue.warp.paths.advance();
  return results;
}

void Pipeline::branch(const Issue& issue, Cycle issued) {
  Paths& paths = issue.warp.paths;
  const std::vector<uint32_t>& targets = issue.instruction.targets;
  const LaneMask taking = issue.lanes.mask;
  if (taking == 0) return paths.advance();
  issue.warp.fetched = {issued + config_.branch_cycles};

  sides_.clear();
  if (taking != paths.active()) sides_.push_back({issue.pc + 1, paths.active() & ~taking});
  if (issue.instruction.row->effect != Effect::table_branch) {
    sides_.push_back({targets.front(), taking});
  } else {
    ptx::for_each_lane(taking, [&](size_t lane) {
      const auto index = static_cast<uint32_t>(issue.lanes.sources[0][lane]);
      if (index >= targets.size()) issue.fail(KernelFault::target, lane);
      auto side = std::ranges::find(sides_, targets[index], &Paths::Side::pc);
      if (side == sides_.end()) side = sides_.insert(side, {targets[index], 0});
      side->mask |= LaneMask{1} << lane;
    });
  }
  if (sides_.size() == 1) return paths.jump(sides_.front().pc);
  paths.diverge(sides_, issue.instruction.reconvergence);
}

}  // namespace systole
