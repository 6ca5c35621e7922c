"""The keys that many families write alike. Each function here undoes one in builders.py."""

from collections.abc import Callable
from typing import Any, TypeVar

from llmsize.specs.attention import AnyAttention, Attention, Indexer, LatentAttention
from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import AnyPart, Model
from llmsize.specs.recurrent import Mamba, Mamba2
from llmsize.specs.rope import Scaling

Keys = dict[str, Any]
"""Of a config, under the names that importers ask for."""
PartType = TypeVar("PartType", bound=AnyPart)


class MissingPartError(LookupError):
    """The model lacks a part that every model of the family has."""


def each_layer(model: Model, kind: type[PartType]) -> list[PartType | None]:
    by_block = {
        name: next((part for part in block if isinstance(part, kind)), None)
        for name, block in model.blocks.items()
    }
    return [by_block[name] for name in model.layer_blocks]


def find(
    model: Model, kind: type[PartType], where: Callable[[PartType], object] = bool
) -> PartType | None:
    return next((part for part in each_layer(model, kind) if part and where(part)), None)


def first(
    model: Model, kind: type[PartType], preferring: Callable[[PartType], object] = bool
) -> PartType:
    if part := find(model, kind, preferring) or find(model, kind):
        return part
    raise MissingPartError(kind.key)


def local_attention(model: Model) -> Attention:
    return first(model, Attention, preferring=lambda part: part.window)


def full_attention(model: Model) -> Attention:
    return first(model, Attention, preferring=lambda part: not part.window)


def head_keys(model: Model, attention: Attention) -> Keys:
    # Not the spec's own derived sizes: `validate` would then have their faults on both sides.
    return {
        "num_attention_heads": attention.heads,
        "num_key_value_heads": attention.kv_heads or attention.heads,
        "head_dim": attention.head_dim or model.hidden_size // attention.heads,
        "attention_bias": bool(attention.bias),
    }


def attention_keys(model: Model) -> Keys:
    attention = first(model, Attention, preferring=lambda part: part.rope)
    return head_keys(model, attention) | {"rope_parameters": rope_keys(model, attention)}


def window_keys(model: Model) -> Keys:
    windows = [part and part.window for part in each_layer(model, Attention)]
    return {
        "sliding_window": local_attention(model).window,
        "layer_types": ["sliding_attention" if one else "full_attention" for one in windows],
    }


def rope_by_layer_type(model: Model, local: Attention, full: Attention) -> Keys:
    ropes = {"sliding_attention": rope_keys(model, local), "full_attention": rope_keys(model, full)}
    return {"rope_parameters": ropes}


def recurrent_layer_keys(model: Model, kind: type[AnyPart]) -> Keys:
    layers = each_layer(model, kind)
    return {"layer_types": ["linear_attention" if part else "full_attention" for part in layers]}


def latent_keys(model: Model) -> Keys:
    attention = first(model, LatentAttention)
    return {
        "num_attention_heads": attention.heads,
        "num_key_value_heads": attention.heads,
        "q_lora_rank": attention.q_rank,
        "kv_lora_rank": attention.kv_rank,
        "qk_nope_head_dim": attention.nope_dim,
        "qk_rope_head_dim": attention.rope_dim,
        "v_head_dim": attention.v_dim,
        "attention_bias": attention.bias,
    } | ({"rope_parameters": rope_keys(model, attention)} if attention.rope else {})


def indexer_keys(indexer: Indexer | None, top_k: int | None) -> Keys:
    if not indexer:
        raise MissingPartError("indexer")
    return {"index_n_heads": indexer.heads, "index_head_dim": indexer.head_dim, "index_topk": top_k}


def mlp_keys(model: Model, width_key: str = "intermediate_size") -> Keys:
    """Empty where every layer is sparse."""
    if not (mlp := find(model, Mlp)):
        return {}
    return {width_key: mlp.width or mlp.inner_size(model.hidden_size), "mlp_bias": mlp.bias}


def moe_keys(model: Model, width_key: str = "moe_intermediate_size") -> Keys:
    moe = first(model, Moe)
    return {"num_experts": moe.experts, "num_experts_per_tok": moe.top_k, width_key: moe.width}


def dense_then_sparse_keys(model: Model) -> Keys:
    """DeepSeek's layout: some dense layers, and then routed experts beside shared ones."""
    keys = mlp_keys(model) | {"first_k_dense_replace": each_layer(model, Moe).count(None)}
    if moe := find(model, Moe):
        keys |= moe_keys(model) | {"n_shared_experts": moe.shared_width // moe.width}
    # A spec has no groups of experts, and one group suits any number of them.
    return keys | {"n_group": 1, "topk_group": 1}


def state_space_keys(mixer: Mamba | Mamba2) -> Keys:
    return {
        "mamba_d_state": mixer.state,
        "mamba_d_conv": mixer.kernel,
        "mamba_conv_bias": mixer.conv_bias,
    }


def rope_keys(model: Model, attention: AnyAttention) -> Keys:
    """The contents of `rope_parameters`."""
    if not (rope := attention.rope):
        raise MissingPartError("rope")
    keys: Keys = {"rope_type": "default", "rope_theta": float(rope.base)}
    head_size = attention.rotatable_size(model.hidden_size)
    keys["partial_rotary_factor"] = rope.dims / head_size if rope.dims else float(rope.fraction)
    if rope.scaling and rope.scaling.type != "ntk":  # No config has a name for that.
        keys |= _scaling_keys(rope.scaling)
    return keys | ({"rope_type": "proportional"} if rope.proportional else {})


def _scaling_keys(scaling: Scaling) -> Keys:
    keys: Keys = {"rope_type": scaling.type, "factor": float(scaling.factor)}
    if scaling.type in ("yarn", "llama3", "longrope"):
        keys["original_max_position_embeddings"] = scaling.original_context
    match scaling.type:
        case "yarn":
            keys |= {"beta_fast": float(scaling.beta_fast), "beta_slow": float(scaling.beta_slow)}
            keys["truncate"] = scaling.truncate
        case "llama3":
            keys["low_freq_factor"] = float(scaling.low_freq_factor)
            keys["high_freq_factor"] = float(scaling.high_freq_factor)
        case "longrope":
            keys["short_factor"] = list(scaling.short_factors)
            keys["long_factor"] = list(scaling.long_factors)
    return keys
