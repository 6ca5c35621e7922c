"""What `design` is asked, and which of its options go together."""

from collections.abc import Iterator
from typing import Annotated

from llmsize.analysis.workload import TrainingTokens, WorkloadOptions
from llmsize.designer.compute import FlopBudget, parse_compute
from llmsize.designer.template import routed_parts
from llmsize.designer.widths import MAX_EXPERTS
from llmsize.errors import LlmsizeError
from llmsize.hardware.layout import share_gpus
from llmsize.request import Option, Request
from llmsize.sources.load import Source, load
from llmsize.specs.model import Model
from llmsize.units import format_count, parse_count, parse_positive, parse_size

MAX_TP = 1024

_RULE_OPTIONS = ("tokens", "tokens_per_parameter")


class _ShapeOptions(Request):
    params: Annotated[
        int | None, Option(parse_count, "COUNT", "The parameters to aim for, such as 3B.")
    ] = None
    active: Annotated[
        int | None,
        Option(
            parse_count,
            "COUNT",
            "The parameters that one token uses. This asks for a mixture of experts.",
        ),
    ] = None
    compute: Annotated[
        int | None,
        Option(
            parse_compute,
            "FLOPS",
            "A training budget in FLOPs, such as 1e23, from which to pick a size and tokens.",
        ),
    ] = None
    tokens: TrainingTokens = None
    tokens_per_parameter: Annotated[
        float | None,
        Option(parse_positive, "N", "For --compute, over all parameters. Default: 20."),
    ] = None
    like: Annotated[
        Model | None,
        Option(
            load,
            "MODEL",
            "Keep this model's vocabulary, context and kinds of layer.",
            accepts=Source,
        ),
    ] = None
    vocab_size: Annotated[
        int | None, Option(parse_size, "N", "Default: that of --like, or one to suit the size.")
    ] = None
    tp: Annotated[
        int,
        Option(
            parse_size,
            "N",
            "Heads and widths divide across this many GPUs.",
            aliases=("tensor_parallel_size",),
        ),
    ] = 1
    ep: Annotated[int, Option(parse_size, "N", "Experts divide across this many GPUs.")] = 1


class DesignRequest(WorkloadOptions, _ShapeOptions):
    @property
    def budget(self) -> FlopBudget | None:
        if not self.compute:
            return None
        return FlopBudget(self.compute, self.tokens, self.tokens_per_parameter)

    @property
    def has_experts(self) -> bool:
        return bool(self.active or (self.like and routed_parts(self.like)))

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        if not self.compute:
            for flag in self.flags_among(_RULE_OPTIONS):
                yield f"{flag} is not used without --compute"

    def refuse_conflicts(self) -> None:
        self._refuse_sizes()
        self._refuse_degrees()

    def _refuse_sizes(self) -> None:
        if not (self.params or self.compute):
            raise LlmsizeError("give --params, such as 3B, or --compute in FLOPs, such as 1e23")
        if self.params and self.active and self.active >= self.params:
            raise LlmsizeError(
                f"--active binds: {format_count(self.active)} is not under --params "
                f"{format_count(self.params)}; lower it, or leave it out for a dense model"
            )
        if not (self.compute and (rules := self.flags_among(_RULE_OPTIONS))):
            return
        if self.params:
            raise LlmsizeError(f"{rules[0]}: --compute and --params fix the tokens; leave one out")
        if self.active and self.tokens:
            raise LlmsizeError("--tokens: --compute and --active fix the tokens; leave one out")
        if len(rules) > 1:
            raise LlmsizeError("--tokens and --tokens-per-parameter each pick the size; give one")

    def _refuse_degrees(self) -> None:
        tp, ep = self.tp, self.ep
        if tp > MAX_TP:
            raise LlmsizeError(f"--tp: {tp:,} GPUs is past the limit of {MAX_TP:,}")
        if ep > 1 and not self.has_experts:
            raise LlmsizeError(
                "--ep: a dense design has no experts to spread; give --active, follow a mixture "
                "of experts with --like, or leave it out"
            )
        if ep > MAX_EXPERTS:
            raise LlmsizeError(f"--ep: {ep:,} GPUs is past the limit of {MAX_EXPERTS:,} experts")
        if not share_gpus(tp, ep):
            nearest = min(
                (n for n in range(2, MAX_EXPERTS + 1) if share_gpus(tp, n)),
                key=lambda n: abs(n - ep),
            )
            raise LlmsizeError(
                f"--ep {ep} and --tp {tp} share their GPUs, so one must divide the other; "
                f"use --ep {nearest}"
            )
