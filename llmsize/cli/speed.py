from llmsize.cli.answer import answer
from llmsize.cli.launches import ModelOrLine
from llmsize.cli.output import Output
from llmsize.serving.request import SpeedRequest
from llmsize.serving.speed import speed

COMMON_FLAGS = (
    "--gpu",
    "--batch",
    "--prompt",
    "--output",
    "--quant",
    "--tp",
    "--engine",
    "--max-tpot",
    "--price",
    "--from",
)


def command(source: ModelOrLine, request: SpeedRequest, display: Output) -> int:
    """How fast will it generate?

    With --max-tpot, it exits 1 if --batch users do not fit or are past the limit.

    Example: llmsize speed llama3-8b --gpu h100 --batch 16 --price 2.5

    Example: llmsize speed qwen3-32b --gpu h100 --vary batch=1,4,16,32
    """
    return answer(speed, *source.choice_and(request), display, lambda result: result.meets_limit)
