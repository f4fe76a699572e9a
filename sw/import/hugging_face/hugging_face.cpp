#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <vector>

#include "sw/import/hugging_face/transformer.h"
#include "sw/import/readers.h"
#include "sw/io/input_file.h"
#include "sw/io/yaml_node.h"

// Key names, defaults and the make-up of each family are those of Hugging Face Transformers 4.57.
namespace systole {
namespace {

using NodeKind = YamlNode::Kind;
using Head = Transformer::Head;

constexpr uint64_t kDefaultSeq = 128;
constexpr uint64_t kMaxBlocks = 2500;
static_assert((kMaxBlocks + 1) * kMaxLayersOfABlock <= kMaxLayers);

struct Keys {
  std::string_view blocks = "num_hidden_layers";
  std::string_view width = "hidden_size";
  std::string_view heads = "num_attention_heads";
  std::string_view positions = "max_position_embeddings";
  std::string_view mlp_width = "intermediate_size";
  std::string_view activation = "hidden_act";
};

constexpr Keys kUsualKeys;
constexpr Keys kGpt2Keys{"n_layer",     "n_embd",  "n_head",
                         "n_positions", "n_inner", "activation_function"};
constexpr Keys kDistilbertKeys{"n_layers",           "dim",        "n_heads",
                               kUsualKeys.positions, "hidden_dim", "activation"};

enum class Design : uint8_t { gpt2, bert, vit, llama, mistral, qwen2, qwen3 };

/// A `model_type`, with the values of keys that are absent. 0 means that a value follows from
/// others.
struct Family {
  std::string_view type;
  Design design;
  uint64_t blocks, width, heads, kv_heads, mlp_width, positions, vocabulary;
  Keys keys = kUsualKeys;
  bool token_types = false;
  uint64_t padding_positions = 0;  ///< Rows of the position table that no token can use.
};

constexpr auto kFamilies = std::to_array<Family>({
    {"gpt2", Design::gpt2, 12, 768, 12, 0, 0, 1024, 50257, kGpt2Keys},
    {"llama", Design::llama, 32, 4096, 32, 0, 11008, 2048, 32000},
    {"mistral", Design::mistral, 32, 4096, 32, 8, 14336, 131072, 32000},
    {"qwen2", Design::qwen2, 32, 4096, 32, 32, 22016, 32768, 151936},
    {"qwen3", Design::qwen3, 32, 4096, 32, 32, 22016, 32768, 151936},
    {"bert", Design::bert, 12, 768, 12, 0, 3072, 512, 30522, kUsualKeys, true},
    {"roberta", Design::bert, 12, 768, 12, 0, 3072, 512, 50265, kUsualKeys, true, 2},
    {"xlm-roberta", Design::bert, 12, 768, 12, 0, 3072, 512, 30522, kUsualKeys, true, 2},
    {"camembert", Design::bert, 12, 768, 12, 0, 3072, 512, 30522, kUsualKeys, true, 2},
    {"mpnet", Design::bert, 12, 768, 12, 0, 3072, 512, 30527, kUsualKeys, false, 2},
    {"distilbert", Design::bert, 6, 768, 12, 0, 3072, 512, 30522, kDistilbertKeys},
    {"vit", Design::vit, 12, 768, 12, 0, 3072, 0, 0},
});

/// The end of a class's name, and the kinds of model that have such a class.
struct Task {
  std::string_view name;
  Head head;
  std::array<bool, 3> of_kind;  ///< Encoder, decoder and vision.
};

constexpr auto kTasks = std::to_array<Task>({
    {"Model", Head::none, {true, true, true}},
    {"ForCausalLM", Head::next_word, {false, true, false}},
    {"LMHeadModel", Head::next_word, {false, true, false}},
    {"ForMaskedLM", Head::masked_words, {true, false, false}},
    {"ForSequenceClassification", Head::sample_class, {true, true, false}},
    {"ForImageClassification", Head::sample_class, {false, false, true}},
    {"ForTokenClassification", Head::token_class, {true, true, false}},
    {"ForQuestionAnswering", Head::token_class, {true, true, false}},
});

/// The entry for a key, unless it is absent or null.
std::optional<YamlNode> given(const YamlNode& config, std::string_view key) {
  const auto node = config.find(key);
  return node && node->kind != NodeKind::null ? node : std::nullopt;
}

uint64_t config_size_or(const YamlNode& config, std::string_view key, uint64_t otherwise) {
  const auto node = given(config, key);
  return node ? node->whole_number(key, 1, kMaxDimension) : otherwise;
}

bool flag_or(const YamlNode& config, std::string_view key, bool otherwise) {
  const auto node = given(config, key);
  return node ? node->flag() : otherwise;
}

std::string word_in(const YamlNode& node, std::string_view what) {
  if (node.kind != NodeKind::scalar) node.refuse(what, "a name");
  return std::string(trimmed(node.text));
}

/// The class that the model was saved from, such as "LlamaForCausalLM"; empty if none is named.
std::string architecture_of(const YamlNode& config) {
  const auto node = given(config, "architectures");
  if (!node) return {};
  if (node->kind != NodeKind::list) return word_in(*node, node->key);
  return node->size() == 0 ? "" : word_in(node->children()[0], node->key);
}

/// A class is named for its family and then its task.
size_t task_start(const std::string& name) {
  return std::min({name.find("For", 1), name.find("LMHead"), name.find("Model"), name.size()});
}

const Family* family_called(std::string_view name) {
  const auto* const found =
      std::ranges::find(kFamilies, plain_spelling(name),
                        [](const Family& each) { return plain_spelling(each.type); });
  return found == kFamilies.end() ? nullptr : found;
}

[[noreturn]] void refuse_model(size_t line, std::string_view what) {
  std::vector<std::string_view> types(kFamilies.size());
  std::ranges::transform(kFamilies, types.begin(), &Family::type);
  refuse_line(line, fmt::format("{} is not supported; Hugging Face configurations are read for "
                                "dense models of type {}. Export any other to ONNX",
                                what, fmt::join(types, ", ")));
}

/// Refuses what would be misread as a plain stack of dense blocks.
void check_is_plain(const YamlNode& config) {
  for (const char* key : {"num_local_experts", "num_experts", "n_routed_experts"}) {
    const auto node = given(config, key);
    if (node && parse_whole_number(node->text).value_or(2) > 1) {
      refuse_model(node->line, fmt::format("a mixture of experts ({})", key));
    }
  }
  for (const char* key : {"is_encoder_decoder", "add_cross_attention"}) {
    if (flag_or(config, key, false)) {
      refuse_model(config.at(key).line, fmt::format("an encoder-decoder model ({})", key));
    }
  }
  const auto pruned = config.find("pruned_heads");
  if (pruned && pruned->size() > 0) {
    refuse_model(pruned->line, "a model with pruned_heads");
  }
}

const Family& family_of(const YamlNode& config) {
  const auto type = given(config, "model_type");
  const std::string name = type ? word_in(*type, type->key) : architecture_of(config);
  if (name.empty()) refuse_line(config.line, "neither model_type nor architectures names a model");
  if (const Family* family = family_called(type ? name : name.substr(0, task_start(name))))
    return *family;
  const YamlNode node = type ? *type : config.at("architectures");
  refuse_model(node.line, fmt::format("{} {}", node.key, in_quotes(name)));
}

/// A tokeniser's own code does not change the work.
void check_has_no_code(const YamlNode& config) {
  const auto code = given(config, "auto_map");
  for (const YamlNode& entry : code ? code->children() : std::vector<YamlNode>()) {
    if (!entry.key.starts_with("automodel")) continue;
    refuse_line(entry.line,
                "auto_map names code of the model's own, which cannot be read. Export the "
                "model to ONNX, or remove auto_map if it does the work of its model_type");
  }
}

/// The type of the weights, if the file states one.
std::optional<DType> stated_dtype(const YamlNode& config, const WorkloadOptions& options) {
  static const std::map<std::string_view, DType> torch_types{
      {"float32", DType::fp32},    {"float", DType::fp32},    {"float16", DType::fp16},
      {"half", DType::fp16},       {"bfloat16", DType::bf16}, {"float8_e4m3fn", DType::e4m3},
      {"float8_e5m2", DType::e5m2}};
  const auto refuse_unless_chosen = [&](const YamlNode& node, std::string_view cause) {
    if (options.type_is_chosen) return;
    refuse_line(node.line,
                fmt::format("{} {}; choose the types with --dtype and --weights, such as "
                            "--dtype fp16 --weights int4",
                            node.key, cause));
  };
  for (const char* key : {"quantization_config", "quantization", "compression_config"}) {
    if (const auto node = given(config, key)) refuse_unless_chosen(*node, "is not read");
  }
  const auto node = given(config, given(config, "dtype") ? "dtype" : "torch_dtype");
  std::string name = node ? lower_case(trimmed(node->text)) : "auto";
  if (name == "auto") return std::nullopt;
  if (name.starts_with("torch.")) name.erase(0, name.find('.') + 1);
  if (torch_types.contains(name)) return torch_types.at(name);
  const std::optional<DType> dtype = parse_dtype(name);
  if (dtype && dtype != DType::int32) return dtype;
  refuse_unless_chosen(*node, "is no type that a device has");
  return std::nullopt;
}

class ModelReader {
 public:
  ModelReader(const YamlNode& config, std::vector<std::string>& warnings)
      : config_(config),
        family_(family_of(config)),
        architecture_(architecture_of(config)),
        warnings_(warnings) {}

