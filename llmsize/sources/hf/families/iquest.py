"""IQuest-Coder, which is built as Llama is."""

from llmsize.sources.hf.families.llama import read_llama
from llmsize.sources.hf.family import Family

IQUESTCODER = Family(
    types=("iquestcoder",),
    read=read_llama,
    defaults={
        "vocab_size": 76_800,
        "hidden_size": 5120,
        "num_hidden_layers": 80,
        "max_position_embeddings": 131_072,
        "intermediate_size": 27_648,
        "num_attention_heads": 40,
        "num_key_value_heads": 8,
        "head_dim": 128,
    },
)
