#include "tb/explore/sweep_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "sc_models/base/error.h"
#include "sc_models/base/text.h"
#include "sc_models/spec/settings.h"
#include "tb/explore/packed_workload.h"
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

// When it is packed, a workload has its tilings pinned, its precision and scales, and its labels.
// No sweep has single layers on the RTL, or advice.
static void to_json(Json& json, const RunOptions& options) {
  const auto& [simulation, dtype, seed, verify, unit, float_sums, sample_bytes, weights_dtype,
               tilings, rtl_layers, advice, scales, calibration, group, kv_dtype, layer_types,
               is_sparse, accuracy, labels_path, on_progress, on_notice] = options;
  json = Json::array({simulation.timing_only, dtype, seed, verify, unit, float_sums, sample_bytes,
                      weights_dtype, is_sparse, options.measures_accuracy(), simulation.fidelity});
}
static void from_json(const Json& json, RunOptions& options) {
  read_in_order(json, options.simulation.timing_only, options.dtype, options.seed, options.verify,
                options.unit, options.float_sums, options.sample_bytes, options.weights_dtype,
                options.is_sparse, options.accuracy, options.simulation.fidelity);
}

SYSTOLE_SERIALISE(SweepWorkload, name, note, options, packed, guessed_seconds, layer_dtypes)
SYSTOLE_SERIALISE(SweepAxis, keys, steps)
SYSTOLE_SERIALISE(Grid, base, axes)

static double guess_seconds(const Graph& graph, const RunOptions& options) {
  constexpr double kStartSeconds = 0.02;
  constexpr double kTimedElementsPerSecond = 1e8;
  constexpr double kVerifiedMacsPerSecond = 1e9;
  constexpr double kClockedMacsPerSecond = 5e7;  // At every fidelity but `tile`.
  constexpr double kEngineBuildSeconds = 5;
  constexpr double kCoreBuildSeconds = 60;
  constexpr double kCoreElementsPerSecond = 1e6;

  double elements = 0;
  double macs = 0;
  for (const Node& node : graph.nodes) {
    for (const View& input : node.inputs) elements += real(input.elements());
    macs += real(macs_of(node));
  }
  const Fidelity fidelity = options.simulation.fidelity;
  double seconds = kStartSeconds + elements / kTimedElementsPerSecond;
  if (options.interprets()) seconds += macs / kVerifiedMacsPerSecond;
  if (fidelity != Fidelity::tile) seconds += macs / kClockedMacsPerSecond;
  if (fidelity == Fidelity::rtl) seconds += kEngineBuildSeconds;
  if (fidelity == Fidelity::core) seconds += kCoreBuildSeconds + elements / kCoreElementsPerSecond;
  return seconds;
}

SweepWorkload sweep_workload(PreparedWorkload prepared, const RunOptions& options) {
  constexpr uint64_t kMostCarriedBytes = uint64_t{1} << 30;
  SweepWorkload workload{prepared.workload.name, "", options, "",
                         guess_seconds(prepared.schedule.graph, options)};
  workload.options.dtype = prepared.precision.dtype;
  for (const Layer& layer : prepared.schedule.layers) {
    if (layer.is_sparse) workload.options.is_sparse = true;
    if (layer.types && std::ranges::count(workload.layer_dtypes, layer.types->operands) == 0)
      workload.layer_dtypes.push_back(layer.types->operands);
  }
  uint64_t stored_bytes = 0;
  for (Tensor& tensor : prepared.schedule.graph.tensors) {
    if (options.simulation.timing_only && std::holds_alternative<Stored>(tensor.values))
      tensor.values = Seeded();  // Masks and tables of angles can be large.
    if (const auto* stored = std::get_if<Stored>(&tensor.values))
      stored_bytes += stored->bytes.size();
  }
  if (stored_bytes > kMostCarriedBytes) {
    throw InputError(fmt::format(
        "{} has {} of weights and inputs, and a sweep with values carries at most {} to its "
        "points. "
        "No bit depends on the device's sizes, so measure it once with `systole run`",
        printable(workload.name), format_bytes(stored_bytes), format_bytes(kMostCarriedBytes)));
  }
  workload.packed = pack(std::move(prepared));
  return workload;
}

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
        Fingerprint().add(packed(program_hash, workload.options)).add(workload.packed).hex());
  }
}

std::string PointKeys::operator()(const DeviceConfig& device, size_t workload) const {
  return Fingerprint().add(packed(device)).add(workload_hashes_.at(workload)).hex();
}

}  // namespace systole
