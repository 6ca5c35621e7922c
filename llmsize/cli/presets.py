from llmsize.analysis.presets import presets
from llmsize.cli.models import Word
from llmsize.cli.output import Output
from llmsize.render.presets import presets_report


def command(*, word: Word = "", output: Output) -> None:
    """List the built-in models.

    Example: llmsize presets qwen
    """
    output.show(presets(word), presets_report)
