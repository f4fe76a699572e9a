#include "tb/explore/sweep_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "sc_models/base/error.h"
#include "sc_models/spec/settings.h"
#include "tb/explore/serialise.h"
#include "tb/os/fingerprint.h"

using systole::Json;

template <>
struct nlohmann::adl_serializer<systole::DeviceConfig> {
  static void to_json(Json& json, const systole::DeviceConfig& device) {
    for (const auto& setting : systole::settings())
      json.push_back(systole::to_text(setting.get(device)));
  }
  static void from_json(const Json& json, systole::DeviceConfig& device) {
    for (size_t i = 0; const auto& setting : systole::settings())
      apply_setting(device, setting.key, json.at(i++).get<std::string>());
  }
};

namespace systole {

SYSTOLE_SERIALISE(GemmShape, m, n, k)
SYSTOLE_SERIALISE(ConvAxis, input, filter, stride, dilation, pad_before, pad_after)
SYSTOLE_SERIALISE(ConvShape, batch, height, width, channels, filters, groups)
SYSTOLE_SERIALISE(BatchedGemmShape, groups, each)
SYSTOLE_SERIALISE(VectorShape, op, rows, cols, steps, operands)
SYSTOLE_SERIALISE(Source, kind, layer, first_element)
SYSTOLE_SERIALISE(Tiling, m, n, k, groups, n_outer, swap, windows)
SYSTOLE_SERIALISE(Layer, name, shape, bias, relu, sources, is_result, tiling, unread_elements)
SYSTOLE_SERIALISE(RunChoices, dtype, weights, engine, float_sums, seed, verify, extrapolate)
SYSTOLE_SERIALISE(SweepWorkload, name, layers, is_gemm, note, choices)
SYSTOLE_SERIALISE(Axis, keys, steps)
SYSTOLE_SERIALISE(Grid, base, axes)

void validate(const SweepPlan& plan) {
  if (plan.workloads.empty()) throw InputError("a sweep needs a WORKLOAD, --gemm or --spec");
  std::vector<std::string> keys = plan.grid.keys();
  if (keys.empty()) throw InputError("a sweep needs a setting to vary: --vary KEY=V1,V2");
  std::ranges::sort(keys);
  if (const auto twice = std::ranges::adjacent_find(keys); twice != keys.end()) {
    throw InputError(*twice + " is varied twice");
  }
  if (plan.size() > kMaxSweepPoints) {
    throw InputError(fmt::format("the sweep has {}{} points, and the limit is {}",
                                 plan.size() == kHuge ? "over " : "", plan.size(),
                                 kMaxSweepPoints));
  }
}

std::string pack(const SweepPlan& plan) {
  const auto& [grid, workloads] = plan;
  std::vector<std::string> parcels;
  parcels.reserve(workloads.size());
  for (const SweepWorkload& workload : workloads) parcels.push_back(packed(workload));
  return packed(grid, parcels);
}

SweepPlan unpack_plan(const std::string& bytes, uint64_t point) {
  SweepPlan plan{};
  std::vector<std::string> parcels;
  unpack(bytes, plan.grid, parcels);
  plan.workloads.resize(parcels.size());
  const size_t wanted = plan.workload_of(point);
  unpack(parcels.at(wanted), plan.workloads[wanted]);
  return plan;
}

PointKeys::PointKeys(const SweepPlan& plan, const std::string& program_hash) {
  for (const SweepWorkload& workload : plan.workloads) {
    workload_hashes_.push_back(
        Fingerprint()
            .add(packed(program_hash, workload.choices, workload.layers, workload.is_gemm))
            .hex());
  }
}

std::string PointKeys::operator()(const DeviceConfig& device, size_t workload) const {
  return Fingerprint().add(packed(device)).add(workload_hashes_.at(workload)).hex();
}

}  // namespace systole
