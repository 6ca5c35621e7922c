"""The smallest changes that make a deployment fit.

A remedy is a changed request. Each is worked out as `fit` would, so it holds when its flags are
added to the call.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby, islice, takewhile
from typing import NamedTuple

from llmsize.analysis.workload import Workload
from llmsize.errors import LlmsizeError
from llmsize.hardware.devices import USUAL_NODE_GPUS, is_as_listed
from llmsize.hardware.machine import Machine
from llmsize.request import as_flags
from llmsize.result import Remedy
from llmsize.serving.deployment import Deployment
from llmsize.serving.engines.base import Engine
from llmsize.serving.engines.table import ENGINES
from llmsize.serving.launches.launch import Launch
from llmsize.serving.layout_search import LayoutSearch
from llmsize.serving.line_changes import line_changes
from llmsize.serving.memory import memory_use
from llmsize.serving.question import Question
from llmsize.storage.choice import WeightFormatOptions, is_worth_trying
from llmsize.storage.storage import Storage
from llmsize.units import GIB, format_bytes, format_tokens, plural

_SHORTEST_USEFUL_CTX = 512
_RAM_SIZES_GIB = (8, 16, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048)
# Options that can cause an obstacle, each with a value that does not, and that change in words.
_NEUTRAL_VALUES = (
    ("kv_dtype", "auto", "let the engine choose the cache"),
    ("dtype", "bf16", "load it in bf16"),
    ("dtype", "fp16", "load it in fp16"),
    ("activation_dtype", "bf16", "run it in bf16"),
    ("activation_dtype", "fp16", "run it in fp16"),
    ("rope_scaling", "auto", "scale RoPE"),
    ("speculative", "none", "do without speculation"),
    ("dcp", 1, "do without DCP"),
)


@dataclass(frozen=True)
class ServingRemedy(Remedy):
    engine_flags: str
    """The same change, as it is made to the engine's own command line."""


