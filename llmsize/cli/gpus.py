from llmsize.cli.models import Word
from llmsize.cli.output import Output
from llmsize.hardware.gpus import gpus
from llmsize.render.gpus import gpus_report


def command(*, word: Word = "", output: Output) -> None:
    """List the built-in GPUs.

    A word keeps those with it in a name, or of that kind: nvidia, amd, intel, apple or tpu.

    Example: llmsize gpus 4070
    """
    output.show(gpus(word), gpus_report)
