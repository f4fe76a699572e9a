#include "sw/import/hugging_face/transformer.h"

#include <fmt/core.h>

#include <string>
#include <utility>

#include "sw/import/hugging_face/attention.h"

namespace systole::hugging_face {
namespace {

/// What goes from block to block is batch × tokens × width.
class Transformer : Blocks {
 public:
  Transformer(const Model& model, const Pass& pass, Checkpoint& checkpoint)
      : Blocks(model, checkpoint), model_(model), pass_(pass), checkpoint_(checkpoint) {}

  Graph build() && {
    View x = model_.stack() == Stack::vision ? embedded_image() : embedded_tokens();
    Attention attention(*this, model_, pass_.sizes, pass_.rotary, mask());
    for (size_t block = 0; block < model_.windows.size(); ++block) {
      enter(block);
      x = residual("attention", names_.attention_norm, x,
                   [&](const View& in) { return attention(in, block); });
      x = residual("mlp", names_.mlp_norm, x, [&](const View& in) { return mlp(in); });
    }
    enter({});
    head(x);
    return std::move(graph);
  }

 private:
  View input(const std::string& name, const Sizes& shape, Kind kind, const Values& otherwise) {
    return add({name, shape, kind, Origin::input, pass_.inputs.values_of(name, otherwise)});
  }

  View whole(uint64_t value) { return number(static_cast<double>(value), Kind::integer); }

  View mask() {
    const Sizes shape{batch_, pass_.sizes.seq};
    if (model_.stack() == Stack::vision) return broadcast(number(1), shape);
    return input("attention_mask", shape, Kind::boolean, Filled{1});
  }

  View embedded_tokens() {
    const double middle = static_cast<double>(model_.words) / 2;
    ids_ = input("input_ids", {batch_, tokens_}, Kind::integer, Seeded{middle, middle, true});
    words_ = table_of_words();
    row("embedding");
    View x = gather(words_, ids_);
    if (model_.is_like_llama()) return x;
    std::optional<View> types;
    if (model_.token_types > 0) {
      const View type_ids = input("token_type_ids", ids_.shape, Kind::integer, Filled{0});
      row("token_types");
      types = gather(weights(names_.token_types, {model_.token_types, model_.width}), type_ids);
    }
    x = sum("positions", x, learned_positions());
    if (types) x = sum("positions", x, *types);
    return model_.stack() == Stack::encoder ? norm("embedding_norm", x, names_.embedding_norm) : x;
  }

  /// Of two tied tensors, a checkpoint may hold either.
  View table_of_words() {
    const Sizes shape{model_.words, model_.width};
    if (!model_.is_tied) return weights(names_.words, shape);
    checkpoint_.require_tied(name_of(names_.words, "weight"), name_of(names_.words_head, "weight"));
    return weights(fmt::format("{}|{}", names_.words, names_.words_head), shape);
  }

  View learned_positions() {
    const View table = weights(names_.positions, {model_.positions, model_.width});
    if (!model_.family.design.skips_padding)
      return slice(table, 0, pass_.sizes.seq - tokens_, tokens_);
    // Padding has the row of its own token, and the other tokens count on from there.
    const View padding = whole(model_.padding.value());
    row("position_counts");
    const View one = whole(1);
    const View counts = apply_to_rows(Function::cumulative_sum, 1, {unless_padding(one, whole(0))});
    row("position_ids");
    const View places = unless_padding(apply(Function::add, {counts, padding}), padding);
    row("position_embedding");
    return gather(table, places);
  }

  View unless_padding(const View& value, const View& otherwise) {
    const View is_padding = apply(Function::equal, {ids_, whole(model_.padding.value())});
    return apply(Function::select, {is_padding, otherwise, value});
  }

  View embedded_image() {
    ConvShape conv = model_.patches;
    conv.batch = batch_;
    const uint64_t width = model_.width;
    const View pixels =
        input("pixel_values", {batch_, conv.channels, conv.height.input, conv.width.input},
              Kind::real, Seeded());
    const View filters =
        weights(names_.patches, {width, conv.channels, conv.height.filter, conv.width.filter});
    row("patches");
    const View patches = convolve(transpose(pixels, {0, 2, 3, 1}), transpose(filters, {2, 3, 1, 0}),
                                  conv, {}, weights(names_.patches, {width}, "bias"));
    aside("class_token");
    const View token =
        broadcast(weights(names_.class_token, {1, 1, width}, ""), {batch_, 1, width});
    const View x = concat({token, reshape(patches, {batch_, tokens_ - 1, width})}, 1);
    return sum("positions", x, weights(names_.positions, {1, tokens_, width}, ""));
  }

