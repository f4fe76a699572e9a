#include "tb/cli/sweep_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "sc_models/base/split.h"
#include "sc_models/spec/settings.h"
#include "sw/io/input_file.h"
#include "tb/explore/point.h"
#include "tb/explore/sweep_notes.h"
#include "tb/report/records.h"
#include "tb/run/accuracy_meter.h"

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

class SweepReader {
 public:
  SweepReader(const SweepFlags& flags, Journal& journal) : flags_(flags), journal_(journal) {}

  Sweep read() {
    std::string device = flags_.device.name;
    if (!flags_.spec.empty()) in_context(flags_.spec, [&] { read_spec(device); });
    if (flags_.timing_only &&
        (flags_.verify || flags_.choices.accuracy || !flags_.choices.labels_path.empty()))
      throw InputError("a timing-only run computes no values to verify or measure");
    constraints_ = read_constraints();
    choices_ = settled(spec_choices_);

    const DeviceConfig named = journal_.read_device(device);
    plan_.grid.base = named;
    read_settings();
    read_axes();
    read_workloads();
    validate(plan_);
    require_constrained_fields();
    for (const std::string_view key : set_keys_) require_effect_on_some(key, false);
    for (const std::string& key : plan_.grid.keys()) require_effect_on_some(key, true);
    Words shared_notes = notes_.write(plan_, named);
    return {device.empty() ? "npu" : device, std::move(plan_), constraints_,
            std::move(shared_notes)};
  }

 private:
  void read_spec(std::string& device) {
    journal_.add_inputs({flags_.spec});
    spec_ = parse_yaml(read_text_file(flags_.spec));
    spec_.expect_keys(
        "a sweep",
        {"workloads", "device",      "set",        "vary",     "min",    "max",       "dtype",
         "weights",   "engine",      "accumulate", "verify",   "scales", "calibrate", "group",
         "kv",        "layer_dtype", "sparse",     "accuracy", "labels", "input",     "fidelity"});
    spec_choices_.read(spec_, spec_folder());
    if (const auto level = spec_.find("fidelity")) {
      spec_choices_.run.simulation.fidelity = in_context(line_label(level->line), [&] {
        return static_cast<Fidelity>(choose("fidelity", level->word(), kFidelityNames));
      });
    }
    if (const auto named = spec_.find("device"); named && device.empty())
      device = named_from(flags_.spec, named->word());
  }

  std::filesystem::path spec_folder() const {
    return std::filesystem::path(flags_.spec).parent_path();
  }

  /// The spec's choices under the flags, and with what the constraints need.
  Choices settled(const Choices& in_spec) const {
    Choices choices = flags_.choices.read(in_spec);
    RunOptions& options = choices.run;
    options.verify = flags_.verify || options.verify;
    if (flags_.timing_only) {
      options.verify = options.accuracy = false;
      options.labels_path.clear();
    }
    for (const Limit& limit : constraints_) {
      choices.provide(limit.field);
      if (flags_.timing_only && choices.needs_values())
        throw InputError("a limit on " + limit.field + " needs values, so not --timing-only");
    }
    options.simulation.timing_only = !choices.needs_values();
    if (!flags_.fidelity.empty()) {
      options.simulation.fidelity =
          static_cast<Fidelity>(choose("--fidelity", flags_.fidelity, kFidelityNames));
    }
    if (flags_.no_extrapolation) options.sample_bytes.reset();
    return choices;
  }

  void for_each_in_spec(std::string_view section, const KeyUser& use) const {
    if (const auto map = spec_.find(section))
      in_context(flags_.spec, [&] { for_each_entry(*map, use); });
  }

  void read_settings() {
    DeviceConfig adjusted = plan_.grid.base;
    for_each_in_spec("set", [&](const std::string& key, const std::string& value) {
      set_keys_.emplace_back(apply_setting(adjusted, key, value));
    });
    if (flags_.device.name.empty()) {
      plan_.grid.base = adjusted;
    } else {
      journal_.warn_that_device_replaces(std::exchange(set_keys_, {}));
    }
  }

