#include "tb/run/rtl_layers.h"

#include <fmt/core.h>

#include <optional>
#include <set>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "tb/verilated/core_parameters.h"
#include "tb/verilated/rtl_types.h"

namespace systole {

void require_rtl_types(const SimulationOptions& simulation, std::span<const Layer> layers,
                       DType dtype) {
  const bool records_model = simulation.waves.format != WaveFormat::none && !simulation.uses_rtl();
  for (size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    if (!is_product(layer.shape) || (!records_model && simulation.fidelity_of(i) < Fidelity::rtl))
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

void require_fidelity(const SimulationOptions& simulation, std::span<const Layer> layers,
                      const DeviceConfig& device, const Arithmetic& arithmetic) {
  if (simulation.uses_core()) {
    core_parameters(device, arithmetic.unit);
    require_core_in(load_rtl(simulation.rtl_folder, "core"));
  }
  if (arithmetic.unit == Unit::mma)
    return require_mma_lanes(simulation, layers, device, arithmetic);
  require_rtl_types(simulation, layers, arithmetic.dtype);
}

void require_core_tilings(const SimulationOptions& simulation, const Executable& executable,
                          const ArrayConfig& array) {
  if (simulation.core_engine == Unit::array && array.rows == array.cols) return;
  for (size_t i = 0; i < executable.mappings.size(); ++i) {
    const std::optional<Tiling> tiling = tiling_of(executable.mappings[i]);
    if (simulation.fidelity_of(i) != Fidelity::core || !tiling || tiling->swap != true) continue;
    throw InputError(fmt::format(
        "layer {}: the RTL core swaps only on a square array; give its tiling swap=false",
        in_quotes(executable.schedule.layers[i].name)));
  }
}

void add_joined_layers(SimulationOptions& simulation, std::span<const Mapping> mappings) {
  if (!simulation.uses_core()) return;
  const auto goes_on = [&](size_t layer) {
    if (layer + 1 >= mappings.size()) return false;
    const bool hands_on_pieces = layer > 0 && mappings[layer].is_tail && mappings[layer - 1].ahead;
    return mappings[layer].ahead || mappings[layer + 1].is_tail || hands_on_pieces;
  };
  for (const size_t chosen : std::set(simulation.rtl_layers)) {
    for (size_t layer = chosen; goes_on(layer);) simulation.rtl_layers.insert(++layer);
    for (size_t layer = chosen; layer > 0 && goes_on(layer - 1);)
      simulation.rtl_layers.insert(--layer);
  }
}

}  // namespace systole
