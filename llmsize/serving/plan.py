"""The cheapest set-ups that serve a load within its latency limits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from llmsize.analysis.workload import Workload, call_warnings
from llmsize.request import as_flags
from llmsize.result import Estimate, ModelResult, Verdict, central, ranges_of
from llmsize.serving.layout_search import most_gpus, searches_on
from llmsize.serving.memory import memory_use
from llmsize.serving.plan_request import PlanRequest
from llmsize.serving.request import FitRequest
from llmsize.serving.result import speculation_notes
from llmsize.serving.server_search import Limits, Proposal, ServerSearch
from llmsize.serving.traffic import cost_per_million_tokens
from llmsize.specs.model import Model

# A set-up with more GPUs is listed if it takes under this share of the time of one with fewer.
_CLEARLY_QUICKER = 0.95


@dataclass(frozen=True)
class PlannedSetup:
    gpu: str
    num_gpus: int
    servers: int
    """How many times `command` is to be run."""
    weight_format: str
    kv_dtype: str
    flags: str
    """With the model and the load, they give this set-up to `fit` or `speed`."""
    verdict: Verdict
    tpot_ms: float
    ttft_ms: float
    """On an idle server, as in `speed`."""
    loaded_ttft_ms: float
    decode_tokens_per_s: float
    margins_ms: Mapping[str, float]
    """Each limit less its figure, by the figure's name. Negative past the limit."""
    cost_per_hour: float | None
    cost_per_million_tokens: float | None
    command: str
    ranges: Mapping[str, tuple[float, float]]


@dataclass(frozen=True, kw_only=True)
class PlanResult(ModelResult):
    engine: str
    batch: int
    prompt: int
    output: int
    limits_ms: Mapping[str, float]
    """By the name of the figure that each one limits."""
    left_out: tuple[str, ...]
    """What the engine would also hold, and no verdict covers."""
    setups: tuple[PlannedSetup, ...]
    """Cheapest first, or with no prices, fewest GPUs first."""
    binding: str
    """With no set-up, what rules them out: a limit's figure, `memory`, or `obstacles`."""
    obstacles: tuple[str, ...]
    nearest: PlannedSetup | None
    """With no set-up, the one that is the least far past the limits."""


def plan(model: Model, request: PlanRequest) -> PlanResult:
    """Search GPUs, layouts and replicas for the cheapest way to serve `batch` users at once."""
    model, (prompt, output) = model.as_shipped(), request.lengths
    workload = Workload(request.batch, prompt + output)
    limits = Limits(request.max_tpot, request.max_ttft)
    gpus = [gpu for gpu in request.gpus if gpu.bandwidth_gb_s and gpu.peak_flops()]
    searches = [
        ServerSearch(search, gpu, formats, prompt, output, request.max_gpus or most_gpus(gpu))
        for formats in request.format_changes(model, gpus)
        for gpu, search in searches_on(gpus, model, request.served_with(formats), workload)
    ]
    found = [one for search in searches for one in _pareto_front(search.within(limits))]
    found.sort(key=lambda one: (_cost(one, request), one.tpot_ms.value))
    nearest = None
    if not found:
        misses = filter(None, (search.nearest(limits) for search in searches))
        nearest = min(
            misses, key=lambda one: (limits.overshoot(one), _cost(one, request)), default=None
        )
    obstacles = () if found or nearest else _obstacles(searches)
    deployment = searches[0].layouts.deployment
    return PlanResult(
        model=model.name,
        overrides=model.origin.overrides,
        engine=deployment.engine.label,
        batch=request.batch,
        prompt=prompt,
        output=output,
        limits_ms=limits.by_figure,
        left_out=tuple(deployment.engine.left_out(deployment)),
        setups=tuple(_setup(one, request, limits) for one in found),
        binding="" if found else _binding(nearest, limits, obstacles),
        obstacles=obstacles,
        nearest=_setup(nearest, request, limits) if nearest else None,
        assumptions=(*_notes(request, searches, found), *model.origin.notes),
        warnings=(
            *call_warnings(model, request, workload.ctx),
            *deployment.target.storage.warnings(),
            *(
                f"{gpu.id} has no known speed, so it is left out"
                for gpu in request.gpus
                if gpu not in gpus
            ),
        ),
    )


