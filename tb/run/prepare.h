#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tb/run/answers.h"
#include "tb/run/result.h"
#include "tb/run/scheme.h"
#include "tb/run/step_samples.h"

// The half of a run that needs no device, so that one workload can be run on many.
namespace systole {

struct PreparedWorkload {
  /// As it was imported and seeded, with all warnings so far. Only to interpret, it has its graph.
  Workload workload;
  Precision precision;
  Schedule schedule;  ///< With the tilings pinned.
  WeightsSource weights_source = WeightsSource::none;
  bool has_given_inputs = false;
  StepSamples step_samples;  ///< Empty unless the graph lacks some steps of its generation.
  Routing routing;           ///< For a timing-only run to follow, in place of the seeded choices.
  AnswerKey answer_key;      ///< If its accuracy is to be measured.

  /// That a layer stands for.
  uint64_t steps_of(const Layer& layer) const {
    return step_samples.empty() ? 1 : step_samples.at(layer.step);
  }
};

/// Imports, seeds and schedules. Of the request's device, only the engine and its types matter.
/// Throws InputError.
PreparedWorkload prepare(const RunRequest& request);

/// The layers that have one of these names or, failing that, match it as a shell's pattern. Throws
/// InputError, which begins with `flag` and suggests the nearest, for a name that finds none.
std::set<size_t> layers_called(std::string_view flag, const std::vector<std::string>& wanted,
                               const std::vector<Layer>& layers);
/// Those of them that are matrix products or convolutions, which may be none.
std::set<size_t> products_called(std::string_view flag, const std::vector<std::string>& wanted,
                                 const std::vector<Layer>& layers);

}  // namespace systole
