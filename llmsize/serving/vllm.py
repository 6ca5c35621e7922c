"""vLLM's memory accounting, by release."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from llmsize.analysis.weights import vision_bytes
from llmsize.dtypes import WEIGHT_DTYPE_BYTES
from llmsize.errors import LlmsizeError
from llmsize.hardware.gpus import Gpu
from llmsize.hardware.layout import Layout
from llmsize.inventory.records import Inventory, Piece
from llmsize.result import Estimate
from llmsize.serving.constants import Efficiency, SchedulerDefaults, Version, engine_constants
from llmsize.serving.setup import Allocation, Engine, Paging, Setup
from llmsize.serving.vllm_paging import PagingRules, vllm_paging
from llmsize.specs.attention import AnyAttention
from llmsize.specs.feedforward import Moe
from llmsize.specs.model import Model
from llmsize.storage.choice import loaded_dtype, storage_for
from llmsize.storage.storage import Storage, Stored
from llmsize.units import GIB, round_up

# How far the profiling run's peak has been from the sum of the tensors that it must hold.
_FORWARD_SPREAD = Estimate(1, 0.6, 1.6)
_DTYPE_FLAGS = {"fp32": "float32", "bf16": "bfloat16", "fp16": "float16"}


class VllmTuning(NamedTuple):
    """The flags of `vllm serve` that change its memory. None is its default."""

    gpu_memory_utilization: float | None = None
    max_num_seqs: int | None = None
    max_num_batched_tokens: int | None = None
    kv_cache_memory: int | None = None
    no_prefix_caching: bool = False


class Vllm(Engine):
    smaller_kv_dtype = "fp8"
    smaller_quants = ("fp8", "awq")
    has_tensor_parallelism = True

    def __init__(self, version: Version, tuning: VllmTuning) -> None:
        self.constants = engine_constants().vllm
        self.version, self.tuning = version, tuning
        self.release = self.constants.release(version)
        self.label = f"vllm@{version[0]}.{version[1]}"

    def storage(self, model: Model, dtype: str | None, quant: str | None) -> Storage:
        return storage_for(model.with_settings(dtype=loaded_dtype(model)), dtype, quant)

    def kv_dtype(self, model: Model, asked: str | None) -> str:
        if asked and asked not in (*_DTYPE_FLAGS, "fp8"):
            raise LlmsizeError(
                f"--kv-dtype: vLLM has no {asked} cache; use fp8, or --engine llama.cpp"
            )
        return asked or model.settings.kv_dtype or model.settings.dtype

    def obstacle(self, gpu: Gpu, layout: Layout) -> str | None:
        return (
            f"vLLM does not run on {gpu.id}; add --engine llama.cpp"
            if gpu.kind == "apple"
            else None
        )

    def loaded_bytes(self, setup: Setup, stage: Inventory) -> float:
        stored = sum(self._padded(one).size_bytes for one in setup.storage.stored(stage))
        tower = vision_bytes(setup.storage) / setup.layout.tp if stage.inputs else 0
        return stored + tower + _rope_table_elements(setup.model) * _activation_bytes(setup)

    def allocation(self, setup: Setup, stage: Inventory, loaded_bytes: float) -> Allocation:
        activations = self._activation_peak(setup, stage)
        overhead = self.constants.non_torch_gib + self.release.graphs_gib
        if setup.layout.tp > 1:
            is_fast = (setup.gpu.interconnect_gb_s or 0) >= self.constants.fast_link_gb_s
            slow = self.constants.slow_link_tensor_parallel_gib
            overhead += self.release.tensor_parallel_gib if is_fast else slow
        limit = setup.gpu.usable_bytes * self._utilization
        if (margin := self.release.margin) and self._utilization == 1:
            floor = GIB * (margin.amd_floor_gib if setup.gpu.kind == "amd" else margin.floor_gib)
            limit -= activations.map(lambda peak: max(floor, margin.activation_share * peak))
        if self._utilization == 1:
            overhead += self.constants.context_gib
        budget = limit - loaded_bytes - activations - overhead * GIB
        if fixed := self.tuning.kv_cache_memory:
            room = setup.gpu.usable_bytes.value - loaded_bytes - (activations + overhead * GIB).low
            return Allocation(
                activations, overhead * GIB, Estimate.exactly(fixed), max(0, fixed - room)
            )
        return Allocation(activations, overhead * GIB, budget)

    def paging(self, setup: Setup, stage: Inventory) -> Paging | None:
        in_flight = self.prefill_chunk(setup) * self.release.batches_in_flight
        rules = PagingRules(self.release.block_tokens, in_flight, not self.tuning.no_prefix_caching)
        return vllm_paging(setup, stage, rules)

    def efficiency(self, gpu: Gpu) -> Efficiency:
        return engine_constants().speed["vllm"]

    def prefill_chunk(self, setup: Setup) -> int:
        usual = max(self._scheduler(setup.gpu).batched_tokens, self._max_sequences(setup))
        return self.tuning.max_num_batched_tokens or usual

    def command_line(self, setup: Setup) -> list[str]:
        layout, storage, tuning = setup.layout, setup.storage, self.tuning
        settings = setup.model.settings
        sequences = self._max_sequences(setup)
        values = {
            "max-model-len": setup.ctx,
            "tensor-parallel-size": layout.tp > 1 and layout.tp,
            "pipeline-parallel-size": layout.pp > 1 and layout.pp,
            "data-parallel-size": layout.dp > 1 and layout.dp,
            "enable-expert-parallel": layout.ep > 1,
            "dtype": storage.dtype != loaded_dtype(setup.model) and _DTYPE_FLAGS[storage.dtype],
            "quantization": _converts_on_load(setup) and "fp8",
            "kv-cache-dtype": setup.cache.kv_dtype == "fp8" and "fp8",
            "mamba-ssm-cache-dtype": setup.cache.state_dtype != settings.state_dtype
            and _DTYPE_FLAGS.get(setup.cache.state_dtype),
            "gpu-memory-utilization": tuning.gpu_memory_utilization,
            "max-num-seqs": sequences != self._scheduler(setup.gpu).sequences and sequences,
            "max-num-batched-tokens": tuning.max_num_batched_tokens,
            "kv-cache-memory-bytes": tuning.kv_cache_memory,
            "no-enable-prefix-caching": tuning.no_prefix_caching,
        }
        flags = [
            f"--{name}" + f" {value}" * (value is not True)
            for name, value in values.items()
            if value
        ]
        return [f"vllm serve {_checkpoint(setup)}", *flags]

    def notes(self, setup: Setup) -> Iterator[str]:
        tokens, sequences = self.prefill_chunk(setup), self._max_sequences(setup)
        limits = f"{tokens:,} batched tokens, up to {sequences:,} sequences"
        yield f"{self.label}: utilization {self._utilization:g}, {limits}."
        if self.version > self.constants.logged_until:
            yield "This release's overhead is from its source; no start-up log confirms it."
        if any(part.key == "compressed_attention" for _, part in setup.model.parts()):
            yield "vLLM's padding and packing of compressed attention's pages are not modelled."
        if _needs_other_checkpoint(setup):
            yield f"vLLM needs a checkpoint that is already in {setup.storage.label}."

    def warnings(self, setup: Setup) -> Iterator[str]:
        layout, sequences = setup.layout, self._max_sequences(setup)
        in_stage = layout.tp * layout.dp
        if setup.storage.is_gguf:
            yield "GGUF is llama.cpp's format, and these figures are vLLM's; add --engine llama.cpp"
        if setup.replica_batch > sequences:
            yield f"--max-num-seqs runs only {sequences:,} of {setup.replica_batch:,} at a time"
        if layout.ep not in (1, in_stage):
            yield f"vLLM spreads experts over all {in_stage} GPUs of a stage, not {layout.ep}"
        widths = (part.width for _, part in setup.model.parts() if isinstance(part, Moe))
        if "fp8-block" in setup.storage.label and any(w // layout.expert_tp % 128 for w in widths):
            yield f"an expert's shard is no multiple of 128, so some releases need --ep {in_stage}"

    @property
    def _utilization(self) -> float:
        return self.tuning.gpu_memory_utilization or self.release.utilization

    def _scheduler(self, gpu: Gpu) -> SchedulerDefaults:
        return next(
            row
            for row in self.constants.scheduler
            if gpu.usable_bytes.value >= row.min_gib * GIB
            and self.version >= row.since
            and not gpu.id.startswith(row.unless)
        )

    def _max_sequences(self, setup: Setup) -> int:
        usual = self._scheduler(setup.gpu).sequences
        return self.tuning.max_num_seqs or max(usual, setup.replica_batch)

    def _activation_peak(self, setup: Setup, stage: Inventory) -> Estimate:
        """The profiling run: a full batch through the layers, and then the sampler."""
        token_bytes = self.prefill_chunk(setup) * _activation_bytes(setup)
        hidden = setup.model.settings.hidden_size
        pieces = [piece for group in stage.groups for piece in group.pieces]
        forward = _FORWARD_SPREAD * token_bytes * (4 * hidden + max(map(_mlp_elements, pieces)))
        workspace = _FORWARD_SPREAD * token_bytes * max(map(_expert_workspace_elements, pieces))
        logits = (
            self._max_sequences(setup) * setup.model.settings.vocab_size if stage.outputs else 0
        )
        return (self.release.sampler_bytes * logits).at_least(forward) + workspace

    def _padded(self, stored: Stored) -> Stored:
        weight = stored.weight
        if not (stored.format.name == "mxfp4" and weight.component == "experts"):
            return stored
        multiples = [self.constants.mxfp4_padding[axis] for axis in ("width", "hidden")]
        if weight.role == "down":
            multiples.reverse()
        return stored._replace(
            weight=weight._replace(shape=tuple(map(round_up, weight.shape, multiples)))
        )


def _activation_bytes(setup: Setup) -> int:
    return WEIGHT_DTYPE_BYTES[setup.storage.dtype]


def _mlp_elements(piece: Piece) -> int:
    """For one token: a dense network's gate, its up projection and their product."""
    return sum(3 * w.shape[0] for w in piece.weights if w.role == "up" and w.component != "experts")


