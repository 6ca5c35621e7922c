# What each model type means by a key that its config leaves out, as in transformers.
# A key that is not here is null, or false. RoPE's base is 10,000 unless stated.
bamba:
  {vocab_size: 128000, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 262144,
   intermediate_size: 14336, num_attention_heads: 32, num_key_value_heads: 8, mamba_n_heads: 128,
   mamba_n_groups: 1, mamba_d_state: 256, mamba_d_conv: 4, mamba_expand: 2, mamba_conv_bias: true,
   partial_rotary_factor: 0.5}
bloom:
  {vocab_size: 250880, hidden_size: 64, num_hidden_layers: 2, num_attention_heads: 8,
   tie_word_embeddings: true}
cohere:
  {vocab_size: 256000, hidden_size: 8192, num_hidden_layers: 40, max_position_embeddings: 8192,
   intermediate_size: 22528, num_attention_heads: 64, tie_word_embeddings: true,
   rope_theta: 500000}
cohere2:
  {vocab_size: 256000, hidden_size: 8192, num_hidden_layers: 40, max_position_embeddings: 8192,
   intermediate_size: 22528, num_attention_heads: 64, tie_word_embeddings: true,
   sliding_window: 4096}
deepseek_v2:
  {vocab_size: 102400, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 2048,
   intermediate_size: 11008, num_attention_heads: 32, kv_lora_rank: 512, q_lora_rank: 1536,
   num_experts: 64, n_shared_experts: 2, qk_nope_head_dim: 128, qk_rope_head_dim: 64,
   v_head_dim: 128, moe_intermediate_size: 1407}
deepseek_v3: &deepseek_v3
  {vocab_size: 129280, hidden_size: 7168, num_hidden_layers: 61, max_position_embeddings: 4096,
   intermediate_size: 18432, moe_intermediate_size: 2048, num_attention_heads: 128,
   n_shared_experts: 1, num_experts: 256, kv_lora_rank: 512, q_lora_rank: 1536,
   qk_rope_head_dim: 64, v_head_dim: 128, qk_nope_head_dim: 128, num_experts_per_tok: 8,
   first_k_dense_replace: 3}
deepseek_v32:
  {vocab_size: 129280, hidden_size: 7168, num_hidden_layers: 61, max_position_embeddings: 163840,
   intermediate_size: 18432, moe_intermediate_size: 2048, num_attention_heads: 128,
   n_shared_experts: 1, num_experts: 256, kv_lora_rank: 512, q_lora_rank: 1536,
   qk_rope_head_dim: 64, v_head_dim: 128, qk_nope_head_dim: 128, num_experts_per_tok: 8,
   index_topk: 2048, index_head_dim: 128, index_n_heads: 64, first_k_dense_replace: 3}
deepseek_v4:
  {vocab_size: 129280, hidden_size: 4096, num_hidden_layers: 43, max_position_embeddings: 1048576,
   moe_intermediate_size: 2048, num_attention_heads: 64, head_dim: 512, q_lora_rank: 1024,
   num_experts_per_tok: 6, num_experts: 256, rope_theta: 10000, compress_rope_theta: 160000,
   hc_mult: 4, sliding_window: 128, o_groups: 8, o_lora_rank: 1024, index_n_heads: 64,
   index_head_dim: 128, index_topk: 512, partial_rotary_factor: 0.125}
ernie4_5_moe:
  {vocab_size: 103424, hidden_size: 2560, num_hidden_layers: 28, max_position_embeddings: 131072,
   intermediate_size: 12288, num_attention_heads: 20, num_key_value_heads: 4,
   tie_word_embeddings: true, moe_intermediate_size: 1536, num_experts_per_tok: 6,
   num_experts: 64, n_shared_experts: 2, moe_layer_start_index: 1, moe_layer_end_index: -1,
   moe_layer_interval: 1, rope_theta: 500000}
exaone:
  {vocab_size: 102400, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 4096,
   intermediate_size: 14336, num_attention_heads: 32, num_key_value_heads: 8, rope_theta: 500000}
exaone4:
  {vocab_size: 102400, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 2048,
   intermediate_size: 16384, num_attention_heads: 32, num_key_value_heads: 32,
   sliding_window: 4096, sliding_window_pattern: 4}
falcon:
  {vocab_size: 65024, hidden_size: 4544, num_hidden_layers: 32, max_position_embeddings: 2048,
   num_attention_heads: 71, multi_query: true, parallel_attn: true, tie_word_embeddings: true}
