#pragma once

#include <cstdint>
#include <vector>

#include "sw/import/workload.h"

namespace systole {

/// What decides the work of a dense transformer.
struct Transformer {
  enum class Kind : uint8_t {
    encoder,  ///< Reads tokens, and normalises after each residual add.
    decoder,  ///< Reads tokens, normalises before each branch, and keeps K and V in a cache.
    vision,   ///< Reads an image's patches and a class token, and normalises before each branch.
  };

  /// What is scored after the blocks.
  enum class Head : uint8_t {
    none,
    next_word,     ///< At the last position.
    masked_words,  ///< At every position.
    sample_class,  ///< At a decoder's last position, or else at the first.
    token_class,
  };

  Kind kind = Kind::decoder;
  Head head = Head::none;
  uint64_t width = 1;
  uint64_t heads = 1;
  uint64_t kv_heads = 1;  ///< Divides `heads`.
  uint64_t head_width = 1;
  uint64_t mlp_width = 1;
  uint64_t outputs = 0;  ///< Words or classes that the head scores.
  // The rows of each embedding table. That of words has none if it is the head's weights.
  uint64_t word_rows = 0;
  uint64_t position_rows = 0;
  uint64_t token_type_rows = 0;
  /// For each block, the most positions that a token attends to.
  std::vector<uint64_t> windows;
  ConvShape patches;  ///< The embedding of a vision model.

  VectorOp activation = VectorOp::gelu;
  VectorOp head_activation = VectorOp::activation;  ///< In an encoder's head of two products.
  bool relu = false;  ///< The activation is one that a product can apply as it stores.
  bool gated = false;
  bool rotary = false;    ///< Otherwise positions are learned, and added to the embedding.
  bool rms_norm = false;  ///< Norms have a scale and no shift.
  bool qk_norm = false;
  bool qkv_bias = true;
  bool out_bias = true;
  bool mlp_bias = true;
};

/// The layers of one pass, of which a block has at most kMaxLayersOfABlock. A vision model takes no
/// notice of `pass.seq`. Sizes saturate, for validate() to refuse.
std::vector<Layer> layers_of(const Transformer& model, const Generation& pass);
inline constexpr size_t kMaxLayersOfABlock = 18;

}  // namespace systole
