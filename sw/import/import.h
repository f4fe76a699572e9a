#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sw/ir/workload.h"

namespace systole {

/// A .npy file for one of a model's inputs. Without a name, it is for the first.
struct InputFile {
  std::string name, path;
};

/// What the user says of a workload, besides its file. A format refuses what it has no use for.
struct ImportOptions {
  std::optional<uint64_t> batch;         ///< Replaces the file's.
  std::map<std::string, uint64_t> dims;  ///< Symbolic sizes of an ONNX model.
  std::set<std::string> skip;            ///< Types of ONNX operator to leave out.
  std::optional<Phase> phase;            ///< For a Hugging Face model, as are the next two.
  std::optional<uint64_t> seq;
  std::optional<bool> all_logits;   ///< A decoder's head scores every position, not only the last.
  bool prefers_all_logits = false;  ///< The default of that, which any model may be given.
  /// Tokens to pick after each prompt. The graph has a step for each, the first being the prefill,
  /// and the output `tokens`.
  std::optional<uint64_t> generate;
  /// With `generate`, and unless it is empty: the graph has the nodes of these steps alone.
  std::set<uint64_t> only_steps;
  std::vector<InputFile> inputs;
  bool calibrates = false;  ///< Those are samples for calibration, and their sizes win over `dims`.
  /// The types that the user chose, if any, in place of the file's.
  std::optional<DType> dtype, weights_dtype;
  bool prunes_weights = false;  ///< The compiler will, to 2:4.
  /// Without this, no weights are read, and all are seeded. The graph is the same.
  bool reads_weights = true;

  const char* inputs_flag() const { return calibrates ? "--calibrate" : "--input"; }
};

/// Reads a preset by name, or a file or folder in any of the formats. The graph has a node, and
/// fewer than 2^63 MACs. Throws InputError, naming the file, the line, node or tensor, and the
/// cause.
Workload import_workload(const std::string& name_or_path, const ImportOptions& options = {});

std::vector<std::string> workload_presets();

}  // namespace systole
