"""llama.cpp's memory accounting, with every layer offloaded and flash attention on.

Paths in these comments are llama.cpp's, at build 9222.
"""

from collections.abc import Callable, Iterator

from llmsize.analysis.kvcache import CacheFormats
from llmsize.analysis.workload import Workload
from llmsize.dtypes import CacheDtypeOptions
from llmsize.errors import LlmsizeError
from llmsize.hardware.devices import Gpu, Host
from llmsize.hardware.sharding import even_stages
from llmsize.inventory.reach import ALL, Reach
from llmsize.inventory.records import Inventory, Weight
from llmsize.inventory.roles import Role
from llmsize.request import Request
from llmsize.result import Estimate
from llmsize.serving.deployment import Deployment, Holding, Placement, Share
from llmsize.serving.engines.base import Allocation, Engine, Paging, path_argument
from llmsize.serving.engines.constants import Efficiency, engine_data, fitted_efficiency
from llmsize.specs.attention import Attention
from llmsize.specs.fields import Spec, Triple
from llmsize.specs.model import Model
from llmsize.storage.choice import WeightFormatOptions, storage_for
from llmsize.storage.gguf_mixes import MIXES
from llmsize.storage.storage import Storage
from llmsize.units import GIB, round_up

_FLOAT_BYTES = 4
# The attention mask is built in fp32 and cast to fp16.
_MASK_BYTES = 4 + 2
# How far the graph allocator's buffer may be from the largest tensors that it must hold.
_BUFFER_SPREAD = Estimate(1, 0.8, 1.5)
# The elements in one block of a quantized cache.
_CACHE_BLOCK = 32
_CACHE_TYPE_FLAGS = {"fp16": "f16", "fp32": "f32"}


class LlamaCppConstants(Spec):
    context_padding: int
    micro_batch: int
    max_sequences: int
    context_gib: Triple


