#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sw/import/hugging_face/config.h"
#include "sw/import/hugging_face/families.h"
#include "sw/ir/shapes.h"

namespace systole::hugging_face {

/// What is scored after the blocks.
enum class Head : uint8_t {
  none,
  next_word,
  masked_words,
  sample_class,  ///< At a decoder's last token, or else at the first.
  token_class,
  answer,  ///< Its start and its end.
};

/// A dense transformer, as its family and its configuration describe it.
struct Model {
  const Family& family;
  std::string architecture;  ///< The class that it was saved from; may be empty.
  Head head = Head::none;
  uint64_t width = 1;
  uint64_t heads = 1;
  uint64_t kv_heads = 1;  ///< Divides `heads`.
  uint64_t head_width = 1;
  uint64_t mlp_width = 1;
  uint64_t classes = 0;
  // The rows of each table. With rotary positions, `positions` is the length it was trained for.
  uint64_t words = 0;
  uint64_t positions = 0;
  uint64_t token_types = 0;
  uint64_t distances = 0;
  std::optional<uint64_t> padding;  ///< Its token, where that decides anything.
  /// For each block, the most positions that a token attends to.
  std::vector<uint64_t> windows;
  ConvShape patches;  ///< The embedding of a vision model.

  std::string activation;
  double epsilon = 0;
  bool qkv_bias = true;
  bool out_bias = true;
  bool mlp_bias = true;
  bool is_tied = false;  ///< The head's weights are the table of words.
  bool scales_by_width = true;
  bool scales_by_depth = false;

  Stack stack() const { return family.design.stack; }
  bool is_like_llama() const { return family.design.is_like_llama; }
};

/// Refuses what would be misread as a plain stack of dense blocks.
void check_is_plain(const Config& config);
[[noreturn]] void refuse_model(size_t line, std::string_view what);

Model read_model(Config& config);

/// A family with names of its own for its main sizes takes the usual ones too.
std::string_view key_for(const Config& config, const Family& family, std::string_view Keys::*size);

}  // namespace systole::hugging_face
