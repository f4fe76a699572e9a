#pragma once

#include <nlohmann/json_fwd.hpp>

namespace systole {

using Json = nlohmann::ordered_json;

}  // namespace systole
