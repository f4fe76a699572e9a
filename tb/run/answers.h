#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sw/compiler/schedule.h"
#include "sw/ir/workload.h"

// What a network should say, and how well the scores that it gives say that.
namespace systole {

/// The right class for each row of an output's scores.
struct Answers {
  static constexpr int64_t kUnscored = -1;

  size_t output = 0;
  uint64_t classes = 0;        ///< 0 if the output has no scores, but the classes that were chosen.
  uint64_t stride = 1;         ///< Between the scores of a row.
  std::vector<int64_t> right;  ///< Some row is scored.
};

struct AnswerKey {
  std::optional<Answers> labels;
  std::optional<Answers> next_tokens;  ///< Of a decoder that scores each token of its input.
};

/// For a workload that has its graph and all its values. `labels_path` may be empty. Throws
/// InputError, naming that file, unless it has a class for each row of some output.
AnswerKey answer_key_for(const Workload& workload, const std::vector<Layer>& layers,
                         const std::string& labels_path);

/// The share of the rows whose largest score is the right class's. Of equal ones, the first counts.
double top1_of(std::span<const double> output, const Answers& answers);
/// e to the mean cross-entropy of the rows, whose scores are logits.
double perplexity_of(std::span<const double> output, const Answers& answers);

}  // namespace systole