  /// --set and --vary replace the spec's axis that has their key.
  void read_axes() {
    Words typed_keys;
    for (const std::string& assignment : flags_.device.assignments) {
      set_keys_.push_back(apply_assignment(plan_.grid.base, assignment));
      typed_keys.emplace_back(set_keys_.back());
    }

    std::vector<SweepAxis> typed;
    for_each_typed("--vary", flags_.varied, [&](const auto& keys, const auto& values) {
      const SweepAxis& axis = typed.emplace_back(parse_axis(keys, values));
      typed_keys.insert(typed_keys.end(), axis.keys.begin(), axis.keys.end());
    });
    std::vector<SweepAxis>& axes = plan_.grid.axes;
    for_each_in_spec("vary", [&](const std::string& keys, const std::string& values) {
      const SweepAxis axis = parse_axis(keys, values);
      if (std::ranges::find_first_of(axis.keys, typed_keys) == axis.keys.end())
        axes.push_back(axis);
    });
    axes.insert(axes.end(), typed.begin(), typed.end());
  }

  void read_workloads() {
    for (const std::string& source : flags_.workloads) add_network(source, choices_);
    for (const std::string& sizes : flags_.gemms) add_product(sizes);
    if (const auto list = spec_.find("workloads"); list && plan_.workloads.empty()) {
      in_context(flags_.spec, [&] {
        if (list->kind != YamlNode::Kind::list) list->refuse("workloads", "a list");
        for (const YamlNode& entry : list->children()) add_entry(entry);
      });
    }
    if (choices_.sizes_a_network() && !plan_.workloads.empty() && !has_a_network_) {
      throw InputError(
          "--batch, --phase, --seq, --generate, --logits, --input, --dim and --skip-op are for "
          "networks, not --gemm");
    }
    if (!choices_.network_key().empty() && !plan_.workloads.empty() && !has_a_network_)
      throw InputError(fmt::format("{} is for networks, not --gemm", choices_.network_key()));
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
      entry.expect_keys("a workload", {"workload",    "name",   "batch",     "phase",   "seq",
                                       "generate",    "logits", "dim",       "skip_op", "dtype",
                                       "weights",     "scales", "calibrate", "group",   "kv",
                                       "layer_dtype", "sparse", "accuracy",  "labels",  "input"});
    }
    Choices own = spec_choices_;
    if (entry.find("input")) own.network.inputs.clear();
    if (entry.find("calibrate")) own.run.calibration.clear();
    own.read(entry, spec_folder());
    const std::string name = (is_map ? entry.at("workload") : entry).word();
    in_context(line_label(entry.line),
               [&] { add_network(named_from(flags_.spec, name), settled(own)); });
    if (const auto own_name = entry.find("name"); own_name && !own_name->word().empty())
      plan_.workloads.back().name = own_name->word();
  }

  /// Cycles do not depend on weights, and seeded ones serve to verify, so a plan carries a file's
  /// only where the values are to mean something.
  void add_network(const std::string& source, Choices choices) {
    ImportOptions& network = choices.network;
    network.reads_weights = choices.run.measures_accuracy() || choices.counts_clipping ||
                            !network.inputs.empty() || !choices.run.calibration.empty();
    PreparedWorkload prepared =
        journal_.read_workload({WorkloadFile{source, network}, plan_.grid.base, choices.run});
    add(std::move(prepared), choices);
    has_a_network_ = true;
  }

  void add_product(const std::string& word) {
    const std::vector<std::string_view> sizes = split(word, "xX");
    if (sizes.size() != 3) {
      throw InputError("a product has three sizes, as in --gemm 64x128x256, not " +
                       in_quotes(word));
    }
    const GemmShape shape = shape_from(sizes[0], sizes[1], sizes[2]);
    const Choices choices{choices_.for_a_gemm()};
    add(prepare({.workload = GemmRequest{shape}, .options = choices.run}), choices).name =
        fmt::format("gemm {}x{}x{}", shape.m, shape.n, shape.k);
  }

  /// Its types must suit one device at least; any other is merely infeasible.
  SweepWorkload& add(PreparedWorkload prepared, const Choices& choices) {
    const RunOptions& options = choices.run;
    for (uint64_t index = 0;; ++index) {
      try {
        arithmetic_on(plan_.grid.device(index), options, prepared.workload.stated_dtype);
        break;
      } catch (const InputError&) {
        if (index + 1 == std::min(plan_.grid.size(), kMaxSweepPoints)) throw;
      }
    }
    if (options.measures_accuracy())
      add_numbers(accuracy_record(blank_accuracy(prepared.workload.graph, prepared.answer_key)),
                  accuracy_fields_);
    notes_.add(prepared.workload, choices);
    return plan_.workloads.emplace_back(sweep_workload(std::move(prepared), options));
  }

  std::vector<Limit> read_constraints() const {
    const bool verifies = flags_.verify || (spec_choices_.run.verify && !flags_.timing_only);
    std::vector<Limit> all;
    const auto add = [&](bool is_most) {
      return [&, is_most](const std::string& field, const std::string& text) {
        if (std::ranges::count(kAccuracyFields, lower_case(trimmed(field))) == 0)
          require_field(lower_case(trimmed(field)), possible_fields(verifies), "a result");
        const Limit added = parse_limit(field, is_most, text);
        std::erase_if(all, [&](const Limit& old) {
          return old.is_most == is_most && old.field == added.field;
        });
        all.push_back(added);
      };
    };
    for_each_in_spec("min", add(false));
    for_each_in_spec("max", add(true));
    for_each_typed("--min", flags_.minima, add(false));
    for_each_typed("--max", flags_.maxima, add(true));
    return all;
  }

  /// Which figures of accuracy there will be, only the workloads tell.
  void require_constrained_fields() const {
    for (const Limit& limit : constraints_) {
      if (std::ranges::count(kAccuracyFields, limit.field) > 0)
        require_field(limit.field, accuracy_fields_, "this sweep");
    }
  }

  /// Refuses a setting that acts on none of the devices.
  void require_effect_on_some(std::string_view key, bool is_varied) const {
    require_effect(key, plan_.grid.size(), [&](uint64_t index) {
      SettingUse use{plan_.grid.device(index)};
      use.engine = choices_.run.unit_on(use.device);
      // To turn off what a device cannot do is harmless, but to compare that with "on" misleads.
      if (is_varied) apply_setting(use.device, key, setting_text(default_device(), key));
      return use;
    });
  }

  const SweepFlags& flags_;
  Journal& journal_;
  YamlNode spec_;  ///< Empty without --spec.
  Choices spec_choices_;
  Choices choices_;  ///< Of a workload that has none of its own.
  std::vector<Limit> constraints_;
  TotalFields accuracy_fields_;  ///< That some workload has.
  SweepNotes notes_;
  std::vector<std::string_view> set_keys_;
  bool has_a_network_ = false;
  SweepPlan plan_;
};

}  // namespace

