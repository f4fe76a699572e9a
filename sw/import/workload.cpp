#include "sw/import/workload.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <limits>
#include <utility>

#include "sw/import/onnx/onnx.h"
#include "sw/import/readers.h"
#include "sw/io/input_file.h"
#include "sw/io/yaml_node.h"

namespace systole {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kWorkloadFolder = "configs/workloads";

void check_option(std::string_view what, std::optional<uint64_t> size) {
  if (size && (*size == 0 || *size > kMaxDimension)) {
    throw InputError(fmt::format("{} must be from 1 to {}, not {}", what, kMaxDimension, *size));
  }
}

void refuse_onnx_options(const WorkloadOptions& options) {
  if (!options.dims.empty()) {
    throw InputError("--dim does not apply: only an ONNX model has symbolic sizes");
  }
  if (!options.skip.empty()) {
    throw InputError("--skip-op does not apply: only an ONNX model has operators to leave out");
  }
}

void refuse_language_options(const WorkloadOptions& options) {
  if (!options.phase && !options.seq) return;
  throw InputError(fmt::format(
      "{} does not apply: it is for a Hugging Face language model, and these layers state their "
      "own sizes",
      options.phase ? "--phase" : "--seq"));
}

Workload read_document(std::string_view text, const WorkloadOptions& options) {
  refuse_onnx_options(options);
  const YamlNode root = parse_yaml(text);
  if (root.find("model_type") || root.find("architectures"))
    return read_hugging_face(root, options);
  refuse_language_options(options);
  return read_network(root, options.batch);
}

Workload read_table(std::string_view text, const WorkloadOptions& options) {
  refuse_onnx_options(options);
  refuse_language_options(options);
  return read_topology_csv(text, options.batch);
}

Workload read_by_type(const std::string& path, const WorkloadOptions& options) {
  const std::string type = extension_of(path);
  if (type == ".onnx") return read_onnx(path, options);
  if (type == ".yaml" || type == ".yml" || type == ".json")
    return read_document(read_text_file(path), options);
  if (type == ".csv" || type == ".tsv" || type == ".txt")
    return read_table(read_text_file(path), options);
  open_file(path);  // That it is absent or a folder would be the better message.
  throw InputError(fmt::format(
      "{}; a workload is a preset, a network in .yaml or .json, a model in .onnx, a Hugging Face "
      "config.json, or a SCALE-Sim topology in .csv",
      type.empty() ? "the name gives no file type" : in_quotes(type) + " files are not supported"));
}

Workload read_file(const std::string& path, const WorkloadOptions& options) {
  Workload workload = read_by_type(path, options);
  workload.files.insert(workload.files.begin(), path);
  const auto is_garbled = [](const auto& named) {
    return named.name.find("\uFFFD") != std::string::npos;
  };
  if (is_garbled(workload) || std::ranges::any_of(workload.layers, is_garbled)) {
    workload.warnings.emplace_back(
        "some names have bytes that are not UTF-8, shown as \uFFFD; save the file as UTF-8");
  }
  return workload;
}

Workload read_any(const std::string& name_or_path, const WorkloadOptions& options) {
  if (const auto preset = find_preset(kWorkloadFolder, name_or_path)) {
    return read_document(*preset, options);
  }
  std::error_code ignored;
  const fs::path model = fs::path(name_or_path) / kModelFile;
  if (!fs::exists(model, ignored)) return read_file(name_or_path, options);
  return in_context(kModelFile, [&] { return read_file(model, options); });
}

/// Every Hugging Face model's file has the same name, so its folder's says more.
std::string name_from(fs::path path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) path /= kModelFile;
  const fs::path folder = fs::absolute(path, ignored).lexically_normal().parent_path();
  const std::string name = path.filename() == kModelFile ? folder.filename() : path.stem();
  return name.empty() ? "workload" : valid_utf8(name);
}

/// Samples share weights. Any other operand is each sample's own.
void apply_batch(Layer& layer, uint64_t batch) {
  const auto scale = [&](uint64_t& size) { size = saturating_product({size, batch}); };
  const auto is_shared = [&](size_t i) { return layer.source(i).kind == Source::Kind::weights; };
  if (auto* conv = std::get_if<ConvShape>(&layer.shape)) {
    conv->batch = batch;
  } else if (auto* vector = std::get_if<VectorShape>(&layer.shape)) {
    scale(vector->rows);
    for (size_t i = 0; i < vector->operands.size(); ++i) {
      if (!is_shared(i)) scale(vector->operands[i]);
    }
  } else {
    BatchedGemmShape all{groups_of(layer.shape), product_of(layer.shape)};
    scale(is_shared(1) ? all.each.m : all.groups);
    layer.shape = all.groups == 1 ? Shape(all.each) : Shape(all);
  }
  for (Source& source : layer.sources) scale(source.first_element);
}

