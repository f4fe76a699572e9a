#include "sw/import/hugging_face/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sw/import/hugging_face/activations.h"
#include "sw/io/input_file.h"

namespace systole::hugging_face {
namespace {

constexpr uint64_t kMostBlocks = 2500;

/// The end of a class's name, and the stacks that have such a class.
struct Task {
  std::string_view name;
  Head head;
  std::array<bool, 3> of_stack;  ///< Encoder, decoder and vision.
};

constexpr auto kTasks = std::to_array<Task>({
    {"Model", Head::none, {true, true, true}},
    {"ForCausalLM", Head::next_word, {false, true, false}},
    {"LMHeadModel", Head::next_word, {false, true, false}},
    {"ForMaskedLM", Head::masked_words, {true, false, false}},
    {"ForSequenceClassification", Head::sample_class, {true, true, false}},
    {"ForImageClassification", Head::sample_class, {false, false, true}},
    {"ForTokenClassification", Head::token_class, {true, true, false}},
    {"ForQuestionAnswering", Head::answer, {true, true, false}},
});

std::string architecture_of(const Config& config) {
  const auto node = config.given("architectures");
  if (!node || node->kind != YamlNode::Kind::list) return config.word("architectures");
  return node->size() == 0 ? "" : word_in(node->children()[0], node->key);
}

/// A class is named for its family and then its task.
size_t task_start(const std::string& name) {
  return std::min({name.find("For", 1), name.find("LMHead"), name.find("Model"), name.size()});
}

const Family& family_of(const Config& config) {
  const bool has_type = config.given("model_type").has_value();
  const std::string_view key = has_type ? "model_type" : "architectures";
  const std::string name = has_type ? config.word(key) : architecture_of(config);
  if (name.empty())
    refuse_line(config.line_of(key), "neither model_type nor architectures names a model");
  if (const Family* family = family_called(has_type ? name : name.substr(0, task_start(name))))
    return *family;
  refuse_model(config.line_of(key), fmt::format("{} {}", key, in_quotes(name)));
}

/// A tokeniser's own code does not change the work.
void check_has_no_code(const Config& config) {
  const YamlNode code = config.given("auto_map").value_or(YamlNode());
  for (const YamlNode& entry : code.children()) {
    if (!entry.key.starts_with("automodel")) continue;
    refuse_line(entry.line,
                "auto_map names code of the model's own, which cannot be read. Export the "
                "model to ONNX, or remove auto_map if it does the work of its model_type");
  }
}

class ModelReader {
 public:
  explicit ModelReader(Config& config)
      : config_(config), model_{family_of(config), architecture_of(config)} {}

  Model read() && {
    check_has_no_code(config_);
    read_sizes();
    read_biases();
    if (model_.stack() == Stack::encoder) read_encoder();
    if (model_.stack() == Stack::vision) read_patches();
    if (model_.is_like_llama()) read_grouped_heads();
    if (has(design_.window, [&] { return config_.main_flag("use_sliding_window", false); }))
      read_windows();
    if (design_.is_gpt2) {
      model_.scales_by_width = config_.flag("scale_attn_weights", true);
      model_.scales_by_depth = config_.flag("scale_attn_by_inverse_layer_idx", false);
    }
    if (!model_.is_like_llama()) require_whole_heads();
    read_activation();
    model_.epsilon = config_.number(keys_.epsilon, defaults_.epsilon);
    read_head();
    if (model_.stack() != Stack::vision) read_tables();
    return std::move(model_);
  }

 private:
  static bool has(Has feature, const auto& key_says) {
    return feature == Has::by_key ? key_says() : feature == Has::yes;
  }

  std::string_view key(std::string_view Keys::*size) const {
    return key_for(config_, model_.family, size);
  }

  void require_whole_heads() const {
    if (model_.width % model_.heads == 0) return;
    refuse_line(config_.line_of(key(&Keys::heads)),
                fmt::format("{} ({}) must divide {} ({})", key(&Keys::heads), model_.heads,
                            key(&Keys::width), model_.width));
  }

