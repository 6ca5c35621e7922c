"""Mamba, and the hybrids that mix it or a short convolution with attention."""

from typing import Any

from llmsize.sources.hf.builders import (
    IS_RECURRENT,
    Architecture,
    choose,
    grouped_attention,
    mlp,
    moe,
    sparse_layers,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.rope import read_rope
from llmsize.specs.feedforward import Mlp
from llmsize.specs.model import AnyPart
from llmsize.specs.recurrent import Mamba, Mamba2, ShortConv
from llmsize.units import round_up

_NEMOTRON_KINDS = {
    **dict.fromkeys(("M", "mamba", "linear_attention"), "mamba"),
    **dict.fromkeys(("*", "attention", "full_attention"), "attention"),
    **dict.fromkeys(("-", "mlp"), "mlp"),
    **dict.fromkeys(("E", "moe"), "moe"),
}


def mamba(config: Config) -> Architecture:
    # Falcon-Mamba's `expand` is not the width that it builds, so a stated width comes first.
    width = config.optional_size("intermediate_size")
    mixer = _mamba(config, width, bias=config.flag("use_bias"))
    return Architecture(stack(config, mixer))


def mamba2(config: Config) -> Architecture:
    heads, head_dim = config.size("num_heads"), config.size("head_dim")
    return Architecture(
        stack(config, _mamba2(config, heads, head_dim, bias=config.flag("use_bias")))
    )


def jamba(config: Config) -> Architecture:
    def periodic(prefix: str) -> list[bool]:
        period, offset = config.size(f"{prefix}_period"), config.count(f"{prefix}_offset")
        return [layer % period == offset for layer in range(config.layers)]

    attention = grouped_attention(config, bias=False, rope=None)
    mixer = _mamba(config, None, bias=config.flag("mamba_proj_bias"), inner_norms=True)
    dense = mlp(config)
    experts = moe(config, "intermediate_size") if config.size("num_experts") > 1 else dense
    mixers = choose(periodic("attn_layer"), attention, mixer)
    return Architecture(stack(config, mixers, choose(periodic("expert_layer"), experts, dense)))


def bamba(config: Config) -> Architecture:
    attending = config.indices("attn_layer_indices") or ()
    attention = grouped_attention(config, rope=read_rope(config, partial=True))
    is_attention = (layer in attending for layer in range(config.layers))
    mixers = choose(is_attention, attention, _expanded_mamba2(config))
    return Architecture(stack(config, mixers, mlp(config, bias=config.flag("mlp_bias"))))


def falcon_h1(config: Config) -> Architecture:
    bias_in, bias_out = config.flag("mamba_proj_bias"), config.flag("projectors_bias")
    mixer = _expanded_mamba2(
        config,
        config.optional_size("mamba_d_ssm"),
        bias=bias_in if bias_in == bias_out else "in" if bias_in else "out",
        gated_norm=config.flag("mamba_rms_norm"),
        parallel=True,
        norms="none",
    )
    feedforward = mlp(config, bias=config.flag("mlp_bias"))
    return Architecture(stack(config, grouped_attention(config), mixer, feedforward))


def granitemoehybrid(config: Config) -> Architecture:
    rope = read_rope(config) if config.text("position_embedding_type") == "rope" else None
    recurrent = config.per_layer("layer_types", IS_RECURRENT) or [True] * config.layers
    mixers = choose(recurrent, _expanded_mamba2(config), grouped_attention(config, rope=rope))
    shared = "shared_intermediate_size"
    if not config.count("num_experts"):
        return Architecture(stack(config, mixers, mlp(config, shared, fused=True)))
    experts = moe(config, "intermediate_size", shared_width=config.count(shared))
    return Architecture(stack(config, mixers, experts))


def nemotron_h(config: Config) -> Architecture:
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
            return _mamba2(config, heads, head_dim, bias=config.flag("use_bias"))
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


def lfm2(config: Config) -> Architecture:
    width = config.optional_size("block_ff_dim") or config.size("intermediate_size")
    if config.flag("block_auto_adjust_ff_dim"):
        width = 2 * width // 3
        if multiplier := config.number("block_ffn_dim_multiplier"):
            width = round_up(int(multiplier * width), config.size("block_multiple_of"))
    return Architecture(stack(config, _lfm2_mixers(config), Mlp(width=width)))


def lfm2_moe(config: Config) -> Architecture:
    feedforward = choose(sparse_layers(config, "num_dense_layers"), moe(config), mlp(config))
    return Architecture(stack(config, _lfm2_mixers(config), feedforward))


def _lfm2_mixers(config: Config) -> list[AnyPart]:
    recurrent = config.per_layer("layer_types", IS_RECURRENT)
    if not recurrent:
        full = config.indices("full_attn_idxs")
        recurrent = [full is not None and layer not in full for layer in range(config.layers)]
    convolution = ShortConv(kernel=config.size("conv_L_cache"), bias=config.flag("conv_bias"))
    return choose(recurrent, convolution, grouped_attention(config, bias=False, qk_norm="head"))


def _mamba(config: Config, width: int | None, **traits: Any) -> Mamba:
    return Mamba(
        state=config.size("mamba_d_state"),
        width=width,
        expand=2 if width else config.size("mamba_expand"),
        kernel=config.size("mamba_d_conv"),
        dt_rank=_size_unless_auto(config, "mamba_dt_rank"),
        conv_bias=config.flag("mamba_conv_bias"),
        **traits,
    )


def _mamba2(config: Config, heads: int, head_dim: int, **traits: Any) -> Mamba2:
    return Mamba2(
        heads=heads,
        head_dim=head_dim,
        state=config.size("mamba_d_state"),
        groups=config.size("mamba_n_groups"),
        kernel=config.size("mamba_d_conv"),
        conv_bias=config.flag("mamba_conv_bias"),
        **traits,
    )


def _expanded_mamba2(config: Config, width: int | None = None, **traits: Any) -> Mamba2:
    heads = config.size("mamba_n_heads")
    width = width or config.size("mamba_expand") * config.hidden_size
    head_dim = _size_unless_auto(config, "mamba_d_head") or width // heads
    if heads * head_dim != width:
        message = f"{heads} heads of {head_dim} are not the mixer's {width} channels; change one"
        raise config.error("mamba_n_heads", message, "head-size")
    return _mamba2(config, heads, head_dim, **{"bias": config.flag("mamba_proj_bias")} | traits)


def _size_unless_auto(config: Config, key: str) -> int | None:
    return None if config.raw(key) == "auto" else config.optional_size(key)
