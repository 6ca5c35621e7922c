"""The smallest changes that make a deployment fit.

A remedy is a changed request. Each is worked out as `fit` would, so it holds when its flags are
added to the call.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from llmsize.analysis.workload import Workload
from llmsize.errors import LlmsizeError
from llmsize.request import as_flags
from llmsize.result import Remedy
from llmsize.serving.deployment import Deployment
from llmsize.serving.layout_search import LayoutSearch
from llmsize.serving.memory import fullest_gpu
from llmsize.serving.request import FitRequest
from llmsize.units import format_tokens, plural

_SHORTEST_USEFUL_CTX = 512


class RemedySearch(NamedTuple):
    request: FitRequest
    deployment: Deployment
    workload: Workload

    def remedies(self, max_ctx: int, max_batch: int) -> tuple[Remedy, ...]:
        """Each one alone is enough."""
        found = (
            self._on_other_gpus(),
            *self._in_smaller_formats(),
            *self._with_less_work(max_ctx, max_batch),
        )
        return tuple(filter(None, found))

    def _on_other_gpus(self) -> Remedy | None:
        gpu, present = self.deployment.gpus[0], self.deployment.layout.num_gpus
        if not (found := LayoutSearch(self.deployment, self.workload).fewest_gpus(gpu, present)):
            return None
        needed = found.layout.num_gpus
        change = "rearrange the GPUs" if needed == present else f"use {needed} GPUs"
        return self._tried(change, **self.request.changes_for(found.layout))

    def _in_smaller_formats(self) -> Iterator[Remedy | None]:
        if self.deployment.target.storage.dtype == "fp32":
            yield self._tried("load it in 16 bits", dtype="bf16", kv_dtype="bf16")
            return
        engine = self.deployment.engine
        kv_dtype, quants = engine.smaller_kv_dtype, engine.smaller_quants
        cache = self._tried("store the cache in 8 bits", kv_dtype=kv_dtype)
        weights = _first(self._tried("quantize the weights", quant=quant) for quant in quants)
        yield from (cache, weights)
        if not (cache or weights):
            change = "quantize weights and cache"
            yield _first(self._tried(change, quant=quant, kv_dtype=kv_dtype) for quant in quants)

    def _with_less_work(self, max_ctx: int, max_batch: int) -> Iterator[Remedy | None]:
        if max_ctx >= _SHORTEST_USEFUL_CTX:
            ctx = max_ctx // 1024 * 1024 or _SHORTEST_USEFUL_CTX
            yield self._tried("shorten the context", ctx=format_tokens(ctx))
        if 0 < max_batch < self.workload.batch:
            yield self._tried(f"serve {plural(max_batch, 'sequence')}", batch=max_batch)

    def _tried(self, change: str, **options: object) -> Remedy | None:
        """None unless it fits, and gives the engine no new reason to refuse."""
        request, model = self.request.changed(**options), self.deployment.target.model
        workload = request.workload(model)
        try:
            trial = request.deployment(model, self.deployment.gpus[0], workload)
        except LlmsizeError:
            return None
        memory = fullest_gpu(trial, workload)
        before = self.deployment.engine.warnings(self.deployment, self.workload)
        if not memory.fits or set(trial.engine.warnings(trial, workload)) - set(before):
            return None
        return Remedy(change, as_flags(options), memory.verdict)


def _first(remedies: Iterable[Remedy | None]) -> Remedy | None:
    return next(filter(None, remedies), None)
