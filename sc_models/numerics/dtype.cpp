#include "sc_models/numerics/dtype.h"

#include <strings.h>

namespace systole {

std::optional<DType> parse_dtype(std::string_view name) {
  for (const Format& dtype : kDTypes) {
    if (name.size() == dtype.name.size() &&
        strncasecmp(name.data(), dtype.name.data(), name.size()) == 0)
      return dtype.type;
  }
  return std::nullopt;
}

}  // namespace systole
