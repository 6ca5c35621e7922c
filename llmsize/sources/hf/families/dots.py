"""dots.llm1, which has Qwen3's attention and DeepSeek's experts, and dots.ocr."""

from llmsize.sources.hf.builders import (
    Architecture,
    choose,
    grouped_attention,
    local_layers,
    stack,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.deepseek import dense_then_sparse
from llmsize.sources.hf.families.qwen import QWEN2
from llmsize.sources.hf.family import Family, Wrapper
from llmsize.sources.hf.gguf_keys import Gguf


def read_dots1(config: Config) -> Architecture:
    attention, first = grouped_attention(config, qk_norm="head"), config.count("max_window_layers")
    local = local_layers(config, [layer >= first for layer in range(config.layers)])
    mixers = choose(local, windowed(config, attention), attention)
    return Architecture(stack(config, mixers, dense_then_sparse(config)))


DOTS1 = Family(
    types=("dots1",),
    read=read_dots1,
    aliases={"num_experts": ("n_routed_experts",)},
    gguf=Gguf(("dots1",)),
    defaults={
        "vocab_size": 152_064,
        "hidden_size": 4608,
        "num_hidden_layers": 62,
        "max_position_embeddings": 2048,
        "intermediate_size": 10_944,
        "num_attention_heads": 32,
        "num_key_value_heads": 32,
        "moe_intermediate_size": 1408,
        "sliding_window": 4096,
        "max_window_layers": 62,
    },
)


DOTS_OCR = Wrapper(types=("dots_ocr",), text=QWEN2)
