"""The arguments and flags that name a model."""

from dataclasses import dataclass
from typing import Annotated

import typer

from llmsize.cli.flags import flag
from llmsize.request import MODEL_PANEL
from llmsize.sources.choice import ModelChoice
from llmsize.sources.presets import preset_files

MODEL_KINDS = (
    "A preset (see `llmsize presets`), a YAML spec, a config.json or its folder, a Hugging Face "
    "id, a trainer's shape file, or a GGUF: a file, org/name:Q4_K_M or ollama:NAME. - is standard "
    "input."
)

Word = Annotated[
    str, typer.Argument(metavar="WORD", help="List only those with this in their name.")
]


def complete_preset(incomplete: str) -> list[str]:
    return [name for name in preset_files() if name.startswith(incomplete)]


@dataclass
class Reading:
    """How a model is read, whatever its source."""

    overrides: Annotated[
        list[str] | None,
        flag(
            "--set",
            metavar="PATH=VALUE",
            panel=MODEL_PANEL,
            help="Change a field of the model first, as in attention.kv_heads=32. "
            "`llmsize spec` shows the fields. Repeats.",
        ),
    ] = None
    as_type: Annotated[
        str | None,
        flag(
            "--as",
            metavar="TYPE",
            panel=MODEL_PANEL,
            help="Read a config of an unknown model_type as this one.",
        ),
    ] = None

    def choice_of(self, source: str | None) -> ModelChoice:
        return ModelChoice(source, self.overrides or (), self.as_type)


@dataclass
class ModelSource(Reading):
    model: Annotated[
        str | None,
        typer.Argument(
            metavar="MODEL",
            help=f"{MODEL_KINDS} Default: $LLMSIZE_MODEL, else llama3-8b.",
            autocompletion=complete_preset,
        ),
    ] = None

    @property
    def choice(self) -> ModelChoice:
        return self.choice_of(self.model)
