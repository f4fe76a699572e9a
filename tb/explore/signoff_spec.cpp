#include "tb/explore/signoff_spec.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "sc_models/spec/settings.h"
#include "sw/io/input_file.h"
#include "sw/workload/device_file.h"
#include "tb/explore/run_choices.h"
#include "tb/run/rtl_layers.h"

namespace systole {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostChecks = 1000;

void add_limits(const YamlNode& map, std::vector<Limit>& limits) {
  for_each_entry(map, [&](const std::string& field, const std::string& text) {
    limits.push_back(parse_limit(field, map.key == "max", text));
  });
}

using Keys = std::vector<std::string_view>;

/// Refuses a setting that acts in none of these checks.
void require_effects(const Keys& keys, std::span<const Check> checks) {
  for (const std::string_view key : keys) {
    require_effect(key, checks.size(), [&](uint64_t i) {
      return SettingUse{checks[i].device, checks[i].options.unit_on(checks[i].device)};
    });
  }
}

/// The names that a check's `rtl` gives, if any.
std::optional<std::vector<std::string>> names_for_rtl(const YamlNode& check) {
  const auto node = check.find("rtl");
  if (!node) return std::nullopt;
  const std::optional<bool> flag =
      node->kind == YamlNode::Kind::scalar ? parse_flag(node->text) : std::nullopt;
  if (flag == false) return std::nullopt;
  return flag ? std::vector<std::string>{"*"} : node->words();
}

void choose_rtl_layers(const std::vector<std::string>& names, Check& check) {
  const Unit engine = check.options.unit_on(check.device);
  if (engine == Unit::array) require_array_rtl(check.device);
  std::set<size_t>& layers = check.options.simulation.rtl_layers;
  layers = products_called("rtl", names, check.prepared.schedule.layers);
  if (layers.empty()) throw InputError("rtl names no product, and only those run on the RTL");
  const DType dtype = check.prepared.precision.dtype;
  if (engine == Unit::mma) {
    require_mma_lanes(check.options.simulation, check.prepared.schedule.layers, check.device,
                      {engine, dtype});
  } else {
    require_rtl_types(check.options.simulation, check.prepared.schedule.layers, dtype);
  }
}

void choose_rtl_core(Check& check) {
  check.options.simulation.fidelity = Fidelity::core;
  require_fidelity(check.options.simulation, check.prepared.schedule.layers, check.device,
                   {check.options.unit_on(check.device), check.prepared.precision.dtype});
}

void choose_rtl(const YamlNode& node, const std::vector<std::string>& names, Check& check) {
  const bool is_core = node.kind == YamlNode::Kind::scalar && node.text == name_of(Fidelity::core);
  in_context(line_label(node.line),
             [&] { is_core ? choose_rtl_core(check) : choose_rtl_layers(names, check); });
}

class SpecReader {
 public:
  SpecReader(std::string_view text, fs::path path, const SpecOverrides& overrides, Journal& journal)
      : root_(parse_yaml(text)), path_(std::move(path)), overrides_(overrides), journal_(journal) {}

  SignoffSpec read() {
    root_.expect_keys("a sign-off spec",
                      {"name", "device", "set", "dtype", "engine", "seed", "baseline", "tolerance",
                       "compare", "checks", "regression"});
    SignoffSpec spec{root_.find("name") ? root_.at("name").word() : ""};
    if (spec.name.empty()) spec.name = path_.stem();
    const YamlNode checks = root_.at("checks");
    if (checks.kind != YamlNode::Kind::list || checks.size() == 0 || checks.size() > kMostChecks) {
      checks.refuse("checks", fmt::format("a list of 1 to {} checks", kMostChecks));
    }
    for (const YamlNode& node : checks.children()) spec.checks.push_back(read_check(node));
    require_effects(shared_keys_, spec.checks);
    spec.rtl_folder = overrides_.rtl_folder;
    if (const auto node = root_.find("regression")) add_regression(*node, spec);
    return spec;
  }

