#include "tb/cli/sweep_choices.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sc_models/spec/settings.h"
#include "sc_models/spec/split.h"
#include "sw/workload/input_file.h"
#include "tb/cli/choices.h"
#include "tb/cli/sweep_spec.h"
#include "tb/explore/point.h"

namespace systole {
namespace {

using Words = std::vector<std::string>;

std::pair<std::string, std::string> key_and_value(std::string_view word) {
  const size_t equals = word.find('=');
  if (equals == std::string_view::npos) {
    throw InputError("it is written KEY=VALUE, not " + in_quotes(word));
  }
  return {std::string(word.substr(0, equals)), std::string(word.substr(equals + 1))};
}

/// Calls `use` with the two sides of each KEY=VALUE that a flag was given.
void for_each_key(std::string_view flag, const Words& words, const KeyUser& use) {
  for (const std::string& word : words) {
    in_context(flag, [&] { std::apply(use, key_and_value(word)); });
  }
}

/// Adds the keys that it sets or varies to `used_keys`.
Grid grid_from(const Arguments& arguments, const DeviceConfig& base, const SweepSpec& spec,
               Words& used_keys) {
  Grid grid{base};
  Words typed_keys;
  for (const std::string& assignment : arguments.assignments)
    typed_keys.emplace_back(apply_assignment(grid.base, assignment));

  std::vector<Axis> typed;
  for_each_key("--vary", arguments.varied, [&](const std::string& keys, const std::string& values) {
    const Axis& axis = typed.emplace_back(parse_axis(keys, values));
    typed_keys.insert(typed_keys.end(), axis.keys.begin(), axis.keys.end());
  });
  spec.for_each_key("vary", [&](const std::string& keys, const std::string& values) {
    Axis axis = parse_axis(keys, values);
    if (std::ranges::find_first_of(axis.keys, typed_keys) == axis.keys.end()) {
      grid.axes.push_back(std::move(axis));
    }
  });
  grid.axes.insert(grid.axes.end(), typed.begin(), typed.end());
  for (const Words& keys : {typed_keys, grid.keys()})
    used_keys.insert(used_keys.end(), keys.begin(), keys.end());
  return grid;
}

/// Rows of results tell workloads apart by name.
void make_names_differ(std::vector<SweepWorkload>& workloads) {
  std::set<std::string> taken;
  for (SweepWorkload& workload : workloads) {
    const std::string name = workload.name;
    for (int i = 2; !taken.insert(workload.name).second; ++i) {
      workload.name = fmt::format("{} ({})", name, i);
    }
  }
}

/// The options must suit one device at least. Any other is merely infeasible.
RunOptions options_for_some_device(const Arguments& arguments, const Grid& grid,
                                   const Workload& workload) {
  for (uint64_t index = 0;; ++index) {
    try {
      return options_from(arguments, grid.device(index), workload);
    } catch (const InputError&) {
      if (index + 1 == std::min(grid.size(), kMaxSweepPoints)) throw;
    }
  }
}

PointOptions point_options_from(const Arguments& arguments, const Grid& grid,
                                const Workload& workload = {}) {
  if (arguments.verify && arguments.timing_only) {
    throw InputError("a timing-only run computes no values to verify");
  }
  const RunOptions run = options_for_some_device(arguments, grid, workload);
  return {.dtype = run.dtype,
          .weights_dtype = run.weights_dtype,
          .unit = arguments.engine ? std::optional(run.unit) : std::nullopt,
          .float_sums = run.float_sums,
          .extrapolate = run.sample_bytes.has_value(),
          .verify = run.verify,
          .seed = run.seed};
}

SweepWorkload network_from(const std::string& source, Arguments arguments, const Grid& grid,
                           Journal& journal) {
  arguments.workload = source;
  Workload workload = workload_from(arguments, journal);
  const PointOptions options = point_options_from(arguments, grid, workload);
  journal.warn(run_warnings(workload, options.for_device(grid.base)));
  Words facts = arguments.dims;
  if (arguments.phase) facts.push_back("phase " + *arguments.phase);
  if (arguments.seq) facts.push_back("seq " + *arguments.seq);
  if (arguments.batch) facts.push_back("batch " + *arguments.batch);
  if (!workload.skipped.empty()) {
    facts.push_back(fmt::format("{} SKIPPED operators are in no figure", workload.skipped.size()));
  }
  std::string note = facts.empty() ? "" : fmt::format("{}.", fmt::join(facts, ", "));
  return {workload.name, std::move(workload.layers), std::move(note), options};
}

SweepWorkload product_from(const std::string& word, const PointOptions& options) {
  const std::vector<std::string_view> sizes = split(word, "xX");
  if (sizes.size() != 3) {
    throw InputError("a product has three sizes, as in --gemm 64x128x256, not " + in_quotes(word));
  }
  const GemmShape shape =
      shape_from({.sizes = {std::string(sizes[0]), std::string(sizes[1]), std::string(sizes[2])}});
  return {fmt::format("gemm {}x{}x{}", shape.m, shape.n, shape.k), shape, "", options};
}

std::vector<SweepWorkload> workloads_from(const Arguments& arguments, const SweepSpec& spec,
                                          const Grid& grid, Journal& journal) {
  std::vector<SweepWorkload> all;
  const auto add = [&](const Arguments& own, const std::string& name) {
    for (const std::string& source : own.workloads)
      all.push_back(network_from(source, own, grid, journal));
    for (const std::string& sizes : own.gemms)
      all.push_back(product_from(sizes, point_options_from(own, grid)));
    if (!name.empty()) all.back().name = name;
  };
  add(arguments, "");
  if (all.empty()) spec.for_each_workload(arguments, add);

  const bool sizes_networks = arguments.batch || arguments.phase || arguments.seq ||
                              !arguments.dims.empty() || !arguments.skipped_ops.empty();
  const auto is_product = [](const SweepWorkload& workload) {
    return std::holds_alternative<GemmShape>(workload.work);
  };
  if (sizes_networks && !all.empty() && std::ranges::all_of(all, is_product)) {
    throw InputError("--batch, --phase, --seq, --dim and --skip-op are for networks, not --gemm");
  }
  make_names_differ(all);
  return all;
}

/// Refuses a setting that acts on none of the devices.
void require_effect(const std::string& key, const SweepPlan& plan) {
  for (uint64_t index = 0;; ++index) {
    const DeviceConfig device = plan.grid.device(index);
    const auto why = why_idle(key, device, plan.workloads.front().options.for_device(device).unit);
    if (!why) return;
    if (index + 1 == plan.grid.size()) throw InputError(*why);
  }
}

std::vector<Limit> constraints_from(const Arguments& arguments, const SweepSpec& spec) {
  std::vector<Limit> all;
  const auto add = [&](bool is_most) {
    return [&, is_most](const std::string& field, const std::string& text) {
      require_field(lower_case(trimmed(field)), possible_fields(arguments.verify), "`total`");
      const Limit added = parse_limit(field, is_most, text);
      std::erase_if(all, [&](const Limit& old) {
        return old.is_most == is_most && old.field == added.field;
      });
      all.push_back(added);
    };
  };
  spec.for_each_key("min", add(false));
  spec.for_each_key("max", add(true));
  for_each_key("--min", arguments.minima, add(false));
  for_each_key("--max", arguments.maxima, add(true));
  return all;
}

/// What departs from the named device and the default options, and is not varied.
Words shared_choices(const Arguments& arguments, const DeviceConfig& named, const Grid& grid) {
  const Words varied = grid.keys();
  Words choices;
  for (const Setting& setting : settings()) {
    if (setting.get(grid.base) == setting.get(named) || std::ranges::count(varied, setting.key) > 0)
      continue;
    choices.push_back(fmt::format("{}={}", setting.key, to_text(setting.get(grid.base))));
  }
  if (arguments.engine) choices.push_back("--engine " + *arguments.engine);
  if (arguments.weights) choices.push_back("--weights " + *arguments.weights);
  if (arguments.accumulate) choices.push_back("--accumulate " + *arguments.accumulate);
  return choices;
}

}  // namespace

Sweep sweep_from(Arguments arguments, Journal& journal) {
  const SweepSpec spec(arguments.spec_path);
  journal.add_inputs({arguments.spec_path});
  const bool is_device_typed = !arguments.device.empty();
  spec.fill_in(arguments);
  const DeviceConfig named = named_device(arguments, journal);
  DeviceConfig base = named;
  Words keys;
  spec.for_each_key("set", [&](const std::string& key, const std::string& value) {
    keys.emplace_back(apply_setting(base, key, value));
  });
  if (is_device_typed && !keys.empty()) {
    journal.warn(
        {fmt::format("--device replaces the spec's `set` too: {}", fmt::join(keys, ", "))});
    base = named;
    keys.clear();
  }

  Sweep sweep{arguments.device.empty() ? "npu" : arguments.device};
  sweep.plan.grid = grid_from(arguments, base, spec, keys);
  sweep.plan.workloads = workloads_from(arguments, spec, sweep.plan.grid, journal);
  sweep.constraints = constraints_from(arguments, spec);
  validate(sweep.plan);
  for (const std::string& key : keys) require_effect(key, sweep.plan);
  const Words shared = shared_choices(arguments, named, sweep.plan.grid);
  if (!shared.empty()) sweep.notes = {fmt::format("Every point has {}.", fmt::join(shared, ", "))};
  return sweep;
}

}  // namespace systole
