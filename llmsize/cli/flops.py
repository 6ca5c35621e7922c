from llmsize.analysis.flops import FlopsRequest, flops
from llmsize.cli.answer import answer
from llmsize.cli.models import ModelSource
from llmsize.cli.output import Output


def command(source: ModelSource, request: FlopsRequest, output: Output) -> None:
    """What does a token cost?

    Example: llmsize flops llama3.1-405b --tokens 15.6T
    """
    answer(flops, source.choice, request, output)
