from typing import Annotated

import typer

from llmsize.cli.models import complete_preset
from llmsize.cli.output import Output
from llmsize.render.pick import pick_report
from llmsize.serving.pick import PickRequest, pick

_WordOrModel = Annotated[
    str,
    typer.Argument(
        metavar="WORD",
        help="List only models with this in their name. One model's whole name, path or Hub id "
        "shows its quants against context.",
        autocompletion=complete_preset,
        show_default=False,
    ),
]


def command(*, word: _WordOrModel = "", request: PickRequest, output: Output) -> int:
    """What can this machine run, and how fast?

    Lists the presets and your downloaded models. With no --gpu, it looks at this machine.

    Exits 1 if nothing runs.

    Example: llmsize pick --gpu 3060 --ram 32GiB
    """
    result = pick(word, request=request)
    output.show(result, pick_report)
    return 0 if result.models else 1
