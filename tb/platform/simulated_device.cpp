#include "tb/platform/simulated_device.h"

#include <fmt/core.h>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "sc_models/spec/float_stages.h"
#include "tb/verilated/rtl_parameters.h"

namespace systole {

DeviceConfig simulated_device(DeviceConfig device, const SimulationOptions& options) {
  if (options.rtl_folder.empty() || float_stages(device) == 1) return device;
  const RtlSources sources = load_rtl(options.rtl_folder);
  if (has_float_stages(sources) || !sources.has_module("systole_array")) return device;
  if (device.array.float_stages > 1) {
    throw InputError(fmt::format(
        "array.float_stages is {}, but the RTL in {} has no parameter FloatStages, and so has one "
        "stage; set array.float_stages to 1 or 0",
        device.array.float_stages, printable(options.rtl_folder)));
  }
  device.array.float_stages = 1;
  return device;
}

}  // namespace systole