  Transformer read() {
    read_sizes();
    if (family_.design == Design::bert) {
      read_encoder();
    } else if (family_.design == Design::vit) {
      read_vision();
    } else {
      read_decoder();
    }
    if (!model_.rotary && model_.width % model_.heads != 0) refuse_heads();
    read_activation();
    read_head();
    if (model_.kind != Transformer::Kind::vision) read_tables();
    if (!assumed_.empty()) {
      warnings_.push_back(fmt::format("the file leaves out keys, so {}'s defaults apply: {}",
                                      family_.type, fmt::join(assumed_, ", ")));
    }
    return model_;
  }

  /// Follows read().
  Generation pass(const WorkloadOptions& options) {
    Generation pass{options.phase.value_or(Phase::prefill), options.batch.value_or(1),
                    options.seq.value_or(kDefaultSeq)};
    if (pass.phase == Phase::decode && model_.head != Head::next_word) {
      throw InputError(fmt::format(
          "--phase decode does not apply: {} generates no text",
          model_.kind == Transformer::Kind::decoder ? in_quotes(architecture_) : "an encoder"));
    }
    if (model_.kind == Transformer::Kind::vision) {
      if (!options.seq) return pass;
      throw InputError("--seq does not apply: image_size and patch_size decide a ViT's tokens");
    }
    const std::string_view key = key_for(&Keys::positions);
    const uint64_t rows = config_size_or(config_, key, family_.positions);
    const uint64_t positions = rows - std::min(rows, family_.padding_positions);
    if (pass.seq <= positions) return pass;
    std::string excess = fmt::format("a sequence of {} is longer than the {} that {} allows",
                                     pass.seq, positions, key);
    if (!model_.rotary) {
      // Learned positions end with their table.
      if (options.seq || positions == 0)
        refuse_line(line_of(key), excess + "; lower --seq, or raise that");
      pass.seq = positions;
      excess += fmt::format(", so --seq is {}", positions);
    }
    warnings_.push_back(excess);
    return pass;
  }