  void read_sizes() {
    const std::string_view depth = key(&Keys::blocks);
    if (const auto node = config_.given(depth)) node->whole_number(depth, 1, kMostBlocks);
    model_.windows.assign(config_.main_size(depth, defaults_.blocks), kHuge);
    model_.width = config_.main_size(key(&Keys::width), defaults_.width);
    model_.heads = model_.kv_heads = config_.main_size(key(&Keys::heads), defaults_.heads);
    model_.head_width = model_.width / model_.heads;
    model_.mlp_width = defaults_.mlp_width != 0
                           ? config_.main_size(keys_.mlp_width, defaults_.mlp_width)
                           : config_.size(keys_.mlp_width, 4 * model_.width);
  }

  /// These keys are newer than many published files, so their absence goes unmentioned.
  void read_biases() {
    const auto in_attention = [&] {
      return config_.flag(keys_.attention_bias, !model_.is_like_llama());
    };
    model_.qkv_bias = has(design_.qkv_bias, in_attention);
    model_.out_bias = has(design_.out_bias, in_attention);
    model_.mlp_bias = has(design_.mlp_bias, [&] { return config_.flag("mlp_bias", false); });
  }

  void read_activation() {
    const auto node = config_.given(keys_.activation);
    if (!node) config_.assume(keys_.activation, defaults_.activation);
    model_.activation = lower_case(node ? word_in(*node, node->key) : defaults_.activation);
    if (node && activation_called(model_.activation) == nullptr) {
      node->refuse(
          node->key,
          "one of Transformers' forms of gelu or relu, or silu, swish, mish, sigmoid or tanh");
    }
  }

  void read_encoder() {
    if (config_.flag("is_decoder", false))
      refuse_model(config_.line_of("is_decoder"), "an encoder with is_decoder");
    const auto positions = config_.given("position_embedding_type");
    if (positions && lower_case(trimmed(positions->text)) != "absolute")
      refuse_model(positions->line, "position_embedding_type " + in_quotes(positions->text));
    // MPNet's code fixes its padding and the buckets that it uses, whatever the keys say.
    if (design_.skips_padding)
      model_.padding = design_.distance_bias ? 1 : config_.size("pad_token_id", 1, 0);
    if (design_.distance_bias)
      model_.distances = config_.size("relative_attention_num_buckets", 32, 32);
  }

  void read_patches() {
    const auto image = height_and_width("image_size", 224);
    const auto patch = height_and_width("patch_size", 16);
    if (patch[0] > image[0] || patch[1] > image[1])
      refuse_line(config_.line_of("patch_size"), "patch_size is larger than image_size");
    model_.patches = {.height = {.input = image[0], .filter = patch[0], .stride = patch[0]},
                      .width = {.input = image[1], .filter = patch[1], .stride = patch[1]},
                      .channels = config_.main_size("num_channels", 3),
                      .filters = model_.width};
  }

  std::array<uint64_t, 2> height_and_width(std::string_view name, uint64_t otherwise) {
    const auto node = config_.given(name);
    if (!node) return {config_.main_size(name, otherwise), otherwise};
    const auto [height, width] = node->both(name, "a number or [height, width]");
    return {height.whole_number(name, 1, kMaxDimension),
            width.whole_number(name, 1, kMaxDimension)};
  }

  void read_grouped_heads() {
    constexpr std::string_view kKey = "num_key_value_heads";
    const uint64_t usual = defaults_.kv_heads != 0 ? defaults_.kv_heads : model_.heads;
    model_.kv_heads = config_.nullable_size(kKey, usual, model_.heads);
    if (model_.heads % model_.kv_heads != 0) {
      refuse_line(config_.line_of(kKey), fmt::format("{} ({}) must divide {} ({})", kKey,
                                                     model_.kv_heads, keys_.heads, model_.heads));
    }
    if (config_.given("head_dim") || defaults_.head_width != 0) {
      model_.head_width = config_.main_size("head_dim", defaults_.head_width);
    } else {
      require_whole_heads();
    }
  }

  /// The window slides in the blocks that layer_types marks, or else in all from some block on.
  void read_windows() {
    const auto types = config_.given("layer_types");
    uint64_t first = 0;
    if (design_.window == Has::by_key) {
      constexpr std::string_view kKey = "max_window_layers";
      constexpr uint64_t kUsual = 28;
      if (!types && !config_.given(kKey)) config_.assume(kKey, kUsual);
      first = config_.size(kKey, kUsual, 0);
    }
    const uint64_t window = config_.nullable_size("sliding_window", 4096, kHuge);
    std::vector<uint64_t>& windows = model_.windows;
    if (types && !types->is_list_of(windows.size()))
      types->refuse(types->key, fmt::format("a list of {}, one for each block", windows.size()));
    for (size_t i = 0; i < windows.size(); ++i) {
      if (types ? slides(types->children()[i]) : i >= first) windows[i] = window;
    }
  }