class RemedySearch(NamedTuple):
    question: Question
    machine: Machine
    deployment: Deployment
    workload: Workload

    def remedies(self, max_ctx: int, max_batch: int) -> tuple[ServingRemedy, ...]:
        """Each one alone is enough."""
        log = self.question.log
        fix = log.failure.fix if log and log.failure else None
        as_logged = self._tried("do as the log says", **fix) if fix else None
        launched = self.question.launched
        if launched and launched.unexplained_failure and self.question.is_as_launched:
            return (as_logged,) if as_logged else ()  # Our figures cannot tell what else helps.
        obstacles, reading = self.deployment.outside_obstacles, self.question.reading
        if launched and reading and set(launched.obstacles) & set(obstacles):
            return tuple(filter(None, [self._within_container(reading.launch)]))
        obstacle_fix = self.deployment.engine.obstacle_fix(self.deployment, self.workload)
        if obstacle_fix and (fixed := self._tried("run fewer sequences at once", **obstacle_fix)):
            return (fixed,)  # It has the memory, so it needs no larger change.
        rearranged = self._rearranged()
        on_same_gpus = (*self._with_less_work(max_ctx, max_batch), *self._tuned())
        found = (
            as_logged,
            *self._past_obstacles(),
            # For a line that someone already runs, the smallest change keeps its GPUs.
            *(on_same_gpus if reading else ()),
            rearranged,
            *self._with_offload(),
            None if rearranged else self._with_more_gpus(),
            *self._in_smaller_formats(),
            *(() if reading else on_same_gpus),
            *self._with_other_engines(),
            self._with_more_ram(),
        )
        return tuple(filter(None, found))

    def _past_obstacles(self) -> Iterator[ServingRemedy | None]:
        if not self.deployment.obstacles(self.workload):
            return
        for name, value, change in _NEUTRAL_VALUES:
            if name in self.question.request.given:
                yield self._tried(change, **{name: value})
        if (choice := self.question.request.engine) and choice.release:
            yield self._tried("use the latest release", engine=choice.engine_type.name.lower())

    def _tuned(self) -> Iterator[ServingRemedy | None]:
        tunings = self.deployment.engine.tunings(self.deployment, self.workload)
        for change, alike in groupby(tunings, key=lambda one: one.change):
            yield _first(self._tried(change, **one.options) for one in alike)

    def _with_offload(self) -> Iterator[ServingRemedy | None]:
        engine = self.deployment.engine
        if not (engine.can_offload and self.machine.gpus):
            return
        yield self._tried("offload", offload="auto")
        quants = self._usual_and_smaller(type(engine), self.deployment.target.storage)
        if quants and not self._tried("quantize", quant=quants[0]):
            change = "quantize and offload"
            yield _first(self._tried(change, quant=quant, offload="auto") for quant in quants)

    def _rearranged(self) -> ServingRemedy | None:
        if not self.machine.gpus or self.machine.has_unlike_gpus:
            return None
        search = self._layout_search()
        if not (found := search.layout_on(self.deployment.gpus[0], self.deployment.num_gpus)):
            return None
        changes = self.question.request.changes_to(found)
        if len(self.machine.gpus) > 1:  # With no degree given, the engine would choose one.
            changes = {"tp": found.layout.tp} | changes
        return self._tried("rearrange the GPUs", **changes)

    def _within_container(self, launch: Launch) -> ServingRemedy | None:
        gpus = (launch.gpus or 1) * launch.replicas
        if not (found := self._layout_search().layout_on(self.deployment.gpus[0], gpus)):
            return None
        return self._tried("use the container's GPUs", **self.question.request.changes_to(found))

    def _with_more_gpus(self) -> ServingRemedy | None:
        if not self.machine.is_one_kind:
            return self._with_more_cards()
        gpu, present = self.deployment.gpus[0], self.deployment.num_gpus
        search = self._layout_search()
        if not (found := search.fewest_gpus(gpu, more_than=present)):
            return None
        reading = self.question.reading
        verb = "give the container" if reading and reading.launch.gpus else "use"
        return self._tried(
            f"{verb} {found.num_gpus} GPUs", **self.question.request.changes_to(found)
        )

    def _layout_search(self) -> LayoutSearch:
        deployment = self.deployment
        if self.question.request.kv_cache_memory:
            unfixed = self.question.changed(kv_cache_memory="auto")
            deployment = unfixed.deployment(self.machine, self.workload)
        return LayoutSearch(deployment, self.workload)

    def _with_more_cards(self) -> ServingRemedy | None:
        """Another `--gpu` adds to those of the call, where they were named and not detected."""
        named = self.question.request.gpu
        cards = named.gpus if named else ()
        if not (cards and all(map(is_as_listed, cards))):
            return None
        names = [card.id for card in cards]
        for more in range(1, USUAL_NODE_GPUS - len(cards) + 1):
            all_cards = names + names[-1:] * more
            if found := self._tried(f"add {plural(more, 'card')}", gpu=all_cards):
                added = f"{more}x{names[-1]}" if more > 1 else names[-1]
                return replace(found, flags=as_flags({"gpu": added}))
        return None

    def _in_smaller_formats(self) -> Iterator[ServingRemedy | None]:
        if self.deployment.target.storage.dtype == "fp32":
            yield self._tried("load it in 16 bits", dtype="bf16", kv_dtype="bf16")
            return
        engine = self.deployment.engine
        kv_dtype, quants = engine.smaller_kv_dtype, engine.smaller_quants
        if self.question.log:
            quants = ()  # Beside a log, --quant says what was loaded.
        cache = self._tried("store the cache in 8 bits", kv_dtype=kv_dtype)
        is_quantized = bool(self.deployment.target.model.settings.quantization)
        change = "use another checkpoint" if is_quantized else "quantize the weights"
        alone = {quant: self._tried(change, quant=quant) for quant in quants}
        best = _first(alone.values())
        yield from (cache, best)
        if best and best.verdict == "tight":
            yield _first(one for one in alone.values() if one and one.verdict == "fits")
        if not cache:  # The two together may keep more bits in the weights.
            too_big = takewhile(lambda quant: not alone[quant], quants)
            change = "quantize weights and cache"
            both = (self._tried(change, quant=quant, kv_dtype=kv_dtype) for quant in too_big)
            yield _first(both)

    def _with_less_work(self, max_ctx: int, max_batch: int) -> Iterator[ServingRemedy | None]:
        if max_ctx >= _SHORTEST_USEFUL_CTX:
            ctx = max_ctx // 1024 * 1024 or _SHORTEST_USEFUL_CTX
            yield self._tried("shorten the context", ctx=format_tokens(ctx))
        if 0 < max_batch < self.workload.batch:
            yield self._tried(f"serve {plural(max_batch, 'sequence')}", batch=max_batch)

    def _with_other_engines(self) -> Iterator[ServingRemedy | None]:
        """An engine that can offload also runs what this one has no room for."""
        for engine in ENGINES:
            if engine.can_offload and not isinstance(self.deployment.engine, engine):
                ways = self._ways_to_run(engine)
                yield _first(self._tried(f"use {engine.name}", **options) for options in ways)

    def _ways_to_run(self, engine: type[Engine]) -> Iterator[Mapping[str, object]]:
        """To run it with that engine, from the smallest change to the largest."""
        chosen: dict[str, object] = {"engine": engine.name.lower()}
        yield chosen
        model = self.deployment.target.model
        default = engine("", engine.options_type()).storage(
            model, WeightFormatOptions(), self.machine.gpus
        )
        quants = self._usual_and_smaller(engine, default)
        if engine.usual_quant not in quants:
            yield chosen | {"offload": "auto"}
        for quant in quants:
            yield chosen | {"quant": quant}
            yield chosen | {"quant": quant, "offload": "auto"}

    def _usual_and_smaller(self, engine: type[Engine], storage: Storage) -> list[str]:
        """Of its quants, those that are much smaller than the weights in `storage`."""
        model, inventory, _, _ = self.deployment.target
        quants = engine.smaller_quants[engine.smaller_quants.index(engine.usual_quant) :]
        return [one for one in quants if is_worth_trying(one, model, inventory, storage)]

    def _with_more_ram(self) -> ServingRemedy | None:
        use = memory_use(self.deployment, self.workload)
        if not use.is_host_judged or use.host.fits:
            return None
        enough = (gib for gib in _RAM_SIZES_GIB if gib * GIB > use.host.used_bytes.value)
        trials = (self._tried("have more RAM", ram=f"{gib}GiB") for gib in islice(enough, 2))
        return _first(trials)

    def _tried(self, change: str, **options: object) -> ServingRemedy | None:
        """None unless it fits, and gives the engine no new reason to refuse."""
        try:
            question = self.question.changed(**options)
            workload = question.workload
            trial = question.deployment(question.request.machine or self.machine, workload)
        except LlmsizeError:
            return None
        if question.request.kv_cache_memory and not trial.is_arranged_as(self.deployment):
            # The size that was given is what those weights left on those GPUs.
            return self._tried(change, **options, kv_cache_memory="auto")
        use = memory_use(trial, workload)
        fix = trial.engine.obstacle_fix(trial, workload)
        if fix and not fix.keys() & options:
            return self._tried(change, **options, **fix)
        if not use.fits or trial.obstacles(workload):
            return None
        if _warnings(trial, workload) - _warnings(self.deployment, self.workload):
            return None
        if trial.runs_on != "gpu" and "offload" in options:
            change += f", with ~{format_bytes(use.host.used_bytes.value)} in RAM"
        engine_flags = line_changes(_line(self.deployment, self.workload), _line(trial, workload))
        return ServingRemedy(change, as_flags(options), use.verdict, engine_flags)


def _line(deployment: Deployment, workload: Workload) -> str:
    return deployment.engine.command_line(deployment, workload, memory_use(deployment, workload))


def _warnings(deployment: Deployment, workload: Workload) -> set[str]:
    engine = deployment.engine
    return {
        *engine.warnings(deployment, workload),
        *engine.model_warnings(deployment.target.storage),
    }


def _first(remedies: Iterable[ServingRemedy | None]) -> ServingRemedy | None:
    return next(filter(None, remedies), None)
