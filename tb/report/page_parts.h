#pragma once

#include <string>
#include <string_view>

#include "sc_models/spec/device_config.h"
#include "tb/metrics/roofline.h"
#include "tb/report/charts.h"

// What the pages of a run and of a kernel share.
namespace systole {

/// As much of it as lies within the axes, of which the upright one counts 10¹² a second.
void draw_roof(Plot& plot, const Roofline& roofline, std::string_view colour, Stroke stroke);

std::string device_card(const DeviceConfig& device);

}  // namespace systole
