#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace systole {

// X(name, help), in register order.
#define SYSTOLE_COUNTERS(X)                                                                     \
  X(cycles, "Core cycles, from the doorbell or the barrier before.")                            \
  X(macs, "Useful multiply-accumulates.")                                                       \
  X(compute_cycles, "Cycles with work in flight in any unit, less feed bubbles.")               \
  X(stall_launch, "The submission is being launched.")                                          \
  X(stall_sram, "A unit waits for operands from local memory.")                                 \
  X(stall_drain, "The engine waits for sums to be written back.")                               \
  X(stall_load, "The next MATMUL, VECTOR or barrier waits for a LOAD.")                         \
  X(stall_store, "The next MATMUL, VECTOR or barrier waits for a STORE.")                       \
  X(stall_command, "The compute and vector queues are empty.")                                  \
  X(stall_barrier, "A barrier waits for other cores, or for room for its sample.")              \
  X(mapped_pes, "PEs that hold real work, summed over output tiles.")                           \
  X(offered_pes, "All PEs, summed over output tiles.")                                          \
  X(dram_read_bytes, "Operand bytes read from the memory.")                                     \
  X(dram_write_bytes, "Result bytes that reached the memory.")                                  \
  X(descriptor_bytes, "Bytes fetched from the ring.")                                           \
  X(memory_busy_cycles, "Cycles in which a burst is being offered to the memory.")              \
  X(load_bus_cycles, "Beats in which the bytes of loads lie.")                                  \
  X(store_bus_cycles, "Beats in which the bytes of stores lie.")                                \
  X(bank_busy_cycles, "Cycles of use of the DMA's read port, plus those of its write port.")    \
  X(engine_port_cycles, "Cycles of use of the engine's SRAM ports, where their width is set.")  \
  X(load_bytes, "Operand bytes that reached an SRAM, from the L2 or the memory.")               \
  X(l2_hits, "Reads of a line that the L2 held or was already fetching.")                       \
  X(l2_misses, "Reads of a line that it had to fetch.")                                         \
  X(dram_requests, "Read and write commands of the HBM.")                                       \
  X(dram_row_hits, "Those that were not the first after their activate.")                       \
  X(dram_activates, "Rows opened.")                                                             \
  X(dram_refreshes, "Refreshes, over all channels.")                                            \
  X(dram_bus_bytes, "Bytes that crossed the memory's data buses, in whole bursts.")             \
  X(on_chip_bytes, "Bytes that the DMA moved within or between SRAMs.")                         \
  X(vector_cycles, "Those compute cycles that were the vector unit's alone.")                   \
  X(vector_operations, "Cycles of work, summed over its lanes.")                                \
  X(engine_bytes, "Bytes through the SRAM ports of the array and the other units.")             \
  X(bank_bytes, "Bytes that the DMA read from or wrote to an SRAM.")                            \
  X(vector_busy_cycles, "Cycles in which the vector unit works, beside an engine or alone.")    \
  X(vector_macs, "Those of `macs` that the vector unit did.")                                   \
  X(store_bytes, "Result bytes that left an SRAM, for the L2 or the memory.")                   \
  X(clipped_values, "Finite results that were too large for their type; 0 without values.")     \
  X(pruned_macs, "Those of `macs` that were not done, since their weights are pruned.")         \
  X(scale_operations, "Products with a group's, column's or row's scale, in LOADs and STOREs.") \
  X(bubble_cycles, "Those compute cycles in which the array had a free slot and no tile for it.")

/// The hardware's counters. A barrier samples and clears them, so a sample describes one layer.
/// Numbers of cycles are means over the cores, and all else is added up.
struct Counters {
#define SYSTOLE_MEMBER(name, help) uint64_t name = 0;
  SYSTOLE_COUNTERS(SYSTOLE_MEMBER)
#undef SYSTOLE_MEMBER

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

#define SYSTOLE_ROW(name, help) CounterField{#name, &Counters::name, help},
inline constexpr std::array kCounterFields{SYSTOLE_COUNTERS(SYSTOLE_ROW)};
#undef SYSTOLE_ROW
#undef SYSTOLE_COUNTERS

inline Counters& Counters::operator+=(const Counters& other) {
  for (const CounterField& field : kCounterFields) this->*field.member += other.*field.member;
  return *this;
}

}  // namespace systole
