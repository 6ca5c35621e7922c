"""The `mlx_lm.server` line for a deployment, and what must be done before it."""

from collections.abc import Iterator

from llmsize.dtypes import TORCH_DTYPE_NAMES
from llmsize.serving.deployment import ServedModel
from llmsize.serving.engines.checkpoint_names import UNKNOWN_CHECKPOINT, checkpoint_and_revision
from llmsize.serving.engines.mlx.caches import KV_BITS
from llmsize.serving.engines.mlx.checkpoints import eight_bit_modules, needs_converting
from llmsize.specs.model import Model
from llmsize.storage.storage import Storage

CONVERTED = "PATH_TO_MLX_CHECKPOINT"


def command_line(served: ServedModel, sequences: int, prefill_step: int | None) -> str:
    """Its defaults would prefill eight prompts at once, and keep ten old caches."""
    where = CONVERTED if needs_converting(served.storage) else _checkpoint(served.model)
    words = [
        f"mlx_lm.server --model {where}",
        f"--decode-concurrency {sequences} --prompt-concurrency 1 --prompt-cache-size 0",
    ]
    if prefill_step:
        words.append(f"--prefill-step-size {prefill_step}")
    if bits := KV_BITS.get(served.cache.kv_dtype):
        words.append(f"--kv-bits {bits} --quantized-kv-start 0")
    return " ".join(words)


def notes(served: ServedModel) -> Iterator[str]:
    if needs_converting(served.storage):
        yield from _conversion_notes(served.storage)
    yield (
        "mlx-lm sets no limit on the context, so keep requests within it. To reuse a chat's "
        "prompt, raise --prompt-cache-size, and leave room for that many more sequences."
    )
    if bits := KV_BITS.get(served.cache.kv_dtype):
        yield (
            f"{served.cache.kv_dtype} stands for --kv-bits {bits}, which is of the same size. With "
            "it, mlx-lm serves one sequence at a time, and a prefill step holds all its scores."
        )


def _conversion_notes(storage: Storage) -> Iterator[str]:
    model, is_quantized = storage.model, storage.label != storage.dtype
    is_source = not model.origin.file_bytes and (
        not model.settings.quantization or "mxfp4" in storage.label
    )
    source = _checkpoint(model) if is_source else "PATH_TO_UNQUANTIZED_CHECKPOINT"
    words = [f"mlx_lm.convert --hf-path {source} --mlx-path {CONVERTED}"]
    if storage.dtype != model.dtype:
        words.append(f"--dtype {TORCH_DTYPE_NAMES[storage.dtype]}")
    if is_quantized:
        words.append("--quantize")
    yield f"Download such a checkpoint, or make one: {' '.join(words)}"
    if is_quantized and (modules := eight_bit_modules(model)):
        yield f"That keeps {model.family}'s {', '.join(modules)} in 8 bits."


def _checkpoint(model: Model) -> str:
    """The server takes no revision, so one has to be downloaded first."""
    checkpoint, revision = checkpoint_and_revision(model)
    return UNKNOWN_CHECKPOINT if revision else checkpoint
