// Mixtures of experts and latent attention: their values against plain loops, and their costs.

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <random>

#include "tb/reference/interpreter.h"
#include "tb/report/tables.h"
#include "tests/support/devices.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/networks.h"
#include "tests/support/saved_tensors.h"

namespace systole {
namespace {

using test::total_of;
using Numbers = std::vector<double>;
using Tokens = std::vector<Numbers>;

constexpr size_t kWidth = 32, kInner = 32, kWords = 13, kExperts = 8, kChoices = 3, kHeads = 2;

Numbers part_of(const Numbers& x, size_t first, size_t count) {
  return {&x[first], &x[first] + count};
}

void add_to(Numbers& sum, const Numbers& x, double weight = 1) {
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += weight * x[i];
}

double sum_of(const Numbers& x) { return std::accumulate(x.begin(), x.end(), 0.0); }
double logistic(double x) { return 1 / (1 + std::exp(-x)); }

Numbers softmax_of(Numbers x) {
  for (double& each : x) each = std::exp(each);
  for (const double sum = sum_of(x); double& each : x) each /= sum;
  return x;
}

std::vector<size_t> best_of(const Numbers& x, size_t count) {
  std::vector<size_t> order(x.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](size_t i) { return x[i]; });
  order.resize(count);
  return order;
}

size_t row_of(const RunResult& result, const std::string& name) {
  const auto is_it = [&](const LayerProfile& layer) {
    return layer.layer.name == "block0." + name;
  };
  return std::ranges::find_if(result.layers, is_it) - result.layers.begin();
}

/// A decoder of one block. It makes up each weight when it first asks for it.
class Mixtures : public testing::Test {
 protected:
  using Branch = std::function<Tokens(const Tokens&)>;
  using Mlp = std::function<Numbers(const Numbers&)>;

  std::vector<float>& tensor(const std::string& name, const Sizes& shape) {
    test::FloatTensor& saved = tensors_[name];
    if (!saved.values.empty()) return saved.values;
    saved = {shape, std::vector<float>(elements_in(shape))};
    for (float& value : saved.values) value = std::uniform_real_distribution(-0.5F, 0.5F)(random_);
    return saved.values;
  }

  Numbers linear(const Numbers& x, const std::string& module, size_t outputs) {
    const std::vector<float>& matrix = tensor(module + ".weight", {outputs, x.size()});
    Numbers y(outputs);
    for (size_t n = 0; n < outputs; ++n)
      y[n] = std::inner_product(x.begin(), x.end(), &matrix[n * x.size()], 0.0);
    return y;
  }

  Numbers norm(Numbers x, const std::string& module) {
    const double squares = std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
    const double rms = std::sqrt(squares / real(x.size()) + 1e-6);
    const std::vector<float>& scale = tensor(module + ".weight", {x.size()});
    for (size_t i = 0; i < x.size(); ++i) x[i] *= scale[i] / rms;
    return x;
  }

  Numbers gated(const Numbers& x, const std::string& module, size_t width = kInner,
                const std::array<const char*, 3>& names = {"gate_proj", "up_proj", "down_proj"}) {
    Numbers inner = linear(x, module + names[0], width);
    const Numbers up = linear(x, module + names[1], width);
    for (size_t i = 0; i < width; ++i) inner[i] *= logistic(inner[i]) * up[i];
    return linear(inner, module + names[2], kWidth);
  }

  /// Asks every expert, so that all have weights.
  static Numbers mixed(const Numbers& merits, const Numbers& scores, bool normalises,
                       const std::function<Numbers(size_t)>& expert) {
    Numbers weights(kExperts);
    for (const size_t chosen : best_of(merits, kChoices)) weights[chosen] = scores[chosen];
    Numbers y(kWidth);
    for (size_t i = 0; i < kExperts; ++i)
      add_to(y, expert(i), weights[i] / (normalises ? sum_of(weights) : 1));
    return y;
  }

