#pragma once

#include <string>

#include "tb/run/prepare.h"

// A prepared workload as bytes, so that the points of a sweep neither import nor schedule it again.
namespace systole {

/// All that decides its figures, and nothing else: neither its name nor its files.
std::string pack(PreparedWorkload prepared);
/// Only the program that packed a workload can unpack it.
PreparedWorkload unpack_workload(const std::string& bytes, const std::string& name);

}  // namespace systole
