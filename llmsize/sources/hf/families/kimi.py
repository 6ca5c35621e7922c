"""Kimi Linear and K3, and the models that put a vision tower before DeepSeek V3's design."""

from functools import cache
from typing import Any

from llmsize.sources.hf import towers
from llmsize.sources.hf.builders import (
    IS_RECURRENT,
    Architecture,
    choose,
    latent_attention,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.deepseek import DEEPSEEK_V3, LATENT_GGUF_KEYS, dense_then_sparse
from llmsize.sources.hf.family import Family, Wrapper, Writer
from llmsize.sources.hf.gguf_keys import Gguf, GgufKeys, has, rows
from llmsize.sources.hf.writers import (
    Keys,
    dense_then_sparse_keys,
    each_layer,
    first,
    latent_keys,
    recurrent_layer_keys,
)
from llmsize.specs.feedforward import Moe
from llmsize.specs.model import AnyPart, Model
from llmsize.specs.part import ExtraWeight
from llmsize.specs.recurrent import Kda


def read_kimi_linear(config: Config) -> Architecture:
    """Kimi K3 shares this type. transformers ignores its added keys, so those follow vLLM."""
    if config.raw("dsa_config"):
        raise config.unsupported("dsa_config", "Kimi with sparse attention")
    linear = config.section("linear_attn_config")
    residuals = _attention_residuals(config)
    kda = kda_mixer(config, linear, full_rank_gate=linear.flag("use_full_rank_gate"))
    full = linear.indices("full_attn_layers") or range(5, config.layers + 1, 4)  # Counted from 1.
    recurrent = config.per_layer("layer_types", IS_RECURRENT) or [
        layer + 1 not in full for layer in range(config.layers)
    ]
    gate = config.flag("mla_use_output_gate") and "channel"
    mixers = choose(recurrent, kda, latent_attention(config, rope=None, gate=gate))
    latent_dim = config.optional_size("routed_expert_hidden_size")
    has_latent_norm = config.flag("latent_moe_use_norm")

    @cache
    def completed(part: AnyPart) -> AnyPart:
        extras = residuals
        if isinstance(part, Moe) and latent_dim:
            part = part.replace(latent_dim=latent_dim)
            if has_latent_norm:
                extras += (ExtraWeight(name="latent_norm", shape=(latent_dim,), component="norm"),)
        return part.replace(extra_weights=extras)

    layers = stack(config, mixers, dense_then_sparse(config))
    return Architecture(
        [tuple(map(completed, one)) for one in layers],
        extra_weights=residuals,
        family="kimi_k3" if residuals else None,
    )


def kda_mixer(config: Config, linear: Config, **traits: Any) -> Kda:
    """Its sizes are in `linear_attn_config`, or at the top under transformers' names."""
    return Kda(
        heads=linear.optional_size("num_heads") or config.size("linear_num_heads"),
        head_dim=linear.optional_size("head_dim") or config.size("linear_head_dim"),
        kernel=linear.optional_size("short_conv_kernel_size")
        or config.size("linear_conv_kernel_dim"),
        **traits,
    )


def _attention_residuals(config: Config) -> tuple[ExtraWeight, ...]:
    """Each part, and the head, weighs the outputs of earlier layers by one learned query."""
    if not config.count("attn_res_block_size"):
        return ()
    return (
        ExtraWeight(name="residual_norm", shape=("hidden_size",), component="norm"),
        ExtraWeight(name="residual_query", shape=(1, "hidden_size")),
    )


def write_kimi_linear(model: Model) -> Keys:
    kda = first(model, Kda)
    keys = latent_keys(model) | dense_then_sparse_keys(model) | recurrent_layer_keys(model, Kda)
    return keys | {
        "tie_word_embeddings": False,  # transformers never ties this type's head.
        "mlp_layer_types": ["sparse" if part else "dense" for part in each_layer(model, Moe)],
        "linear_num_heads": kda.heads,
        "linear_head_dim": kda.head_dim,
        "linear_conv_kernel_dim": kda.kernel,
    }


KDA_GGUF_KEYS: GgufKeys = {
    "linear_num_heads": rows("ssm_beta"),
    "linear_head_dim": "kda.head_dim",
    "linear_conv_kernel_dim": "ssm.conv_kernel",
}
_GGUF_KEYS: GgufKeys = {
    **LATENT_GGUF_KEYS,
    **KDA_GGUF_KEYS,
    "linear_attn_config": lambda file: {"use_full_rank_gate": not file.has("ssm_g_a")},
    "mla_use_output_gate": has("attn_gate"),
    "routed_expert_hidden_size": "expert_latent_length",
    "latent_moe_use_norm": has("ffn_routed_norm"),
    "attn_res_block_size": "attn_res.block_size",
}


KIMI_LINEAR = Family(
    types=("kimi_linear",),
    read=read_kimi_linear,
    writer=Writer(write_kimi_linear, "KimiLinearForCausalLM"),
    aliases={
        "num_experts_per_tok": ("num_experts_per_token",),
        "n_shared_experts": ("num_shared_experts",),
        "max_position_embeddings": ("model_max_length",),
    },
    gguf=Gguf(
        ("kimi-linear", "kimi-k3"),
        _GGUF_KEYS,
        parameters_per_element=dict.fromkeys(
            ("attn_res_score", "ffn_res_score", "output_res_score"), 2
        ),
    ),
    defaults={
        "vocab_size": 163_840,
        "hidden_size": 2304,
        "num_hidden_layers": 27,
        "max_position_embeddings": 1_048_576,
        "intermediate_size": 9216,
        "moe_intermediate_size": 1024,
        "num_attention_heads": 32,
        "n_shared_experts": 1,
        "kv_lora_rank": 512,
        "qk_rope_head_dim": 64,
        "v_head_dim": 128,
        "qk_nope_head_dim": 128,
        "num_experts_per_tok": 8,
        "num_experts": 256,
        "linear_head_dim": 128,
        "linear_num_heads": 32,
        "linear_conv_kernel_dim": 4,
        "first_k_dense_replace": 1,
    },
)


KIMI_K25 = Wrapper(
    types=("kimi_k25",),
    text=DEEPSEEK_V3,
    tower=towers.kimi_k25,
    text_decides_tying=True,
    defaults={
        "tie_word_embeddings": True,
        "vision_config": {
            "patch_size": 14,
            "pos_emb_height": 64,
            "pos_emb_width": 64,
            "num_hidden_layers": 27,
            "hidden_size": 1152,
            "intermediate_size": 4304,
            "merge_kernel_size": [2, 2],
        },
    },
)


KIMI_VL = Wrapper(types=("kimi_vl",), text=DEEPSEEK_V3, text_decides_tying=True)
