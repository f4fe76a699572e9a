#include "sw/import/hugging_face/hugging_face.h"

#include <fmt/format.h>

#include <map>

#include "sw/import/hugging_face/transformer.h"
#include "sw/io/input_file.h"

namespace systole::hugging_face {
namespace {

constexpr uint64_t kDefaultSeq = 128;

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

void check_options(const Model& model, const ImportOptions& options) {
  const std::string kind =
      model.stack() == Stack::decoder ? in_quotes(model.architecture) : "an encoder";
  if (model.head != Head::next_word && (options.phase == Phase::decode || options.all_logits)) {
    throw InputError(fmt::format("{} does not apply: {} generates no text",
                                 options.all_logits ? "--logits" : "--phase decode", kind));
  }
  if (model.stack() == Stack::vision && options.seq)
    throw InputError("--seq does not apply: image_size and patch_size decide a ViT's tokens");
}

uint64_t sequence_length(const Model& model, const Config& config, std::optional<uint64_t> given,
                         std::vector<std::string>& warnings) {
  if (model.stack() == Stack::vision) return saturating_sum({output_matrix(model.patches).rows, 1});
  const uint64_t unused = model.family.design.skips_padding ? model.padding.value() + 1 : 0;
  const uint64_t most = model.positions - std::min(model.positions, unused);
  const uint64_t seq = given.value_or(kDefaultSeq);
  if (seq <= most) return seq;
  const std::string_view key = key_for(config, model.family, &Keys::positions);
  const std::string excess =
      fmt::format("a sequence of {} is longer than the {} that {} allows", seq, most, key);
  if (model.is_like_llama()) {
    warnings.push_back(excess);
    return seq;
  }
  // Learned positions end with their table.
  if (given || most == 0)
    refuse_line(config.line_of(key), excess + "; lower --seq or shorten the input, or raise that");
  warnings.push_back(fmt::format("{}, so --seq is {}", excess, most));
  return most;
}

Pass pass_of(const Model& model, const Config& config, const ImportOptions& options,
             std::vector<std::string>& warnings) {
  check_options(model, options);
  Pass pass{.all_logits = options.all_logits.value_or(false),
            .inputs = read_inputs(model, options)};
  pass.sizes = {options.phase.value_or(Phase::prefill), pass.inputs.batch.value_or(1),
                sequence_length(model, config, pass.inputs.seq, warnings)};
  if (model.is_like_llama())
    pass.rotary = read_rotary(config, model.head_width, model.positions, pass.sizes.seq);
  return pass;
}

Checkpoint checkpoint_in(const std::filesystem::path& folder, const Names& names) {
  return {folder, spellings_of({names.block, "0", names.q, "weight"})};
}

/// Models for sentence embeddings often keep the class of the model that they were tuned from, but
/// not its head. So that timing alone has the same graph, it too looks at the tensors' names.
bool has_lost_its_head(const std::filesystem::path& folder, const Model& model) {
  if (model.head != Head::masked_words) return false;
  try {
    const Checkpoint checkpoint = checkpoint_in(folder, model.family.names);
    return !checkpoint.is_empty() &&
           !checkpoint.has(spellings_of({model.family.names.words_dense, "weight"}));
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
    Checkpoint checkpoint = checkpoint_in(folder, model.family.names);
    const std::string other = checkpoint.is_empty() ? other_weights_in(folder) : "";
    if (other.empty()) return checkpoint;
    why = fmt::format("the weights in {} are not read; save them as safetensors", printable(other));
  }
  if (!options.inputs.empty()) throw InputError("--input would give no real answer: " + why);
  warnings.push_back("seeded weights stand in, since " + why);
  return {};
}

Workload read(const Config& file, const std::filesystem::path& path, const ImportOptions& options) {
  check_is_plain(file);
  Workload workload{.stated_dtype = stated_dtype(file, options)};
  std::vector<std::string>& warnings = workload.warnings;
  if (const auto name = file.given("name")) workload.name = trimmed(name->text);
  const auto text = file.given("text_config");
  if (text && text->kind != YamlNode::Kind::map) text->refuse("text_config", "a map");
  Config config = text ? Config(*text) : file;
  if (text) {
    check_is_plain(config);
    if (const auto dtype = stated_dtype(config, options)) workload.stated_dtype = dtype;
    warnings.emplace_back(
        "the prompt is text alone, so only the language model in text_config runs");
  }

  Model model = read_model(config);
  const bool has_folder = path.filename() == kModelFile;
  // Older files state no type, and in the default of INT8 seeded weights would replace theirs.
  if (!workload.stated_dtype && has_folder && has_safetensors(path.parent_path()))
    workload.stated_dtype = DType::fp32;
  if (has_folder && has_lost_its_head(path.parent_path(), model)) {
    model.head = Head::none;
    warnings.push_back(fmt::format("the weights lack the head of {}, so the bare encoder runs",
                                   in_quotes(model.architecture)));
  }
  if (text && model.head != Head::next_word)
    refuse_model(text->line, "a model with text_config that generates no text");
  if (!config.assumed().empty()) {
    warnings.push_back(fmt::format("the file leaves out keys, so {}'s defaults apply: {}",
                                   model.family.type, fmt::join(config.assumed(), ", ")));
  }
  const Pass pass = pass_of(model, config, options, warnings);
  if (model.head == Head::next_word) workload.generation = pass.sizes;

  Checkpoint checkpoint;
  if (options.reads_weights && has_folder) {
    const bool is_quantised = quantisation_in(file) || quantisation_in(config);
    checkpoint = open_checkpoint(path.parent_path(), model, is_quantised, options, warnings);
  }
  workload.graph = transformer_graph(model, pass, checkpoint);
  workload.files = checkpoint.files();
  const std::vector<std::string> unread =
      checkpoint.unread(spellings_of({model.family.names.block}));
  if (!unread.empty()) {
    warnings.push_back(
        fmt::format("its keys leave {} of the blocks' saved tensors unused, such as '{}'",
                    unread.size(), printable(unread.front())));
  }
  return workload;
}

}  // namespace
}  // namespace systole::hugging_face

systole::Workload systole::read_hugging_face(const YamlNode& file,
                                             const std::filesystem::path& path,
                                             const ImportOptions& options) {
  return hugging_face::read(hugging_face::Config(file), path, options);
}
