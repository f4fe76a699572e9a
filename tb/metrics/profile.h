#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sc_models/spec/counters.h"
#include "sc_models/spec/device_config.h"
#include "sw/compiler/mapping.h"
#include "sw/compiler/schedule.h"
#include "sw/ir/workload.h"
#include "tb/metrics/trial.h"

namespace systole {

struct LayerProfile {
  Layer layer;
  Counters counters;
  uint64_t tensor_bytes = 0;
  uint64_t extrapolated_macs = 0;  ///< Those of the waves that were not simulated.
  std::optional<size_t> repeats;   ///< It was not simulated, and has this earlier layer's figures.
  /// The steps of a generation that it stands for, if they are sampled. The counts above are of
  /// all.
  uint64_t steps = 1;
  Mapping mapping;
  /// The largest share that the host clipped of a tensor which this layer is the first to read.
  /// Nothing in a run without values.
  std::optional<double> clipped_by_host;

  bool is_extrapolated() const { return extrapolated_macs > 0 || repeats || steps > 1; }
  /// From 0 to 1: the share of its results that it clipped, or `clipped_by_host` if that is larger.
  /// Nothing in a run without values.
  std::optional<double> clipped_share() const;
};

/// What was counted in a run. Every figure follows from this, and only clipping from values.
struct Profile {
  Workload workload;  ///< Without its graph.
  DeviceConfig device;
  Arithmetic arithmetic;
  std::vector<LayerProfile> layers;
  double copy_seconds = 0;  ///< On the host link: the weights, inputs and outputs, but no state.
  uint64_t stored_bytes =
      0;  ///< Of the weights and caches that a pass, or a mean decode step, must read.
  std::vector<Trial> trials;  ///< For advice, the fastest first.
};

}  // namespace systole
