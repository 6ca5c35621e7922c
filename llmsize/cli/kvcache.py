from llmsize.analysis.kvcache import kvcache
from llmsize.cli.flags import CacheDtypes, ModelSource, Workload
from llmsize.cli.groups import given
from llmsize.cli.output import ExplainedOutput
from llmsize.render.kvcache import kvcache_report


def command(
    source: ModelSource, workload: Workload, dtypes: CacheDtypes, output: ExplainedOutput
) -> None:
    """How big is the KV cache?

    Example: llmsize kvcache llama3-8b --batch 16 --ctx 8k
    """
    result = kvcache(source.load(), **given(workload, dtypes), explain=output.explain)
    output.show(result, kvcache_report)
