#include "sw/import/hugging_face/attention.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace systole::hugging_face {
namespace {

// A prompt that is longer than the window is cut into chunks of queries, each with its own keys.
constexpr uint64_t kFewestQueries = 128;
constexpr uint64_t kMostChunks = 16;

/// Keys farther from their query than this all have one bucket.
constexpr uint64_t kFarthest = 128;

/// For each distance from −kFarthest on, as in T5: 16 buckets a side, of which the first eight hold
/// one distance each, and the others grow by √2.
std::vector<double> distance_buckets() {
  std::vector<double> buckets(2 * kFarthest + 1);
  for (uint64_t distance = 1; distance <= kFarthest; ++distance) {
    const uint64_t far = std::min<uint64_t>(7 + std::bit_width(distance * distance / 64), 15);
    buckets[kFarthest - distance] = static_cast<double>(distance < 8 ? distance : far);
    buckets[kFarthest + distance] = buckets[kFarthest - distance] + 16;
  }
  return buckets;
}

}  // namespace

Attention::Attention(Blocks& blocks, const Model& model, const Generation& pass,
                     const Rotary& rotary, View mask)
    : blocks_(blocks), model_(model), pass_(pass), mask_(std::move(mask)) {
  if (!rotary.frequencies.empty()) turns_ = turn_table(rotary);
  if (model.distances > 0) distance_ = distance_bias();
}

View Attention::turn_table(const Rotary& rotary) {
  blocks_.aside("rotary_angles");
  const uint64_t tokens = is_prompt_ ? pass_.seq : 1;
  const View positions =
      Blocks::reshape(blocks_.counting(pass_.seq - tokens, tokens), {tokens, 1, 1});
  const View frequencies = blocks_.constant({rotary.frequencies.size()}, rotary.frequencies);
  const View angles = blocks_.apply(Function::multiply, {positions, frequencies});
  const auto column = [&](Function function, double scale) {
    return blocks_.apply(Function::multiply,
                         {blocks_.apply(function, {angles}), blocks_.number(scale)});
  };
  return blocks_.concat({column(Function::sin, -rotary.scale), column(Function::cos, rotary.scale),
                         column(Function::sin, rotary.scale)},
                        1);
}

View Attention::distance_bias() {
  blocks_.aside("distance_bias");
  const auto whole = [&](uint64_t value) {
    return blocks_.number(static_cast<double>(value), Kind::integer);
  };
  const View queries = Blocks::reshape(blocks_.ramp(pass_.seq), {pass_.seq, 1});
  View places =
      blocks_.apply(Function::subtract, {blocks_.counting(kFarthest, pass_.seq), queries});
  places = blocks_.apply(Function::maximum, {places, whole(0)});
  places = blocks_.apply(Function::minimum, {places, whole(2 * kFarthest)});
  const View buckets = blocks_.constant({2 * kFarthest + 1}, distance_buckets(), Kind::integer);
  const View table =
      blocks_.weights(model_.family.names.distance_bias, {model_.distances, model_.heads});
  return blocks_.transpose(blocks_.gather(table, blocks_.gather(buckets, places)), {2, 0, 1});
}

View Attention::operator()(const View& x, size_t block) {
  const uint64_t window = model_.windows[block];
  double scale = model_.scales_by_width ? 1 / std::sqrt(static_cast<double>(model_.head_width)) : 1;
  if (model_.scales_by_depth) scale /= static_cast<double>(block + 1);

  const Heads heads =
      model_.stack() == Stack::decoder ? decoder_heads(x, window) : encoder_heads(x);
  const View context = is_prompt_ ? in_chunks(heads, window, scale)
                                  : attend(heads, {0, 1}, {0, heads.k.shape[1]}, window, scale);
  const Sizes shape{x.shape[0], x.shape[1], model_.heads * model_.head_width};
  return blocks_.linear("out", Blocks::reshape(context, shape), model_.family.names.out,
                        model_.width, model_.out_bias);
}

View Attention::as_heads(const View& x) const {
  return Blocks::reshape(
      x, {x.shape[0], x.shape[1], x.shape[2] / model_.head_width, model_.head_width});
}

Attention::Heads Attention::encoder_heads(const View& x) {
  const Names& names = model_.family.names;
  const uint64_t width = model_.width;
  const auto part = [&](std::string_view module) {
    return blocks_.dense(module, width, width, model_.qkv_bias);
  };
  const View all =
      blocks_.linear("qkv", x, blocks_.joined({part(names.q), part(names.k), part(names.v)}));
  const auto third = [&](uint64_t i) { return as_heads(blocks_.slice(all, 2, i * width, width)); };
  return {third(0), third(1), third(2)};
}

