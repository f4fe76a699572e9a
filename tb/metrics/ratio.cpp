#include "tb/metrics/ratio.h"

#include <fmt/core.h>

namespace systole {

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

}  // namespace systole
