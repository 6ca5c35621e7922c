"""What a config says about quantization, as schemes. Whatever is not understood is `unknown`."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from llmsize.errors import LlmsizeError, shortened
from llmsize.sources.hf.config import Config
from llmsize.specs.expand import validated
from llmsize.specs.module_patterns import folded
from llmsize.specs.quantization import Scheme

Fields = dict[str, Any]

# No user sees this: `_settings` turns any refusal into an `unknown` scheme.
_NOT_UNDERSTOOD = "not understood"
_CONFIG_KEYS = ("quantization", "quantization_config", "compression_config")
_IGNORE_KEYS = (
    "ignore",
    "ignored_layers",
    "exclude_modules",
    "modules_to_not_convert",
    "llm_int8_skip_modules",
)
_DECODER_LAYERS = re.compile(r"(?!.*(vis|audio))(.*\.)?(layers|h|blocks)")
# By AutoRound's data type, bits and group size.
_AUTO_ROUND_FLOATS = {
    ("mx_fp", 4, 32): "mxfp4",
    ("mx_fp", 8, 32): "mxfp8",
    ("nv_fp", 4, 16): "nvfp4",
}
_FP8_WITH_FP32_SCALES: Fields = {"format": "fp8", "scale_bits": 32}
_MODELOPT_FORMATS: Mapping[str, Fields] = {
    "fp8": {"format": "fp8-tensor"},
    "fp8_per_channel_per_token": _FP8_WITH_FP32_SCALES,
    "fp8_pb_wo": {"format": "fp8-block"},
    "fp8_block_scales": {"format": "fp8-block"},
    "mxfp8": {"format": "mxfp8"},
    "mxfp4": {"format": "mxfp4"},
    "nvfp4": {"format": "nvfp4"},
    "nvfp4_awq": {"format": "nvfp4"},
    "w4a16_nvfp4": {"format": "nvfp4"},
}


def read_quantization(root: Config, text: Config, layers: int) -> Fields:
    """The `quantization` and `kv_dtype` settings, where the config has any."""
    found = (config.raw(key) for key in _CONFIG_KEYS for config in (root, text))
    if not (data := next(filter(None, found), None)):
        return {}
    if isinstance(data, Mapping) and "expert_dtype" in text.data:
        data = {"expert_dtype": text.data["expert_dtype"], **data}
    return _settings(data, layers)


def read_sidecar(data: Mapping[str, Any], layers: int) -> Fields:
    """The same, from a file of its own beside the config."""
    return _settings(data.get("quantization", data), layers)


def _settings(data: object, layers: int) -> Fields:
    if not isinstance(data, Mapping):
        return {"quantization": (Scheme(format="unknown", method=shortened(str(data))),)}
    config = Config(data)
    method = shortened(str(data.get("quant_method") or _method_by_keys(data))).lower()
    try:
        ignore = [name for key in _IGNORE_KEYS for name in config.listed(key, str) or ()]
        if method not in _READERS:
            raise LlmsizeError(_NOT_UNDERSTOOD)
        schemes = tuple(_scheme(fields, ignore, layers) for fields in _READERS[method](config))
    except LlmsizeError:
        # Counts do not depend on this, so only the commands that price weights refuse.
        schemes = (Scheme(format="unknown", method=method),)
    cache = data.get("kv_cache_scheme") or data.get("kv_cache_quant_algo")
    if isinstance(cache, Mapping):
        cache = "fp8" if (cache.get("type"), cache.get("num_bits")) == ("float", 8) else None
    return {"quantization": schemes, "kv_dtype": "fp8" if cache in ("FP8", "fp8") else None}


def _method_by_keys(data: Mapping[str, Any]) -> str:
    """Older files, and MLX's, do not name their method."""
    marks = {
        "quant_algo": "modelopt",
        "config_groups": "compressed-tensors",
        **dict.fromkeys(("w_bit", "zero_point"), "awq"),
        **dict.fromkeys(("desc_act", "sym"), "gptq"),
        "bits": "mlx",
    }
    return next((method for key, method in marks.items() if key in data), "unnamed")


def _scheme(fields: Fields, ignore: list[str], layers: int) -> Scheme:
    """The ignore list is for catch-all schemes: a module that a scheme names is meant."""
    targets = [
        "embed_tokens" if name == "Embedding" else name for name in fields.get("targets", ())
    ]
    is_catch_all = not targets or any(
        name == "Linear" or name.startswith("re:") for name in targets
    )
    named = {
        "targets": folded(targets, layers) or targets[:1],
        "ignore": folded(ignore, layers) if is_catch_all else (),
    }
    return validated(Scheme, fields | named, ())


