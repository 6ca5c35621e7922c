from typing import Annotated

import typer

from llmsize.cli.models import complete_preset
from llmsize.cli.output import Output
from llmsize.serving.pick import PickRequest, pick

COMMON_FLAGS = ("--gpu", "--ram", "--ctx", "--min-speed", "--kv-dtype")

_WordOrModel = Annotated[
    str,
    typer.Argument(
        metavar="WORD",
        help="List only models with this in their name. One model's whole name, path or Hub id "
        "shows its quants against context.",
        autocompletion=complete_preset,
    ),
]


def command(*, word: _WordOrModel = "", request: PickRequest, output: Output) -> int:
    """What can this machine run, and how fast?

    It tries the presets and the models that you have downloaded, as with Ollama. With no
    --gpu, it looks at this machine. It exits 1 if nothing runs.

    Example: llmsize pick qwen3-14b --gpu 3060

    Example: llmsize pick --gpu 3060 --ram 32GiB
    """
    result = pick(word, request=request)
    output.show(result)
    return 0 if result.models else 1
