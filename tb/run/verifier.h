#pragma once

#include "sw/runtime/runtime.h"
#include "tb/platform/platform.h"
#include "tb/reference/judge.h"

namespace systole {

/// Into the memory and the SRAM of a platform that runs the executable. All three must outlive it.
reference::Look look_into(Platform& platform, const Runtime& runtime, const Executable& executable);
/// How its products are summed.
Judge::Engine engine_of(const Executable& executable, const MmaArithmetic& mma,
                        const Arithmetic& arithmetic);

/// A judge that looks into a platform's memory and SRAM. It costs the device no cycle.
class Verifier : private Judge {
 public:
  /// Make it after both uploads and before the first layer runs, and check each layer before the
  /// next has ended. `imported` is the graph that make_schedule() was given, with its values. The
  /// first four must outlive it.
  Verifier(const Graph& imported, const Executable& executable, const Runtime& runtime,
           Platform& platform, const MmaArithmetic& mma, const Arithmetic& arithmetic);

  Verdict check(size_t layer, const Progress& progress = {}) {
    const bool is_seen = executable_.mappings[layer].keeping != Keeping::in_tail;
    return is_seen ? Judge::check(layer, progress) : check_unseen(layer, progress);
  }
  using Judge::check_output;

 private:
  const Executable& executable_;
};

}  // namespace systole