def _fp8(config: Config) -> Iterator[Fields]:
    yield from _modelopt_layers(config)
    if config.text("expert_dtype") == "fp4":
        yield {"format": "mxfp4"}
    block = config.listed("weight_block_size", lambda size: size)
    yield _fp8_blocks(block) if block else {"format": "fp8-tensor"}


def _fp8_blocks(block: list[Any], scale_bits: int | None = None) -> Fields:
    if block == [1, 32]:
        return {"format": "mxfp8"}
    if len(block) != 2 or block[0] != block[1]:
        raise LlmsizeError(_NOT_UNDERSTOOD)
    group_size = None if block[0] == 128 else block[0]
    return {"format": "fp8-block", "group_size": group_size, "scale_bits": scale_bits}


def _grouped_integers(name: str, config: Config) -> Iterator[Fields]:
    """AWQ and GPTQ. GPTQ's `dynamic` maps regular expressions to exceptions."""
    usual = {"format": name, **_bits_and_group(config)}
    yield from _auto_round_exceptions(config, lambda settings: usual | _bits_and_group(settings))
    exceptions = config.section("dynamic")
    for pattern in map(str, exceptions.data):
        targets = ["re:" + pattern.removeprefix("-:").removeprefix("+:")]
        if pattern.startswith("-:"):
            yield {"format": "none", "targets": targets}
        else:
            yield usual | _bits_and_group(exceptions.section(pattern)) | {"targets": targets}
    stages = config.listed("modules_in_block_to_quantize", _names) or [["Linear"]]
    targets = [name for stage in stages for name in stage]
    if config.flag("lm_head"):
        targets.append("lm_head")
    yield usual if targets == ["Linear"] else usual | {"targets": targets}


def _auto_round(config: Config) -> Iterator[Fields]:
    """It quantizes the linear modules in `block_name_to_quantize`, and any in `extra_config`."""
    named = config.raw("block_name_to_quantize") or config.raw("to_quant_block_names")
    blocks = ",".join(_names(named or "layers")).split(",")
    if not all(_DECODER_LAYERS.fullmatch(block.strip()) for block in blocks):
        raise LlmsizeError(_NOT_UNDERSTOOD)

    def format_of(settings: Config) -> Fields:
        return _auto_round_format(Config({**config.data, **settings.data}))

    yield from _auto_round_exceptions(config, format_of)
    yield format_of(config) | {"targets": ["Linear"]}


def _auto_round_format(config: Config) -> Fields:
    kind, sizes = config.text("data_type") or "int", _bits_and_group(config)
    if kind in ("int", "int_sym", "int_asym"):
        # Its own packing has GPTQ's zero points, and no group index.
        return {"format": "int", "zero_point": True, **sizes}
    name = _AUTO_ROUND_FLOATS.get((kind[:5], config.size("bits"), config.size("group_size")))
    if not name:
        raise LlmsizeError(_NOT_UNDERSTOOD)
    return {"format": name}


def _auto_round_exceptions(
    config: Config, format_of: Callable[[Config], Fields]
) -> Iterator[Fields]:
    """A key is a module's name or a regular expression. vLLM tries the names first."""
    exceptions = config.section("extra_config")
    by_name: dict[str, Fields] = {}
    by_pattern: dict[str, Fields] = {}
    for name in map(str, exceptions.data):
        settings = exceptions.section(name)
        is_unquantized = settings.count("bits") >= 16
        fields = {"format": "none"} if is_unquantized else format_of(settings)
        if any(mark in name for mark in "*+?^$()[]{}|\\"):
            schemes, target = by_pattern, f"re:.*(?:{name.removeprefix('.*')})"
        else:
            schemes, target = by_name, name
        schemes.setdefault(repr(fields), fields | {"targets": []})["targets"].append(target)
    yield from (*by_name.values(), *by_pattern.values())


def _names(value: object) -> list[str]:
    return list(map(str, value)) if isinstance(value, list) else [str(value)]


def _bits_and_group(config: Config) -> Fields:
    names = {
        "w_bit": "bits",
        "bits": "bits",
        "q_group_size": "group_size",
        "group_size": "group_size",
    }
    sizes = {ours: config.data[theirs] for theirs, ours in names.items() if theirs in config.data}
    return sizes | ({"group_size": 0} if sizes.get("group_size") == -1 else {})


