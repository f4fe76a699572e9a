#include "tb/verilated/rtl_top.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

namespace systole {

std::string port_errors(const std::string& header, const RtlTop& top) {
  std::map<std::string, size_t> missing = top.port_bits;
  std::istringstream lines(header);
  for (std::string line; std::getline(lines, line);) {
    // Such as:  VL_IN8(&dtype_i,1,0);
    std::ranges::replace_if(
        line, [](char letter) { return letter == '(' || letter == '&' || letter == ','; }, ' ');
    std::string kind;
    std::string name;
    size_t high = 0;
    size_t low = 0;
    std::istringstream(line) >> kind >> name >> high >> low;
    const bool is_input = kind.starts_with("VL_IN");
    if (!is_input && !kind.starts_with("VL_OUT")) continue;
    const auto wanted = missing.extract(name);
    if (!wanted && is_input) return fmt::format("nothing would drive its input {}", name);
    if (wanted && (wanted.mapped() != high - low + 1 || is_input != name.ends_with('i'))) {
      return fmt::format("{} must be an {} of {} bits", name,
                         name.ends_with('i') ? "input" : "output", wanted.mapped());
    }
  }
  return missing.empty() ? "" : fmt::format("the port {} is missing", missing.begin()->first);
}

}  // namespace systole