/// Three products, so that K and V go to the cache in memory and Q need not.
Attention::Heads Attention::decoder_heads(const View& x, uint64_t window) {
  const Names& names = model_.family.names;
  const uint64_t width = model_.width;
  std::optional<Dense> all;
  if (model_.family.design.is_gpt2) all = blocks_.dense(names.q, width, 3 * width, true);
  const auto project = [&](std::string_view name, std::string_view module, uint64_t heads,
                           uint64_t third) {
    const Dense dense =
        all ? blocks_.columns(*all, third * width, width)
            : blocks_.dense(module, width, heads * model_.head_width, model_.qkv_bias);
    return as_heads(blocks_.linear(name, x, dense));
  };
  const bool has_norms = model_.family.design.qk_norm;

  View q = project("q", names.q, model_.heads, 0);
  if (has_norms) q = blocks_.norm("q_norm", q, names.q_norm);
  q = turned("q_rotary", q);
  View k = project("k", names.k, model_.kv_heads, 1);
  if (has_norms) k = blocks_.norm("k_norm", k, names.k_norm);
  k = cached("k_cache", turned("k_rotary", k), window);
  return {q, k, cached("v_cache", project("v", names.v, model_.kv_heads, 2), window)};
}

/// A pair (a, b) becomes a · (cos, sin) + b · (−sin, cos), which needs no swapping of halves.
View Attention::turned(std::string_view name, const View& x) {
  if (!turns_) return x;
  const uint64_t tokens = x.shape[1];
  const uint64_t pairs = turns_->shape.back();
  const auto term = [&](uint64_t half) {
    const View elements = Blocks::reshape(blocks_.slice(x, 3, half * pairs, pairs),
                                          {x.shape[0], tokens, x.shape[2], 1, pairs});
    const View turns =
        Blocks::reshape(blocks_.slice(*turns_, 1, 1 - half, 2), {tokens, 1, 2, pairs});
    return blocks_.apply(Function::multiply, {elements, turns});
  };
  blocks_.row(name);
  View result = Blocks::reshape(blocks_.apply(Function::add, {term(0), term(1)}),
                                {x.shape[0], tokens, x.shape[2], 2 * pairs});
  if (2 * pairs == model_.head_width) return result;
  blocks_.aside(name);
  return blocks_.concat({result, blocks_.slice(x, 3, 2 * pairs, model_.head_width - 2 * pairs)}, 3);
}

/// Writes the new tokens to the end of a cache, which in decode holds only the window.
View Attention::cached(std::string_view name, const View& x, uint64_t window) {
  if (model_.head != Head::next_word) return x;
  blocks_.aside(name);
  Tensor tensor{.name = blocks_.label.name, .shape = x.shape, .origin = Origin::state};
  if (!is_prompt_) {
    tensor.shape[1] = std::min(pass_.seq, window);
    tensor.values = Seeded();
  }
  View cache = blocks_.add(std::move(tensor));
  blocks_.copy(x, blocks_.slice(cache, 1, cache.shape[1] - x.shape[1], x.shape[1]));
  return cache;
}

View Attention::in_chunks(const Heads& heads, uint64_t window, double scale) {
  const uint64_t tokens = heads.q.shape[1];
  const uint64_t size = std::max({window / 2, kFewestQueries, ceil_div(tokens, kMostChunks)});
  std::vector<View> chunks;
  for (uint64_t first = 0, end = 0; first < tokens; first = end) {
    end = std::min(std::max(window, first + size), tokens);
    const uint64_t first_key = first - std::min(first, window - 1);
    chunks.push_back(
        attend(heads, {first, end - first}, {first_key, end - first_key}, window, scale));
  }
  blocks_.aside("context");
  return chunks.size() == 1 ? chunks.front() : blocks_.concat(chunks, 1);
}

/// The query heads that share a K and V head are a dimension over which those are broadcast.
View Attention::attend(const Heads& heads, Run queries, Run keys, uint64_t window, double scale) {
  const uint64_t batch = pass_.batch;
  const auto by_head = [&](const View& x, Run run) {
    const Sizes shape{batch, run.count, model_.kv_heads, x.shape[2] / model_.kv_heads,
                      model_.head_width};
    return blocks_.transpose(Blocks::reshape(blocks_.slice(x, 1, run.first, run.count), shape),
                             {0, 2, 3, 1, 4});
  };
  const auto per_query = [&](const View& x) { return Blocks::reshape(x, {queries.count, 1}); };

  View start = blocks_.number(0);
  View end = blocks_.number(std::numeric_limits<double>::infinity());
  if (model_.stack() == Stack::decoder && is_prompt_)
    end = per_query(blocks_.counting(queries.first - keys.first + 1, queries.count));
  if (keys.count > window) {
    blocks_.aside("window");
    const View length = blocks_.number(static_cast<double>(window), Kind::integer);
    start = blocks_.apply(Function::subtract, {end, length});
  }
  const uint64_t forgotten = pass_.seq - heads.k.shape[1];
  const View mask = Blocks::reshape(blocks_.slice(mask_, 1, forgotten + keys.first, keys.count),
                                    {batch, 1, 1, 1, keys.count});

  blocks_.row("scores");
  View scores =
      blocks_.product(by_head(heads.q, queries),
                      blocks_.transpose(by_head(heads.k, keys), {0, 1, 2, 4, 3}), {.scale = scale});
  blocks_.row("softmax");
  if (distance_) {
    const View bias = Blocks::reshape(*distance_, {model_.heads, 1, queries.count, keys.count});
    scores = blocks_.apply(Function::add, {scores, bias});
  }
  const View shares = blocks_.apply_to_rows(Function::softmax, 1, {scores, mask, start, end});
  blocks_.row("context");
  return blocks_.transpose(blocks_.product(shares, by_head(heads.v, keys)), {0, 3, 1, 2, 4});
}

}  // namespace systole::hugging_face
