from llmsize.analysis.rope import RopeRequest, rope
from llmsize.cli.models import ModelSource
from llmsize.cli.output import Output
from llmsize.render.rope import rope_report


def command(source: ModelSource, request: RopeRequest, output: Output) -> None:
    """How far do positions stay distinct?

    Example: llmsize rope llama3.1-8b --ctx 128k
    """
    output.show(rope(source.load(), request), rope_report)
