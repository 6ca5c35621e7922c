"""Nemotron 4, and Nemotron-H, where each layer is Mamba 2, attention, an MLP or experts."""

from llmsize.sources.hf.builders import Architecture, grouped_attention, mlp, moe, stack
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.mamba import MAMBA2_GGUF_KEYS, MAMBA_ALIASES, mamba2_mixer
from llmsize.sources.hf.family import Family, Writer
from llmsize.sources.hf.gguf_keys import Converted, Gguf, GgufKeys, rows
from llmsize.sources.hf.rope import read_rope
from llmsize.sources.hf.writers import (
    Keys,
    find,
    first,
    head_keys,
    mlp_keys,
    moe_keys,
    state_space_keys,
)
from llmsize.specs.attention import Attention
from llmsize.specs.feedforward import Moe
from llmsize.specs.model import AnyPart, Model
from llmsize.specs.recurrent import Mamba2

_NEMOTRON_KINDS = {
    **dict.fromkeys(("M", "mamba", "linear_attention"), "mamba"),
    **dict.fromkeys(("*", "attention", "full_attention"), "attention"),
    **dict.fromkeys(("-", "mlp"), "mlp"),
    **dict.fromkeys(("E", "moe"), "moe"),
}
_LETTERS = {"mamba2": "M", "attention": "*", "mlp": "-", "moe": "E"}


def read_nemotron_h(config: Config) -> Architecture:
    """Each layer is a single part, and the list of layers alone says how many there are."""
    key = "layer_types" if config.raw("layer_types") else "hybrid_override_pattern"
    read = config.per_layer if config.has("num_hidden_layers") else config.schedule
    if not (kinds := read(key, _NEMOTRON_KINDS)):
        raise config.error(key, "is missing; add the order of the layers")
    blocks = {kind: (_nemotron_part(config, kind),) for kind in set(kinds)}
    return Architecture([blocks[kind] for kind in kinds])


def _nemotron_part(config: Config, kind: str) -> AnyPart:
    bias = config.flag("mlp_bias")
    match kind:
        case "mamba":
            heads, head_dim = config.size("mamba_num_heads"), config.size("mamba_head_dim")
            return mamba2_mixer(config, heads, head_dim, bias=config.flag("use_bias"))
        case "attention":
            return grouped_attention(config, bias=False, rope=None)
        case "mlp":
            return mlp(config, gated=False, bias=bias)
    return moe(
        config,
        gated=False,
        shared_width=config.count("moe_shared_expert_intermediate_size"),
        shared_bias=bias,
        latent_dim=config.optional_size("moe_latent_size"),
    )


def read_nemotron(config: Config) -> Architecture:
    attention = grouped_attention(config, rope=read_rope(config, partial=True))
    feedforward = mlp(config, gated=False, bias=config.flag("mlp_bias"))
    return Architecture(stack(config, attention, feedforward), norm="layer")


def write_nemotron_h(model: Model) -> Keys:
    mixer = first(model, Mamba2)
    letters = (_LETTERS.get(model.blocks[name][0].key, "?") for name in model.layer_blocks)
    keys = (
        state_space_keys(mixer)
        | mlp_keys(model)
        | {
            "tie_word_embeddings": False,  # transformers never ties this type's head.
            "hybrid_override_pattern": "".join(letters),
            "mamba_num_heads": mixer.heads,
            "mamba_head_dim": mixer.head_dim,
            "mamba_n_groups": mixer.groups,
            "use_bias": bool(mixer.bias),
        }
    )
    if attention := find(model, Attention):
        keys |= head_keys(model, attention)
    if experts := find(model, Moe):
        keys |= moe_keys(model) | {
            "moe_shared_expert_intermediate_size": experts.shared_width,
            "moe_latent_size": experts.latent_dim,
        }
    return keys


def _gguf_layer_types(file: Converted) -> list[str]:
    kinds = ["mlp"] * file.layers
    for tensor, kind in (
        ("ssm_in", "mamba"),
        ("attn_output", "attention"),
        ("ffn_gate_inp", "moe"),
    ):
        for layer, is_there in enumerate(file.layers_with(tensor)):
            if is_there:
                kinds[layer] = kind
    return kinds


_GGUF_KEYS: GgufKeys = {
    **MAMBA2_GGUF_KEYS,
    "layer_types": _gguf_layer_types,
    "moe_shared_expert_intermediate_size": rows("ffn_up_shexp"),
    "moe_latent_size": lambda file: file.rows("ffn_latent_down") or None,
}


NEMOTRON_H = Family(
    types=("nemotron_h",),
    read=read_nemotron_h,
    writer=Writer(write_nemotron_h, "NemotronHForCausalLM"),
    aliases={
        **MAMBA_ALIASES,
        "mamba_d_state": ("ssm_state_size",),
        "mamba_ssm_dtype": ("mamba_ssm_cache_dtype",),
        "num_experts": ("n_routed_experts",),
        "head_dim": ("head_dim", "attention_head_dim"),
    },
    ignores=("mamba_expand", "mamba_dt_rank", "n_shared_experts", "partial_rotary_factor"),
    gguf=Gguf(("nemotron_h", "nemotron_h_moe"), _GGUF_KEYS),
    defaults={
        "vocab_size": 131_072,
        "hidden_size": 4096,
        "max_position_embeddings": 4096,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "intermediate_size": 21_504,
        "mamba_d_state": 128,
        "mamba_num_heads": 128,
        "mamba_head_dim": 64,
        "mamba_n_groups": 8,
        "mamba_d_conv": 4,
        "mamba_conv_bias": True,
        "num_experts": 8,
        "moe_intermediate_size": 7688,
        "moe_shared_expert_intermediate_size": 7688,
        "num_experts_per_tok": 2,
    },
)


NEMOTRON = Family(
    types=("nemotron",),
    read=read_nemotron,
    gguf=Gguf(("nemotron",)),
    defaults={
        "vocab_size": 256_000,
        "hidden_size": 6144,
        "num_hidden_layers": 32,
        "max_position_embeddings": 4096,
        "intermediate_size": 24_576,
        "num_attention_heads": 48,
        "partial_rotary_factor": 0.5,
    },
)
