# ViT-B/16 at 224 x 224, with its ImageNet classifier: 17,563,828,224 MACs.
# The sizes are those in the config.json of google/vit-base-patch16-224 on Hugging Face.
name: vit-b16
model_type: vit
num_hidden_layers: 12
hidden_size: 768
num_attention_heads: 12
intermediate_size: 3072
image_size: 224
patch_size: 16
num_labels: 1000
num_channels: 3
hidden_act: gelu
qkv_bias: true
