#include "tb/platform/core_factory.h"

#include "sc_models/base/error.h"
#include "tb/platform/bridged_core.h"
#include "tb/verilated/verilate.h"

namespace systole {

StandInFactory core_factory(const DeviceConfig& device, const SimulationOptions& options) {
  if (!options.uses_core()) return {};
  if (options.record_timeline) {
    throw InputError(
        "--trace shows commands and stalls that the RTL core's pins do not; use --waves, or trace "
        "the same run at the tile fidelity");
  }
  const CoreParameters parameters = core_parameters(device, options.core_engine);
  const RtlSources sources = load_rtl(options.rtl_folder, "core");
  require_core_in(sources);
  const std::filesystem::path library = verilate(sources, parameters.top(),
                                                 {.waves = options.waves.format,
                                                  .on_progress = options.on_build,
                                                  .on_warning = options.on_warning});

  return [=, watch = std::make_shared<HangWatch>()](const StandInContext& context) {
    // Only the first core records its waves.
    const RtlRun run{.waves = context.core.core == 0 ? options.waves : Waves(),
                     .seed = 1 + context.core.core,
                     .on_warning = options.on_warning};
    return std::make_unique<BridgedCore>(
        context, std::make_unique<RtlCore>(library, parameters, run), options.core_engine, watch);
  };
}

}  // namespace systole
