#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sc_models/spec/settings.h"
#include "sw/compiler/precision.h"
#include "sw/import/import.h"
#include "tb/platform/platform.h"

namespace systole {

/// A preset, a file or a folder. The run's options say which types, and whether to read weights.
struct WorkloadFile {
  std::string name_or_path;
  ImportOptions options;
};

/// D = A · B + C, with D in the sums' type. Operands that no .npy file gives are seeded from the
/// whole range of their type; without a file, C is zero and is never moved.
struct GemmRequest {
  GemmShape shape;
  std::string a_path, b_path, c_path;
  Tiling tiling;
};

/// For the products that have this name or, failing that, match it as a shell's pattern.
struct LayerTiling {
  std::string name;
  Tiling tiling;
};

/// Which changes to the device are simulated after a run: the likeliest few are `brief`.
enum class Advice : uint8_t { none, brief, all };
inline constexpr std::array<std::string_view, 3> kAdviceNames{"none", "brief", "all"};

/// What is unset follows from the workload and the device.
struct RunOptions {
  SimulationOptions simulation;
  std::optional<DType> dtype;  ///< The file's, with FP16 for FP32, and INT8 where it states none.
  uint64_t seed = 1;
  bool verify = false;
  std::optional<Unit> unit;  ///< The array, where there is one.
  std::optional<bool> float_sums;
  /// A timing-only run on several cores extrapolates very large compute-bound layers from waves
  /// that load about this much into the cores. Any timing-only run simulates a repeated block of
  /// layers once, if that spares a quarter of this, and samples the steps of a long generation.
  /// Without it, everything is simulated.
  std::optional<uint64_t> sample_bytes = uint64_t{4} << 30;
  std::optional<DType> weights_dtype;  ///< Narrower than `dtype`.
  std::vector<LayerTiling> tilings;
  std::vector<std::string> rtl_layers;  ///< By name or pattern, besides those of `simulation`.
  Advice advice = Advice::none;

  /// Dynamic for a file's float weights without calibration, and otherwise static.
  std::optional<Scales> scales;
  std::vector<InputFile> calibration;  ///< Inputs from which static scales are taken.
  uint64_t group = 0;                  ///< This and the next two are as in Precision.
  std::optional<DType> kv_dtype;
  std::vector<LayerTypes> layer_types;
  std::optional<bool> is_sparse;  ///< Unless it is set, the layers that the file marks are.
  bool accuracy = false;          ///< Measures the outputs and each layer against the interpreter.
  std::string labels_path;        ///< A .npy file of the right classes.

  /// Told now and then the layer at work, and the share of all MACs that is done.
  std::function<void(const std::string& activity, double share)> on_progress;
  /// Told why a run will take longer than it might.
  std::function<void(const std::string&)> on_notice;

  bool measures_accuracy() const { return accuracy || !labels_path.empty(); }
  /// The interpreter runs too, so the imported graph is needed.
  bool interprets() const { return verify || measures_accuracy(); }
  bool may_extrapolate() const {
    return simulation.timing_only && sample_bytes && !simulation.uses_rtl() && rtl_layers.empty();
  }
  Unit unit_on(const DeviceConfig& device) const {
    return unit.value_or(device.array.enabled ? Unit::array : Unit::mma);
  }
};

/// All that a run needs, whoever asks for it: a command, a sweep, a sign-off or a program.
struct RunRequest {
  std::variant<WorkloadFile, GemmRequest, Workload> workload;
  DeviceConfig device = default_device();
  RunOptions options;
};

}  // namespace systole
