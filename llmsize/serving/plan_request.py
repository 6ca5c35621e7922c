"""The request of `plan`."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, NamedTuple

from llmsize.analysis.workload import Workload
from llmsize.dtypes import CacheDtypeOptions
from llmsize.errors import LlmsizeError, quoted
from llmsize.hardware.devices import GPU_FILE_SUFFIXES, Gpu, known_gpus, parse_gpu
from llmsize.hardware.machine import Machine
from llmsize.request import Option, Request, one_of
from llmsize.serving.engines.gpu_server.options import BesideTheModelOptions
from llmsize.serving.engines.speculation import Draft
from llmsize.serving.engines.table import EngineChoice, parse_engine
from llmsize.serving.request import FitRequest, TrafficOptions
from llmsize.specs.model import Model
from llmsize.storage.choice import WeightFormatOptions, is_worth_trying
from llmsize.sweeps.option import VaryOption
from llmsize.units import parse_milliseconds, parse_positive, parse_size

MAX_PLANNED_GPUS = 4096

_PANEL = "What to search"


class Offer(NamedTuple):
    name: str
    """As `--gpu` takes it."""
    gpu: Gpu
    price: float | None


def _items(value: object) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{name}={price}" for name, price in value.items()]
    words = value if isinstance(value, list | tuple) else [value]
    return [item.strip() for word in words for item in str(word).split(",") if item.strip()]


def _parse_offers(value: object) -> tuple[Offer, ...]:
    offers: dict[str, Offer] = {}
    for item in _items(value):
        name, has_price, price = (part.strip() for part in item.partition("="))
        if name.isdigit() and any(one.price for one in offers.values()) and not has_price:
            raise ValueError(f"{quoted(name)} has no price; write prices with a dot, as in 2.5")
        gpu = parse_gpu(name)
        if gpu.id in offers:
            raise ValueError(f"{gpu.id} is there twice; give it one price")
        typed = shlex.quote(name) if name.lower().endswith(GPU_FILE_SUFFIXES) else gpu.id
        offers[gpu.id] = Offer(typed, gpu, parse_positive(price.lstrip("$")) if has_price else None)
    if not offers:
        raise ValueError("names no GPU; write it as h100=2.5,h200=3.5")
    if len({offer.price is None for offer in offers.values()}) > 1:
        raise ValueError("give every GPU a price, or none")
    return tuple(offers.values())


def _parse_allowed(value: object) -> frozenset[str]:
    return frozenset(map(one_of(("weights", "cache")), _items(value)))


def _parse_most_gpus(value: object) -> int:
    if (gpus := parse_size(value)) > MAX_PLANNED_GPUS:
        raise ValueError(f"{gpus:,} is past the limit of {MAX_PLANNED_GPUS:,}")
    return gpus


class _LimitOptions(Request):
    max_tpot: Annotated[
        float | None,
        Option(parse_milliseconds, "MS", "The most milliseconds for each output token.", _PANEL),
    ] = None
    max_ttft: Annotated[
        float | None,
        Option(
            parse_milliseconds,
            "MS",
            "The most milliseconds to the first token, under load.",
            _PANEL,
        ),
    ] = None
    among: Annotated[
        tuple[Offer, ...] | None,
        Option(
            _parse_offers,
            "GPU=PRICE",
            "GPUs and their prices an hour, as in h100=2.5,h200=3.5. Default: the common ones.",
            _PANEL,
            repeats=True,
            accepts=str | Sequence[str] | Mapping[str, float],
        ),
    ] = None
    allow: Annotated[
        frozenset[str],
        Option(
            _parse_allowed,
            "WHAT",
            "Also try these in 8 bits: weights, cache or weights,cache.",
            _PANEL,
            repeats=True,
        ),
    ] = frozenset()
    max_gpus: Annotated[
        int | None,
        Option(
            _parse_most_gpus,
            "N",
            "The most GPUs in a set-up. Default: 64, or 8 of a card not sold in servers.",
            _PANEL,
        ),
    ] = None
    engine: Annotated[
        EngineChoice | None,
        Option(parse_engine, "NAME", "The server, such as vllm (default) or sglang."),
    ] = None


class PlanRequest(
    VaryOption,
    BesideTheModelOptions,
    CacheDtypeOptions,
    WeightFormatOptions,
    _LimitOptions,
    TrafficOptions,
):
    @property
    def gpus(self) -> list[Gpu]:
        if self.among:
            return [offer.gpu for offer in self.among]
        return [gpu for gpu in known_gpus() if gpu.common and not gpu.unified]

    def price_of(self, gpu: Gpu) -> float | None:
        return next((one.price for one in self.among or () if one.gpu.id == gpu.id), None)

    def name_of(self, gpu: Gpu) -> str:
        return next((one.name for one in self.among or () if one.gpu.id == gpu.id), gpu.id)

    def served_with(self, formats: Mapping[str, object]) -> FitRequest:
        return self.narrowed(FitRequest).changed(**formats)

    @property
    def typed_options(self) -> dict[str, object]:
        """Those that `fit` needs again, but for the load."""
        shared = self.narrowed(FitRequest).given
        return {
            name: _as_typed(value)
            for name, value in shared.items()
            if name not in TrafficOptions.model_fields and value not in (None, False)
        }

    def format_changes(self, model: Model, gpus: Sequence[Gpu]) -> Iterator[dict[str, object]]:
        """None at all comes first."""
        if not gpus:
            raise LlmsizeError("--among: plan needs a GPU whose bandwidth and peak FLOPs are known")
        start = self.served_with({}).deployment(model, Machine((gpus[0],)), Workload(1, 1))
        engine, (_, inventory, storage, cache) = start.engine, start.target
        weights: list[dict[str, object]] = [{}]
        may_quantize = "weights" in self.allow and not (self.quant or self.dtype)
        if may_quantize and is_worth_trying(engine.usual_quant, model, inventory, storage):
            weights.append({"quant": engine.usual_quant})
        caches: list[dict[str, object]] = [{}]
        if (
            "cache" in self.allow
            and not self.kv_dtype
            and cache.kv_dtype != engine.smaller_kv_dtype
        ):
            caches.append({"kv_dtype": engine.smaller_kv_dtype})
        return (weight | one for weight in weights for one in caches)


def _as_typed(value: object) -> object:
    if isinstance(value, EngineChoice):
        return "@".join(filter(None, (value.engine_type.name.lower(), value.release)))
    if isinstance(value, Draft):
        model = value.model
        return shlex.quote(model.origin.label or model.name) if model else value.method
    return value
