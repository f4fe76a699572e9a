#include "tb/explore/signoff_regression.h"

#include <algorithm>
#include <limits>

#include "sc_models/base/thread_pool.h"
#include "sw/io/input_file.h"
#include "tb/explore/run_choices.h"
#include "tb/platform/simulated_device.h"

namespace systole {
namespace {

std::string designs_of(const PlanChoices& plan) {
  if (plan.array) return "the device's " + plan.array->name();
  if (plan.mma) return "the device's " + plan.mma->name();
  if (!plan.engine) return "the usual arrays and MMA units";
  return plan.engine == Unit::array ? "the usual arrays" : "the usual MMA units";
}

std::vector<PlanChoices> plans_for(const std::vector<CheckedEngine>& engines,
                                   const std::string& rtl_folder, const PlanChoices& choices) {
  std::vector<PlanChoices> plans;
  for (const auto& [device, unit] : engines) {
    PlanChoices plan = choices;
    if (unit == Unit::array) {
      require_array_rtl(device);
      plan.array = rtl_parameters(
          simulated_device(device, {.fidelity = Fidelity::rtl, .rtl_folder = rtl_folder}));
    } else {
      plan.mma = mma_parameters(device);
    }
    if (std::ranges::count(plans, designs_of(plan), designs_of) == 0) plans.push_back(plan);
  }
  return plans;
}

}  // namespace

std::optional<RequiredRegression> read_regression(const YamlNode& node,
                                                  const std::vector<CheckedEngine>& engines,
                                                  const std::string& rtl_folder) {
  if (node.kind == YamlNode::Kind::map) {
    node.expect_keys("regression", {"seeds", "seed", "black_box", "x", "arrays", "rtl"});
  } else if (!node.flag()) {
    return std::nullopt;
  }
  RequiredRegression required;
  if (const auto seeds = node.find("seeds"))
    required.seeds = seeds->whole_number("seeds", 1, kMostSeeds);
  if (const auto seed = node.find("seed"))
    required.first_seed = seed->whole_number("seed", 0, std::numeric_limits<uint32_t>::max());
  PlanChoices choices{.simulators = Simulators::both};
  if (const auto black_box = node.find("black_box")) choices.is_black_box = black_box->flag();
  if (const auto x = node.find("x"); x && !x->flag()) choices.simulators = Simulators::verilator;
  const std::string arrays = node.find("arrays") ? node.at("arrays").word() : "all";
  if (arrays != "all" && arrays != "device") node.at("arrays").refuse("arrays", "all or device");

  required.plans = in_context(line_label(node.line) + ": regression",
                              [&] { return plans_for(engines, rtl_folder, choices); });
  const Unit first = engines.front().unit;
  if (std::ranges::count(engines, first, &CheckedEngine::unit) == std::ssize(engines))
    choices.engine = first;
  if (arrays == "all") required.plans.push_back(choices);
  return required;
}

std::vector<SignedRegression> run_regressions(const RequiredRegression& required,
                                              const RtlSources& sources, const std::string& program,
                                              Journal& journal) {
  RegressionRequest request{.sources = sources,
                            .first_seed = required.first_seed,
                            .seeds = required.seeds,
                            .jobs = available_cores(),
                            .on_build = journal.on_build(),
                            .on_warning = journal.on_warning(),
                            .on_progress = journal.on_progress()};
  std::vector<SignedRegression> runs;
  runs.reserve(required.plans.size());
  for (const PlanChoices& plan : required.plans) {
    request.duts = planned_duts(sources, plan);
    runs.push_back(
        {designs_of(plan),
         {run_regression(request), replay_start(program, "regress", sources.folder, plan)}});
  }
  return runs;
}

}  // namespace systole