def _bitsandbytes(config: Config) -> Iterator[Fields]:
    if config.flag("load_in_8bit"):
        yield {"format": "bnb-int8"}
    else:
        yield {"format": "nf4", "double_quant": config.flag("bnb_4bit_use_double_quant")}


def _compressed_tensors(config: Config) -> Iterator[Fields]:
    if config.section("sparsity_config").text("format") not in (None, "dense"):
        raise LlmsizeError(_NOT_UNDERSTOOD)
    if config.text("format") == "dense":  # The weights are saved unpacked.
        return
    groups = config.section("config_groups")
    schemes = [
        _weight_format(group.section("weights")) | {"targets": group.listed("targets", str) or []}
        for group in map(groups.section, groups.data)
        if group.raw("weights")
    ]
    yield from sorted(schemes, key=lambda fields: "Linear" in fields["targets"])


def _weight_format(weights: Config) -> Fields:
    bits, group_size = weights.size("num_bits"), weights.raw("group_size")
    group_size = 0 if group_size in (None, -1) else group_size
    if weights.text("type") == "int":
        zero_point = weights.raw("symmetric") is False
        return {"format": "int", "bits": bits, "group_size": group_size, "zero_point": zero_point}
    match bits, group_size, weights.text("strategy"):
        case 4, 16 | 32, _:
            return {"format": "nvfp4" if group_size == 16 else "mxfp4"}
        case 8, 32, _:
            return {"format": "mxfp8"}
        case 8, 0, "block":
            block = weights.listed("block_structure", lambda size: size) or []
            # Its scales are in the model's own dtype, where DeepSeek's are in fp32.
            return _fp8_blocks(block, scale_bits=16)
        case 8, 0, strategy:
            return {"format": "fp8" if strategy == "channel" else "fp8-tensor"}
    raise LlmsizeError(_NOT_UNDERSTOOD)


def _modelopt(config: Config) -> Iterable[Fields]:
    if config.raw("quantized_layers"):
        return _modelopt_layers(config)
    if algorithm := config.text("quant_algo"):
        return [_MODELOPT_FORMATS.get(algorithm, {}) | {"targets": ["Linear"]}]
    return _compressed_tensors(config)


def _modelopt_layers(config: Config) -> Iterator[Fields]:
    layers = config.section("quantized_layers")
    modules: dict[str, list[str]] = {}
    for name in layers.data:
        algorithm = layers.section(name).text("quant_algo") or ""
        modules.setdefault(algorithm, []).append(str(name))
    for algorithm, targets in modules.items():
        yield _MODELOPT_FORMATS.get(algorithm, {}) | {"targets": targets}


def _mlx(config: Config) -> Iterator[Fields]:
    """A key that is not a setting names a module, with its own settings or false."""
    modules: dict[tuple[Any, ...], list[str]] = {}
    for name, value in config.data.items():
        if value is False or isinstance(value, Mapping):
            fields = _mlx_format(config.section(name)) if value else {"format": "none"}
            modules.setdefault(tuple(fields.items()), []).append(str(name))
    yield from (dict(fields) | {"targets": targets} for fields, targets in modules.items())
    usual = _mlx_format(config)
    yield usual if usual["format"] == "mlx" else usual | {"targets": ["*"]}


def _mlx_format(config: Config) -> Fields:
    if (mode := config.text("mode") or "affine") != "affine":
        return {"format": mode}
    # Mixed recipes write a null group size, which MLX reads as its default.
    group_size = config.optional_size("group_size")
    return {"format": "mlx", "bits": config.size("bits"), "group_size": group_size}


_READERS: Mapping[str, Callable[[Config], Iterable[Fields]]] = {
    **dict.fromkeys(("auto-round", "auto_round", "intel/auto-round"), _auto_round),
    "awq": partial(_grouped_integers, "awq"),
    "bitsandbytes": _bitsandbytes,
    "compressed-tensors": _compressed_tensors,
    "fbgemm_fp8": lambda config: [_FP8_WITH_FP32_SCALES],
    "fp8": _fp8,
    "gptq": partial(_grouped_integers, "gptq"),
    "mlx": _mlx,
    "modelopt": _modelopt,
    "mxfp4": lambda config: [{"format": "mxfp4"}],
}
