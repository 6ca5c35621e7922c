"""The request of `train`, and the recipe that it describes."""

from collections.abc import Iterator
from typing import Annotated, Literal, cast

from llmsize.analysis.workload import WorkloadOptions
from llmsize.errors import LlmsizeError
from llmsize.hardware.layout import Layout, LayoutOptions
from llmsize.hardware.machine import Machine, MachineOptions
from llmsize.request import ExplainOption, reworded
from llmsize.specs.model import Model
from llmsize.sweeps.option import VaryOption
from llmsize.training.frameworks import Framework, framework_named
from llmsize.training.optimizers import optimizer_named
from llmsize.training.options import (
    AdapterOptions,
    MethodOptions,
    ParallelOptions,
    SavingOptions,
    ShardingOptions,
    StepOptions,
    TimeOptions,
)
from llmsize.training.recipe import (
    Adapters,
    DeepSpeedLimits,
    FrozenFormat,
    Offloaded,
    Recipe,
    Recompute,
    ReferenceModel,
    Rollouts,
    zero_in_effect,
)
from llmsize.training.recipes.option import RecipeOption
from llmsize.units import ceil_div, plural

_ADAPTER_SETTINGS = ("lora_targets", "modules_to_save", "lora_dropout", "adapter_dtype")
_GRPO_SETTINGS = ("output", "colocate_vllm", "vllm_server")
_FSDP_SETTINGS = ("no_reshard_after_forward", "no_sync")
_DEEPSPEED_SETTINGS = (
    "reduce_bucket_size",
    "overlap_comm",
    "stage3_max_live_parameters",
    "sub_group_size",
)
# From DeepSpeed's runtime/zero/config.py.
_REDUCE_BUCKET, _LIVE_PARAMETERS, _SUB_GROUP = 5 * 10**8, 10**9, 10**9


