"""Where transformers is known to build something other than the checkpoint.

Each gives the model as transformers builds it. A row counts as a known difference only if it
equals that model's figure, so none of these can hide another fault.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from llmsize.sources.hf.table import WRAPPERS
from llmsize.sources.load import read_model
from llmsize.specs.feedforward import Moe
from llmsize.specs.model import Model

Config = Mapping[str, Any]

_OLDER_MIMO_KEYS = (
    "sliding_window_size",
    "swa_num_key_value_heads",
    "swa_rope_theta",
    "hybrid_layer_pattern",
    "moe_layer_freq",
)


class Difference(NamedTuple):
    as_built: Model
    reason: str


def known_difference(model: Model, config: Config) -> Difference | None:
    model_type = config["model_type"]
    wrapper = WRAPPERS.get(model_type)
    find = _wrapper_tying if wrapper and wrapper.text_decides_tying else _BY_TYPE.get(model_type)
    return find(model, config) if find else None


def _wrapper_tying(model: Model, config: Config) -> Difference | None:
    stated = (config.get("text_config") or {}).get("tie_word_embeddings")
    if stated is None:
        return None
    return Difference(
        model.with_settings(tie_embeddings=not stated),
        "transformers ties the head as the wrapper says, and checkpoints follow text_config.",
    )


def _mpt(model: Model, config: Config) -> Difference:
    return Difference(
        read_model({**config, "expansion_ratio": 4}),
        "transformers ignores expansion_ratio, and always builds an MLP 4 times as wide.",
    )


def _mimo(model: Model, config: Config) -> Difference:
    return Difference(
        read_model({key: value for key, value in config.items() if key not in _OLDER_MIMO_KEYS}),
        "transformers ignores the older keys that the checkpoint was published with.",
    )


def _every_expert(model: Model, config: Config) -> Difference:
    blocks = {
        name: tuple(
            part.model_copy(update={"top_k": part.experts}) if isinstance(part, Moe) else part
            for part in block
        )
        for name, block in model.blocks.items()
    }
    return Difference(
        replace(model, blocks=blocks),
        "transformers runs every expert on every token, and scales the unchosen by zero.",
    )


_BY_TYPE: Mapping[str, Callable[[Model, Config], Difference | None]] = {
    "llama4": _every_expert,
    "llama4_text": _every_expert,
    "mimo_v2_flash": _mimo,
    "mpt": _mpt,
}
