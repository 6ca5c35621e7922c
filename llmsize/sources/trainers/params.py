"""The params.json of Meta's Llama code and of mistral-inference.

Mistral's newer keys are read as vLLM 0.35.0 reads them, in transformers_utils/configs/mistral.py.
"""

from collections.abc import Mapping
from typing import Any

from llmsize.errors import Problem
from llmsize.sources.hf.builders import (
    Architecture,
    choose,
    grouped_attention,
    latent_attention,
    stack,
    with_shared_experts,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.rope import rope_from
from llmsize.sources.hf.shaping_keys import SHAPING_KEYS
from llmsize.sources.trainers.shape import (
    ShapeFormat,
    StatedShape,
    stated_vocabulary,
    unreadable_form,
)
from llmsize.specs.expand import validated
from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import AnyPart
from llmsize.specs.quantization import Scheme
from llmsize.specs.rope import Rope, Scaling
from llmsize.units import parse_tokens, plural, round_up

_MARKS = frozenset({"dim", "n_layers"})
# All sorts of models have a `dim` and `n_layers`, so a file with other keys needs two of these.
_OWN_KEYS = frozenset(
    {"n_heads", "n_kv_heads", "vocab_size", "norm_eps", "multiple_of", "rope_theta", "head_dim"}
)
_ALIASES = {
    "hidden_size": ("dim",),
    "num_hidden_layers": ("n_layers",),
    "num_attention_heads": ("n_heads",),
    "num_key_value_heads": ("n_kv_heads",),
    "intermediate_size": ("hidden_dim",),
    "max_position_embeddings": ("max_seq_len",),
}
_OTHER_MODELS = {
    "moe_args": "Llama 4's params.json",
    "vision_num_cross_attention_layers": "a Llama with cross-attention",
    "dsa": "a Mistral with sparse attention",
    "inter_dim": "a config of DeepSeek's own inference code",
}
_TOWERS = {"vision_encoder": "vision", "multimodal": "multimodal"}
_QUANTIZATION_KEYS = ("quantization", "quantization_args", "quantization_config")
_SHAPE_NOTHING = {
    "norm_eps",
    "max_batch_size",
    "model_type",
    "llama_4_scaling",
    "dropout",
    "causal",
}
# `apply_scaling`, in Meta's models/llama3/model.py, has these built in.
_LLAMA3_SCALING = {"type": "llama3", "factor": 8, "original_context": 8192}
_TYING_NOTE = (
    "The file does not say whether the head is tied, so it is counted apart. Llama 3.2 1B and 3B "
    "tie it: add --set tie_embeddings=true."
)


def _recognises(data: Mapping[str, Any]) -> bool:
    """DistilBERT's config has these names too."""
    if not data.keys() >= _MARKS or "architectures" in data or isinstance(data["dim"], list):
        return False
    kind = data.get("model_type")
    has_only_sizes = data.keys() - {"hidden_dim"} == _MARKS | {"n_heads"}
    has_own_keys = len(data.keys() & _OWN_KEYS) > 1
    return kind == "mamba" or (kind in (None, "transformer") and (has_only_sizes or has_own_keys))


def _read(data: Mapping[str, Any]) -> StatedShape:
    config = Config(data, aliases=_ALIASES)
    if config.raw("model_type") == "mamba":
        raise unreadable_form(config, "model_type", "Codestral Mamba's params.json")
    for key, what in _OTHER_MODELS.items():
        if config.raw(key) not in (None, -1, 0, {}):
            raise unreadable_form(config, key, what)
    layers = stack(config, _mixers(config), _feedforward(config))
    settings: dict[str, Any] = {
        "context": config.tokens("max_position_embeddings"),
        "tie_embeddings": config.flag("tied_embeddings"),
        "omitted": [name for key, name in _TOWERS.items() if config.raw(key)],
    }
    if any(map(config.raw, _QUANTIZATION_KEYS)):
        settings["quantization"] = (Scheme(format="unknown", method="params.json's settings"),)
    may_be_tied = config.flag("use_scaled_rope") and not config.has("tied_embeddings")
    return StatedShape(
        config,
        Architecture(layers, notes=(_TYING_NOTE,) if may_be_tied else ()),
        stated_vocabulary(config),
        settings=settings,
        dtype=config.raw("dtype"),
        problems=_unread(config),
    )


def _mixers(config: Config) -> list[AnyPart]:
    rope = _rope(config)
    if config.raw("kv_lora_rank"):
        for key in ("num_key_value_heads", "head_dim"):  # A latent makes these idle.
            config.has(key)
        return [latent_attention(config, rope=rope)] * config.layers
    attention = grouped_attention(config, bias=False, rope=rope)
    # One window, or a pattern that repeats, in which null is a global layer.
    if isinstance(config.raw("sliding_window"), list):
        windows = config.listed("sliding_window", lambda span: span and parse_tokens(span))
    else:
        windows = [config.tokens("sliding_window")]
    period = [
        attention.replace(window=window or None) for window in (windows or [None])[: config.layers]
    ]
    return [period[layer % len(period)] for layer in range(config.layers)]


def _rope(config: Config) -> Rope:
    rope, yarn = rope_from(config, Config({})), config.section("yarn")
    if config.flag("use_scaled_rope"):
        return rope.replace(scaling=_LLAMA3_SCALING)
    if not yarn.data:
        return rope
    scaling = {
        "type": "yarn",
        "factor": yarn.number("factor"),
        "original_context": yarn.size("original_max_position_embeddings"),
        "beta_fast": yarn.number("beta") or 32,
        "beta_slow": yarn.number("alpha") or 1,
    }
    return rope.replace(scaling=validated(Scaling, scaling, yarn.path))


def _feedforward(config: Config) -> list[AnyPart]:
    dense, sparse = Mlp(width=_width(config)), config.section("moe")
    if not sparse.data:
        return [dense] * config.layers
    if sparse.count("route_every_n") > 1:
        raise sparse.unsupported("route_every_n", "a period other than 1")
    routed = Moe(
        experts=sparse.size("num_experts"),
        top_k=sparse.size("num_experts_per_tok"),
        width=sparse.optional_size("expert_hidden_dim") or _width(config),
    )
    experts = with_shared_experts(routed, sparse.count("num_shared_experts"))
    first_sparse = sparse.count("first_k_dense_replace")
    return choose((layer >= first_sparse for layer in range(config.layers)), experts, dense)


def _width(config: Config) -> int:
    """Mistral states it. Meta's `FeedForward` starts from two thirds of four times the size."""
    multiplier, multiple = config.number("ffn_dim_multiplier"), config.optional_size("multiple_of")
    if width := config.optional_size("intermediate_size"):
        return width
    width = int(8 * config.hidden_size / 3)
    return round_up(int(multiplier * width) if multiplier else width, multiple or 256)


def _unread(config: Config) -> tuple[Problem, ...]:
    """The file holds nothing but a shape, so any key that is not known may change it."""
    known = {name for key in config.asked for name in (key, *_ALIASES.get(key, ()))}
    known |= _SHAPE_NOTHING
    unread = [
        str(key) for key, value in config.data.items() if value and value != -1 and key not in known
    ]
    for key in unread:
        if key in SHAPING_KEYS:
            raise unreadable_form(config, key, "another program's file in the style of params.json")
    if not unread:
        return ()
    others = f" (with {plural(len(unread) - 1, 'other')})" if unread[1:] else ""
    message = (
        f"is not a key of Meta's or Mistral's that llmsize reads{others}, so the figures may be "
        "wrong; if the model uses it, describe the model in a spec"
    )
    return (Problem("unread-key", message, (unread[0],)),)


PARAMS = ShapeFormat("params.json of Meta's or Mistral's", _MARKS, _recognises, _read)
