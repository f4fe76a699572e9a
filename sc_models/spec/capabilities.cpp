#include "sc_models/spec/capabilities.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sc_models/base/arithmetic.h"
#include "sc_models/spec/dma_widths.h"
#include "sc_models/spec/float_stages.h"
#include "sc_models/spec/memory_traits.h"

namespace systole {

VectorConfig Capabilities::vector() const {
  const auto word = [](uint64_t value) { return static_cast<uint32_t>(value); };
  return {word(vector_lanes),          word(vector_activation_cycles), word(vector_gelu_cycles),
          word(vector_softmax_cycles), word(vector_norm_cycles),       word(vector_add_cycles)};
}

uint64_t Capabilities::block_length(const Arithmetic& arithmetic) const {
  const DType dtype = arithmetic.dtype;
  if (arithmetic.is_sparse) {
    const uint64_t dense = block_length({arithmetic.unit, dtype, arithmetic.float_sums});
    return arithmetic.unit == Unit::mma ? std::lcm(dense, uint64_t{sparse::kSpan}) : 0;
  }
  const bool has_own_sums = arithmetic.sum_dtype() == sum_type(dtype);
  if (arithmetic.unit == Unit::array)
    return array_rows > 0 && info(dtype).on_array && has_own_sums ? 1 : 0;
  if (mma_macs_per_cycle == 0) return 0;
  if (dtype == DType::int8 || dtype == DType::int4) return has_own_sums ? 1 : 32;
  for (const auto& [format, length] : {std::pair(DType::fp16, mma_block_fp16),
                                       {DType::bf16, mma_block_bf16},
                                       {DType::tf32, mma_block_tf32},
                                       {DType::e4m3, mma_block_e4m3},
                                       {DType::e5m2, mma_block_e5m2},
                                       {DType::fp32, mma_block_fp32}}) {
    if (dtype == format) return length;
  }
  return 0;
}

Capabilities capabilities_of(const DeviceConfig& device) {
  const MemoryTraits memory = traits_of(device.memory);
  const double cycles_per_ns = device.clock_mhz / 1000;
  const auto whole = [](double value) { return static_cast<uint64_t>(std::llround(value)); };
  const auto block = [&](DType dtype) -> uint64_t {
    const auto datapath = mma_datapath(device.mma.arithmetic, dtype, DType::fp32);
    return device.mma.enabled && datapath ? datapath->block_length : 0;
  };
  const MmaConfig mma = device.mma.enabled ? device.mma : MmaConfig{};
  const SimtConfig simt = device.simt.enabled ? device.simt : SimtConfig{};
  const L2Config l2 = device.l2.kib > 0 ? device.l2 : L2Config{};
  const auto [narrower, wider] =
      std::minmax(device.interconnect.bytes_per_cycle, l2.bytes_per_cycle);
  return {
      .array_rows = device.array.enabled ? device.array.rows : 0,
      .array_cols = device.array.cols,
      .array_overlap = device.array.overlap ? 1U : 0U,
      .sram_bytes = device.sram.kib * kKiB,
      .acc_bytes = device.sram.acc_kib * kKiB,
      .engine_bytes_per_cycle = device.sram.engine_bytes_per_cycle,
      .dma_bytes_per_cycle = dma_widths(device).copy_bytes(),
      .memory_bytes = memory.capacity_bytes,
      .memory_bytes_per_megacycle = whole(memory.peak_gbps / cycles_per_ns * 1e6),
      .memory_latency_cycles = whole(memory.latency_ns * cycles_per_ns) +
                               device.interconnect.latency_cycles + l2.latency_cycles,
      .memory_line_bytes = std::max(memory.line_bytes, l2.line_bytes),
      .memory_page_bytes = memory.page_bytes,
      .memory_channels = memory.page_bytes > 0 ? device.memory.channels : 1,
      .mma_macs_per_cycle = mma.macs_per_cycle,
      .mma_pipeline_cycles = mma.pipeline_cycles,
      .mma_block_fp16 = block(DType::fp16),
      .mma_block_bf16 = block(DType::bf16),
      .mma_block_tf32 = block(DType::tf32),
      .mma_block_e4m3 = block(DType::e4m3),
      .mma_block_e5m2 = block(DType::e5m2),
      .cores = device.cores,
      .shared_bytes_per_cycle = narrower > 0 ? narrower : wider,
      .l2_bytes = l2.kib * kKiB,
      .memory_interleave_bytes = device.hashes_addresses() ? 0 : memory.interleave_bytes,
      .memory_banks = memory.banks,
      .array_dataflow = static_cast<uint64_t>(device.array.dataflow),
      .vector_lanes = device.vector.lanes,
      .simt_warp_size = device.simt.warp_size,
      .simt_registers = simt.registers,
      .simt_shared_bytes = simt.shared_kib * kKiB,
      .simt_threads = simt.threads,
      .simt_blocks = simt.blocks,
      .vector_activation_cycles = device.vector.activation_cycles,
      .vector_gelu_cycles = device.vector.gelu_cycles,
      .vector_softmax_cycles = device.vector.softmax_cycles,
      .vector_norm_cycles = device.vector.norm_cycles,
      .vector_add_cycles = device.vector.add_cycles,
      .striped_srams = device.has_striped_srams() ? 1U : 0U,
      .mma_block_fp32 = block(DType::fp32),
      .array_float_stages = float_stages(device),
      .dma_lanes = dma_widths(device).lanes(),
  };
}

}  // namespace systole
