"""The parts and layer schedules that many families share."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from llmsize.sources.hf.config import Config
from llmsize.sources.hf.rope import read_rope, rope_for
from llmsize.specs.attention import Attention, LatentAttention
from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import AnyPart, Block, NormKind
from llmsize.specs.part import ExtraWeight

_IS_LOCAL = {"sliding_attention": True, "full_attention": False, "attention": False}
IS_SET = {1: True, 0: False}
IS_RECURRENT = {
    "linear_attention": True,
    "mamba": True,
    "conv": True,
    "full_attention": False,
    "attention": False,
    "indexed_attention": False,
    "deepseek_sparse_attention": False,
}


class Architecture(NamedTuple):
    """What an importer returns: each layer's parts, and the settings that differ from Llama's."""

    layers: Sequence[Block]
    norm: NormKind = "rms"
    learned_positions: bool = False
    position_offset: int = 0
    embedding_dim: int | None = None
    embedding_norm: bool = False
    final_norm: bool = True
    vocab_size: int | None = None
    """The embedding's rows, where they are not the config's `vocab_size`."""
    head_outputs: int | None = None
    head_bias: bool = False
    logit_softcap: float | None = None
    extra_weights: tuple[ExtraWeight, ...] = ()
    family: str | None = None
    """Where engines tell it from others of its `model_type`, the type that they know it by."""
    mtp_like_layer: int | None = None
    """The layer whose block an MTP layer repeats. With none, declared MTP layers are omitted."""
    notes: tuple[str, ...] = ()
    """Where the spec can only come near the model."""


def stack(config: Config, *columns: AnyPart | Sequence[AnyPart]) -> list[Block]:
    """The layers, from parts that all layers have and from lists with a part for each."""
    lists = [part if isinstance(part, Sequence) else [part] * config.layers for part in columns]
    return list(zip(*lists, strict=True))


def choose(flags: Iterable[object], if_true: AnyPart, if_false: AnyPart) -> list[AnyPart]:
    return [if_true if flag else if_false for flag in flags]


def grouped_attention(config: Config, **traits: Any) -> Attention:
    """Attention with Llama's keys. `traits` are fields that the family sets in its own way."""
    if "kv_heads" not in traits:
        traits["kv_heads"] = config.optional_size("num_key_value_heads")
    if "head_dim" not in traits:
        traits["head_dim"] = config.optional_size("head_dim")
    if "bias" not in traits:
        traits["bias"] = config.flag("attention_bias")
    if "rope" not in traits:
        traits["rope"] = read_rope(config)
    return Attention(heads=config.size("num_attention_heads"), **traits)


def multi_head_attention(config: Config, **traits: Any) -> Attention:
    """For families with no keys for KV heads or head size."""
    return Attention(heads=config.size("num_attention_heads"), **traits)


def latent_attention(config: Config, **traits: Any) -> LatentAttention:
    if "rope" not in traits:
        traits["rope"] = read_rope(config)
    heads = config.size("num_attention_heads")
    return LatentAttention(
        heads=heads,
        q_rank=config.optional_size("q_lora_rank"),
        kv_rank=config.size("kv_lora_rank"),
        nope_dim=config.count("qk_nope_head_dim"),
        rope_dim=config.count("qk_rope_head_dim"),
        v_dim=config.optional_size("v_head_dim") or max(1, config.hidden_size // heads),
        bias=config.flag("attention_bias"),
        **traits,
    )


def mlp(config: Config, width_key: str = "intermediate_size", **traits: Any) -> Mlp:
    return Mlp(width=config.size(width_key), **traits)


def moe(config: Config, width_key: str = "moe_intermediate_size", **traits: Any) -> Moe:
    return Moe(
        experts=config.size("num_experts"),
        top_k=config.size("num_experts_per_tok"),
        width=config.size(width_key),
        **traits,
    )


def moe_with_shared_experts(config: Config, **traits: Any) -> Moe:
    return with_shared_experts(moe(config, **traits), config.count("n_shared_experts"))


def with_shared_experts(routed: Moe, count: int = 1) -> Moe:
    """Shared experts that are as wide as the routed ones."""
    return routed.replace(shared_width=count * routed.width, shared_follows_width=count > 0)


def all_but_every(config: Config, period: int) -> list[bool]:
    """True for each layer, except the last of every `period`."""
    return [(layer + 1) % period != 0 for layer in range(config.layers)]


def local_layers(config: Config, otherwise: Sequence[bool]) -> Sequence[bool]:
    return config.per_layer("layer_types", _IS_LOCAL) or otherwise


def windowed(config: Config, attention: Attention, **changes: object) -> Attention:
    return attention.replace(window=config.tokens("sliding_window"), **changes)


def rope_in_windows_only(
    config: Config, attention: Attention, usually_local: Sequence[bool]
) -> list[AnyPart]:
    """Global layers go without RoPE, unless the model has no window at all."""
    if not config.tokens("sliding_window"):
        return [attention] * config.layers
    local = local_layers(config, usually_local)
    return choose(local, windowed(config, attention), attention.replace(rope=None))


def windows_by_layer_type(
    config: Config, usually_local: Sequence[bool], *, partial: bool = False, **traits: Any
) -> list[Attention]:
    """Local and global layers that differ in their window and their RoPE alone."""
    full = grouped_attention(
        config, rope=rope_for(config, "full_attention", partial=partial), **traits
    )
    local = windowed(config, full, rope=rope_for(config, "sliding_attention", partial=partial))
    return [local if is_local else full for is_local in local_layers(config, usually_local)]


def sparse_layers(config: Config, leading_dense_key: str = "first_k_dense_replace") -> list[bool]:
    if listed := config.per_layer("mlp_layer_types", {"dense": False, "sparse": True}):
        return listed
    dense = config.count(leading_dense_key)
    return [layer >= dense for layer in range(config.layers)]


def rotating_layers(config: Config) -> list[bool]:
    """Despite its name, `no_rope_layers` has a 1 for each layer that does use RoPE."""
    listed = config.per_layer("no_rope_layers", IS_SET)
    return listed or all_but_every(config, config.size("no_rope_layer_interval"))


def plain_mlp(config: Config, width_key: str, **traits: Any) -> Mlp:
    """Four times the hidden size, unless the config says otherwise."""
    width = config.optional_size(width_key)
    return Mlp(width=width, expand=None if width else 4, gated=False, **traits)
