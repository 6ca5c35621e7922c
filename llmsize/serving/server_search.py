"""For `plan`: the servers that people build from one GPU, and how many of each meet the limits."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

from llmsize.hardware.devices import Gpu
from llmsize.hardware.layout import Layout
from llmsize.result import Estimate
from llmsize.serving.layout_search import (
    MOST_STAGES,
    TENSOR_DEGREES,
    LayoutSearch,
    most_server_gpus,
)
from llmsize.serving.memory import memory_use
from llmsize.serving.step_time import StepTimer
from llmsize.serving.traffic import Traffic
from llmsize.specs.feedforward import Moe
from llmsize.units import ceil_div, largest_count

_EXPERT_DEGREES = (4, 8, 16, 32)
_STAGE_COUNTS = range(2, MOST_STAGES + 1)
# A miss that is within this share of the nearest is as good, and the cheaper of them is shown.
_AS_NEAR = 1.05


class Proposal(NamedTuple):
    search: "ServerSearch"
    layout: Layout
    tpot_ms: Estimate
    ttft_ms: Estimate
    loaded_ttft_ms: Estimate

    @property
    def gpu(self) -> Gpu:
        return self.search.gpu


class Limits(NamedTuple):
    tpot_ms: float | None
    loaded_ttft_ms: float | None

    @property
    def by_figure(self) -> dict[str, float]:
        return {figure: most for figure, most in self._asdict().items() if most}

    def shares(self, proposal: Proposal) -> dict[str, float]:
        """Each figure over its limit."""
        return {name: getattr(proposal, name).value / most for name, most in self.by_figure.items()}

    def overshoot(self, proposal: Proposal) -> float:
        return max(self.shares(proposal).values(), default=0)


class _Server(NamedTuple):
    """Servers share nothing, so one of them, with its part of the users, stands for them all."""

    traffic: Traffic
    fewest: int
    """The fewest such servers that have the memory for all the users."""
    most: int
    """The most that the limit on GPUs allows, and that would each have a user."""


class ServerSearch:
    def __init__(
        self,
        layouts: LayoutSearch,
        gpu: Gpu,
        formats: Mapping[str, object],
        prompt: int,
        output: int,
        most_gpus: int,
    ) -> None:
        """`formats` are the options that this search adds to the user's."""
        self.layouts, self.gpu, self.formats = layouts, gpu, dict(formats)
        self.prompt, self.output, self.most_gpus = prompt, output, most_gpus

    def within(self, limits: Limits) -> list[Proposal]:
        """The fewest of each kind of server that meet the limits."""
        found = (self._fewest(server, limits, overshoot=1) for server in self._servers)
        return list(filter(None, found))

    def nearest(self, limits: Limits) -> Proposal | None:
        quickest = {one: limits.overshoot(self._proposal(one, one.most)) for one in self._servers}
        least = min(quickest.values(), default=0)
        found = filter(None, (self._fewest(one, limits, least * _AS_NEAR) for one in quickest))
        return min(found, key=lambda one: one.layout.num_gpus, default=None)

    def obstacles(self) -> tuple[str, ...]:
        """The obstacles on a single GPU, which no layout would remove."""
        return self.layouts.deployment.on(self.gpu, Layout()).obstacles(self.layouts.workload)

    @cached_property
    def _servers(self) -> list[_Server]:
        """Stages add latency, so they are only for a model that no node has room for."""
        has_experts = self.layouts.deployment.target.model.has_part(Moe)
        degrees = [tp for tp in TENSOR_DEGREES if tp <= self.gpu.node_gpus]
        servers = [self._tensor_parallel(tp, has_experts) for tp in degrees]
        if not any(servers):
            staged = (
                self._tensor_parallel(tp, has_experts, pp)
                for pp in _STAGE_COUNTS
                for tp in degrees[::-1]
            )
            servers.append(next(filter(None, staged), None))
        if has_experts:
            spread = (Layout(ep=gpus, dp=gpus, attention_dp=gpus) for gpus in _EXPERT_DEGREES)
            servers += map(self._server, spread)
        return list(filter(None, servers))

    def _tensor_parallel(self, tp: int, has_experts: bool, pp: int = 1) -> _Server | None:
        """With expert parallelism too, if plain tensor parallelism does not work."""
        server = self._server(Layout(tp, pp))
        return server or (self._server(Layout(tp, pp, tp)) if has_experts and tp > 1 else None)

    def _server(self, layout: Layout) -> _Server | None:
        workload = self.layouts.workload
        most = min(self.most_gpus // layout.num_gpus, ceil_div(workload.batch, layout.dp))
        if not most or layout.num_gpus > most_server_gpus(self.gpu):
            return None
        lightest = workload._replace(batch=ceil_div(workload.batch, most))
        if not (deployment := self.layouts.candidate(self.gpu, layout, lightest)):
            return None

        def fits(servers: int) -> bool:
            share = workload._replace(batch=ceil_div(workload.batch, servers))
            is_refused = any(deployment.engine.refusals(deployment, share))
            return not is_refused and memory_use(deployment, share).fits

        if not (fewest := _fewest_that(fits, 1, most)):
            return None
        return _Server(
            Traffic(StepTimer(deployment, lightest), self.prompt, self.output), fewest, most
        )

    def _fewest(self, server: _Server, limits: Limits, overshoot: float) -> Proposal | None:
        def is_quick_enough(count: int) -> bool:
            return limits.overshoot(self._proposal(server, count)) <= overshoot

        count = _fewest_that(is_quick_enough, server.fewest, server.most)
        return self._proposal(server, count) if count else None

    def _proposal(self, server: _Server, count: int) -> Proposal:
        users = ceil_div(self.layouts.workload.batch, count)
        traffic = server.traffic.at_batch(users)
        layout = traffic.timer.deployment.layout
        return Proposal(
            self,
            self.layouts.in_usual_servers(layout._replace(dp=layout.dp * count)),
            traffic.tpot_ms(users),
            traffic.ttft_ms(),
            traffic.loaded_ttft_ms(users),
        )


def _fewest_that(holds: Callable[[int], bool], least: int, most: int) -> int | None:
    """By bisection, so once `holds` is true for a count, it must be for every larger one."""
    if not holds(most):
        return None
    return least + largest_count(lambda more: not holds(least + more - 1), most - least)
