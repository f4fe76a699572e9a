#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sw/import/workload.h"
#include "tb/platform/platform.h"
#include "tb/reference/verdict.h"

// Whole runs: data in, one submission, results checked and counters out.
namespace systole {

struct RunOptions {
  SimulationOptions simulation;
  DType dtype = DType::int8;
  uint64_t seed = 1;
  bool verify = false;
  /// Told now and then the layer at work, and the share of all MACs that is done.
  std::function<void(const std::string& activity, double share)> on_progress;
  Unit unit = Unit::array;
  bool float_sums = false;
  /// A timing-only run on several cores extrapolates very large compute-bound layers from waves
  /// that load about this much into the cores. Any timing-only run simulates a repeated block of
  /// layers once, if that spares a quarter of this. Without it, everything is simulated.
  std::optional<uint64_t> sample_bytes = uint64_t{4} << 30;
  /// Told why a run will take longer than it might.
  std::function<void(const std::string&)> on_notice;
  std::optional<DType> weights_dtype;  ///< Narrower than `dtype`.

  Arithmetic arithmetic() const { return {unit, dtype, float_sums}; }
};

struct LayerResult {
  Layer layer;
  Counters counters;
  std::optional<Verdict> verdict;
  uint64_t tensor_bytes = 0;
  uint64_t extrapolated_macs = 0;  ///< Those of the waves that were not simulated.
  std::optional<size_t> repeats;   ///< It was not simulated, and has this earlier layer's figures.
  Mapping mapping;
};

struct RunResult {
  std::string name;
  DeviceConfig device;
  RunOptions options;
  std::vector<LayerResult> layers;
  std::vector<uint8_t> output;  ///< D, where it was asked for.
  /// On the host link: all parameters, the first layer's input and the last layer's output.
  double copy_seconds = 0;
  uint64_t stored_bytes = 0;  ///< Of the weights and caches, each of which must be read once.
  Workload workload;          ///< Without its layers.
  Timeline timeline;          ///< Of what was simulated, if it was asked for.
};

/// Operands that no .npy file gives are seeded; without one, C is zero and is never moved.
struct GemmRequest {
  GemmShape shape;
  std::string a_path, b_path, c_path;
  bool keep_output = false;
  Tiling tiling;
};

/// For a user who names no type: the file's, with FP16 for FP32, and INT8 where it states none.
DType default_dtype(const Workload& workload);
/// Where the run will not do all that its options ask.
std::vector<std::string> run_warnings(const Workload& workload, const RunOptions& options);

/// Both throw InputError before anything is simulated if the run cannot fit the device or the host.
RunResult run_gemm(const DeviceConfig& device, const GemmRequest& request,
                   const RunOptions& options);
/// Operands that no layer makes are seeded. Each layer stores its output in the input's type.
RunResult run_workload(const DeviceConfig& device, const Workload& workload,
                       const RunOptions& options);

}  // namespace systole
