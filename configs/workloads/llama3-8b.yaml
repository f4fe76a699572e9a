# Llama 3 with 8.03 billion parameters.
# The sizes are those of meta-llama/Meta-Llama-3-8B, read in public copies of its config.json.
name: llama3-8b
model_type: llama
num_hidden_layers: 32
hidden_size: 4096
num_attention_heads: 32
num_key_value_heads: 8
intermediate_size: 14336
vocab_size: 128256
max_position_embeddings: 8192
hidden_act: silu
attention_bias: false
mlp_bias: false
tie_word_embeddings: false
rms_norm_eps: 1e-5
rope_theta: 500000
