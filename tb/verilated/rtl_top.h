#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace systole {

/// A module to Verilate, with all that a build and a run need to know of it. Its clock is clk_i.
struct RtlTop {
  std::string module;
  std::string name;  ///< Of this instance, for people and for the cache, such as "3x5".
  std::vector<std::pair<std::string, uint32_t>> parameters;
  std::map<std::string, size_t> port_bits;   ///< The ports that it must have. Inputs end in "i".
  size_t traced_bits = 0;                    ///< Waves leave out signals that are wider.
  size_t toggled_bits = 65536;               ///< Toggle coverage likewise.
  uint64_t multipliers = 0;                  ///< Its size.
  std::vector<std::string> verilator_flags;  ///< Those that it needs for a quick build.
  bool is_savable = false;                   ///< Unless it is built to count coverage.
};

/// What is wrong with the ports that a Verilated model's header declares; empty if nothing is.
/// Further outputs do no harm, but nothing would drive a further input.
std::string port_errors(const std::string& header, const RtlTop& top);

}  // namespace systole
