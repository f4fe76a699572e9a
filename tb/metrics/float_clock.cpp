#include "tb/metrics/float_clock.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "sc_models/spec/float_stages.h"
#include "tb/metrics/peaks.h"
#include "tb/metrics/ratio.h"

namespace systole {
namespace {

double mhz_with(const DeviceConfig& device, uint32_t stages) {
  return std::floor(1e6 / float_period_ps(device, stages));
}

bool reaches_clock(const DeviceConfig& device, uint32_t stages) {
  return float_period_ps(device, stages) * device.clock_mhz <= 1e6;
}

/// Other than a slower clock.
std::string way_to_the_clock(const DeviceConfig& device) {
  const uint32_t needed = needed_float_stages(device);
  if (!reaches_clock(device, needed)) {
    return fmt::format(
        "timing.gate_delay if your cells are faster: no array.float_stages reaches more than {} "
        "MHz",
        mhz_with(device, needed));
  }
  return fmt::format("array.float_stages={}{}", needed,
                     float_stages(device) == 1
                         ? ", for which RTL of your own needs the parameter FloatStages"
                         : "");
}

}  // namespace

std::optional<double> float_clock_mhz(const DeviceConfig& device) {
  if (!device.array.enabled || !has_float_datapath(device.array)) return std::nullopt;
  return mhz_with(device, float_stages(device));
}

std::string describe_float_stages(const DeviceConfig& device) {
  const uint32_t stages = float_stages(device);
  return fmt::format("{} float {} {} MHz", stages,
                     stages == 1 ? "stage, which reaches" : "stages, which reach",
                     mhz_with(device, stages));
}

std::string describe_bubbles(const Counters& counters) {
  if (counters.bubble_cycles == 0) return "no bubbles";
  return fmt::format("bubbles from too few tiles in {} of the cycles",
                     percent(ratio(counters.bubble_cycles, counters.cycles)));
}

bool has_floats_on_array(const Profile& run) {
  return run.arithmetic.unit == Unit::array &&
         std::ranges::any_of(run.layers, [&](const LayerProfile& row) {
           return is_product(row.layer.shape) && !row.mapping.is_on_vector_unit() &&
                  info(arithmetic_of(row.layer, run.arithmetic).dtype).is_float;
         });
}

std::optional<std::string> missed_clock(const DeviceConfig& device) {
  const std::optional<double> reached = float_clock_mhz(device);
  if (!reached || reaches_clock(device, float_stages(device))) return std::nullopt;
  return fmt::format(
      "the array has {}, and not the {} MHz that the figures assume; set clock_mhz={}, or {}",
      describe_float_stages(device), device.clock_mhz, *reached, way_to_the_clock(device));
}

std::optional<std::string> missed_clock(const Profile& run) {
  return has_floats_on_array(run) ? missed_clock(run.device) : std::nullopt;
}

}  // namespace systole
