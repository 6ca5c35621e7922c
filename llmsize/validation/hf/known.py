"""Where transformers is known to build something other than the checkpoint.

Each gives the model as transformers builds it. A row counts as a known difference only if it
equals that model's figure, so none of these can hide another fault.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from llmsize.sources.hf.registry import WRAPPERS
from llmsize.sources.load import read_model
from llmsize.specs.attention import Attention
from llmsize.specs.feedforward import Moe
from llmsize.specs.model import AnyPart, Model

# Some versions cache these types' keys and values only after expanding them for every head.
EXPANDED_CACHE_TYPES = ("deepseek_v32", "falcon", "glm_moe_dsa")

_OLDER_KEYS = {
    "minimax_m2": ("rotary_dim",),
    "cohere2_moe": ("rope_scaling",),
    "gpt_neox": ("rope_theta", "partial_rotary_factor"),
    "mimo_v2_flash": (
        *("sliding_window_size", "swa_num_key_value_heads", "swa_rope_theta"),
        *("hybrid_layer_pattern", "moe_layer_freq"),
    ),
}


class Difference(NamedTuple):
    as_built: Model
    reason: str


def known_differences(model: Model, built: Any) -> tuple[Model, list[str]]:
    """The model as transformers is known to have built it, and why."""
    config, reasons = model.origin.config or {}, []
    for find in (_BY_TYPE.get(config.get("model_type", "")), _wrapper_tying):
        if find and (difference := find(model, config, built)):
            model = difference.as_built
            reasons.append(difference.reason)
    return model, reasons


def _wrapper_tying(model: Model, config: Mapping[str, Any], built: Any) -> Difference | None:
    """Only where the config leaves room for two readings."""
    wrapper = WRAPPERS.get(config.get("model_type", ""))
    if not (wrapper or config.get("text_config")) or not built.get_output_embeddings():
        return None
    key = "tie_word_embeddings"
    outer, inner = config.get(key), (config.get("text_config") or config).get(key)
    if not wrapper or wrapper.text_decides_tying:
        is_open = outer is None or outer != inner
    else:
        is_open = outer is None and inner is not None
    is_tied = built.get_output_embeddings().weight is built.get_input_embeddings().weight
    if not is_open or is_tied == model.tie_embeddings:
        return None
    return Difference(
        model.with_settings(tie_embeddings=is_tied),
        "transformers and the checkpoint read the wrapper's tie_word_embeddings differently.",
    )


def _never_tied(model: Model, config: Mapping[str, Any], built: Any) -> Difference:
    return Difference(
        model.with_settings(tie_embeddings=False),
        "transformers never ties this type's head, whatever the config says.",
    )


def _mpt(model: Model, config: Mapping[str, Any], built: Any) -> Difference:
    return Difference(
        read_model({**config, "expansion_ratio": 4}),
        "transformers ignores expansion_ratio, and always builds an MLP 4 times as wide.",
    )


def _older_keys(model: Model, config: Mapping[str, Any], built: Any) -> Difference | None:
    ignored = [key for key in _OLDER_KEYS[config["model_type"]] if key in config]
    behind = config.get("sliding_window_size")  # Later versions do read this one.
    if isinstance(behind, int) and getattr(built.config, "sliding_window", None) == behind + 1:
        ignored = [key for key in ignored if key != "sliding_window_size"]
    if not ignored:
        return None
    return Difference(
        read_model({key: value for key, value in config.items() if key not in ignored}),
        f"transformers ignores the config's older keys ({', '.join(ignored)}).",
    )


def _no_windows(model: Model, config: Mapping[str, Any], built: Any) -> Difference:
    def unbounded(part: AnyPart) -> AnyPart:
        return part.replace(window=None) if isinstance(part, Attention) else part

    return Difference(
        model.with_parts(unbounded),
        "transformers masks this type's windows, and caches every token.",
    )


def pooled_angle_elements(model: Model) -> int:
    """transformers keeps cosines and sines with the keys that wait to be pooled, in a sequence."""
    elements = 0
    for name in model.layer_blocks:
        for part in model.blocks[name]:
            if isinstance(part, Attention) and part.rope and part.indexer and part.indexer.pool > 1:
                dims = part.rope.rotary_dims(part.head_size(model.hidden_size))
                elements += part.indexer.pool * 2 * dims
    return elements


def _every_expert(model: Model, config: Mapping[str, Any], built: Any) -> Difference:
    def unrouted(part: AnyPart) -> AnyPart:
        return part.replace(top_k=part.experts) if isinstance(part, Moe) else part

    return Difference(
        model.with_parts(unrouted),
        "transformers runs every expert on every token, and scales the unchosen by zero.",
    )


_BY_TYPE: Mapping[str, Callable[[Model, Mapping[str, Any], Any], Difference | None]] = {
    "cohere2_moe": _older_keys,
    "gpt_neo": _no_windows,
    "gpt_neox": _older_keys,
    "kimi_linear": _never_tied,
    "llama4": _every_expert,
    "llama4_text": _every_expert,
    "mimo_v2_flash": _older_keys,
    "minimax_m2": _older_keys,
    "molmo3": _never_tied,
    "molmo3_text": _never_tied,
    "mpt": _mpt,
    "nemotron_h": _never_tied,
}
