from llmsize.analysis.count import CountRequest, count
from llmsize.cli.answer import answer
from llmsize.cli.models import ModelSource
from llmsize.cli.output import Output

COMMON_FLAGS = ("--dtype", "--explain")


def command(source: ModelSource, request: CountRequest, output: Output) -> None:
    """Where are the parameters?

    Example: llmsize count deepseek-v3

    Example: llmsize count llama3-8b --explain
    """
    answer(count, source.choice, request, output)
