#include "sw/import/hugging_face/heads.h"

#include <limits>
#include <string>

#include "sw/import/hugging_face/embedding.h"

namespace systole::hugging_face {
namespace {

View last_token(Blocks& blocks, const View& x) { return blocks.slice(x, 1, x.shape[1] - 1, 1); }

View final_states(Blocks& blocks, const View& x) {
  const Model& model = blocks.model();
  View states = blocks.stream_norm("final_norm", x, model.names.final_norm);
  if (model.names.words_out.empty()) return states;
  return blocks.linear("final_dense", states, model.names.words_out, model.word_width, false);
}

std::optional<View> words_bias(Blocks& blocks) {
  const Model& model = blocks.model();
  const Names& names = model.names;
  if (!names.words_bias.empty()) return blocks.weights(names.words_bias, {model.words}, "bias");
  if (names.logits_bias.empty()) return std::nullopt;
  const Checkpoint& checkpoint = blocks.checkpoint();
  if (checkpoint.is_empty() || checkpoint.has(blocks.name_of(names.logits_bias, "")))
    return blocks.weights(names.logits_bias, {1, model.words}, "");
  return blocks.once(std::string(names.logits_bias), [&] {
    return blocks.add({.shape = {1, model.words}, .origin = Origin::weights, .values = Filled{0}});
  });
}

View word_scores(Blocks& blocks, const View& states) {
  const Model& model = blocks.model();
  const View table = model.is_tied
                         ? table_of_words(blocks)
                         : blocks.weights(model.names.words_head, {model.words, model.word_width});
  const double cap = model.logits_cap;
  View scores = blocks.linear("head", states, {blocks.transpose(table, {1, 0}), words_bias(blocks)},
                              {.scale = model.logits_scale / (cap > 0 ? cap : 1)});
  blocks.graph.nodes.back().label.width = Width::bytes;
  return cap > 0 ? blocks.times(blocks.activate("head_cap", scores, "tanh"), cap) : scores;
}

View masked_words(Blocks& blocks, View x) {
  const Model& model = blocks.model();
  x = blocks.linear("head_dense", x, model.names.words_dense, model.width);
  x = blocks.activate("head_activation", x, model.words_activation);
  return word_scores(blocks, blocks.norm("head_norm", x, model.names.words_norm));
}

/// The first; or in a decoder the last that ends a sample, or else that is not padding.
View classified_token(Blocks& blocks, const View& x) {
  const Model& model = blocks.model();
  const uint64_t batch = x.shape[0];
  const uint64_t tokens = x.shape[1];
  const bool is_decoder = model.stack == Stack::decoder;
  const std::optional<uint64_t> mark = model.end ? model.end : model.padding;
  if (!is_decoder || !mark)
    return Blocks::reshape(blocks.slice(x, 1, is_decoder ? tokens - 1 : 0, 1),
                           {batch, model.width});
  const View ids = blocks.input("input_ids", {batch, tokens}, Kind::integer, {});
  const View rows = Blocks::reshape(blocks.ramp(batch * tokens), ids.shape);
  const View first = blocks.slice(rows, 1, 0, 1);
  blocks.row("last_token_ids");
  const View is_marked = blocks.apply(Function::equal, {ids, blocks.whole(*mark)});
  const View candidates = blocks.apply(
      Function::select, {is_marked, model.end ? rows : first, model.end ? first : rows});
  const View last = blocks.apply_to_rows(Function::largest, 1, {candidates});
  blocks.row("last_token");
  return blocks.gather(Blocks::reshape(x, {batch * tokens, model.width}), last);
}

View sample_class(Blocks& blocks, View x) {
  const Model& model = blocks.model();
  const bool has_dense = !model.names.class_dense.empty();
  if (has_dense) {
    x = blocks.linear("head_dense", x, model.names.class_dense, model.width);
    x = blocks.activate("head_activation", x, model.class_activation);
  }
  return blocks.linear("head", x, model.names.class_head, model.classes,
                       has_dense || model.stack != Stack::decoder);
}

void add_answer(Blocks& blocks, const View& x) {
  const View both = blocks.linear("head", x, "qa_outputs", 2);
  for (const uint64_t end : {0, 1}) {
    const std::string name = end == 0 ? "start_logits" : "end_logits";
    blocks.aside(name);
    blocks.output(name, Blocks::reshape(blocks.slice(both, 2, end, 1), {x.shape[0], x.shape[1]}));
  }
}

}  // namespace

void add_head(Blocks& blocks, const View& x) {
  const Model& model = blocks.model();
  View scored = x;
  if (model.head == Head::next_word && !blocks.pass().all_logits) scored = last_token(blocks, x);
  if (model.head == Head::sample_class) scored = classified_token(blocks, x);
  const View states = final_states(blocks, scored);
  switch (model.head) {
    case Head::none:
      return blocks.output("last_hidden_state", states);
    case Head::next_word:
      return blocks.output("logits", word_scores(blocks, states));
    case Head::masked_words:
      return blocks.output("logits", masked_words(blocks, states));
    case Head::sample_class:
      return blocks.output("logits", sample_class(blocks, states));
    case Head::token_class:
      return blocks.output("logits",
                           blocks.linear("head", states, model.names.token_head, model.classes));
    case Head::answer:
      return add_answer(blocks, states);
  }
}

/// No host sees the scores, so the token itself must show that they have left the type's range.
View next_token(Blocks& blocks, const View& x) {
  const View scores = word_scores(blocks, final_states(blocks, last_token(blocks, x)));
  blocks.row("best_word");
  const View best = blocks.apply_to_rows(Function::place_of_largest, 1, {scores});
  blocks.row("best_score");
  const View score = blocks.apply_to_rows(Function::largest, 1, {scores});
  blocks.row("next_token");
  const View is_finite =
      blocks.apply(Function::less, {score, blocks.number(std::numeric_limits<double>::infinity())});
  return blocks.apply(Function::select, {is_finite, best, blocks.number(-1, Kind::integer)});
}

}  // namespace systole::hugging_face
