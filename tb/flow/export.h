#pragma once

#include <string>
#include <vector>

#include "tb/flow/design.h"

// What an exported folder holds.
namespace systole {

inline constexpr const char* kExportedTop = "systole_top";
/// Every memory of the core is one. Synthesis leaves them for macros.
inline constexpr const char* kRamModule = "systole_ram";

/// Of a file in tb/flow/exported.
std::string template_text(std::string_view name);

/// What synthesis reads.
struct FlowInputs {
  FileTexts files;                 ///< The sources, the top, files.f and constraints.sdc.
  std::vector<std::string> units;  ///< The lines of files.f.
  std::string include_flags;       ///< Such as " -Irtl", if any source is only included.
  std::string ram_unit;            ///< The one with kRamModule, if there is any.
  std::string yosys_reader;        ///< The commands that read the units, which are to follow.
};

/// Throws InputError for sources that a flow could not take.
FlowInputs flow_inputs(const RtlDesign& design, double clock_mhz);

/// Those files, with the testbench, its vectors and the README.
FileTexts exported_files(const RtlDesign& design, double clock_mhz);

}  // namespace systole