  /// The usual attention, with a last projection of zeros.
  Tokens no_attention(const Tokens& x) {
    for (const char* part : {"q", "k", "v", "o"}) {
      const std::string module = fmt::format("layers.0.self_attn.{}_proj", part);
      std::ranges::fill(tensor(module + ".weight", {kWidth, kWidth}), 0.0F);
    }
    Tokens zeros(x.size(), Numbers(kWidth));
    return zeros;
  }

  /// Of every position.
  Tokens logits(const std::vector<int64_t>& ids) {
    Tokens x;
    Tokens normed;
    for (const int64_t id : ids) {
      const float* row = &tensor("embed_tokens.weight", {kWords, kWidth})[id * kWidth];
      normed.push_back(norm(x.emplace_back(row, row + kWidth), "layers.0.input_layernorm"));
    }
    const Tokens attended = attention_(normed);
    for (size_t t = 0; t < x.size(); ++t) {
      add_to(x[t], attended[t]);
      add_to(x[t], mlp_(norm(x[t], "layers.0.post_attention_layernorm")));
      x[t] = linear(norm(x[t], "norm"), "lm_head", kWords);
    }
    return x;
  }

  void configure(std::string_view keys) {
    folder_.write("config.json",
                  fmt::format("{{{}, <<: {{num_hidden_layers: 1, hidden_size: 32, vocab_size: 13, "
                              "num_attention_heads: 2, num_key_value_heads: 2, head_dim: 16, "
                              "intermediate_size: 32, moe_intermediate_size: 32, num_experts: 8, "
                              "num_experts_per_tok: 3, rms_norm_eps: 1e-6}}}}",
                              keys));
  }

  Workload imported(const std::vector<int64_t>& ids, ImportOptions options) {
    if (!tensors_.empty()) folder_.write("model.safetensors", test::safetensors_file(tensors_));
    const std::string npy =
        test::npy_with("<i8", fmt::format("1, {}", ids.size()), test::raw_bytes(ids));
    options.inputs = {{"input_ids", folder_.write("ids.npy", npy)}};
    return import_workload(folder_.path(), options);
  }

  /// The graph has these values, and so has each layer on the device, for a prompt and a lone
  /// token.
  void expect_logits(const Tokens& wanted) {
    for (const size_t length : {prompt_.size(), size_t{1}}) {
      const Workload workload = imported({prompt_.data(), prompt_.data() + length},
                                         {.all_logits = true, .dtype = DType::fp16});
      const Numbers given = interpret(workload.graph).at(0);
      for (size_t t = 0; t < length; ++t) {
        EXPECT_THAT(part_of(given, t * kWords, kWords),
                    testing::Pointwise(testing::DoubleNear(1e-4), wanted[t]));
      }
      const RunResult result = test::run_workload(test::device_with("cores=3 sram.kib=16"),
                                                  workload, {.dtype = DType::fp16, .verify = true});
      EXPECT_EQ(mismatch_in(result), "");
    }
  }

  void use_mixtral() {
    configure("model_type: mixtral");
    mlp_ = [this](const Numbers& x) {
      const Numbers scores = softmax_of(linear(x, "layers.0.block_sparse_moe.gate", kExperts));
      return mixed(scores, scores, true, [&](size_t i) {
        return gated(x, fmt::format("layers.0.block_sparse_moe.experts.{}.", i), kInner,
                     {"w1", "w3", "w2"});
      });
    };
  }

