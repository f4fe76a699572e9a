#pragma once

#include "sw/import/hugging_face/blocks.h"
#include "sw/import/hugging_face/rotary.h"
#include "sw/ir/workload.h"

namespace systole::hugging_face {

/// The self-attention of one pass, with the tables that its blocks share.
class Attention {
 public:
  /// `mask` is batch × pass.seq, and 0 at the positions to hide.
  Attention(Blocks& blocks, const Model& model, const Generation& pass, const Rotary& rotary,
            View mask);

  /// `x` is batch × new tokens × width.
  View operator()(const View& x, size_t block);

 private:
  /// Each is batch × tokens × heads × head width.
  struct Heads {
    View q, k, v;
  };
  /// Consecutive tokens.
  struct Run {
    uint64_t first, count;
  };

  View turn_table(const Rotary& rotary);
  View distance_bias();

  Heads encoder_heads(const View& x);
  Heads decoder_heads(const View& x, uint64_t window);
  View as_heads(const View& x) const;
  View turned(std::string_view name, const View& x);
  View cached(std::string_view name, const View& x, uint64_t window);

  View in_chunks(const Heads& heads, uint64_t window, double scale);
  View attend(const Heads& heads, Run queries, Run keys, uint64_t window, double scale);

  Blocks& blocks_;
  const Model& model_;
  const Generation& pass_;
  const bool is_prompt_ = pass_.phase == Phase::prefill;
  const View mask_;
  std::optional<View> turns_;     ///< New tokens × 3 × pairs: −sin, cos and sin.
  std::optional<View> distance_;  ///< Heads × queries × keys.
};

}  // namespace systole::hugging_face
