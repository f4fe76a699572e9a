#include "tb/cli/choices.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include "sc_models/spec/settings.h"
#include "sw/io/input_file.h"

namespace systole {

Choices choices_from(const Arguments& arguments, Choices choices) {
  for (const auto& [flag, word] : arguments.choices) choices.set(flag, word);
  if (arguments.verify) choices.run.verify = true;
  if (arguments.no_extrapolation) choices.run.extrapolate = false;
  return choices;
}

GemmShape shape_from(const Arguments& arguments) {
  return shape_from(arguments.sizes[0], arguments.sizes[1], arguments.sizes[2]);
}

DeviceConfig device_from(const Arguments& arguments, Journal& journal, const char* used_keys,
                         const std::optional<RunChoices>& layers) {
  DeviceConfig device = journal.read_device(arguments.device);
  std::vector<std::string> keys;
  for (const std::string& assignment : arguments.assignments)
    keys.emplace_back(apply_assignment(device, assignment));
  validate(device);
  const auto engine = layers ? std::optional(layers->engine_on(device)) : std::nullopt;
  for (const std::string& key : keys) {
    if (fnmatch(used_keys, key.c_str(), FNM_EXTMATCH) != 0)
      throw InputError(fmt::format("{} has no effect: {} does not use it", key, arguments.command));
    if (const auto why = why_idle(key, device, engine)) throw InputError(*why);
  }
  journal.warn(idle_settings(device));
  return device;
}

/// Without --fidelity, --rtl asks for the RTL. With --rtl-layer it is that of the other layers.
Fidelity fidelity_from(const Arguments& arguments) {
  const char* implied = arguments.rtl_folder.empty() ? "tile" : "rtl";
  const auto fidelity = static_cast<Fidelity>(
      choose("--fidelity", arguments.fidelity.value_or(implied), kFidelityNames));
  return fidelity == Fidelity::rtl && !arguments.rtl_layers.empty() ? Fidelity::tile : fidelity;
}

ExecutorOptions executor_from(const Arguments& arguments) {
  constexpr uint64_t kMostJobs = 1024;
  constexpr uint64_t kMostSlurmJobs = 1'000'000;
  constexpr std::array<std::string_view, 2> kNames{"local", "slurm"};
  ExecutorOptions options{
      .kind = static_cast<ExecutorOptions::Kind>(choose("--executor", arguments.executor, kNames)),
      .sbatch_options = arguments.sbatch_options};
  const bool is_local = options.kind == ExecutorOptions::Kind::local;
  if (arguments.jobs) {
    options.jobs = static_cast<unsigned>(
        size_from("--jobs", *arguments.jobs, is_local ? kMostJobs : kMostSlurmJobs));
  }
  if (arguments.pack) options.items_a_task = size_from("--pack", *arguments.pack);
  if (is_local && (arguments.pack || !options.sbatch_options.empty())) {
    throw InputError("--pack and --sbatch are for --executor slurm");
  }
  if (!is_local && arguments.out_folder.empty()) {
    throw InputError("--executor slurm needs --out, in a folder that every node can see");
  }
  return options;
}

Tiling tiling_from(const Arguments& arguments) {
  if (arguments.tilings.empty()) return {};
  return in_context("--tiling", [&] {
    return parse_tiling(fmt::format("{}", fmt::join(arguments.tilings, ",")));
  });
}

void pin_tilings(const Arguments& arguments, Workload& workload) {
  for (const std::string& word : arguments.tilings) {
    const size_t colon = word.rfind(':');
    if (colon == std::string::npos) {
      throw InputError("--tiling is written like NAME:m=128,n=64, not " + in_quotes(word));
    }
    const Tiling tiling =
        in_context("--tiling", [&] { return parse_tiling(word.substr(colon + 1)); });
    for (const size_t layer : layers_called("--tiling", {word.substr(0, colon)}, workload)) {
      workload.layers[layer].tiling = tiling;
    }
  }
}

}  // namespace systole