  View residual(const std::string& name, std::string_view norm_module, const View& x,
                const auto& branch) {
    if (model_.stack() == Stack::encoder)
      return norm(name + "_norm", sum(name + "_add", x, branch(x)), norm_module);
    return sum(name + "_add", x, branch(norm(name + "_norm", x, norm_module)));
  }

  View mlp(const View& x) {
    const auto widened = [&](std::string_view name, std::string_view module,
                             op::Finish finish = {}) {
      return linear(name, x, dense(module, model_.width, model_.mlp_width, model_.mlp_bias),
                    finish);
    };
    View inner;
    if (model_.is_like_llama()) {
      const View gate = widened("gate", names_.gate);
      const View up = widened("up", names_.up);
      inner = apply(Function::multiply, {activate("activation", gate, model_.activation), up});
    } else if (model_.activation == "relu") {
      inner = widened("up", names_.up, {.relu = true});
    } else {
      inner = activate("activation", widened("up", names_.up), model_.activation);
    }
    return linear("down", inner, names_.down, model_.width, model_.mlp_bias);
  }

  void head(View x) {
    if (model_.head == Head::next_word && !pass_.all_logits) x = slice(x, 1, tokens_ - 1, 1);
    if (model_.head == Head::sample_class) x = classified_token(x);
    if (model_.stack() != Stack::encoder) x = norm("final_norm", x, names_.final_norm);
    switch (model_.head) {
      case Head::none:
        return output("last_hidden_state", x);
      case Head::next_word:
        return output("logits", linear("head", x, {words_head()}));
      case Head::masked_words:
        return output("logits", masked_words(x));
      case Head::sample_class:
        return output("logits", sample_class(x));
      case Head::token_class:
        return output("logits", linear("head", x, names_.token_head, model_.classes));
      case Head::answer:
        return answer(x);
    }
  }

  /// The first, or in a decoder the last that is not padding.
  View classified_token(const View& x) {
    const bool is_decoder = model_.stack() == Stack::decoder;
    if (!is_decoder || !model_.padding)
      return reshape(slice(x, 1, is_decoder ? tokens_ - 1 : 0, 1), {batch_, model_.width});
    const View rows = reshape(ramp(batch_ * tokens_), ids_.shape);
    row("last_token_ids");
    const View last =
        apply_to_rows(Function::largest, 1, {unless_padding(rows, slice(rows, 1, 0, 1))});
    row("last_token");
    return gather(reshape(x, {batch_ * tokens_, model_.width}), last);
  }

  View words_head() {
    return transpose(model_.is_tied ? words_ : weights(names_.words_head, words_.shape), {1, 0});
  }

  View masked_words(View x) {
    x = linear("head_dense", x, names_.words_dense, model_.width);
    x = activate("head_activation", x, model_.family.design.words_activation);
    x = norm("head_norm", x, names_.words_norm);
    return linear("head", x, {words_head(), weights(names_.words_bias, {model_.words}, "bias")});
  }

  View sample_class(View x) {
    if (model_.stack() == Stack::encoder) {
      x = linear("head_dense", x, names_.class_dense, model_.width);
      x = activate("head_activation", x, model_.family.design.class_activation);
    }
    return linear("head", x, names_.class_head, model_.classes, model_.stack() != Stack::decoder);
  }

  void answer(const View& x) {
    const View both = linear("head", x, "qa_outputs", 2);
    for (const uint64_t end : {0, 1}) {
      const std::string name = end == 0 ? "start_logits" : "end_logits";
      aside(name);
      output(name, reshape(slice(both, 2, end, 1), ids_.shape));
    }
  }

  const Model& model_;
  const Pass& pass_;
  Checkpoint& checkpoint_;
  const Names& names_ = model_.family.names;
  const uint64_t batch_ = pass_.sizes.batch;
  /// Of each sample, that go through the blocks.
  const uint64_t tokens_ = pass_.sizes.phase == Phase::decode ? 1 : pass_.sizes.seq;
  View ids_, words_;
};

}  // namespace

Graph transformer_graph(const Model& model, const Pass& pass, Checkpoint& checkpoint) {
  return Transformer(model, pass, checkpoint).build();
}

}  // namespace systole::hugging_face
