"""The smallest changes that make a deployment fit.

A remedy is a changed request. Each is worked out as `fit` would, so it holds when its flags are
added to the call.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, takewhile
from typing import NamedTuple

from llmsize.analysis.workload import Workload
from llmsize.errors import LlmsizeError
from llmsize.hardware.devices import known_gpus
from llmsize.hardware.machine import Machine
from llmsize.request import as_flags
from llmsize.result import Remedy
from llmsize.serving.deployment import Deployment
from llmsize.serving.engines.base import Engine
from llmsize.serving.engines.table import ENGINES
from llmsize.serving.layout_search import NODE_GPUS, LayoutSearch
from llmsize.serving.memory import memory_use
from llmsize.serving.request import FitRequest
from llmsize.storage.choice import WeightFormatOptions, storage_for
from llmsize.storage.storage import Storage
from llmsize.units import GIB, format_bytes, format_tokens, plural

_SHORTEST_USEFUL_CTX = 512
# A quant is worth offering with offload where it takes less than this share of the present bytes.
_WORTHWHILE_SHARE = 0.8
_RAM_SIZES_GIB = (8, 16, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048)


class RemedySearch(NamedTuple):
    request: FitRequest
    machine: Machine
    deployment: Deployment
    workload: Workload

    def remedies(self, max_ctx: int, max_batch: int) -> tuple[Remedy, ...]:
        """Each one alone is enough."""
        rearranged = self._rearranged()
        found = (
            rearranged,
            *self._with_offload(),
            None if rearranged else self._with_more_gpus(),
            *self._in_smaller_formats(),
            *self._with_less_work(max_ctx, max_batch),
            *self._with_other_engines(),
            self._with_more_ram(),
        )
        return tuple(filter(None, found))

    def _with_offload(self) -> Iterator[Remedy | None]:
        engine = self.deployment.engine
        if not (engine.can_offload and self.machine.gpus):
            return
        yield self._tried("offload", offload="auto")
        quants = self._usual_and_smaller(type(engine), self.deployment.target.storage)
        if quants and not self._tried("quantize", quant=quants[0]):
            change = "quantize and offload"
            yield _first(self._tried(change, quant=quant, offload="auto") for quant in quants)

    def _rearranged(self) -> Remedy | None:
        if not self.machine.gpus or self.machine.has_unlike_gpus:
            return None
        search = LayoutSearch(self.deployment, self.workload)
        if not (found := search.layout_on(self.deployment.gpus[0], self.deployment.num_gpus)):
            return None
        changes = self.request.changes_for(found.layout)
        if len(self.machine.gpus) > 1:  # With no degree given, the engine would choose one.
            changes = {"tp": found.layout.tp} | changes
        return self._tried("rearrange the GPUs", **changes)

    def _with_more_gpus(self) -> Remedy | None:
        if len(self.machine.gpus) != 1:
            return self._with_more_cards()
        gpu, present = self.deployment.gpus[0], self.deployment.num_gpus
        search = LayoutSearch(self.deployment, self.workload)
        if not (found := search.fewest_gpus(gpu, more_than=present)):
            return None
        return self._tried(f"use {found.num_gpus} GPUs", **self.request.changes_for(found.layout))

    def _with_more_cards(self) -> Remedy | None:
        """Another `--gpu` adds to those of the call, where they were named and not detected."""
        cards = self.request.gpu.gpus if self.request.gpu else ()
        if not (cards and all(card in known_gpus() for card in cards)):
            return None
        names = [card.id for card in cards]
        for more in range(1, NODE_GPUS - len(cards) + 1):
            all_cards = names + names[-1:] * more
            if found := self._tried(f"add {plural(more, 'card')}", gpu=all_cards):
                added = f"{more}x{names[-1]}" if more > 1 else names[-1]
                return Remedy(found.change, as_flags({"gpu": added}), found.verdict)
        return None

    def _in_smaller_formats(self) -> Iterator[Remedy | None]:
        if self.deployment.target.storage.dtype == "fp32":
            yield self._tried("load it in 16 bits", dtype="bf16", kv_dtype="bf16")
            return
        engine = self.deployment.engine
        kv_dtype, quants = engine.smaller_kv_dtype, engine.smaller_quants
        cache = self._tried("store the cache in 8 bits", kv_dtype=kv_dtype)
        alone = {quant: self._tried("quantize the weights", quant=quant) for quant in quants}
        best = _first(alone.values())
        yield from (cache, best)
        if best and best.verdict == "tight":
            yield _first(one for one in alone.values() if one and one.verdict == "fits")
        if not cache:  # The two together may keep more bits in the weights.
            too_big = takewhile(lambda quant: not alone[quant], quants)
            change = "quantize weights and cache"
            both = (self._tried(change, quant=quant, kv_dtype=kv_dtype) for quant in too_big)
            yield _first(both)

    def _with_less_work(self, max_ctx: int, max_batch: int) -> Iterator[Remedy | None]:
        if max_ctx >= _SHORTEST_USEFUL_CTX:
            ctx = max_ctx // 1024 * 1024 or _SHORTEST_USEFUL_CTX
            yield self._tried("shorten the context", ctx=format_tokens(ctx))
        if 0 < max_batch < self.workload.batch:
            yield self._tried(f"serve {plural(max_batch, 'sequence')}", batch=max_batch)

    def _with_other_engines(self) -> Iterator[Remedy | None]:
        """An engine that can offload also runs what this one has no room for."""
        for engine in ENGINES:
            if engine.can_offload and not isinstance(self.deployment.engine, engine):
                trials = (self._tried(f"use {engine.name}", **one) for one in self._ways(engine))
                yield _first(trials)

    def _ways(self, engine: type[Engine]) -> Iterator[Mapping[str, object]]:
        """To run it with that engine, from the smallest change to the largest."""
        chosen: dict[str, object] = {"engine": engine.name.lower()}
        yield chosen
        model = self.deployment.target.model
        default = engine("", engine.options_type()).storage(model, WeightFormatOptions())
        quants = self._usual_and_smaller(engine, default)
        if engine.usual_quant not in quants:
            yield chosen | {"offload": "auto"}
        for quant in quants:
            yield chosen | {"quant": quant}
            yield chosen | {"quant": quant, "offload": "auto"}

    def _usual_and_smaller(self, engine: type[Engine], storage: Storage) -> list[str]:
        """Of its quants, those that are much smaller than the weights in `storage`."""
        model, inventory, _, _ = self.deployment.target
        limit_bytes = _WORTHWHILE_SHARE * storage.size_bytes(inventory)
        quants = engine.smaller_quants[engine.smaller_quants.index(engine.usual_quant) :]
        return [
            one
            for one in quants
            if storage_for(model, quant=one).size_bytes(inventory) < limit_bytes
        ]

    def _with_more_ram(self) -> Remedy | None:
        use = memory_use(self.deployment, self.workload)
        if not use.is_host_judged or use.host.fits:
            return None
        enough = (gib for gib in _RAM_SIZES_GIB if gib * GIB > use.host.used_bytes.value)
        trials = (self._tried("have more RAM", ram=f"{gib}GiB") for gib in islice(enough, 2))
        return _first(trials)

    def _tried(self, change: str, **options: object) -> Remedy | None:
        """None unless it fits, and gives the engine no new reason to refuse."""
        model = self.deployment.target.model
        try:
            request = self.request.changed(**options)
            workload = request.workload(model)
            trial = request.deployment(model, request.machine or self.machine, workload)
        except LlmsizeError:
            return None
        use = memory_use(trial, workload)
        if not use.fits or _warnings(trial, workload) - _warnings(self.deployment, self.workload):
            return None
        if trial.runs_on != "gpu" and "offload" in options:
            change += f", with ~{format_bytes(use.host.used_bytes.value)} in RAM"
        return Remedy(change, as_flags(options), use.verdict)


def _warnings(deployment: Deployment, workload: Workload) -> set[str]:
    engine = deployment.engine
    return {
        *engine.warnings(deployment, workload),
        *engine.model_warnings(deployment.target.storage),
    }


def _first(remedies: Iterable[Remedy | None]) -> Remedy | None:
    return next(filter(None, remedies), None)
