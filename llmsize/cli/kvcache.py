from llmsize.analysis.kvcache import KvCacheRequest, kvcache
from llmsize.cli.models import ModelSource
from llmsize.cli.output import Output
from llmsize.render.kvcache import kvcache_report


def command(source: ModelSource, request: KvCacheRequest, output: Output) -> None:
    """How big is the KV cache?

    Example: llmsize kvcache llama3-8b --batch 16 --ctx 8k
    """
    output.show(kvcache(source.load(), request), kvcache_report)
