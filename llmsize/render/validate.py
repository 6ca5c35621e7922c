"""The report of `validate`."""

from collections import Counter

from llmsize.render.report import Report, Table, subject
from llmsize.units import plural
from llmsize.validation.checks import Check
from llmsize.validation.validate import ValidateResult

_JUDGES = {"reference": "the reference model", "transformers": "transformers"}


def validate_report(result: ValidateResult) -> Report:
    groups: dict[str, list[tuple[str, ...]]] = {}
    for check in sorted(result.checks, key=lambda check: check.device is None):
        title = f"{check.size} size, on {check.device}" if check.size else "not measured"
        groups.setdefault(title.capitalize(), []).append(_row(check))
    columns = ("Figure", "Predicted", "Measured", "Status")
    tables = [Table(columns, rows, "lrrl", title) for title, rows in groups.items()]
    return Report(f"{subject(result)}: {_verdict(result)}", tables, result.assumptions)


def _verdict(result: ValidateResult) -> str:
    counts, judge = Counter(check.status for check in result.checks), _JUDGES[result.against]
    if counts["not predicted"]:
        return f"counted by {judge}, with no prediction to confirm"
    others = [f"{counts[kind]} {kind}" for kind in ("known", "not measured") if counts[kind]]
    rest = f" ({', '.join(others)})" if others else ""
    if result.ok:
        return f"agrees with {judge} on {plural(counts['ok'], 'figure')}{rest}"
    if not counts["mismatch"]:
        return f"not confirmed, since what was asked for was not measured{rest}"
    return f"differs from {judge} on {plural(counts['mismatch'], 'figure')}{rest}"


def _row(check: Check) -> tuple[str, ...]:
    status = "MISMATCH" if check.status == "mismatch" else check.status
    return check.name, _number(check.predicted), _number(check.measured), status


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,}" if isinstance(value, int) else f"{value:,.4f}"
