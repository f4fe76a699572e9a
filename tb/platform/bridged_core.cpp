#include "tb/platform/bridged_core.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "sc_models/base/arithmetic.h"

namespace systole {
namespace {

constexpr Cycle kProgressCycles = 4096;

bool has_ended(uint64_t status) { return status != static_cast<uint64_t>(Status::running); }
bool is_some(uint64_t count) { return count > 0; }

/// Narrow ports hold a tile back, with nothing to show for it, for as long as its bytes take. It
/// may read all of local memory, and write it.
Cycle longest_pause_cycles(const SramConfig& sram) {
  if (sram.engine_bytes_per_cycle == 0) return 0;
  return 2 * kKiB * (uint64_t{sram.kib} + sram.acc_kib) / sram.engine_bytes_per_cycle;
}

}  // namespace

BridgedCore::BridgedCore(const StandInContext& context, std::unique_ptr<RtlCore> rtl, Unit engine,
                         std::shared_ptr<HangWatch> watch)
    : core_(context.core.core),
      counters_(context.core.counters),
      device_registers_(context.registers),
      memory_(context.memory),
      launch_cycles_(
          std::llround(context.core.device.host.launch_us * context.core.device.clock_mhz)),
      longest_pause_cycles_(longest_pause_cycles(context.core.device.sram)),
      // The MMA unit counts a MATMUL's bytes and MACs as it begins.
      engine_work_(engine == Unit::mma ? offsetof(Counters, compute_cycles)
                                       : offsetof(Counters, engine_bytes)),
      watch_(std::move(watch)),
      rtl_(std::move(rtl)),
      axi_(rtl_->memory(), memory_, context.core.timing_only),
      vector_(*rtl_, context.core) {
  rtl_->strap(capabilities_of(context.core.device), launch_cycles_);
  registers_.write(reg::kIrqEnable, irq::kRingSpace);
}

Cycle BridgedCore::tick(Cycle now) {
  write_on_registers();
  if (!is_running_) {
    serve_registers(now);
    return axi_.is_idle() ? kNever : now + 1;
  }
  step(now);
  if (pins_.stopping.is_high() && !pins_.stop.is_high()) has_fault_ = true;
  barrier_.reset();
  if (pins_.barrier.is_high())
    barrier_ = {pins_.barrier_last.is_high(), pins_.barrier_within_layer.is_high()};

  if (rtl_->interrupts() && !registers_.is_busy()) serve_interrupt();
  if (now % kProgressCycles == 0) read_progress(now);
  if (vector_.is_busy() || axi_.awaits_memory(now) || pins_.awaits_stores.is_high())
    watch_->note_work(now);
  if (!barrier_) watch_->check(core_, now);
  return now + 1;
}

void BridgedCore::step(Cycle now) {
  rtl_->settle();
  if (axi_.observe()) watch_->note_work(now);
  vector_.observe(driven_cycle_);
  rtl_->clock();

  driven_cycle_ = now;
  pins_.end_pulses();
  axi_.drive(now);
  vector_.drive(now);
}

void BridgedCore::serve_registers(Cycle now) {
  constexpr int kCyclesToSee = 4;
  if (!registers_.is_busy()) return step(now);
  while (registers_.is_busy()) step(now);
  for (int cycle = 0; cycle < kCyclesToSee; ++cycle) step(now);
}

void BridgedCore::write_on_registers() {
  if (is_stale()) {
    resets_ = device_registers_.resets();
    ring_.tail = 0;
    registers_.write(reg::kReset, 1);
  }
  const RingRegisters& ring = device_registers_.ring(core_);
  const auto follow = [&](uint64_t offset, uint64_t RingRegisters::*field) {
    if (std::exchange(ring_.*field, ring.*field) != ring.*field)
      registers_.write(offset, ring.*field);
  };
  follow(reg::kRingBase, &RingRegisters::base);
  follow(reg::kRingEntries, &RingRegisters::entries);
  follow(reg::kDoorbell, &RingRegisters::tail);
}

void BridgedCore::read_head() {
  registers_.read(reg::kRingHead, [this, resets = resets_](uint64_t head) {
    const uint64_t known = device_registers_.ring(core_).head;
    if (head > known && resets == device_registers_.resets())
      device_registers_.advance_head(core_, head - known);
  });
}

void BridgedCore::serve_interrupt() {
  registers_.write(reg::kIrqStatus, irq::kRingSpace);
  read_head();
}

/// Of the running counts, the host gets only the MACs, for its progress bar.
void BridgedCore::read_progress(Cycle now) {
  const auto work = std::make_shared<uint64_t>();
  for (const size_t offset : {engine_work_, offsetof(Counters, bank_bytes)})
    registers_.read(reg::kCounters + offset, [work](uint64_t count) { *work += count; });
  registers_.read(reg::kCounters + offsetof(Counters, macs),
                  [this, work, now, samples = samples_](uint64_t macs) {
                    *work += macs;
                    if (std::exchange(work_, *work) != *work)
                      watch_->note_work(now + longest_pause_cycles_);
                    if (samples == samples_) counters_.macs = macs;
                  });
}

bool BridgedCore::needs_coordinator() const {
  return is_running_ ? barrier_ || pins_.stopping.is_high() : has_work();
}

bool BridgedCore::has_work() const { return pins_.has_work.is_high() && !is_stale(); }

void BridgedCore::begin_submission(Cycle first_cycle, uint64_t dma_limit) {
  write_on_registers();
  if (std::exchange(dma_limit_, dma_limit) != dma_limit)
    registers_.write(reg::kDmaLimit, dma_limit);
  if (registers_.is_busy()) serve_registers(first_cycle - 1);
  vector_.begin_submission();
  pins_.stop.set(false);
  pins_.begin.set(true);
  is_running_ = true;
  has_fault_ = false;
  watch_->note_work(first_cycle + launch_cycles_);
}

void BridgedCore::pass_barrier(Cycle now) {
  const Barrier passed = *std::exchange(barrier_, std::nullopt);
  pins_.pass.set(true);
  watch_->note_work(now);
  if (passed.within_layer) return;

  memory_.count_cycles(now);
  counters_.macs = 0;
  ++samples_;
  registers_.await(reg::kSamples, is_some);
  rtl_->look_ahead([&] {
    for (size_t i = 0; i < kCounterFields.size(); ++i) {
      registers_.read(reg::kCounters + i * kRegisterBytes,
                      [this, i](uint64_t count) { counters_.*kCounterFields[i].member += count; });
    }
    read_head();
  });
  registers_.write(reg::kSamplePop, 1);
  passed.last ? end_submission() : vector_.begin_layer(now);
}

void BridgedCore::refuse_barrier(Fault cause) {
  pins_.refusal.set_value(static_cast<uint64_t>(cause));
  barrier_.reset();
  has_fault_ = true;
}

FaultReport BridgedCore::abandon_submission() {
  pins_.abandon.set(true);
  end_submission();
  FaultReport report;
  rtl_->look_ahead([&] {
    registers_.read(reg::kFault, [&](uint64_t code) { report.fault = static_cast<Fault>(code); });
    registers_.read(reg::kFaultCommand, [&](uint64_t tag) { report.command = tag; });
    registers_.read(reg::kFaultOther, [&](uint64_t tag) { report.other = tag; });
    read_head();
  });
  return report;
}

void BridgedCore::end_submission() {
  registers_.await(reg::kStatus, has_ended);
  barrier_.reset();
  is_running_ = false;
}

}  // namespace systole
