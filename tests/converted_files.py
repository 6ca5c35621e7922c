"""What llama.cpp's converter wrote for small configs, kept as data and written back out as GGUF.

benchmarks/gguf_converter.py makes the fixtures. Each has a config, the file's metadata, the values
of its RoPE tensors, and its tensors as "name type shape", under the layers that have them.
"""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np

import llmsize
from llmsize.analysis.rope import frequencies
from llmsize.sources.hf.differences import differences
from llmsize.specs.attention import AnyAttention
from llmsize.specs.model import Model

# A file does not record how a checkpoint stacked its matrices, nor whether a norm adds 1 to its
# scale. The parameters of a norm are compared in the count, and RoPE by its frequencies.
_NOT_IN_A_FILE = {"dtype", "fused", "norm", "rope"}

_PATH = Path(__file__).with_suffix(".jsonl")
FIXTURES = list(map(json.loads, _PATH.read_text().splitlines()))
_NOT_KEPT = re.compile(r"GGUF|tokenizer|general\.(?!architecture|file_type)|.*epsilon")


def fixture_of(architecture):
    return next(one for one in FIXTURES if one["architecture"] == architecture)


def add_fixture(config, path):
    reader = gguf.GGUFReader(path)
    metadata = {k: v.contents() for k, v in reader.fields.items() if not _NOT_KEPT.match(k)}
    architecture = metadata.pop("general.architecture")
    layers, divisors = {}, {}
    for tensor in sorted(reader.tensors, key=lambda tensor: tensor.name):
        layer, name = re.fullmatch(r"(?:blk\.(\d+)\.)?(.*)", tensor.name).groups()
        kind = (name, tensor.tensor_type.name, "x".join(map(str, tensor.shape[::-1])))
        layers.setdefault(" ".join(kind), []).extend([int(layer)] if layer else [])
        if name.startswith("rope_"):
            divisors[name] = [float(f"{value:.7g}") for value in tensor.data]
    tensors = {}
    for kind, indices in layers.items():
        tensors.setdefault(" ".join(map(str, sorted(indices))), []).append(kind)
    fixture = {
        "architecture": architecture,
        "config": config,
        "metadata": {key.removeprefix(architecture): one for key, one in metadata.items()},
        "tensors": tensors,
        "divisors": divisors,
    }
    if fixture not in FIXTURES:
        with _PATH.open("a") as file:
            print(json.dumps(fixture, separators=(",", ":")), file=file)


def tensors_of(fixture):
    """By full name: the type, and the shape as (out, in)."""
    tensors = {}
    for layers, kinds in fixture["tensors"].items():
        for name, kind, shape in map(str.split, kinds):
            for prefix in [f"blk.{layer}." for layer in layers.split()] or [""]:
                tensors[prefix + name] = (kind, tuple(map(int, shape.split("x"))))
    return tensors


def size_bytes(kind, shape):
    block_size, block_bytes = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[kind]]
    return math.prod(shape) // block_size * block_bytes


def write_fixture(path, fixture, tensors=None):
    """Keys that start with a dot are the architecture's. `tensors` replace the fixture's."""
    writer = gguf.GGUFWriter(path, fixture["architecture"])
    for key, value in fixture["metadata"].items():
        is_size = type(value) is int and value >= 0
        kind = gguf.GGUFValueType.UINT32 if is_size else gguf.GGUFValueType.get_type(value)
        writer.add_key_value(fixture["architecture"] * key.startswith(".") + key, value, kind)
    offsets, end = {}, 0
    for name, (kind, shape) in (tensors or tensors_of(fixture)).items():
        size = size_bytes(kind, shape)
        writer.add_tensor_info(name, shape, np.dtype("f2"), size, gguf.GGMLQuantizationType[kind])
        offsets[name], end = end, end + size + -size % 32
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    start = path.stat().st_size + -path.stat().st_size % 32
    with path.open("r+b") as file:
        file.truncate(start + end)
        for name, values in fixture["divisors"].items():
            file.seek(start + offsets[name])
            file.write(np.array(values, "float32").tobytes())
    return path


def disagreements(config: Model, file: Model) -> dict[str, tuple[object, object]]:
    """By field or figure: what the config gives, and what the file does."""
    found = {
        ".".join(map(str, one.field)): (one.wanted, one.found)
        for one in differences(config, file)
        if _NOT_IN_A_FILE.isdisjoint(one.field)
    }
    counts = [llmsize.count(model) for model in (config, file)]
    caches = [llmsize.kvcache(model, ctx=100_000) for model in (config, file)]
    figures = {
        "count": tuple((one.total, one.active) for one in counts),
        "kvcache": tuple(one.total_bytes for one in caches),
        "warnings": ((), file.origin.warnings),
    }
    found |= {name: pair for name, pair in figures.items() if pair[0] != pair[1]}
    for layer, (ours, theirs) in enumerate(zip(_ropes(config), _ropes(file), strict=False)):
        # A file's settings are 32-bit floats.
        is_close = (math.isclose(a, b, rel_tol=1e-4) for a, b in zip(ours, theirs, strict=True))
        if len(ours) != len(theirs) or not all(is_close):
            return found | {
                "rope": ((layer, len(ours), ours[-1:]), (layer, len(theirs), theirs[-1:]))
            }
    return found


def _ropes(model: Model) -> Iterator[list[float]]:
    """Each layer's frequencies, in a short context and then a long one."""
    for block in model.layer_blocks:
        yield [
            frequency
            for part in model.blocks[block]
            if isinstance(part, AnyAttention) and part.rope
            for ctx in (
                1,
                10**7 if part.rope.scaling and part.rope.scaling.type == "longrope" else 1,
            )
            for frequency in frequencies(part.rope, part.rotatable_size(model.hidden_size), ctx)
        ]