void SweepFlags::declare(Flags& flags) {
  flags.list({"WORKLOAD", "", "Networks, as for run"}, workloads);
  flags.list({"--gemm", "MxNxK", "A plain product as a workload"}, gemms);
  flags.list(
      {"--vary", "KEY=VALUES", "8,16,24 or 8..64:8 or 8..256:x2; KEY+KEY moves two together"},
      varied);
  flags.list({"--min", "FIELD=LIMIT", "A constraint, such as tops=1"}, minima);
  flags.list({"--max", "FIELD=LIMIT", "A constraint, such as area_mm2=20"}, maxima);
  flags.path({"--spec", "FILE", "The same choices, as YAML"}, spec);
  flags.choice({"--input", "[NAME=]FILE.npy", "An input, whose shape sets the sizes; repeatable"},
               choices.typed);
  choices.declare_network(flags);
  device.declare(flags);
  choices.declare_engine(flags);
  choices.declare_weights(flags);
  choices.declare_quantisation(flags);
  flags.word({"--fidelity", "LEVEL", "As for run"}, fidelity);
  flags.toggle("--timing-only", "No values, which is the default", timing_only);
  flags.toggle("--no-extrapolation", "As for run", no_extrapolation);
  flags.toggle("--verify", "Computes values, by default from seeded weights, and checks them",
               verify);
  choices.declare_accuracy(flags, /*takes_labels=*/true);
  choices.declare_seed(flags);
}

Sweep SweepFlags::read(Journal& journal) const { return SweepReader(*this, journal).read(); }

}  // namespace systole
