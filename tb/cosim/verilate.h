#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "sc_models/numerics/dtype.h"
#include "tb/cosim/rtl_sources.h"
#include "tb/cosim/waves.h"

namespace systole {

/// The parameters of systole_array.
struct RtlParameters {
  uint32_t rows = 1;
  uint32_t cols = 1;
  std::optional<DType> only;  ///< Build this one datapath, not all.

  bool has(DType dtype) const { return !only || only == dtype; }
  /// For example "3x5" or "2x2-fp16".
  std::string name() const;
};

/// Told of a build that the cache could not spare: share 0 as it begins, then as it goes on.
using BuildProgress = std::function<void(const std::string& name, double share)>;

struct BuildOptions {
  WaveFormat waves = WaveFormat::none;
  bool coverage = false;
  unsigned jobs = 0;  ///< 0 means all cores.
  BuildProgress on_progress;
  /// Told each of Verilator's warnings on a user's RTL, as one line, even if the cache has the
  /// build.
  std::function<void(const std::string&)> on_warning;
};

/// The shared library of the Verilated array, from the cache or built into it. An entry depends on
/// the parameters, the options, the sources' text and the versions of Verilator and the compiler.
/// Throws InputError if a user's RTL does not compile, and another error if a tool is missing.
std::filesystem::path verilate(const RtlSources& sources, const RtlParameters& parameters,
                               const BuildOptions& options = {});

}  // namespace systole
