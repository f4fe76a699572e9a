#pragma once

#include <string>

namespace systole {

/// rtl/core/systole_spec.sv: registers, descriptors, codes and pipeline depths, from the tables
/// that the model uses.
std::string rtl_package();

}  // namespace systole
