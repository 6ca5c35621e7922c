"""GGUF metadata restated as a Hugging Face config, so that the same importers read both."""

from typing import Any

from llmsize.errors import LlmsizeError, Problem, quoted
from llmsize.sources.gguf.header import Header
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.registry import GGUF_FAMILIES

METADATA_KEYS = {
    "max_position_embeddings": "context_length",
    "head_dim": "attention.key_length",
    "rope_theta": "rope.freq_base",
    "rope_local_base_freq": "rope.freq_base_swa",
    "num_experts": "expert_count",
    "num_experts_per_tok": "expert_used_count",
    "moe_intermediate_size": "expert_feed_forward_length",
    "shared_expert_intermediate_size": "expert_shared_feed_forward_length",
    "n_shared_experts": "expert_shared_count",
    "first_k_dense_replace": "leading_dense_block_count",
    "kv_lora_rank": "attention.kv_lora_rank",
    "conv_L_cache": "shortconv.l_cache",
    "full_attention_interval": "full_attention_interval",
    "linear_conv_kernel_dim": "ssm.conv_kernel",
    "linear_key_head_dim": "ssm.state_size",
    "linear_value_head_dim": "ssm.state_size",
    "linear_num_key_heads": "ssm.group_count",
    "linear_num_value_heads": "ssm.time_step_rank",
}


def architecture_settings(header: Header) -> tuple[str, Config]:
    """The model type, and the metadata under the architecture's name."""
    name = header.metadata.get("general.architecture")
    if not isinstance(name, str) or name not in GGUF_FAMILIES:
        message = f"{quoted(name)} is not read from GGUF; give the original model's config.json"
        raise LlmsizeError(Problem("unsupported", message, ("general.architecture",)))
    own = {
        key.removeprefix(f"{name}."): value
        for key, value in header.metadata.items()
        if key.startswith(f"{name}.")
    }
    settings, model_type = Config(own, path=(name,)), GGUF_FAMILIES[name].types[0]
    if model_type == "llama" and settings.count("expert_count"):
        model_type = "mixtral"
    if model_type == "olmo2" and settings.count("attention.sliding_window"):
        model_type = "olmo3"
    return model_type, settings


def as_config(header: Header, model_type: str, settings: Config) -> dict[str, Any]:
    """All but the head counts and MLP width, which may differ from layer to layer."""

    def has(suffix: str) -> bool:
        return any(name.endswith(suffix) for name in header.tensors)

    config = {
        key: settings.raw(source) for key, source in METADATA_KEYS.items() if settings.has(source)
    }
    config |= {
        "model_type": model_type,
        "dtype": "fp16",
        "vocab_size": _vocab_size(header, settings),
        "hidden_size": settings.size("embedding_length"),
        "num_hidden_layers": settings.size("block_count") - settings.count("nextn_predict_layers"),
        "sliding_window": settings.tokens("attention.sliding_window"),
        "q_lora_rank": settings.count("attention.q_lora_rank") or None,
        "tie_word_embeddings": "output.weight" not in header.tensors,
        "attention_bias": has("attn_q.bias"),
        "mlp_bias": has("ffn_up.bias"),
        "use_qk_norm": has("attn_q_norm.weight"),
        "block_auto_adjust_ff_dim": False,
    }
    if settings.has("attention.kv_lora_rank"):
        config |= _latent_sizes(settings)
    elif dims := settings.count("rope.dimension_count"):
        config["partial_rotary_factor"] = min(1, dims / _head_size(settings))
    if settings.text("rope.scaling.type") in ("linear", "yarn"):
        config["rope_scaling"] = {
            "rope_type": settings.text("rope.scaling.type"),
            "factor": settings.number("rope.scaling.factor"),
            "original_max_position_embeddings": settings.raw(
                "rope.scaling.original_context_length"
            ),
        }
    return config


def _vocab_size(header: Header, settings: Config) -> int:
    if embedding := header.tensors.get("token_embd.weight"):
        return embedding.shape[-1]
    tokens = header.metadata.get("tokenizer.ggml.tokens")
    return len(tokens) if isinstance(tokens, range) else settings.size("vocab_size")


def _latent_sizes(settings: Config) -> dict[str, int]:
    """Newer files keep the head sizes under `_mla`, and the latent's under the plain keys."""
    suffix = "_mla" if settings.has("attention.key_length_mla") else ""
    rope_dim = settings.size("rope.dimension_count")
    return {
        "qk_rope_head_dim": rope_dim,
        "qk_nope_head_dim": settings.size(f"attention.key_length{suffix}") - rope_dim,
        "v_head_dim": settings.size(f"attention.value_length{suffix}"),
    }


def _head_size(settings: Config) -> float:
    if size := settings.count("attention.key_length"):
        return size
    if isinstance(settings.raw("attention.head_count"), list):  # Such models rotate whole heads.
        return 1
    return settings.size("embedding_length") / settings.size("attention.head_count")
