#pragma once

#include <string>
#include <vector>

#include "tb/run/result.h"

// A network's outputs, as files and as a line to read.
namespace systole {

/// NAME.npy for each, all different. A name is a model's own text, so what could lead out of a
/// folder, hide a file or upset a terminal becomes `_`, and a very long one is cut.
std::vector<std::string> npy_file_names(const std::vector<Output>& outputs);

/// The whole file: float32 times the scale, int32, or bool.
std::string npy_file(const OutputValues& output);

/// Its shape, and then its first values or, where rows look like scores, which leads in each.
std::string describe(const OutputValues& output);

}  // namespace systole
