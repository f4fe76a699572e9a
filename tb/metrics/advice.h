#pragma once

#include <string>
#include <string_view>

#include "tb/metrics/profile.h"

// What a run's trials have shown. Nothing here is a forecast.
namespace systole {

/// A change helps if it saves this share of the cycles.
inline constexpr double kLeastSaving = 0.02;

/// The fastest trial if it helps, or else null.
const Trial* best_trial(const Profile& run);
/// The run's cycles over the trial's.
double speedup_of(const Trial& trial, const Profile& run);
/// As results have it, such as "array" or "memory_latency".
std::string_view key_of(Part part, Unit unit);

/// Plain text: the part that the best trial relieves, its setting and its gain. It names no setting
/// and no limit unless one was simulated and helps. It also says if most cores are idle, or the
/// array has many bubbles.
std::string advice(const Profile& run);

}  // namespace systole