 private:
  void add_regression(const YamlNode& node, SignoffSpec& spec) const {
    const auto folder = node.find("rtl");
    if (folder && folder->word().empty()) folder->refuse("rtl", "the path of a folder");
    if (folder && spec.rtl_folder.empty()) spec.rtl_folder = path_.parent_path() / folder->word();
    std::vector<CheckedEngine> engines;
    engines.reserve(spec.checks.size());
    for (const Check& check : spec.checks)
      engines.push_back({check.device, check.options.unit_on(check.device)});
    spec.regression = read_regression(node, engines, spec.rtl_folder);
  }

  Check read_check(const YamlNode& node) {
    node.expect_keys(
        "a check",
        {"name",       "gemm",     "workload",    "device",  "set",         "dtype",  "engine",
         "accumulate", "weights",  "seed",        "batch",   "phase",       "seq",    "logits",
         "input",      "dim",      "skip_op",     "verify",  "extrapolate", "min",    "max",
         "rtl",        "baseline", "tolerance",   "compare", "generate",    "scales", "calibrate",
         "group",      "kv",       "layer_dtype", "sparse",  "accuracy",    "labels"});
    Check check{.line = node.line, .device = named_device(node)};
    const Keys own_keys = adjust(check.device, node);
    in_context(line_label(node.line), [&] { validate(check.device); });
    Choices choices{.run = {.sample_bytes = std::nullopt}};
    choices.read(root_, path_.parent_path());
    choices.read(node, path_.parent_path());
    if (const auto least = node.find("min")) add_limits(*least, check.limits);
    if (const auto most = node.find("max")) add_limits(*most, check.limits);
    check.baseline = read_baseline(node);
    for (const Limit& limit : check.limits) choices.provide(limit.field);
    if (check.baseline) {
      for (const std::string& field : check.baseline->fields) choices.provide(field);
      journal_.add_inputs({check.baseline->path});
    }
    const auto rtl_names = names_for_rtl(node);
    if (rtl_names) choices.run.verify = true;
    choices.run.simulation.timing_only = !choices.needs_values();
    check.options = choices.run;
    check.prepared = read_work(node, check.device, choices);
    in_context(line_label(node.line), [&] {
      arithmetic_on(check.device, check.options, check.prepared.workload.stated_dtype);
      require_effects(own_keys, {&check, 1});
    });
    journal_.warn(idle_settings(check.device));
    check.name = node.find("name") ? node.at("name").word() : check.prepared.workload.name;
    if (rtl_names) choose_rtl(node.at("rtl"), *rtl_names, check);

    if (!check.baseline && (inherited(node, "tolerance") || inherited(node, "compare"))) {
      journal_.warn({"tolerance and compare have no effect without a baseline"});
    }
    if (check.limits.empty() && !check.baseline && !check.options.verify) {
      refuse_line(node.line, "this check cannot fail: give it min, max, verify, rtl or a baseline");
    }
    return check;
  }

  /// The check's own, or else the file's.
  std::optional<YamlNode> inherited(const YamlNode& check, std::string_view key) const {
    const auto own = check.find(key);
    return own ? own : root_.find(key);
  }

  DeviceConfig named_device(const YamlNode& check) {
    const auto named = inherited(check, "device");
    if (!named || !overrides_.device.empty()) return journal_.read_device(overrides_.device);
    if (named->kind != YamlNode::Kind::map) {
      const std::string path = named_from(path_, named->word());
      if (path.empty()) named->refuse("device", "a preset, a file or a map of settings");
      return in_context(line_label(named->line), [&] { return journal_.read_device(path); });
    }
    DeviceConfig device = default_device();
    apply_settings(*named, device);
    return device;
  }

  /// Applies the file's `set`, the check's and --set, and returns the check's keys. A device that
  /// --device names is the one to be signed off, so the spec may not change it.
  Keys adjust(DeviceConfig& device, const YamlNode& check) {
    DeviceConfig adjusted = device;
    const auto apply = [&](const std::optional<YamlNode>& set) {
      return set ? apply_settings(*set, adjusted) : Keys();
    };
    const Keys file_keys = apply(root_.find("set"));
    Keys own_keys = apply(check.find("set"));
    shared_keys_.clear();
    for (const std::string& assignment : overrides_.assignments) {
      apply_assignment(device, assignment);
      shared_keys_.push_back(apply_assignment(adjusted, assignment));
    }
    if (overrides_.device.empty()) {
      device = adjusted;
      shared_keys_.insert(shared_keys_.end(), file_keys.begin(), file_keys.end());
      return own_keys;
    }
    // What one check sets may be its very purpose, such as a slow corner, and cannot be dropped.
    for (const std::string_view key : own_keys) {
      if (setting_text(adjusted, key) == setting_text(device, key)) continue;
      refuse_line(check.at("set").line,
                  fmt::format("this check sets {} to {}, and --device has {}; --set settles which",
                              key, setting_text(adjusted, key), setting_text(device, key)));
    }
    journal_.warn_that_device_replaces(file_keys);
    return {};
  }

