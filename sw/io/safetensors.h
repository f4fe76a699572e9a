#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sc_models/base/arithmetic.h"
#include "sc_models/numerics/encoding.h"

// Hugging Face's format for weights: a JSON header, and then the tensors' bytes. Files are mapped,
// and only their headers are read. Errors are InputErrors that name the file and the tensor.

namespace systole {

inline constexpr uint64_t kMostHeaderBytes = 32 * kKiB * kKiB;  ///< Or of an index.
inline constexpr size_t kMostSavedTensors = 200'000;

struct SavedTensor {
  std::string dtype;  ///< As the file spells it.
  std::vector<uint64_t> shape;
  std::optional<Stored> values;  ///< Nothing if no Encoding is that type.
  size_t file = 0;
};

struct Safetensors {
  std::vector<std::string> files;
  std::map<std::string, SavedTensor, std::less<>> tensors;
};

/// The tensors of all the files, which must differ in name.
Safetensors read_safetensors(const std::vector<std::string>& paths);

/// Those that a model.safetensors.index.json lists, whose shards must lie in or below its folder.
Safetensors read_safetensors_index(const std::string& path);

}  // namespace systole