class TrainRequest(
    ExplainOption,
    VaryOption,
    ShardingOptions,
    MethodOptions,
    TimeOptions,
    ParallelOptions,
    LayoutOptions,
    MachineOptions,
    AdapterOptions,
    SavingOptions,
    StepOptions,
    WorkloadOptions,
    RecipeOption,
):
    batch: Annotated[
        int,
        reworded(
            WorkloadOptions,
            "batch",
            "Sequences in a micro-batch, on each data-parallel GPU. Default: 1.",
        ),
    ] = 1
    gpu: Annotated[
        Machine | None,
        reworded(
            MachineOptions,
            "gpu",
            "A GPU from `llmsize gpus`, or a YAML file that describes one. Several are 8xh100, "
            "and auto is this machine.",
        ),
    ] = None
    num_gpus: Annotated[
        int | None,
        reworded(
            LayoutOptions,
            "num_gpus",
            "All the GPUs: TP x PP x CP x data-parallel replicas. Default: TP x PP x CP.",
        ),
    ] = None

    @property
    def chosen_framework(self) -> Framework:
        return framework_named(self.framework)

    @property
    def cards(self) -> int | None:
        return self.gpu.cards if self.gpu else None

    @property
    def _replica_degrees(self) -> dict[str, int]:
        return super()._replica_degrees | ({"--cp": self.cp} if self.cp > 1 else {})

    @property
    def _total_gpus(self) -> int:
        asked, degrees = super()._total_gpus, " x ".join(self._replica_degrees)
        if not (cards := self.cards):
            return asked
        if (self.num_gpus or self.dp) and asked != cards:
            flag = "--num-gpus" if self.num_gpus else f"{degrees} x --dp"
            raise LlmsizeError(
                f"--gpu gives {plural(cards, 'GPU')}, and {flag} is {asked:,}; make them agree, or "
                "give --gpu no count"
            )
        if cards % self._replica_gpus:
            raise LlmsizeError(
                f"--gpu gives {plural(cards, 'GPU')}, which is no multiple of {degrees}, "
                f"{self._replica_gpus:,}"
            )
        return cards

    def _with_experts(self, layout: Layout, ep: int) -> Layout:
        layout = layout._replace(cp=self.cp, dp=layout.dp // self.cp)
        framework = self.chosen_framework
        if not (etp := self.etp or (self.tp if framework.etp_defaults_to_tp else None)):
            return super()._with_experts(layout, ep)
        if layout.stage_gpus % (ep * etp):
            whose = "" if self.etp else f" ({framework.label}'s default, as --tp is)"
            advice = "give --etp 1" if layout.stage_gpus % ep == 0 else "lower --ep"
            raise LlmsizeError(
                f"--ep {ep} x --etp {etp}{whose} does not divide a stage's {layout.stage_gpus:,} "
                f"GPUs; {advice}, or --num-gpus {ep * etp * self.pp:,}"
            )
        return layout._replace(ep=ep, etp=etp)

    def recipe(self, model: Model) -> Recipe:
        framework, layout = self.chosen_framework, self.layout
        batch, ctx = self.workload(model)
        is_fused = self.kernels == "fused"
        return Recipe(
            framework=framework,
            method=self.method,
            reference_model=self._reference_model,
            rollouts=self._rollouts(ctx),
            batch=batch,
            ctx=ctx,
            grad_accum=self._grad_accum(layout),
            precision=self.precision or framework.precision,
            compute_dtype=self.compute_dtype,
            optimizer=optimizer_named(self.optimizer),
            optimizer_in_backward=self.optimizer_in_backward,
            lora=self._adapters,
            frozen_format=self._frozen_format(model),
            offload=self._offload,
            recompute=self._recompute,
            fused_loss=self.fused_loss or bool(self.loss_chunk),
            loss_chunk_tokens=self.loss_chunk,
            fused_norm=is_fused if self.kernels else framework.fused_norm,
            fused_swiglu=is_fused if self.kernels else framework.fused_swiglu,
            attention_kernel=self.attention_kernel or framework.attention_kernel,
            recurrent_kernel=self.recurrent_kernel,
            layout=layout,
            vp=self.vp,
            stage_layers=self.stage_layers,
            sequence_parallel=not self.no_sequence_parallel,
            zero=self._zero(layout),
            dp_shard=self.dp_shard,
            reshards_after_forward=not self.no_reshard_after_forward,
            syncs_each_micro_batch=self.sync_each_batch or not self.no_sync,
            deepspeed=self._deepspeed_limits(model),
        )

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        layout = self.layout
        if self.zero and not self._zero(layout):
            yield "--zero shards over data-parallel GPUs, and there is only one; raise --num-gpus"
        if (grad_accum := self._grad_accum(layout)) < self.pp:
            flag = "--grad-accum" if self.grad_accum else f"a step's {grad_accum} micro-batches"
            yield f"{flag} is below --pp, so some of the {self.pp} stages always idle"
        if self.global_batch not in (None, grad_accum * self.batch * layout.dp):
            yield "--grad-accum is used, and not --global-batch"
        if self.checkpointing and self._recompute != "full":
            yield "--recompute is used, and not --checkpointing"
        is_deepspeed = self.chosen_framework.sharding == "deepspeed"
        is_fsdp = self._zero(layout) == 3 and not is_deepspeed
        for names, applies, needs in (
            (_GRPO_SETTINGS, self.method == "grpo", "--method grpo"),
            (("reference_model",), self.method != "sft", "--method dpo or grpo"),
            (_DEEPSPEED_SETTINGS, is_deepspeed, "--framework deepspeed"),
            (("dp_shard",), self._zero(layout) > 0, "--zero on several GPUs"),
            (_FSDP_SETTINGS, is_fsdp, "FSDP, which is --zero 3 on several GPUs"),
        ):
            for flag in () if applies else self.flags_among(names):
                yield f"{flag} has no effect without {needs}"

    @property
    def _recompute(self) -> Recompute:
        return self.recompute or ("full" if self.checkpointing else "none")

    def _grad_accum(self, layout: Layout) -> int:
        if self.grad_accum or not self.global_batch:
            return self.grad_accum or layout.pp
        at_once = self.batch * layout.dp
        if self.global_batch % at_once:
            raise LlmsizeError(
                f"--global-batch: {self.global_batch:,} is no multiple of --batch x {layout.dp:,} "
                f"data-parallel GPUs; use {ceil_div(self.global_batch, at_once) * at_once:,}"
            )
        return self.global_batch // at_once

    @property
    def _asked_zero(self) -> int:
        if "weights" not in self.offload:
            return self.chosen_framework.zero if self.zero is None else self.zero
        if self.zero not in (None, 3):
            raise LlmsizeError("--offload: only ZeRO 3 offloads weights; give --zero 3")
        return 3

    def _zero(self, layout: Layout) -> int:
        offloads_weights = "weights" in self.offload
        return zero_in_effect(self._asked_zero, layout, self.chosen_framework, offloads_weights)

    @property
    def _offload(self) -> frozenset[Offloaded]:
        """FSDP's CPUOffloadPolicy steps where the weights are."""
        if "weights" in self.offload and self.chosen_framework.sharding == "fsdp":
            return self.offload | {"optimizer"}
        return self.offload

    @property
    def _adapters(self) -> Adapters | None:
        if self.lora:
            dtype = self.adapter_dtype or self.chosen_framework.adapter_dtype
            has_dropout = self.lora_dropout > 0
            return Adapters(self.lora, self.lora_targets, self.modules_to_save, has_dropout, dtype)
        for flag in self.flags_among(_ADAPTER_SETTINGS):
            raise LlmsizeError(f"{flag} needs a rank; add --lora 16")
        return None

    def _frozen_format(self, model: Model) -> FrozenFormat | None:
        name = self.quant
        if not name and self.lora and shipped_formats(model) == {"nf4"}:
            name = "nf4"
        if name not in ("nf4", "int8"):
            for flag in self.flags_among(("quantize_experts", "no_double_quant")):
                raise LlmsizeError(f"{flag} is for QLoRA; add --lora 16 --quant nf4")
            return None
        if not self.lora:
            raise LlmsizeError(
                f"--quant: {name} weights are frozen; add --lora 16 to train adapters"
            )
        quantized = cast(Literal["nf4", "int8"], name)
        return FrozenFormat(quantized, not self.no_double_quant, self.quantize_experts)

    @property
    def _reference_model(self) -> ReferenceModel:
        """TRL's GRPO has none, since its `beta` is 0."""
        if self.method == "sft":
            return "none"
        if self.reference_model == "shared" and not self.lora:
            raise LlmsizeError(
                "--reference-model: shared is the model with its --lora adapters off"
            )
        if self.reference_model or self.method == "grpo":
            return self.reference_model or "none"
        return "shared" if self.lora else "copy"

    def _rollouts(self, ctx: int) -> Rollouts | None:
        if self.method != "grpo":
            return None
        if (completion := self.output or ceil_div(ctx, 2)) > ctx:
            raise LlmsizeError(
                f"--output: {completion:,} tokens do not fit in --ctx {ctx:,}, which is the prompt "
                "and the completion together; raise it"
            )
        if self.vllm_server:
            return Rollouts(completion, "server")
        if not self.colocate_vllm:
            return Rollouts(completion, "transformers")
        gpu = self.chosen_gpu
        vllm_bytes = self.colocate_vllm * gpu.usable_bytes.value if gpu else None
        return Rollouts(completion, "colocated", vllm_bytes)

    def _deepspeed_limits(self, model: Model) -> DeepSpeedLimits | None:
        if self.chosen_framework.sharding != "deepspeed":
            return None

        def given_or(value: int | None, default: int) -> int:
            return default if value is None else value

        # transformers' integration fills in `auto` with the square of the hidden size.
        bucket = self.reduce_bucket_size
        overlaps = self._asked_zero == 3 if self.overlap_comm is None else self.overlap_comm
        return DeepSpeedLimits(
            model.hidden_size**2 if bucket == "auto" else given_or(bucket, _REDUCE_BUCKET),
            2 if overlaps else 1,
            given_or(self.stage3_max_live_parameters, _LIVE_PARAMETERS),
            given_or(self.sub_group_size, _SUB_GROUP),
        )


def shipped_formats(model: Model) -> set[str]:
    """The quantized formats in the model's checkpoint."""
    formats: set[str] = {scheme.format for scheme in model.as_shipped().settings.quantization}
    if model.origin.file_bytes:
        formats.add("gguf")
    return formats - {"none"}
