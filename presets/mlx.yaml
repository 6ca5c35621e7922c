# How mlx-lm uses memory. Paths are mlx-lm's, and benchmarks/mlx_lm_check.py compares with it.
# A triple is [central, low, high].

release: "0.32"
# `step` of each cache in models/cache.py.
cache_step_tokens: 256
# The defaults of --prefill-step-size and --kv-group-size, in server.py.
prefill_step_tokens: 2048
cache_group_size: 64
# `ssm_attn` (models/ssm.py) scans this many tokens at once.
scan_chunk_tokens: 256
# Metal's prefill attention holds no scores for these head sizes alone: `use_fallback`, in MLX's
# backend/metal/scaled_dot_product_attention.cpp.
fused_head_sizes: [64, 72, 80, 96, 128]

# Metal queues work ahead, so this many layers' tensors are alive at once. Set from peaks published
# for Macs: mlx-lm's BENCHMARKS.md, its pull requests 525 and 1781, and its issue 1480.
layers_in_flight: [3, 1.5, 4.5]
# The same peaks grow by one layer's attention scores, and by twice that for a latent (pull request
# 839). The range allows for a part of the next layer's.
score_copies: [1, 0.9, 1.5]
# A batch's cache is one array, which is copied when a sequence joins or leaves. At worst, all but
# one of the sequences are held twice. On the CPU, `BatchGenerator` held 1 of 2, and 2 of 4.
batch_copy_share: [1, 0.5, 1]
# Python, the tokenizer and Metal's own memory. A convention: no log stands behind it.
overhead_gib: [0.5, 0.2, 1.0]

families:
  # The files in models/, and MODEL_REMAPPING in utils.py. Its `olmo` is for an older format.
  model_types: [
    Klear, afm7, afmoe, apertus, baichuan_m1, bailing_hybrid, bailing_moe, bailing_moe_linear,
    bailing_moe_v3, bitnet, cache, cohere, cohere2, dbrx, deepseek, deepseek_v2, deepseek_v3,
    deepseek_v32, deepseek_v41, deepseek_v41_text, dots1, ernie4_5, ernie4_5_moe, exaone, exaone4,
    exaone_moe, falcon_h1, falcon_mamba, gear, gemma, gemma2, gemma3, gemma3_text, gemma3n,
    gemma4, gemma4_text, gemma4_unified, glm, glm4, glm4_moe, glm4_moe_lite, glm_moe_dsa, gpt2,
    gpt_bigcode, gpt_neox, gpt_oss, gptj, granite, granitemoe, granitemoehybrid, helium, hunyuan,
    hunyuan_v1_dense, internlm2, internlm3, iquestcoder, iquestloopcoder, jamba, joyai_llm_flash,
    kimi_k2, kimi_k25, kimi_k3, kimi_linear, kimi_vl, laguna, lfm2, lfm2-vl, lfm2_moe, lille-130m,
    llama, llama4, llama4_text, llava, longcat_flash, longcat_flash_ngram, mamba, mamba2, mellum,
    mimo, mimo_v2_flash, minicpm, minicpm3, minimax, minimax_m2, minimax_m3_vl, ministral3,
    mistral, mistral3, mistral4, mixtral, muse_glimmer, muse_spark, nanbeige, nanochat, nemotron,
    nemotron-nas, nemotron_h, olmo2, olmo3, olmo_hybrid, olmoe, openelm, phi, phi-msft, phi3,
    phi3small, phimoe, phixtral, pixtral, plamo, plamo2, plamo3, prism_hadamard_qwen35, qwen,
    qwen2, qwen2_5_vl, qwen2_moe, qwen2_vl, qwen3, qwen3_5, qwen3_5_moe, qwen3_moe, qwen3_next,
    qwen3_vl, qwen3_vl_moe, recurrent_gemma, rwkv7, seed_oss, smollm3, solar_open, spark2_5,
    stablelm, starcoder2, step3p5, talkie, telechat3, xverse, youtu_llm,
  ]
  # Language models that it has only inside a wrapper of the list above.
  wrapped: [
    gemma3n_text, gemma4_unified_text, minimax_m3_vl_text, muse_glimmer_text, qwen2_5_vl_text,
    qwen2_vl_text, qwen3_5_moe_text, qwen3_5_text, qwen3_vl_moe_text, qwen3_vl_text,
  ]
  # Their `make_cache` drops old tokens. Any other family is sized as caching them all.
  uses_windows: [
    afmoe, cohere2, exaone4, exaone_moe, gemma3_text, gemma3n_text, gemma4_text,
    gemma4_unified_text, gpt_oss, laguna, llama4_text, mellum, mimo_v2_flash, muse_glimmer_text,
    olmo3, step3p5,
  ]
  # They expand the latent before `update_and_fetch`.
  caches_whole_heads: [deepseek_v2, minicpm3]
  # Every layer has an indexer, which fills its cache's values with zeros (models/deepseek_v32.py).
  doubles_index: [deepseek_v32, glm_moe_dsa]
  # With --kv-bits, the first three fail in their own attention, and the last ignores it.
  no_quantized_cache: [gemma2, phi, stablelm, falcon_h1]
  # What a family's `quant_predicate` keeps in 8 bits, but for routers, which are under 0.1%.
  eight_bit_modules:
    granite: [self_attn.o_proj, mlp.down_proj, lm_head]
    granitemoe: [self_attn.o_proj, lm_head]
