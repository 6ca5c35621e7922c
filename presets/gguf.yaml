# What llama.cpp's converter and llama-quantize do for some model types only, as of build 9222.
# Names are a spec's `family`. Paths are llama.cpp's.

# In every mix, `llama-quantize --dry-run` on the converter's file agrees with llmsize to 1 KiB.
confirmed: [afmoe, apertus, arcee, bamba, bloom, chatglm, cohere, cohere2, deepseek_v2, deepseek_v3,
  dots1, ernie4_5, ernie4_5_moe, exaone, exaone4, falcon, falcon_h1, falcon_mamba, gemma, gemma2,
  gemma3_text, gemma4_text, gemma4_unified_text, glm, glm4, glm4_moe, glm4_moe_lite, glm4v_moe_text,
  glm4v_text, glm_moe_dsa, glm_ocr_text, gpt2, gpt_bigcode, gpt_neox, gpt_oss, granite, granitemoe,
  granitemoehybrid, granitemoeshared, hunyuan_v1_dense, hunyuan_v1_moe, internlm2, internlm3,
  iquestcoder, jais2, jamba, kimi_k2, kimi_linear, lfm2, lfm2_moe, llama, llama4_text, mamba,
  mamba2, minicpm3, minimax_m2, ministral3, mistral, mistral4, mixtral, nemotron, nemotron-nas,
  nemotron_h, olmo, olmo2, olmo3, olmoe, paddleocr_vl_text, phi, phi3, phimoe, qwen2,
  qwen2_5_vl_text, qwen2_moe, qwen2_vl_text, qwen3, qwen3_5_moe_text, qwen3_5_text, qwen3_moe,
  qwen3_next, qwen3_vl_moe_text, qwen3_vl_text, seed_oss, smollm3, solar_open, stablelm, starcoder2,
  youtu]

# The MTP layers are converted too (conversion/glm.py, deepseek.py, exaone.py, bailingmoe.py).
keeps_mtp: [glm4_moe, glm4v_moe_text, glm_ocr_text, solar_open, glm_moe_dsa, deepseek_v32,
  exaone_moe, bailing_moe]
# They may have an embedding and a head of their own. GLM-4.5's do, though GLM-4.6's do not
# (github.com/ggml-org/llama.cpp/pull/16359).
mtp_has_tables: [glm4_moe, glm4v_moe_text, deepseek_v32]
# They are converted unless --no-mtp is given (conversion/qwen.py). llmsize leaves them out.
mtp_is_optional: [qwen3_5_text, qwen3_5_moe_text]
# They are converted, though the config does not mention them (conversion/mimo.py).
has_undeclared_mtp: [mimo_v2, mimo_v2_flash]

# MLA's kv_b stays one tensor (conversion/minicpm.py). Others split it (conversion/deepseek.py).
keeps_kv_up_whole: [minicpm3]
# The checkpoint's one matrix becomes q, k and v (conversion/internlm.py).
splits_qkv: [internlm2]
# Its GGUF files hold the experts in MXFP4, as its checkpoints do (conversion/gpt_oss.py).
has_mxfp4_experts: [gpt_oss]

# Each router has a value for each expert, which is a buffer and no parameter
# (FFN_EXP_PROBS_B in gguf-py/gguf/constants.py).
has_balance_bias: [afmoe, deepseek_v3, deepseek_v32, dots1, exaone_moe, glm4_moe, glm4_moe_lite,
  glm4v_moe_text, glm_moe_dsa, kimi_k2, kimi_k3, kimi_linear, lfm2_moe, mimo_v2_flash,
  minimax_m2, nemotron_h, solar_open, step3p5]
# Each layer has one value that scales its output (conversion/gemma.py).
has_layer_scale: [gemma4_text, gemma4_unified_text]

# llama-quantize has rules of its own for LLM_ARCH_FALCON (src/llama-quant.cpp).
is_falcon: [falcon]
# The depth at which a model is LLM_TYPE_70B, whose values get more bits (src/models/).
layers_of_70b: {llama: 80, mistral: 80, ministral: 80, mixtral: 80, internlm3: 80, iquestcoder: 80,
  qwen2: 80, nemotron-nas: 80, olmo: 80, jais2: 68}
# With a KV head for each head, it is LLM_TYPE_65B instead (src/models/llama.cpp).
has_65b: [llama, mistral, ministral, mixtral, internlm3, iquestcoder]
