from llmsize.cli.models import Word
from llmsize.cli.output import Output
from llmsize.hardware.gpus import gpus
from llmsize.render.gpus import gpus_report


def command(*, word: Word = "", output: Output) -> None:
    """List the built-in GPUs.

    Example: llmsize gpus rtx
    """
    output.show(gpus(word), gpus_report)
