#include "tb/metrics/profile.h"

#include <algorithm>

#include "tb/metrics/ratio.h"

namespace systole {

std::optional<double> LayerProfile::clipped_share() const {
  if (!clipped_by_host) return std::nullopt;
  const double of_results = ratio(counters.clipped_values, output_matrix(layer.shape).elements());
  // The counter also has what a layer clips on the way, such as weights as they are loaded.
  return std::min(std::max(of_results, *clipped_by_host), 1.0);
}

}  // namespace systole