 private:
  /// A family with names of its own for its main sizes takes the usual ones too.
  std::string_view key_for(std::string_view Keys::*size) const {
    return given(config_, kUsualKeys.*size) ? kUsualKeys.*size : family_.keys.*size;
  }

  /// The user is told of each default that changes the work, since the key's absence may be a slip.
  /// The keys for biases are newer than many published files, and go unmentioned.
  void assume(std::string_view key, const auto& value) {
    assumed_.push_back(fmt::format("{} {}", key, value));
  }

  uint64_t main_size(std::string_view key, uint64_t otherwise) {
    if (!given(config_, key)) assume(key, otherwise);
    return config_size_or(config_, key, otherwise);
  }

  /// For a size whose null has a meaning of its own.
  uint64_t nullable_size(std::string_view key, uint64_t if_absent, uint64_t if_null) {
    return config_.find(key) ? config_size_or(config_, key, if_null) : main_size(key, if_absent);
  }

  bool main_flag(std::string_view key, bool otherwise) {
    if (!given(config_, key)) assume(key, otherwise);
    return flag_or(config_, key, otherwise);
  }

  size_t line_of(std::string_view key) const {
    const auto node = config_.find(key);
    return (node ? *node : config_).line;
  }

  [[noreturn]] void refuse_heads() const {
    const std::string_view heads = key_for(&Keys::heads);
    refuse_line(line_of(heads), fmt::format("{} ({}) must divide {} ({})", heads, model_.heads,
                                            key_for(&Keys::width), model_.width));
  }

