"""What the files of `--from` ask for, once the user's flags are put on top."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property

from llmsize.errors import LlmsizeError, Position, Problem, listed, printable
from llmsize.request import as_flags, options_of
from llmsize.sources.documents import DocumentFile
from llmsize.sources.load import load
from llmsize.specs.model import Model
from llmsize.training.recipes.base_models import named_model
from llmsize.training.recipes.edits import FileEdit, find_edit
from llmsize.training.recipes.files import recipe_files
from llmsize.training.recipes.obstacles import RecipeObstacle, find_obstacles
from llmsize.training.recipes.reader import KeyReader
from llmsize.training.recipes.resolve import Resolved, resolve
from llmsize.training.recipes.sections import FileKey
from llmsize.training.request import TrainRequest

_FLAG = re.compile(r"--([a-z][a-z\d]*(?:-[a-z\d]+)*)")
# Shorter keys, such as bf16 and tf32, are near each other by chance.
_SHORTEST_MISSPELLING, _LIKENESS = 8, 0.88


@dataclass(frozen=True)
class RecipeReading:
    model: Model
    flags: TrainRequest
    resolved: Resolved
    _edits_by_flags: dict[str, FileEdit | None] = field(default_factory=dict, init=False)

    @property
    def request(self) -> TrainRequest:
        """The files, with their tool's defaults, and the flags on top. It has no `--from`."""
        return self.resolved.request

    @property
    def tool(self) -> str:
        return self._reader.files.table.name

    @property
    def labels(self) -> tuple[str, ...]:
        """The files that were read, the recipe first."""
        return tuple(dict.fromkeys(section.label for _, section in self._reader.visited))

    @property
    def has_gpu_count(self) -> bool:
        """Whether a file gives the count of GPUs, and not just the fewest that its layout takes."""
        return any("num_gpus" in one.facts for one in self._reader.keys_read)

    @property
    def settings(self) -> Mapping[str, str]:
        """Each key that decided something, with its value."""
        idle = self._reader.pinned.keys() | self.resolved.dropped
        keys_read = self._reader.keys_read
        return {one.key.name: one.text for one in keys_read if not idle.issuperset(one.facts)}

    @property
    def unread(self) -> tuple[str, ...]:
        """The keys that change memory, and are not modelled."""
        return tuple(dict.fromkeys(remark.key.name for remark in self._reader.unread))

    @property
    def obstacles(self) -> tuple[str, ...]:
        """Why the tool would refuse the recipe at start-up."""
        return tuple(problem.describe() for problem in self.obstacle_problems())

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._reader.notes))

    @property
    def assumes_sft(self) -> bool:
        """Nothing in the recipe or the flags says which trainer it is for."""
        return bool(self._reader.facts.get("assumes_sft"))

    @property
    def warnings(self) -> tuple[str, ...]:
        """Those about the files, and then one that names the unread keys."""
        warnings = [problem.describe(label) for label, problem in self.warning_problems()]
        how = {remark.key.name: remark.text for remark in self._reader.unread}
        if keys := [f"{name} ({text})" if text else name for name, text in how.items()]:
            warnings.append(
                f"{self.labels[0]}: these change memory, and are not modelled: {listed(keys)}"
            )
        return tuple(map(printable, dict.fromkeys(warnings)))

    def warning_problems(self) -> Iterator[tuple[str, Problem]]:
        """What may make the answer wrong, but for the unread keys. Each has its file's label."""
        reader, first = self._reader, self._reader.files.first
        for key, text in reader.warnings:
            yield key.label, key.problem(text, "unread-setting")
        for one in self._found_obstacles:
            if not one.is_certain:
                yield first.label, one.key.problem(one.text, "unread-setting")
        if reader.files.recipe and not self.request.given_ctx:
            tokens = self.request.workload(self.model).ctx
            message = f"sets no limit on a sequence, so {tokens:,} tokens are assumed; give --ctx"
            yield first.label, Problem("unread-setting", message)
        for problem in first.document.problems:
            yield first.label, replace(problem, position=first.key(str(problem.field[0])).position)
        for key, meant in _near_misses(reader):
            message = f"is not read, and {meant} is missing; did you mean {meant}?"
            yield key.label, key.problem(message, "unread-setting")

    def obstacle_problems(self) -> Iterator[Problem]:
        """Each at its key in the recipe, or at the model's where that key is left out."""
        for one in self._found_obstacles:
            if one.is_certain:
                position = one.key.position or self.position_of(())
                yield Problem("must-fit", one.text, one.key.path, position)

    def unread_problems(self) -> Iterator[tuple[str, Problem]]:
        """Each unread key, at its line."""
        for key, how in self._reader.unread:
            message = "changes memory, and is not modelled" + (f": {how}" if how else "")
            yield key.label, key.problem(message, "unread-setting")

    def changed(self, changes: Mapping[str, object]) -> "RecipeReading":
        """The same files, with those flags added to the call. Size a remedy with its request.

        That differs from `request.changed` where one setting follows from another: under
        `--zero 3`, accelerate's FSDP keeps fp32 weights that a bf16 recipe did not have.
        """
        flags = self.flags.changed(**changes)
        return RecipeReading(self.model, flags, resolve(self.model, self._reader.files, flags))

    @property
    def has_recipe(self) -> bool:
        """Without one, there is only a DeepSpeed or accelerate config, which has few keys."""
        return bool(self._reader.files.recipe)

    @property
    def is_refused(self) -> bool:
        """Whether the tool would refuse the recipe at start-up."""
        return any(one.is_certain for one in self._found_obstacles)

    def edits(self, changes: Mapping[str, object]) -> str | None:
        """Those changes in the files' own keys, or None where the tool has none for them."""
        edit = self._edit_for(changes)
        return edit.describe(self.labels[0]) if edit else None

    def key_of(self, option: str) -> FileKey | None:
        """The key that set an option, unless a flag did."""
        return None if option in self.resolved.dropped else self._reader.origins.get(option)

    def position_of(self, names: Sequence[str]) -> Position | None:
        """Of the first of those keys that the recipe has, or else of the one with its model."""
        recipe, table = self._reader.files.first, self._reader.files.table
        present = (name for name in (*names, *table.model_keys) if recipe.has(name))
        return next((recipe.key(name).position for name in present), None)

    def reworded(self, text: str) -> str:
        """A warning or an obstacle, with the files' keys in place of the flags that they set."""
        return _FLAG.sub(self._in_own_keys, text)

    def blamed(self, error: LlmsizeError) -> LlmsizeError:
        """An error about an option that a file set, restated at that file's key."""
        message = error.problem.message
        key = next(filter(None, map(self._key_for, _FLAG.finditer(message))), None)
        if not key:
            return error
        message = self.reworded(message).removeprefix(f"{key.name}: ")
        if error.source:
            message = f"{error.source}: {message}"
        return key.error(message, error.problem.kind)

    @property
    def _reader(self) -> KeyReader:
        return self.resolved.reader

    @cached_property
    def _found_obstacles(self) -> tuple[RecipeObstacle, ...]:
        """The certain ones and the doubtful."""
        return tuple(find_obstacles(self.model, self.resolved))

    def _edit_for(self, changes: Mapping[str, object]) -> FileEdit | None:
        """Finding one reads many edited files, and a remedy is asked about more than once."""
        if (flags := as_flags(changes)) not in self._edits_by_flags:
            self._edits_by_flags[flags] = find_edit(self.model, self.flags, self.resolved, changes)
        return self._edits_by_flags[flags]

    def _in_own_keys(self, flag: re.Match[str]) -> str:
        """A switch that is off becomes the setting that turns it on, where one key does that."""
        if key := self._key_for(flag):
            return key.name
        option = flag[1].replace("-", "_")
        if option in options_of(TrainRequest) and getattr(self.request, option) is False:
            edit = self._edit_for({option: True})
            if edit and len(edit.keys) == 1 and not edit.stale_flags:
                return edit.describe(self.labels[0]).removeprefix("set ")
        return flag[0]

    def _key_for(self, flag: re.Match[str]) -> FileKey | None:
        return self.key_of(flag[1].replace("-", "_"))


def base_model(files: Sequence[DocumentFile], read: Callable[[str], Model] = load) -> Model:
    """The model that the recipe among those files names."""
    return named_model(recipe_files(files), read)


def read_recipe(model: Model, flags: TrainRequest) -> RecipeReading:
    return RecipeReading(model, flags, resolve(model, recipe_files(flags.from_file), flags))


def _near_misses(reader: KeyReader) -> Iterator[tuple[FileKey, str]]:
    if not (recipe := reader.files.recipe):
        return
    known, data = reader.files.table.known_keys, recipe.document.data
    lacking = sorted(key for key in known.difference(data) if "." not in key)
    for name in data:
        if isinstance(name, str) and name not in known and len(name) >= _SHORTEST_MISSPELLING:
            typed = name[:100].strip().lower().replace("-", "_")
            for meant in get_close_matches(typed, lacking, n=1, cutoff=_LIKENESS):
                yield FileKey(recipe.label, recipe.document, (name,)), meant