falcon_h1:
  {vocab_size: 128000, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 8192,
   intermediate_size: 14336, num_attention_heads: 32, num_key_value_heads: 8, mamba_d_ssm: 1024,
   mamba_n_heads: 128, mamba_n_groups: 1, mamba_d_state: 256, mamba_d_conv: 4,
   mamba_conv_bias: true}
falcon_mamba:
  {vocab_size: 50280, hidden_size: 768, num_hidden_layers: 32, mamba_d_state: 16, mamba_expand: 2,
   mamba_d_conv: 4, mamba_conv_bias: true, tie_word_embeddings: true}
gemma:
  {vocab_size: 256000, hidden_size: 3072, num_hidden_layers: 28, max_position_embeddings: 8192,
   intermediate_size: 24576, num_attention_heads: 16, num_key_value_heads: 16, head_dim: 256,
   tie_word_embeddings: true}
gemma2:
  {vocab_size: 256000, hidden_size: 2304, num_hidden_layers: 26, max_position_embeddings: 8192,
   intermediate_size: 9216, num_attention_heads: 8, num_key_value_heads: 4, head_dim: 256,
   tie_word_embeddings: true, sliding_window: 4096, final_logit_softcapping: 30,
   attn_logit_softcapping: 50}
gemma3:
  {tie_word_embeddings: true, vision_config: {hidden_size: 768, intermediate_size: 3072,
   num_hidden_layers: 12, image_size: 224, patch_size: 16, vision_use_head: true}}
gemma3_text:
  {vocab_size: 262208, hidden_size: 2304, num_hidden_layers: 26, max_position_embeddings: 131072,
   intermediate_size: 9216, num_attention_heads: 8, num_key_value_heads: 4, head_dim: 256,
   tie_word_embeddings: true, sliding_window: 4096, rope_theta: 1000000,
   rope_local_base_freq: 10000}
gemma4:
  {tie_word_embeddings: true, vision_config: {hidden_size: 768, intermediate_size: 3072,
   num_hidden_layers: 16, num_attention_heads: 12, num_key_value_heads: 12, head_dim: 64,
   patch_size: 16, position_embedding_size: 10240}}
gemma4_text:
  {vocab_size: 262144, hidden_size: 2304, num_hidden_layers: 30, max_position_embeddings: 131072,
   intermediate_size: 9216, num_attention_heads: 8, num_key_value_heads: 4, head_dim: 256,
   tie_word_embeddings: true, sliding_window: 512, vocab_size_per_layer_input: 262144,
   hidden_size_per_layer_input: 256, global_head_dim: 512,
   rope_parameters: {sliding_attention: {rope_theta: 10000},
   full_attention: {rope_type: "proportional", partial_rotary_factor: 0.25, rope_theta: 1000000}}}
glm4_moe:
  {vocab_size: 151552, hidden_size: 4096, num_hidden_layers: 46, max_position_embeddings: 131072,
   intermediate_size: 10944, num_attention_heads: 96, num_key_value_heads: 8,
   moe_intermediate_size: 1408, num_experts_per_tok: 8, n_shared_experts: 1, num_experts: 128,
   first_k_dense_replace: 1, partial_rotary_factor: 0.5}
glm_moe_dsa:
  {vocab_size: 154880, hidden_size: 6144, num_hidden_layers: 78, max_position_embeddings: 202752,
   intermediate_size: 12288, moe_intermediate_size: 2048, num_attention_heads: 64,
   n_shared_experts: 1, num_experts: 256, kv_lora_rank: 512, q_lora_rank: 2048,
   qk_rope_head_dim: 64, v_head_dim: 256, qk_nope_head_dim: 192, num_experts_per_tok: 8,
   index_topk: 2048, index_head_dim: 128, index_n_heads: 32, first_k_dense_replace: 3,
   index_skip_topk_offset: 2}
gpt2:
  {vocab_size: 50257, hidden_size: 768, num_hidden_layers: 12, max_position_embeddings: 1024,
   num_attention_heads: 12, tie_word_embeddings: true}
gpt_bigcode:
  {vocab_size: 50257, hidden_size: 768, num_hidden_layers: 12, max_position_embeddings: 1024,
   num_attention_heads: 12, multi_query: true, tie_word_embeddings: true}