  static bool slides(const YamlNode& type) {
    if (type.text != "sliding_attention" && type.text != "full_attention")
      type.refuse("each of layer_types", "full_attention or sliding_attention");
    return type.text == "sliding_attention";
  }

  Head head_of_class() const {
    constexpr std::array kUsualHeads{Head::none, Head::next_word, Head::sample_class};
    const auto stack = static_cast<size_t>(model_.stack());
    const std::string& name = model_.architecture;
    if (name.empty()) return kUsualHeads.at(stack);
    const size_t start = task_start(name);
    const bool is_known = family_called(name.substr(0, start)) != nullptr;
    std::vector<std::string_view> names;
    for (const Task& task : kTasks) {
      if (!task.of_stack.at(stack)) continue;
      if (is_known && task.name == name.substr(start)) return task.head;
      names.push_back(task.name);
    }
    refuse_line(
        config_.line_of("architectures"),
        fmt::format("the work of {} is not known; architectures must be the family's name and "
                    "then one of {}. Export any other model to ONNX",
                    in_quotes(name), fmt::join(names, ", ")));
  }

  void read_head() {
    model_.head = head_of_class();
    if (model_.head != Head::sample_class && model_.head != Head::token_class) return;
    const auto labels = config_.given("id2label");
    model_.classes = labels && labels->size() > 0 ? config_.size("num_labels", labels->size())
                                                  : config_.main_size("num_labels", 2);
    const std::optional<int64_t> padding = parse_whole_number(config_.word("pad_token_id"));
    if (model_.stack() == Stack::decoder && padding >= 0) model_.padding = padding;
  }

  void read_tables() {
    model_.words = config_.main_size("vocab_size", defaults_.vocabulary);
    model_.positions = model_.is_like_llama()
                           ? config_.size(keys_.positions, defaults_.positions)
                           : config_.main_size(key(&Keys::positions), defaults_.positions);
    if (design_.token_types) model_.token_types = config_.main_size("type_vocab_size", 2);
    if (model_.head != Head::next_word && model_.head != Head::masked_words) return;
    // The older families are tied, and Transformers 4 saves them without the key.
    constexpr std::string_view kKey = "tie_word_embeddings";
    model_.is_tied =
        model_.is_like_llama() ? config_.main_flag(kKey, false) : config_.flag(kKey, true);
  }

  Config& config_;
  Model model_;
  const Design& design_ = model_.family.design;
  const Defaults& defaults_ = model_.family.defaults;
  const Keys& keys_ = model_.family.keys;
};

}  // namespace

void refuse_model(size_t line, std::string_view what) {
  std::vector<std::string_view> types(families().size());
  std::ranges::transform(families(), types.begin(), &Family::type);
  refuse_line(line, fmt::format("{} is not supported; Hugging Face configurations are read for "
                                "dense models of type {}. Export any other to ONNX",
                                what, fmt::join(types, ", ")));
}

void check_is_plain(const Config& config) {
  for (const char* key : {"num_local_experts", "num_experts", "n_routed_experts"}) {
    const auto node = config.given(key);
    if (node && parse_whole_number(node->text).value_or(2) > 1)
      refuse_model(node->line, fmt::format("a mixture of experts ({})", key));
  }
  for (const char* key : {"is_encoder_decoder", "add_cross_attention"}) {
    if (config.flag(key, false))
      refuse_model(config.line_of(key), fmt::format("an encoder-decoder model ({})", key));
  }
  const auto pruned = config.given("pruned_heads");
  if (pruned && pruned->size() > 0) refuse_model(pruned->line, "a model with pruned_heads");
}

Model read_model(Config& config) { return ModelReader(config).read(); }

std::string_view key_for(const Config& config, const Family& family, std::string_view Keys::*size) {
  constexpr Keys kUsual;
  return config.given(kUsual.*size) ? kUsual.*size : family.keys.*size;
}

}  // namespace systole::hugging_face