  PreparedWorkload read_work(const YamlNode& node, const DeviceConfig& device,
                             const Choices& choices) {
    const auto gemm = node.find("gemm");
    if (gemm.has_value() == node.find("workload").has_value()) {
      refuse_line(node.line, "a check must have exactly one of 'gemm' and 'workload'");
    }
    if (!gemm) {
      const WorkloadFile file{named_from(path_, node.at("workload").word()), choices.network};
      return in_context(line_label(node.at("workload").line), [&] {
        return journal_.read_workload({file, device, choices.run});
      });
    }
    if (choices.sizes_a_network()) {
      refuse_line(node.line,
                  "batch, phase, seq, generate, logits, input, dim and skip_op are for a workload, "
                  "not a gemm");
    }
    if (const std::string_view key = choices.network_key(); !key.empty())
      refuse_line(node.line, fmt::format("{} is for a workload, not a gemm", key));
    if (gemm->kind != YamlNode::Kind::list || gemm->size() != 3) gemm->refuse("gemm", "[M, N, K]");
    const std::vector<std::string> sizes = gemm->words();
    return in_context(line_label(gemm->line), [&] {
      const GemmRequest product{shape_from(sizes[0], sizes[1], sizes[2])};
      return journal_.read_workload({.workload = product, .options = choices.run});
    });
  }

  std::optional<Baseline> read_baseline(const YamlNode& check) const {
    Baseline baseline{.path = overrides_.baseline_path};
    const auto file = inherited(check, "baseline");
    if (file && file->word().empty()) file->refuse("baseline", "the path of a result.json");
    if (baseline.path.empty() && file) baseline.path = path_.parent_path() / file->word();
    if (const auto node = inherited(check, "tolerance")) {
      baseline.tolerance = parse_share(node->text).value_or(-1);
      if (baseline.tolerance < 0 || baseline.tolerance >= 1)
        node->refuse("tolerance", "a share below 1, such as 0.02 or 2%");
    }
    if (const auto node = inherited(check, "compare")) baseline.fields = node->words();
    return baseline.path.empty() ? std::nullopt : std::optional(baseline);
  }

  YamlNode root_;
  fs::path path_;
  const SpecOverrides& overrides_;
  Journal& journal_;
  Keys shared_keys_;  ///< That are set for every check.
};

}  // namespace

SignoffSpec load_signoff_spec(const std::string& name_or_path, const SpecOverrides& overrides,
                              Journal& journal) {
  journal.add_inputs({name_or_path});
  return in_context(name_or_path, [&] {
    const std::optional<std::string_view> preset = find_preset("configs/signoff", name_or_path);
    const std::string text = preset ? std::string(*preset) : read_text_file(name_or_path);
    return SpecReader(text, name_or_path, overrides, journal).read();
  });
}

std::vector<std::string> files_named_in(const std::string& path) {
  std::vector<std::string> paths;
  const auto add = [&](const YamlNode& map) {
    for (const char* key : {"baseline", "device", "workload"}) {
      if (const auto file = map.find(key))
        paths.push_back(fs::path(path).parent_path() / file->text);
    }
  };
  std::error_code absent;
  if (!fs::is_regular_file(path, absent)) return {};  // A pipe can be read only once.
  try {
    const YamlNode root = parse_yaml(read_text_file(path));
    add(root);
    std::ranges::for_each(root.at("checks").children(), add);
  } catch (const InputError&) {
    return paths;  // Loading it says what is wrong.
  }
  return paths;
}

}  // namespace systole
