#include "tb/explore/signoff_spec.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "sc_models/spec/settings.h"
#include "sw/workload/device_file.h"
#include "sw/workload/input_file.h"
#include "sw/workload/yaml_node.h"

namespace systole {
namespace {

namespace fs = std::filesystem;
using Kind = YamlNode::Kind;

constexpr size_t kMostChecks = 1000;

uint64_t whole_of(const YamlNode& node, std::string_view what, int64_t least = 1) {
  const std::optional<int64_t> value = parse_whole_number(node.text);
  if (!value || *value < least) node.refuse(what, fmt::format("a whole number, {} or more", least));
  return *value;
}

size_t choice_of(const YamlNode& node, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, lower_case(trimmed(node.text)));
  if (found == names.end()) node.refuse(node.key, fmt::format("one of {}", fmt::join(names, ", ")));
  return found - names.begin();
}

DType dtype_of(const YamlNode& node) {
  const std::optional<DType> dtype = parse_dtype(trimmed(node.text));
  if (!dtype || !info(*dtype).is_operand)
    node.refuse(node.key, "a type such as int8, fp16 or bf16");
  return *dtype;
}

void add_limits(const YamlNode& map, const std::string& prefix, bool is_most,
                std::vector<Limit>& limits) {
  if (map.kind != Kind::map) map.refuse(map.key, "a map of fields, such as {tops: 1.5}");
  for (const YamlNode& entry : map.children()) {
    const std::string field = prefix + entry.key;
    if (entry.kind == Kind::map) {
      add_limits(entry, field + '.', is_most, limits);
    } else {
      limits.push_back(in_context(line_label(entry.line),
                                  [&] { return parse_limit(field, is_most, entry.text); }));
    }
  }
}

using Keys = std::vector<std::string_view>;

/// Refuses a setting that acts in none of these checks.
void require_effect(const Keys& keys, std::span<const Check> checks) {
  for (const std::string_view key : keys) {
    const auto why = [&](const Check& check) {
      return why_idle(key, check.device, check.options.unit);
    };
    if (std::ranges::all_of(checks, [&](const Check& check) { return why(check).has_value(); }))
      throw InputError(*why(checks.front()));
  }
}

class SpecReader {
 public:
  SpecReader(std::string_view text, fs::path path, const SpecOverrides& overrides)
      : root_(parse_yaml(text)), path_(std::move(path)), overrides_(overrides) {}

  SignoffSpec read() {
    root_.expect_keys("a sign-off spec", {"name", "device", "set", "dtype", "engine", "seed",
                                          "baseline", "tolerance", "compare", "checks"});
    if (const auto name = root_.find("name")) spec_.name = name->word();
    const YamlNode checks = root_.at("checks");
    if (checks.kind != Kind::list || checks.size() == 0 || checks.size() > kMostChecks) {
      checks.refuse("checks", fmt::format("a list of 1 to {} checks", kMostChecks));
    }
    for (const YamlNode& node : checks.children()) spec_.checks.push_back(read_check(node));
    require_effect(shared_keys_, spec_.checks);
    return std::move(spec_);
  }

