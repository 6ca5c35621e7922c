"""llama.cpp's memory accounting, with every layer offloaded and flash attention on."""

import shlex
from collections.abc import Iterator

from llmsize.analysis.kvcache import CacheFormats
from llmsize.errors import LlmsizeError
from llmsize.hardware.gpus import Gpu
from llmsize.inventory.reach import Reach
from llmsize.inventory.records import Inventory
from llmsize.inventory.roles import Role
from llmsize.options import optional
from llmsize.result import Estimate
from llmsize.serving.constants import Efficiency, engine_constants
from llmsize.serving.setup import Allocation, Engine, Paging, Setup
from llmsize.specs.attention import Attention
from llmsize.specs.model import Model
from llmsize.storage.choice import parse_quant, storage_for
from llmsize.storage.gguf_mixes import MIXES
from llmsize.storage.storage import Storage
from llmsize.units import GIB, round_up

_FLOAT_BYTES = 4
# The attention mask is built in fp32 and cast to fp16.
_MASK_BYTES = 4 + 2
# How far the graph allocator's buffer may be from the largest tensors that it must hold.
_BUFFER_SPREAD = Estimate(1, 0.8, 1.5)
_MOST_SEQUENCES = 256
_CACHE_BLOCK = 32
_CACHE_TYPE_FLAGS = {"fp16": "f16", "fp32": "f32"}


class LlamaCpp(Engine):
    label = "llama.cpp"
    smaller_kv_dtype = "q8_0"
    smaller_quants = ("Q8_0", "Q6_K", "Q5_K_M", "Q4_K_M", "Q3_K_M", "Q2_K")
    gpu_counts = (1, 2, 3, 4, 5, 6, 7)
    overlaps_stages = False

    def __init__(self) -> None:
        self.constants = engine_constants().llama_cpp

    def storage(self, model: Model, dtype: str | None, quant: str | None) -> Storage:
        quant = optional("quant", parse_quant, quant)
        if quant in MIXES or (model.origin.file_bytes and not (quant or dtype)):
            return storage_for(model, None, quant)  # A mix sets every tensor's type.
        if quant not in (None, "none", "mxfp4"):
            raise LlmsizeError(
                f"--quant: llama.cpp reads GGUF mixes, not {quant}; try Q8_0 or Q4_K_M"
            )
        if dtype and storage_for(model, dtype).dtype == "fp32":
            raise LlmsizeError("--dtype: fp32 GGUF files are not modelled; use fp16, or --quant")
        ships_mxfp4 = any(scheme.format == "mxfp4" for scheme in model.settings.quantization)
        keeps_mxfp4 = quant == "mxfp4" or (ships_mxfp4 and not (quant or dtype))
        return storage_for(model, quant="MXFP4_MOE" if keeps_mxfp4 else "F16")

    def cache_formats(self, model: Model, asked: CacheFormats, kv_is_chosen: bool) -> CacheFormats:
        if asked.kv_dtype in ("fp8", "int8"):
            raise LlmsizeError(f"--kv-dtype: llama.cpp has no {asked.kv_dtype} cache; use q8_0")
        if asked.state_dtype not in ("fp32", model.settings.state_dtype):
            raise LlmsizeError("--state-dtype: llama.cpp keeps state in fp32; leave it out")
        return CacheFormats(asked.kv_dtype if kv_is_chosen else "fp16", "fp32")

    def obstacle(self, setup: Setup) -> str | None:
        if (degree := max(setup.layout.tp, setup.layout.ep)) > 1:
            return f"llama.cpp splits a model by layers; use --pp {degree}"
        if setup.gpu.kind == "tpu":
            return f"llama.cpp does not run on {setup.gpu.id}; use --engine vllm"
        return None

    def loaded_bytes(self, setup: Setup, stage: Inventory) -> float:
        stored = list(setup.storage.stored(stage))
        if setup.gpu.unified:
            return sum(one.size_bytes for one in stored)
        # Tables are looked up on the CPU, so a tied head is a copy of its own on the GPU.
        return sum(
            one.copy_bytes * one.weight.copies for one in stored if one.weight.use != "lookup"
        )

    def allocation(self, setup: Setup, stage: Inventory, loaded_bytes: float) -> Allocation:
        settings = setup.model.settings
        widths = (w.shape[0] * w.used for w, _ in stage.weights() if w.role is Role.UP)
        in_layer = _FLOAT_BYTES * (3 * max(widths, default=0) + 4 * settings.hidden_size)
        in_layer += _MASK_BYTES * self._cells(Reach(), setup.ctx)
        logits = (
            _FLOAT_BYTES * (settings.vocab_size + 2 * settings.hidden_size) if stage.outputs else 0
        )
        buffer = _BUFFER_SPREAD * self.constants.micro_batch * max(in_layer, logits)
        overhead = self.constants.context_gib * GIB
        return Allocation(
            buffer, overhead, setup.gpu.usable_bytes - loaded_bytes - buffer - overhead
        )

    def paging(self, setup: Setup, stage: Inventory) -> Paging | None:
        size = sum(
            setup.cache.entry_bytes(cache) * self._cells(cache.reach, setup.ctx) * layers
            for cache, layers in stage.caches()
            if cache.owned
        )
        return Paging(1, round(size)) if size else None

    def efficiency(self, gpu: Gpu) -> Efficiency:
        return engine_constants().speed[
            "llama_cpp_apple" if gpu.kind == "apple" else "llama_cpp_discrete"
        ]

    def prefill_chunk(self, setup: Setup) -> int:
        return self.constants.micro_batch

    def command_line(self, setup: Setup, cache_blocks: int | None) -> str:
        file = setup.model.origin.checkpoint if setup.storage.is_shipped else None
        sequences, kv_dtype = setup.replica_batch, setup.cache.kv_dtype
        words = [
            f"llama-server --model {shlex.quote(str(file or f'MODEL-{setup.storage.label}.gguf'))}",
            f"--ctx-size {self._cells(Reach(), setup.ctx) * sequences} --parallel {sequences}",
            "--n-gpu-layers all --flash-attn on",
        ]
        if kv_dtype != "fp16":
            name = _CACHE_TYPE_FLAGS.get(kv_dtype, kv_dtype)
            words.append(f"--cache-type-k {name} --cache-type-v {name}")
        if setup.layout.pp > 1:
            words.append("--split-mode layer")
        return " ".join(words)

    def notes(self, setup: Setup) -> Iterator[str]:
        yield "For llama.cpp, with every layer on the GPU and flash attention."
        if setup.layout.dp > 1:
            yield f"Run {setup.layout.dp} such servers."

    def doubts(self, setup: Setup, stage: Inventory) -> Iterator[str]:
        if setup.replica_batch > _MOST_SEQUENCES:
            yield f"llama.cpp runs at most {_MOST_SEQUENCES} sequences at once"
        hidden = setup.model.settings.hidden_size
        attention = (part for _, part in setup.model.parts() if isinstance(part, Attention))
        is_uneven = any(part.head_size(hidden) % _CACHE_BLOCK for part in attention)
        if is_uneven and setup.cache.kv_dtype.startswith("q"):
            yield f"llama.cpp quantizes the cache only for head sizes that {_CACHE_BLOCK} divides"

    def _cells(self, reach: Reach, ctx: int) -> int:
        """A window also holds the micro-batch that is being read."""
        padding = self.constants.context_padding
        if reach.retention in ("window", "chunk"):
            return round_up(min(ctx, reach.span + self.constants.micro_batch), padding)
        return reach.held(round_up(ctx, padding))
