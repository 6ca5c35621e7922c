# A small config of each kind of model that llama.cpp converts; tiny_configs.py reads it.
# Few sizes are a type's default, so a reader that falls back on defaults is found out.

# Each is set where the type's config has such a key.
sizes:
  {vocab_size: 320, hidden_size: 192, num_hidden_layers: 8, pad_token_id: 0,
   max_position_embeddings: 6000, num_attention_heads: 6, num_key_value_heads: 2, head_dim: 32,
   intermediate_size: 448, moe_intermediate_size: 96, num_experts: 5, num_local_experts: 5,
   n_routed_experts: 5, num_experts_per_tok: 3, n_shared_experts: 3,
   shared_expert_intermediate_size: 288, first_k_dense_replace: 2, num_dense_layers: 3, n_group: 1,
   topk_group: 1, conv_L_cache: 5, q_lora_rank: 64, kv_lora_rank: 96, qk_nope_head_dim: 24,
   qk_rope_head_dim: 8, index_n_heads: 3, index_head_dim: 16, index_topk: 80, v_head_dim: 32,
   mamba_d_state: 24, state_size: 24, mamba_d_conv: 3, conv_kernel: 3, mamba_n_heads: 12,
   mamba_n_groups: 2, n_groups: 2, mamba_expand: 2, linear_num_key_heads: 2,
   linear_num_value_heads: 4, linear_conv_kernel_dim: 3, linear_key_head_dim: 32,
   linear_value_head_dim: 16, hidden_size_per_layer_input: 32, vocab_size_per_layer_input: 320}

