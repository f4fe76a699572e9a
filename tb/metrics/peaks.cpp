#include "tb/metrics/peaks.h"

#include <fmt/core.h>

#include <algorithm>

#include "sc_models/spec/capabilities.h"
#include "sc_models/spec/memory_traits.h"

namespace systole {
namespace {

Peaks peaks_with(double lanes, const DeviceConfig& device, const Arithmetic& arithmetic) {
  const auto tops = [&](bool is_sparse) {
    const Arithmetic engine{
        .unit = arithmetic.unit, .dtype = arithmetic.dtype, .is_sparse = is_sparse};
    return 2 * (peak_macs_per_cycle(device, engine) + lanes) * device.clock_mhz / 1e6;
  };
  const double memory_gbps = traits_of(device.memory).peak_gbps;
  const Capabilities widths = capabilities_of(device);
  uint64_t dma_bytes = widths.cores * widths.dma_bytes_per_cycle;
  if (widths.shared_bytes_per_cycle > 0)
    dma_bytes = std::min(dma_bytes, widths.shared_bytes_per_cycle);
  const double dma_gbps = static_cast<double>(dma_bytes) * device.clock_mhz / 1e3;
  const double gbps = memory_gbps > 0 ? memory_gbps : dma_gbps;
  return {.tops = tops(false),
          .sparse_tops = tops(true),
          .dtype = info(arithmetic.dtype).name,
          .is_sparse = arithmetic.is_sparse,
          .gbps = gbps,
          .ridge = tops(false) * 1e3 / gbps,
          .dma_gbps = dma_gbps};
}

}  // namespace

Peaks peaks_of(const DeviceConfig& device, const Arithmetic& arithmetic) {
  return peaks_with(0, device, arithmetic);
}

Peaks peaks_of(const Profile& run) {
  const bool uses_lanes = std::ranges::any_of(
      run.layers, [](const LayerProfile& layer) { return layer.counters.vector_macs > 0; });
  return peaks_with(uses_lanes ? all_lanes(run.device) : 0, run.device, peak_arithmetic(run));
}

std::string describe_roof(const Peaks& peaks) {
  if (peaks.is_sparse)
    return fmt::format("{} with 2:4 sparsity ({:.4g} dense)", peaks.dtype, peaks.tops);
  if (peaks.sparse_tops <= peaks.tops) return std::string(peaks.dtype);
  return fmt::format("{} ({:.4g} with 2:4 sparsity)", peaks.dtype, peaks.sparse_tops);
}

double peak_macs_per_cycle(const DeviceConfig& device, const Arithmetic& arithmetic) {
  const double cores = device.cores;
  if (arithmetic.unit == Unit::array)
    return device.array.enabled ? cores * device.array.rows * device.array.cols : 0;
  if (!device.mma.enabled) return 0;
  return cores * device.mma.macs_per_cycle *
         fragment::depth(arithmetic.dtype, arithmetic.is_sparse) / fragment::depth(DType::fp16);
}

double all_lanes(const DeviceConfig& device) { return real(device.cores) * device.vector.lanes; }

double simt_peak_tflops(const DeviceConfig& device) {
  return device.simt.enabled ? 2 * all_lanes(device) * device.clock_mhz / 1e6 : 0;
}

Arithmetic arithmetic_of(const Layer& layer, const Arithmetic& run) {
  return {run.unit, layer.types ? layer.types->operands : run.dtype, run.float_sums,
          layer.is_sparse};
}

Arithmetic fastest_of(Arithmetic arithmetic, std::span<const DType> others,
                      const DeviceConfig& device) {
  for (const DType dtype : others) {
    Arithmetic other = arithmetic;
    other.dtype = dtype;
    if (peak_macs_per_cycle(device, other) > peak_macs_per_cycle(device, arithmetic))
      arithmetic = other;
  }
  return arithmetic;
}

Arithmetic peak_arithmetic(const Profile& run) {
  Arithmetic peak = run.arithmetic;
  for (const LayerProfile& layer : run.layers) {
    const Arithmetic own = arithmetic_of(layer.layer, run.arithmetic);
    peak = fastest_of(peak, {&own.dtype, 1}, run.device);
    peak.is_sparse |= own.is_sparse;
  }
  return peak;
}

}  // namespace systole
