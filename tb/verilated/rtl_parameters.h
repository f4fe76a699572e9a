#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "sc_models/numerics/dtype.h"
#include "tb/verilated/rtl_sources.h"
#include "tb/verilated/rtl_top.h"

namespace systole {

struct DeviceConfig;

/// The parameters of systole_array.
struct RtlParameters {
  uint32_t rows = 1;
  uint32_t cols = 1;
  uint32_t float_stages = 1;
  std::vector<DType> datapaths{DType::int8, DType::fp16, DType::bf16};

  bool has(DType dtype) const { return std::ranges::count(datapaths, dtype) > 0; }
  /// For example "3x5", "2x2-fp16" or "2x2-int8-bf16-4stages".
  std::string name() const;
  /// Those that differ from the module's defaults, and always the size, by their names in the RTL.
  std::vector<std::pair<std::string, uint32_t>> values() const;
  RtlTop top() const;
};

/// Of the device's array. Throws InputError if `array.datapaths` names a type that the RTL lacks.
RtlParameters rtl_parameters(const DeviceConfig& device);

/// Whether their array has the parameter FloatStages. One without it takes a float in one cycle,
/// and may stall in its own way.
bool has_float_stages(const RtlSources& sources);

}  // namespace systole
