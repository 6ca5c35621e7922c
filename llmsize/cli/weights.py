from llmsize.analysis.weights import WeightsRequest, weights
from llmsize.cli.answer import answer
from llmsize.cli.models import ModelSource
from llmsize.cli.output import Output


def command(source: ModelSource, request: WeightsRequest, output: Output) -> None:
    """How many bytes, in this format?

    Example: llmsize weights llama3-70b --quant Q4_K_M
    """
    answer(weights, source.choice, request, output)
