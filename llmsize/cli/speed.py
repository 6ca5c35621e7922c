from dataclasses import dataclass
from typing import Annotated

from llmsize.cli.flags import Batch, ModelSource, Price, flag
from llmsize.cli.groups import given
from llmsize.cli.output import ExplainedOutput
from llmsize.cli.serving_flags import Serving
from llmsize.render.speed import speed_report
from llmsize.serving.speed import speed


@dataclass(frozen=True)
class Requests:
    batch: Batch = None
    prompt: Annotated[
        str | None, flag("--prompt", metavar="TOKENS", help="Tokens in a prompt. Default: 1024.")
    ] = None
    output: Annotated[
        str | None, flag("--output", metavar="TOKENS", help="Tokens in an answer. Default: 256.")
    ] = None
    ctx: Annotated[
        str | None, flag("--ctx", metavar="TOKENS", help="The two together, in place of --prompt.")
    ] = None
    price: Price = None


def command(
    source: ModelSource, requests: Requests, serving: Serving, display: ExplainedOutput
) -> None:
    """How fast will it generate?

    Example: llmsize speed llama3-8b --gpu h100 --batch 16 --price 2.5
    """
    result = speed(source.load(), **given(requests, serving), explain=display.explain)
    display.show(result, speed_report)
