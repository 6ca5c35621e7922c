"""The report of `check`."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from llmsize.checks.check import CheckResult
from llmsize.checks.figures import METRICS, Change, format_growth
from llmsize.checks.review import Finding
from llmsize.render.report import Figure, Report, Section, Table
from llmsize.units import plural

_MOST_FILES_NAMED, _MOST_SKIPPED_NAMED = 3, 12


def check_report(result: CheckResult) -> Report:
    """Findings are lines that never wrap, so that editors and grep can follow them."""
    lines = [f"{_place(found)} {found.code} {found.message}" for found in result.findings]
    return _report(result, Figure(lines))


def check_table_report(result: CheckResult) -> Report:
    """Findings are a table, for a comment on a pull request."""
    rows = [
        (_place(found), found.severity, f"{found.code} {found.name}", found.message)
        for found in result.findings
    ]
    return _report(result, Table(("Where", "Severity", "Rule", "Message"), rows, "llll"))


def summary(result: CheckResult) -> str:
    severities = Counter(finding.severity for finding in result.findings)
    found = [plural(severities[kind], kind) for kind in ("error", "warning") if severities[kind]]
    if severities["advice"]:
        found.append(f"{plural(severities['advice'], 'piece')} of advice")
    files = [f"{plural(result.checked, 'file')} checked"]
    if result.not_checked:
        files.append(f"{result.not_checked:,} not checked")
    if result.skipped:
        files.append(f"{result.skipped:,} passed over")
    verdict = "Passed" if result.ok else "Failed"
    return f"{verdict}: {', '.join(files)}; {', '.join(found) or 'no findings'}"


def notes(result: CheckResult) -> tuple[str, ...]:
    """What the files were held to, if anything, what was assumed, and what was passed over."""
    return (*_held_to(result), *result.assumptions, *_passed_over(result))


def _passed_over(result: CheckResult) -> Iterator[str]:
    if named := ", ".join(result.skipped_files[:_MOST_SKIPPED_NAMED]):
        if (more := result.skipped - _MOST_SKIPPED_NAMED) > 0:
            named += f", and {more:,} more, which --json lists"
        yield f"Passed over: {named}."


def _held_to(result: CheckResult) -> Iterator[str]:
    if not (result.budgets or result.settings_files):
        return
    files = result.checked + result.not_checked
    budgets = ", ".join(
        name if held == files else f"{name} ({held:,} of {files:,} files)"
        for name, held in result.budgets.items()
    )
    line = f"Budgets: {budgets or 'none'}."
    if len(result.settings_files) > _MOST_FILES_NAMED:
        line += f" Settings from {len(result.settings_files):,} pyproject.toml files."
    elif result.settings_files:
        line += f" Settings from {', '.join(result.settings_files)}."
    yield line


def changes_by_file(result: CheckResult) -> Iterator[tuple[Change, list[tuple[str, ...]]]]:
    """A file's first change, and the label, before, after and growth of each."""
    for _, group in groupby(result.changes, lambda change: change.path):
        changes = list(group)
        yield changes[0], [_change_row(change) for change in changes]


def _change_row(change: Change) -> tuple[str, ...]:
    show = METRICS[change.figure].show
    return change.label, show(change.before), show(change.after), format_growth(change.growth)


def _report(result: CheckResult, findings: Section) -> Report:
    sections = [findings] if result.findings else []
    for first, rows in changes_by_file(result):
        title = f"From {first.baseline} to {first.path}"
        sections.append(Table(("Figure", "Before", "After", "Change"), rows, "lrrr", title))
    return Report(summary(result), sections, notes(result))


def _place(finding: Finding) -> str:
    # A CI runner obeys any line of its log that starts with `::`.
    prefix = "./" if finding.path.lstrip().startswith("::") else ""
    return f"{prefix}{finding.path}:{finding.line}:{finding.column}"
