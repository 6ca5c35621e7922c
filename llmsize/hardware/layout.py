"""Tensor, pipeline, expert and data parallelism, and the options that ask for them."""

from collections.abc import Iterator
from math import prod
from typing import Annotated, NamedTuple

from llmsize.errors import LlmsizeError
from llmsize.request import OTHER_NAMES_PANEL, Option, Request, switch
from llmsize.units import parse_size

MAX_GPUS = 1_000_000


class Layout(NamedTuple):
    tp: int = 1
    pp: int = 1
    ep: int = 1
    """Whole experts are spread over this many of one stage's GPUs. It adds none."""
    dp: int = 1
    attention_dp: int = 1
    """The replicas in one server. Each has its own attention and cache, and they share experts."""
    cp: int = 1
    """In training, the GPUs that share each sequence. Each has all the weights."""
    etp: int | None = None
    """In training, expert TP where it is chosen apart from TP."""

    @property
    def num_gpus(self) -> int:
        return self.stage_gpus * self.pp

    @property
    def is_model_parallel(self) -> bool:
        return max(self.tp, self.pp, self.ep, self.cp) > 1

    @property
    def stage_gpus(self) -> int:
        return self.tp * self.replicas

    @property
    def replicas(self) -> int:
        """How many GPUs hold the same share of a weight that is no routed expert's."""
        return self.cp * self.dp

    @property
    def is_replicated(self) -> bool:
        """Whether any weight is on several GPUs. With expert TP below TP, only experts may be."""
        return max(self.replicas, self.expert_dp) > 1

    @property
    def servers(self) -> int:
        """Copies of the whole, which share nothing."""
        return self.dp // self.attention_dp

    @property
    def expert_gpus(self) -> int:
        """How many of a stage's GPUs hold one copy of the experts between them."""
        if self.etp:
            return self.etp * self.ep
        return max(self.tp * self.attention_dp, self.ep)

    @property
    def expert_tp(self) -> int:
        """Into how many pieces each expert is still cut."""
        return self.expert_gpus // self.ep

    @property
    def expert_dp(self) -> int:
        """How many GPUs hold the same piece of the same expert."""
        return self.stage_gpus // self.expert_gpus


def share_gpus(tp: int, ep: int) -> bool:
    """Whether the two degrees go together, as `check` and the engines require."""
    return ep % tp == 0 or tp % ep == 0


def _degree(help: str, *aliases: str, stands_for: str | None = None) -> Option:
    return Option(parse_size, "N", help, "GPUs", aliases, stands_for=stands_for)


class LayoutOptions(Request):
    tp: Annotated[
        int,
        _degree(
            "Tensor parallelism: split each layer over this many GPUs.", "tensor_parallel_size"
        ),
    ] = 1
    pp: Annotated[
        int,
        _degree(
            "Pipeline parallelism: divide the layers among this many stages.",
            "pipeline_parallel_size",
        ),
    ] = 1
    ep: Annotated[
        int | None,
        _degree("Expert parallelism: spread whole experts over this many of the same GPUs."),
    ] = None
    num_gpus: Annotated[
        int | None, _degree("All the GPUs: TP x PP x data-parallel replicas. Default: TP x PP.")
    ] = None
    dp: Annotated[
        int | None,
        _degree(
            "Data-parallel replicas, in place of --num-gpus.",
            "data_parallel_size",
            stands_for="num_gpus",
        ),
    ] = None
    enable_expert_parallel: Annotated[
        bool, switch("The same as --ep with TP x replicas.", OTHER_NAMES_PANEL, stands_for="ep")
    ] = False

    @property
    def layout(self) -> Layout:
        """Raises where the degrees do not go together, whatever the model."""
        if (num_gpus := self._total_gpus) > MAX_GPUS:
            raise LlmsizeError(f"{num_gpus:,} GPUs is past the limit of {MAX_GPUS:,}")
        if num_gpus % self._replica_gpus:
            raise LlmsizeError(
                f"--num-gpus: {num_gpus} is no multiple of {' x '.join(self._replica_degrees)}, "
                f"which is {self._replica_gpus}"
            )
        layout = Layout(self.tp, self.pp, dp=num_gpus // (self.tp * self.pp))
        return self._with_experts(layout, self.ep or self._implied_ep or 1)

    def _with_experts(self, layout: Layout, ep: int) -> Layout:
        if not share_gpus(layout.tp, ep):
            raise LlmsizeError(
                f"--ep {ep} and --tp {layout.tp} share their GPUs, so one must divide the other"
            )
        if layout.stage_gpus % ep:
            raise LlmsizeError(
                f"--ep {ep} spreads experts over GPUs that are already there, and a stage has "
                f"{layout.stage_gpus}; give --tp {ep}, or --num-gpus {ep * layout.pp}"
            )
        return layout._replace(ep=ep)

    @property
    def ep_flag(self) -> str:
        """How the user asked for expert parallelism, for a message that blames it."""
        return f"--ep {self.ep}" if self.ep else "--enable-expert-parallel"

    def changes_for(self, layout: Layout) -> dict[str, int]:
        """The options to add to this call, so that it asks for that layout."""
        changes = {}
        if max(layout.tp, self.tp) > 1:
            changes["tp"] = layout.tp
        if max(layout.pp, self.pp) > 1:
            changes["pp"] = layout.pp
        is_ep_implied = self.enable_expert_parallel and not self.ep
        if layout.ep != (layout.stage_gpus if is_ep_implied else 1) or (self.ep or 1) > 1:
            changes["ep"] = layout.ep
        if layout.dp > 1 or self.num_gpus or self.dp:
            changes["num_gpus"] = layout.num_gpus
        return changes

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        yield from self._overruled("dp", self.dp and self._replica_gpus * self.dp)
        yield from self._overruled("enable_expert_parallel", self._implied_ep)

    @property
    def _replica_degrees(self) -> dict[str, int]:
        """By flag, the degrees that multiply to the GPUs of one data-parallel replica."""
        return {"--tp": self.tp, "--pp": self.pp}

    @property
    def _replica_gpus(self) -> int:
        return prod(self._replica_degrees.values())

    @property
    def _total_gpus(self) -> int:
        return self.num_gpus or self._replica_gpus * (self.dp or 1)

    @property
    def _implied_ep(self) -> int | None:
        return self._total_gpus // self.pp if self.enable_expert_parallel else None
