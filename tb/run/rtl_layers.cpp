#include "tb/run/rtl_layers.h"

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "tb/verilated/mma_parameters.h"
#include "tb/verilated/rtl_types.h"

namespace systole {

void require_rtl_types(const SimulationOptions& simulation, std::span<const Layer> layers,
                       DType dtype) {
  const bool records_model = simulation.waves.format != WaveFormat::none && !simulation.uses_rtl();
  for (size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    if (!is_product(layer.shape) || (!records_model && simulation.fidelity_of(i) != Fidelity::rtl))
      continue;
    in_context("layer " + in_quotes(layer.name), [&] {
      require_rtl_type(
          layer.types ? layer.types->operands : dtype,
          records_model ? "waves show its ports, so run without --waves"
                        : "give the layer one of those, or run it at the tile or cycle fidelity");
    });
  }
}

void require_mma_lanes(const SimulationOptions& simulation, std::span<const Layer> layers,
                       const DeviceConfig& device, const Arithmetic& arithmetic) {
  if (simulation.fidelity == Fidelity::tile && !simulation.uses_rtl()) return;
  const MmaParameters unit = mma_parameters(device);
  if (simulation.uses_rtl()) {
    require_mma_in(load_rtl(simulation.rtl_folder));
  } else if (simulation.waves.format != WaveFormat::none) {
    throw InputError("waves of the MMA unit need --fidelity rtl");
  }
  for (size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    if (!is_product(layer.shape) || simulation.fidelity_of(i) == Fidelity::tile) continue;
    in_context("layer " + in_quotes(layer.name), [&] {
      require_lanes_for(unit.arithmetic,
                        {Unit::mma, layer.types ? layer.types->operands : arithmetic.dtype,
                         arithmetic.float_sums, layer.is_sparse});
    });
  }
}

}  // namespace systole
