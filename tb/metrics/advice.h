#pragma once

#include <string>

#include "tb/metrics/profile.h"

namespace systole {

/// Plain text: what limits the run, by its counters; the one setting that is expected to shorten it
/// most when doubled, halved or switched (never `clock_mhz` or `cores`); and if most cores are
/// idle.
std::string advice(const Profile& run);

}  // namespace systole