 private:
  Check read_check(const YamlNode& node) {
    node.expect_keys("a check",
                     {"name",   "gemm",       "workload", "device",    "set",         "dtype",
                      "engine", "accumulate", "weights",  "seed",      "batch",       "phase",
                      "seq",    "dim",        "skip_op",  "verify",    "extrapolate", "min",
                      "max",    "rtl",        "baseline", "tolerance", "compare"});
    Check check{.line = node.line, .device = named_device(node)};
    const Keys own_keys = adjust(check.device, node);
    in_context(line_label(node.line), [&] { validate(check.device); });
    read_work(node, check);
    check.options = read_options(node, check);
    in_context(line_label(node.line), [&] { require_effect(own_keys, {&check, 1}); });
    warn(idle_settings(check.device));
    warn(run_warnings(check.workload, check.options));
    check.name = node.find("name") ? node.at("name").word() : check.workload.name;
    if (const auto least = node.find("min")) add_limits(*least, "", false, check.limits);
    if (const auto most = node.find("max")) add_limits(*most, "", true, check.limits);
    if (const auto rtl = node.find("rtl")) read_rtl_layers(*rtl, check);
    check.baseline = read_baseline(node);
    if (check.baseline) spec_.files.push_back(check.baseline->path);

    SimulationOptions& simulation = check.options.simulation;
    check.options.verify = check.options.verify || simulation.uses_rtl();
    simulation.timing_only = !check.options.verify;
    const auto has_values = [](const Layer& layer) { return is_product(layer.shape); };
    if (check.options.verify && std::ranges::none_of(check.workload.layers, has_values)) {
      refuse_line(node.line, "there is no product to verify");
    }
    if (!check.baseline && (inherited(node, "tolerance") || inherited(node, "compare"))) {
      warn({"tolerance and compare have no effect without a baseline"});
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

  void warn(const std::vector<std::string>& warnings) {
    spec_.warnings.insert(spec_.warnings.end(), warnings.begin(), warnings.end());
  }

  DeviceConfig named_device(const YamlNode& check) {
    const auto load = [&](const std::string& path) {
      spec_.files.push_back(path);
      return load_device(path, spec_.warnings);
    };
    if (!overrides_.device.empty()) return load(overrides_.device);
    DeviceConfig device = default_device();
    const auto named = inherited(check, "device");
    if (!named) return device;
    if (named->kind != Kind::map) {
      const std::string path = named_from(path_, named->word());
      return in_context(line_label(named->line), [&] { return load(path); });
    }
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
    if (!file_keys.empty())
      warn({fmt::format("--device replaces the spec's `set` too: {}", fmt::join(file_keys, ", "))});
    return {};
  }

  RunOptions read_options(const YamlNode& check, const Check& read) const {
    const auto dtype = inherited(check, "dtype");
    RunOptions options{.dtype = dtype ? dtype_of(*dtype) : default_dtype(read.workload),
                       .unit = read.device.array.enabled ? Unit::array : Unit::mma};
    if (const auto node = inherited(check, "engine"))
      options.unit = static_cast<Unit>(choice_of(*node, kUnitNames));
    if (const auto node = inherited(check, "seed")) options.seed = whole_of(*node, "seed", 0);
    if (const auto node = check.find("accumulate")) {
      options.float_sums = choice_of(*node, std::array<std::string_view, 2>{"int32", "fp32"}) == 1;
      if (!options.float_sums && info(options.dtype).is_float)
        node->refuse("accumulate", "fp32 for floats");
    }
    if (const auto node = check.find("verify")) options.verify = node->flag();
    if (const auto node = check.find("extrapolate"); !node || !node->flag())
      options.sample_bytes.reset();
    if (const auto node = check.find("weights"); node && dtype_of(*node) != options.dtype) {
      options.weights_dtype = dtype_of(*node);
      if (!can_widen(*options.weights_dtype, options.dtype))
        node->refuse("weights", "narrower than dtype");
    }
    in_context(line_label(check.line), [&] { require_support(read.device, options.arithmetic()); });
    return options;
  }

  void read_work(const YamlNode& node, Check& check) {
    const auto gemm = node.find("gemm");
    check.is_gemm = gemm.has_value();
    if (check.is_gemm == node.find("workload").has_value()) {
      refuse_line(node.line, "a check must have exactly one of 'gemm' and 'workload'");
    }
    if (!check.is_gemm) {
      const std::string path = named_from(path_, node.at("workload").word());
      const WorkloadOptions options = read_workload_options(node);
      check.workload = in_context(line_label(node.at("workload").line),
                                  [&] { return read_workload(path, options); });
      spec_.files.insert(spec_.files.end(), check.workload.files.begin(),
                         check.workload.files.end());
      return warn(check.workload.warnings);
    }
    for (const char* key : {"batch", "phase", "seq", "dim", "skip_op"}) {
      if (node.find(key))
        refuse_line(node.at(key).line, fmt::format("{} is for a workload, not a gemm", key));
    }
    if (gemm->kind != Kind::list || gemm->size() != 3) gemm->refuse("gemm", "[M, N, K]");
    const GemmShape shape{whole_of(gemm->children()[0], "M"), whole_of(gemm->children()[1], "N"),
                          whole_of(gemm->children()[2], "K")};
    in_context(line_label(gemm->line), [&] { validate(shape); });
    check.workload = {"gemm " + describe(shape), {{"gemm", shape}}};
  }

  WorkloadOptions read_workload_options(const YamlNode& check) const {
    WorkloadOptions options{.type_is_chosen = inherited(check, "dtype") || check.find("weights")};
    if (const auto node = check.find("batch")) options.batch = whole_of(*node, "batch");
    if (const auto node = check.find("seq")) options.seq = whole_of(*node, "seq");
    if (const auto node = check.find("phase"))
      options.phase = static_cast<Phase>(choice_of(*node, kPhaseNames));
    if (const auto node = check.find("skip_op")) {
      for (const std::string& op : node->words()) options.skip.insert(op);
    }
    if (const auto node = check.find("dim")) {
      for (const std::string& dim : node->words()) {
        const size_t equals = dim.rfind('=');
        const auto size =
            equals == std::string::npos ? std::nullopt : parse_whole_number(dim.substr(equals + 1));
        if (size.value_or(-1) < 0) node->refuse("dim", "a list of NAME=VALUE");
        options.dims[dim.substr(0, equals)] = *size;
      }
    }
    return options;
  }

  static void read_rtl_layers(const YamlNode& node, Check& check) {
    const std::optional<bool> flag =
        node.kind == Kind::scalar ? parse_flag(node.text) : std::nullopt;
    if (flag == false) return;
    const std::vector<std::string> names = flag ? std::vector<std::string>{"*"} : node.words();
    in_context(line_label(node.line), [&] {
      if (check.options.unit != Unit::array)
        throw InputError("rtl is for the array: the MMA unit has no RTL");
      require_output_stationary(check.device);
      std::set<size_t> layers = layers_called("rtl", names, check.workload);
      std::erase_if(layers,
                    [&](size_t layer) { return !is_product(check.workload.layers[layer].shape); });
      if (layers.empty()) throw InputError("rtl names no product, and only those run on the RTL");
      check.options.simulation.rtl_layers = layers;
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
  SignoffSpec spec_;
  Keys shared_keys_;  ///< That are set for every check.
};

}  // namespace

SignoffSpec load_signoff_spec(const std::string& name_or_path, const SpecOverrides& overrides) {
  return in_context(name_or_path, [&] {
    const std::optional<std::string_view> preset = find_preset("configs/signoff", name_or_path);
    const std::string text = preset ? std::string(*preset) : read_text_file(name_or_path);
    SignoffSpec spec = SpecReader(text, name_or_path, overrides).read();
    if (spec.name.empty()) spec.name = fs::path(name_or_path).stem();
    return spec;
  });
}

std::vector<std::string> baselines_named_in(const std::string& path) {
  std::vector<std::string> paths;
  const auto add = [&](const YamlNode& map) {
    if (const auto file = map.find("baseline"))
      paths.push_back(fs::path(path).parent_path() / file->text);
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
