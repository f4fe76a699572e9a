# BERT-base, the encoder without a task head: 11,173,625,856 MACs at 128 tokens.
# The sizes are those in the config.json of google-bert/bert-base-uncased on Hugging Face.
name: bert-base
model_type: bert
num_hidden_layers: 12
hidden_size: 768
num_attention_heads: 12
intermediate_size: 3072
max_position_embeddings: 512
vocab_size: 30522
type_vocab_size: 2
hidden_act: gelu
