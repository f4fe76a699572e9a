# GPT-2, the smallest size, with 124 million parameters.
# The sizes are those in the config.json of openai-community/gpt2 on Hugging Face.
name: gpt2
model_type: gpt2
n_layer: 12
n_embd: 768
n_head: 12
vocab_size: 50257
n_positions: 1024
activation_function: gelu_new