  void read_sizes() {
    const std::string_view depth = key_for(&Keys::blocks);
    if (const auto node = given(config_, depth)) node->whole_number(depth, 1, kMaxBlocks);
    model_.windows.assign(main_size(depth, family_.blocks), kHuge);
    model_.width = main_size(key_for(&Keys::width), family_.width);
    model_.heads = model_.kv_heads = main_size(key_for(&Keys::heads), family_.heads);
    model_.head_width = model_.width / model_.heads;
    model_.mlp_width = family_.mlp_width != 0
                           ? main_size(family_.keys.mlp_width, family_.mlp_width)
                           : config_size_or(config_, family_.keys.mlp_width, 4 * model_.width);
  }

  void read_activation() {
    const auto node = given(config_, family_.keys.activation);
    if (!node) return assume(family_.keys.activation, model_.gated ? "silu" : "gelu");
    const std::string name = lower_case(word_in(*node, node->key));
    const auto is_among = [&](std::initializer_list<std::string_view> names) {
      return std::ranges::find(names, name) != names.end();
    };
    model_.relu = name == "relu";
    if (name.starts_with("gelu") || name == "quick_gelu") {
      model_.activation = VectorOp::gelu;
    } else if (is_among({"silu", "swish", "mish", "sigmoid", "tanh"})) {
      model_.activation = VectorOp::activation;
    } else if (is_among({"relu", "relu2", "relu6", "leaky_relu"})) {
      model_.activation = VectorOp::elementwise;
    } else {
      node->refuse(node->key, "a form of gelu or relu, or silu, swish, mish, sigmoid or tanh");
    }
  }

  void read_encoder() {
    model_.kind = Transformer::Kind::encoder;
    if (flag_or(config_, "is_decoder", false)) {
      refuse_model(line_of("is_decoder"), "an encoder with is_decoder");
    }
    const auto positions = given(config_, "position_embedding_type");
    if (positions && lower_case(trimmed(positions->text)) != "absolute") {
      refuse_model(positions->line, "position_embedding_type " + in_quotes(positions->text));
    }
  }

  void read_vision() {
    model_.kind = Transformer::Kind::vision;
    model_.qkv_bias = flag_or(config_, "qkv_bias", true);
    const auto image = height_and_width("image_size", 224);
    const auto patch = height_and_width("patch_size", 16);
    if (patch[0] > image[0] || patch[1] > image[1]) {
      refuse_line(line_of("patch_size"), "patch_size is larger than image_size");
    }
    model_.patches = {.height = {.input = image[0], .filter = patch[0], .stride = patch[0]},
                      .width = {.input = image[1], .filter = patch[1], .stride = patch[1]},
                      .channels = main_size("num_channels", 3),
                      .filters = model_.width};
  }

  std::array<uint64_t, 2> height_and_width(std::string_view key, uint64_t otherwise) {
    const auto node = given(config_, key);
    if (!node) return {main_size(key, otherwise), otherwise};
    const auto [height, width] = node->both(key, "a number or [height, width]");
    return {height.whole_number(key, 1, kMaxDimension), width.whole_number(key, 1, kMaxDimension)};
  }

  Head head_of_class() const {
    constexpr std::array kUsualHeads{Head::none, Head::next_word, Head::sample_class};
    const auto kind = static_cast<size_t>(model_.kind);
    if (architecture_.empty()) return kUsualHeads.at(kind);
    const size_t start = task_start(architecture_);
    const bool is_known = family_called(architecture_.substr(0, start)) != nullptr;
    std::vector<std::string_view> names;
    for (const Task& task : kTasks) {
      if (!task.of_kind.at(kind)) continue;
      if (is_known && task.name == architecture_.substr(start)) return task.head;
      names.push_back(task.name);
    }
    refuse_line(
        line_of("architectures"),
        fmt::format("the work of {} is not known; architectures must be the family's name and "
                    "then one of {}. Export any other model to ONNX",
                    in_quotes(architecture_), fmt::join(names, ", ")));
  }

  void read_head() {
    model_.head = head_of_class();
    if (model_.head == Head::masked_words) model_.head_activation = model_.activation;
    if (model_.head != Head::sample_class && model_.head != Head::token_class) return;
    if (family_.type == "distilbert") model_.head_activation = VectorOp::elementwise;  // ReLU
    const auto labels = given(config_, "id2label");
    if (architecture_.ends_with("Answering")) {
      model_.outputs = 2;  // The start and the end of the answer.
    } else if (labels && labels->size() > 0) {
      model_.outputs = config_size_or(config_, "num_labels", labels->size());
    } else {
      model_.outputs = main_size("num_labels", 2);
    }
  }

