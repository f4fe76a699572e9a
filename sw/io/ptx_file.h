#pragma once

#include <string>
#include <string_view>

#include "sc_models/ptx/program.h"

namespace systole {

/// As ptx::read_program(), for a text file. Errors name the file, and say how to get
/// PTX if it holds CUDA source or machine code.
ptx::Program read_ptx_file(const std::string& path, std::string_view entry);

}  // namespace systole