  void use_gpt_oss() {
    configure("model_type: gpt_oss, attention_bias: false, swiglu_limit: 0.4");
    tensor("layers.0.self_attn.sinks", {kHeads});
    const auto project = [this](const Numbers& x, const std::string& name, size_t expert,
                                size_t outputs) {
      const std::string all = "layers.0.mlp.experts." + name;
      const float* bias = &tensor(all + "_bias", {kExperts, outputs})[expert * outputs];
      const float* matrix =
          &tensor(all, {kExperts, x.size(), outputs})[expert * x.size() * outputs];
      Numbers y(bias, bias + outputs);
      for (size_t i = 0; i < x.size() * outputs; ++i) y[i % outputs] += x[i / outputs] * matrix[i];
      return y;
    };
    mlp_ = [this, project](const Numbers& x) {
      Numbers scores = linear(x, "layers.0.mlp.router", kExperts);
      const std::vector<float>& bias = tensor("layers.0.mlp.router.bias", {kExperts});
      add_to(scores, {bias.begin(), bias.end()});
      return mixed(scores, softmax_of(scores), true, [&](size_t expert) {
        const Numbers both = project(x, "gate_up_proj", expert, 2 * kInner);
        Numbers inner(kInner);
        for (size_t i = 0; i < kInner; ++i) {
          const double gate = std::min(both[2 * i], 0.4);
          inner[i] = gate * logistic(1.702 * gate) * (std::clamp(both[2 * i + 1], -0.4, 0.4) + 1);
        }
        return project(inner, "down_proj", expert, kWidth);
      });
    };
  }

  /// A latent of 10, and heads of 5 + 4 and 7.
  Tokens latent_attention(const Tokens& x) {
    const std::string module = "layers.0.self_attn.";
    const auto turned = [](Numbers pairs, size_t position) {
      for (size_t i = 0; i < 2; ++i) {
        const double angle = real(position) * (i == 0 ? 1 : 0.1);
        const double a = pairs[2 * i];
        pairs[2 * i] = a * std::cos(angle) - pairs[2 * i + 1] * std::sin(angle);
        pairs[2 * i + 1] = a * std::sin(angle) + pairs[2 * i + 1] * std::cos(angle);
      }
      return pairs;
    };
    Tokens keys_and_values;
    Tokens shared_keys;
    Tokens y;
    for (size_t t = 0; t < x.size(); ++t) {
      const Numbers entry = linear(x[t], module + "kv_a_proj_with_mqa", 14);
      keys_and_values.push_back(linear(norm(part_of(entry, 0, 10), module + "kv_a_layernorm"),
                                       module + "kv_b_proj", kHeads * 12));
      shared_keys.push_back(turned(part_of(entry, 10, 4), t));
      const Numbers q = linear(norm(linear(x[t], module + "q_a_proj", 6), module + "q_a_layernorm"),
                               module + "q_b_proj", kHeads * 9);
      Numbers context;
      for (size_t head = 0; head < kHeads; ++head) {
        const Numbers own = turned(part_of(q, head * 9 + 5, 4), t);
        Numbers scores(t + 1);
        for (size_t s = 0; s <= t; ++s) {
          scores[s] = std::inner_product(own.begin(), own.end(), shared_keys[s].begin(), 0.0);
          for (size_t i = 0; i < 5; ++i)
            scores[s] += q[head * 9 + i] * keys_and_values[s][head * 12 + i];
          scores[s] /= 3;
        }
        Numbers mean(7);
        for (size_t s = 0; s <= t; ++s)
          add_to(mean, part_of(keys_and_values[s], head * 12 + 5, 7), softmax_of(scores)[s]);
        context.insert(context.end(), mean.begin(), mean.end());
      }
      y.push_back(linear(context, module + "o_proj", kWidth));
    }
    return y;
  }

