#pragma once

#include <cstdint>
#include <span>
#include <string_view>

// The models that are read, a row each. Key names, defaults and each family's make-up are those of
// Hugging Face Transformers.

namespace systole::hugging_face {

enum class Stack : uint8_t {
  encoder,  ///< Reads tokens, and normalises after each residual add.
  decoder,  ///< Reads tokens, normalises before each branch, and attends only to earlier ones.
  vision,   ///< Reads an image's patches and a class token, and normalises before each branch.
};

/// Whether a family has a feature: always, never, or as its key says.
enum class Has : uint8_t { no, yes, by_key };

/// What sets a family's work apart.
struct Design {
  Stack stack = Stack::encoder;
  /// Rotary positions, RMS norms, grouped queries and a gated MLP, where the older have learned
  /// positions, layer norms and a plain MLP.
  bool is_like_llama = false;
  Has qkv_bias = Has::yes;
  Has out_bias = Has::yes;
  Has mlp_bias = Has::yes;
  Has window = Has::no;
  bool qk_norm = false;
  bool token_types = false;
  bool skips_padding = false;  ///< Positions count the tokens other than padding.
  bool distance_bias = false;  ///< Scores get a learned term for the distance of query and key.
  /// Weights are saved as inputs × outputs, Q, K and V as one, and the scores' scale has keys.
  bool is_gpt2 = false;
  /// After the dense layer of a head; empty for the MLP's.
  std::string_view words_activation = {}, class_activation = "tanh";
};

struct Keys {
  std::string_view blocks = "num_hidden_layers";
  std::string_view width = "hidden_size";
  std::string_view heads = "num_attention_heads";
  std::string_view positions = "max_position_embeddings";
  std::string_view mlp_width = "intermediate_size";
  std::string_view activation = "hidden_act";
  std::string_view epsilon = "layer_norm_eps";
  std::string_view attention_bias = "attention_bias";
};

/// The values of keys that are absent. 0 means that a value follows from others.
struct Defaults {
  uint64_t blocks, width, heads, kv_heads, mlp_width, positions, vocabulary;
  std::string_view activation = "gelu";
  double epsilon = 1e-12;
  uint64_t head_width = 0;
};

/// Modules in a checkpoint, without the model's own prefix. `|` parts other spellings.
struct Names {
  std::string_view words, positions, token_types, embedding_norm, patches, class_token;
  std::string_view distance_bias;
  std::string_view block;  ///< Before the block's number.
  std::string_view attention_norm, q, k, v, q_norm, k_norm, out, mlp_norm, gate, up, down;
  std::string_view final_norm;
  std::string_view words_dense, words_norm, words_head, words_bias;
  std::string_view class_dense, class_head = "classifier", token_head = "classifier";
};

struct Family {
  std::string_view type;  ///< Its `model_type`.
  Design design;
  Defaults defaults;
  Names names;
  Keys keys = {};
};

std::span<const Family> families();
/// In any letter case and with any punctuation; null for none.
const Family* family_called(std::string_view name);

}  // namespace systole::hugging_face
