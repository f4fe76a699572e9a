#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sw/ir/graph.h"

namespace systole {

enum class Phase : uint8_t { prefill, decode };
inline constexpr std::array<std::string_view, 2> kPhaseNames{"prefill", "decode"};

/// What a run of a text-generating model stands for.
struct Generation {
  Phase phase = Phase::prefill;
  uint64_t batch = 1;
  uint64_t seq = 1;     ///< Tokens of each prompt, or the positions that a new token attends to.
  uint64_t tokens = 0;  ///< That are picked after each prompt, if the graph has steps for that.
};

/// An operator that was not understood, and that the user chose to leave out.
struct SkippedNode {
  std::string name, op;
};

/// What every importer makes: a graph, and what the user should know of the file behind it.
struct Workload {
  std::string name;
  Graph graph;
  std::vector<std::string> warnings;
  /// Operators that became no node, counted by type: those that are part of another's, and those
  /// that only rename or reorder data.
  std::map<std::string, uint64_t> fused, views;
  std::vector<SkippedNode> skipped;
  std::optional<Generation> generation;
  /// The type that the file gives its products' operands, which may be FP32.
  std::optional<DType> stated_dtype;
  /// The narrower type in which the file has the weights of most MACs, and in which they stay.
  std::optional<DType> stated_weights;
  /// It has quantised activations itself, by scales that it holds, and leaves none to the compiler.
  bool holds_scales = false;
  /// A run with values would seed no weights. A timing-only run says the same.
  bool holds_weights = false;
  /// It stands for numbers that are in the run's types already, as `gemm` and SCALE-Sim's layers
  /// do.
  bool is_bare = false;
  /// All that it was read from, or that those name. None for a preset.
  std::vector<std::string> files;

  /// Its graph has steps that pick tokens.
  bool generates() const { return generation && generation->tokens > 0; }
};

}  // namespace systole
