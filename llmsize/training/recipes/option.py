"""The `--from` option of `train`. The readers are imported only when it is given."""

from collections.abc import Callable, Sequence
from os import PathLike, fspath
from typing import Annotated

from llmsize.errors import quoted
from llmsize.request import Option, Request
from llmsize.sources.documents import DocumentFile
from llmsize.specs.model import Model


def _parse_file(value: object) -> DocumentFile:
    if isinstance(value, DocumentFile):
        return value
    if not isinstance(value, str | PathLike) or not fspath(value) or "\0" in str(value):
        raise ValueError(f"expected the path of a recipe, not {quoted(value)}")
    return DocumentFile(fspath(value))


def _parse_files(value: object) -> tuple[DocumentFile, ...]:
    return tuple(map(_parse_file, value if isinstance(value, list | tuple) else [value]))


class RecipeOption(Request):
    from_file: Annotated[
        tuple[DocumentFile, ...],
        Option(
            _parse_files,
            "FILE",
            "Read the settings from a recipe of axolotl, LLaMA-Factory, TRL or torchtune. "
            "Repeat it for a DeepSpeed or accelerate config. - is standard input.",
            flag="from",
            repeats=True,
            accepts=str | PathLike[str] | Sequence[str | PathLike[str]],
        ),
    ] = ()

    def default_model(self, read: Callable[[str | None], Model]) -> Model:
        if not self.from_file:
            return read(None)
        from llmsize.training.recipes.reading import base_model

        return base_model(self.from_file, read)