class LlamaCpp(Engine):
    name = label = "llama.cpp"
    smaller_kv_dtype = "q8_0"
    smaller_quants = ("Q8_0", "Q6_K", "Q5_K_M", "Q4_K_M", "Q3_K_M", "Q2_K")
    gpu_counts = (1, 2, 3, 4, 5, 6, 7)
    overlaps_stages = False
    speed_notes = (
        "Much of llama.cpp's data is from older builds, and a current one may be faster.",
    )

    def __init__(self, release: str, options: Request) -> None:
        if release:
            raise ValueError("llama.cpp is modelled at one build; leave out the @")
        self.constants = LlamaCppConstants.model_validate(engine_data()["llama_cpp"])
        self.sequence_limit = self.constants.max_sequences

    @staticmethod
    def is_default_for(gpu: Gpu, is_gguf: bool) -> bool:
        return gpu.kind == "apple" or is_gguf

    def storage(self, model: Model, options: WeightFormatOptions) -> Storage:
        dtype, quant = options.dtype, options.quant
        if quant in MIXES or (model.origin.file_bytes and not (quant or dtype)):
            return storage_for(model, None, quant)  # A mix sets every tensor's type.
        if quant not in (None, "none", "mxfp4"):
            raise LlmsizeError(
                f"--quant: llama.cpp reads GGUF mixes, not {quant}; try Q8_0 or Q4_K_M"
            )
        if dtype == "fp32":
            raise LlmsizeError("--dtype: fp32 GGUF files are not modelled; use fp16, or --quant")
        ships_mxfp4 = any(scheme.format == "mxfp4" for scheme in model.settings.quantization)
        keeps_mxfp4 = quant == "mxfp4" or (ships_mxfp4 and not (quant or dtype))
        return storage_for(model, quant="MXFP4_MOE" if keeps_mxfp4 else "F16")

    def cache_formats(self, storage: Storage, options: CacheDtypeOptions) -> CacheFormats:
        if options.kv_dtype in ("fp8", "int8"):
            raise LlmsizeError(f"--kv-dtype: llama.cpp has no {options.kv_dtype} cache; use q8_0")
        if options.state_dtype not in (None, "fp32", storage.model.settings.state_dtype):
            raise LlmsizeError("--state-dtype: llama.cpp keeps state in fp32; leave it out")
        return CacheFormats(options.kv_dtype or "fp16", "fp32")

    def obstacles(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        if (tp := deployment.layout.tp) > 1:
            yield f"llama.cpp splits a model by layers; use --pp {tp} in place of --tp"
        if deployment.layout.ep > 1:
            yield "llama.cpp has no expert parallelism; leave that out, and split layers with --pp"
        for gpu in deployment.gpus:
            if gpu.kind == "tpu":
                yield f"llama.cpp does not run on {gpu.id}; use --engine vllm"

    def warnings(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        if deployment.replica_batch(workload) > self.constants.max_sequences:
            yield f"llama.cpp runs at most {self.constants.max_sequences} sequences at once"
        model, _, _, cache = deployment.target
        attention = (part for _, part in model.parts() if isinstance(part, Attention))
        is_uneven = any(part.head_size(model.hidden_size) % _CACHE_BLOCK for part in attention)
        if is_uneven and cache.kv_dtype.startswith("q"):
            yield f"llama.cpp quantizes the cache only for head sizes that {_CACHE_BLOCK} divides"

    def notes(self, deployment: Deployment, workload: Workload) -> Iterator[str]:
        yield "For llama.cpp, with every layer on the GPU and flash attention."
        if deployment.layout.dp > 1:
            yield f"Run {deployment.layout.dp} such servers."

    def place(self, deployment: Deployment) -> Placement:
        """`load_tensors` (src/llama-model.cpp) leaves embedding tables in system memory."""
        layers = even_stages(deployment.target.model.layers, deployment.layout.pp)
        stages: list[Share[Gpu]] = []
        on_host: list[Holding] = []
        for gpu, holdings in deployment.sharded(layers):
            if not gpu.unified:
                on_host += map(_tables, holdings)
                holdings = [_without_tables(holding) for holding in holdings]
            stages.append(Share(gpu, holdings))
        return Placement(stages, Share(Host(), on_host))

    def loaded_bytes(self, deployment: Deployment, share: Share[Gpu]) -> float:
        return sum(one.size_bytes for holding in share.holdings for one in holding.stored())

    def allocation(
        self, deployment: Deployment, share: Share[Gpu], workload: Workload, loaded_bytes: float
    ) -> Allocation:
        # Each model has a context, and so a compute buffer, of its own.
        token_bytes = sum(
            self._compute_bytes_per_token(one, workload.ctx) for one in share.holdings
        )
        buffer = _BUFFER_SPREAD * self.constants.micro_batch * token_bytes
        overhead = self.constants.context_gib * GIB
        budget = share.device.usable_bytes - loaded_bytes - buffer - overhead
        return Allocation(buffer, overhead, budget)

    def paging(
        self, deployment: Deployment, share: Share[Gpu], workload: Workload
    ) -> Paging | None:
        size = sum(
            served.cache.entry_bytes(cache) * self._cells(cache.reach, workload.ctx) * layers
            for served, inventory in share.holdings
            for cache, layers in inventory.caches()
            if cache.owned
        )
        return Paging(1, round(size)) if size else None

    def host_activation_bytes(self, deployment: Deployment, workload: Workload) -> int:
        """The host's compute buffer holds a micro-batch's mask and embeddings, for the GPUs."""
        if all(gpu.unified for gpu in deployment.gpus):
            return 0
        elements = self._cells(ALL, workload.ctx) + 2 * deployment.target.model.hidden_size
        return _FLOAT_BYTES * self.constants.micro_batch * elements

    def efficiency(self, gpu: Gpu) -> Efficiency:
        return fitted_efficiency("llama_cpp_apple" if gpu.kind == "apple" else "llama_cpp_discrete")

    def step_tokens(self, deployment: Deployment, workload: Workload) -> int:
        return self.constants.micro_batch

    def command_line(
        self, deployment: Deployment, workload: Workload, kv_blocks: int | None
    ) -> str:
        model, _, storage, cache = deployment.target
        file = model.origin.checkpoint if storage.is_shipped else None
        sequences = deployment.replica_batch(workload)
        words = [
            f"llama-server --model {path_argument(file or f'MODEL-{storage.label}.gguf')}",
            f"--ctx-size {self._cells(ALL, workload.ctx) * sequences} --parallel {sequences}",
            "--n-gpu-layers all --flash-attn on",
        ]
        if cache.kv_dtype != "fp16":
            name = _CACHE_TYPE_FLAGS.get(cache.kv_dtype, cache.kv_dtype)
            words.append(f"--cache-type-k {name} --cache-type-v {name}")
        if deployment.layout.pp > 1:
            words.append("--split-mode layer")
        return " ".join(words)

    def _compute_bytes_per_token(self, holding: Holding, ctx: int) -> int:
        """`sched_reserve` (src/llama-context.cpp) reuses memory, so the fullest point decides.

        That is either a layer's feed-forward network beside the attention mask, or the logits.
        """
        model, inventory = holding.served.model, holding.inventory
        widths = (w.shape[0] * w.used for w, _ in inventory.weights() if w.role is Role.UP)
        layer_bytes = _FLOAT_BYTES * (3 * max(widths, default=0) + 4 * model.hidden_size)
        layer_bytes += _MASK_BYTES * self._cells(ALL, ctx)
        if not inventory.outputs:
            return layer_bytes
        return max(layer_bytes, _FLOAT_BYTES * (model.settings.logits + 2 * model.hidden_size))

    def _cells(self, reach: Reach, ctx: int) -> int:
        """For one sequence. A window also holds the micro-batch (src/llama-kv-cache-iswa.cpp)."""
        padding = self.constants.context_padding
        if reach.retention in ("window", "chunk"):
            return round_up(min(ctx, reach.span + self.constants.micro_batch), padding)
        return reach.held(round_up(ctx, padding))


def _tables(holding: Holding) -> Holding:
    """The embedding tables alone, with no cache and no work."""
    inventory = _filtered(holding.inventory, lambda weight: weight.use == "lookup")
    groups = tuple(
        group._replace(pieces=tuple(one._replace(caches=(), work=()) for one in group.pieces))
        for group in inventory.groups
    )
    return holding._replace(inventory=inventory._replace(groups=groups))


def _without_tables(holding: Holding) -> Holding:
    """A tied head is then a copy of its own."""
    inventory = _filtered(holding.inventory, lambda weight: weight.use != "lookup")
    outputs = tuple(weight._replace(tied=False) for weight in inventory.outputs)
    return holding._replace(inventory=inventory._replace(outputs=outputs))


def _filtered(inventory: Inventory, keep: Callable[[Weight], bool]) -> Inventory:
    def kept(weights: tuple[Weight, ...]) -> tuple[Weight, ...]:
        return tuple(filter(keep, weights))

    groups = tuple(
        group._replace(
            pieces=tuple(one._replace(weights=kept(one.weights)) for one in group.pieces)
        )
        for group in inventory.groups
    )
    return Inventory(kept(inventory.inputs), groups, kept(inventory.outputs))
