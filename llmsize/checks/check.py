"""Checking files and folders. Only findings are kept, so a run's memory stays flat."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from llmsize.checks.discovery import SUFFIXES, files_in, holds_decoder
from llmsize.checks.figures import Change
from llmsize.checks.globs import excludes
from llmsize.checks.policy import Policy, policy
from llmsize.checks.project import Projects
from llmsize.checks.request import CheckRequest
from llmsize.checks.review import Finding, review
from llmsize.errors import LlmsizeError
from llmsize.result import Result
from llmsize.sources.documents import STDIN, DocumentFile
from llmsize.sources.presets import find_preset, preset_advice
from llmsize.units import plural


@dataclass(frozen=True, kw_only=True)
class CheckResult(Result):
    ok: bool
    """There is no error, and no warning where `strict` is set."""
    checked: int
    not_checked: int
    """Models that llmsize cannot read yet."""
    skipped: int
    """JSON and YAML files that are no decoder's, or are excluded."""
    skipped_files: tuple[str, ...]
    settings_files: tuple[str, ...]
    """Each pyproject.toml that a file took its settings from."""
    budgets: Mapping[str, int]
    """How many files each budget was enforced on, by the name of its rule."""
    findings: tuple[Finding, ...]
    changes: tuple[Change, ...]


def check(*paths: str | os.PathLike[str], request: CheckRequest) -> CheckResult:
    """Check files, presets, and the models in folders (by default, the current one).

    The options override `[tool.llmsize]`. With `skip_others`, named files are passed over too if
    they are no decoder's, and finding no model is no error: that suits a list of changed files.
    """
    skip_others = request.skip_others
    labels = [_existing(path) for path in paths or (".",)]
    advise = len(labels) == 1 and not skip_others and not Path(labels[0]).is_dir()
    projects, files, budgets = Projects(), Counter[str](), Counter[str]()
    findings: list[Finding] = []
    changes: list[Change] = []
    others: list[str] = []
    excluded: list[str] = []
    without_vocabulary: list[str] = []
    notes: list[str] = []
    warnings: list[str] = []
    ok = True
    for label, named in _files(labels, warnings):
        file = DocumentFile(label)
        may_be_other = (skip_others or not named) and os.path.lexists(label)
        if may_be_other and not holds_decoder(file):
            others.append(label)
            continue
        if _is_excluded(label, request, projects):
            excluded.append(label)
            continue
        held_to = _policy(label, request, projects, advise=advise)
        found = review(file, held_to, was_found=may_be_other)
        failing = ("error", "warning") if held_to.request.strict else ("error",)
        ok = ok and not any(finding.severity in failing for finding in found.findings)
        files["checked" if found.supported else "not_checked"] += 1
        budgets.update(held_to.budgets())
        findings += found.findings
        changes += found.changes
        notes += found.notes
        if found.lacks_vocabulary:
            without_vocabulary.append(label)
        warnings += (*held_to.warnings(), *found.warnings)
    if not (files or skip_others):
        raise LlmsizeError(_nothing_found(len(others), len(excluded)), ", ".join(labels))
    notes += _coverage_notes(without_vocabulary, len(excluded))
    return CheckResult(
        ok=ok,
        checked=files["checked"],
        not_checked=files["not_checked"],
        skipped=len(others) + len(excluded),
        skipped_files=(*excluded, *others),
        settings_files=tuple(_from_here(project.file) for project in projects.found),
        budgets=dict(budgets),
        findings=tuple(findings),
        changes=tuple(changes),
        assumptions=tuple(notes),
        warnings=tuple(dict.fromkeys((*warnings, *projects.warnings()))),
    )


def _coverage_notes(without_vocabulary: Sequence[str], excluded: int) -> Iterator[str]:
    if without_vocabulary:
        listed = ", ".join(without_vocabulary)
        yield f"Figures leave out the embedding and head where there is no vocabulary: {listed}."
    if excluded:
        yield f"Excluded: {plural(excluded, 'model')}."


def _nothing_found(others: int, excluded: int) -> str:
    if excluded:
        return f"holds no model but for the {excluded:,} excluded; check the path and exclude"
    passed_over = f" ({plural(others, 'other file')} passed over)" if others else ""
    return f"holds no decoder's config or spec{passed_over}; check the path"


def _is_excluded(label: str, flags: CheckRequest, projects: Projects) -> bool:
    """The flag adds to the project's list. Its globs start here, and those at the project."""
    path = Path(_absolute(label))
    if excludes(flags.exclude, path, Path.cwd()):
        return True
    project = projects.above(path.parent)
    return bool(project and excludes(project.request.exclude, path, project.file.parent))


def _existing(path: str | os.PathLike[str]) -> str:
    if not isinstance(path, str | os.PathLike):
        raise LlmsizeError(f"check takes paths and presets' names, not a {type(path).__name__}")
    label = os.fspath(path)
    if label == STDIN or os.path.exists(label) or find_preset(label):  # noqa: PTH110 (never raises)
        return label
    advice = "check the path"
    if "/" not in label and not label.lower().endswith(SUFFIXES):
        advice = preset_advice(label, advice)
    raise LlmsizeError(f"there is no such file or folder; {advice}", label or "''")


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


def _policy(label: str, flags: CheckRequest, projects: Projects, *, advise: bool) -> Policy:
    path = Path(_absolute(label))
    project = projects.above(path.parent)
    request = project.request_for(path).overridden_by(flags) if project else flags
    if flags.max_growth is not None and not request.baseline:
        raise LlmsizeError("--max-growth needs a model to compare with; give --baseline")
    try:
        return policy(request, advise=advise)
    except LlmsizeError as error:  # Each setting is sound, and they don't go together.
        raise LlmsizeError(error.problem, str(project.file) if project else None) from None


def _absolute(label: str) -> str:
    """With `..` worked out, and links left as they are: globs are for the names that users see."""
    return os.path.abspath(label)  # noqa: PTH100


def _from_here(file: Path) -> str:
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)
