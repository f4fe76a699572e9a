#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sc_models/base/split.h"
#include "sc_models/spec/settings.h"
#include "sw/io/input_file.h"
#include "tb/cli/choices.h"
#include "tb/explore/point.h"

namespace systole {
namespace {

using Words = std::vector<std::string>;

/// Calls `use` with the two sides of each KEY=VALUE that a flag was given.
void for_each_typed(std::string_view flag, const Words& words, const KeyUser& use) {
  for (const std::string& word : words) {
    in_context(flag, [&] {
      const size_t equals = word.find('=');
      if (equals == std::string::npos)
        throw InputError("it is written KEY=VALUE, not " + in_quotes(word));
      use(word.substr(0, equals), word.substr(equals + 1));
    });
  }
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

/// How a network was sized, and what was left out.
std::string note_on(const Workload& workload, const WorkloadOptions& network) {
  Words facts;
  for (const auto& [name, size] : network.dims) facts.push_back(fmt::format("{}={}", name, size));
  if (network.phase)
    facts.push_back(fmt::format("phase {}", kPhaseNames.at(static_cast<size_t>(*network.phase))));
  if (network.seq) facts.push_back(fmt::format("seq {}", *network.seq));
  if (network.batch) facts.push_back(fmt::format("batch {}", *network.batch));
  if (!workload.skipped.empty()) {
    facts.push_back(fmt::format("{} SKIPPED operators are in no figure", workload.skipped.size()));
  }
  return facts.empty() ? "" : fmt::format("{}.", fmt::join(facts, ", "));
}

class SweepReader {
 public:
  SweepReader(const Arguments& arguments, Journal& journal)
      : arguments_(arguments), journal_(journal) {}

  Sweep read() {
    std::string device = arguments_.device;
    if (!arguments_.spec.empty()) in_context(arguments_.spec, [&] { read_spec(device); });
    choices_ = choices_from(arguments_, choices_);
    if (arguments_.verify && arguments_.timing_only)
      throw InputError("a timing-only run computes no values to verify");
    if (arguments_.timing_only) choices_.run.verify = false;

    const DeviceConfig named = journal_.read_device(device);
    plan_.grid.base = named;
    read_settings();
    read_axes();
    read_workloads();
    std::vector<Limit> constraints = read_constraints();
    validate(plan_);
    for (const std::string& key : set_keys_) require_effect(key, false);
    for (const std::string& key : plan_.grid.keys()) require_effect(key, true);
    return {device.empty() ? "npu" : device, plan_, std::move(constraints), notes(named)};
  }

 private:
  void read_spec(std::string& device) {
    journal_.add_inputs({arguments_.spec});
    spec_ = parse_yaml(read_text_file(arguments_.spec));
    spec_.expect_keys("a sweep", {"workloads", "device", "set", "vary", "min", "max", "dtype",
                                  "weights", "engine", "accumulate", "verify"});
    choices_.read(spec_);
    if (const auto named = spec_.find("device"); named && device.empty())
      device = named_from(arguments_.spec, named->word());
  }

  void for_each_in_spec(std::string_view section, const KeyUser& use) const {
    if (const auto map = spec_.find(section))
      in_context(arguments_.spec, [&] { for_each_entry(*map, use); });
  }

  void read_settings() {
    DeviceConfig adjusted = plan_.grid.base;
    for_each_in_spec("set", [&](const std::string& key, const std::string& value) {
      set_keys_.emplace_back(apply_setting(adjusted, key, value));
    });
    if (arguments_.device.empty()) {
      plan_.grid.base = adjusted;
    } else if (!set_keys_.empty()) {
      journal_.warn(
          {fmt::format("--device replaces the spec's `set` too: {}", fmt::join(set_keys_, ", "))});
      set_keys_.clear();
    }
  }

  /// --set and --vary replace the spec's axis that has their key.
  void read_axes() {
    Words typed_keys;
    for (const std::string& assignment : arguments_.assignments)
      typed_keys.emplace_back(apply_assignment(plan_.grid.base, assignment));
    set_keys_.insert(set_keys_.end(), typed_keys.begin(), typed_keys.end());

    std::vector<Axis> typed;
    for_each_typed("--vary", arguments_.varied, [&](const auto& keys, const auto& values) {
      const Axis& axis = typed.emplace_back(parse_axis(keys, values));
      typed_keys.insert(typed_keys.end(), axis.keys.begin(), axis.keys.end());
    });
    std::vector<Axis>& axes = plan_.grid.axes;
    for_each_in_spec("vary", [&](const std::string& keys, const std::string& values) {
      const Axis axis = parse_axis(keys, values);
      if (std::ranges::find_first_of(axis.keys, typed_keys) == axis.keys.end())
        axes.push_back(axis);
    });
    axes.insert(axes.end(), typed.begin(), typed.end());
  }

  void read_workloads() {
    for (const std::string& source : arguments_.workloads) add_network(source, choices_);
    for (const std::string& sizes : arguments_.gemms) add_product(sizes);
    if (const auto list = spec_.find("workloads"); list && plan_.workloads.empty()) {
      in_context(arguments_.spec, [&] {
        if (list->kind != YamlNode::Kind::list) list->refuse("workloads", "a list");
        for (const YamlNode& entry : list->children()) add_entry(entry);
      });
    }
    if (choices_.sizes_a_network() && !plan_.workloads.empty() &&
        std::ranges::all_of(plan_.workloads, &SweepWorkload::is_gemm)) {
      throw InputError("--batch, --phase, --seq, --dim and --skip-op are for networks, not --gemm");
    }
    make_names_differ(plan_.workloads);
  }

  void add_entry(const YamlNode& entry) {
    if (const auto gemm = entry.find("gemm")) {
      entry.expect_keys("a product", {"gemm"});
      const std::string sizes = fmt::format("{}", fmt::join(gemm->words(), "x"));
      return in_context(line_label(entry.line), [&] { add_product(sizes); });
    }
    const bool is_map = entry.kind == YamlNode::Kind::map;
    if (is_map) {
      entry.expect_keys("a workload",
                        {"workload", "name", "batch", "phase", "seq", "dim", "skip_op"});
    }
    Choices own = choices_;
    own.read(entry);
    const std::string name = (is_map ? entry.at("workload") : entry).word();
    in_context(line_label(entry.line), [&] {
      add_network(named_from(arguments_.spec, name), choices_from(arguments_, own));
    });
    if (const auto own_name = entry.find("name"); own_name && !own_name->word().empty())
      plan_.workloads.back().name = own_name->word();
  }

  void add_network(const std::string& source, const Choices& own) {
    const Workload workload = journal_.read_network(source, own.network);
    plan_.workloads.push_back({workload.name, workload.layers, false,
                               note_on(workload, own.network), settled_for(workload)});
  }

  void add_product(const std::string& word) {
    const std::vector<std::string_view> sizes = split(word, "xX");
    if (sizes.size() != 3) {
      throw InputError("a product has three sizes, as in --gemm 64x128x256, not " +
                       in_quotes(word));
    }
    const GemmShape shape = shape_from(sizes[0], sizes[1], sizes[2]);
    plan_.workloads.push_back({fmt::format("gemm {}x{}x{}", shape.m, shape.n, shape.k),
                               {{"gemm", shape}},
                               true,
                               "",
                               settled_for({})});
  }

  /// The choices, with the workload's type. They must suit one device at least; any other is merely
  /// infeasible.
  RunChoices settled_for(const Workload& workload) {
    for (uint64_t index = 0;; ++index) {
      try {
        const RunOptions options = choices_.run.for_device(plan_.grid.device(index), workload);
        journal_.warn(run_warnings(workload, options));
        RunChoices settled = choices_.run;
        settled.dtype = options.dtype;
        return settled;
      } catch (const InputError&) {
        if (index + 1 == std::min(plan_.grid.size(), kMaxSweepPoints)) throw;
      }
    }
  }

  std::vector<Limit> read_constraints() const {
    std::vector<Limit> all;
    const auto add = [&](bool is_most) {
      return [&, is_most](const std::string& field, const std::string& text) {
        require_field(lower_case(trimmed(field)), possible_fields(choices_.run.verify), "`total`");
        const Limit added = parse_limit(field, is_most, text);
        std::erase_if(all, [&](const Limit& old) {
          return old.is_most == is_most && old.field == added.field;
        });
        all.push_back(added);
      };
    };
    for_each_in_spec("min", add(false));
    for_each_in_spec("max", add(true));
    for_each_typed("--min", arguments_.minima, add(false));
    for_each_typed("--max", arguments_.maxima, add(true));
    return all;
  }

  /// Refuses a setting that acts on none of the devices.
  void require_effect(const std::string& key, bool is_varied) const {
    for (uint64_t index = 0;; ++index) {
      DeviceConfig device = plan_.grid.device(index);
      const Unit engine = choices_.run.engine_on(device);
      // To turn off what a device cannot do is harmless, but to compare that with "on" misleads.
      if (is_varied) apply_setting(device, key, setting_text(default_device(), key));
      const auto why = why_idle(key, device, engine);
      if (!why) return;
      if (index + 1 == plan_.grid.size()) throw InputError(*why);
    }
  }

  /// On what departs from the named device and the default options, and is not varied.
  Words notes(const DeviceConfig& named) const {
    const Words varied = plan_.grid.keys();
    Words shared;
    for (const Setting& setting : settings()) {
      const SettingValue value = setting.get(plan_.grid.base);
      if (value != setting.get(named) && std::ranges::count(varied, setting.key) == 0)
        shared.push_back(fmt::format("{}={}", setting.key, to_text(value)));
    }
    const RunChoices& run = choices_.run;
    if (run.engine)
      shared.push_back(fmt::format("--engine {}", kUnitNames.at(static_cast<size_t>(*run.engine))));
    if (run.weights) shared.push_back(fmt::format("--weights {}", info(*run.weights).name));
    if (run.float_sums == true) shared.emplace_back("--accumulate fp32");
    if (shared.empty()) return {};
    return {fmt::format("Every point has {}.", fmt::join(shared, ", "))};
  }

  const Arguments& arguments_;
  Journal& journal_;
  YamlNode spec_;  ///< Empty without --spec.
  Choices choices_;
  Words set_keys_;
  SweepPlan plan_;
};

}  // namespace

Sweep sweep_from(const Arguments& arguments, Journal& journal) {
  return SweepReader(arguments, journal).read();
}

}  // namespace systole
