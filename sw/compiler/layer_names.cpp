#include "sw/compiler/layer_names.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"

namespace systole {

std::vector<size_t> places_called(std::string_view flag, const std::string& wanted,
                                  std::span<const std::string_view> names) {
  const bool is_exact = std::ranges::find(names, wanted) != names.end();
  std::vector<size_t> places;
  for (size_t i = 0; i < names.size(); ++i) {
    if (is_exact ? names[i] == wanted
                 : fnmatch(wanted.c_str(), std::string(names[i]).c_str(), 0) == 0)
      places.push_back(i);
  }
  if (!places.empty()) return places;
  throw InputError(fmt::format("{}: no layer is called {}; the nearest is {}", flag,
                               in_quotes(wanted), in_quotes(nearest(wanted, names))));
}

}  // namespace systole
