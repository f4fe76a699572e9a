#pragma once

#include <optional>
#include <vector>

#include "tb/run/layer_job.h"

namespace systole {

/// For each layer, the earlier one whose figures may stand for its own.
using Repeats = std::vector<std::optional<size_t>>;

/// False if no repeats can come to `least_bytes`.
bool is_worth_sparing(const std::vector<LayerJob>& jobs, uint64_t least_bytes);

/// Finds blocks of layers that come three or more times in a row and are mapped alike, as a
/// transformer's are. One that finds the L2 as the later ones will stands for those, if their
/// tensors come to `least_bytes`. The jobs have their buffers.
Repeats find_repeats(const std::vector<LayerJob>& jobs, const std::vector<Mapping>& mappings,
                     const L2Config& l2, uint64_t least_bytes);

}  // namespace systole
