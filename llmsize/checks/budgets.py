"""Limits that a team sets for its models.

A budget is an entry in `BUDGETS`, a rule in rules.py, and an option in request.py.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from llmsize.checks.figures import METRICS, changes, format_growth
from llmsize.checks.request import CheckRequest
from llmsize.checks.serving import misfits
from llmsize.errors import Problem, ProblemKind
from llmsize.specs.model import Model

# The most that an unknown vocabulary is taken to have: twice Gemma 3's, the presets' largest.
MAX_TOKENIZER_ROWS = 2**19


class Budget(NamedTuple):
    applies: Callable[[CheckRequest], bool]
    judge: Callable[[Model, CheckRequest], Iterator[str]]
    """Yields a message for each way in which the model is over."""


def _over_limit(option: str, figure: str, model: Model, request: CheckRequest) -> Iterator[str]:
    metric, limit = METRICS[figure], getattr(request, option)
    if (value := metric.measure(model, request)) > limit:
        yield (
            f"{metric.describe(model, request)}: {metric.show(value)} is "
            f"{metric.show(value - limit)} over the budget of {metric.show(limit)}; "
            f"shrink the model, or raise {option.replace('_', '-')}"
        )


def _limit(option: str, figure: str) -> Budget:
    return Budget(
        lambda request: option in request.model_fields_set, partial(_over_limit, option, figure)
    )


def _overgrown(model: Model, request: CheckRequest) -> Iterator[str]:
    limit = request.max_growth or 0
    for change in changes(model.name, model, request):
        if change.growth is None or change.growth > limit:
            show = METRICS[change.figure].show
            yield (
                f"{change.label}: {show(change.before)} in {change.baseline}, now "
                f"{show(change.after)} ({format_growth(change.growth)}), past the "
                f"{limit * 100:g}% allowed; shrink the model, or raise max-growth"
            )


# By the name of the rule that reports each.
BUDGETS: Mapping[ProblemKind, Budget] = {
    "max-params": _limit("max_params", "total"),
    "max-active": _limit("max_active", "active"),
    "max-flops": _limit("max_flops", "forward_per_token"),
    "max-kv-cache": _limit("max_kv_cache", "kv_total_bytes"),
    "must-fit": Budget(lambda request: request.has_gpu, misfits),
    "max-growth": Budget(
        lambda request: bool(request.baseline) and request.max_growth is not None, _overgrown
    ),
}


def overruns(model: Model, request: CheckRequest) -> Iterator[Problem]:
    for rule in budgets_set(request):
        messages = list(BUDGETS[rule].judge(model, request))
        if not messages and _depends_on_vocabulary(BUDGETS[rule], model, request):
            messages.append(
                f"{rule} applies, and the vocabulary, which this file leaves to a tokenizer, could "
                "break it; give its size in the file, or narrow the budget to other files"
            )
        yield from (Problem(rule, message) for message in messages)


def _depends_on_vocabulary(budget: Budget, model: Model, request: CheckRequest) -> bool:
    if not model.origin.vocabulary.is_missing:
        return False
    return any(budget.judge(model.with_settings(vocab_size=MAX_TOKENIZER_ROWS), request))


def unmeasured(request: CheckRequest) -> Iterator[Problem]:
    """For a file that gave no model to measure, which must not pass for one within budget."""
    for rule in budgets_set(request):
        message = f"{rule} applies, and this model cannot be measured; "
        yield Problem(rule, message + "make it readable, or narrow the budget to other files")


def budgets_set(request: CheckRequest) -> list[ProblemKind]:
    return [rule for rule, one in BUDGETS.items() if one.applies(request)]
