#include "sw/import/hugging_face/transformer.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

namespace systole {
namespace {

uint64_t times(uint64_t a, uint64_t b) { return saturating_product({a, b}); }

struct Tensor {
  Source source;
  Matrix size;
};

Tensor weights(uint64_t rows, uint64_t cols) { return {{Source::Kind::weights}, {rows, cols}}; }

Tensor slice(Tensor tensor, uint64_t first_element, Matrix size) {
  return {Source::from(tensor.source.layer, first_element), size};
}

/// The tokens of each sample that go through the blocks.
uint64_t new_tokens(const Transformer& model, const Generation& pass) {
  if (model.kind == Transformer::Kind::vision)
    return saturating_sum({output_matrix(model.patches).rows, 1});
  return pass.phase == Phase::decode ? 1 : pass.seq;
}

class Builder {
 public:
  Builder(const Transformer& model, const Generation& pass)
      : model_(model),
        pass_(pass),
        tokens_(new_tokens(model, pass)),
        state_{times(pass.batch, tokens_), model.width} {}

  std::vector<Layer> build() && {
    Tensor x = embedding();
    for (size_t block = 0; block < model_.windows.size(); ++block) {
      prefix_ = fmt::format("block{}.", block);
      x = residual("attention", x, [&](Tensor in) { return attention(in, model_.windows[block]); });
      x = residual("mlp", x, [&](Tensor in) { return mlp(in); });
    }
    prefix_.clear();
    head(x);
    return std::move(layers_);
  }

 private:
  struct Projections {
    Tensor q, k, v;
  };

  Tensor embedding() {
    const Tensor x = model_.kind == Transformer::Kind::vision ? patches_and_class_token() : words();
    if (model_.rotary) return x;
    std::vector terms{x, weights(tokens_, model_.width)};
    if (model_.token_type_rows > 0) terms.push_back(weights(1, model_.width));
    const Tensor sum = vector("positions", VectorOp::add, state_, terms, terms.size() - 1);
    hold_table(model_.position_rows, tokens_);
    hold_table(model_.token_type_rows, 1);
    return model_.kind == Transformer::Kind::encoder ? norm("embedding_norm", sum) : sum;
  }

  Tensor words() {
    const Tensor x =
        vector("embedding", VectorOp::copy, state_, {weights(state_.rows, state_.cols)});
    hold_table(model_.word_rows, state_.rows);
    return x;
  }

  /// Gives the last layer the rest of a table that it reads some rows of.
  void hold_table(uint64_t rows, uint64_t read_rows) {
    layers_.back().unread_elements += (rows - std::min(rows, read_rows)) * model_.width;
  }

  Tensor patches_and_class_token() {
    ConvShape conv = model_.patches;
    conv.batch = pass_.batch;
    const Tensor patches = add({.name = "patches", .shape = conv, .bias = true});
    return vector("class_token", VectorOp::copy, state_, {patches, weights(1, model_.width)});
  }

  Tensor residual(const std::string& name, Tensor x, const auto& branch) {
    const bool norm_first = model_.kind != Transformer::Kind::encoder;
    const Tensor change = branch(norm_first ? norm(name + "_norm", x) : x);
    const Tensor sum = vector(name + "_add", VectorOp::add, state_, {x, change});
    return norm_first ? sum : norm(name + "_norm", sum);
  }

  /// The query heads that share a K and V head are rows of one product, which reads that head once.
  Tensor attention(Tensor x, uint64_t window) {
    const auto [q, k, v] =
        model_.kind == Transformer::Kind::decoder ? cached_projections(x) : projections(x);
    const uint64_t positions = std::min(window, pass_.phase == Phase::decode ? pass_.seq : tokens_);
    const uint64_t queries = times(tokens_, model_.heads / model_.kv_heads);
    const Tensor scores = per_kv_head("scores", {queries, positions, model_.head_width}, q, k);
    const Tensor shares = vector("softmax", VectorOp::softmax,
                                 {times(state_.rows, model_.heads), positions}, {scores});
    Tensor context = per_kv_head("context", {queries, model_.head_width, positions}, shares, v);
    context.size = q.size;
    return linear("out", context, model_.width, model_.out_bias);
  }

  Projections projections(Tensor x) {
    const Tensor all = linear("qkv", x, 3 * model_.width, model_.qkv_bias);
    const auto third = [&](uint64_t i) { return slice(all, times(i, state_.elements()), state_); };
    return {third(0), third(1), third(2)};
  }

