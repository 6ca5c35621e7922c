"""What one file is held to, once flags and pyproject.toml are put together."""

from collections.abc import Iterator
from typing import NamedTuple

from llmsize.checks.budgets import budgets_set
from llmsize.checks.request import CheckRequest
from llmsize.checks.rules import RULES, parse_rules
from llmsize.hardware.layout import Layout


class Policy(NamedTuple):
    request: CheckRequest
    codes: frozenset[str]
    """Of the rules that run."""
    layout: Layout

    def budgets(self) -> list[str]:
        """Those that are enforced."""
        return [name for name in budgets_set(self.request) if RULES[name].code in self.codes]

    def warnings(self) -> Iterator[str]:
        """Those about the baseline, and budgets that are set, not ignored, and not enforced."""
        request = self.request
        if request.baseline:
            yield from request.baseline.origin.warnings
        elif request.max_growth is not None and RULES["max-growth"].code not in request.ignore:
            yield "max-growth is set and not enforced, since there is no baseline; give --baseline"
        for name in budgets_set(request):
            code = RULES[name].code
            if code not in self.codes and code not in request.ignore:
                yield f"{name} is set and not enforced, since select leaves out {code}"


def policy(request: CheckRequest, *, advise: bool) -> Policy:
    """`advise` is whether to give advice where the request does not say."""
    codes = request.select or frozenset(
        rule.code for rule in RULES.values() if rule.severity != "advice"
    )
    gives_advice = request.advice
    if gives_advice is None:
        gives_advice = advise and not request.select
    if gives_advice:
        codes |= parse_rules("A")
    return Policy(request, codes - request.ignore, request.layout)
