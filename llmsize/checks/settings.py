"""What `check` can be told. Flags, Python keywords and pyproject.toml share these names."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from math import lcm
from os import PathLike
from typing import NamedTuple, cast

from llmsize.checks.budgets import applying
from llmsize.checks.figures import Settings
from llmsize.checks.rules import RULES, parse_rules
from llmsize.dtypes import parse_cache_dtype
from llmsize.errors import quoted
from llmsize.hardware.layout import Layout, LayoutOptions, read_layout
from llmsize.options import Quantity, option, refuse_unknown
from llmsize.sources.load import Source, load
from llmsize.specs.model import Model
from llmsize.units import parse_bytes, parse_count, parse_positive, parse_size, parse_tokens


class CheckOptions(LayoutOptions, total=False):
    select: str | Sequence[str]
    ignore: str | Sequence[str]
    strict: bool
    advice: bool
    as_type: str
    max_params: Quantity
    max_active: Quantity
    max_flops: Quantity
    max_kv_cache: Quantity
    baseline: Source | Model
    max_growth: Quantity
    batch: Quantity
    ctx: Quantity
    kv_dtype: str
    state_dtype: str
    gpu: str | PathLike[str]
    gpu_memory: Quantity
    engine: str
    quant: str


def _parse_switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"expected true or false, not {quoted(value)}")
    return value


def _parse_selection(value: object) -> frozenset[str]:
    if not (codes := parse_rules(value)):
        raise ValueError("selects no rule; name some, or leave it out")
    return codes


def _parse_growth(value: object) -> float:
    """A percentage, as a share."""
    text = str(value).strip()
    number = text.removesuffix("%").strip()
    try:
        percent = 0 if number in ("0", "0.0") else parse_positive(number)
    except ValueError:
        raise ValueError(f"expected a percentage such as 5%, not {quoted(value)}") from None
    if 0 < percent < 1 and text == number:
        raise ValueError(f"{text} could be {text}% or {percent * 100:g}%; write which")
    return float(Fraction(str(percent)) / 100)


def _parse_baseline(value: object) -> Model:
    if isinstance(value, Model):
        return value
    if not isinstance(value, str | PathLike | Mapping):
        raise ValueError(f"expected a model's file or name, not {quoted(value)}")
    return load(value)


# These leave the value as text, and load their code only for the runs that need it.
def _parse_model_type(value: object) -> str:
    from llmsize.sources.hf.table import parse_model_type

    return parse_model_type(value)


def _parse_gpu(value: object) -> str:
    from llmsize.hardware.gpus import parse_gpu

    parse_gpu(value)
    return str(value)


def _parse_engine(value: object) -> str:
    from llmsize.serving.request import parse_engine

    parse_engine(value)
    return str(value)


def _parse_quant(value: object) -> str:
    from llmsize.storage.choice import parse_quant

    return parse_quant(value)


PARSERS: Mapping[str, Callable[[object], object]] = {
    "select": _parse_selection,
    "ignore": parse_rules,
    "strict": _parse_switch,
    "advice": _parse_switch,
    "as_type": _parse_model_type,
    "max_params": parse_count,
    "max_active": parse_count,
    "max_flops": parse_count,
    "max_kv_cache": parse_bytes,
    "baseline": _parse_baseline,
    "max_growth": _parse_growth,
    "batch": parse_size,
    "ctx": parse_tokens,
    "kv_dtype": parse_cache_dtype,
    "state_dtype": parse_cache_dtype,
    "gpu": _parse_gpu,
    "gpu_memory": parse_bytes,
    "engine": _parse_engine,
    "quant": _parse_quant,
    **dict.fromkeys(LayoutOptions.__annotations__, parse_size),
}


def flag_name(key: str) -> str:
    return "as" if key == "as_type" else key.replace("_", "-")


def read_options(options: Mapping[str, object]) -> Settings:
    refuse_unknown(options, PARSERS)
    return {
        key: option(flag_name(key), PARSERS[key], value)
        for key, value in options.items()
        if value is not None
    }


class Policy(NamedTuple):
    """What one file is held to."""

    settings: Settings
    codes: frozenset[str]
    layout: Layout

    def budgets(self) -> list[str]:
        """Those that are enforced."""
        return [name for name in applying(self.settings) if RULES[name].code in self.codes]

    def warnings(self) -> Iterator[str]:
        """Doubts about the baseline, and budgets that are set, not ignored, and not enforced."""
        ignored = self.settings.get("ignore", ())
        if "baseline" in self.settings:
            yield from self.settings["baseline"].origin.warnings
        elif "max_growth" in self.settings and RULES["max-growth"].code not in ignored:
            yield "max-growth is set and not enforced, since there is no baseline; give --baseline"
        for name in applying(self.settings):
            code = RULES[name].code
            if code not in self.codes and code not in ignored:
                yield f"{name} is set and not enforced, since select leaves out {code}"


def policy(settings: Settings, *, advise: bool) -> Policy:
    """`advise` is whether to give advice where the settings do not say."""
    if "select" in settings:
        codes = settings["select"]
    else:
        codes = {rule.code for rule in RULES.values() if rule.severity != "advice"}
    if settings.get("advice", advise and "select" not in settings):
        codes = codes | parse_rules("A")
    # Only divisibility is asked about, so `ep` may bring the GPUs that it needs.
    needed = lcm(settings.get("tp", 1), settings.get("ep", 1)) * settings.get("pp", 1)
    layout = read_layout(cast(LayoutOptions, {"num_gpus": needed, **settings}))
    return Policy(settings, frozenset(codes) - settings.get("ignore", frozenset()), layout)
