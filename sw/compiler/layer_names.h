#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace systole {

/// The places of the `names` that are `wanted` or, failing that, match it as a shell's pattern.
/// Throws InputError, which begins with `flag` and suggests the nearest, if there is none.
std::vector<size_t> places_called(std::string_view flag, const std::string& wanted,
                                  std::span<const std::string_view> names);

}  // namespace systole
