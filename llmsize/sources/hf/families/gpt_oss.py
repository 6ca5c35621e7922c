"""gpt-oss: attention sinks, a window in every other layer, and experts with biases."""

from llmsize.sources.hf.builders import (
    Architecture,
    all_but_every,
    choose,
    grouped_attention,
    local_layers,
    moe,
    stack,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family, Writer
from llmsize.sources.hf.gguf_keys import Gguf, rope_parameters
from llmsize.sources.hf.writers import Keys, attention_keys, moe_keys, window_keys
from llmsize.specs.model import Model


def read_gpt_oss(config: Config) -> Architecture:
    attention = grouped_attention(config, sinks=True)
    local = local_layers(config, all_but_every(config, 2))
    experts = moe(config, "intermediate_size", bias=True, router_bias=True)
    return Architecture(
        stack(config, choose(local, windowed(config, attention), attention), experts)
    )


def write_gpt_oss(model: Model) -> Keys:
    return attention_keys(model) | window_keys(model) | moe_keys(model, "intermediate_size")


GPT_OSS = Family(
    types=("gpt_oss",),
    read=read_gpt_oss,
    writer=Writer(write_gpt_oss, "GptOssForCausalLM"),
    aliases={
        "num_experts": ("num_local_experts",),
        "num_experts_per_tok": ("num_experts_per_tok", "experts_per_token"),
    },
    gguf=Gguf(
        ("gpt-oss",), {"rope_parameters": lambda file: {"truncate": False} | rope_parameters(file)}
    ),
    defaults={
        "vocab_size": 201_088,
        "hidden_size": 2880,
        "num_hidden_layers": 36,
        "max_position_embeddings": 131_072,
        "num_experts": 128,
        "intermediate_size": 2880,
        "head_dim": 64,
        "num_attention_heads": 64,
        "num_key_value_heads": 8,
        "sliding_window": 128,
        "num_experts_per_tok": 4,
        "attention_bias": True,
        "rope_theta": 150_000,
        "rope_parameters": {
            "rope_type": "yarn",
            "factor": 32,
            "truncate": False,
            "original_max_position_embeddings": 4096,
        },
    },
)
