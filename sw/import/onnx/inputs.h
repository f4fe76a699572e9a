#pragma once

#include "sw/import/onnx/call.h"
#include "sw/import/onnx/given_inputs.h"
#include "sw/import/onnx/input_roles.h"

namespace systole::onnx_reader {

/// The inputs of a graph, with the sizes that the user's options and files give them.
struct Inputs {
  std::map<std::string, Value> values;
  std::map<std::string, uint64_t> symbols;
  std::optional<Rebatch> rebatch;
  std::vector<std::string> weights;  ///< The inputs that are taken for parameters, and seeded.
  Names time_major;                  ///< Tensors whose batch is their second axis.

  /// Nothing if the shape is not declared, or has a symbol that no input has.
  std::optional<Sizes> shape_of(const Declaration& declaration) const;
};

/// Throws InputError for a size that is left open or is set twice, an input that is missing, or an
/// option that the graph has no use for.
Inputs bind_inputs(const FileGraph& graph, const ImportOptions& options, const GivenInputs& given,
                   Emitter& emitter);

/// The option to type, quoted for a shell where it has to be.
std::string dim_option(const std::string& name);

}  // namespace systole::onnx_reader
