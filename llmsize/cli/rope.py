from llmsize.analysis.rope import RopeRequest, rope
from llmsize.cli.answer import answer
from llmsize.cli.models import ModelSource
from llmsize.cli.output import Output


def command(source: ModelSource, request: RopeRequest, output: Output) -> None:
    """How far do positions stay distinct?

    Example: llmsize rope llama3.1-8b --ctx 128k
    """
    answer(rope, source.choice, request, output)
