#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace systole {

/// The hardware's counters. A barrier samples and clears them, so a sample describes one layer.
/// Numbers of cycles are means over the cores, and all else is added up.
struct Counters {
  uint64_t cycles = 0;
  uint64_t macs = 0;
  uint64_t compute_cycles = 0;
  uint64_t stall_launch = 0;
  uint64_t stall_sram = 0;
  uint64_t stall_drain = 0;
  uint64_t stall_load = 0;
  uint64_t stall_store = 0;
  uint64_t stall_command = 0;
  uint64_t stall_barrier = 0;
  uint64_t mapped_pes = 0;
  uint64_t offered_pes = 0;
  uint64_t dram_read_bytes = 0;
  uint64_t dram_write_bytes = 0;
  uint64_t descriptor_bytes = 0;
  uint64_t memory_busy_cycles = 0;
  uint64_t load_bus_cycles = 0;
  uint64_t store_bus_cycles = 0;
  uint64_t bank_busy_cycles = 0;
  uint64_t engine_port_cycles = 0;
  uint64_t load_bytes = 0;
  uint64_t l2_hits = 0;
  uint64_t l2_misses = 0;
  uint64_t dram_requests = 0;
  uint64_t dram_row_hits = 0;
  uint64_t dram_activates = 0;
  uint64_t dram_refreshes = 0;
  uint64_t dram_bus_bytes = 0;
  uint64_t on_chip_bytes = 0;
  uint64_t vector_cycles = 0;
  uint64_t vector_operations = 0;
  uint64_t engine_bytes = 0;
  uint64_t bank_bytes = 0;

  Counters& operator+=(const Counters& other);
  bool operator==(const Counters&) const = default;
};

/// A 64-bit register that mirrors one member of `Record`.
template <typename Record>
struct MirroredField {
  std::string_view name;
  uint64_t Record::*member;
  std::string_view help;
};

using CounterField = MirroredField<Counters>;

inline constexpr std::string_view kStallPrefix = "stall_";

/// True of `compute_cycles` and the stalls, which add up to `cycles`.
constexpr bool is_part_of_cycles(const CounterField& field) {
  return field.member == &Counters::compute_cycles || field.name.starts_with(kStallPrefix);
}

/// In register order.
inline constexpr auto kCounterFields = std::to_array<CounterField>({
    {"cycles", &Counters::cycles, "Core cycles, from the doorbell or the barrier before."},
    {"macs", &Counters::macs, "Useful multiply-accumulates."},
    {"compute_cycles", &Counters::compute_cycles,
     "Cycles with work in flight in the engine, less feed bubbles."},
    {"stall_launch", &Counters::stall_launch, "The submission is being launched."},
    {"stall_sram", &Counters::stall_sram, "The feed pauses for the engine's SRAM ports."},
    {"stall_drain", &Counters::stall_drain, "The engine waits for sums to be written back."},
    {"stall_load", &Counters::stall_load, "The next MATMUL or barrier waits for a LOAD."},
    {"stall_store", &Counters::stall_store, "The next MATMUL or barrier waits for a STORE."},
    {"stall_command", &Counters::stall_command, "The compute queue is empty."},
    {"stall_barrier", &Counters::stall_barrier,
     "A barrier waits for other cores, or for room for its sample."},
    {"mapped_pes", &Counters::mapped_pes, "PEs that hold real work, summed over output tiles."},
    {"offered_pes", &Counters::offered_pes, "All PEs, summed over output tiles."},
    {"dram_read_bytes", &Counters::dram_read_bytes, "Operand bytes read from the memory."},
    {"dram_write_bytes", &Counters::dram_write_bytes, "Result bytes written to the memory."},
    {"descriptor_bytes", &Counters::descriptor_bytes, "Bytes fetched from the ring."},
    {"memory_busy_cycles", &Counters::memory_busy_cycles,
     "Cycles in which a burst is being offered to the memory."},
    {"load_bus_cycles", &Counters::load_bus_cycles, "Cycles in which the DMA carries data in."},
    {"store_bus_cycles", &Counters::store_bus_cycles, "Cycles in which the DMA carries data out."},
    {"bank_busy_cycles", &Counters::bank_busy_cycles,
     "Cycles in which an SRAM bank serves the DMA."},
    {"engine_port_cycles", &Counters::engine_port_cycles,
     "Cycles of use of the engine's SRAM ports, where their width is set."},
    {"load_bytes", &Counters::load_bytes,
     "Operand bytes that reached an SRAM, from the L2 or the memory."},
    {"l2_hits", &Counters::l2_hits, "Reads of a line that the L2 held or was already fetching."},
    {"l2_misses", &Counters::l2_misses, "Reads of a line that it had to fetch."},
    {"dram_requests", &Counters::dram_requests, "Read and write commands of the HBM."},
    {"dram_row_hits", &Counters::dram_row_hits,
     "Those that were not the first after their activate."},
    {"dram_activates", &Counters::dram_activates, "Rows opened."},
    {"dram_refreshes", &Counters::dram_refreshes, "Refreshes, over all channels."},
    {"dram_bus_bytes", &Counters::dram_bus_bytes,
     "Bytes that crossed the memory's data buses, in whole bursts."},
    {"on_chip_bytes", &Counters::on_chip_bytes, "Bytes that the DMA moved within an SRAM."},
    {"vector_cycles", &Counters::vector_cycles,
     "Those compute cycles that were the vector unit's."},
    {"vector_operations", &Counters::vector_operations, "Cycles of work, summed over its lanes."},
    {"engine_bytes", &Counters::engine_bytes,
     "Bytes through the SRAM ports of the array and the other units."},
    {"bank_bytes", &Counters::bank_bytes, "Bytes that the DMA read from or wrote to an SRAM."},
});
static_assert(kCounterFields.size() * sizeof(uint64_t) == sizeof(Counters));

inline Counters& Counters::operator+=(const Counters& other) {
  for (const CounterField& field : kCounterFields) this->*field.member += other.*field.member;
  return *this;
}

}  // namespace systole
