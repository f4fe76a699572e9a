#pragma once

#include "sw/import/onnx/inputs.h"

namespace systole::onnx_reader {

struct Trace {
  Workload workload;
  std::optional<Rebatch> rebatch;
  std::map<std::string, uint64_t> symbols;
};

/// Runs a model on shapes instead of data, expanding functions and taking branches. Throws
/// InputError.
Trace trace_model(const Model& model, const ImportOptions& options, const GivenInputs& given);

/// What goes before the message of anything that a new batch makes go wrong.
std::string rebatch_context(const Rebatch& rebatch, const GivenInputs& given);

}  // namespace systole::onnx_reader
