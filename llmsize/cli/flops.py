from dataclasses import dataclass
from typing import Annotated

from llmsize.analysis.flops import flops
from llmsize.cli.flags import ModelSource, Tokens, Workload, flag
from llmsize.cli.groups import given
from llmsize.cli.output import ExplainedOutput
from llmsize.render.flops import flops_report


@dataclass(frozen=True)
class Counting:
    attention: Annotated[
        str | None,
        flag(
            "--attention", metavar="NAME", help="Scores to count: causal (default), full or none."
        ),
    ] = None
    tokens: Tokens = None


def command(
    source: ModelSource, workload: Workload, counting: Counting, output: ExplainedOutput
) -> None:
    """What does a token cost?

    Example: llmsize flops llama3.1-405b --tokens 15.6T
    """
    result = flops(source.load(), **given(workload, counting), explain=output.explain)
    output.show(result, flops_report)
