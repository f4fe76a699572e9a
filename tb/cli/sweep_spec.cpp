#include "tb/cli/sweep_spec.h"

#include <fmt/format.h>

#include "sw/workload/input_file.h"
#include "tb/cli/choices.h"

namespace systole {
namespace {

using Kind = YamlNode::Kind;
using Words = std::vector<std::string>;

/// Gives a flag that was not typed the value of a key, if the map has it.
void fill(std::optional<std::string>& flag, const YamlNode& map, std::string_view key) {
  if (const auto node = map.find(key); node && !flag) flag = node->word();
}

void prepend(Words& flags, const std::optional<YamlNode>& node) {
  if (!node) return;
  const Words words = node->words();
  flags.insert(flags.begin(), words.begin(), words.end());
}

void visit_keys(const YamlNode& map, const std::string& prefix, const KeyUser& use) {
  for (const YamlNode& entry : map.children()) {
    if (entry.kind == Kind::map) {
      visit_keys(entry, prefix + entry.key + '.', use);
    } else {
      const std::string values = fmt::format("{}", fmt::join(entry.words(), ","));
      in_context(line_label(entry.line), [&] { use(prefix + entry.key, values); });
    }
  }
}

}  // namespace

SweepSpec::SweepSpec(std::string path) : path_(std::move(path)) {
  if (path_.empty()) return;
  in_context(path_, [&] {
    root_ = parse_yaml(read_text_file(path_));
    root_.expect_keys("a sweep", {"workloads", "device", "set", "vary", "min", "max", "dtype",
                                  "weights", "engine", "accumulate", "verify"});
  });
}

void SweepSpec::fill_in(Arguments& arguments) const {
  in_context(path_, [&] {
    fill(arguments.weights, root_, "weights");
    fill(arguments.engine, root_, "engine");
    fill(arguments.accumulate, root_, "accumulate");
    if (const auto dtype = root_.find("dtype"); dtype && !arguments.dtype) {
      arguments.dtype = dtype->word();
      in_context(line_label(dtype->line), [&] { dtype_from(*arguments.dtype, "dtype"); });
    }
    if (const auto verify = root_.find("verify"); verify && !arguments.timing_only) {
      arguments.verify |= verify->flag();
    }
    if (const auto device = root_.find("device"); device && arguments.device.empty()) {
      arguments.device = named_from(path_, device->word());
    }
  });
}

void SweepSpec::for_each_key(std::string_view section, const KeyUser& use) const {
  const auto map = root_.find(section);
  if (!map) return;
  in_context(path_, [&] {
    if (map->kind != Kind::map) map->refuse(section, "a map");
    visit_keys(*map, "", use);
  });
}

void SweepSpec::for_each_workload(const Arguments& arguments, const WorkloadUser& use) const {
  const auto list = root_.find("workloads");
  if (!list) return;
  in_context(path_, [&] {
    if (list->kind != Kind::list) list->refuse("workloads", "a list");
    for (const YamlNode& entry : list->children()) {
      const Arguments own = with_workload(entry, arguments);
      const std::string name = entry.find("name") ? entry.at("name").word() : "";
      in_context(line_label(entry.line), [&] { use(own, name); });
    }
  });
}

Arguments SweepSpec::with_workload(const YamlNode& entry, Arguments arguments) const {
  if (const auto gemm = entry.find("gemm")) {
    entry.expect_keys("a product", {"gemm"});
    arguments.gemms = {fmt::format("{}", fmt::join(gemm->words(), "x"))};
    return arguments;
  }
  const bool is_map = entry.kind == Kind::map;
  if (is_map) {
    entry.expect_keys("a workload",
                      {"workload", "name", "batch", "phase", "seq", "dim", "skip_op"});
    fill(arguments.batch, entry, "batch");
    fill(arguments.phase, entry, "phase");
    fill(arguments.seq, entry, "seq");
    prepend(arguments.dims, entry.find("dim"));
    prepend(arguments.skipped_ops, entry.find("skip_op"));
  }
  arguments.workloads = {named_from(path_, (is_map ? entry.at("workload") : entry).word())};
  return arguments;
}

}  // namespace systole
