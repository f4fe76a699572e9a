#include "sw/import/hugging_face/hugging_face.h"

#include <fmt/format.h>

#include <map>

#include "sw/import/hugging_face/recognition.h"
#include "sw/import/hugging_face/transformer.h"
#include "sw/io/input_file.h"

namespace systole::hugging_face {
namespace {

void refuse_unless_chosen(const YamlNode& node, std::string_view cause,
                          const ImportOptions& options) {
  if (options.dtype || options.weights_dtype) return;
  refuse_line(node.line, fmt::format("{} {}; choose the types with --dtype and --weights, such as "
                                     "--dtype fp16 --weights int4",
                                     node.key, cause));
}

std::optional<YamlNode> quantisation_in(const Config& config) {
  for (const char* key : {"quantization_config", "quantization", "compression_config"}) {
    if (auto node = config.given(key)) return node;
  }
  return std::nullopt;
}

/// Of all quantised weights, only experts in MXFP4 are read.
bool has_unreadable_weights(const Config& config) {
  const std::optional<YamlNode> node = quantisation_in(config);
  return node && node->find("quant_method").value_or(YamlNode()).text != "mxfp4";
}

/// The type of the weights, if the file states one.
std::optional<DType> stated_dtype(const Config& config, const ImportOptions& options) {
  static const std::map<std::string_view, DType> torch_types{
      {"float32", DType::fp32},    {"float", DType::fp32},    {"float16", DType::fp16},
      {"half", DType::fp16},       {"bfloat16", DType::bf16}, {"float8_e4m3fn", DType::e4m3},
      {"float8_e5m2", DType::e5m2}};
  if (const auto node = quantisation_in(config))
    refuse_unless_chosen(*node, "is not read", options);
  const auto node = config.given(config.given("dtype") ? "dtype" : "torch_dtype");
  std::string name = node ? lower_case(trimmed(node->text)) : "auto";
  if (name == "auto") return std::nullopt;
  if (name.starts_with("torch.")) name.erase(0, name.find('.') + 1);
  if (torch_types.contains(name)) return torch_types.at(name);
  const std::optional<DType> dtype = parse_dtype(name);
  if (dtype && dtype != DType::int32) return dtype;
  refuse_unless_chosen(*node, "is no type that a device has", options);
  return std::nullopt;
}

Checkpoint checkpoint_in(const std::filesystem::path& folder, const Names& names) {
  return {folder,
          spellings_of({names.block, "0", fmt::format("{}|{}", names.q, names.out), "weight"}),
          spellings_of({names.words, "weight"})};
}

/// Models for sentence embeddings often keep the class of the model that they were tuned from, but
/// not its head. So that timing alone has the same graph, it too looks at the tensors' names.
bool has_lost_its_head(const std::filesystem::path& folder, const Model& model) {
  if (model.head != Head::masked_words) return false;
  try {
    const Checkpoint checkpoint = checkpoint_in(folder, model.names);
    return !checkpoint.is_empty() &&
           !checkpoint.has(spellings_of({model.names.words_dense, "weight"}));
  } catch (const InputError&) {
    return false;  // A run that needs the weights will say what is wrong with them.
  }
}

/// Empty where the folder has no weights that can be read; if it has others, the user is told.
Checkpoint open_checkpoint(const std::filesystem::path& folder, const Model& model,
                           bool is_quantised, const ImportOptions& options,
                           std::vector<std::string>& warnings) {
  std::string why = "quantised weights are not read";
  if (!is_quantised) {
    Checkpoint checkpoint = checkpoint_in(folder, model.names);
    const std::string other = checkpoint.is_empty() ? other_weights_in(folder) : "";
    if (other.empty()) return checkpoint;
    why = fmt::format("the weights in {} are not read; save them as safetensors", printable(other));
  }
  if (!options.inputs.empty()) throw InputError("--input would give no real answer: " + why);
  warnings.push_back("seeded weights stand in, since " + why);
  return {};
}

/// Only they show that a model of an unknown name has parts that its family lacks.
void check_unused_tensors(const Checkpoint& checkpoint, const Recognised& recognised,
                          std::vector<std::string>& warnings) {
  const Model& model = recognised.model;
  const std::vector<std::string> unused = checkpoint.unread(
      spellings_of({fmt::format("{}|{}", model.first_stack().names.block, model.names.block)}));
  if (unused.empty()) return;
  std::string text =
      fmt::format("its keys leave {} of the blocks' saved tensors unused, such as '{}'",
                  unused.size(), printable(unused.front()));
  if (recognised.is_renamed)
    throw InputError(text + ", so it is of no known family. Export the model to ONNX");
  warnings.push_back(std::move(text));
}

Workload read(const Config& file, const std::filesystem::path& path, const ImportOptions& options) {
  Workload workload;
  std::vector<std::string>& warnings = workload.warnings;
  if (const auto name = file.given("name")) workload.name = trimmed(name->text);
  const std::vector<Config> levels = levels_of(file);
  Recognised recognised = recognise(levels, warnings);
  Model& model = recognised.model;
  bool is_quantised = false;
  for (const Config& config : levels) {
    if (const auto dtype = stated_dtype(config, options)) workload.stated_dtype = dtype;
    is_quantised = is_quantised || has_unreadable_weights(config);
  }

  const bool has_folder = path.filename() == kModelFile;
  const bool has_weights = has_folder && has_safetensors(path.parent_path());
  workload.holds_weights = has_weights && !is_quantised;
  // Older files state no type, and their weights are not to be quantised unasked.
  if (!workload.stated_dtype && has_weights) workload.stated_dtype = DType::fp32;
  if (has_folder && has_lost_its_head(path.parent_path(), model)) {
    model.head = Head::none;
    warnings.push_back(fmt::format("the weights lack the head of {}, so the bare encoder runs",
                                   in_quotes(recognised.architecture)));
  }
  const Pass pass = plan_pass(model, recognised.architecture, options, warnings);
  if (model.head == Head::next_word) {
    workload.generation = {options.phase.value_or(Phase::prefill), pass.batch, pass.seq,
                           options.generate.value_or(0)};
  }

  Checkpoint checkpoint;
  if (options.reads_weights && has_folder)
    checkpoint = open_checkpoint(path.parent_path(), model, is_quantised, options, warnings);
  workload.graph = transformer_graph(model, pass, checkpoint);
  workload.files = checkpoint.files();
  // A step that resumes leaves out the encoder, and what only that feeds.
  if (!model.encoder || !pass.resumes()) check_unused_tensors(checkpoint, recognised, warnings);
  return workload;
}

}  // namespace
}  // namespace systole::hugging_face

systole::Workload systole::read_hugging_face(const YamlNode& file,
                                             const std::filesystem::path& path,
                                             const ImportOptions& options) {
  return hugging_face::read(hugging_face::Config(file), path, options);
}
