#pragma once

#include <array>
#include <cstdint>

#include "sc_models/spec/counters.h"
#include "sc_models/spec/device_config.h"
#include "sc_models/spec/units.h"

namespace systole {

// X(name, help), in register order.
#define SYSTOLE_CAPABILITIES(X)                                                                    \
  X(array_rows, "Rows of PEs; 0 if there is no array.")                                            \
  X(array_cols, "Columns of PEs.")                                                                 \
  X(array_overlap, "1 if tiles overlap.")                                                          \
  X(sram_bytes, "Size of the SRAM, at local address 0.")                                           \
  X(acc_bytes, "Size of the accumulator space, which follows the SRAM; 0 if sums share the SRAM.") \
  X(engine_bytes_per_cycle, "Width of the engine's SRAM ports; 0 if they never limit it.")         \
  X(dma_bytes_per_cycle, "The most that the DMA and the SRAM banks pass each way.")                \
  X(memory_bytes, "Capacity of the memory.")                                                       \
  X(memory_bytes_per_megacycle, "Peak bandwidth of the memory; 0 if it sets no limit.")            \
  X(memory_latency_cycles, "Typical read latency.")                                                \
  X(memory_line_bytes, "The least that an access moves.")                                          \
  X(memory_page_bytes, "A DRAM row; 0 if there are none.")                                         \
  X(memory_channels, "Channels of the memory.")                                                    \
  X(mma_macs_per_cycle, "Rate of the MMA unit, at 16 bits; 0 if there is none.")                   \
  X(mma_pipeline_cycles, "Depth of its pipeline.")                                                 \
  X(mma_block_fp16,                                                                                \
    "Its block length in this format, where alone K may be split; 0 if it lacks the format.")      \
  X(mma_block_bf16, "Likewise.")                                                                   \
  X(mma_block_tf32, "Likewise.")                                                                   \
  X(mma_block_e4m3, "Likewise.")                                                                   \
  X(mma_block_e5m2, "Likewise.")                                                                   \
  X(cores, "Cores. Each has a ring, and the engines and SRAM above.")                              \
  X(shared_bytes_per_cycle,                                                                        \
    "The most that the interconnect and the L2 pass to all cores; 0 if they set no limit.")        \
  X(l2_bytes, "Size of the L2; 0 if there is none.")                                               \
  X(memory_interleave_bytes, "What each channel takes in its turn; 0 if addresses are hashed.")    \
  X(memory_banks, "Banks of a channel; 0 if there are none.")                                      \
  X(array_dataflow, "0: output-, 1: weight-, 2: input-stationary.")                                \
  X(vector_lanes, "Lanes of the vector unit.")                                                     \
  X(simt_warp_size, "Threads in a warp.")                                                          \
  X(simt_registers, "32-bit registers of a core's SIMT unit.")                                     \
  X(simt_shared_bytes, "Its shared memory.")                                                       \
  X(simt_threads, "Threads that it holds at once; 0 if there is no SIMT unit.")                    \
  X(simt_blocks, "Blocks that it holds at once.")                                                  \
  X(vector_activation_cycles, "As the setting `vector.activation_cycles`.")                        \
  X(vector_gelu_cycles, "Likewise.")                                                               \
  X(vector_softmax_cycles, "Likewise.")                                                            \
  X(vector_norm_cycles, "Likewise.")                                                               \
  X(vector_add_cycles, "Likewise.")                                                                \
  X(striped_srams, "1 if every core reaches the SRAMs of all, in stripes.")                        \
  X(mma_block_fp32, "As `mma_block_fp16`.")                                                        \
  X(array_float_stages, "Cycles of a PE's float multiply-add, and tiles that it interleaves.")     \
  X(dma_lanes, "Elements that each DMA converts in a cycle.")

/// What a device says about itself in read-only registers. The host software knows no more.
struct Capabilities {
#define SYSTOLE_MEMBER(name, help) uint64_t name = 0;
  SYSTOLE_CAPABILITIES(SYSTOLE_MEMBER)
#undef SYSTOLE_MEMBER

  Dataflow dataflow() const { return static_cast<Dataflow>(array_dataflow); }
  VectorConfig vector() const;

  /// K may be split only at multiples of this. 0 if the device lacks the arithmetic.
  uint64_t block_length(const Arithmetic& arithmetic) const;
};

#define SYSTOLE_ROW(name, help) MirroredField<Capabilities>{#name, &Capabilities::name, help},
inline constexpr std::array kCapabilityFields{SYSTOLE_CAPABILITIES(SYSTOLE_ROW)};
#undef SYSTOLE_ROW
#undef SYSTOLE_CAPABILITIES

Capabilities capabilities_of(const DeviceConfig& device);

}  // namespace systole
