#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sw/ir/shapes.h"
#include "sw/ir/tiling.h"

namespace systole {

/// Where one operand of a layer comes from.
struct Source {
  enum class Kind : uint8_t {
    input,    ///< Data from outside the network.
    weights,  ///< Parameters. Those that are a product's B may be stored in a narrower type.
    cache,    ///< Left in device memory by earlier runs, as a KV cache is.
    layer,    ///< The output of an earlier layer.
  };

  Kind kind = Kind::input;
  /// For inputs and weights, a number other than 0 names a tensor instead: equal sources of equal
  /// size are then one, however many layers read it.
  size_t layer = 0;
  /// The operand is a dense range of that output, from this element on. A reshape or a transpose is
  /// thus the whole range, and a slice is a part of it.
  uint64_t first_element = 0;

  static Source from(size_t layer, uint64_t first_element = 0) {
    return {Kind::layer, layer, first_element};
  }
  bool operator==(const Source&) const = default;
};

struct Layer {
  std::string name;  ///< Valid UTF-8, as the user wrote it; need not be unique.
  Shape shape;
  bool bias = false;  ///< Only for a product, as is `relu`.
  bool relu = false;
  /// One for each of operand_matrices(), or fewer: see source().
  std::vector<Source> sources;
  /// Its output must reach memory, as that of any layer must which no other reads.
  bool is_result = false;
  Tiling tiling;
  /// Weights that take room in memory and that this run does not read, such as the other rows of an
  /// embedding table. Those that another layer holds are not counted again.
  uint64_t unread_elements = 0;

  /// Unless it is listed, a product's B is weights, and any other operand is an input.
  Source source(size_t operand) const {
    if (operand < sources.size()) return sources[operand];
    return {is_product(shape) && operand == 1 ? Source::Kind::weights : Source::Kind::input};
  }
};

enum class Phase : uint8_t { prefill, decode };
inline constexpr std::array<std::string_view, 2> kPhaseNames{"prefill", "decode"};

/// What a run of a text-generating model stands for.
struct Generation {
  Phase phase = Phase::prefill;
  uint64_t batch = 1;
  uint64_t seq = 1;  ///< Tokens of each prompt, or the positions that a new token attends to.
};

/// An operator that was not understood, and that the user chose to leave out.
struct SkippedNode {
  std::string name, op;
};

/// What every reader produces and the mapper takes: a graph of layers, in the order of their runs.
struct Workload {
  std::string name;
  std::vector<Layer> layers;
  /// What the user should know about how the file was read.
  std::vector<std::string> warnings;
  /// Operators that have no row of their own, counted by type: those that are part of another
  /// row, and those that only rename or reorder data.
  std::map<std::string, uint64_t> fused, views;
  std::vector<SkippedNode> skipped;
  std::optional<Generation> generation;
  /// The type that the file gives its products' operands, which may be FP32.
  std::optional<DType> stated_dtype;
  /// What it was read from, and the files of weights that those name. None for a preset.
  std::vector<std::string> files;
};

/// What the user says of a workload, besides its file. A format refuses what it has no use for.
struct WorkloadOptions {
  std::optional<uint64_t> batch;         ///< Replaces the file's.
  std::map<std::string, uint64_t> dims;  ///< Symbolic sizes of an ONNX model.
  std::set<std::string> skip;            ///< Types of ONNX operator to leave out.
  std::optional<Phase> phase;            ///< For a Hugging Face configuration, as is `seq`.
  std::optional<uint64_t> seq;
  /// The user chose the weights' type, so a file's that cannot be run is no reason to refuse.
  bool type_is_chosen = false;
};

/// Reads a preset by name, or a file in any of the formats. The result passes validate().
/// Throws InputError, naming the file, the line or node, and the cause.
Workload read_workload(const std::string& name_or_path, const WorkloadOptions& options = {});

/// Throws InputError unless there is at least one layer, the shapes are valid, each layer reads
/// only earlier ones, and the MACs come to fewer than 2^63.
void validate(const Workload& workload);

/// The layers that have one of these names or, failing that, match it as a shell's pattern. Throws
/// InputError, which begins with `flag` and suggests the nearest, for a name that finds none.
std::set<size_t> layers_called(std::string_view flag, const std::vector<std::string>& wanted,
                               const Workload& workload);

std::vector<std::string> workload_presets();

}  // namespace systole
