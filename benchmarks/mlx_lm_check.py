"""Compare the MLX engine's weights and cache with mlx-lm's own arrays.

    pip install -e . mlx-lm 'mlx[cpu]'
    python benchmarks/mlx_lm_check.py CONFIG.json...

MLX is lazy, so models of full size are built, quantized and run with no memory and no arithmetic.
Each row has mlx-lm's bytes and our error: for weights in bf16, and with `--quant mlx`; and for
one sequence's cache in 16 bits, and with `--kv-bits 8`.
"""

import io
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlx.core as mx
from mlx.utils import tree_flatten
from mlx_lm.generate import maybe_quantize_kv_cache
from mlx_lm.models.cache import make_prompt_cache
from mlx_lm.utils import _get_classes, load_config, quantize_model

import llmsize

CTX, DECODED, PREFILL_STEP = 9000, 3, 2048
# Off Metal, a recurrent layer is a Python loop over tokens. Such a model has no window to fill.
RECURRENT_CTX = 40


def built(config: dict[str, Any]) -> Any:
    network_type, arguments_type = _get_classes(config)
    network = network_type(arguments_type.from_dict(config))
    if config["model_type"] in ("gemma3", "gemma3_text"):
        # It ties its head only on seeing a checkpoint without one.
        getattr(network, "language_model", network).sanitize({})
    network.set_dtype(mx.bfloat16)
    network.eval()
    return network


def cache_bytes(network: Any, ctx: int, kv_bits: int | None) -> int:
    """After the calls that `generate_step` makes."""
    cache = make_prompt_cache(network)
    steps, rest = divmod(ctx - DECODED, PREFILL_STEP)
    for tokens in (*[PREFILL_STEP] * steps, rest, *[1] * DECODED):
        network(mx.zeros((1, tokens), mx.int32), cache=cache)
        maybe_quantize_kv_cache(cache, 0, 64, kv_bits)
    return sum(layer.nbytes for layer in cache)


def parameter_bytes(network: Any) -> int:
    return sum(array.nbytes for _, array in tree_flatten(network.parameters()))


def compared(measure: Callable[[], int], predict: Callable[[], int]) -> str:
    try:
        measured = measure()
    except Exception:  # Each family fails in a way of its own.
        measured = None
    try:
        predicted = predict()
    except llmsize.LlmsizeError:
        return f"{measured or 'fails'}, refused"
    return f"{measured} {predicted / measured - 1:+.3%}" if measured else "fails, NOT REFUSED"


def columns(folder: Path) -> Iterator[str]:
    model = llmsize.load(folder)
    network = built(load_config(folder))
    ctx = RECURRENT_CTX if llmsize.kvcache(model).state_bytes else CTX
    fit = partial(llmsize.fit, model, engine="mlx", gpu="m3-ultra", dtype="bf16", ctx=ctx)

    yield compared(partial(parameter_bytes, network), lambda: fit().weights_bytes)
    with redirect_stdout(io.StringIO()):
        quantize_model(network, load_config(folder), 64, 4)
    yield compared(partial(parameter_bytes, network), lambda: fit(quant="mlx").weights_bytes)
    yield compared(partial(cache_bytes, network, ctx, None), lambda: fit().kv_bytes)
    yield compared(partial(cache_bytes, network, ctx, 8), lambda: fit(kv_dtype="q8_0").kv_bytes)


def row(path: Path) -> str:
    config = json.loads(path.read_text())
    for section in (config, config.get("text_config") or {}):
        section.pop("quantization", None)
        section.pop("quantization_config", None)
    with TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(config))
        try:
            return " | ".join((config["model_type"], *columns(Path(folder))))
        except (Exception, SystemExit) as error:  # A config that either program does not read.
            return f"not built: {error!r:.80}"


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(f"{Path(name).stem} | {row(Path(name))}", flush=True)
