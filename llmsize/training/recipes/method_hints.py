"""Names that suggest DPO or GRPO, in a recipe that is taken for SFT for want of any other key."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from llmsize.training.recipes.reader import KeyReader
from llmsize.training.recipes.sections import FileKey, KeySection
from llmsize.training.recipes.table import recipe_data


def warn_of_other_method(reader: KeyReader) -> None:
    if not reader.facts.get("assumes_sft"):
        return
    hints = recipe_data("method_hints")
    for key, subject, name in _names(reader.files.first, hints["keys"]):
        words = set(re.findall("[a-z]+", name.lower()))
        methods = [method for method, signs in hints["words"].items() if words.intersection(signs)]
        # A DPO run is often named for the SFT run that it starts from, so SFT comes last.
        if methods == ["sft"]:
            return
        if methods:
            method = methods[0]
            warning = (
                f"{subject}suggests {method.upper()}, but SFT is assumed, which needs less; add "
                f"`{hints['default_setting'][method]}`, which is TRL's default, or give --method"
            )
            reader.give({"warning": warning}, key)
            return


def _names(recipe: KeySection, keys: list[str]) -> Iterator[tuple[FileKey, str, str]]:
    """Each with its key, and what a warning calls it. The most telling comes first."""
    yield recipe.whole, "its name ", PurePath(recipe.label).stem
    for name in keys:
        if value := recipe.raw(name):
            yield recipe.key(name), "", str(value)
