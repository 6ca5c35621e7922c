from llmsize.analysis.show import show
from llmsize.cli.models import ModelSource
from llmsize.cli.output import Output


def command(source: ModelSource, output: Output) -> None:
    """What does this model look like?

    It draws each distinct block, with shapes, parameters, RoPE and the cache, and says which layers
    have it.

    Example: llmsize show llama3-8b
    """
    output.show(show(source.choice.load()))
