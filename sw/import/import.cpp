#include "sw/import/import.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <limits>

#include "sw/import/hugging_face/hugging_face.h"
#include "sw/import/onnx/onnx.h"
#include "sw/import/scalesim/topology_csv.h"
#include "sw/import/yaml/network_yaml.h"
#include "sw/io/input_file.h"

namespace systole {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kWorkloadFolder = "configs/workloads";

void check_option(std::string_view what, std::optional<uint64_t> size) {
  if (size && (*size == 0 || *size > kMaxDimension)) {
    throw InputError(fmt::format("{} must be from 1 to {}, not {}", what, kMaxDimension, *size));
  }
}

void refuse_option(bool is_given, std::string_view flag, std::string_view why) {
  if (is_given) throw InputError(fmt::format("{} does not apply: {}", flag, why));
}

void refuse_onnx_options(const ImportOptions& options) {
  refuse_option(!options.dims.empty(), "--dim", "only an ONNX model has symbolic sizes");
  refuse_option(!options.skip.empty(), "--skip-op",
                "only an ONNX model has operators to leave out");
}

void refuse_model_options(const ImportOptions& options) {
  constexpr std::string_view kWhy =
      "it is for a Hugging Face language model, and these layers state their own sizes";
  refuse_option(options.phase.has_value(), "--phase", kWhy);
  refuse_option(options.seq.has_value(), "--seq", kWhy);
  refuse_option(options.all_logits.has_value(), "--logits", kWhy);
  refuse_option(options.generate.has_value(), "--generate", kWhy);
  refuse_option(!options.inputs.empty(), options.inputs_flag(),
                "these layers have sizes but no weights; give an ONNX or a Hugging Face model");
}

/// `path` is empty for a preset.
Workload read_document(std::string_view text, const fs::path& path, const ImportOptions& options) {
  refuse_onnx_options(options);
  const YamlNode root = parse_yaml(text);
  if (root.find("model_type") || root.find("architectures"))
    return read_hugging_face(root, path, options);
  refuse_model_options(options);
  return read_network(root, options.batch);
}

Workload read_by_type(const std::string& path, const ImportOptions& options) {
  const std::string type = extension_of(path);
  if (type == ".onnx") return read_onnx(path, options);
  if (type == ".yaml" || type == ".yml" || type == ".json")
    return read_document(read_text_file(path), path, options);
  if (type == ".csv" || type == ".tsv" || type == ".txt") {
    refuse_onnx_options(options);
    refuse_model_options(options);
    Workload topology = read_topology_csv(read_text_file(path), options.batch);
    topology.is_bare = true;
    return topology;
  }
  if (std::error_code ignored; fs::is_directory(path, ignored))
    throw InputError("this is a folder without a config.json; for any other model, give its file");
  open_file(path);  // That it is absent would be the better message.
  if (type == ".safetensors")
    throw InputError("weights alone are no model; give the folder with them and their config.json");
  throw InputError(fmt::format(
      "{}; a workload is a preset, a network in .yaml or .json, a model in .onnx, a Hugging Face "
      "folder or config.json, or a SCALE-Sim topology in .csv",
      type.empty() ? "the name gives no file type" : in_quotes(type) + " files are not supported"));
}

/// Every Hugging Face model's file has the same name, so its folder's says more. In the hub's
/// cache, that is models--OWNER--NAME/snapshots/COMMIT.
std::string name_from(const fs::path& path) {
  std::error_code ignored;
  const fs::path folder = fs::absolute(path, ignored).lexically_normal().parent_path();
  std::string name = path.filename() == kModelFile ? folder.filename() : path.stem();
  const std::string repository = folder.parent_path().parent_path().filename();
  if (path.filename() == kModelFile && repository.starts_with("models--"))
    name = repository.substr(repository.rfind("--") + 2);
  return name.empty() ? "workload" : valid_utf8(name);
}

void check_work(const Graph& graph) {
  if (graph.nodes.empty()) throw InputError("the file has no layers");
  uint64_t macs = 0;
  for (const Node& node : graph.nodes) macs = saturating_sum({macs, macs_of(node)});
  if (macs > std::numeric_limits<int64_t>::max()) {
    throw InputError("the layers come to 2^63 MACs or more, which is too many to count");
  }
}

Workload read_path(const std::string& path, const ImportOptions& options) {
  Workload workload = read_by_type(path, options);
  workload.files.insert(workload.files.begin(), path);
  const auto is_garbled = [](const std::string& name) {
    return name.find("\uFFFD") != std::string::npos;
  };
  if (is_garbled(workload.name) || std::ranges::any_of(workload.graph.nodes, [&](const Node& node) {
        return is_garbled(node.label.name);
      })) {
    workload.warnings.emplace_back(
        "some names have bytes that are not UTF-8, shown as \uFFFD; save the file as UTF-8");
  }
  if (workload.name.empty()) workload.name = name_from(path);
  return workload;
}

}  // namespace

Workload import_workload(const std::string& name_or_path, const ImportOptions& options) {
  check_option("the batch", options.batch);
  check_option("--seq", options.seq);
  check_option("--generate", options.generate);
  const auto preset =
      in_context(name_or_path, [&] { return find_preset(kWorkloadFolder, name_or_path); });
  const fs::path model = fs::path(name_or_path) / kModelFile;
  std::error_code ignored;
  const std::string path = !preset && fs::exists(model, ignored) ? model.string() : name_or_path;
  Workload workload = in_context(path, [&] {
    Workload read = preset ? read_document(*preset, {}, options) : read_path(path, options);
    check_work(read.graph);
    return read;
  });
  for (std::string& warning : workload.warnings) warning.insert(0, printable(name_or_path) + ": ");
  return workload;
}

std::vector<std::string> workload_presets() { return preset_names(kWorkloadFolder); }

}  // namespace systole
