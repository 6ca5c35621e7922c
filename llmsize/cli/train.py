from llmsize.cli.answer import answer
from llmsize.cli.models import ModelSource
from llmsize.cli.output import Output
from llmsize.training.request import TrainRequest
from llmsize.training.train import train

COMMON_FLAGS = (
    "--gpu",
    "--num-gpus",
    "--from",
    "--ctx",
    "--batch",
    "--lora",
    "--quant",
    "--checkpointing",
    "--zero",
    "--framework",
    "--search",
)


def command(source: ModelSource, request: TrainRequest, output: Output) -> int:
    """What does training need?

    It gives the peak memory of a step, and with --gpu, whether that fits and how fast it runs. With
    --from, MODEL may be left to the recipe. It exits 1 if the run does not fit.

    Example: llmsize train qwen3-14b --gpu 4090 --lora 16 --quant nf4 --checkpointing --ctx 2k

    Example: llmsize train --from examples/axolotl.yaml --gpu 4090

    Example: llmsize train llama3-8b --gpu h100 --num-gpus 64 --zero 3 --tokens 2T --price 2.5

    Example: llmsize train llama3-70b --gpu h100 --num-gpus 256 --global-batch 1024 --search
    """
    return answer(train, source.choice, request, output, lambda result: result.fits)
