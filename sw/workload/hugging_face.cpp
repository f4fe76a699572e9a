#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "sw/workload/input_file.h"
#include "sw/workload/readers.h"
#include "sw/workload/transformer.h"
#include "sw/workload/yaml_node.h"

// Key names, defaults and the make-up of each family are those of Hugging Face Transformers 4.57.
namespace systole {
namespace {

using NodeKind = YamlNode::Kind;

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
  uint64_t blocks, width, heads, kv_heads, mlp_width, positions;
  uint64_t vocabulary = 0;  ///< Matters only to a decoder's head.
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
    {"bert", Design::bert, 12, 768, 12, 0, 3072, 512, 0, kUsualKeys, true},
    {"roberta", Design::bert, 12, 768, 12, 0, 3072, 512, 0, kUsualKeys, true, 2},
    {"xlm-roberta", Design::bert, 12, 768, 12, 0, 3072, 512, 0, kUsualKeys, true, 2},
    {"camembert", Design::bert, 12, 768, 12, 0, 3072, 512, 0, kUsualKeys, true, 2},
    {"mpnet", Design::bert, 12, 768, 12, 0, 3072, 512, 0, kUsualKeys, false, 2},
    {"distilbert", Design::bert, 6, 768, 12, 0, 3072, 512, 0, kDistilbertKeys},
    {"vit", Design::vit, 12, 768, 12, 0, 3072, 0},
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
  // A class is named for its family and then its task.
  const size_t task = std::min({name.find("For", 1), name.find("LMHead"), name.find("Model")});
  const std::string wanted = plain_spelling(type ? name : name.substr(0, task));
  for (const Family& family : kFamilies) {
    if (plain_spelling(family.type) == wanted) return family;
  }
  const YamlNode node = type ? *type : config.at("architectures");
  refuse_model(node.line, fmt::format("{} {}", node.key, in_quotes(name)));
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
    if (!assumed_.empty()) {
      warnings_.push_back(fmt::format("the file leaves out sizes, so {}'s defaults apply: {}",
                                      family_.type, fmt::join(assumed_, ", ")));
    }
    return model_;
  }

  /// Follows read().
  Generation pass(const WorkloadOptions& options) {
    const Generation pass{options.phase.value_or(Phase::prefill), options.batch.value_or(1),
                          options.seq.value_or(kDefaultSeq)};
    if (pass.phase == Phase::decode && model_.kind != Transformer::Kind::decoder) {
      throw InputError(
          fmt::format("--phase decode does not apply: {} is an encoder, which generates no text",
                      family_.type));
    }
    if (model_.kind == Transformer::Kind::vision) {
      if (!options.seq) return pass;
      throw InputError("--seq does not apply: image_size and patch_size decide a ViT's tokens");
    }
    const std::string_view key = key_for(&Keys::positions);
    const uint64_t rows = config_size_or(config_, key, family_.positions);
    const uint64_t positions = rows - std::min(rows, family_.padding_positions);
    if (pass.seq > positions) {
      warnings_.push_back(fmt::format("a sequence of {} is longer than the {} that {} allows",
                                      pass.seq, positions, key));
    }
    return pass;
  }

 private:
  /// A family with names of its own for its main sizes takes the usual ones too.
  std::string_view key_for(std::string_view Keys::*size) const {
    return given(config_, kUsualKeys.*size) ? kUsualKeys.*size : family_.keys.*size;
  }

  /// For a size that any saved model states, so that its absence may be a slip.
  uint64_t main_size(std::string_view key, uint64_t otherwise) {
    if (!given(config_, key)) assumed_.push_back(fmt::format("{} {}", key, otherwise));
    return config_size_or(config_, key, otherwise);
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
    if (!node) return;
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
    model_.token_types = family_.token_types;
    if (flag_or(config_, "is_decoder", false)) {
      refuse_model(line_of("is_decoder"), "an encoder with is_decoder");
    }
    const auto positions = given(config_, "position_embedding_type");
    if (positions && lower_case(trimmed(positions->text)) != "absolute") {
      refuse_model(positions->line, "position_embedding_type " + in_quotes(positions->text));
    }
    warn_of_missing_head();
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
                      .channels = config_size_or(config_, "num_channels", 3),
                      .filters = model_.width};
    if (!architecture_.empty() && !architecture_.ends_with("ForImageClassification")) {
      return warn_of_missing_head();
    }
    const auto labels = given(config_, "id2label");
    model_.outputs = labels && labels->size() > 0
                         ? config_size_or(config_, "num_labels", labels->size())
                         : main_size("num_labels", 2);
  }

  std::array<uint64_t, 2> height_and_width(std::string_view key, uint64_t otherwise) {
    const auto node = given(config_, key);
    if (!node || node->kind != NodeKind::list) {
      const uint64_t side = main_size(key, otherwise);
      return {side, side};
    }
    if (node->size() != 2) node->refuse(key, "a number or [height, width]");
    return {node->children()[0].whole_number(key, 1, kMaxDimension),
            node->children()[1].whole_number(key, 1, kMaxDimension)};
  }

  void warn_of_missing_head() {
    if (architecture_.find("For") == std::string::npos) return;
    warnings_.push_back(
        fmt::format("the encoder runs without the task head of {}", in_quotes(architecture_)));
  }

  void read_decoder() {
    model_.outputs = main_size("vocab_size", family_.vocabulary);
    if (!architecture_.empty() && architecture_.find("LM") == std::string::npos) {
      warnings_.push_back(
          fmt::format("{} runs as a text generator, with a head of vocab_size words",
                      in_quotes(architecture_)));
    }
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
    } else if (design != Design::llama && flag_or(config_, "use_sliding_window", false)) {
      const auto full = given(config_, "max_window_layers");
      read_windows(full ? full->whole_number(full->key, 0, kMaxDimension) : 28);
    }
  }

  void read_grouped_heads() {
    constexpr std::string_view kKey = "num_key_value_heads";
    const bool is_assumed = !config_.find(kKey) && family_.kv_heads != 0;
    model_.kv_heads = is_assumed ? main_size(kKey, family_.kv_heads)
                                 : config_size_or(config_, kKey, model_.heads);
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
    constexpr std::string_view kKey = "sliding_window";
    const uint64_t window = !config_.find(kKey) ? 4096 : config_size_or(config_, kKey, kHuge);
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

bool is_hugging_face(const YamlNode& root) {
  return root.find("model_type") || root.find("architectures");
}

Workload read_hugging_face(const YamlNode& file, const WorkloadOptions& options) {
  YamlNode root = file;
  check_is_plain(root);
  Workload workload;
  if (const auto name = given(root, "name")) workload.name = trimmed(name->text);
  if (given(root, "auto_map")) {
    workload.warnings.emplace_back("auto_map names code of the model's own, which is not read");
  }
  if (given(root, "quantization_config")) {
    workload.warnings.emplace_back("quantization_config is not read; --weights sets their type");
  }
  if (const auto text = given(root, "text_config")) {
    if (text->kind != NodeKind::map) text->refuse("text_config", "a map");
    root = *text;
    check_is_plain(root);
    workload.warnings.emplace_back("only the language model in text_config runs");
  }
  ModelReader reader(root, workload.warnings);
  const Transformer model = reader.read();
  const Generation pass = reader.pass(options);
  workload.layers = layers_of(model, pass);
  if (model.kind == Transformer::Kind::decoder) workload.generation = pass;
  return workload;
}

}  // namespace systole
