from llmsize.analysis.kvcache import KvCacheRequest, kvcache
from llmsize.cli.answer import answer
from llmsize.cli.models import ModelSource
from llmsize.cli.output import Output

COMMON_FLAGS = ("--batch", "--ctx", "--kv-dtype", "--explain")


def command(source: ModelSource, request: KvCacheRequest, output: Output) -> None:
    """How big is the KV cache?

    Example: llmsize kvcache llama3-8b --batch 16 --ctx 8k

    Example: llmsize kvcache gemma3-27b --vary ctx=8k,32k,128k
    """
    answer(kvcache, source.choice, request, output)
