#include "tb/cli/choices.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "sc_models/spec/settings.h"
#include "sw/workload/device_file.h"
#include "sw/workload/input_file.h"

namespace systole {
namespace {

/// The place of `word` among `names`, in any letter case.
size_t choose(std::string_view flag, const std::string& word,
              std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, lower_case(word));
  if (found != names.end()) return found - names.begin();
  throw InputError(fmt::format("{} must be {}{}, not {}", flag, names.size() > 1 ? "one of " : "",
                               fmt::join(names, ", "), in_quotes(word)));
}

/// Without --fidelity, --rtl asks for the RTL. With --rtl-layer it is that of the other layers.
Fidelity fidelity_from(const Arguments& arguments) {
  const char* implied = arguments.rtl_folder.empty() ? "tile" : "rtl";
  const auto fidelity = static_cast<Fidelity>(
      choose("--fidelity", arguments.fidelity.value_or(implied), kFidelityNames));
  return fidelity == Fidelity::rtl && !arguments.rtl_layers.empty() ? Fidelity::tile : fidelity;
}

}  // namespace

uint64_t size_from(std::string_view name, const std::string& word, uint64_t most, int64_t least) {
  const std::optional<int64_t> size = parse_whole_number(word);
  if (size && *size >= least && static_cast<uint64_t>(*size) <= most) return *size;
  throw InputError(fmt::format("{} must be a whole number from {} to {}, not {}", name, least, most,
                               in_quotes(word)));
}

uint64_t seed_from(const std::string& word) {
  uint64_t seed = 0;
  const char* const last = word.data() + word.size();
  const auto [end, error] = std::from_chars(word.data(), last, seed);
  if (error == std::errc() && end == last) return seed;
  throw InputError("--seed must be a whole number from 0 to 2^64 - 1, not " + in_quotes(word));
}

DType dtype_from(const std::string& word, std::string_view flag) {
  std::vector<std::string_view> names;
  for (const DTypeInfo& type : kDTypes) {
    if (type.is_operand) names.push_back(type.name);
  }
  return *parse_dtype(names[choose(flag, word, names)]);
}

DeviceConfig named_device(const Arguments& arguments, Journal& journal) {
  if (arguments.device.empty()) return default_device();
  std::vector<std::string> warnings;
  DeviceConfig device = load_device(arguments.device, warnings);
  journal.add_inputs({arguments.device});
  journal.warn(warnings);
  return device;
}

DeviceConfig device_from(const Arguments& arguments, Journal& journal) {
  DeviceConfig device = named_device(arguments, journal);
  std::vector<std::string_view> keys;
  for (const std::string& assignment : arguments.assignments)
    keys.push_back(apply_assignment(device, assignment));
  validate(device);
  const bool runs_layers = arguments.command == "gemm" || arguments.command == "run";
  const auto engine = runs_layers ? std::optional(engine_from(arguments, device)) : std::nullopt;
  for (const std::string_view key : keys) {
    if (const auto why = why_idle(key, device, engine)) throw InputError(*why);
    if (arguments.command == "memtrace" && key.starts_with("l2."))
      throw InputError(fmt::format("{} has no effect: a trace goes past the L2", key));
  }
  journal.warn(idle_settings(device));
  return device;
}

RtlSources rtl_from(const Arguments& arguments, Journal& journal) {
  RtlSources sources = load_rtl(arguments.rtl_folder);
  if (sources.folder.empty()) return sources;
  for (const auto& [name, text] : sources.files) journal.add_inputs({sources.folder + '/' + name});
  return sources;
}

GemmShape shape_from(const Arguments& arguments) {
  return {size_from("M", arguments.sizes[0]), size_from("N", arguments.sizes[1]),
          size_from("K", arguments.sizes[2])};
}

Unit engine_from(const Arguments& arguments, const DeviceConfig& device) {
  const std::string engine = arguments.engine.value_or(device.array.enabled ? "array" : "mma");
  return static_cast<Unit>(choose("--engine", engine, kUnitNames));
}

RunOptions options_from(const Arguments& arguments, const DeviceConfig& device,
                        const Workload& workload) {
  // GCC 12 frees a nested initialiser's strings twice if a later one throws, so none is nested.
  RunOptions options{
      .dtype = arguments.dtype ? dtype_from(*arguments.dtype) : default_dtype(workload),
      .seed = seed_from(arguments.seed),
      .verify = arguments.verify,
      .unit = engine_from(arguments, device)};
  options.simulation.fidelity = fidelity_from(arguments);
  options.simulation.timing_only = arguments.timing_only;
  options.simulation.rtl_folder = arguments.rtl_folder;
  if (arguments.no_extrapolation) options.sample_bytes.reset();
  if (arguments.weights) {
    const DType weights = dtype_from(*arguments.weights, "--weights");
    if (can_widen(weights, options.dtype)) options.weights_dtype = weights;
    if (weights != options.weights_dtype.value_or(options.dtype)) {
      throw InputError(fmt::format("--weights {} must be narrower than --dtype, which is {}",
                                   info(weights).name, info(options.dtype).name));
    }
  }
  if (arguments.accumulate) {
    options.float_sums = choose("--accumulate", *arguments.accumulate,
                                std::array<std::string_view, 2>{"int32", "fp32"}) == 1;
    if (!options.float_sums && info(options.dtype).is_float) {
      throw InputError(
          fmt::format("--accumulate int32 is for integers, not {}", info(options.dtype).name));
    }
  }
  try {
    require_support(device, options.arithmetic());
  } catch (const InputError& error) {
    if (arguments.dtype || !workload.stated_dtype) throw;
    throw InputError(fmt::format("{}. The model is {}; --dtype runs it in another type",
                                 error.what(), info(*workload.stated_dtype).name));
  }
  return options;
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

Workload workload_from(const Arguments& arguments, Journal& journal) {
  WorkloadOptions options{.skip = {arguments.skipped_ops.begin(), arguments.skipped_ops.end()}};
  options.type_is_chosen = arguments.dtype || arguments.weights || arguments.command == "layers";
  if (arguments.batch) options.batch = size_from("--batch", *arguments.batch);
  if (arguments.seq) options.seq = size_from("--seq", *arguments.seq);
  if (arguments.phase) {
    options.phase = static_cast<Phase>(choose("--phase", *arguments.phase, kPhaseNames));
  }
  for (const std::string& dim : arguments.dims) {
    const size_t equals = dim.rfind('=');
    if (equals == std::string::npos) {
      throw InputError("--dim is written NAME=VALUE, not " + in_quotes(dim));
    }
    const std::string name(trimmed(std::string_view(dim).substr(0, equals)));
    const std::string value = dim.substr(equals + 1);
    // A KV cache that is still empty has a size of 0.
    options.dims[name] =
        parse_whole_number(value) == 0 ? 0 : size_from("--dim " + printable(name), value);
  }
  Workload workload = read_workload(arguments.workload, options);
  journal.add_inputs(workload.files);
  journal.warn(workload.warnings);
  return workload;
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