gpt_neox:
  {vocab_size: 50432, hidden_size: 6144, num_hidden_layers: 44, max_position_embeddings: 2048,
   num_attention_heads: 64, intermediate_size: 24576, use_parallel_residual: true,
   attention_bias: true, partial_rotary_factor: 0.25}
gpt_oss:
  {vocab_size: 201088, hidden_size: 2880, num_hidden_layers: 36, max_position_embeddings: 131072,
   num_experts: 128, intermediate_size: 2880, head_dim: 64, num_attention_heads: 64,
   num_key_value_heads: 8, sliding_window: 128, num_experts_per_tok: 4, attention_bias: true,
   rope_theta: 150000, rope_parameters: {rope_type: "yarn", factor: 32, truncate: false,
   original_max_position_embeddings: 4096}}
gptj:
  {vocab_size: 50400, hidden_size: 4096, num_hidden_layers: 28, max_position_embeddings: 2048,
   num_attention_heads: 16, rotary_dim: 64}
granite:
  {vocab_size: 32000, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 2048,
   intermediate_size: 11008, num_attention_heads: 32}
granitemoe:
  {vocab_size: 32000, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 2048,
   intermediate_size: 11008, num_attention_heads: 32, num_experts: 8, num_experts_per_tok: 2}
granitemoehybrid:
  {vocab_size: 32000, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 2048,
   intermediate_size: 11008, num_attention_heads: 32, num_experts: 8, num_experts_per_tok: 2,
   shared_intermediate_size: 1024, mamba_n_heads: 128, mamba_n_groups: 1, mamba_d_state: 256,
   mamba_d_conv: 4, mamba_expand: 2, mamba_conv_bias: true}
hunyuan_v1_moe:
  {vocab_size: 290943, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 2048,
   intermediate_size: 11008, num_attention_heads: 32, num_experts: 1, num_experts_per_tok: 1}
jamba:
  {vocab_size: 65536, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 262144,
   intermediate_size: 14336, num_attention_heads: 32, num_key_value_heads: 8,
   num_experts_per_tok: 2, num_experts: 16, expert_layer_period: 2, expert_layer_offset: 1,
   attn_layer_period: 8, attn_layer_offset: 4, mamba_d_state: 16, mamba_d_conv: 4,
   mamba_expand: 2, mamba_conv_bias: true}
kimi_k2: *deepseek_v3
kimi_k25:
  {tie_word_embeddings: true, vision_config: {patch_size: 14, pos_emb_height: 64,
   pos_emb_width: 64, num_hidden_layers: 27, hidden_size: 1152, intermediate_size: 4304,
   merge_kernel_size: [2, 2]}}
kimi_linear:
  {vocab_size: 163840, hidden_size: 2304, num_hidden_layers: 27, max_position_embeddings: 1048576,
   intermediate_size: 9216, moe_intermediate_size: 1024, num_attention_heads: 32,
   n_shared_experts: 1, kv_lora_rank: 512, qk_rope_head_dim: 64, v_head_dim: 128,
   qk_nope_head_dim: 128, num_experts_per_tok: 8, num_experts: 256, linear_head_dim: 128,
   linear_num_heads: 32, linear_conv_kernel_dim: 4, first_k_dense_replace: 1}
lfm2:
  {vocab_size: 65536, hidden_size: 2560, num_hidden_layers: 32, max_position_embeddings: 128000,
   intermediate_size: 12288, num_attention_heads: 32, num_key_value_heads: 8,
   tie_word_embeddings: true, conv_L_cache: 3, block_multiple_of: 256,
   block_ffn_dim_multiplier: 1, block_auto_adjust_ff_dim: true, rope_theta: 1000000}
lfm2_moe:
  {vocab_size: 65536, hidden_size: 2048, num_hidden_layers: 32, max_position_embeddings: 128000,
   intermediate_size: 7168, moe_intermediate_size: 1792, tie_word_embeddings: true,
   num_attention_heads: 32, num_key_value_heads: 8, conv_L_cache: 3, num_dense_layers: 2,
   num_experts_per_tok: 4, num_experts: 32, rope_theta: 1000000}
llama:
  {vocab_size: 32000, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 2048,
   intermediate_size: 11008, num_attention_heads: 32}
llama4:
  {vision_config: {hidden_size: 768, num_hidden_layers: 34, intermediate_size: 5632,
   vision_output_dim: 7680, image_size: 448, patch_size: 14, projector_input_dim: 4096,
   projector_output_dim: 4096}}
