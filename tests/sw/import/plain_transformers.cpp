#include "tests/sw/import/plain_transformers.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

namespace systole::test {
namespace {

using Row = PlainTransformers::Row;
using Rows = PlainTransformers::Rows;
constexpr size_t kHeadWidth = PlainTransformers::kWidth / PlainTransformers::kHeads;
const double usual_scale = 1 / std::sqrt(kHeadWidth);

Rows paired(Rows x, const Rows& y, const auto& function) {
  for (size_t t = 0; t < x.size(); ++t) std::ranges::transform(x[t], y[t], x[t].begin(), function);
  return x;
}

Rows plus(const Rows& x, const Rows& y) { return paired(x, y, std::plus()); }

Rows third_of(Rows x, int third) {
  const auto width = std::ssize(x[0]) / 3;
  for (Row& row : x) row = Row(row.begin() + third * width, row.begin() + (third + 1) * width);
  return x;
}

size_t bucket_of(size_t query, size_t key) {
  constexpr auto kStarts =
      std::to_array<size_t>({1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 23, 32, 46, 64, 91});
  const size_t distance = std::max(query, key) - std::min(query, key);
  return (key > query ? 16 : 0) + std::ranges::upper_bound(kStarts, distance) - kStarts.begin();
}

}  // namespace

const std::vector<float>& PlainTransformers::weights(const std::string& name,
                                                     const std::vector<uint64_t>& shape) {
  FloatTensor& tensor = tensors[prefix + name];
  if (!tensor.values.empty()) return tensor.values;
  tensor = {shape,
            std::vector<float>(std::reduce(shape.begin(), shape.end(), 1UL, std::multiplies()))};
  const float largest = shape.size() == 1 ? 1.5F : 0.5F;
  for (float& value : tensor.values)
    value = std::uniform_real_distribution(-largest, largest)(random_);
  return tensor.values;
}

Rows PlainTransformers::look_up(const std::string& name, size_t rows,
                                const std::vector<int64_t>& places) {
  const float* table = weights(name + ".weight", {rows, kWidth}).data();
  Rows x;
  for (const int64_t place : places)
    x.emplace_back(table + place * kWidth, table + (place + 1) * kWidth);
  return x;
}

Rows PlainTransformers::linear(const Rows& x, const std::string& name, size_t outputs,
                               bool has_bias) {
  const size_t inputs = x[0].size();
  const std::vector<float>& matrix = weights(name + ".weight", {outputs, inputs});
  const std::vector<float> bias =
      has_bias ? weights(name + ".bias", {outputs}) : std::vector<float>(outputs);
  Rows y(x.size(), Row(outputs));
  for (size_t t = 0; t < x.size(); ++t) {
    for (size_t n = 0; n < outputs; ++n)
      y[t][n] = std::inner_product(x[t].begin(), x[t].end(), &matrix[n * inputs], double{bias[n]});
  }
  return y;
}

Rows PlainTransformers::conv1d(const Rows& x, const std::string& name, size_t outputs) {
  const std::vector<float>& matrix = weights(name + ".weight", {x[0].size(), outputs});
  const std::vector<float>& bias = weights(name + ".bias", {outputs});
  Rows y(x.size(), Row(bias.begin(), bias.end()));
  for (size_t t = 0; t < x.size(); ++t) {
    for (size_t i = 0; i < matrix.size(); ++i) y[t][i % outputs] += x[t][i / outputs] * matrix[i];
  }
  return y;
}

Rows PlainTransformers::norm(Rows x, const std::string& name, bool is_rms) {
  const size_t size = x[0].size();
  const std::vector<float>& scale = weights(name + ".weight", {size});
  const std::vector<float> shift =
      is_rms ? std::vector<float>(size) : weights(name + ".bias", {size});
  for (Row& row : x) {
    const double mean =
        is_rms ? 0 : std::reduce(row.begin(), row.end()) / static_cast<double>(size);
    double variance = epsilon;
    for (const double a : row) variance += (a - mean) * (a - mean) / static_cast<double>(size);
    for (size_t i = 0; i < size; ++i)
      row[i] = (row[i] - mean) / std::sqrt(variance) * scale[i] + shift[i];
  }
  return x;
}

Rows PlainTransformers::each(Rows x, double (*function)(double)) {
  for (Row& row : x) std::ranges::transform(row, row.begin(), function);
  return x;
}

double PlainTransformers::gelu(double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }

Rows PlainTransformers::attend(const Rows& q, const Rows& k, const Rows& v, double scale,
                               const Term& term) const {
  Rows y(q.size(), Row(kWidth));
  for (size_t t = 0; t < q.size(); ++t) {
    for (size_t head = 0; head < kHeads; ++head) {
      const size_t own = head * kHeadWidth;
      const size_t shared = head / (kWidth / k[0].size()) * kHeadWidth;
      Row shares(k.size());
      for (size_t key = 0; key < k.size(); ++key) {
        const double score =
            std::inner_product(&q[t][own], &q[t][own] + kHeadWidth, &k[key][shared], 0.0);
        shares[key] =
            mask.empty() || mask[key] != 0 ? std::exp(score * scale + term(head, t, key)) : 0;
      }
      const double sum = std::max(std::reduce(shares.begin(), shares.end()), 1e-300);
      for (size_t i = 0; i < k.size() * kHeadWidth; ++i)
        y[t][own + i % kHeadWidth] +=
            shares[i / kHeadWidth] / sum * v[i / kHeadWidth][shared + i % kHeadWidth];
    }
  }
  return y;
}

Rows PlainTransformers::turned(const Rows& x, const std::string& norm_name, const Llama& design) {
  const size_t pairs = design.frequencies.size();
  Rows y(x.size());
  for (size_t t = 0; t < x.size(); ++t) {
    for (auto first = x[t].begin(); first != x[t].end(); first += kHeadWidth) {
      Row head(first, first + kHeadWidth);
      if (design.qk_norm) head = norm({head}, norm_name, true)[0];
      for (size_t i = 0; i < pairs; ++i) {
        const double angle = static_cast<double>(t) * design.frequencies[i];
        const double a = head[i] * design.rotary_scale;
        const double b = head[i + pairs] * design.rotary_scale;
        head[i] = a * std::cos(angle) - b * std::sin(angle);
        head[i + pairs] = b * std::cos(angle) + a * std::sin(angle);
      }
      y[t].insert(y[t].end(), head.begin(), head.end());
    }
  }
  return y;
}

Rows PlainTransformers::llama(const Llama& design) {
  Rows x = look_up("embed_tokens", kWords, ids);
  for (size_t block = 0; block < kBlocks; ++block) {
    const std::string at = fmt::format("layers.{}.", block);
    const std::string in = at + "self_attn.";
    Rows h = norm(x, at + "input_layernorm", true);
    h = attend(turned(linear(h, in + "q_proj", kWidth, design.qkv_bias), in + "q_norm", design),
               turned(linear(h, in + "k_proj", kWidth / 2, design.qkv_bias), in + "k_norm", design),
               linear(h, in + "v_proj", kWidth / 2, design.qkv_bias), usual_scale,
               [&](size_t, size_t query, size_t key) {
                 return key <= query && query - key < design.window ? 0 : -HUGE_VAL;
               });
    x = plus(x, linear(h, in + "o_proj", kWidth, false));
    h = norm(x, at + "post_attention_layernorm", true);
    h = paired(linear(h, at + "mlp.gate_proj", kMlp, false),
               linear(h, at + "mlp.up_proj", kMlp, false),
               [](double gate, double up) { return gate / (1 + std::exp(-gate)) * up; });
    x = plus(x, linear(h, at + "mlp.down_proj", kWidth, false));
  }
  return norm(x, "norm", true);
}

Rows PlainTransformers::gpt2(bool scales_by_depth) {
  std::vector<int64_t> places(ids.size());
  std::iota(places.begin(), places.end(), 0);
  Rows x = plus(look_up("wte", kWords, ids), look_up("wpe", kPositions, places));
  for (size_t block = 0; block < kBlocks; ++block) {
    const std::string at = fmt::format("h.{}.", block);
    Rows h = conv1d(norm(x, at + "ln_1"), at + "attn.c_attn", 3 * kWidth);
    h = attend(third_of(h, 0), third_of(h, 1), third_of(h, 2),
               scales_by_depth ? usual_scale / static_cast<double>(block + 1) : usual_scale,
               [](size_t, size_t query, size_t key) { return key <= query ? 0 : -HUGE_VAL; });
    x = plus(x, conv1d(h, at + "attn.c_proj", kWidth));
    h = each(conv1d(norm(x, at + "ln_2"), at + "mlp.c_fc", kMlp), [](double a) {
      return a / (1 + std::exp(-std::sqrt(8 / std::numbers::pi) * (a + 0.044715 * a * a * a)));
    });
    x = plus(x, conv1d(h, at + "mlp.c_proj", kWidth));
  }
  return norm(x, "ln_f");
}

Rows PlainTransformers::encoder(const std::string& type) {
  const bool skips_padding = type == "roberta" || type == "mpnet";
  std::vector<int64_t> places;
  int64_t next = skips_padding ? 2 : 0;
  for (const int64_t id : ids) places.push_back(skips_padding && id == 1 ? 1 : next++);
  Rows x = plus(look_up("embeddings.word_embeddings", kWords, ids),
                look_up("embeddings.position_embeddings", kPositions, places));
  if (type == "bert" || type == "roberta")
    x = plus(x, look_up("embeddings.token_type_embeddings", 2, types));
  x = norm(x, "embeddings.LayerNorm");

  std::array<std::string, 9> names{
      "encoder.layer",        "attention.self.query",   "attention.self.key",
      "attention.self.value", "attention.output.dense", "attention.output.LayerNorm",
      "intermediate.dense",   "output.dense",           "output.LayerNorm"};
  if (type == "mpnet") {
    names = {names[0],           "attention.attn.q", "attention.attn.k",
             "attention.attn.v", "attention.attn.o", "attention.LayerNorm",
             names[6],           names[7],           names[8]};
  } else if (type == "distilbert") {
    names = {"transformer.layer", "attention.q_lin",   "attention.k_lin",
             "attention.v_lin",   "attention.out_lin", "sa_layer_norm",
             "ffn.lin1",          "ffn.lin2",          "output_layer_norm"};
  }
  std::vector<float> bias(32 * kHeads);
  if (type == "mpnet") bias = weights("encoder.relative_attention_bias.weight", {32, kHeads});
  for (size_t block = 0; block < kBlocks; ++block) {
    const auto name = [&](size_t i) { return fmt::format("{}.{}.{}", names[0], block, names[i]); };
    const Rows h =
        attend(linear(x, name(1), kWidth), linear(x, name(2), kWidth), linear(x, name(3), kWidth),
               usual_scale, [&](size_t head, size_t query, size_t key) {
                 return bias[bucket_of(query, key) * kHeads + head];
               });
    x = norm(plus(x, linear(h, name(4), kWidth)), name(5));
    x = norm(plus(x, linear(each(linear(x, name(6), kMlp), gelu), name(7), kWidth)), name(8));
  }
  return x;
}

Rows PlainTransformers::vit(const std::vector<float>& pixels) {
  const std::string projection = "embeddings.patch_embeddings.projection";
  weights(projection + ".weight", {kWidth, 2, 2, 2});
  Rows x(6);
  for (size_t i = 0; i < pixels.size(); ++i) x[i / 12 % 2 * 3 + i % 6 / 2].push_back(pixels[i]);
  x = linear(x, projection, kWidth);
  const std::vector<float>& token = weights("embeddings.cls_token", {1, 1, kWidth});
  x.emplace(x.begin(), token.begin(), token.end());
  const std::vector<float>& positions = weights("embeddings.position_embeddings", {1, 7, kWidth});
  for (size_t i = 0; i < positions.size(); ++i) x[i / kWidth][i % kWidth] += positions[i];
  for (size_t block = 0; block < kBlocks; ++block) {
    const std::string at = fmt::format("encoder.layer.{}.", block);
    const std::string in = at + "attention.attention.";
    Rows h = norm(x, at + "layernorm_before");
    h = attend(linear(h, in + "query", kWidth), linear(h, in + "key", kWidth),
               linear(h, in + "value", kWidth), usual_scale,
               [](size_t, size_t, size_t) { return 0; });
    x = plus(x, linear(h, at + "attention.output.dense", kWidth));
    h = each(linear(norm(x, at + "layernorm_after"), at + "intermediate.dense", kMlp), gelu);
    x = plus(x, linear(h, at + "output.dense", kWidth));
  }
  return norm(x, "layernorm");
}

}  // namespace systole::test
