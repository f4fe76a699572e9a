#pragma once

#include "sw/runtime/runtime.h"
#include "tb/platform/platform.h"
#include "tb/reference/judge.h"

namespace systole {

/// A judge that looks into a platform's memory and SRAM. It costs the device no cycle.
class Verifier : public Judge {
 public:
  /// Make it after both uploads and before the first layer runs, and check each layer before the
  /// next has ended. `imported` is the graph that make_schedule() was given, with its values. The
  /// first four must outlive it.
  Verifier(const Graph& imported, const Executable& executable, const Runtime& runtime,
           Platform& platform, const MmaArithmetic& mma, const Arithmetic& arithmetic);
};

}  // namespace systole
