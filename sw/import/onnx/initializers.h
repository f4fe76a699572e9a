#pragma once

#include <map>
#include <string>
#include <vector>

#include "sw/import/import.h"
#include "sw/import/onnx/emitter.h"

namespace systole::onnx_reader {

/// Brings the tensors that a model holds into the graph, each once, with their values left in the
/// mapped files. Throws InputError for values that are out of place, naming the file and tensor.
class Initializers {
 public:
  Initializers(const Model& model, const ImportOptions& options, Emitter& emitter);

  Value value_of(const FileTensor& tensor);
  /// Of those brought in, whether or not this run reads them.
  bool has_all_values() const { return has_all_values_; }
  /// A warning for each kind of values that the model lacks.
  std::vector<std::string> warnings() const;

 private:
  Value add(const FileTensor& tensor);
  /// Nothing if they are absent.
  std::optional<Stored> values_of(const FileTensor& tensor);
  std::optional<Stored> external_bytes(const FileTensor::External& external, uint64_t size);
  std::optional<Stored> dense_values(const FileTensor& tensor);
  std::string path_of(const std::string& file) const;

  const Model& model_;
  const ImportOptions& options_;
  Emitter& emitter_;
  std::map<const FileTensor*, Value> values_;
  std::map<std::string, Stored> mapped_;
  std::vector<std::string> absent_files_, absent_tensors_;
  bool has_all_values_ = true;
};

}  // namespace systole::onnx_reader