  void read_tables() {
    model_.word_rows = main_size("vocab_size", family_.vocabulary);
    if (!model_.rotary)
      model_.position_rows = main_size(key_for(&Keys::positions), family_.positions);
    if (family_.token_types) model_.token_type_rows = main_size("type_vocab_size", 2);
    if (model_.head != Head::next_word && model_.head != Head::masked_words) return;
    model_.outputs = model_.word_rows;
    // The older families are tied, and Transformers 4 saves them without the key.
    constexpr std::string_view kKey = "tie_word_embeddings";
    if (model_.rotary ? main_flag(kKey, false) : flag_or(config_, kKey, true)) model_.word_rows = 0;
  }

  void read_decoder() {
    if (family_.design == Design::gpt2) return;

    const Design design = family_.design;
    model_.rotary = model_.gated = model_.rms_norm = true;
    model_.activation = VectorOp::activation;
    model_.qk_norm = design == Design::qwen3;
    model_.out_bias = (design == Design::llama || design == Design::qwen3) &&
                      flag_or(config_, "attention_bias", false);
    model_.qkv_bias = model_.out_bias || design == Design::qwen2;
    model_.mlp_bias = design == Design::llama && flag_or(config_, "mlp_bias", false);
    read_grouped_heads();
    if (design == Design::mistral) {
      read_windows(0);
    } else if (design != Design::llama && main_flag("use_sliding_window", false)) {
      const auto full = given(config_, "max_window_layers");
      if (!full && !given(config_, "layer_types")) assume("max_window_layers", 28);
      read_windows(full ? full->whole_number(full->key, 0, kMaxDimension) : 28);
    }
  }

  void read_grouped_heads() {
    constexpr std::string_view kKey = "num_key_value_heads";
    const uint64_t usual = family_.kv_heads != 0 ? family_.kv_heads : model_.heads;
    model_.kv_heads = nullable_size(kKey, usual, model_.heads);
    if (model_.heads % model_.kv_heads != 0) {
      refuse_line(line_of(kKey), fmt::format("{} ({}) must divide {} ({})", kKey, model_.kv_heads,
                                             kUsualKeys.heads, model_.heads));
    }
    if (given(config_, "head_dim") || family_.design == Design::qwen3) {
      model_.head_width = main_size("head_dim", 128);
    } else if (model_.width % model_.heads != 0) {
      refuse_heads();
    }
  }

  /// The window slides in the blocks that layer_types marks, or else in all from `first` on.
  void read_windows(uint64_t first) {
    const uint64_t window = nullable_size("sliding_window", 4096, kHuge);
    std::vector<uint64_t>& windows = model_.windows;
    const auto types = given(config_, "layer_types");
    if (!types) {
      for (uint64_t i = first; i < windows.size(); ++i) windows[i] = window;
      return;
    }
    if (types->size() != windows.size()) {
      types->refuse(types->key, fmt::format("a list of {}, one for each block", windows.size()));
    }
    const std::vector<YamlNode> listed = types->children();
    for (size_t i = 0; i < windows.size(); ++i) {
      const YamlNode& type = listed[i];
      if (type.text == "sliding_attention") {
        windows[i] = window;
      } else if (type.text != "full_attention") {
        type.refuse("each of layer_types", "full_attention or sliding_attention");
      }
    }
  }

  const YamlNode& config_;
  const Family& family_;
  const std::string architecture_;
  std::vector<std::string>& warnings_;
  std::vector<std::string> assumed_;
  Transformer model_;
};

}  // namespace

Workload read_hugging_face(const YamlNode& file, const WorkloadOptions& options) {
  check_is_plain(file);
  Workload workload;
  if (const auto name = given(file, "name")) workload.name = trimmed(name->text);
  workload.stated_dtype = stated_dtype(file, options);
  const auto text = given(file, "text_config");
  if (text) {
    if (text->kind != NodeKind::map) text->refuse("text_config", "a map");
    check_is_plain(*text);
    if (const auto dtype = stated_dtype(*text, options)) workload.stated_dtype = dtype;
    workload.warnings.emplace_back(
        "the prompt is text alone, so only the language model in text_config runs");
  }
  const YamlNode& config = text ? *text : file;
  ModelReader reader(config, workload.warnings);
  check_has_no_code(config);
  const Transformer model = reader.read();
  const Generation pass = reader.pass(options);
  if (model.head == Head::next_word) {
    workload.generation = pass;
  } else if (text) {
    refuse_model(text->line, "a model with text_config that generates no text");
  }
  workload.layers = layers_of(model, pass);
  return workload;
}

}  // namespace systole
