#include "tb/verilated/rtl_parameters.h"

#include <fmt/core.h>

#include "sc_models/spec/float_stages.h"
#include "sc_models/spec/settings.h"
#include "tb/verilated/rtl_types.h"

namespace systole {

std::string RtlParameters::name() const {
  std::string name = fmt::format("{}x{}", rows, cols);
  if (datapaths.size() < RtlParameters().datapaths.size()) {
    for (const DType dtype : datapaths) name += fmt::format("-{}", info(dtype).name);
  }
  return float_stages > 1 ? fmt::format("{}-{}stages", name, float_stages) : name;
}

std::vector<std::pair<std::string, uint32_t>> RtlParameters::values() const {
  std::vector<std::pair<std::string, uint32_t>> values{{"Rows", rows}, {"Cols", cols}};
  for (const auto& [dtype, parameter] :
       {std::pair(DType::int8, "HasInt8"), {DType::fp16, "HasFp16"}, {DType::bf16, "HasBf16"}}) {
    if (!has(dtype)) values.emplace_back(parameter, 0);
  }
  if (float_stages > 1) values.emplace_back("FloatStages", float_stages);
  return values;
}

RtlParameters rtl_parameters(const DeviceConfig& device) {
  RtlParameters parameters{device.array.rows, device.array.cols, float_stages(device)};
  if (const std::optional<DType> only = parse_dtype(setting_text(device, "array.datapaths"))) {
    require_rtl_type(*only, "set array.datapaths to one of those, or to all");
    parameters.datapaths = {*only};
    parameters.float_stages = stages_of(*only, parameters.float_stages);
  }
  return parameters;
}

bool has_float_stages(const RtlSources& sources) {
  return std::ranges::any_of(sources.files, [](const auto& file) {
    return file.second.find("FloatStages") != std::string::npos;
  });
}

}  // namespace systole
