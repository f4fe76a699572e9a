#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "sc_models/ptx/program.h"
#include "sw/io/npy_file.h"

namespace systole {

/// A buffer, and the files that it comes from and goes to.
struct BufferArgument {
  std::string source;       ///< Empty if it starts as zeros.
  std::string destination;  ///< Empty if it is not saved.
  NpyLayout layout;

  const std::string& name() const { return source.empty() ? destination : source; }
};

/// A buffer, or the bytes of a number or a structure.
using ArgumentValue = std::variant<BufferArgument, std::vector<uint8_t>>;

/// One word for each parameter: a number, typed fields such as `f32:1.5,i32:3`, `in:FILE`,
/// `out:FILE:DTYPE:COUNT` or `inout:IN:OUT`. Of the files it reads only the headers. Throws
/// InputError, naming the parameter.
std::vector<ArgumentValue> read_kernel_arguments(const ptx::Program& program,
                                                 const std::vector<std::string>& words);

}  // namespace systole
