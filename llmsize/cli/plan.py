from llmsize.cli.answer import answer
from llmsize.cli.models import ModelSource
from llmsize.cli.output import Output
from llmsize.serving.plan import plan
from llmsize.serving.plan_request import PlanRequest

COMMON_FLAGS = ("--batch", "--prompt", "--output", "--max-tpot", "--max-ttft", "--among")


def command(source: ModelSource, request: PlanRequest, display: Output) -> int:
    """What is the cheapest set-up for this load?

    It searches GPUs, layouts and replicas, and exits 1 if nothing meets the limits.

    Example: llmsize plan qwen3-32b --batch 64 --max-tpot 30 --among h100=2.5,h200=3.5
    """
    return answer(plan, source.choice, request, display, lambda result: bool(result.setups))
