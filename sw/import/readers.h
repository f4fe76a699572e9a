#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "sw/import/workload.h"

// One function a format, behind read_workload(). A batch that is given replaces the file's.
// Each throws InputError with the line and the cause.
namespace systole {

inline constexpr size_t kMaxLayers = 50'000;

Workload read_topology_csv(std::string_view text, std::optional<uint64_t> batch);

// YAML and JSON hold either of two formats.
struct YamlNode;
Workload read_hugging_face(const YamlNode& file, const WorkloadOptions& options);
Workload read_network(const YamlNode& root, std::optional<uint64_t> batch);

/// Applies the batch, names the layer if the file did not, and checks it and kMaxLayers.
void add_layer(Workload& workload, Layer layer, uint64_t batch, size_t line);
/// Where the file does not say what the last layer reads: its first operand becomes the output of
/// the layer before it, if that has its size.
void infer_source(Workload& workload);

}  // namespace systole