  void use_deepseek() {
    configure(
        "model_type: deepseek_v3, first_k_dense_replace: 0, n_group: 2, topk_group: 1, "
        "n_shared_experts: 2, kv_lora_rank: 10, q_lora_rank: 6, qk_nope_head_dim: 5, "
        "qk_rope_head_dim: 4, v_head_dim: 7, rope_theta: 100");
    attention_ = [this](const Tokens& x) { return latent_attention(x); };
    mlp_ = [this](const Numbers& x) {
      Numbers scores = linear(x, "layers.0.mlp.gate", kExperts);
      std::ranges::transform(scores, scores.begin(), logistic);
      const std::vector<float>& bias =
          tensor("layers.0.mlp.gate.e_score_correction_bias", {kExperts});
      Numbers merits(bias.begin(), bias.end());
      add_to(merits, scores);
      Numbers groups(2);
      for (size_t group = 0; group < 2; ++group) {
        for (const size_t i : best_of(part_of(merits, 4 * group, 4), 2))
          groups[group] += merits[4 * group + i];
      }
      std::fill_n(&merits[groups[0] < groups[1] ? 0 : 4], 4, -HUGE_VAL);
      Numbers y = gated(x, "layers.0.mlp.shared_experts.", 2 * kInner);
      const auto expert = [&](size_t i) {
        return gated(x, fmt::format("layers.0.mlp.experts.{}.", i));
      };
      add_to(y, mixed(merits, scores, true, expert), 2.5);
      return y;
    };
  }

  RunResult timed(const ImportOptions& options, const std::string& settings = "",
                  RunOptions more = {}) {
    more.simulation.timing_only = true;
    more.dtype = DType::fp16;
    return run({WorkloadFile{folder_.path(), options}, test::device_with(settings), more});
  }

  const std::vector<int64_t> prompt_{3, 1, 4, 1, 5, 9, 2, 6, 12, 0, 7};
  Branch attention_ = [this](const Tokens& x) { return no_attention(x); };
  Mlp mlp_;
  std::map<std::string, test::FloatTensor> tensors_;
  std::mt19937 random_;
  ScratchFolder folder_;
};

TEST_F(Mixtures, MixtralWithATensorForEachExpertOrForAll) {
  use_mixtral();
  const Tokens wanted = logits(prompt_);
  expect_logits(wanted);

  auto& [gates_shape, gates] = tensors_["layers.0.mlp.experts.gate_up_proj"];
  auto& [downs_shape, downs] = tensors_["layers.0.mlp.experts.down_proj"];
  gates_shape = {kExperts, 2 * kInner, kWidth};
  downs_shape = {kExperts, kWidth, kInner};
  for (size_t i = 0; i < 3 * kExperts; ++i) {
    const std::string name =
        fmt::format("layers.0.block_sparse_moe.experts.{}.w{}.weight", i / 3, "132"[i % 3]);
    std::ranges::copy(tensors_.extract(name).mapped().values,
                      std::back_inserter(i % 3 < 2 ? gates : downs));
  }
  expect_logits(wanted);
}

TEST_F(Mixtures, QwenKeepsItsScoresAndWeighsItsSharedExpert) {
  configure("model_type: qwen2_moe, qkv_bias: false, shared_expert_intermediate_size: 9");
  mlp_ = [&](const Numbers& x) {
    const Numbers scores = softmax_of(linear(x, "layers.0.mlp.gate", kExperts));
    Numbers y = mixed(scores, scores, false, [&](size_t i) {
      return gated(x, fmt::format("layers.0.mlp.experts.{}.", i));
    });
    const double share = logistic(linear(x, "layers.0.mlp.shared_expert_gate", 1)[0]);
    add_to(y, gated(x, "layers.0.mlp.shared_expert.", 9), share);
    return y;
  };
  expect_logits(logits(prompt_));
}

TEST_F(Mixtures, GptOssInFloatsOrInMxfp4) {
  use_gpt_oss();
  expect_logits(logits(prompt_));

  constexpr std::array kSizes{0.0F, 0.5F, 1.0F, 1.5F, 2.0F, 3.0F, 4.0F, 6.0F};
  std::string header = "{";
  std::string data;
  const auto add = [&](const std::string& name, std::string_view type, const Sizes& shape,
                       const std::string& bytes) {
    header += fmt::format(R"({}"{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})",
                          data.empty() ? "" : ",", name, type, fmt::join(shape, ","), data.size(),
                          data.size() + bytes.size());
    data += bytes;
  };
  for (auto& [name, saved] : tensors_) {
    if (saved.shape.size() < 3) {
      add(name, "F32", saved.shape, test::raw_bytes(saved.values));
      continue;
    }
    const uint64_t outputs = saved.shape[2];
    std::vector<uint8_t> blocks(saved.values.size() / 2);
    std::vector<uint8_t> scales(kExperts * outputs);
    for (uint8_t& byte : blocks) byte = static_cast<uint8_t>(random_());
    for (uint8_t& byte : scales) byte = static_cast<uint8_t>(122 + random_() % 3);
    for (size_t i = 0; i < saved.values.size(); ++i) {
      const int code = blocks[i / 2] >> (i % 2 * 4) & 15;
      saved.values[(i / 32 / outputs * 32 + i % 32) * outputs + i / 32 % outputs] =
          std::ldexp(code < 8 ? kSizes[code] : -kSizes[code - 8], scales[i / 32] - 127);
    }
    add(name + "_blocks", "U8", {kExperts, outputs, 1, 16}, test::raw_bytes(blocks));
    add(name + "_scales", "U8", {kExperts, outputs, 1}, test::raw_bytes(scales));
  }
  const Tokens wanted = logits(prompt_);
  tensors_.clear();
  folder_.write("model.safetensors", test::safetensors_file(header + "}", data));
  configure(
      "model_type: gpt_oss, attention_bias: false, swiglu_limit: 0.4, quantization_config: "
      "{quant_method: mxfp4}");
  expect_logits(wanted);
}

