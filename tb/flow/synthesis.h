#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tb/flow/design.h"
#include "tb/flow/liberty.h"

namespace systole {

/// Of a netlist that is mapped for speed, with no wires and an ideal clock. Its RAMs are left out:
/// a path ends at a RAM's input, and begins at its data, as it would at a register.
struct SynthesisResult {
  double area_um2 = 0;
  double period_ps = 0;  ///< The least, with clock-to-output and set-up times.
  double slack_ps = 0;   ///< At the clock that was asked for.
  bool meets_clock = false;
  uint64_t cells = 0, flip_flops = 0;
  uint64_t rams = 0, ram_bits = 0;
  std::string path_from, path_to;  ///< The ends of the longest path: a register or a port.
  FileTexts reports;               ///< netlist.v, netlist.sdc, area.txt and timing.txt.
  std::vector<std::string> warnings;
};

struct SynthesisListeners {
  std::function<void(const std::string& activity, double share)> on_progress;
  std::function<void(const std::string& notice)> on_notice;
};

/// Throws InputError, with the way out, for a design that would take too long or too much memory.
void require_synthesisable_size(const RtlDesign& design);

/// Takes the design's export through Yosys and OpenSTA. Throws InputError if the cells or a user's
/// RTL are at fault, and Interrupted after Ctrl-C.
SynthesisResult synthesise(const RtlDesign& design, double clock_mhz, const CellLibrary& library,
                           const SynthesisListeners& listeners);

}  // namespace systole
