#include "tb/explore/sweep_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "sc_models/spec/error.h"
#include "sc_models/spec/settings.h"
#include "tb/cosim/fingerprint.h"

namespace systole {
namespace {

/// Packs or unpacks: one description of each type serves both ways. Members are listed by
/// structured bindings, so that a new one does not compile until it is carried too.
class Archive {
 public:
  Archive() = default;
  explicit Archive(const std::string& bytes) : stream_(bytes), unpacks_(true) {
    stream_.exceptions(std::ios::failbit);
  }

  void operator()(auto&... values) { (carry(values), ...); }
  std::string bytes() const { return stream_.str(); }

 private:
  template <typename T>
  std::enable_if_t<std::is_scalar_v<T>> carry(T& value) {
    auto number = static_cast<uint64_t>(value);
    if (unpacks_) {
      (stream_ >> number).ignore();
    } else {
      stream_ << number << ' ';
    }
    value = static_cast<T>(number);
  }

  size_t carried(size_t count) {
    carry(count);
    return count;
  }

  void carry(std::string& text) {
    text.resize(carried(text.size()));
    if (unpacks_) {
      stream_.read(text.data(), std::ssize(text));
    } else {
      stream_ << text;
    }
  }

  template <typename T>
  void carry(std::vector<T>& values) {
    values.resize(carried(values.size()));
    for (T& value : values) carry(value);
  }

  template <typename T>
  void carry(std::optional<T>& value) {
    if (carried(value.has_value()) != 0) carry(value ? *value : value.emplace());
  }

  template <typename... T>
  void carry(std::variant<T...>& value) {
    const size_t index = carried(value.index());
    if (unpacks_) value = std::array{std::variant<T...>(T{})...}.at(index);
    std::visit([this](auto& held) { this->carry(held); }, value);
  }

  void carry(DeviceConfig& device) {
    for (const Setting& setting : settings()) {
      std::string text = unpacks_ ? "" : to_text(setting.get(device));
      carry(text);
      if (unpacks_) apply_setting(device, setting.key, text);
    }
  }

#define SYSTOLE_CARRY(Type, ...)                                     \
  void carry(Type& whole) { /* NOLINT(bugprone-macro-parentheses) */ \
    auto& [__VA_ARGS__] = whole;                                     \
    (*this)(__VA_ARGS__);                                            \
  }
  SYSTOLE_CARRY(GemmShape, m, n, k)
  SYSTOLE_CARRY(ConvAxis, input, filter, stride, dilation, pad_before, pad_after)
  SYSTOLE_CARRY(ConvShape, batch, height, width, channels, filters, groups)
  SYSTOLE_CARRY(BatchedGemmShape, groups, each)
  SYSTOLE_CARRY(VectorShape, op, rows, cols, steps, operands)
  SYSTOLE_CARRY(Source, kind, layer, first_element)
  SYSTOLE_CARRY(Tiling, m, n, k, groups, n_outer, swap, windows)
  SYSTOLE_CARRY(Layer, name, shape, bias, relu, sources, is_result, tiling, unread_elements)
  SYSTOLE_CARRY(SweepWorkload, name, work, note)
  SYSTOLE_CARRY(PointOptions, dtype, weights_dtype, unit, float_sums, extrapolate, verify, seed)
  SYSTOLE_CARRY(Axis, keys, steps)
  SYSTOLE_CARRY(Grid, base, axes)
#undef SYSTOLE_CARRY

  std::stringstream stream_;
  bool unpacks_ = false;
};

std::string packed(auto... values) {
  Archive archive;
  archive(values...);
  return archive.bytes();
}

}  // namespace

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
  const auto& [grid, workloads, options] = plan;
  std::vector<std::string> parcels;
  parcels.reserve(workloads.size());
  for (const SweepWorkload& workload : workloads) parcels.push_back(packed(workload));
  return packed(grid, parcels, options);
}

SweepPlan unpack_plan(const std::string& bytes, uint64_t point) {
  SweepPlan plan{};
  std::vector<std::string> parcels;
  Archive whole(bytes);
  whole(plan.grid, parcels, plan.options);
  plan.workloads.resize(parcels.size());
  Archive parcel(parcels.at(plan.workload_of(point)));
  parcel(plan.workloads[plan.workload_of(point)]);
  return plan;
}

PointKeys::PointKeys(const SweepPlan& plan, const std::string& program_hash) {
  for (const SweepWorkload& workload : plan.workloads) {
    workload_hashes_.push_back(
        Fingerprint().add(packed(program_hash, plan.options, workload.work)).hex());
  }
}

std::string PointKeys::operator()(const DeviceConfig& device, size_t workload) const {
  return Fingerprint().add(packed(device)).add(workload_hashes_.at(workload)).hex();
}

}  // namespace systole