# Besides a config's own keys, a case may have:
#   class     the name in `architectures`, where the converter does not know transformers' own
#   repeated  lists that are repeated to give an entry for each layer
#   unset     sizes to leave out, such as a RoPE base that the converter would not write
#   built_as  for a type that transformers lacks, the changes that give a class with like tensors
#   edit      a function in tiny_configs.py, from that class's tensors to the type's own
#   wrapper   a multimodal type to build it in, where alone its tensors are saved under other names
# Many keys are here only because the converter asks for them.
cases:
  - apertus: {}
  - arcee: {}
  - cohere: {}
  - ernie4_5: {}
  - granite: {}
  - granitemoe: {}
  - hunyuan_v1_dense: {}
  - hy_v3: {}
  - internlm3: {}
  - jais2: {}
  - mixtral: {}
  - olmo: {}
  - olmo2: {}
  - olmoe: {}
  - qwen2: {}
  - qwen2_moe: {}
  - qwen3: {}
  - qwen3_moe: {}
  - qwen3_next: {}
  - qwen3_5_text: {}
  - qwen3_5_moe_text: {}
  - seed_oss: {}
  - smollm3: {}
  - llama: {rope_parameters: {rope_type: llama3, factor: 4.0, low_freq_factor: 1.0,
      high_freq_factor: 3.0, rope_theta: 70000.0, original_max_position_embeddings: 1500},
      original_max_position_embeddings: 1500, attention_bias: true}
  - llama: {rope_parameters: {rope_type: yarn, factor: 4.0, beta_fast: 16.0, rope_theta: 70000.0,
      original_max_position_embeddings: 1500}, tie_word_embeddings: true}
  - mistral: {sliding_window: null}
  - ministral3: {}
  - exaone: {class: ExaoneForCausalLM, activation_function: silu}
  - llama4_text: {intermediate_size_mlp: 256, interleave_moe_layer_step: 2}
  - bitnet: {tie_word_embeddings: true}
  - gemma: {unset: [rope_theta]}
  - gemma2: {sliding_window: 200, attn_logit_softcapping: 40.0, unset: [rope_theta]}
  - gemma3_text: {sliding_window: 200, rope_local_base_freq: 5000.0}
  - gemma3n_text: {sliding_window: 200, num_kv_shared_layers: 2, laurel_rank: 32}
  - gemma4_text: {sliding_window: 200, repeated: {layer_types: [sliding_attention, full_attention]},
      global_head_dim: 64, num_kv_shared_layers: 2, use_double_wide_mlp: true}
  - gemma4_text: {sliding_window: 200, global_head_dim: 64, hidden_size_per_layer_input: 0,
      enable_moe_block: true, top_k_experts: 3, attention_k_eq_v: true,
      num_global_key_value_heads: 1}
  - qwen2_vl_text: {class: Qwen2VLForConditionalGeneration}
  - gpt_oss: {sliding_window: 200}
  - gpt2: {n_ctx: 6000}
  - gpt_bigcode: {n_inner: 768, unset: [num_key_value_heads]}
  - gpt_neox: {rotary_pct: 0.5, use_parallel_residual: false, unset: [rope_theta]}
  - bloom: {max_position_embeddings: 192}
  - mpt: {class: MPTForCausalLM, max_seq_len: 6000, attn_config: {alibi: true, clip_qkv: null,
      alibi_bias_max: 8}}
  - falcon: {max_position_embeddings: 2048, new_decoder_architecture: true, num_kv_heads: 2,
      unset: [rope_theta]}
  - falcon: {max_position_embeddings: 2048, num_kv_heads: 1, unset: [rope_theta]}
  - phi: {partial_rotary_factor: 0.5, num_key_value_heads: 6, intermediate_size: 768,
      unset: [rope_theta]}
  - phi3: {original_max_position_embeddings: 1500, sliding_window: 200,
      rope_scaling: {type: longrope, short_factor: [1.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5,
      1.5, 1.5, 1.5, 1.5, 1.5, 1.5, 1.5], long_factor: [4.0, 4.0, 4.0, 4.0, 4.0, 4.0, 4.0, 4.0, 4.0,
      4.0, 4.0, 4.0, 4.0, 4.0, 4.0, 4.0]}}
  - phimoe: {class: PhiMoEForCausalLM, original_max_position_embeddings: 1500, lm_head_bias: true,
      attention_bias: true}
  - stablelm: {partial_rotary_factor: 0.5, use_qkv_bias: true, unset: [rope_theta]}
  - starcoder2: {}
  - nemotron: {partial_rotary_factor: 0.5}
  - cohere2: {sliding_window: 200, rotary_pct: 1.0}
  - cohere2_moe: {sliding_window: 200, repeated: {layer_types: [sliding_attention,
      sliding_attention, full_attention]}, first_k_dense_replace: 0}
  - olmo3: {sliding_window: 200, repeated: {layer_types: [sliding_attention, sliding_attention,
      full_attention]}}
  - exaone4: {sliding_window: 200, repeated: {layer_types: [sliding_attention, sliding_attention,
      full_attention]}}
  - exaone_moe: {sliding_window: 200, repeated: {layer_types: [sliding_attention, sliding_attention,
      full_attention]}, class: ExaoneMoEForCausalLM, num_shared_experts: 3}
  - afmoe: {sliding_window: 200, num_shared_experts: 3}
  - dots1: {sliding_window: null}
  - ernie4_5_moe: {moe_layer_start_index: 2, moe_layer_interval: 2}
  - hunyuan_v1_moe: {repeated: {moe_topk: [3], moe_intermediate_size: [448],
      num_shared_expert: [1]}}
  - glm: {partial_rotary_factor: 0.5, seq_length: 6000, unset: [rope_theta]}
  - glm4: {partial_rotary_factor: 0.5}
  - glm4_moe: {partial_rotary_factor: 0.5, head_dim: 64, num_nextn_predict_layers: 1,
      use_qk_norm: true}
  - minimax_m2: {rotary_dim: 16}
  - minimax_m3_vl_text: {class: MiniMaxM3SparseForCausalLM, repeated: {layer_types: [full_attention,
      minimax_m3_sparse]}, n_shared_experts: 1, dense_intermediate_size: 256,
      shared_intermediate_size: 448, index_block_size: 16, index_topk_blocks: 5, moe_layer_freq: [0,
      1, 1, 1, 1, 1, 1, 1], sparse_attention_config: {sparse_num_index_heads: 3,
      sparse_index_dim: 16, sparse_topk_blocks: 5, sparse_block_size: 16, sparse_local_block: 1,
      sparse_attention_freq: [0, 1, 0, 1, 0, 1, 0, 1]}, wrapper: minimax_m3_vl}
  - mimo_v2_flash: {hybrid_layer_pattern: [0, 1, 1, 1, 1, 0, 1, 1], swa_num_key_value_heads: 4,
      num_attention_heads: 8, v_head_dim: 16, swa_head_dim: 32, swa_v_head_dim: 16,
      swa_num_attention_heads: 8, layernorm_epsilon: 1.0e-05, partial_rotary_factor: 0.5,
      topk_method: noaux_tc, swa_rope_theta: 10000.0, sliding_window: 200}
  - step3p5: {class: Step3p5ForCausalLM, sliding_window: 200,
      repeated: {layer_types: [sliding_attention, sliding_attention, full_attention]},
      num_attention_groups: 2, moe_num_experts: 5, moe_top_k: 3, share_expert_dim: 160,
      partial_rotary_factors: [1.0, 1.0, 0.5, 1.0, 1.0, 0.5, 1.0, 1.0],
      attention_other_setting: {num_attention_heads: 8, num_attention_groups: 2},
      rope_theta: 70000.0, rope_scaling: {rope_type: llama3, factor: 2.0, low_freq_factor: 1.0,
      high_freq_factor: 8.0, original_max_position_embeddings: 1500}}
  - laguna: {sliding_window: 200, repeated: {layer_types: [full_attention, sliding_attention,
      sliding_attention, sliding_attention], num_attention_heads_per_layer: [6, 8, 8, 8]}}
  - beam: {sliding_window: 200, repeated: {layer_types: [sliding_attention, sliding_attention,
      full_attention]}}
  - granite_swa: {sliding_window: 200, repeated: {layer_types: [sliding_attention,
      sliding_attention, full_attention]}}
  - granitemoe_swa: {sliding_window: 200, repeated: {layer_types: [sliding_attention,
      sliding_attention, full_attention]}}
  - kolibri1: {sliding_window: 200, repeated: {layer_types: [sliding_attention, sliding_attention,
      full_attention]}}
  - mellum: {sliding_window: 200, repeated: {layer_types: [sliding_attention, sliding_attention,
      full_attention]}}
  - flint: {sliding_window: 200, repeated: {layer_types: [sliding_attention, sliding_attention,
      full_attention]}, no_rope_layer_indices: [2, 5], router_expert_bias: true}
  - muse_glimmer_text: {sliding_window: 200, class: MuseGlimmerForConditionalGeneration}
  - granitemoeshared: {shared_intermediate_size: 160}
  - deepseek_v2: {num_key_value_heads: 6, q_lora_rank: null, unset: [head_dim]}
  - deepseek_v3: {num_key_value_heads: 6, rope_parameters: {rope_type: yarn, factor: 4.0,
      beta_fast: 16.0, rope_theta: 70000.0, original_max_position_embeddings: 1500},
      unset: [head_dim]}
  - deepseek_v32: {num_key_value_heads: 6, unset: [head_dim]}
  - glm_moe_dsa: {num_key_value_heads: 6, repeated: {indexer_types: [full, shared]},
      unset: [head_dim]}
  - glm5_next_text: {num_key_value_heads: 6, class: Glm5NextForConditionalGeneration,
      qk_rope_head_dim: 0, mla_use_nope: true, first_k_dense_replace: 3, index_kpool: 4, hc_mult: 3,
      linear_attn_config: {num_heads: 6, head_dim: 16, short_conv_kernel_size: 3},
      unset: [head_dim]}
  - hy_v4: {num_key_value_heads: 6, hc_mult: 3, unset: [head_dim]}
  - deepseek_v4: {sliding_window: 200, num_key_value_heads: 1, compress_ratios: [0, 0, 4, 128, 4,
      128, 4, 0], num_hash_layers: 1, o_groups: 2, o_lora_rank: 32, hc_mult: 3, qk_rope_head_dim: 8,
      n_shared_experts: 1}
  - mistral4: {num_key_value_heads: 6, class: Mistral3ForConditionalGeneration, unset: [head_dim]}
  - youtu: {num_key_value_heads: 6, unset: [head_dim]}
  - minicpm3: {num_key_value_heads: 6, unset: [head_dim, rope_theta]}
  - kimi_linear: {num_key_value_heads: 6, num_experts_per_token: 3, first_k_dense_replace: 1,
      q_lora_rank: null, linear_attn_config: {num_heads: 6, head_dim: 16, short_conv_kernel_size: 3,
      full_attn_layers: [4, 8], kda_layers: [1, 2, 3, 5, 6, 7]}, unset: [head_dim]}
  - mamba: {intermediate_size: 384, time_step_rank: 20}
  - falcon_mamba: {intermediate_size: 384, tie_word_embeddings: false}
  - mamba2: {num_heads: 12}
  - jamba: {attn_layer_period: 4, attn_layer_offset: 1, expert_layer_period: 3,
      expert_layer_offset: 2}
  - bamba: {attn_layer_indices: [2, 7], attn_rotary_emb: 16, mamba_d_head: 32}
  - falcon_h1: {head_dim: 64, mamba_d_ssm: 288, embedding_multiplier: 1.0, lm_head_multiplier: 1.0,
      ssm_multipliers: [1.0, 1.0, 1.0, 1.0, 1.0], mlp_multipliers: [1.0, 1.0],
      ssm_in_multiplier: 1.0, ssm_out_multiplier: 1.0, key_multiplier: 1.0,
      attention_in_multiplier: 1.0, attention_out_multiplier: 1.0, mamba_d_head: 24,
      mamba_rms_norm: true}
  - granitemoehybrid: {max_position_embeddings: 1048576, repeated: {layer_types: [mamba, mamba,
      attention]}, shared_intermediate_size: 160, mamba_d_head: 32}
  - granitemoehybrid: {max_position_embeddings: 1048576, repeated: {layer_types: [mamba,
      attention]}, shared_intermediate_size: 448, mamba_d_head: 32, num_local_experts: 0,
      num_experts_per_tok: 0}
  - nemotron_h: {max_position_embeddings: 1048576, mamba_num_heads: 12, mamba_head_dim: 16,
      ssm_state_size: 24, num_hidden_layers: 8, hybrid_override_pattern: MEM*EME*,
      routed_scaling_factor: 2.5, norm_topk_prob: true, moe_shared_expert_intermediate_size: 160,
      moe_latent_size: 64}
  - nemotron_h: {max_position_embeddings: 1048576, mamba_num_heads: 12, mamba_head_dim: 16,
      ssm_state_size: 24, num_hidden_layers: 8, hybrid_override_pattern: M-M*-M-*,
      unset: [num_experts_per_tok, n_routed_experts, moe_intermediate_size]}
  - qwen4_exp_text: {class: Qwen4ExpForCausalLM, partial_rotary_factor: 0.5,
      repeated: {layer_types: [linear_attention, full_attention]}, hc_count: 3, hc_lowrank: 32,
      indexer_n_heads: 3, indexer_kv_heads: 1, indexer_head_dim: 32, indexer_budget: 80,
      indexer_compress_ratio: 2, ple_layer_ids: []}
  - hunyuan_vl_text: {class: HunYuanVLForConditionalGeneration, head_dim: 32}
  - lfm2: {repeated: {layer_types: [conv, conv, full_attention]}, block_ff_dim: 448,
      block_auto_adjust_ff_dim: false}
  - lfm2_moe: {repeated: {layer_types: [conv, conv, full_attention]}}
  - lfm3: {sliding_window: 200}
  - kimi_linear: {q_lora_rank: 64, kv_lora_rank: 96, qk_nope_head_dim: 24, qk_rope_head_dim: 8,
      v_head_dim: 32, num_key_value_heads: 6, hidden_act: situ, num_experts: 5,
      num_experts_per_token: 3, num_shared_experts: 1, moe_intermediate_size: 96,
      first_k_dense_replace: 1, attn_res_block_size: 4, routed_expert_hidden_size: 64,
      latent_moe_use_norm: true, moe_renormalize: true, mla_use_nope: true,
      mla_use_output_gate: true, moe_router_activation_func: sigmoid, activation_situ_beta: 4.0,
      activation_situ_linear_beta: 25.0, class: KimiK3ForConditionalGeneration,
      linear_attn_config: {num_heads: 6, head_dim: 32, short_conv_kernel_size: 3,
      use_full_rank_gate: true, full_attn_layers: [4, 8], kda_layers: [1, 2, 3, 5, 6, 7]},
      built_as: {hidden_act: silu}, edit: as_kimi_k3}
  - qwen: {class: QWenLMHeadModel, num_key_value_heads: 6, built_as: {model_type: llama,
      intermediate_size: 224}, edit: with_fused_qkv}
  - minicpm: {class: MiniCPMForCausalLM, scale_emb: 12, scale_depth: 1.4, dim_model_base: 32,
      tie_word_embeddings: true, built_as: {model_type: llama}}
  - internlm2: {class: InternLM2ForCausalLM, bias: false, built_as: {model_type: llama}}
  - nemotron-nas: {class: DeciLMForCausalLM,
      repeated: {block_configs: [{attention: {n_heads_in_group: 3}, ffn: {ffn_mult: 4.0}}]},
      built_as: {model_type: llama, intermediate_size: 512}}
  - chatglm: {class: ChatGLMModel, seq_length: 6000, ffn_hidden_size: 448,
      multi_query_attention: true, multi_query_group_num: 2, rope_ratio: 7,
      layernorm_epsilon: 1.0e-05, built_as: {model_type: phi3}}
  - deepseek: {class: DeepseekForCausalLM, num_experts_per_tok: 3, moe_intermediate_size: 96,
      first_k_dense_replace: 2, n_routed_experts: 5, n_shared_experts: 3,
      built_as: {model_type: glm4_moe, num_nextn_predict_layers: 0}, edit: without_router_bias}
  - bailing_moe: {class: BailingMoeV2ForCausalLM, num_experts_per_tok: 3, moe_intermediate_size: 96,
      first_k_dense_replace: 2, partial_rotary_factor: 0.5, num_experts: 5, num_shared_experts: 3,
      use_qk_norm: true, routed_scaling_factor: 2.5, norm_topk_prob: true,
      built_as: {model_type: sarvam_moe, n_shared_experts: 3}}