TEST_F(Mixtures, DeepSeekInAPromptAndThroughItsCache) {
  use_deepseek();
  expect_logits(logits(prompt_));

  std::vector<int64_t> text = prompt_;
  Numbers wanted;
  while (wanted.size() < 12) {
    text.push_back(static_cast<int64_t>(best_of(logits(text).back(), 1)[0]));
    wanted.push_back(static_cast<double>(text.back()));
  }
  EXPECT_EQ(interpret(imported(prompt_, {.generate = 12}).graph).at(0), wanted);
}

TEST_F(Mixtures, ALongLatentCacheGivesTheSameBitsOnAnyDevice) {
  use_deepseek();
  const auto on = [&](const std::string& settings) {
    const RunResult result =
        run({WorkloadFile{folder_.path(), {.batch = 2, .phase = Phase::decode, .seq = 700}},
             test::device_with(settings),
             {.dtype = DType::fp16, .verify = true}});
    EXPECT_EQ(mismatch_in(result), "") << settings;
    return test::output_bytes(result);
  };
  const std::vector<uint8_t> bytes = on("");
  for (const char* settings : {"cores=3", "sram.kib=20", "sram.kib=8"})
    EXPECT_EQ(on(settings), bytes);
}

TEST_F(Mixtures, RoutersStayWideInNarrowTypes) {
  configure(
      "model_type: glm4_moe, first_k_dense_replace: 0, num_experts: 200, n_group: 4, topk_group: "
      "2");
  const RunResult result = run({WorkloadFile{folder_.path(), {.seq = 50}},
                                test::device_with("sram.kib=4 array.rows=8 array.cols=8"),
                                {.dtype = DType::int8, .verify = true}});
  EXPECT_EQ(mismatch_in(result), "");
  EXPECT_EQ(
      std::get<Operation>(result.layers[row_of(result, "router")].mapping.operation).output_dtype,
      DType::fp32);
}

TEST_F(Mixtures, APatternForABlockLeavesItsRouterWide) {
  use_mixtral();
  const auto router_weights = [&](const std::string& pattern) {
    const RunResult result =
        timed({.seq = 3}, "", {.dtype = DType::fp16, .layer_types = {{pattern, DType::int4}}});
    return result.layers[row_of(result, "router")].layer.types->weights;
  };
  EXPECT_EQ(router_weights("block0.*"), DType::fp16);
  EXPECT_EQ(router_weights("*router"), DType::int4);
}

