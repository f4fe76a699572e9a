#include "tb/platform/mma_factory.h"

#include "sc_models/compute/clocked_mma_engine.h"
#include "sc_models/compute/layered_engine.h"
#include "sc_models/compute/mma_engine.h"
#include "sc_models/compute/mma_lanes.h"
#include "tb/verilated/rtl_mma.h"
#include "tb/verilated/verilate.h"

namespace systole {
namespace {

std::unique_ptr<Engine> make_tile_mma(const char* name, const EngineContext& context) {
  return std::make_unique<MmaEngine>(name, context);
}

std::unique_ptr<Engine> make_cycle_mma(const char* name, const EngineContext& context) {
  return std::make_unique<ClockedMmaEngine>(name, context, [mma = context.device.mma] {
    return std::make_unique<MmaLanes>(mma_shape(mma.macs_per_cycle), mma.pipeline_cycles,
                                      mma.arithmetic);
  });
}

/// Only the first core records its waves.
EngineFactory rtl_mma(const SimulationOptions& options) {
  return [=, sources = load_rtl(options.rtl_folder, "mma")](const char* name,
                                                            const EngineContext& context) {
    const Waves waves = context.core == 0 ? options.waves : Waves();
    return std::make_unique<ClockedMmaEngine>(name, context, [=, device = context.device] {
      const MmaParameters parameters = mma_parameters(device);
      const BuildOptions build{.waves = options.waves.format,
                               .on_progress = options.on_build,
                               .on_warning = options.on_warning};
      return std::make_unique<RtlMma>(verilate(sources, parameters.top(), build), parameters,
                                      RtlRun{.waves = waves, .on_warning = options.on_warning});
    });
  };
}

}  // namespace

EngineFactory mma_factory(const SimulationOptions& options) {
  if (options.fidelity == Fidelity::rtl) return rtl_mma(options);
  const bool is_tile = options.fidelity == Fidelity::tile;
  if (options.rtl_layers.empty()) return is_tile ? EngineFactory() : make_cycle_mma;
  return [is_tile, chosen = rtl_mma(options), layers = options.rtl_layers](
             const char* name, const EngineContext& context) {
    return std::make_unique<LayeredEngine>(name, context, is_tile ? make_tile_mma : make_cycle_mma,
                                           chosen, layers);
  };
}

}  // namespace systole
