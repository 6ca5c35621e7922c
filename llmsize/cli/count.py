from llmsize.analysis.count import count
from llmsize.cli.flags import Dtype, ModelSource
from llmsize.cli.output import ExplainedOutput
from llmsize.render.count import count_report


def command(source: ModelSource, *, dtype: Dtype = None, output: ExplainedOutput) -> None:
    """Where are the parameters?

    Example: llmsize count deepseek-v3
    """
    output.show(count(source.load(), dtype=dtype, explain=output.explain), count_report)
