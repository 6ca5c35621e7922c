"""GPT-NeoX's YAML, as megatron/model/transformer.py builds it (commit ea7aefd)."""

from collections.abc import Iterator, Mapping
from typing import Any

from llmsize.errors import quoted
from llmsize.sources.hf.builders import Architecture, multi_head_attention, stack
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.rope import read_rope
from llmsize.sources.trainers.shape import (
    ShapeFormat,
    StatedShape,
    stated_vocabulary,
    unreadable_form,
)
from llmsize.specs.feedforward import Mlp
from llmsize.specs.model import NormKind
from llmsize.units import round_up

_MARKS = frozenset({"num_layers", "hidden_size", "num_attention_heads"})
_OWN_KEYS = {
    "pipe_parallel_size",
    "model_parallel_size",
    "pos_emb",
    "no_weight_tying",
    "seq_length",
}
# Megatron-LM's arguments have the same three sizes, and other defaults.
_MEGATRON_KEYS = {"ffn_hidden_size", "tensor_model_parallel_size", "position_embedding_type"}

_OWN_NAMES = {
    "num_hidden_layers": "num_layers",
    "rope_theta": "rotary_emb_base",
    "partial_rotary_factor": "rotary_pct",
}
_DEFAULTS = {
    "activation": "gelu",
    "norm": "layernorm",
    "pos_emb": "learned",
    "tokenizer_type": "GPT2BPETokenizer",
    "use_bias_in_attn_linear": True,
    "use_bias_in_mlp": True,
}
_NORMS: Mapping[str | None, NormKind] = {
    **dict.fromkeys(("layernorm", "te_layernorm"), "layer"),
    **dict.fromkeys(("rmsnorm", "te_rmsnorm"), "rms"),
    "non_parametric_layernorm": "plain",
}
_POSITIONS = ("learned", "rotary", "alibi", "sinusoidal", "none")
_PLAIN_ACTIVATIONS = ("gelu", "relu", "softsign", "swish", "mish", "silu")
_GATED_ACTIVATIONS = ("geglu", "reglu", "bilinear", "swiglu", "glu")
_VOCABULARIES = {"gpt2bpetokenizer": 50_257, "hfgpt2tokenizer": 50_257, "charleveltokenizer": 512}
_OTHER_FORMS = {
    "use_qk_layernorm": "one norm for both queries and keys",
    "num_unique_layers": "layers that share their weights",
}
_USUAL_VOCAB_MULTIPLE = 128


def _recognises(data: Mapping[str, Any]) -> bool:
    keys = {str(key).replace("-", "_") for key in data}
    return keys >= _MARKS and bool(keys & _OWN_KEYS) and not keys & {*_MEGATRON_KEYS, "model_type"}


def _read(data: Mapping[str, Any]) -> StatedShape:
    # Each key may be written with hyphens.
    aliases: dict[str, tuple[str, ...]] = {str(key).replace("-", "_"): (key,) for key in data}
    aliases |= {ours: (theirs, theirs.replace("_", "-")) for ours, theirs in _OWN_NAMES.items()}
    config = Config(data, _DEFAULTS, aliases=aliases)
    _refuse_other_models(config)
    positions, width = config.text("pos_emb"), config.tokens("sliding_window_width")
    attention = multi_head_attention(
        config,
        kv_heads=config.optional_size("num_kv_heads"),
        bias=config.flag("use_bias_in_attn_linear"),
        window=width and width + 1,  # flash-attn counts the tokens before the query's own.
        fused=True,
        rope=read_rope(config, partial=True) if positions == "rotary" else None,
    )
    layers = stack(config, attention, _mlp(config))
    vocab_size, note = _vocabulary(config)
    architecture = Architecture(
        layers,
        norm=_NORMS[config.text("norm")],
        learned_positions=positions == "learned",
        notes=(note,) if note else (),
    )
    multiple = config.optional_size("make_vocab_size_divisible_by") or _USUAL_VOCAB_MULTIPLE
    settings = {
        "context": config.tokens("max_position_embeddings") or config.tokens("seq_length"),
        "tie_embeddings": not config.flag("no_weight_tying"),
    }
    multiple *= config.count("model_parallel_size") or 1
    return StatedShape(config, architecture, vocab_size, multiple, settings, _dtype(config))


def _mlp(config: Config) -> Mlp:
    expansion = config.number("expansion_factor") or 4
    width = config.optional_size("intermediate_size") or int(expansion * config.hidden_size)
    is_gated = config.text("activation") in _GATED_ACTIVATIONS
    if is_gated:  # Two thirds keeps the parameters of a plain MLP, and gate and up share those.
        width = int(width * 2 / 3) // 2
    return Mlp(
        width=round_up(width, config.optional_size("mlp_multiple_of") or 1),
        gated=is_gated,
        bias=config.flag("use_bias_in_mlp"),
        fused=is_gated,
        parallel=config.flag("gpt_j_residual"),
    )


def _vocabulary(config: Config) -> tuple[int | None, str | None]:
    """A file has no size of its own, unless a run or its author has put one in it."""
    if size := config.optional_size("padded_vocab_size"):
        return size, None
    # To ask for it where it is absent would make NeoX's own vocab_file look like a misspelling.
    if config.spelling("vocab_size") in config.data:
        return stated_vocabulary(config), None
    if not (size := _VOCABULARIES.get(config.text("tokenizer_type") or "")):
        return None, None
    tokenizer = config.raw("tokenizer_type")
    return size, f"The vocabulary is {tokenizer}'s {size:,}; for another, add --set vocab_size=N."


def _dtype(config: Config) -> str | None:
    enabled = (name for name in ("fp16", "bf16") if config.section(name).flag("enabled"))
    return config.text("precision") or next(enabled, None)


def _refuse_other_models(config: Config) -> None:
    for key, what in _other_forms(config):
        raise unreadable_form(config, key, f"a GPT-NeoX model with {what}")


def _other_forms(config: Config) -> Iterator[tuple[str, str]]:
    for kinds in config.listed("attention_config", _parse_kinds) or ():
        for kind in kinds:
            if kind not in ("global", "flash"):
                yield "attention_config", f"{quoted(kind)} layers"
    for key in ("moe_num_experts", "num_experts"):
        if config.count(key) > 1:
            yield key, "experts"
    if config.text("activation") not in (*_PLAIN_ACTIVATIONS, *_GATED_ACTIVATIONS):
        yield "activation", f"the activation {quoted(config.raw('activation'))}"
    if config.text("norm") not in _NORMS:
        yield "norm", f"the norm {quoted(config.raw('norm'))}"
    if config.text("pos_emb") not in _POSITIONS:
        yield "pos_emb", f"{quoted(config.raw('pos_emb'))} positions"
    yield from ((key, what) for key, what in _OTHER_FORMS.items() if config.raw(key))
    if config.text("train_impl") == "rm":
        yield "train_impl", "a reward head"


def _parse_kinds(value: object) -> list[object]:
    """One run of layers, or the kind of a single layer, as a run saves it."""
    match value:
        case [[*kinds], _]:
            return kinds
        case str():
            return [value]
    raise ValueError(f'expected runs such as [["flash"], 12], not {quoted(value)}')


NEOX = ShapeFormat("GPT-NeoX config", _MARKS, _recognises, _read)
