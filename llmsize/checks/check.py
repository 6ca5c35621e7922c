"""Checking files and folders. Only findings are kept, so a run's memory stays flat."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from llmsize.checks.discovery import (
    SUFFIXES,
    files_in,
    holds_decoder,
    is_script,
    may_hold_launch,
    may_hold_recipe,
)
from llmsize.checks.figures import Change
from llmsize.checks.globs import excludes
from llmsize.checks.policy import Policy, policy
from llmsize.checks.project import Projects
from llmsize.checks.request import CheckRequest
from llmsize.checks.review import Finding, Review, review
from llmsize.errors import LlmsizeError, quoted
from llmsize.result import Result
from llmsize.serving.launches.launch import Launch
from llmsize.sources.documents import STDIN, DocumentFile
from llmsize.sources.presets import find_preset, preset_advice
from llmsize.units import plural

_LAUNCH_SETTINGS = (
    "A launch file is held only to the machine and the batch. To change its settings, give it "
    "after --from."
)
_SERVING_ONLY = "A model must fit for serving. To guard its training, check a recipe too."
_RECIPE_SETTINGS = "A recipe is held only to the machine, and keeps its own batch and layout."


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
    With `from_file` and no path, the launch is checked with the model that it names.
    """
    skip_others, launch = request.skip_others, request.from_file
    labels = [_existing(path) for path in paths or (() if launch else (".",))]
    advise = len(labels) == 1 and not skip_others and not Path(labels[0]).is_dir()
    tally = _Tally(request, advise)
    if launch and not labels:
        tally.add_launch(launch)
    for label, named in _files(labels, tally.warnings):
        tally.add_file(label, may_be_other=(skip_others or not named) and os.path.lexists(label))
    if not (tally.files or skip_others):
        raise LlmsizeError(
            _nothing_found(len(tally.others), len(tally.excluded)), ", ".join(labels)
        )
    return CheckResult(
        ok=tally.ok,
        checked=tally.files["checked"],
        not_checked=tally.files["not_checked"],
        skipped=len(tally.others) + len(tally.excluded),
        skipped_files=(*tally.excluded, *tally.others),
        settings_files=tuple(_from_here(project.file) for project in tally.projects.found),
        budgets=dict(tally.budgets),
        findings=tuple(tally.findings),
        changes=tuple(tally.changes),
        assumptions=(*tally.notes, *_coverage_notes(tally.without_vocabulary, len(tally.excluded))),
        warnings=tuple(dict.fromkeys(tally.all_warnings())),
    )


class _Tally:
    """What has been found so far."""

    def __init__(self, flags: CheckRequest, advise: bool) -> None:
        self.flags, self.advise, self.projects = flags, advise, Projects()
        self.ok = True
        self.files, self.budgets = Counter[str](), Counter[str]()
        self.findings: list[Finding] = []
        self.changes: list[Change] = []
        self.others: list[str] = []
        self.excluded: list[str] = []
        self.without_vocabulary: list[str] = []
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.unmatched_excludes = list(flags.exclude)

    def all_warnings(self) -> Iterator[str]:
        yield from self.warnings
        yield from self.projects.warnings()
        # A hook gets only the files that changed, and most globs match none of those.
        if not self.flags.skip_others:
            for glob in self.unmatched_excludes:
                yield f"--exclude: {quoted(glob)} matches none of the files to check"

    def add_file(self, label: str, *, may_be_other: bool) -> None:
        file, path = DocumentFile(label), Path(_absolute(label))
        self.unmatched_excludes = [
            glob for glob in self.unmatched_excludes if not excludes([glob], path, Path.cwd())
        ]
        is_model = may_be_other and not is_script(file) and holds_decoder(file)
        if not is_model and may_hold_recipe(file) and self._add_recipe(file, may_be_other):
            return
        if not is_model and may_hold_launch(file) and self._add_launch_file(file, may_be_other):
            return
        if may_be_other and not is_model:
            if not is_script(file) or self.flags.skip_others:
                self.others.append(label)
        elif _is_excluded(label, self.flags, self.projects):
            self.excluded.append(label)
        else:
            held_to = self._policy(label)
            self._add(label, held_to, review(file, held_to, was_found=may_be_other))
            if "must-fit" in held_to.budgets() and _SERVING_ONLY not in self.notes:
                self.notes.append(_SERVING_ONLY)

    def add_launch(self, launch: Launch) -> None:
        from llmsize.checks.launches import review_launches

        held_to = self._policy(launch.label)
        self._add(launch.label, held_to, review_launches([launch], held_to))

    def _add_recipe(self, file: DocumentFile, was_found: bool) -> bool:
        """Whether it was taken as one, which it is only where a GPU is set for it."""
        if _is_excluded(file.label, self.flags, self.projects):
            return False
        held_to = self._policy(file.label)
        if "must-fit" not in held_to.budgets():
            return False
        from llmsize.checks.recipes import recipe_policy, review_recipe

        own = recipe_policy(held_to)
        if found := review_recipe(file, own, was_found=was_found):
            self._add(file.label, own, found)
            self._note_unused_settings(own, held_to, _RECIPE_SETTINGS)
        return bool(found)

    def _add_launch_file(self, file: DocumentFile, was_found: bool) -> bool:
        """Whether it was taken as one. One that was only found is, where a GPU is set for it."""
        if _is_excluded(file.label, self.flags, self.projects):
            return False
        held_to = self._policy(file.label)
        if was_found and "must-fit" not in held_to.budgets():
            return False
        from llmsize.checks.launches import launch_file_policy, review_launch_file

        own = launch_file_policy(held_to)
        if found := review_launch_file(file, own, was_found=was_found):
            self._add(file.label, own, found)
            self._note_unused_settings(own, held_to, _LAUNCH_SETTINGS)
        return bool(found)

    def _note_unused_settings(self, own: Policy, held_to: Policy, note: str) -> None:
        if own.request != held_to.request and note not in self.notes:
            self.notes.append(note)

    def _add(self, label: str, held_to: Policy, found: Review) -> None:
        failing = ("error", "warning") if held_to.request.strict else ("error",)
        self.ok = self.ok and not any(finding.severity in failing for finding in found.findings)
        self.files["checked" if found.supported else "not_checked"] += 1
        self.budgets.update(held_to.budgets())
        self.findings += found.findings
        self.changes += found.changes
        self.notes += found.notes
        if found.lacks_vocabulary:
            self.without_vocabulary.append(label)
        self.warnings += (*held_to.warnings(), *found.warnings)

    def _policy(self, label: str) -> Policy:
        path, flags = Path(_absolute(label)), self.flags
        project = self.projects.above(path.parent)
        request = project.request_for(path).overridden_by(flags) if project else flags
        if flags.max_growth is not None and not request.baseline:
            raise LlmsizeError("--max-growth needs a model to compare with; give --baseline")
        try:
            return policy(request, advise=self.advise)
        except LlmsizeError as error:  # Each setting is sound, and they don't go together.
            raise LlmsizeError(error.problem, str(project.file) if project else None) from None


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


def _absolute(label: str) -> str:
    """With `..` worked out, and links left as they are: globs are for the names that users see."""
    return os.path.abspath(label)  # noqa: PTH100


def _from_here(file: Path) -> str:
    return str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)
