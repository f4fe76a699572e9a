#include "tb/explore/signoff_regression.h"

#include <algorithm>
#include <limits>

#include "sc_models/base/thread_pool.h"
#include "sw/io/input_file.h"
#include "tb/explore/run_choices.h"
#include "tb/platform/simulated_device.h"

namespace systole {
namespace {

std::vector<PlanChoices> plans_for(const std::vector<DeviceConfig>& devices,
                                   const std::string& rtl_folder, const PlanChoices& choices) {
  std::vector<PlanChoices> plans;
  for (const DeviceConfig& device : devices) {
    if (!device.array.enabled) continue;
    require_rtl(device, Unit::array);
    const RtlParameters array = rtl_parameters(
        simulated_device(device, {.fidelity = Fidelity::rtl, .rtl_folder = rtl_folder}));
    const auto has_it = [&](const PlanChoices& plan) { return plan.array->name() == array.name(); };
    if (std::ranges::none_of(plans, has_it)) plans.emplace_back(choices).array = array;
  }
  if (plans.empty()) throw InputError("no check's device has an array");
  return plans;
}

}  // namespace

std::optional<RequiredRegression> read_regression(const YamlNode& node,
                                                  const std::vector<DeviceConfig>& devices,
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
                              [&] { return plans_for(devices, rtl_folder, choices); });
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
        {plan.array ? "the device's " + plan.array->name() : "the usual arrays",
         {run_regression(request), replay_start(program, "regress", sources.folder, plan)}});
  }
  return runs;
}

}  // namespace systole
