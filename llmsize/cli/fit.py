from llmsize.cli.flags import ModelSource, Workload
from llmsize.cli.groups import given
from llmsize.cli.output import ExplainedOutput
from llmsize.cli.serving_flags import Serving
from llmsize.render.fit import fit_report
from llmsize.serving.fit import fit


def command(
    source: ModelSource, workload: Workload, serving: Serving, output: ExplainedOutput
) -> int:
    """Can these GPUs serve it, and for how many users?

    With no --gpu, lists the fewest of each common GPU that can. Exits 1 if it does not fit.

    Example: llmsize fit llama3.1-70b --gpu h100 --tp 4 --ctx 32k --batch 8
    """
    result = fit(source.load(), **given(workload, serving), explain=output.explain)
    output.show(result, fit_report)
    return 0 if result.fits else 1
