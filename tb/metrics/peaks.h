#pragma once

#include <span>
#include <string>
#include <string_view>

#include "tb/metrics/profile.h"

namespace systole {

/// The roofline of a device, for one engine and type.
struct Peaks {
  double tops = 0;         ///< Dense.
  double sparse_tops = 0;  ///< With 2:4 weights; no more where the engine has no sparsity.
  std::string_view dtype;
  bool is_sparse = false;  ///< The work is held to `sparse_tops`.
  double gbps = 0;         ///< Of the memory; of the way to it where the memory is ideal.
  double ridge = 0;        ///< Operations a byte at which that meets the dense peak.
  double dma_gbps = 0;     ///< Each way, over all cores. It may be the lower roof.

  /// What utilisation is a share of.
  double roof_tops() const { return is_sparse ? sparse_tops : tops; }
};

Peaks peaks_of(const DeviceConfig& device, const Arithmetic& arithmetic = {});
/// Of peak_arithmetic(), with the lanes of the vector units too if they did any of the run's MACs.
Peaks peaks_of(const Profile& run);
/// What follows `roof_tops()` in a text: "int8", "int8 (8.192 with 2:4 sparsity)" or "int8 with 2:4
/// sparsity (4.096 dense)".
std::string describe_roof(const Peaks& peaks);

/// Over all cores; pruned MACs count too.
double peak_macs_per_cycle(const DeviceConfig& device, const Arithmetic& arithmetic);
double all_lanes(const DeviceConfig& device);
/// Of all cores' SIMT units, in FP32.
double simt_peak_tflops(const DeviceConfig& device);

/// The layer's own type and sparsity, on the run's engine.
Arithmetic arithmetic_of(const Layer& layer, const Arithmetic& run);
/// With another of these types instead, if that is faster.
Arithmetic fastest_of(Arithmetic arithmetic, std::span<const DType> others,
                      const DeviceConfig& device);
/// No layer is faster: the run's type or else the fastest of its layers', and sparse if any is.
Arithmetic peak_arithmetic(const Profile& run);

}  // namespace systole
