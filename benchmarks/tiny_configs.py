"""The small configs in tiny_configs.yaml, and how to get the tensors of a checkpoint of each."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import yaml

from benchmarks.sparse_gguf import Config, Shapes

_DATA = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
SIZES, LAYERS = _DATA["sizes"], _DATA["sizes"]["num_hidden_layers"]
_ROPE = {"rope_theta": 70_000.0}
_DENSE_KEYS = (
    *("vocab_size", "hidden_size", "num_hidden_layers", "pad_token_id", "max_position_embeddings"),
    *("num_attention_heads", "num_key_value_heads", "head_dim", "intermediate_size"),
)


class Convertible(NamedTuple):
    config: Config
    built_as: Config
    """The changes with which transformers builds it."""
    edit: Callable[[Shapes], Shapes] = dict


def tiny_configs() -> Iterator[Convertible]:
    edits = {edit.__name__: edit for edit in (without_router_bias, with_fused_qkv, as_kimi_k3)}
    for case in _DATA["cases"]:
        [(model_type, keys)] = case.items()
        built_as, wrapper = keys.pop("built_as", {}), keys.pop("wrapper", None)
        edit, unset = edits.get(keys.pop("edit", None), dict), keys.pop("unset", ())
        keys |= {key: (one * LAYERS)[:LAYERS] for key, one in keys.pop("repeated", {}).items()}
        if "class" in keys:
            keys["architectures"] = [keys.pop("class")]
        if built_as:
            sizes = {key: SIZES[key] for key in _DENSE_KEYS} | _ROPE | {"rms_norm_eps": 1e-5}
        else:
            sizes = _sizes_for(model_type, has_own_rope="rope_parameters" in keys)
        config = {"model_type": model_type, **sizes, **keys}
        config = {key: value for key, value in config.items() if key not in unset}
        if wrapper:
            built_as = {"model_type": wrapper, "text_config": config}
        yield Convertible(config, built_as, edit)


def _sizes_for(model_type: str, *, has_own_rope: bool) -> Config:
    from transformers import CONFIG_MAPPING

    usual = CONFIG_MAPPING[model_type]()
    sizes = {usual.attribute_map.get(key, key): size for key, size in SIZES.items()}
    sizes = {key: size for key, size in sizes.items() if key in vars(usual)}
    is_plain = (vars(usual).get("rope_parameters") or {}).get("rope_type") == "default"
    return sizes | _ROPE if is_plain and not has_own_rope else sizes


def without_router_bias(shapes: Shapes) -> Shapes:
    return {name: shape for name, shape in shapes.items() if "e_score" not in name}


def with_fused_qkv(shapes: Shapes) -> Shapes:
    shapes = {name: shape for name, shape in shapes.items() if not re.search("[qkv]_proj", name)}
    for layer in range(LAYERS):
        name = f"transformer.h.{layer}.attn.c_attn"
        shapes |= {f"{name}.weight": (3 * 192, 192), f"{name}.bias": (3 * 192,)}
    return shapes


def as_kimi_k3(shapes: Shapes) -> Shapes:
    """With full-rank gates, experts that work on 64 channels, and attention over residuals."""
    added = {"model.output_attn_res_norm": (192,), "model.output_attn_res_proj": (1, 192)}
    for layer in range(LAYERS):
        block = {"self_attn.g_proj": (6 * 32, 192)}
        for part in ("self_attention", "mlp"):
            block |= {f"{part}_res_norm": (192,), f"{part}_res_proj": (1, 192)}
        if layer:
            latent = {"down_proj": (64, 192), "up_proj": (192, 64), "norm": (64,)}
            block |= {f"block_sparse_moe.routed_expert_{k}": one for k, one in latent.items()}
        added |= {f"model.layers.{layer}.{name}": shape for name, shape in block.items()}
    return {
        name: tuple(64 if size == 192 and ".experts." in name else size for size in shape)
        for name, shape in shapes.items()
        if not re.search("g_[ab]_proj", name)
    } | {f"{name}.weight": shape for name, shape in added.items()}
