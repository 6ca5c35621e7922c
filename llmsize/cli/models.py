"""The arguments and flags that name a model."""

from dataclasses import dataclass
from typing import Annotated

import typer

from llmsize.cli.flags import flag
from llmsize.sources.load import load
from llmsize.sources.presets import preset_files
from llmsize.specs.model import Model

Word = Annotated[
    str, typer.Argument(help="List only those with this in their name.", show_default=False)
]


def complete_preset(incomplete: str) -> list[str]:
    return [name for name in preset_files() if name.startswith(incomplete)]


@dataclass(frozen=True)
class Reading:
    """How a model is read, whatever its source."""

    overrides: Annotated[
        list[str] | None,
        flag(
            "--set",
            metavar="PATH=VALUE",
            panel="Model",
            help="Change a spec field first, as in attention.kv_heads=32. Repeats.",
        ),
    ] = None
    as_type: Annotated[
        str | None,
        flag("--as", metavar="TYPE", panel="Model", help="Read an unknown model_type as this one."),
    ] = None

    def read(self, source: str | None) -> Model:
        return load(source, overrides=self.overrides or (), as_type=self.as_type)


@dataclass(frozen=True)
class ModelSource(Reading):
    model: Annotated[
        str | None,
        typer.Argument(
            metavar="MODEL",
            help="A preset, YAML spec, config.json, trainer's shape file, folder, Hub id, GGUF "
            "file, org/name:Q4_K_M (a GGUF on the Hub), ollama:NAME, or - for standard input. "
            "Default: $LLMSIZE_MODEL, else llama3-8b.",
            autocompletion=complete_preset,
            show_default=False,
        ),
    ] = None

    def load(self) -> Model:
        return self.read(self.model)
