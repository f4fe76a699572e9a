#pragma once

#include <string>
#include <vector>

#include "tb/flow/design.h"

// What an exported folder holds.
namespace systole {

inline constexpr const char* kExportedTop = "systole_top";

/// What synthesis reads.
struct FlowInputs {
  FileTexts files;                 ///< The sources, the top, files.f and constraints.sdc.
  std::vector<std::string> units;  ///< The lines of files.f.
  std::string include_flags;       ///< Such as " -Irtl", if any source is only included.
};

/// Throws InputError for sources that a flow could not take.
FlowInputs flow_inputs(const RtlDesign& design, double clock_mhz);

/// Those files, with the testbench, its vectors and the README.
FileTexts exported_files(const RtlDesign& design, double clock_mhz);

}  // namespace systole