llama4_text:
  {vocab_size: 202048, hidden_size: 5120, num_hidden_layers: 48, max_position_embeddings: 131072,
   intermediate_size: 8192, intermediate_size_mlp: 16384, num_attention_heads: 40,
   num_key_value_heads: 8, head_dim: 128, num_experts_per_tok: 1, num_experts: 16,
   interleave_moe_layer_step: 1, use_qk_norm: true, no_rope_layer_interval: 4,
   attention_chunk_size: 8192, rope_theta: 500000}
llava:
  {multimodal_projector_bias: true, vision_config: {hidden_size: 768, intermediate_size: 3072,
   num_hidden_layers: 12, image_size: 224, patch_size: 32, vision_use_head: true}}
mamba:
  {vocab_size: 50280, hidden_size: 768, num_hidden_layers: 32, mamba_d_state: 16, mamba_expand: 2,
   mamba_d_conv: 4, mamba_conv_bias: true, tie_word_embeddings: true}
mamba2:
  {vocab_size: 32768, hidden_size: 4096, num_hidden_layers: 64, num_heads: 128, head_dim: 64,
   mamba_d_state: 128, mamba_d_conv: 4, mamba_n_groups: 8, mamba_conv_bias: true}
mimo_v2_flash:
  {vocab_size: 152576, hidden_size: 4096, num_hidden_layers: 48, max_position_embeddings: 131072,
   intermediate_size: 16384, num_attention_heads: 64, num_key_value_heads: 4,
   moe_intermediate_size: 2048, num_experts_per_tok: 8, num_experts: 256, head_dim: 192,
   v_head_dim: 128, sliding_window: 129, rope_theta: 5000000, swa_rope_theta: 10000,
   partial_rotary_factor: 0.334, first_k_dense_replace: 1}
minicpm3:
  {vocab_size: 73448, hidden_size: 2560, num_hidden_layers: 62, max_position_embeddings: 32768,
   intermediate_size: 6400, num_attention_heads: 40, tie_word_embeddings: true, kv_lora_rank: 256,
   q_lora_rank: 768, qk_nope_head_dim: 64, qk_rope_head_dim: 32}
minimax_m2:
  {vocab_size: 200064, hidden_size: 3072, num_hidden_layers: 62, max_position_embeddings: 196608,
   intermediate_size: 1536, num_attention_heads: 48, num_key_value_heads: 8, head_dim: 128,
   num_experts_per_tok: 8, num_experts: 256, rope_theta: 5000000}
ministral:
  {vocab_size: 32000, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 131072,
   intermediate_size: 14336, num_attention_heads: 32, num_key_value_heads: 8,
   sliding_window: 4096}
ministral3:
  {vocab_size: 131072, hidden_size: 4096, num_hidden_layers: 34, max_position_embeddings: 262144,
   intermediate_size: 14336, num_attention_heads: 32, num_key_value_heads: 8, head_dim: 128,
   rope_parameters: {rope_type: "yarn", rope_theta: 1000000, factor: 16,
   original_max_position_embeddings: 16384}}
mistral:
  {vocab_size: 32000, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 131072,
   intermediate_size: 14336, num_attention_heads: 32, num_key_value_heads: 8,
   sliding_window: 4096}
mistral3:
  {spatial_merge_size: 2, tie_word_embeddings: true, vision_config: {hidden_size: 1024,
   intermediate_size: 4096, num_hidden_layers: 24, patch_size: 16}}
mixtral:
  {vocab_size: 32000, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 131072,
   intermediate_size: 14336, num_attention_heads: 32, num_key_value_heads: 8,
   num_experts_per_tok: 2, num_experts: 8, rope_theta: 1000000}
mpt:
  {vocab_size: 50368, hidden_size: 2048, num_hidden_layers: 24, max_position_embeddings: 2048,
   num_attention_heads: 16, expansion_ratio: 4, no_bias: true, tie_word_embeddings: true}
nemotron_h:
  {vocab_size: 131072, hidden_size: 4096, max_position_embeddings: 4096, num_attention_heads: 32,
   num_key_value_heads: 8, head_dim: 128, intermediate_size: 21504, mamba_d_state: 128,
   mamba_num_heads: 128, mamba_head_dim: 64, mamba_n_groups: 8, mamba_d_conv: 4,
   mamba_conv_bias: true, num_experts: 8, moe_intermediate_size: 7688,
   moe_shared_expert_intermediate_size: 7688, num_experts_per_tok: 2}
