#include "tb/explore/sweep_plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "sc_models/spec/error.h"
#include "sc_models/spec/settings.h"
#include "tb/cosim/fingerprint.h"
#include "tb/report/json_document.h"

using systole::Json;

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(Json& json, const std::optional<T>& value) {
    if (value) json = *value;
  }
  static void from_json(const Json& json, std::optional<T>& value) {
    if (!json.is_null()) value = json.get<T>();
  }
};

template <typename... T>
struct nlohmann::adl_serializer<std::variant<T...>> {
  static void to_json(Json& json, const std::variant<T...>& value) {
    std::visit([&](const auto& held) { json = Json::array({value.index(), held}); }, value);
  }
  static void from_json(const Json& json, std::variant<T...>& value) {
    value = std::array{std::variant<T...>(T{})...}.at(json.at(0).get<size_t>());
    std::visit([&](auto& held) { json.at(1).get_to(held); }, value);
  }
};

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
namespace {

/// MessagePack, whose strings may be any bytes, as names are.
std::string packed(const auto&... values) {
  std::string bytes;
  Json::to_msgpack(Json::array({values...}), bytes);
  return bytes;
}

void read_in_order(const Json& json, auto&... values) {
  size_t index = 0;
  (json.at(index++).get_to(values), ...);
}

}  // namespace

// Members are listed by structured bindings, so that a new one does not compile until it is here.
#define SYSTOLE_SERIALISE(Type, ...)                                                              \
  static void to_json(Json& json, const Type& whole) {                                            \
    const auto& [__VA_ARGS__] = whole;                                                            \
    json = Json::array({__VA_ARGS__});                                                            \
  }                                                                                               \
  static void from_json(const Json& json, Type& whole) { /* NOLINT(bugprone-macro-parentheses) */ \
    auto& [__VA_ARGS__] = whole;                                                                  \
    read_in_order(json, __VA_ARGS__);                                                             \
  }
SYSTOLE_SERIALISE(GemmShape, m, n, k)
SYSTOLE_SERIALISE(ConvAxis, input, filter, stride, dilation, pad_before, pad_after)
SYSTOLE_SERIALISE(ConvShape, batch, height, width, channels, filters, groups)
SYSTOLE_SERIALISE(BatchedGemmShape, groups, each)
SYSTOLE_SERIALISE(VectorShape, op, rows, cols, steps, operands)
SYSTOLE_SERIALISE(Source, kind, layer, first_element)
SYSTOLE_SERIALISE(Tiling, m, n, k, groups, n_outer, swap, windows)
SYSTOLE_SERIALISE(Layer, name, shape, bias, relu, sources, is_result, tiling, unread_elements)
SYSTOLE_SERIALISE(PointOptions, dtype, weights_dtype, unit, float_sums, extrapolate, verify, seed)
SYSTOLE_SERIALISE(SweepWorkload, name, work, note, options)
SYSTOLE_SERIALISE(Axis, keys, steps)
SYSTOLE_SERIALISE(Grid, base, axes)
#undef SYSTOLE_SERIALISE

RunOptions PointOptions::for_device(const DeviceConfig& device) const {
  RunOptions options{.simulation = {.timing_only = !verify},
                     .dtype = dtype,
                     .seed = seed,
                     .verify = verify,
                     .unit = unit.value_or(device.array.enabled ? Unit::array : Unit::mma),
                     .float_sums = float_sums,
                     .weights_dtype = weights_dtype};
  if (!extrapolate) options.sample_bytes.reset();
  return options;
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
  read_in_order(Json::from_msgpack(bytes), plan.grid, parcels);
  plan.workloads.resize(parcels.size());
  const size_t wanted = plan.workload_of(point);
  read_in_order(Json::from_msgpack(parcels.at(wanted)), plan.workloads[wanted]);
  return plan;
}

PointKeys::PointKeys(const SweepPlan& plan, const std::string& program_hash) {
  for (const SweepWorkload& workload : plan.workloads) {
    workload_hashes_.push_back(
        Fingerprint().add(packed(program_hash, workload.options, workload.work)).hex());
  }
}

std::string PointKeys::operator()(const DeviceConfig& device, size_t workload) const {
  return Fingerprint().add(packed(device)).add(workload_hashes_.at(workload)).hex();
}

}  // namespace systole
