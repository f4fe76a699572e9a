#pragma once

#include "sw/import/onnx/program.h"

namespace systole::onnx_reader {

/// The inputs of a graph, with the sizes that the user's options give them.
struct Inputs {
  std::map<std::string, Value> values;
  std::map<std::string, int64_t> symbols;
  std::optional<Rebatch> rebatch;
  std::vector<std::string> weights;  ///< The inputs that are taken for parameters.
  std::set<std::string> time_major;  ///< Tensors whose batch is their second axis.

  /// Nothing if the shape is not declared, or has a symbol that no input has.
  std::optional<Dims> dims_of(const Declaration& declaration) const;
};

/// Throws InputError for a size that is left open, or an option that the graph has no use for.
Inputs bind_inputs(const Graph& graph, const WorkloadOptions& options);

/// The option to type, quoted for a shell where it has to be.
std::string dim_option(const std::string& name);

}  // namespace systole::onnx_reader
