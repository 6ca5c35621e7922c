"""vLLM's memory accounting, by release."""

from collections.abc import Iterator

from llmsize.analysis.kvcache import CacheFormats
from llmsize.analysis.weights import vision_bytes
from llmsize.dtypes import WEIGHT_DTYPE_BYTES
from llmsize.errors import LlmsizeError
from llmsize.hardware.gpus import Gpu
from llmsize.inventory.records import Inventory, Piece
from llmsize.inventory.roles import Role
from llmsize.result import Estimate
from llmsize.serving.constants import Efficiency, SchedulerDefaults, Version, engine_constants
from llmsize.serving.setup import Allocation, Engine, Paging, Setup
from llmsize.serving.vllm_launch import (
    DTYPE_NAMES,
    VllmTuning,
    command_line,
    launch_doubts,
    launch_notes,
)
from llmsize.serving.vllm_paging import PagingRules, vllm_paging
from llmsize.specs.attention import AnyAttention
from llmsize.specs.model import Model
from llmsize.specs.recurrent import AnyRecurrent
from llmsize.storage.choice import loaded_dtype, storage_for
from llmsize.storage.storage import Storage, Stored
from llmsize.units import GIB, round_up

# How far the profiling run's peak has been from the sum of the tensors that it must hold.
_FORWARD_SPREAD = Estimate(1, 0.6, 1.6)


class Vllm(Engine):
    smaller_kv_dtype = "fp8"
    smaller_quants = ("fp8", "awq")
    gpu_counts = (1, 2, 4)
    overlaps_stages = True

    def __init__(self, version: Version, tuning: VllmTuning) -> None:
        self.constants = engine_constants().vllm
        self.version, self.tuning = version, tuning
        self.release = self.constants.release(version)
        self.label = f"vllm@{version[0]}.{version[1]}"

    def storage(self, model: Model, dtype: str | None, quant: str | None) -> Storage:
        return storage_for(model.with_settings(dtype=loaded_dtype(model)), dtype, quant)

    def cache_formats(self, model: Model, asked: CacheFormats, kv_is_chosen: bool) -> CacheFormats:
        settings = model.settings
        if asked.state_dtype not in DTYPE_NAMES:
            raise LlmsizeError("--state-dtype: vLLM keeps state in fp32, bf16 or fp16")
        if not kv_is_chosen:
            return asked._replace(kv_dtype=settings.kv_dtype or settings.dtype)
        if asked.kv_dtype not in ("bf16", "fp16", "fp8", settings.dtype):
            raise LlmsizeError(
                f"--kv-dtype: vLLM has no {asked.kv_dtype} cache; use fp8, or --engine llama.cpp"
            )
        return asked

    def obstacle(self, setup: Setup) -> str | None:
        if setup.gpu.kind == "apple":
            return f"vLLM does not run on {setup.gpu.id}; use --engine llama.cpp"
        if setup.storage.dtype == "fp32" and setup.storage.label != "fp32":
            return "vLLM runs quantized weights in 16 bits; leave out --dtype"
        sequences, tokens = self._max_sequences(setup), self.prefill_chunk(setup)
        if sequences > tokens:
            return f"--max-num-seqs is above the {tokens:,} of --max-num-batched-tokens; lower it"
        if setup.replica_batch > sequences:
            return (
                f"these limits let vLLM run {sequences:,} sequences at once, not "
                f"{setup.replica_batch:,}; lower --batch, or raise --max-num-seqs"
            )
        return None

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
        overhead *= GIB
        used = activations + overhead + loaded_bytes
        if fixed := self.tuning.kv_cache_memory:
            unclaimed = setup.gpu.usable_bytes - used - fixed
            return Allocation(activations, overhead, Estimate.exactly(fixed), unclaimed)
        return Allocation(activations, overhead, limit - used)

    def paging(self, setup: Setup, stage: Inventory) -> Paging | None:
        in_flight = self.prefill_chunk(setup) * self.release.batches_in_flight
        rules = PagingRules(self.release.block_tokens, in_flight, not self.tuning.no_prefix_caching)
        return vllm_paging(setup, stage, rules)

    def efficiency(self, gpu: Gpu) -> Efficiency:
        return engine_constants().speed["vllm"]

    def prefill_chunk(self, setup: Setup) -> int:
        usual = self._scheduler(setup.gpu).batched_tokens
        return self.tuning.max_num_batched_tokens or max(usual, self._max_sequences(setup))

    def command_line(self, setup: Setup, cache_blocks: int | None) -> str:
        has_state = any(isinstance(part, AnyRecurrent) for _, part in setup.model.parts())
        sequences = self._max_sequences(setup)
        if has_state and cache_blocks:  # It does not start unless each sequence could get a block.
            sequences = min(sequences, max(cache_blocks, setup.replica_batch))
        tuning = self.tuning
        if sequences != self._scheduler(setup.gpu).sequences:
            tuning = tuning._replace(max_num_seqs=sequences)
        return command_line(setup, tuning, has_state)

    def notes(self, setup: Setup) -> Iterator[str]:
        tokens, sequences = self.prefill_chunk(setup), self._max_sequences(setup)
        share = f"{self._utilization:.0%} of the GPU"
        if self.release.margin and self._utilization == 1:
            share = "all but a margin"
        steps = f"{tokens:,} tokens and {sequences:,} sequences"
        yield f"{self.label} takes {share}, for steps of {steps}."
        if self.version > self.constants.logged_until:
            logged = ".".join(map(str, self.constants.logged_until))
            yield f"Overhead after vLLM {logged} is read from its code, and no log confirms it."
        if any(part.key == "compressed_attention" for _, part in setup.model.parts()):
            yield "vLLM's padding and packing of compressed attention's pages are not modelled."
        yield from launch_notes(setup)

    def doubts(self, setup: Setup, stage: Inventory) -> Iterator[str]:
        yield from launch_doubts(setup, stage)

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
        """The default rises to the batch, and is held to the tokens that one step may have."""
        usual = max(self._scheduler(setup.gpu).sequences, setup.replica_batch)
        return self.tuning.max_num_seqs or min(usual, self.tuning.max_num_batched_tokens or usual)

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
        if weight.role is Role.DOWN:
            multiples.reverse()
        return stored._replace(
            weight=weight._replace(shape=tuple(map(round_up, weight.shape, multiples)))
        )


def _activation_bytes(setup: Setup) -> int:
    return WEIGHT_DTYPE_BYTES[setup.storage.dtype]


def _mlp_elements(piece: Piece) -> int:
    """For one token: a dense network's gate, its up projection and their product."""
    return sum(
        3 * w.shape[0] for w in piece.weights if w.role is Role.UP and w.component != "experts"
    )


def _expert_workspace_elements(piece: Piece) -> int:
    """For one token: two buffers that the fused expert kernel keeps."""
    ups = (w for w in piece.weights if w.role is Role.UP and w.component == "experts")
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
