#pragma once

#include "sc_models/ptx/program.h"

namespace systole {

struct ParameterUse {
  /// Of the first instruction that computes with it; `none` if it is only moved or masked.
  ptx::Type type = ptx::Type::none;
  bool is_pointer = false;
  bool is_loaded = true;  ///< False only if the kernel surely ignores it.
};

/// What a kernel does with a parameter that it loads whole. Newer compilers declare floats and
/// integers alike, as `.b32` or `.b64`, so only this tells them apart.
ParameterUse use_of(const ptx::Parameter& parameter, const ptx::Program& program);

}  // namespace systole
