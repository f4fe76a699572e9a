#include "tb/platform/engine_factory.h"

#include "sc_models/base/error.h"
#include "sc_models/compute/clocked_engine.h"
#include "sc_models/compute/layered_engine.h"
#include "sc_models/compute/pe_array.h"
#include "sc_models/spec/float_stages.h"
#include "tb/verilated/rtl_array.h"
#include "tb/verilated/vcd_recorder.h"

namespace systole {
namespace {

/// Only the first core records its waves.
EngineFactory clocked(const Waves& waves, const auto& make_array) {
  return [=](const char* name, const EngineContext& context) {
    return std::make_unique<ClockedEngine>(
        name, context, [=, device = context.device, records = context.core == 0] {
          return make_array(device, records ? waves : Waves());
        });
  };
}

EngineFactory rtl_engine(const SimulationOptions& options) {
  return clocked(options.waves, [=, sources = load_rtl(options.rtl_folder)](
                                    const DeviceConfig& device, const Waves& waves) {
    const RtlParameters parameters = rtl_parameters(device);
    const BuildOptions build{.waves = options.waves.format,
                             .on_progress = options.on_build,
                             .on_warning = options.on_warning};
    return std::make_unique<RtlArray>(verilate(sources, parameters, build), parameters,
                                      RtlRun{.waves = waves, .on_warning = options.on_warning});
  });
}

EngineFactory model_engine(Fidelity fidelity, const Waves& waves) {
  if (fidelity == Fidelity::tile) {
    if (waves.format != WaveFormat::none)
      throw InputError("waves need --fidelity cycle, rtl or core");
    return make_tile_array;
  }
  if (waves.format == WaveFormat::fst)
    throw InputError("FST waves need --fidelity rtl; name a .vcd file");
  return clocked(
      waves, [](const DeviceConfig& device, const Waves& own) -> std::unique_ptr<PinArray> {
        auto pes =
            std::make_unique<PeArray>(device.array.rows, device.array.cols, float_stages(device));
        if (own.format == WaveFormat::none) return pes;
        return std::make_unique<VcdRecorder>(std::move(pes), own.path);
      });
}

}  // namespace

EngineFactory engine_factory(const SimulationOptions& options) {
  if (options.fidelity == Fidelity::rtl) return rtl_engine(options);
  if (options.rtl_layers.empty()) {
    if (!options.rtl_folder.empty()) throw InputError("--rtl needs --fidelity rtl or --rtl-layer");
    return model_engine(options.fidelity, options.waves);
  }
  const EngineFactory usual = model_engine(options.fidelity, {});
  const EngineFactory chosen = rtl_engine(options);
  return [=, layers = options.rtl_layers](const char* name, const EngineContext& context) {
    return std::make_unique<LayeredEngine>(name, context, usual, chosen, layers);
  };
}

}  // namespace systole