def _expert_workspace_elements(piece: Piece) -> int:
    """For one token: two buffers that the fused expert kernel keeps."""
    ups = (w for w in piece.weights if w.role == "up" and w.component == "experts")
    return sum(2 * w.used * max(2 * w.shape[0], w.shape[1]) for w in ups)


def _rope_table_elements(model: Model) -> float:
    """Every GPU keeps cosines and sines for each position, for each distinct RoPE."""
    settings = model.settings
    tables = {
        (part.rope, part.rope.rotary_dims(part.rotatable_size(settings.hidden_size)))
        for _, part in model.parts()
        if isinstance(part, AnyAttention) and part.rope
    }
    elements = 0.0
    for rope, dims in tables:
        positions: float = settings.context or 0
        if rope.scaling and rope.scaling.type in ("linear", "dynamic"):
            positions *= rope.scaling.factor
        elif rope.scaling and rope.scaling.type == "yarn":
            positions = rope.scaling.original_context * rope.scaling.factor
        elements += positions * dims
    return elements


def _converts_on_load(setup: Setup) -> bool:
    return setup.storage.label == "fp8" and not setup.model.settings.quantization


def _needs_other_checkpoint(setup: Setup) -> bool:
    return not (setup.storage.is_shipped or _converts_on_load(setup))


def _checkpoint(setup: Setup) -> str:
    if _needs_other_checkpoint(setup):
        return f"PATH_TO_{setup.storage.label.upper().replace('-', '_')}_CHECKPOINT"
    where = setup.model.origin.checkpoint or setup.model.settings.source or "PATH_TO_CHECKPOINT"
    name, _, revision = where.partition("@") if isinstance(where, str) else (str(where), "", "")
    return shlex.quote(name) + f" --revision {shlex.quote(revision)}" * bool(revision)
