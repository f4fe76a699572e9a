#include "sc_models/memory/dma.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "sc_models/base/arithmetic.h"
#include "sc_models/numerics/packing.h"
#include "sc_models/numerics/strided_copy.h"
#include "sc_models/spec/stripes.h"

namespace systole {
namespace {

using sc_core::sc_time;

/// Where the pieces of a command's dense block lie in the SRAM.
struct LocalBlock {
  uint64_t address;
  uint64_t cols;
  uint32_t element_bits;

  SramPort::Block locate(const Piece& piece) const {
    const uint64_t pitch_bytes = row_bytes(element_bits, cols);
    return {address + piece.row * pitch_bytes + row_bytes(element_bits, piece.col),
            row_bytes(element_bits, piece.cols), piece.rows, pitch_bytes};
  }
};

LocalBlock local_block(const Load& load) {
  return {load.local, load.transpose ? load.rows : load.cols, load.local_element_bits()};
}
LocalBlock local_block(const Gather& gather) {
  return {gather.local, gather.cols, gather.element_bits};
}
LocalBlock local_block(const Store& store) {
  return {store.sums, store.cols, store.local_element_bits()};
}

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

uint32_t add_fp32(uint32_t one, uint32_t other) {
  constexpr uint32_t kNan = 0x7FC00000;
  const float sum = std::bit_cast<float>(one) + std::bit_cast<float>(other);
  return std::isnan(sum) ? kNan : std::bit_cast<uint32_t>(sum);
}

/// Calls `visit(address, offset in the buffer, bytes)` for each run.
void for_each_byte_run(const std::vector<ElementRun>& runs, uint32_t element_bits,
                       const auto& visit) {
  const auto element_bytes = static_cast<uint32_t>(row_bytes(element_bits, 1));
  for (const ElementRun& run : runs) {
    const uint64_t first_byte = run.first * element_bits / 8;
    visit(run.address + first_byte, run.at * element_bytes,
          static_cast<uint32_t>(row_bytes(element_bits, run.first + run.count) - first_byte));
  }
}

}  // namespace

Dma::Dma(const sc_core::sc_module_name& name, const DmaConfig& config, bool timing_only,
         const Clock& clock, MemoryPort& memory, Counters& counters)
    : sc_module(name),
      sram("sram", timing_only),
      config_(config),
      timing_only_(timing_only),
      clock_(clock),
      memory_(memory),
      counters_(counters) {}

void Dma::start(const Load& load) {
  if (load.groups.rows != 0) counters_.scale_operations += uint64_t{load.rows} * load.cols;
  loads_.jobs.push_back({load, Cutter(load, config_.burst_bytes), load.on_chip,
                         look_up_.reserve(load.pattern, load.rows)});
}

void Dma::start(const Gather& gather) {
  loads_.jobs.push_back({gather, Cutter(gather, config_.burst_bytes), gather.on_chip});
}

void Dma::start(const Store& store) {
  const uint64_t scales = (store.scale_cols ? 1U : 0U) + (store.row_run != 0 ? 1U : 0U);
  counters_.scale_operations += scales * store.rows * store.cols;
  stores_.jobs.push_back({store, Cutter(store, config_.burst_bytes), store.on_chip,
                          look_up_.reserve(store.pattern, store.rows)});
}

Cycle Dma::tick(Cycle now) {
  // This order breaks every tie.
  while (store_answer_at() <= now) retire_store(now);
  while (can_cut(loads_) && loads_.jobs.front().on_chip) request_load(now);
  if (load_landing_at() <= now) land_load(now);
  if (store_pickup_at() <= now) pick_up_store(now);
  if (store_request_at() <= now && oldest_unsent_store().on_chip) request_store(now);
  const bool load_waits = load_request_at() <= now;
  if (store_request_at() <= now && (stores_turn_ || !load_waits)) {
    request_store(now);
  } else if (load_waits) {
    request_load(now);
  }
  return std::max(now + 1, std::min({load_request_at(), load_landing_at(), store_pickup_at(),
                                     store_request_at(), store_answer_at()}));
}

Cycle Dma::load_request_at() const {
  if (!can_cut(loads_)) return kNever;
  return loads_.jobs.front().on_chip ? 0 : memory_.free_at();
}

Cycle Dma::load_landing_at() const {
  if (loads_.in_use.empty()) return kNever;
  return std::max(loads_.in_use.front()->answered_at, loads_.bus_free_at);
}

Cycle Dma::store_pickup_at() const { return can_cut(stores_) ? stores_.bus_free_at : kNever; }

Cycle Dma::store_request_at() const {
  if (unsent_stores_.empty()) return kNever;
  const Buffer& buffer = oldest_unsent_store();
  if (unanswered_look_ups_ > 0 && !buffer.looks_up) return kNever;
  return std::max(unsent_stores_.front(), buffer.on_chip ? 0 : memory_.free_at());
}

Cycle Dma::store_answer_at() const {
  const bool any_sent = stores_.in_use.size() > unsent_stores_.size();
  return any_sent ? stores_.in_use.front()->answered_at : kNever;
}

void Dma::request_load(Cycle now) {
  Buffer& buffer = cut(loads_, tlm::TLM_READ_COMMAND);
  if (!timing_only_ && buffer.burst.bytes() < buffer.data.size()) {
    const auto* gather = std::get_if<Gather>(&buffer.transfer);
    std::ranges::fill(buffer.data, static_cast<uint8_t>(gather != nullptr ? gather->padding : 0));
  }
  if (buffer.on_chip) {
    buffer.answered_at = now;
    buffer.ok = true;
    return;
  }
  memory_.send(buffer, now);
  stores_turn_ = true;
}

void Dma::land_load(Cycle now) {
  Buffer& buffer = *loads_.in_use.front();
  if (buffer.caching == Caching::prefetch) return loads_.retire(now + 1);
  sc_time read_time = buffer.on_chip ? sram.access(buffer.burst) : sc_core::SC_ZERO_TIME;
  if (buffer.looks_up) move_looked_up_values(buffer, tlm::TLM_READ_COMMAND);
  read_time = std::max(read_time, reshape(buffer));
  const LocalBlock block =
      std::visit([](const auto& held) { return local_block(held); }, buffer.transfer);
  const Load* load = std::get_if<Load>(&buffer.transfer);
  if (load != nullptr && load->adds()) add_sums(buffer, block.locate(buffer.piece), load->landing);
  const sc_time write_time = sram.write(block.locate(buffer.piece), buffer.data.data());
  count_bytes(buffer, counters_.load_bytes);
  counters_.load_bus_cycles += occupy_bus(loads_, buffer, std::max(read_time, write_time), now);
  loads_.retire(loads_.bus_free_at);
}

void Dma::add_sums(Buffer& buffer, const SramPort::Block& block, Landing landing) {
  sums_.resize(buffer.piece.rows * buffer.piece.cols);
  sram.read(block, sums_.data());
  if (timing_only_) return;
  for (size_t i = 0; i < sums_.size(); ++i) {
    uint32_t addend = 0;
    std::memcpy(&addend, &buffer.data[i * kSumBytes], kSumBytes);
    sums_[i] = landing == Landing::add_fp32 ? add_fp32(sums_[i], addend) : sums_[i] + addend;
  }
  std::memcpy(buffer.data.data(), sums_.data(), buffer.data.size());
}

void Dma::count_bytes(const Buffer& buffer, uint64_t& off_chip_bytes) {
  const uint64_t address =
      std::visit([](const auto& held) { return held.address; }, buffer.transfer);
  (buffer.on_chip || is_striped(address) ? counters_.on_chip_bytes : off_chip_bytes) +=
      buffer.burst.bytes();
}

/// From the runs as they were read, to the piece as it lands.
sc_time Dma::reshape(Buffer& buffer) {
  // A run of nibbles can begin in the middle of a byte, so it is unpacked and packed again.
  const bool has_nibbles = buffer.element_bits == 4 && !timing_only_;
  if (has_nibbles) {
    for (const ElementRun& run : buffer.runs)
      unpack_nibbles(&buffer.data[run.at], run.first % 2, run.count, &buffer.data[run.at]);
  }
  const Load* load = std::get_if<Load>(&buffer.transfer);
  if (load != nullptr && load->transpose) transpose(buffer);
  const Piece& piece = buffer.piece;
  if (load != nullptr && load->widens()) {
    const sc_time read_time = widener_.read(*load, piece, sram);
    reshaped_.resize(size_t{piece.rows} * piece.cols * bytes_of(load->widen_to));
    if (!timing_only_)
      buffer.clipped = widener_.widen(*load, piece, buffer.data.data(), reshaped_.data());
    std::swap(buffer.data, reshaped_);
    return read_time;
  }
  for (size_t row = 0; has_nibbles && row < piece.rows; ++row) {
    pack_nibbles(&buffer.data[row * piece.cols], piece.cols,
                 &buffer.data[row * row_bytes(4, piece.cols)]);
  }
  return sc_core::SC_ZERO_TIME;
}

void Dma::transpose(Buffer& buffer) {
  const Piece piece = buffer.piece;
  reshaped_.resize(buffer.data.size());
  if (!timing_only_) {
    const std::array<CopyAxis, 2> axes{{{piece.rows, piece.cols, 1}, {piece.cols, 1, piece.rows}}};
    copy_strided(row_bytes(buffer.element_bits, 1), axes, buffer.data.data(), reshaped_.data());
  }
  std::swap(buffer.data, reshaped_);
  buffer.piece = {piece.col, piece.row, piece.cols, piece.rows};
}

void Dma::pick_up_store(Cycle now) {
  Buffer& buffer = cut(stores_, tlm::TLM_WRITE_COMMAND);
  const Store& store = std::get<Store>(buffer.transfer);
  const sc_time sram_time =
      store.raw ? sram.read(local_block(store).locate(buffer.piece), buffer.data.data())
                : finish_sums(store, buffer);
  counters_.store_bus_cycles += occupy_bus(stores_, buffer, sram_time, now);
  unsent_stores_.push_back(stores_.bus_free_at);
}

sc_time Dma::finish_sums(const Store& store, Buffer& buffer) {
  const sc_time read_time = finisher_.read(store, buffer.piece, sram);
  if (timing_only_) return read_time;
  buffer.clipped = finisher_.finish(store, buffer.piece, buffer.data.data());
  if (!is_packed(store.output_dtype)) return read_time;
  for (const ElementRun& run : buffer.runs)
    pack_nibbles(&buffer.data[run.at], run.count, &buffer.data[run.at]);
  return read_time;
}

Dma::Buffer& Dma::oldest_unsent_store() const {
  return *stores_.in_use[stores_.in_use.size() - unsent_stores_.size()];
}

void Dma::request_store(Cycle now) {
  Buffer& buffer = oldest_unsent_store();
  unsent_stores_.pop_front();
  if (buffer.on_chip) {
    buffer.answered_at = cycle_after(sram.access(buffer.burst));
    buffer.ok = true;
    return;
  }
  memory_.send(buffer, now);
  if (buffer.looks_up) ++unanswered_look_ups_;
  stores_turn_ = false;
}

void Dma::retire_store(Cycle now) {
  Buffer& buffer = *stores_.in_use.front();
  if (buffer.looks_up) {
    --unanswered_look_ups_;
    move_looked_up_values(buffer, tlm::TLM_WRITE_COMMAND);
  }
  count_bytes(buffer, counters_.store_bytes);
  stores_.retire(now + 1);
}

bool Dma::can_cut(const Stream& stream) const {
  return !stream.jobs.empty() && stream.in_use.size() < config_.bursts_in_flight;
}

Dma::Buffer& Dma::cut(Stream& stream, tlm::tlm_command command) {
  Buffer& buffer = *stream.in_use.emplace_back(&stream.buffers.take());

  Stream::Job& job = stream.jobs.front();
  buffer.transfer = job.transfer;
  buffer.on_chip = job.on_chip;
  buffer.piece = job.cutter.next();
  buffer.ends_command = job.cutter.done();
  buffer.fault = Fault::none;
  buffer.clipped = 0;
  buffer.runs.clear();
  std::visit(
      [&](const auto& held) {
        const RowPattern& pattern = pattern_of(held);
        buffer.element_bits = memory_element_bits(held);
        buffer.caching = caching_of(held);
        buffer.looks_up = pattern.looks_up();
        const TableRows table = buffer.looks_up
                                    ? look_up_.stand_ins(pattern, buffer.piece, job.first_stand_in)
                                    : TableRows();
        add_runs(held, buffer.piece, table, buffer.runs);
      },
      buffer.transfer);
  if (buffer.ends_command) stream.jobs.pop_front();

  buffer.data.resize(buffer.piece.rows * buffer.piece.cols * row_bytes(buffer.element_bits, 1));
  if (buffer.looks_up) {
    buffer.stand_in.resize(buffer.data.size());
    buffer.burst.begin(tlm::TLM_READ_COMMAND, buffer.stand_in.data(), /*timing_only=*/true);
    if (command == tlm::TLM_WRITE_COMMAND) buffer.burst.time_as_write();
  } else {
    buffer.burst.begin(command, buffer.data.data(),
                       timing_only_ || buffer.caching == Caching::prefetch);
    buffer.burst.set_caching(buffer.caching);
  }
  for_each_byte_run(buffer.runs, buffer.element_bits,
                    [&](uint64_t address, uint32_t offset, uint32_t bytes) {
                      buffer.burst.add(address, offset, bytes);
                    });
  return buffer;
}

void Dma::move_looked_up_values(Buffer& buffer, tlm::tlm_command command) {
  if (timing_only_) return;
  buffer.runs.clear();
  std::visit(
      [&](const auto& held) {
        const TableRows table = look_up_.real_rows(pattern_of(held), buffer.piece, sram);
        if (table.empty()) {
          buffer.fault = Fault::index;
        } else {
          add_runs(held, buffer.piece, table, buffer.runs);
        }
      },
      buffer.transfer);
  for_each_byte_run(buffer.runs, buffer.element_bits,
                    [&](uint64_t address, uint32_t offset, uint32_t bytes) {
                      if (!memory_.debug(command, address, {&buffer.data[offset], bytes}))
                        buffer.fault = Fault::memory;
                    });
}

Cycle Dma::occupy_bus(Stream& stream, const Buffer& buffer, const sc_time& sram_time, Cycle now) {
  const uint64_t bytes = matrix_bytes(buffer.piece.rows, buffer.piece.cols, buffer.element_bits);
  const Cycle bus_cycles = ceil_div(bytes, bytes_per_cycle_);
  stream.bus_free_at = std::max(now + bus_cycles, cycle_after(sram_time));
  return bus_cycles;
}

Cycle Dma::cycle_after(const sc_time& delay) const {
  return clock_.cycle_from(sc_core::sc_time_stamp() + delay);
}

void Dma::Stream::retire(Cycle at) {
  Buffer& buffer = *in_use.front();
  in_use.pop_front();
  command.at = at;
  command.clipped += buffer.clipped;
  if (command.fault == Fault::none) command.fault = buffer.ok ? buffer.fault : Fault::memory;
  if (buffer.ends_command) finished.push_back(std::exchange(command, {}));
  buffers.give_back(buffer);
}

}  // namespace systole
