#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tb/run/result.h"

// The rows that people read. JSON and CSV have one for every layer.
namespace systole {

/// Layers that are shown as one.
struct LayerGroup {
  size_t index;        ///< Of the first.
  uint64_t times = 0;  ///< How many there are, with the steps that each stands for.
  Counters counters;   ///< Of all.
  bool is_wrong = false;
  double clipped = 0;               ///< The largest share of any.
  std::optional<LayerError> error;  ///< Of all their values.
};

/// A group for each layer, but that the later decode steps of a generation join the first.
std::vector<LayerGroup> group_steps(const RunResult& result);
/// Likewise, and layers that repeat an earlier one join that.
std::vector<LayerGroup> group_steps_and_repeats(const RunResult& result);

bool any_clips(const RunResult& result);
/// "0.0123%", or empty if it is 0.
std::string clipped_text(const LayerGroup& group);

/// For a page: "block0.q ×32", or "decode: block0.q ×224".
std::string label_of(const LayerGroup& group, const RunResult& result);

}  // namespace systole