  /// Three products, so that K and V go to the cache in memory and Q need not.
  Projections cached_projections(Tensor x) {
    const Tensor q = positioned_heads("q", x, model_.heads);
    const Tensor k = cached(positioned_heads("k", x, model_.kv_heads));
    return {q, k, cached(linear("v", x, model_.kv_heads * model_.head_width, model_.qkv_bias))};
  }

  Tensor positioned_heads(const std::string& name, Tensor x, uint64_t heads) {
    x = linear(name, x, heads * model_.head_width, model_.qkv_bias);
    const Matrix size = x.size;
    if (model_.qk_norm) {
      x = norm(name + "_norm", {x.source, {times(size.rows, heads), model_.head_width}});
    }
    if (!model_.rotary) return x;
    // Two products and a sum for each result. A position has a sine and a cosine for each pair.
    const Tensor angles = weights(tokens_, model_.head_width);
    return vector(name + "_rotary", VectorOp::elementwise, size, {x, angles}, 3);
  }

  Tensor cached(Tensor x) {
    layers_[x.source.layer].is_result = model_.head == Transformer::Head::next_word;
    if (pass_.phase == Phase::decode) x.source = {Source::Kind::cache};
    return x;
  }

  Tensor mlp(Tensor x) {
    std::vector<Tensor> factors;
    if (model_.gated) factors.push_back(linear("gate", x, model_.mlp_width, model_.mlp_bias));
    Tensor inner = linear("up", x, model_.mlp_width, model_.mlp_bias);
    factors.push_back(inner);
    if (model_.relu && !model_.gated) {
      layers_.back().relu = true;
    } else {
      inner = vector("activation", model_.activation, inner.size, factors, factors.size());
    }
    return linear("down", inner, model_.width, model_.mlp_bias);
  }

  void head(Tensor x) {
    using enum Transformer::Head;
    const bool is_encoder = model_.kind == Transformer::Kind::encoder;
    const bool is_decoder = model_.kind == Transformer::Kind::decoder;
    if (model_.head == next_word || model_.head == sample_class) {
      const uint64_t first = is_decoder ? times(state_.rows - pass_.batch, model_.width) : 0;
      x = slice(x, first, {pass_.batch, model_.width});
    }
    if (!is_encoder) x = norm("final_norm", x);
    if (model_.head == none) return;
    if (is_encoder && model_.head != token_class) {
      x = linear("head_dense", x, model_.width, true);
      x = vector("head_activation", model_.head_activation, x.size, {x});
      if (model_.head == masked_words) x = norm("head_norm", x);
    }
    linear("head", x, model_.outputs, !is_decoder || model_.head == token_class);
  }

  Tensor linear(const std::string& name, Tensor x, uint64_t outputs, bool bias) {
    const GemmShape gemm{x.size.rows, outputs, x.size.cols};
    return add({.name = name, .shape = gemm, .bias = bias, .sources = {x.source}});
  }

  Tensor per_kv_head(const std::string& name, GemmShape each, Tensor a, Tensor b) {
    const BatchedGemmShape all{times(pass_.batch, model_.kv_heads), each};
    return add({.name = name, .shape = all, .sources = {a.source, b.source}});
  }

  Tensor norm(const std::string& name, Tensor x) {
    return vector(name, VectorOp::norm, x.size, {x, weights(model_.rms_norm ? 1 : 2, x.size.cols)});
  }

  Tensor vector(const std::string& name, VectorOp op, Matrix result,
                const std::vector<Tensor>& operands, uint64_t steps = 1) {
    VectorShape shape{.op = op, .rows = result.rows, .cols = result.cols, .steps = steps};
    std::vector<Source> sources;
    for (const Tensor& operand : operands) {
      shape.operands.push_back(operand.size.elements());
      sources.push_back(operand.source);
    }
    return add({.name = name, .shape = std::move(shape), .sources = std::move(sources)});
  }

  Tensor add(Layer layer) {
    layer.name.insert(0, prefix_);
    layers_.push_back(std::move(layer));
    return {Source::from(layers_.size() - 1), output_matrix(layers_.back().shape)};
  }

  const Transformer& model_;
  const Generation& pass_;
  const uint64_t tokens_;
  const Matrix state_;  ///< What goes from block to block.
  std::string prefix_;
  std::vector<Layer> layers_;
};

}  // namespace

std::vector<Layer> layers_of(const Transformer& model, const Generation& pass) {
  return Builder(model, pass).build();
}

}  // namespace systole
