#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sw/ir/graph.h"

namespace systole {

/// Where the scales of narrow activations come from: the device finds one for each row as it runs,
/// or the compiler fixes one for each tensor.
enum class Scales : uint8_t { dynamic, fixed };
inline constexpr std::array<std::string_view, 2> kScalesNames{"dynamic", "static"};

/// So many elements of 4 bits share a scale: by default, and in MXFP4 always.
inline constexpr uint64_t kPackedGroup = 32;

/// For the layers that have this name or, failing that, match it as a shell's pattern.
struct LayerTypes {
  std::string name;
  DType dtype = DType::fp16;
  /// Without it, `dtype` is that of the weights alone in a run that narrows only weights, and
  /// wherever it has 4 bits and the run's has more.
  std::optional<DType> weights_dtype;
};

/// The types in which a network runs.
struct Precision {
  DType dtype = DType::int8;
  std::optional<DType> weights_dtype;  ///< Of weights that are a product's B, if narrower.
  bool float_sums = false;             ///< Integers are added into FP32.
  Scales scales = Scales::fixed;
  uint64_t group = 0;  ///< Weights along K that share a scale; 0 for their type's default.
  std::optional<DType> kv_dtype;   ///< Of the cache, if narrower than attention's operands.
  bool is_sparse = false;          ///< Weights keep two of every four along K.
  std::vector<LayerTypes> layers;  ///< The last that matches counts.
  DType wide_dtype = DType::fp16;  ///< Of what stays wide where `dtype` is narrow.
  /// Of the products that should stay wide, if the engine lacks the type for that.
  std::optional<DType> widest_operands;
  /// The workload's numbers are those of its types, so its weights have no scales of their own.
  bool is_bare = false;

  /// Activations may be larger than their scales were made for.
  bool may_pass_ranges() const { return scales == Scales::fixed && !is_bare; }
  /// Of the real tensors that no engine needs in another type.
  DType stream_dtype() const { return needs_scale(dtype) ? wide_dtype : dtype; }
};

}  // namespace systole