olmo:
  {vocab_size: 50304, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 2048,
   intermediate_size: 11008, num_attention_heads: 32}
olmo2:
  {vocab_size: 50304, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 2048,
   intermediate_size: 11008, num_attention_heads: 32}
olmo3:
  {vocab_size: 50304, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 2048,
   intermediate_size: 11008, num_attention_heads: 32, sliding_window: 4096, rope_theta: 500000}
olmoe:
  {vocab_size: 50304, hidden_size: 2048, num_hidden_layers: 16, max_position_embeddings: 4096,
   intermediate_size: 2048, num_attention_heads: 16, num_experts_per_tok: 8, num_experts: 64}
opt:
  {vocab_size: 50272, hidden_size: 768, num_hidden_layers: 12, max_position_embeddings: 2048,
   ffn_dim: 3072, do_layer_norm_before: true, num_attention_heads: 12, enable_bias: true,
   layer_norm_elementwise_affine: true, tie_word_embeddings: true}
phi:
  {vocab_size: 51200, hidden_size: 2048, num_hidden_layers: 24, max_position_embeddings: 2048,
   intermediate_size: 8192, num_attention_heads: 32, partial_rotary_factor: 0.5}
phi3:
  {vocab_size: 32064, hidden_size: 3072, num_hidden_layers: 32, max_position_embeddings: 4096,
   intermediate_size: 8192, num_attention_heads: 32, original_max_position_embeddings: 4096}
phimoe:
  {vocab_size: 32064, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 131072,
   intermediate_size: 6400, num_attention_heads: 32, num_key_value_heads: 8,
   num_experts_per_tok: 2, num_experts: 16, rope_theta: 1000000}
qwen2:
  {vocab_size: 151936, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 32768,
   intermediate_size: 22016, num_attention_heads: 32, num_key_value_heads: 32,
   sliding_window: 4096, max_window_layers: 28}
qwen2_5_vl:
  {vision_config: {depth: 32, hidden_size: 3584, intermediate_size: 3420, patch_size: 14,
   spatial_merge_size: 2, temporal_patch_size: 2, out_hidden_size: 3584}}
qwen2_5_vl_text:
  {vocab_size: 152064, hidden_size: 8192, num_hidden_layers: 80, max_position_embeddings: 32768,
   intermediate_size: 29568, num_attention_heads: 64, num_key_value_heads: 8,
   sliding_window: 4096, max_window_layers: 80, rope_theta: 1000000}
qwen2_moe:
  {vocab_size: 151936, hidden_size: 2048, num_hidden_layers: 24, max_position_embeddings: 32768,
   intermediate_size: 5632, num_attention_heads: 16, num_key_value_heads: 16,
   sliding_window: 4096, max_window_layers: 28, decoder_sparse_step: 1,
   moe_intermediate_size: 1408, shared_expert_intermediate_size: 5632, num_experts_per_tok: 4,
   num_experts: 60, qkv_bias: true}
qwen2_vl:
  {vision_config: {depth: 32, embed_dim: 1280, hidden_size: 3584, mlp_ratio: 4, patch_size: 14,
   spatial_merge_size: 2, temporal_patch_size: 2}}
qwen2_vl_text:
  {vocab_size: 152064, hidden_size: 8192, num_hidden_layers: 80, max_position_embeddings: 32768,
   intermediate_size: 29568, num_attention_heads: 64, num_key_value_heads: 8,
   sliding_window: 4096, max_window_layers: 80, rope_theta: 1000000}
qwen3:
  {vocab_size: 151936, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 32768,
   intermediate_size: 22016, num_attention_heads: 32, num_key_value_heads: 32, head_dim: 128,
   sliding_window: 4096, max_window_layers: 28}
qwen3_5:
  {vision_config: {depth: 27, hidden_size: 1152, intermediate_size: 4304, patch_size: 16,
   spatial_merge_size: 2, temporal_patch_size: 2, out_hidden_size: 3584,
   num_position_embeddings: 2304}}
qwen3_5_moe:
  {vision_config: {depth: 27, hidden_size: 1152, intermediate_size: 4304, patch_size: 16,
   spatial_merge_size: 2, temporal_patch_size: 2, out_hidden_size: 3584,
   num_position_embeddings: 2304}}
