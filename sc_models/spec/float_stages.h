#pragma once

#include <cstdint>

#include "sc_models/spec/device_config.h"

namespace systole {

/// The least clock period of the device's array with so many float stages, by synthesis.
double float_period_ps(const DeviceConfig& device, uint32_t stages);

/// The fewest that reach the clock. Where none do, the quickest.
uint32_t needed_float_stages(const DeviceConfig& device);

constexpr bool has_float_datapath(const ArrayConfig& array) {
  return array.datapaths != Datapaths::int8 && array.datapaths != Datapaths::int16;
}

/// `array.float_stages`, or for 0 those that are needed. An array for integers alone has 1.
uint32_t float_stages(const DeviceConfig& device);

/// The cycles of one multiply-add in a PE that has `float_stages`.
constexpr uint32_t stages_of(DType dtype, uint32_t float_stages) {
  return info(dtype).is_float ? float_stages : 1;
}

}  // namespace systole
