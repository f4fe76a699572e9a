#pragma once

#include <string>
#include <vector>

#include "tb/report/columns.h"
#include "tb/report/layer_groups.h"

// A run's accuracy in words, for the table and the page.
namespace systole {

/// Its SQNR: "31.4 dB", "exact" or "not finite". Empty if nothing was compared.
std::string decibels(const Deviation& error);
/// Its relative error: "2.69%", or "not finite".
std::string error_share(const Deviation& error);
/// "15.71", or "not finite".
std::string perplexity_text(double perplexity);

/// "98.61%".
std::string fine_percent(double share);

/// The relative error that they add: 0 if that is not known, as after an overflow.
double own_error_of(const LayerGroup& group);
/// At most so many of those that add some error, the one that adds most first.
std::vector<LayerGroup> noisiest(std::vector<LayerGroup> groups, size_t most);

/// For the summary under the table; none unless the accuracy was measured.
std::vector<Row> accuracy_rows(const RunResult& result);

}  // namespace systole
