#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "tb/verilated/rtl_options.h"
#include "tb/verilated/rtl_parameters.h"
#include "tb/verilated/rtl_sources.h"

namespace systole {

struct BuildOptions {
  WaveFormat waves = WaveFormat::none;
  bool coverage = false;
  unsigned jobs = 0;  ///< 0 means all cores.
  BuildProgress on_progress;
  WarningListener on_warning;  ///< Of Verilator's on a user's RTL, even if the cache has the build.
};

/// The shared library of the Verilated module, from the cache or built into it. An entry depends on
/// the parameters, the options, the sources' text and the versions of Verilator and the compiler.
/// Throws InputError if a user's RTL does not compile, and another error if a tool is missing.
std::filesystem::path verilate(const RtlSources& sources, const RtlTop& top,
                               const BuildOptions& options = {});
inline std::filesystem::path verilate(const RtlSources& sources, const RtlParameters& array,
                                      const BuildOptions& options = {}) {
  return verilate(sources, array.top(), options);
}

}  // namespace systole
