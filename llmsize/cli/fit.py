from llmsize.cli.answer import answer
from llmsize.cli.launches import ModelOrLine
from llmsize.cli.output import Output
from llmsize.serving.fit import fit
from llmsize.serving.request import FitRequest

COMMON_FLAGS = (
    "--gpu",
    "--ctx",
    "--batch",
    "--quant",
    "--kv-dtype",
    "--tp",
    "--engine",
    "--ram",
    "--offload",
    "--from",
)


def command(source: ModelOrLine, request: FitRequest, output: Output) -> int:
    """Can these GPUs serve it, and for how many users?

    With no --gpu, it lists the fewest of each common GPU that can. With --from, or a line after --,
    it sizes a launch that you already have. It exits 1 if the model does not fit, or if the engine
    would not start.

    Example: llmsize fit llama3.1-70b --gpu h100 --tp 4 --ctx 32k --batch 8

    Example: llmsize fit qwen3-14b --gpu 3060 --quant Q4_K_M --vary ctx=4k,8k,16k

    Example: llmsize fit --from examples/compose.yaml --gpu h100
    """
    return answer(fit, *source.choice_and(request), output, lambda result: result.fits)
