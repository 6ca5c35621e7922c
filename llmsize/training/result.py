"""The answer of `train`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from llmsize.result import ModelResult, Remedy, Verdict
from llmsize.units import format_bytes


@dataclass(frozen=True)
class TrainingRemedy(Remedy):
    recipe_edits: str = ""
    """The same change in the keys of the file of `--from`."""


@dataclass(frozen=True)
class StageMemory:
    """On one GPU of a pipeline stage. The peak is an estimate."""

    layers: int
    micro_batches_in_flight: float
    model_state_bytes: int
    peak_bytes: int


@dataclass(frozen=True, kw_only=True)
class RankedLayout:
    """One that fits. Its memory and its speed are estimates."""

    tp: int
    pp: int
    cp: int
    ep: int
    etp: int
    vp: int
    dp: int
    zero: int
    batch: int
    grad_accum: int
    recompute: str
    peak_bytes: int
    overhead_bytes: int
    verdict: Verdict
    tokens_per_s_per_gpu: float
    mfu: float
    flags: str
    """Added to the call, in place of `--search`, they ask for this layout."""
    framework_flags: str


@dataclass(frozen=True, kw_only=True)
class TrainResult(ModelResult):
    """Bytes are for one GPU, the fullest."""

    framework: str
    method: str
    batch: int
    ctx: int
    grad_accum: int
    global_batch: int
    precision: str
    compute_dtype: str
    optimizer: str
    weight_format: str
    lora: int | None
    """The adapters' rank."""
    checkpointing: bool
    recompute: str
    fused_loss: bool
    offload: tuple[str, ...]
    num_gpus: int
    tp: int
    pp: int
    cp: int
    ep: int
    etp: int
    vp: int
    zero: int
    """0 where a stage would change nothing."""
    tokens_per_step: int
    """Over every GPU and micro-batch."""
    parameters: int
    trainable: int
    model_state_bytes: int
    """Weights, gradients and optimizer state."""
    peak_bytes: int
    """Live tensors, as `torch.cuda.max_memory_allocated` counts them."""
    reserved_bytes: int
    """With the allocator's slack, as `torch.cuda.max_memory_reserved` counts them."""
    peak_phase: str
    phase_bytes: Mapping[str, int]
    breakdown_bytes: Mapping[str, int]
    """What is alive at the peak."""
    overhead_bytes: int
    """The driver's context and the allocator's slack, which count toward `fits`."""
    host_bytes: int
    """System memory, for one GPU."""
    stages: tuple[StageMemory, ...]

    gpu: str | None = None
    usable_bytes: int | None = None
    host_spare_bytes: int | None = None
    """What a node's system memory has left, where its size is known and any is used."""
    fits: bool | None = None
    verdict: Verdict | None = None
    obstacles: tuple[str, ...] = ()
    """Why it would not run on this GPU, whatever the memory."""
    max_batch: int | None = None
    remedies: tuple[TrainingRemedy, ...] = ()
    layouts: tuple[RankedLayout, ...] | None = None
    """With `search`. The other figures are then the first's, or the leanest's if none fits."""

    tokens_per_s_per_gpu: float | None = None
    mfu: float | None = None
    mfu_by_attention: Mapping[str, float] | None = None
    step_seconds: float | None = None
    breakdown_seconds: Mapping[str, float] | None = None
    """Where a step's time goes, unless its rate was given."""
    tokens: int | None = None
    tokens_per_parameter: float | None = None
    training_flops: int | None = None
    gpu_hours: float | None = None
    days: float | None = None
    cost: float | None = None

    read_from: tuple[str, ...] = ()
    recipe_settings: Mapping[str, str] = field(default_factory=dict)
    """The keys of those files that decided something, with their values."""
    unread: tuple[str, ...] = ()

    @property
    def needed_bytes(self) -> int:
        return self.peak_bytes + self.overhead_bytes

    @property
    def shortfall(self) -> str:
        """Empty where the central estimate fits."""
        short_bytes = self.needed_bytes - (self.usable_bytes or 0)
        if self.usable_bytes and short_bytes > 0:
            which = "the fullest" if self.pp > 1 else "each"
            return f"about {format_bytes(short_bytes)} short on {which} GPU"
        if (self.host_spare_bytes or 0) < 0:
            return f"about {format_bytes(-(self.host_spare_bytes or 0))} short of RAM"
        return ""


def degrees_in_words(**degrees: int) -> str:
    """As in `TP 8 x PP 4`. Empty where all are 1."""
    return " x ".join(f"{name.upper()} {degree}" for name, degree in degrees.items() if degree > 1)
