#pragma once

#include <map>
#include <set>
#include <string>

#include "sw/import/onnx/model.h"

// What a model's inputs are for, as far as their names and their readers tell.
namespace systole::onnx_reader {

using Names = std::set<std::string>;

/// For each tensor that is used as parameters, the highest rank at which it could be.
std::map<std::string, size_t> parameter_uses(const FileGraph& graph);

/// Inputs whose first axis is time or a direction: by its name, or as a recurrent layer reads it.
Names time_major_inputs(const FileGraph& graph);

/// `word` is in lower case, and `name` in any.
bool mentions(const std::string& name, std::string_view word);

/// Of an input or an output.
bool is_cache(const std::string& name, size_t rank);

}  // namespace systole::onnx_reader
