#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sc_models/compute/mma_pins.h"
#include "tb/verilated/rtl_sources.h"
#include "tb/verilated/rtl_top.h"

namespace systole {

/// As `mma.profile` has it.
std::string_view name_of(MmaProfile profile);

/// The parameters of systole_mma.
struct MmaParameters {
  static constexpr const char* kModule = "systole_mma";

  MmaShape shape;
  uint32_t pipeline_cycles = 16;
  MmaArithmetic arithmetic;

  /// It has a datapath for the type.
  bool has(DType dtype) const { return lanes_can_do(arithmetic, {Unit::mma, dtype}); }
  uint32_t macs_per_cycle() const {
    return shape.ways * shape.lanes() * fragment::depth(DType::fp16);
  }
  /// The profile, the rate, the depth and any changes: "mma-h100-1024-16",
  /// "mma-ada-16-4-n2-f9-even".
  std::string name() const;
  /// All of them, by their names in the RTL.
  std::vector<std::pair<std::string, uint32_t>> values() const;
  RtlTop top() const;
};

/// Of the device's MMA unit. Throws InputError if it has none, or one whose rate or blocks the RTL
/// cannot build.
MmaParameters mma_parameters(const DeviceConfig& device);

/// The built-in RTL always has the unit, whichever part of it was loaded.
inline bool has_mma(const RtlSources& sources) {
  return sources.folder.empty() || sources.has_module(MmaParameters::kModule);
}
/// Throws InputError unless it does.
void require_mma_in(const RtlSources& sources);

}  // namespace systole
