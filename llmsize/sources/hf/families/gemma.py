"""Gemma 1 to 4."""

from functools import cache

from llmsize.sources.hf.builders import (
    Architecture,
    all_but_every,
    choose,
    grouped_attention,
    local_layers,
    mlp,
    moe,
    stack,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.rope import rope_for
from llmsize.specs.attention import Attention
from llmsize.specs.feedforward import LayerEmbedding
from llmsize.specs.model import Block
from llmsize.specs.part import ExtraWeight


def gemma(config: Config) -> Architecture:
    _refuse_bidirectional(config)
    return Architecture(stack(config, grouped_attention(config), mlp(config)), norm="centered_rms")


def gemma2(config: Config) -> Architecture:
    softcap = config.number("attn_logit_softcapping")
    attention = grouped_attention(config, norms="both", softcap=softcap)
    return _interleaved(config, windowed(config, attention), attention, period=2)


def gemma3(config: Config) -> Architecture:
    rope = rope_for(config, "full_attention")
    full = grouped_attention(config, norms="both", qk_norm="head", rope=rope)
    local_rope = rope_for(config, "sliding_attention", "rope_local_base_freq")
    period = config.optional_size("sliding_window_pattern") or 6
    return _interleaved(config, windowed(config, full, rope=local_rope), full, period)


def _interleaved(config: Config, local: Attention, full: Attention, period: int) -> Architecture:
    _refuse_bidirectional(config)
    mixers = choose(local_layers(config, all_but_every(config, period)), local, full)
    return Architecture(
        stack(config, mixers, mlp(config, norms="both")),
        norm="centered_rms",
        logit_softcap=config.number("final_logit_softcapping"),
    )


def gemma4(config: Config) -> Architecture:
    _refuse_bidirectional(config)
    # The last layer is always global, whatever the list says.
    local = [*local_layers(config, all_but_every(config, 6))[:-1], False]
    first_shared = config.layers - config.count("num_kv_shared_layers")
    embedding_width = config.count("hidden_size_per_layer_input")
    sliding, full = _gemma4_attention(config, local)

    @cache
    def block(is_local: bool, shared_kv: bool) -> Block:
        attention = (sliding if is_local else full).replace(shared_kv=shared_kv)
        dense = mlp(config, norms="both")
        if shared_kv and config.flag("use_double_wide_mlp"):
            dense = dense.replace(width=2 * config.size("intermediate_size"))
        parts: Block = (attention, dense, *_gemma4_experts(config))
        if embedding_width:
            rows = config.size("vocab_size_per_layer_input")
            parts += (LayerEmbedding(width=embedding_width, vocab_size=rows, norms="after"),)
        return parts

    shared_norm = ExtraWeight(
        name="layer_input_norm", shape=(embedding_width or 1,), component="norm"
    )
    return Architecture(
        [block(is_local, layer >= first_shared) for layer, is_local in enumerate(local)],
        logit_softcap=config.number("final_logit_softcapping"),
        extra_weights=(shared_norm,) if embedding_width else (),
    )


def _gemma4_attention(config: Config, local: list[bool]) -> tuple[Attention, Attention]:
    base = grouped_attention(config, norms="both", qk_norm="head", rope=None)
    sliding = windowed(config, base, rope=rope_for(config, "sliding_attention"))
    keys_as_values = config.flag("attention_k_eq_v")
    if config.has("per_layer_config"):
        sizes = _global_layer_sizes(config, local)
        head_dim = sizes.optional_size("head_dim") or base.head_dim
        kv_heads = sizes.optional_size("num_key_value_heads")
    else:
        head_dim = config.size("global_head_dim")
        kv_heads = config.optional_size("num_global_key_value_heads") if keys_as_values else None
    return sliding, base.replace(
        head_dim=head_dim,
        kv_heads=kv_heads or base.kv_heads,
        keys_as_values=keys_as_values,
        rope=rope_for(config, "full_attention"),
    )


def _global_layer_sizes(config: Config, local: list[bool]) -> Config:
    """transformers saves the global layers' sizes once for each of them, keyed by its index."""
    table = config.section("per_layer_config")
    if not table.data:
        return table
    indices = {str(key).lstrip("0") or "0" for key in table.data}
    first = next(iter(table.data))
    alike = all(entry == table.data[first] for entry in table.data.values())
    if not alike or indices != {str(layer) for layer, is_local in enumerate(local) if not is_local}:
        raise config.unsupported("per_layer_config", "a shape that differs within a layer type")
    return table.section(first)


def _gemma4_experts(config: Config) -> Block:
    """They run beside the MLP, and one more norm follows the sum of the two."""
    if not config.flag("enable_moe_block"):
        return ()
    one_offs = (
        ExtraWeight(name="sum_norm", shape=("hidden_size",), component="norm"),
        ExtraWeight(name="router_scale", shape=("hidden_size",), component="router"),
        ExtraWeight(name="expert_scales", shape=("experts",), component="router"),
    )
    return (moe(config, norms="both", parallel=True, extra_weights=one_offs),)


def _refuse_bidirectional(config: Config) -> None:
    key = "use_bidirectional_attention"
    if config.raw(key) in (True, "all"):
        raise config.error(key, "makes this an encoder, not a decoder", "unsupported")
