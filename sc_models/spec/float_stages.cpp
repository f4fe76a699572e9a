#include "sc_models/spec/float_stages.h"

#include <array>

namespace systole {
namespace {

constexpr std::array<double, kMostFloatStages> kPeriodsPs{2900, 1600, 1200, 900,
                                                          820,  820,  820,  820};

}  // namespace

double float_period_ps(const DeviceConfig& device, uint32_t stages) {
  return kPeriodsPs.at(stages - 1) * device.gate_delay;
}

uint32_t needed_float_stages(const DeviceConfig& device) {
  uint32_t best = 1;
  for (uint32_t stages = 1; stages <= kMostFloatStages; ++stages) {
    if (float_period_ps(device, stages) * device.clock_mhz <= 1e6) return stages;
    if (float_period_ps(device, stages) < float_period_ps(device, best)) best = stages;
  }
  return best;
}

uint32_t float_stages(const DeviceConfig& device) {
  if (!has_float_datapath(device.array)) return 1;
  return device.array.float_stages != 0 ? device.array.float_stages : needed_float_stages(device);
}

}  // namespace systole
