from typing import Annotated

from llmsize.analysis.weights import weights
from llmsize.cli.flags import ModelSource, WeightFormats, flag
from llmsize.cli.groups import given
from llmsize.cli.output import ExplainedOutput
from llmsize.render.weights import weights_report

FromCheckpoint = Annotated[
    bool,
    flag(
        "--from-checkpoint", help="Also sum the real safetensors headers. No weights are fetched."
    ),
]


def command(
    source: ModelSource,
    formats: WeightFormats,
    *,
    from_checkpoint: FromCheckpoint = False,
    output: ExplainedOutput,
) -> None:
    """How many bytes, in this format?

    Example: llmsize weights llama3-70b --quant Q4_K_M
    """
    result = weights(
        source.load(), **given(formats), from_checkpoint=from_checkpoint, explain=output.explain
    )
    output.show(result, weights_report)
