#include "tb/verilated/rtl_parameters.h"

#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <sstream>

#include "sc_models/spec/float_stages.h"
#include "sc_models/spec/settings.h"
#include "tb/verilated/rtl_types.h"

namespace systole {
namespace {

std::map<std::string, size_t> array_port_bits(size_t rows, size_t cols) {
  std::map<std::string, size_t> bits{{"dtype_i", 2},
                                     {"depth_i", std::bit_width(rows)},
                                     {"row_valid_i", rows},
                                     {"a_i", rows * 16},
                                     {"col_valid_i", cols},
                                     {"b_i", cols * 16},
                                     {"preload_i", cols * 32},
                                     {"out_o", cols * 32},
                                     {"sums_o", rows * cols * 32}};
  for (const char* name : {"clk_i", "rst_ni", "overlap_i", "in_valid_i", "in_ready_o", "first_i",
                           "last_i", "wants_preload_i", "preload_valid_i", "preload_ready_o",
                           "out_valid_o", "out_ready_i", "out_last_o", "busy_o"}) {
    bits[name] = 1;
  }
  return bits;
}

}  // namespace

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

RtlTop RtlParameters::top() const {
  return {.module = "systole_array",
          .name = name(),
          .parameters = values(),
          .port_bits = array_port_bits(rows, cols),
          .traced_bits = size_t{32} * std::max(rows, cols),
          .multipliers = uint64_t{rows} * cols};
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
  // Only the top counts: a user's wrapper of ours need not hand the parameter on.
  return std::ranges::any_of(sources.files, [](const auto& file) {
    std::istringstream lines(file.second);
    bool is_in_top = false;
    std::string previous;
    for (std::string line; std::getline(lines, line);) {
      std::ranges::replace_if(
          line, [](char letter) { return std::strchr("#(),;=", letter) != nullptr; }, ' ');
      std::istringstream words(line.substr(0, line.find("//")));
      for (std::string word; words >> word; previous = word) {
        if (previous == "module") is_in_top = word == "systole_array";
        if (is_in_top && word == "FloatStages") return true;
      }
    }
    return false;
  });
}

}  // namespace systole
