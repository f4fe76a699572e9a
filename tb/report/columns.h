#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tb/metrics/ratio.h"

namespace systole {

using Row = std::vector<std::string>;

/// Lines the cells up. `alignments` has a '<' or a '>' for each column.
std::string columns(const std::vector<Row>& rows, std::string_view alignments);
/// "1,234,567".
std::string grouped(uint64_t value);
/// "1.234 ms".
std::string duration(double seconds);

}  // namespace systole