/// Whether `shape` is a GEMM with a row for each image that a convolution made, and that `layer`
/// holds: the convolution itself, or vector work on its output.
bool flattens(const Shape& shape, const Layer* layer, const Workload& workload) {
  const auto* gemm = std::get_if<GemmShape>(&shape);
  if (gemm == nullptr) return false;
  while (!is_product(layer->shape) && layer->source(0).kind == Source::Kind::layer) {
    layer = &workload.layers[layer->source(0).layer];
  }
  const auto* conv = std::get_if<ConvShape>(&layer->shape);
  return conv != nullptr && conv->batch == gemm->m;
}

void validate(const Layer& layer, size_t index) {
  validate(layer.shape);
  if (layer.sources.size() > operand_matrices(layer.shape).size()) {
    throw InputError("it has more sources than operands");
  }
  for (const Source& source : layer.sources) {
    if (source.kind == Source::Kind::layer && source.layer >= index) {
      throw InputError("it reads a layer that does not come before it");
    }
  }
  if (!is_product(layer.shape) && (layer.bias || layer.relu || layer.tiling != Tiling())) {
    throw InputError("only a matrix product or a convolution has a bias, a ReLU or a tiling");
  }
}

}  // namespace

void validate(const Workload& workload) {
  if (workload.layers.empty()) throw InputError("the file has no layers");
  uint64_t macs = 0;
  for (size_t i = 0; i < workload.layers.size(); ++i) {
    const Layer& layer = workload.layers[i];
    in_context("layer " + in_quotes(layer.name), [&] { validate(layer, i); });
    macs = saturating_sum({macs, macs_of(layer.shape)});
  }
  if (macs > std::numeric_limits<int64_t>::max()) {
    throw InputError("the layers come to 2^63 MACs or more, which is too many to count");
  }
}

void add_layer(Workload& workload, Layer layer, uint64_t batch, size_t line) {
  if (workload.layers.size() == kMaxLayers) {
    refuse_line(line, fmt::format("there are more layers than the limit of {}", kMaxLayers));
  }
  if (layer.name.empty()) layer.name = fmt::format("layer{}", workload.layers.size() + 1);
  apply_batch(layer, batch);
  in_context(line_label(line), [&] { validate(layer, workload.layers.size()); });
  workload.layers.push_back(std::move(layer));
}

void infer_source(Workload& workload) {
  const size_t index = workload.layers.size() - 1;
  if (index == 0) return;
  Layer& layer = workload.layers[index];
  const Layer& before = workload.layers[index - 1];
  const Matrix given = output_matrix(before.shape);
  const Matrix wanted = input_matrix(layer.shape);
  const uint64_t cols = is_product(layer.shape) ? wanted.cols : output_matrix(layer.shape).cols;
  if (given.elements() != wanted.elements()) return;
  if (given.cols != cols && !flattens(layer.shape, &before, workload)) return;
  if (layer.sources.empty()) layer.sources.emplace_back();
  layer.sources[0] = Source::from(index - 1);
}

Workload read_workload(const std::string& name_or_path, const WorkloadOptions& options) {
  check_option("the batch", options.batch);
  check_option("--seq", options.seq);
  Workload workload = in_context(name_or_path, [&] { return read_any(name_or_path, options); });
  in_context(name_or_path, [&] { validate(workload); });
  if (workload.name.empty()) workload.name = name_from(name_or_path);
  for (std::string& warning : workload.warnings) warning.insert(0, printable(name_or_path) + ": ");
  return workload;
}

std::set<size_t> layers_called(std::string_view flag, const std::vector<std::string>& wanted,
                               const Workload& workload) {
  std::vector<std::string_view> names;
  for (const Layer& layer : workload.layers) names.emplace_back(layer.name);
  std::set<size_t> chosen;
  for (const std::string& name : wanted) {
    const bool is_exact = std::ranges::find(names, name) != names.end();
    size_t found = 0;
    for (size_t i = 0; i < names.size(); ++i) {
      if (is_exact ? names[i] != name
                   : fnmatch(name.c_str(), workload.layers[i].name.c_str(), 0) != 0)
        continue;
      chosen.insert(i);
      ++found;
    }
    if (found == 0) {
      throw InputError(fmt::format("{}: no layer is called {}; the nearest is {}", flag,
                                   in_quotes(name), in_quotes(nearest(name, names))));
    }
  }
  return chosen;
}

std::vector<std::string> workload_presets() { return preset_names(kWorkloadFolder); }

}  // namespace systole
