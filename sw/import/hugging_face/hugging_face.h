#pragma once

#include <filesystem>

#include "sw/import/import.h"
#include "sw/io/yaml_node.h"

namespace systole {

/// If `path` is a config.json, the model has the weights that lie beside it. Throws InputError,
/// naming the line, tensor or input, but not that path.
Workload read_hugging_face(const YamlNode& file, const std::filesystem::path& path,
                           const ImportOptions& options);

}  // namespace systole
