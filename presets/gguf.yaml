# What llama.cpp's converter and llama-quantize (build 9222) do for some model types only.
# Names are a spec's `family`. Paths are llama.cpp's.

# Files from the converter, in every mix, agree with llmsize for these types.
confirmed: []

# The MTP layers are converted with the model (conversion/glm.py, deepseek.py, exaone.py, mimo.py).
keeps_mtp: [glm4_moe, glm4v_moe_text, glm_ocr_text, solar_open, glm_moe_dsa, deepseek_v32,
  exaone_moe, mimo_v2_flash]
# They have an embedding and a head of their own. GLM-4.5's do, though GLM-4.6's do not
# (github.com/ggml-org/llama.cpp/pull/16359).
mtp_has_tables: [glm4_moe, glm4v_moe_text, deepseek_v32]
# They are converted unless --no-mtp is given (conversion/qwen.py). llmsize leaves them out.
mtp_is_optional: [qwen3_5_text, qwen3_5_moe_text]

# MLA's kv_b stays one tensor (conversion/minicpm.py). Others split it (conversion/deepseek.py).
keeps_kv_up_whole: [minicpm3]
# The checkpoint's one matrix becomes q, k and v (conversion/internlm.py).
splits_qkv: [internlm2]
# The converter copies the experts, which are published in MXFP4 alone (conversion/gpt_oss.py).
has_mxfp4_experts: [gpt_oss]

# Each router has a value for each expert, which is a buffer and no parameter
# (FFN_EXP_PROBS_B in gguf-py/gguf/constants.py).
has_balance_bias: [afmoe, deepseek_v3, deepseek_v32, dots1, exaone_moe, glm4_moe, glm4_moe_lite,
  glm4v_moe_text, glm_moe_dsa, kimi_k2, kimi_linear, lfm2_moe, mimo_v2_flash, minimax_m2,
  nemotron_h, solar_open, step3p5]
# Each layer has one value that scales its output (conversion/gemma.py).
has_layer_scale: [gemma4_text, gemma4_unified_text]

# llama-quantize has rules of its own for LLM_ARCH_FALCON (src/llama-quant.cpp).
is_falcon: [falcon]
# The depth at which a model is LLM_TYPE_70B, whose values get more bits (src/models/).
layers_of_70b: {llama: 80, mistral: 80, qwen2: 80, nemotron-nas: 80, olmo: 80, jais2: 68}
# With a KV head for each head, it is LLM_TYPE_65B instead (src/models/llama.cpp).
has_65b: [llama, mistral]
