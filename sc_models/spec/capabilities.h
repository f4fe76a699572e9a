#pragma once

#include <array>
#include <cstdint>

#include "sc_models/spec/counters.h"
#include "sc_models/spec/device_config.h"
#include "sc_models/spec/units.h"

namespace systole {

/// What a device says about itself in read-only registers. The host software knows no more.
struct Capabilities {
  uint64_t array_rows = 0;
  uint64_t array_cols = 0;
  uint64_t array_overlap = 0;
  uint64_t sram_bytes = 0;
  uint64_t acc_bytes = 0;
  uint64_t engine_bytes_per_cycle = 0;
  uint64_t dma_bytes_per_cycle = 0;
  uint64_t memory_bytes = 0;
  uint64_t memory_bytes_per_megacycle = 0;
  uint64_t memory_latency_cycles = 0;
  uint64_t memory_line_bytes = 0;
  uint64_t memory_page_bytes = 0;
  uint64_t memory_channels = 0;
  uint64_t mma_macs_per_cycle = 0;
  uint64_t mma_pipeline_cycles = 0;
  uint64_t mma_block_fp16 = 0;
  uint64_t mma_block_bf16 = 0;
  uint64_t mma_block_tf32 = 0;
  uint64_t mma_block_e4m3 = 0;
  uint64_t mma_block_e5m2 = 0;
  uint64_t cores = 0;
  uint64_t shared_bytes_per_cycle = 0;
  uint64_t l2_bytes = 0;
  uint64_t memory_interleave_bytes = 0;
  uint64_t memory_banks = 0;
  uint64_t array_dataflow = 0;
  uint64_t vector_lanes = 0;
  uint64_t simt_warp_size = 0;
  uint64_t simt_registers = 0;
  uint64_t simt_shared_bytes = 0;
  uint64_t simt_threads = 0;
  uint64_t simt_blocks = 0;

  Dataflow dataflow() const { return static_cast<Dataflow>(array_dataflow); }

  /// K may be split only at multiples of this. 0 if the device lacks the arithmetic.
  uint64_t block_length(const Arithmetic& arithmetic) const;
};

/// In register order.
inline constexpr auto kCapabilityFields = std::to_array<MirroredField<Capabilities>>({
    {"array_rows", &Capabilities::array_rows, "Rows of PEs; 0 if there is no array."},
    {"array_cols", &Capabilities::array_cols, "Columns of PEs."},
    {"array_overlap", &Capabilities::array_overlap, "1 if tiles overlap."},
    {"sram_bytes", &Capabilities::sram_bytes, "Size of the SRAM, at local address 0."},
    {"acc_bytes", &Capabilities::acc_bytes,
     "Size of the accumulator space, which follows the SRAM; 0 if sums share the SRAM."},
    {"engine_bytes_per_cycle", &Capabilities::engine_bytes_per_cycle,
     "Width of the engine's SRAM ports; 0 if they never limit it."},
    {"dma_bytes_per_cycle", &Capabilities::dma_bytes_per_cycle,
     "The most that the DMA and the SRAM banks pass each way."},
    {"memory_bytes", &Capabilities::memory_bytes, "Capacity of the memory."},
    {"memory_bytes_per_megacycle", &Capabilities::memory_bytes_per_megacycle,
     "Peak bandwidth of the memory; 0 if it sets no limit."},
    {"memory_latency_cycles", &Capabilities::memory_latency_cycles, "Typical read latency."},
    {"memory_line_bytes", &Capabilities::memory_line_bytes, "The least that an access moves."},
    {"memory_page_bytes", &Capabilities::memory_page_bytes, "A DRAM row; 0 if there are none."},
    {"memory_channels", &Capabilities::memory_channels, "Channels of the memory."},
    {"mma_macs_per_cycle", &Capabilities::mma_macs_per_cycle, "Rate of the MMA unit, at 16 bits."},
    {"mma_pipeline_cycles", &Capabilities::mma_pipeline_cycles, "Depth of its pipeline."},
    {"mma_block_fp16", &Capabilities::mma_block_fp16,
     "Its block length in this format, where alone K may be split; 0 if it lacks the format."},
    {"mma_block_bf16", &Capabilities::mma_block_bf16, "Likewise."},
    {"mma_block_tf32", &Capabilities::mma_block_tf32, "Likewise."},
    {"mma_block_e4m3", &Capabilities::mma_block_e4m3, "Likewise."},
    {"mma_block_e5m2", &Capabilities::mma_block_e5m2, "Likewise."},
    {"cores", &Capabilities::cores, "Cores. Each has a ring, and the engines and SRAM above."},
    {"shared_bytes_per_cycle", &Capabilities::shared_bytes_per_cycle,
     "The most that the interconnect and the L2 pass to all cores; 0 if they set no limit."},
    {"l2_bytes", &Capabilities::l2_bytes, "Size of the L2; 0 if there is none."},
    {"memory_interleave_bytes", &Capabilities::memory_interleave_bytes,
     "What each channel takes in its turn; 0 if addresses are hashed."},
    {"memory_banks", &Capabilities::memory_banks, "Banks of a channel; 0 if there are none."},
    {"array_dataflow", &Capabilities::array_dataflow,
     "0: output-, 1: weight-, 2: input-stationary."},
    {"vector_lanes", &Capabilities::vector_lanes, "Lanes of the vector unit."},
    {"simt_warp_size", &Capabilities::simt_warp_size, "Threads in a warp."},
    {"simt_registers", &Capabilities::simt_registers, "32-bit registers of a core's SIMT unit."},
    {"simt_shared_bytes", &Capabilities::simt_shared_bytes, "Its shared memory."},
    {"simt_threads", &Capabilities::simt_threads, "Threads that it holds at once."},
    {"simt_blocks", &Capabilities::simt_blocks, "Blocks that it holds at once."},
});
static_assert(kCapabilityFields.size() * sizeof(uint64_t) == sizeof(Capabilities));

Capabilities capabilities_of(const DeviceConfig& device);

}  // namespace systole
