#pragma once

#include <optional>
#include <set>
#include <vector>

#include "tb/reference/judge.h"
#include "tb/run/answers.h"
#include "tb/run/result.h"

namespace systole {

/// Runs the interpreter beside the device, and measures how far the two drift apart. It costs the
/// device no cycle.
class AccuracyMeter {
 public:
  /// Make it after both uploads and before the first layer runs, and measure each layer before the
  /// next has ended. `imported` is the graph that make_schedule() was given, with its values.
  /// `executable` must outlive it.
  ///
  /// In a generation the interpreter goes on from the device's tokens, since after one other token
  /// the two would have nothing left to compare.
  AccuracyMeter(const Graph& imported, const Executable& executable, reference::Look look,
                Judge::Engine engine, bool generates);
  AccuracyMeter(const AccuracyMeter&) = delete;
  AccuracyMeter& operator=(const AccuracyMeter&) = delete;

  void measure(size_t layer, const Judge::Progress& progress = {});
  /// After the last layer.
  Accuracy finish(const std::vector<OutputValues>& outputs, const AnswerKey& key) &&;

 private:
  /// Its output goes straight into its tail, and so is worked out from its operands.
  bool is_unseen(size_t layer) const;
  void foresee(size_t layer);
  std::vector<double> held(const View& view, uint64_t first, uint64_t count) const;

  std::optional<LayerError> error_of(const Node& node, const std::vector<double>& got,
                                     const Judge::Progress& progress);
  void count_integers(const std::vector<double>& got, const std::vector<double>& exact);

  const Graph imported_;  ///< Without pruning, whose error is to count too.
  const Graph& compiled_;
  const std::vector<Mapping>& mappings_;
  reference::Look look_;
  Judge::Engine engine_;
  std::set<TensorId> token_scores_;  ///< Those of `imported_` from which a generation picks.

  Interpreter<double> running_freely_;
  Interpreter<double> following_;  ///< It goes on from the device's values of each layer.
  std::vector<double> foreseen_;   ///< The output of the next layer, if that is unseen.
  Accuracy accuracy_;
  uint64_t integers_ = 0;
  uint64_t right_integers_ = 0;
};

/// Its figures mean nothing, but it has those that a run of this workload will.
Accuracy blank_accuracy(const Graph& graph, const AnswerKey& key);

}  // namespace systole
