from llmsize.analysis.count import CountRequest, count
from llmsize.cli.models import ModelSource
from llmsize.cli.output import Output
from llmsize.render.count import count_report


def command(source: ModelSource, request: CountRequest, output: Output) -> None:
    """Where are the parameters?

    Example: llmsize count deepseek-v3
    """
    output.show(count(source.load(), request), count_report)
