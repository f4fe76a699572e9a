#pragma once

#include <map>
#include <string>

namespace systole::bench {

/// By row, and then by the title of the column.
using Measurements = std::map<std::string, std::map<std::string, double>>;

/// Rewrites each row of a Markdown table whose first cell, less its backticks, names a measurement.
/// A column that it has no figure for says so, and never keeps an older one.
std::string fill_tables(const std::string& page, const Measurements& measurements);

}  // namespace systole::bench
