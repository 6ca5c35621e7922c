"""GPT-2, and the models that keep its learned positions and plain MLP."""

from llmsize.errors import quoted
from llmsize.sources.hf.builders import (
    Architecture,
    choose,
    mlp,
    multi_head_attention,
    plain_mlp,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family, Writer
from llmsize.sources.hf.gguf_keys import Gguf
from llmsize.sources.hf.writers import Keys, first, mlp_keys
from llmsize.specs.attention import Attention
from llmsize.specs.model import MAX_LAYERS, Model


def read_gpt2(config: Config) -> Architecture:
    return _with_learned_positions(config, kv_heads=None)


def read_gpt_bigcode(config: Config) -> Architecture:
    return _with_learned_positions(config, kv_heads=1 if config.flag("multi_query") else None)


def _with_learned_positions(config: Config, kv_heads: int | None) -> Architecture:
    if config.flag("add_cross_attention"):
        raise config.unsupported("add_cross_attention", "cross-attention")
    attention = multi_head_attention(config, kv_heads=kv_heads, bias=True, fused=True)
    layers = stack(config, attention, plain_mlp(config, "n_inner", bias=True))
    return Architecture(layers, norm="layer", learned_positions=True)


def read_opt(config: Config) -> Architecture:
    bias, pre_norm = config.flag("enable_bias"), config.flag("do_layer_norm_before")
    norms = "before" if pre_norm else "after"
    attention = multi_head_attention(config, bias=bias, norms=norms)
    embedding_dim = config.optional_size("word_embed_proj_dim")
    return Architecture(
        stack(config, attention, mlp(config, "ffn_dim", gated=False, bias=bias, norms=norms)),
        norm="layer" if config.flag("layer_norm_elementwise_affine") else "plain",
        learned_positions=True,
        position_offset=2,
        embedding_dim=None if embedding_dim == config.hidden_size else embedding_dim,
        final_norm=pre_norm and not config.flag("_remove_final_layer_norm"),
    )


def read_gpt_neo(config: Config) -> Architecture:
    attention = multi_head_attention(config, bias="out")
    local = attention.replace(window=config.tokens("window_size"))
    mixers = choose(_gpt_neo_local_layers(config), local, attention)
    layers = stack(config, mixers, plain_mlp(config, "intermediate_size", bias=True))
    return Architecture(layers, norm="layer", learned_positions=True)


def _gpt_neo_local_layers(config: Config) -> list[bool]:
    """`attention_types` has runs such as [["global", "local"], 12]."""
    key = "attention_types"
    local = [one for run in config.listed(key, _parse_run) or () for one in run]
    if len(local) != config.layers:
        message = f"gives {len(local)} layers, and the model has {config.layers}; make them agree"
        raise config.error(key, message, "layer-list")
    return local


def _parse_run(value: object) -> list[bool]:
    match value:
        case [[*kinds], int(times)] if all(kind in ("global", "local") for kind in kinds):
            if len(kinds) * times <= MAX_LAYERS:
                return [kind == "local" for kind in kinds] * times
    raise ValueError(f'expected runs such as [["global", "local"], 12], not {quoted(value)}')


def write_gpt2(model: Model) -> Keys:
    return mlp_keys(model, "n_inner") | {"num_attention_heads": first(model, Attention).heads}


GPT2 = Family(
    types=("gpt2",),
    read=read_gpt2,
    writer=Writer(write_gpt2, "GPT2LMHeadModel"),
    aliases={
        "hidden_size": ("n_embd",),
        "num_hidden_layers": ("n_layer",),
        "num_attention_heads": ("n_head",),
        "max_position_embeddings": ("n_positions",),
    },
    gguf=Gguf(("gpt2",), {"n_inner": "feed_forward_length"}),
    defaults={
        "vocab_size": 50_257,
        "hidden_size": 768,
        "num_hidden_layers": 12,
        "max_position_embeddings": 1024,
        "num_attention_heads": 12,
        "tie_word_embeddings": True,
    },
)


GPT_BIGCODE = Family(
    types=("gpt_bigcode",),
    read=read_gpt_bigcode,
    aliases=GPT2.aliases,
    gguf=Gguf(
        ("starcoder",),
        {
            "n_inner": "feed_forward_length",
            "multi_query": lambda file: file.settings.count("attention.head_count_kv") == 1,
        },
    ),
    defaults={**GPT2.defaults, "multi_query": True},
)


OPT = Family(
    types=("opt",),
    read=read_opt,
    defaults={
        "vocab_size": 50_272,
        "hidden_size": 768,
        "num_hidden_layers": 12,
        "max_position_embeddings": 2048,
        "ffn_dim": 3072,
        "do_layer_norm_before": True,
        "num_attention_heads": 12,
        "enable_bias": True,
        "layer_norm_elementwise_affine": True,
        "tie_word_embeddings": True,
    },
)


GPT_NEO = Family(
    types=("gpt_neo",),
    read=read_gpt_neo,
    aliases={"num_attention_heads": ("num_heads",)},
    defaults={
        "vocab_size": 50_257,
        "hidden_size": 2048,
        "num_hidden_layers": 24,
        "max_position_embeddings": 2048,
        "num_attention_heads": 16,
        "tie_word_embeddings": True,
        "window_size": 256,
        "attention_types": [[["global", "local"], 12]],
    },
)
