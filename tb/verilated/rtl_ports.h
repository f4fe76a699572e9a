#pragma once

#include <map>
#include <string>

#include "tb/verilated/verilate.h"

namespace systole {

/// The ports that systole_array must have, with their widths. Inputs end in "i".
std::map<std::string, size_t> port_bits(const RtlParameters& parameters);

/// What is wrong with the ports that a Verilated model's header declares; empty if nothing is.
/// Further outputs do no harm, but nothing would drive a further input.
std::string port_errors(const std::string& header, const RtlParameters& parameters);

}  // namespace systole
