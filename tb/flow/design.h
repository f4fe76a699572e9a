#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sc_models/spec/units.h"
#include "tb/verilated/rtl_sources.h"
#include "tb/verilated/rtl_top.h"

// The parts of a device that can be handed to a synthesis flow.
namespace systole {

struct DeviceConfig;

/// By path within a folder.
using FileTexts = std::map<std::string, std::string>;

/// A testbench of tb/flow/exported, and what it reads.
struct TestVectors {
  std::string_view testbench;
  std::vector<std::pair<std::string, uint64_t>>
      sizes;  ///< For its `localparam int`s of these names.
  FileTexts files;
};

/// One part, with its parameters fixed.
struct RtlDesign {
  struct Port {
    std::string name, meaning;
  };

  std::string title;  ///< Such as "3x5 array".
  RtlSources sources;
  RtlTop top;
  /// Those of `top` that are brought out, in their order. Its other outputs are left open.
  std::vector<Port> ports;
  /// What drives its other inputs: a constant, or one of its outputs.
  std::map<std::string, std::string> ties;
  std::string protocol;  ///< For the README: how to drive the ports.
  std::function<TestVectors()> vectors;

  uint64_t rough_cells = 0;      ///< After synthesis, whose time and memory follow from it.
  std::string_view way_to_less;  ///< For one who finds that too many.
  bool is_large = false;         ///< At any size, too much so for Yosys's own script.
  std::vector<std::string> warnings;
  std::optional<std::string> missed_clock;  ///< If the technology table says that it would.
};

/// A choice of --top.
struct DesignKind {
  std::string_view name;  ///< Also that of its folder under rtl/.
  const char* used_keys;  ///< A shell's pattern for the settings that shape it.
  /// Throws InputError if there is no RTL for such a device.
  RtlDesign (*make)(const DeviceConfig&, Unit engine, RtlSources);
  bool has_choice_of_engine = false;
};

/// The first is the default.
std::span<const DesignKind> design_kinds();

RtlDesign array_design(const DeviceConfig& device, Unit engine, RtlSources sources);
RtlDesign mma_design(const DeviceConfig& device, Unit engine, RtlSources sources);
RtlDesign core_design(const DeviceConfig& device, Unit engine, RtlSources sources);

}  // namespace systole
