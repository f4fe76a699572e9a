#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "sc_models/spec/device_config.h"
#include "sc_models/spec/timeline.h"
#include "sc_models/spec/units.h"
#include "sw/driver/driver.h"
#include "tb/verilated/rtl_options.h"

namespace systole {

struct LinkProbe;

enum class Fidelity : uint8_t { tile, cycle, rtl, core };

inline constexpr std::array<std::string_view, 4> kFidelityNames{"tile", "cycle", "rtl", "core"};
constexpr std::string_view name_of(Fidelity fidelity) {
  return kFidelityNames[static_cast<size_t>(fidelity)];
}

/// How to simulate. No choice here changes a bit, and none but the RTL core a cycle.
struct SimulationOptions {
  Fidelity fidelity = Fidelity::tile;
  bool timing_only = false;  ///< Compute and move no values.
  /// Layers, counted from 0, that run on the RTL whatever `fidelity` says.
  std::set<size_t> rtl_layers;
  std::string rtl_folder;  ///< The user's own copy of the RTL, if any.
  Waves waves;             ///< Of the RTL if it is used, else of the `cycle` array; core 0's.
  BuildProgress on_build;
  WarningListener on_warning;        ///< As in BuildOptions and RtlRun, for each core.
  const LinkProbe* probe = nullptr;  ///< If set, put on every TLM link.
  bool record_timeline = false;
  Fidelity layer_fidelity = Fidelity::rtl;  ///< Of `rtl_layers`: this or `core`.
  Unit core_engine = Unit::array;           ///< The one that an RTL core is built with.

  Fidelity fidelity_of(size_t layer) const {
    return rtl_layers.contains(layer) ? layer_fidelity : fidelity;
  }
  bool uses_rtl() const { return fidelity >= Fidelity::rtl || !rtl_layers.empty(); }
  bool uses_core() const {
    return fidelity == Fidelity::core || (layer_fidelity == Fidelity::core && !rtl_layers.empty());
  }
};

/// A host, a device and its memory, wired together in a SystemC kernel of their own.
/// A process can hold one at a time, and any number in turn.
class Platform {
 public:
  /// Throws InputError if a setting is out of range. An engine's RTL is built when it is first
  /// needed, and a core's at once.
  explicit Platform(const DeviceConfig& device, const SimulationOptions& options = {},
                    const std::optional<WaveSample>& wave_sample = {});
  ~Platform();

  Driver& driver();
  /// Registers and memory, for software that does without the driver.
  Bus& bus();
  /// For `rtl_layers` at the `core` fidelity, which need submissions of their own: waits for the
  /// driver's, and has the RTL cores, or the models, go on from it.
  void hand_over(bool to_rtl_cores);
  /// Looks into a core's local memory, as only a testbench can.
  void peek_sram(size_t core, uint64_t address, std::span<uint8_t> bytes) const;
  /// Likewise at what a core would read at an address, which the L2 or the SRAMs may hold.
  void peek(uint64_t address, std::span<uint8_t> bytes) const;
  /// Of the kernel that is running, if any.
  uint64_t finished_blocks() const;
  /// How long the driver's copies have taken on the host link since the last call.
  double take_copy_seconds();
  /// Empty unless it was asked for.
  Timeline& timeline();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace systole
