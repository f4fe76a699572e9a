#pragma once

#include <string>
#include <vector>

#include "tb/report/layer_groups.h"
#include "tb/report/markup.h"

// A run's accuracy on its page. Both are empty unless that was measured.
namespace systole {

std::vector<Headline> accuracy_headlines(const RunResult& result);
/// The error, layer by layer.
std::string accuracy_card(const RunResult& result, std::vector<LayerGroup> groups);

}  // namespace systole
