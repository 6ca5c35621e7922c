"""Limits that a team sets for its models.

A budget is an entry in `BUDGETS`, a rule in rules.py, a setting in settings.py, and a flag.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from llmsize.checks.figures import METRICS, Settings, changes, chosen, format_growth
from llmsize.errors import LlmsizeError, Problem, ProblemKind
from llmsize.specs.model import Model
from llmsize.units import format_bytes


class Budget(NamedTuple):
    applies: Callable[[Settings], bool]
    judge: Callable[[Model, Settings], Iterator[str]]
    """Yields a message for each way in which the model is over."""


def _over_limit(key: str, name: str, model: Model, settings: Settings) -> Iterator[str]:
    figure, limit = METRICS[name], settings[key]
    if (value := figure.measure(model, settings)) > limit:
        yield (
            f"{figure.describe(model, settings)}: {figure.show(value)} is "
            f"{figure.show(value - limit)} over the budget of {figure.show(limit)}; "
            f"shrink the model, or raise {key.replace('_', '-')}"
        )


def _limit(key: str, figure: str) -> Budget:
    return Budget(lambda settings: key in settings, partial(_over_limit, key, figure))


def _overgrown(model: Model, settings: Settings) -> Iterator[str]:
    limit = settings["max_growth"]
    for change in changes(model.name, model, settings):
        if change.growth is None or change.growth > limit:
            show = METRICS[change.figure].show
            yield (
                f"{change.label}: {show(change.before)} in {change.baseline}, now "
                f"{show(change.after)} ({format_growth(change.growth)}), past the "
                f"{limit * 100:g}% allowed; shrink the model, or raise max-growth"
            )


def _too_big(model: Model, settings: Settings) -> Iterator[str]:
    from llmsize.serving.fit import FitOptions, fit

    try:
        result = fit(model, **chosen(settings, *FitOptions.__annotations__))
    except LlmsizeError as error:
        yield f"cannot be served: {error.problem.describe()}"
        return
    if not result.fits:
        ways = " or ".join(remedy.flags for remedy in result.remedies[:2])
        remedy = f"shrink the model, or use {ways}" if ways else "shrink the model"
        yield (
            f"{result.batch:,} x {result.ctx:,} tokens on {result.num_gpus} x {result.gpu}: about "
            f"{format_bytes(-result.spare_bytes)} short on each GPU; {remedy}"
        )


# By the name of the rule that reports each.
BUDGETS: Mapping[ProblemKind, Budget] = {
    "max-params": _limit("max_params", "total"),
    "max-active": _limit("max_active", "active"),
    "max-flops": _limit("max_flops", "forward_per_token"),
    "max-kv-cache": _limit("max_kv_cache", "kv_total_bytes"),
    "must-fit": Budget(lambda settings: "gpu" in settings or "gpu_memory" in settings, _too_big),
    "max-growth": Budget(
        lambda settings: settings.keys() >= {"max_growth", "baseline"}, _overgrown
    ),
}


def overruns(model: Model, settings: Settings) -> Iterator[Problem]:
    for rule in applying(settings):
        for message in BUDGETS[rule].judge(model, settings):
            yield Problem(rule, message)


def unmeasured(settings: Settings) -> Iterator[Problem]:
    """For a file that gave no model to measure, which must not pass for one within budget."""
    for rule in applying(settings):
        message = f"{rule} applies, and this model cannot be measured; "
        yield Problem(rule, message + "make it readable, or narrow the budget to other files")


def applying(settings: Settings) -> list[ProblemKind]:
    return [rule for rule, one in BUDGETS.items() if one.applies(settings)]