TEST_F(Mixtures, CalibrationCoversTheLayersThatOnlyDecodingHas) {
  use_deepseek();
  logits(prompt_);
  imported(prompt_, {});
  const std::vector<InputFile> prompt{{"input_ids", folder_.path() / "ids.npy"}};
  const RunResult result = run({WorkloadFile{folder_.path(), {.generate = 3, .inputs = prompt}},
                                default_device(),
                                {.dtype = DType::int8, .verify = true, .calibration = prompt}});
  EXPECT_EQ(mismatch_in(result), "");
}

TEST_F(Mixtures, ATokenMeetsAndMovesOnlyItsExperts) {
  constexpr uint64_t kExpertMacs = 3 * kWidth * kInner;
  configure("model_type: mixtral, num_experts_per_tok: 1");
  const RunResult one = timed({.phase = Phase::decode});
  const RunResult prompt = timed({.seq = 37});
  configure("model_type: mixtral");
  const RunResult three = timed({.phase = Phase::decode});
  EXPECT_EQ(total_of(three).macs - total_of(one).macs, 2 * kExpertMacs);
  EXPECT_EQ(total_of(timed({.seq = 37})).macs - total_of(prompt).macs, 37 * 2 * kExpertMacs);
  EXPECT_NEAR(real(three.stored_bytes - one.stored_bytes), 2 * kExpertMacs * 2, 8);
  EXPECT_NEAR(real(total_of(three).dram_read_bytes - total_of(one).dram_read_bytes),
              2 * kExpertMacs * 2, 256);
  EXPECT_THAT(explanation(three, row_of(three, "experts_up")),
              testing::HasSubstr("3 of 8 were chosen, each by 1 of the tokens"));
}

TEST_F(Mixtures, OnlyTheLatentCacheGrowsWithTheContext) {
  use_deepseek();
  // With fewer positions, it is quicker to read the cache as keys and again as values.
  const RunResult shorter = timed({.phase = Phase::decode, .seq = 200});
  const RunResult longer = timed({.phase = Phase::decode, .seq = 300});
  EXPECT_EQ(total_of(longer).macs - total_of(shorter).macs, 100 * kHeads * (14 + 10));
  EXPECT_NEAR(real(longer.stored_bytes - shorter.stored_bytes), 100 * 14 * 2, 400);
  EXPECT_NEAR(real(total_of(longer).dram_read_bytes - total_of(shorter).dram_read_bytes),
              100 * 14 * 2, 400);
}

TEST_F(Mixtures, OneBlockStandsForTheOthers) {
  configure("model_type: mixtral, num_hidden_layers: 8, hidden_size: 256, intermediate_size: 512");
  for (const char* settings : {"", "cores=4 l2.kib=256 memory.kind=simple memory.gbps=100"}) {
    const ImportOptions options{.batch = 3, .phase = Phase::decode};
    const RunResult full = timed(options, settings, {.sample_bytes = {}});
    const RunResult once = timed(options, settings, {.sample_bytes = 1 << 20});
    EXPECT_GT(repeated_layers(once), full.layers.size() / 3);
    EXPECT_NEAR(real(total_of(once).cycles) / real(total_of(full).cycles), 1, 0.01);
  }
}

TEST_F(Mixtures, KeysThatDisagreeAreRefused) {
  for (const auto& [keys, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"model_type: mixtral, num_experts_per_tok: 9", "must be at most the 8 experts"},
           {"model_type: mixtral, num_experts: 5000", "num_experts"},
           {"model_type: deepseek_v3, n_group: 3, topk_group: 2", "n_group must divide"},
           {"model_type: deepseek_v3, n_group: 4, topk_group: 1", "topk_group must leave"},
           {"model_type: deepseek_v3, scoring_func: tanh", "scoring_func"}}) {
    configure(keys);
    EXPECT_THAT([&] { timed({}); }, test::refuses(cause));
  }
  configure("model_type: mixtral");
  EXPECT_THAT([&] { timed({.batch = 1024, .seq = 8192}); }, test::refuses("limit of 2^24"));
}

}  // namespace
}  // namespace systole