qwen3_5_moe_text:
  {vocab_size: 248320, hidden_size: 2048, num_hidden_layers: 40, max_position_embeddings: 32768,
   num_attention_heads: 16, num_key_value_heads: 2, head_dim: 256, linear_conv_kernel_dim: 4,
   linear_key_head_dim: 128, linear_value_head_dim: 128, linear_num_key_heads: 16,
   linear_num_value_heads: 32, moe_intermediate_size: 512, shared_expert_intermediate_size: 512,
   num_experts_per_tok: 8, num_experts: 256, partial_rotary_factor: 0.25,
   full_attention_interval: 4}
qwen3_5_text:
  {vocab_size: 248320, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 32768,
   intermediate_size: 12288, num_attention_heads: 16, num_key_value_heads: 4, head_dim: 256,
   linear_conv_kernel_dim: 4, linear_key_head_dim: 128, linear_value_head_dim: 128,
   linear_num_key_heads: 16, linear_num_value_heads: 32, partial_rotary_factor: 0.25,
   full_attention_interval: 4}
qwen3_moe:
  {vocab_size: 151936, hidden_size: 2048, num_hidden_layers: 24, max_position_embeddings: 32768,
   intermediate_size: 6144, num_attention_heads: 32, num_key_value_heads: 4, sliding_window: 4096,
   decoder_sparse_step: 1, moe_intermediate_size: 768, num_experts_per_tok: 8, num_experts: 128}
qwen3_next:
  {vocab_size: 151936, hidden_size: 2048, num_hidden_layers: 48, max_position_embeddings: 32768,
   intermediate_size: 5632, num_attention_heads: 16, num_key_value_heads: 2, head_dim: 256,
   linear_conv_kernel_dim: 4, linear_key_head_dim: 128, linear_value_head_dim: 128,
   linear_num_key_heads: 16, linear_num_value_heads: 32, decoder_sparse_step: 1,
   moe_intermediate_size: 512, shared_expert_intermediate_size: 512, num_experts_per_tok: 10,
   num_experts: 512, partial_rotary_factor: 0.25, full_attention_interval: 4}
qwen3_vl:
  {vision_config: {depth: 27, hidden_size: 1152, intermediate_size: 4304, patch_size: 16,
   spatial_merge_size: 2, temporal_patch_size: 2, out_hidden_size: 3584,
   num_position_embeddings: 2304, deepstack_visual_indexes: [8, 16, 24]}}
qwen3_vl_moe:
  {vision_config: {depth: 27, hidden_size: 1152, intermediate_size: 4304, patch_size: 16,
   spatial_merge_size: 2, temporal_patch_size: 2, out_hidden_size: 3584,
   num_position_embeddings: 2304, deepstack_visual_indexes: [8, 16, 24]}}
qwen3_vl_moe_text:
  {vocab_size: 151936, hidden_size: 2048, num_hidden_layers: 24, max_position_embeddings: 128000,
   intermediate_size: 5632, num_attention_heads: 16, num_key_value_heads: 16,
   tie_word_embeddings: true, decoder_sparse_step: 1, moe_intermediate_size: 1408,
   num_experts_per_tok: 4, num_experts: 60, rope_theta: 500000}
qwen3_vl_text:
  {vocab_size: 151936, hidden_size: 4096, num_hidden_layers: 32, max_position_embeddings: 128000,
   intermediate_size: 22016, num_attention_heads: 32, num_key_value_heads: 32, head_dim: 128,
   rope_theta: 500000}
seed_oss:
  {vocab_size: 155136, hidden_size: 4096, num_hidden_layers: 64, max_position_embeddings: 524288,
   intermediate_size: 27648, num_attention_heads: 80, num_key_value_heads: 8,
   attention_bias: true, head_dim: 128}
smollm3:
  {vocab_size: 128256, hidden_size: 2048, num_hidden_layers: 36, max_position_embeddings: 32768,
   intermediate_size: 11008, num_attention_heads: 16, num_key_value_heads: 4,
   no_rope_layer_interval: 4, tie_word_embeddings: true, rope_theta: 2000000}
stablelm:
  {vocab_size: 50304, hidden_size: 2560, num_hidden_layers: 32, max_position_embeddings: 4096,
   intermediate_size: 6912, num_attention_heads: 32, num_key_value_heads: 32,
   partial_rotary_factor: 0.25}
starcoder2:
  {vocab_size: 49152, hidden_size: 3072, num_hidden_layers: 30, max_position_embeddings: 4096,
   intermediate_size: 12288, num_attention_heads: 24, num_key_value_heads: 2, use_bias: true,
   tie_word_embeddings: true}
