#include "tb/verilated/rtl_ports.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <sstream>

namespace systole {

std::map<std::string, size_t> port_bits(const RtlParameters& parameters) {
  const size_t rows = parameters.rows;
  const size_t cols = parameters.cols;
  std::map<std::string, size_t> bits{{"dtype_i", 2},
                                     {"depth_i", std::bit_width(rows)},
                                     {"row_valid_i", rows},
                                     {"a_i", rows * 16},
                                     {"col_valid_i", cols},
                                     {"b_i", cols * 16},
                                     {"preload_i", cols * 32},
                                     {"out_o", cols * 32},
                                     {"sums_o", rows * cols * 32}};
  for (const char* name : {"clk_i", "rst_ni", "overlap_i", "in_valid_i", "in_ready_o", "first_i",
                           "last_i", "wants_preload_i", "preload_valid_i", "preload_ready_o",
                           "out_valid_o", "out_ready_i", "out_last_o", "busy_o"}) {
    bits[name] = 1;
  }
  return bits;
}

std::string port_errors(const std::string& header, const RtlParameters& parameters) {
  std::map<std::string, size_t> missing = port_bits(parameters);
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
