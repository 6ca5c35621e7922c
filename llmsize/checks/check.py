"""Checking files and folders. Only findings are kept, so a run's memory stays flat."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from llmsize.checks.discovery import files_in, holds_decoder
from llmsize.checks.figures import Change, Settings
from llmsize.checks.project import Projects
from llmsize.checks.review import Finding, review
from llmsize.checks.settings import CheckOptions, Policy, policy, read_options
from llmsize.errors import LlmsizeError
from llmsize.result import Result
from llmsize.units import plural

STDIN = "-"


@dataclass(frozen=True, kw_only=True)
class CheckResult(Result):
    ok: bool
    """There is no error, and no warning where `strict` is set."""
    checked: int
    not_checked: int
    """Models that llmsize cannot read yet."""
    skipped: int
    """JSON and YAML files that are no decoder's."""
    settings_files: tuple[str, ...]
    """Each pyproject.toml that a file took its settings from."""
    budgets: Mapping[str, int]
    """How many files each budget was enforced on, by the name of its rule."""
    findings: tuple[Finding, ...]
    changes: tuple[Change, ...]


def check(
    *paths: str | os.PathLike[str], skip_others: bool = False, **options: Unpack[CheckOptions]
) -> CheckResult:
    """Check files, and the models in folders (by default, the current one).

    The options override `[tool.llmsize]`. With `skip_others`, named files are passed over too if
    they are no decoder's, and finding no model is no error: that suits a list of changed files.
    """
    flags = read_options(options)
    labels = [_existing(path) for path in paths or (".",)]
    advise = len(labels) == 1 and not skip_others and not Path(labels[0]).is_dir()
    projects, files, budgets = Projects(), Counter[str](), Counter[str]()
    findings: list[Finding] = []
    changes: list[Change] = []
    notes: list[str] = []
    warnings: list[str] = []
    ok = True
    for label, named in _files(labels, warnings):
        if label != STDIN and (skip_others or not named) and not holds_decoder(Path(label)):
            files["skipped"] += 1
            continue
        held_to = _policy(label, flags, projects, advise=advise)
        found = review(label, held_to)
        failing = ("error", "warning") if held_to.settings.get("strict") else ("error",)
        ok = ok and not any(finding.severity in failing for finding in found.findings)
        files["checked" if found.supported else "not_checked"] += 1
        budgets.update(held_to.budgets())
        findings += found.findings
        changes += found.changes
        notes += found.notes
        warnings += (*held_to.warnings(), *found.warnings)
    if files.total() == files["skipped"] and not skip_others:
        passed_over = f" ({plural(files['skipped'], 'other file')} passed over)" if files else ""
        message = f"holds no decoder's config or spec{passed_over}; check the path"
        raise LlmsizeError(message, ", ".join(labels))
    return CheckResult(
        ok=ok,
        checked=files["checked"],
        not_checked=files["not_checked"],
        skipped=files["skipped"],
        settings_files=tuple(_from_here(project.file) for project in projects.found),
        budgets=dict(budgets),
        findings=tuple(findings),
        changes=tuple(changes),
        assumptions=tuple(notes),
        warnings=tuple(dict.fromkeys((*warnings, *projects.warnings()))),
    )


def _existing(path: str | os.PathLike[str]) -> str:
    label = os.fspath(path)
    if label != STDIN and not os.path.exists(label):  # noqa: PTH110 (never raises)
        raise LlmsizeError("there is no such file or folder; check the path", label or "''")
    return label


def _files(labels: Sequence[str], warnings: list[str]) -> Iterator[tuple[str, bool]]:
    """Each file once, with whether it was named or only found in a folder."""

    def unlisted(error: OSError) -> None:
        warnings.append(f"{error.filename}: cannot be listed ({error.strerror}), so is not checked")

    named = {_absolute(label) for label in labels}
    seen: set[str] = set()
    for label in labels:
        for file in files_in(label, unlisted) if Path(label).is_dir() else [label]:
            if (absolute := _absolute(file)) not in seen:
                seen.add(absolute)
                yield file, absolute in named


def _policy(label: str, flags: Settings, projects: Projects, *, advise: bool) -> Policy:
    path = Path(_absolute(label))
    project = projects.above(path.parent)
    settings = {**project.settings_for(path), **flags} if project else flags
    if "max_growth" in flags and "baseline" not in settings:
        raise LlmsizeError("--max-growth needs a model to compare with; give --baseline")
    try:
        return policy(settings, advise=advise)
    except LlmsizeError as error:  # Each setting is sound, and they don't go together.
        raise LlmsizeError(error.problem, str(project.file) if project else None) from None


def _absolute(label: str) -> str:
    """With `..` worked out, and links left as they are: globs are for the names that users see."""
    return os.path.abspath(label)  # noqa: PTH100


def _from_here(file: Path) -> str:
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)
