#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tb/verilated/mma_parameters.h"
#include "tb/verilated/rtl_parameters.h"

namespace systole {

/// The parameters of systole_core. What it only reports, such as the memory's traits, is strapped
/// to its pins, so that one build serves every chip around it.
struct CoreParameters {
  static constexpr const char* kModule = "systole_core";

  std::variant<RtlParameters, MmaParameters> engine;
  bool overlap = true;
  SramConfig sram{};
  DmaConfig dma{};
  uint32_t queue_depth = 1;
  bool has_l2 = false;

  /// The engine, the SRAM and the bus: "4x4-16k-16b".
  std::string name() const;
  /// By their names in the RTL. Those of the MMA unit begin with "Mma".
  std::vector<std::pair<std::string, uint32_t>> values() const;
  RtlTop top() const;
};

/// Of the device's cores, with `unit` as their only engine. Throws InputError, naming the setting
/// and what it must be, for one that the RTL cannot build.
CoreParameters core_parameters(const DeviceConfig& device, Unit unit);

/// Throws InputError unless they have the module.
void require_core_in(const RtlSources& sources);

}  // namespace systole
