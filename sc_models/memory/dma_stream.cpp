#include "sc_models/memory/dma_stream.h"

#include <algorithm>
#include <utility>

#include "sc_models/spec/core_timing.h"
#include "sc_models/spec/stripes.h"

namespace systole {
namespace {

uint32_t memory_element_bits(const Store& store) { return store.element_bits(); }
uint32_t memory_element_bits(const auto& load) { return load.element_bits; }

const RowPattern& pattern_of(const auto& transfer) { return transfer.pattern; }
const RowPattern& pattern_of(const Gather& /*gather*/) {
  static constexpr RowPattern kPlain;
  return kPlain;
}

Caching caching_of(const Load& load) {
  return load.landing == Landing::l2 ? Caching::prefetch : Caching::usual;
}
Caching caching_of(const Gather& /*gather*/) { return Caching::usual; }
Caching caching_of(const Store& store) { return store.scratch ? Caching::scratch : Caching::usual; }

/// Calls `visit(address, offset in the buffer, bytes)` for each run.
void for_each_byte_run(const Runs& runs, const auto& visit) {
  const auto element_bytes = static_cast<uint32_t>(row_bytes(runs.element_bits, 1));
  for (const ElementRun& elements : runs.present) {
    const ByteRun run = elements.bytes(runs.element_bits);
    visit(run.address, elements.at * element_bytes, run.bytes);
  }
}

}  // namespace

Cycle DmaBuffer::index_cycles() const {
  return indices == 0 ? 0 : Cycle{indices - 1} * kIndexCycles;
}

DmaStream::DmaStream(DmaContext& context) : context_(context) {
  for (uint32_t i = 0; i < context.config.bursts_in_flight; ++i) free_at_.push(0);
}

void DmaStream::push(const Transfer& transfer, Cycle now) {
  std::visit(
      [&](const auto& held) {
        const RowPattern& pattern = pattern_of(held);
        const auto walked = as_walked(held);
        jobs_.push_back({walked, Cutter(walked, context_.config.burst_bytes), now,
                         walk_setup_cycles(held), context_.look_up.reserve(pattern, held.rows),
                         pattern.looks_up() && std::holds_alternative<Load>(transfer)});
      },
      transfer);
}

bool DmaStream::can_cut() const {
  if (jobs_.empty() || free_at_.empty()) return false;
  const Job& job = jobs_.front();
  return job.has_begun || !job.awaits_earlier_loads || in_flight_.empty();
}

Cycle DmaStream::first_run_at(const Job& job) const {
  if (job.has_begun) return generator_free_at_;
  const Cycle indices_at = job.awaits_earlier_loads ? latest_finish_ : 0;
  return std::max({job.offered_at, generator_free_at_, indices_at}) + job.setup_cycles;
}

DmaBuffer& DmaStream::cut() {
  Job& job = jobs_.front();
  DmaBuffer& buffer = buffers_.take();
  buffer.transfer = job.transfer;
  buffer.piece = job.cutter.next();
  buffer.answered_at = kNever;
  buffer.ok = true;
  buffer.fault = Fault::none;
  buffer.clipped = 0;
  std::visit(
      [&](const auto& held) {
        const RowPattern& pattern = pattern_of(held);
        const TableRows table = pattern.looks_up() ? context_.look_up.stand_ins(
                                                         pattern, buffer.piece, job.first_stand_in)
                                                   : TableRows();
        buffer.indices = static_cast<uint32_t>(table.size());
        buffer.on_chip = held.on_chip;
        buffer.runs.restart(memory_element_bits(held));
        buffer.runs.begin_beats = held.on_chip && !std::holds_alternative<Store>(job.transfer);
        add_runs(held, buffer.piece, table, buffer.runs);
        buffer.steps = context_.steps.of(held, buffer.piece, buffer.runs);
      },
      buffer.transfer);
  describe_transaction(buffer);

  buffer.first_step_at =
      std::max(free_at_.front(), first_run_at(job) + (buffer.indices > 0 ? kIndexCycles : 0));
  buffer.begins_command = !std::exchange(job.has_begun, true);
  buffer.ends_command = job.cutter.done();
  if (buffer.ends_command) jobs_.pop_front();
  free_at_.remove(0);
  in_flight_.push(&buffer);
  return buffer;
}

void DmaStream::describe_transaction(DmaBuffer& buffer) const {
  const bool writes = std::holds_alternative<Store>(buffer.transfer);
  const Piece& piece = buffer.piece;
  buffer.data.resize(size_t{piece.rows} * piece.cols * row_bytes(buffer.runs.element_bits, 1));
  if (buffer.indices > 0) {
    buffer.stand_in.resize(buffer.data.size());
    buffer.burst.begin(tlm::TLM_READ_COMMAND, buffer.stand_in.data(), /*timing_only=*/true);
    if (writes) buffer.burst.time_as_write();
  } else {
    const Caching caching =
        std::visit([](const auto& held) { return caching_of(held); }, buffer.transfer);
    buffer.burst.begin(writes ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND, buffer.data.data(),
                       context_.timing_only || caching == Caching::prefetch);
    buffer.burst.set_caching(caching);
  }
  for_each_byte_run(buffer.runs, [&](uint64_t address, uint32_t offset, uint32_t bytes) {
    buffer.burst.add(address, offset, bytes);
  });
}

void DmaStream::look_up_rows(DmaBuffer& buffer) {
  if (context_.timing_only) return;
  buffer.runs.present.clear();
  std::visit(
      [&](const auto& held) {
        const TableRows table =
            context_.look_up.real_rows(pattern_of(held), buffer.piece, context_.sram);
        if (table.empty()) {
          buffer.fault = Fault::index;
        } else {
          add_runs(held, buffer.piece, table, buffer.runs);
        }
      },
      buffer.transfer);
}

void DmaStream::move_by_debug(DmaBuffer& buffer, tlm::tlm_command command) {
  if (context_.timing_only) return;
  for_each_byte_run(buffer.runs, [&](uint64_t address, uint32_t offset, uint32_t bytes) {
    if (!context_.memory.debug(command, address, {&buffer.data[offset], bytes}))
      buffer.fault = Fault::memory;
  });
}

void DmaStream::count(const DmaBuffer& buffer, uint64_t& off_chip_bytes, uint64_t& bus_cycles) {
  const auto& [bus, filling, moving, local_bytes] = buffer.steps;
  const uint64_t address =
      std::visit([](const auto& held) { return held.address; }, buffer.transfer);
  Counters& counters = context_.counters;
  (buffer.on_chip || is_striped(address) ? counters.on_chip_bytes : off_chip_bytes) +=
      buffer.burst.bytes();
  bus_cycles += bus.beats;
  counters.bank_busy_cycles += buffer.indices + filling.reads + moving.reads + moving.writes;
  counters.bank_bytes +=
      buffer.indices * sizeof(int32_t) + local_bytes + (buffer.on_chip ? buffer.burst.bytes() : 0);
}

void DmaStream::retire(Cycle free_at, Cycle finish_at) {
  DmaBuffer& buffer = *in_flight_.front();
  command_.at = finish_at;
  command_.clipped += buffer.clipped;
  if (command_.fault == Fault::none) command_.fault = buffer.ok ? buffer.fault : Fault::memory;
  if (buffer.ends_command) {
    finished_.push_back(std::exchange(command_, {}));
    latest_finish_ = finish_at;
  }
  in_flight_.remove(0);
  free_at_.push(free_at);
  buffers_.give_back(buffer);
}

}  // namespace systole
