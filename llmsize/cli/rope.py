from llmsize.analysis.rope import rope
from llmsize.cli.flags import Ctx, ModelSource
from llmsize.cli.output import ExplainedOutput
from llmsize.render.rope import rope_report


def command(source: ModelSource, *, ctx: Ctx = None, output: ExplainedOutput) -> None:
    """How far do positions stay distinct?

    Example: llmsize rope llama3.1-8b --ctx 128k
    """
    output.show(rope(source.load(), ctx=ctx, explain=output.explain), rope_report)
