#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sw/compiler/compile.h"
#include "tb/metrics/profile.h"
#include "tb/reference/verdict.h"
#include "tb/run/accuracy.h"
#include "tb/run/request.h"

namespace systole {

/// `none` is for a timing-only run, which neither reads nor seeds any.
enum class WeightsSource : uint8_t { file, seeded, none };

constexpr std::string_view name_of(WeightsSource source) {
  return std::array{"file", "seeded", "none"}[static_cast<size_t>(source)];
}

/// Of elements that lie as they do on the device.
Encoding encoding_of(DType format);

/// One of the graph's outputs, as the device left it.
struct OutputValues {
  std::string name;
  Sizes shape;
  Kind kind = Kind::real;
  DType format = DType::fp32;
  float scale = 1;
  Stored elements;  ///< Dense and row-major, in `format`.

  /// What the elements from `first` on stand for: each times the scale.
  void read(uint64_t first, std::span<double> numbers) const;
  /// Likewise all of them.
  std::vector<double> numbers() const;
  /// Likewise, in order and in little memory.
  void for_each_piece(const std::function<void(std::span<const double>)>& use) const;
};

struct RunResult : Profile {
  /// The request's. `weights_dtype` is unset unless it is narrower, and `simulation` has every
  /// layer that ran on the RTL.
  RunOptions options;
  WeightsSource weights_source = WeightsSource::none;
  bool has_given_inputs = false;      ///< Files gave some inputs their values.
  std::vector<OutputValues> outputs;  ///< None in a timing-only run.
  std::vector<Verdict> verdicts;      ///< For each layer, if the run was verified.
  std::optional<Accuracy> accuracy;
  Precision precision;      ///< With the defaults that the workload settled.
  DeviceConfig mapped_for;  ///< The device, or one with less of something.
  Timeline timeline;        ///< Of what was simulated, if it was asked for.
  Routing routing;          ///< What the routers chose, in a run with values.
  uint64_t effort = 0;      ///< That its timing took, in bytes simulated or what takes as long.

  std::optional<Verdict> verdict_of(size_t layer) const {
    return verdicts.empty() ? std::nullopt : std::optional(verdicts[layer]);
  }
  std::optional<LayerError> error_of(size_t layer) const {
    return accuracy ? accuracy->layers[layer] : std::nullopt;
  }
};

/// The sum over all layers, with the first mismatch; nothing unless the run was verified.
std::optional<Verdict> total_verdict(const RunResult& result);
/// "mismatch in layer ...", or empty if the values are right or were not verified.
std::string mismatch_in(const RunResult& result);

}  // namespace systole
