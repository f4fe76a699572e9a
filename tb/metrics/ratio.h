#pragma once

#include <string>

namespace systole {

/// 0 where there is nothing to divide by.
double ratio(auto part, auto whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// "12.5%".
std::string percent(double share);

}  // namespace systole
