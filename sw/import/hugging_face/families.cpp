#include "sw/import/hugging_face/families.h"

#include <algorithm>
#include <array>

#include "sw/io/input_file.h"

namespace systole::hugging_face {
namespace {

constexpr Names kGpt2Names{
    .words = "wte",
    .positions = "wpe",
    .block = "h",
    .attention_norm = "ln_1",
    .q = "attn.c_attn",
    .out = "attn.c_proj",
    .mlp_norm = "ln_2",
    .up = "mlp.c_fc",
    .down = "mlp.c_proj",
    .final_norm = "ln_f",
    .words_head = "lm_head",
    .class_head = "score",
};

constexpr Names kLlamaNames{
    .words = "embed_tokens",
    .block = "layers",
    .attention_norm = "input_layernorm",
    .q = "self_attn.q_proj",
    .k = "self_attn.k_proj",
    .v = "self_attn.v_proj",
    .q_norm = "self_attn.q_norm",
    .k_norm = "self_attn.k_norm",
    .out = "self_attn.o_proj",
    .mlp_norm = "post_attention_layernorm",
    .gate = "mlp.gate_proj",
    .up = "mlp.up_proj",
    .down = "mlp.down_proj",
    .final_norm = "norm",
    .words_head = "lm_head",
    .class_head = "score",
    .token_head = "score",
};

constexpr Names kBertNames{
    .words = "embeddings.word_embeddings",
    .positions = "embeddings.position_embeddings",
    .token_types = "embeddings.token_type_embeddings",
    .embedding_norm = "embeddings.LayerNorm",
    .block = "encoder.layer",
    .attention_norm = "attention.output.LayerNorm",
    .q = "attention.self.query",
    .k = "attention.self.key",
    .v = "attention.self.value",
    .out = "attention.output.dense",
    .mlp_norm = "output.LayerNorm",
    .up = "intermediate.dense",
    .down = "output.dense",
    .words_dense = "cls.predictions.transform.dense",
    .words_norm = "cls.predictions.transform.LayerNorm",
    .words_head = "cls.predictions.decoder",
    .words_bias = "cls.predictions.decoder|cls.predictions",
    .class_dense = "pooler.dense",
};

constexpr Names kRobertaNames = [] {
  Names names = kBertNames;
  names.words_dense = "lm_head.dense";
  names.words_norm = "lm_head.layer_norm";
  names.words_head = "lm_head.decoder";
  names.words_bias = "lm_head.decoder|lm_head";
  names.class_dense = "classifier.dense";
  names.class_head = "classifier.out_proj";
  return names;
}();

constexpr Names kMpnetNames = [] {
  Names names = kRobertaNames;
  names.distance_bias = "encoder.relative_attention_bias";
  names.attention_norm = "attention.LayerNorm";
  names.q = "attention.attn.q";
  names.k = "attention.attn.k";
  names.v = "attention.attn.v";
  names.out = "attention.attn.o";
  return names;
}();

constexpr Names kDistilbertNames{
    .words = kBertNames.words,
    .positions = kBertNames.positions,
    .embedding_norm = kBertNames.embedding_norm,
    .block = "transformer.layer",
    .attention_norm = "sa_layer_norm",
    .q = "attention.q_lin",
    .k = "attention.k_lin",
    .v = "attention.v_lin",
    .out = "attention.out_lin",
    .mlp_norm = "output_layer_norm",
    .up = "ffn.lin1",
    .down = "ffn.lin2",
    .words_dense = "vocab_transform",
    .words_norm = "vocab_layer_norm",
    .words_head = "vocab_projector",
    .words_bias = "vocab_projector",
    .class_dense = "pre_classifier",
};

constexpr Names kVitNames{
    .positions = "embeddings.position_embeddings",
    .patches = "embeddings.patch_embeddings.projection",
    .class_token = "embeddings.cls_token",
    .block = "encoder.layer|layers",
    .attention_norm = "layernorm_before",
    .q = "attention.attention.query|attention.q_proj",
    .k = "attention.attention.key|attention.k_proj",
    .v = "attention.attention.value|attention.v_proj",
    .out = "attention.output.dense|attention.o_proj",
    .mlp_norm = "layernorm_after",
    .up = "intermediate.dense|mlp.fc1",
    .down = "output.dense|mlp.fc2",
    .final_norm = "layernorm",
};

constexpr Keys kGpt2Keys{"n_layer",           "n_embd",  "n_head",
                         "n_positions",       "n_inner", "activation_function",
                         "layer_norm_epsilon"};
constexpr Keys kLlamaKeys{.epsilon = "rms_norm_eps"};
constexpr Keys kDistilbertKeys{.blocks = "n_layers",
                               .width = "dim",
                               .heads = "n_heads",
                               .mlp_width = "hidden_dim",
                               .activation = "activation",
                               .epsilon = {}};
constexpr Keys kVitKeys{.attention_bias = "qkv_bias"};

constexpr Design kRoberta{.token_types = true, .skips_padding = true, .words_activation = "gelu"};

constexpr auto kFamilies = std::to_array<Family>({
    {"gpt2",
     {.stack = Stack::decoder, .is_gpt2 = true},
     {12, 768, 12, 0, 0, 1024, 50257, "gelu_new", 1e-5},
     kGpt2Names,
     kGpt2Keys},
    {"llama",
     {.stack = Stack::decoder,
      .is_like_llama = true,
      .qkv_bias = Has::by_key,
      .out_bias = Has::by_key,
      .mlp_bias = Has::by_key},
     {32, 4096, 32, 0, 11008, 2048, 32000, "silu", 1e-6},
     kLlamaNames,
     kLlamaKeys},
    {"mistral",
     {.stack = Stack::decoder,
      .is_like_llama = true,
      .qkv_bias = Has::no,
      .out_bias = Has::no,
      .mlp_bias = Has::no,
      .window = Has::yes},
     {32, 4096, 32, 8, 14336, 131072, 32000, "silu", 1e-6},
     kLlamaNames,
     kLlamaKeys},
    {"qwen2",
     {.stack = Stack::decoder,
      .is_like_llama = true,
      .out_bias = Has::no,
      .mlp_bias = Has::no,
      .window = Has::by_key},
     {32, 4096, 32, 32, 22016, 32768, 151936, "silu", 1e-6},
     kLlamaNames,
     kLlamaKeys},
    {"qwen3",
     {.stack = Stack::decoder,
      .is_like_llama = true,
      .qkv_bias = Has::by_key,
      .out_bias = Has::by_key,
      .mlp_bias = Has::no,
      .window = Has::by_key,
      .qk_norm = true},
     {32, 4096, 32, 32, 22016, 32768, 151936, "silu", 1e-6, 128},
     kLlamaNames,
     kLlamaKeys},
    {"bert", {.token_types = true}, {12, 768, 12, 0, 3072, 512, 30522}, kBertNames},
    {"roberta", kRoberta, {12, 768, 12, 0, 3072, 512, 50265}, kRobertaNames},
    {"xlm-roberta", kRoberta, {12, 768, 12, 0, 3072, 512, 30522}, kRobertaNames},
    {"camembert", kRoberta, {12, 768, 12, 0, 3072, 512, 30522}, kRobertaNames},
    {"mpnet",
     {.skips_padding = true, .distance_bias = true, .words_activation = "gelu"},
     {12, 768, 12, 0, 3072, 512, 30527},
     kMpnetNames},
    {"distilbert",
     {.class_activation = "relu"},
     {6, 768, 12, 0, 3072, 512, 30522},
     kDistilbertNames,
     kDistilbertKeys},
    {"vit",
     {.stack = Stack::vision, .qkv_bias = Has::by_key},
     {12, 768, 12, 0, 3072, 0, 0},
     kVitNames,
     kVitKeys},
});

}  // namespace

std::span<const Family> families() { return kFamilies; }

const Family* family_called(std::string_view name) {
  const auto* const found =
      std::ranges::find(kFamilies, plain_spelling(name),
                        [](const Family& each) { return plain_spelling(each.type); });
  return found == kFamilies.end() ? nullptr : found;
}

}  // namespace systole::hugging_face
