from typing import Annotated

import typer

from llmsize.analysis.catalogue import presets
from llmsize.cli.output import Output
from llmsize.render.presets import presets_report


def command(
    *,
    word: Annotated[
        str, typer.Argument(help="List only those with this in their name.", show_default=False)
    ] = "",
    output: Output,
) -> None:
    """List the built-in models.

    Example: llmsize presets qwen
    """
    output.show(presets(word), presets_report)
