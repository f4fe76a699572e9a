#pragma once

#include "sw/import/onnx/call.h"

// Which nodes the reader understands.
namespace systole::onnx_reader {

/// Null if there is none.
const Rule* rule_for(const FileNode& node);
const FileGraph* function_for(const FileNode& node, const Model& model);
bool is_branch(const FileNode& node);

/// Throws InputError, naming every type that is neither understood nor to be skipped.
void refuse_unknown_operators(const Model& model, const std::set<std::string>& skip);

}  // namespace systole::onnx_reader