def _cost(proposal: Proposal, request: PlanRequest) -> float:
    return proposal.layout.num_gpus * (request.price_of(proposal.gpu) or 1)


def _pareto_front(proposals: Sequence[Proposal]) -> Iterator[Proposal]:
    """Of one GPU's, a larger set-up is worth listing only if it is clearly quicker."""
    quickest_ms = float("inf")
    for one in sorted(proposals, key=lambda one: (one.layout.num_gpus, one.tpot_ms.value)):
        if one.tpot_ms.value < _CLEARLY_QUICKER * quickest_ms:
            quickest_ms = one.tpot_ms.value
            yield one


def _obstacles(searches: Sequence[ServerSearch]) -> tuple[str, ...]:
    """The first obstacle on each GPU. Empty if any GPU has none, since then memory is the limit."""
    found = [search.obstacles() for search in searches]
    return tuple(dict.fromkeys(each[0] for each in found)) if all(found) else ()


def _binding(nearest: Proposal | None, limits: Limits, obstacles: tuple[str, ...]) -> str:
    if not nearest:
        return "obstacles" if obstacles else "memory"
    shares = limits.shares(nearest)
    return max(shares, key=lambda figure: shares[figure])


def _setup(proposal: Proposal, request: PlanRequest, limits: Limits) -> PlannedSetup:
    gpu, workload = proposal.gpu, proposal.search.layouts.workload
    deployment = proposal.search.layouts.deployment.on(gpu, proposal.layout)
    engine, served, use = deployment.engine, deployment.target, memory_use(deployment, workload)
    rate = proposal.tpot_ms.map(lambda ms: 1e3 * workload.batch / ms)
    hourly = _cost(proposal, request) if request.price_of(gpu) else None
    cost = cost_per_million_tokens(hourly, rate) if hourly else None
    figures: dict[str, Estimate] = {
        "tpot_ms": proposal.tpot_ms,
        "ttft_ms": proposal.ttft_ms,
        "loaded_ttft_ms": proposal.loaded_ttft_ms,
    }
    options = request.typed_options | proposal.search.formats
    layout = FitRequest().changes_to(deployment)
    return PlannedSetup(
        gpu=gpu.id,
        num_gpus=deployment.num_gpus,
        servers=engine.servers(deployment),
        weight_format=served.storage.label,
        kv_dtype=served.cache.kv_dtype,
        flags=as_flags({"gpu": request.name_of(gpu), **layout, **options}),
        verdict=use.verdict,
        tpot_ms=proposal.tpot_ms.value,
        ttft_ms=proposal.ttft_ms.value,
        loaded_ttft_ms=proposal.loaded_ttft_ms.value,
        decode_tokens_per_s=rate.value,
        margins_ms={name: most - figures[name].value for name, most in limits.by_figure.items()},
        cost_per_hour=hourly,
        cost_per_million_tokens=central(cost),
        command=engine.command_line(deployment, workload, use),
        ranges=ranges_of(**figures, decode_tokens_per_s=rate, cost_per_million_tokens=cost),
    )


def _notes(
    request: PlanRequest, searches: Sequence[ServerSearch], found: Sequence[Proposal]
) -> Iterator[str]:
    if not any(map(request.price_of, request.gpus)):
        yield "There are no prices, so set-ups rank by their GPUs; see --among h100=2.5,h200=3.5."
    yield "Limits are held against central estimates. `speed`, with a row's flags, gives ranges."
    if not request.allow:
        yield "Weights and cache keep their formats; --allow weights,cache also tries 8 bits."
    yield from speculation_notes(searches[0].layouts.deployment)
    with_setups = {one.gpu.id for one in found}
    idle = {one.gpu.id: one for one in searches if found and one.gpu.id not in with_setups}
    if refused := [name for name, search in idle.items() if search.obstacles()]:
        yield f"The engine would not start it on {', '.join(refused)}; `fit` says why."
    if short := [name for name in idle if name not in refused]:
        yield f"Nothing practical has the memory and meets the limits on {', '.join(short)}."
