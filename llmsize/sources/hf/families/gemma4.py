"""Gemma 4: shared caches, an embedding for each layer, and experts beside the MLP."""

from functools import cache

from llmsize.sources.hf import towers
from llmsize.sources.hf.builders import (
    Architecture,
    all_but_every,
    grouped_attention,
    local_layers,
    mlp,
    moe,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.gemma import refuse_bidirectional, write_gemma3
from llmsize.sources.hf.families.gemma3n import PER_LAYER_GGUF_KEYS
from llmsize.sources.hf.family import Family, Wrapper, Writer
from llmsize.sources.hf.gguf_keys import Gguf, GgufKeys, has, two_ropes
from llmsize.sources.hf.rope import rope_for
from llmsize.sources.hf.writers import (
    Keys,
    each_layer,
    find,
    full_attention,
    head_keys,
    local_attention,
    moe_keys,
)
from llmsize.specs.attention import Attention
from llmsize.specs.feedforward import LayerEmbedding, Mlp, Moe
from llmsize.specs.model import Block, Model
from llmsize.specs.part import ExtraWeight


def read_gemma4(config: Config) -> Architecture:
    refuse_bidirectional(config)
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


def write_gemma4(model: Model) -> Keys:
    local, full = local_attention(model), full_attention(model)
    sharing = [part for part in each_layer(model, Attention) if part and part.shared_kv]
    embedding = find(model, LayerEmbedding)
    keys = (
        write_gemma3(model)
        | head_keys(model, local)
        | {
            "global_head_dim": head_keys(model, full)["head_dim"],
            "num_global_key_value_heads": head_keys(model, full)["num_key_value_heads"],
            "attention_k_eq_v": full.keys_as_values,
            "num_kv_shared_layers": len(sharing),
            "use_double_wide_mlp": len(set(each_layer(model, Mlp))) > 1,
            "hidden_size_per_layer_input": embedding.width if embedding else 0,
            "vocab_size_per_layer_input": (embedding and embedding.vocab_size) or model.vocab_size,
        }
    )
    return keys | (moe_keys(model) | {"enable_moe_block": True} if find(model, Moe) else {})


_GGUF_KEYS: GgufKeys = {
    **PER_LAYER_GGUF_KEYS,
    "head_dim": "attention.key_length_swa",
    "global_head_dim": "attention.key_length",
    "attention_k_eq_v": lambda file: file.layers_with("attn_k") != file.layers_with("attn_v"),
    "rope_parameters": two_ropes,
    "enable_moe_block": has("ffn_gate_inp"),
}


GEMMA4_TEXT = Family(
    types=("gemma4_text",),
    read=read_gemma4,
    writer=Writer(write_gemma4, "Gemma4ForCausalLM"),
    aliases={"num_experts_per_tok": ("top_k_experts",)},
    # Each of these waits on a switch, and a saved config has them whether it is on or not.
    ignores=(
        *("num_experts", "num_experts_per_tok", "moe_intermediate_size"),
        *("num_global_key_value_heads", "use_double_wide_mlp"),
    ),
    gguf=Gguf(("gemma4",), _GGUF_KEYS, parameters_per_element={"layer_output_scale": 0}),
    defaults={
        "vocab_size": 262_144,
        "hidden_size": 2304,
        "num_hidden_layers": 30,
        "max_position_embeddings": 131_072,
        "intermediate_size": 9216,
        "num_attention_heads": 8,
        "num_key_value_heads": 4,
        "head_dim": 256,
        "tie_word_embeddings": True,
        "sliding_window": 512,
        "vocab_size_per_layer_input": 262_144,
        "hidden_size_per_layer_input": 256,
        "global_head_dim": 512,
        "rope_parameters": {
            "sliding_attention": {"rope_theta": 10_000},
            "full_attention": {
                "rope_type": "proportional",
                "partial_rotary_factor": 0.25,
                "rope_theta": 1_000_000,
            },
        },
    },
)


GEMMA4 = Wrapper(
    types=("gemma4",),
    text=GEMMA4_TEXT,
    tower=towers.gemma4,
    defaults={
        "tie_word_embeddings": True,
        "vision_config": {
            "hidden_size": 768,
            "intermediate_size": 3072,
            "num_hidden_layers": 16,
            "num_attention_heads": 12,
            "num_key_value_heads": 12,
            "head_dim": 64,
            "patch_size": 16,
            "position_embedding_size": 10_240,
        },
    },
)


GEMMA4_UNIFIED_TEXT = Family(
    types=("gemma4_unified_text",),
    read=read_gemma4,
    aliases=GEMMA4_TEXT.aliases,
    ignores=GEMMA4_TEXT.ignores,
    defaults={
        **GEMMA4_TEXT.defaults,
        "max_position_embeddings": 262_144,
        "sliding_window": 1024,
        "hidden_size_per_layer_input": 0,
    },
)
