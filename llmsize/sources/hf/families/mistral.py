"""Mistral, Ministral and Mixtral, and Mistral 4, which is built as DeepSeek V3 is."""

from llmsize.sources.hf import towers
from llmsize.sources.hf.builders import (
    Architecture,
    choose,
    grouped_attention,
    local_layers,
    mlp,
    moe,
    stack,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.deepseek import LATENT_GGUF_KEYS, read_deepseek_v3
from llmsize.sources.hf.families.llama import write_llama
from llmsize.sources.hf.family import Family, Wrapper, Writer
from llmsize.sources.hf.gguf_keys import Gguf
from llmsize.sources.hf.writers import Keys, attention_keys, local_attention, moe_keys
from llmsize.specs.model import Model


def read_mistral(config: Config) -> Architecture:
    attention = grouped_attention(config, bias=False)
    local = local_layers(config, [True] * config.layers)
    mixers = choose(local, windowed(config, attention), attention)
    return Architecture(stack(config, mixers, mlp(config)))


def read_mixtral(config: Config) -> Architecture:
    attention = windowed(config, grouped_attention(config, bias=False))
    return Architecture(stack(config, attention, moe(config, "intermediate_size")))


def write_mistral(model: Model) -> Keys:
    return write_llama(model) | {"sliding_window": local_attention(model).window}


def write_mixtral(model: Model) -> Keys:
    keys = attention_keys(model) | moe_keys(model, "intermediate_size")
    return keys | {"sliding_window": local_attention(model).window}


MISTRAL = Family(
    types=("mistral",),
    read=read_mistral,
    writer=Writer(write_mistral, "MistralForCausalLM"),
    gguf=Gguf(("mistral3",)),
    defaults={
        "vocab_size": 32_000,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 131_072,
        "intermediate_size": 14_336,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "sliding_window": 4096,
    },
)


MINISTRAL = Family(
    types=("ministral",),
    read=read_mistral,
    defaults=MISTRAL.defaults,
)


MINISTRAL3 = Family(
    types=("ministral3",),
    read=read_mistral,
    defaults={
        "vocab_size": 131_072,
        "hidden_size": 4096,
        "num_hidden_layers": 34,
        "max_position_embeddings": 262_144,
        "intermediate_size": 14_336,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "rope_parameters": {
            "rope_type": "yarn",
            "rope_theta": 1_000_000,
            "factor": 16,
            "original_max_position_embeddings": 16_384,
        },
    },
)


MIXTRAL = Family(
    types=("mixtral",),
    read=read_mixtral,
    writer=Writer(write_mixtral, "MixtralForCausalLM"),
    aliases={"num_experts": ("num_local_experts",)},
    gguf=Gguf(("llama",), when=lambda file: file.settings.count("expert_count")),
    defaults={
        "vocab_size": 32_000,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 131_072,
        "intermediate_size": 14_336,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "num_experts_per_tok": 2,
        "num_experts": 8,
        "rope_theta": 1_000_000,
    },
)


MISTRAL3 = Wrapper(
    types=("mistral3",),
    text=MISTRAL,
    tower=towers.mistral3,
    text_decides_tying=True,
    defaults={
        "spatial_merge_size": 2,
        "tie_word_embeddings": True,
        "vision_config": {
            "hidden_size": 1024,
            "intermediate_size": 4096,
            "num_hidden_layers": 24,
            "patch_size": 16,
        },
    },
)


MISTRAL4 = Family(
    types=("mistral4",),
    read=read_deepseek_v3,
    aliases={"num_experts": ("n_routed_experts",)},
    gguf=Gguf(("mistral4",), LATENT_GGUF_KEYS),
    defaults={
        "vocab_size": 131_072,
        "hidden_size": 4096,
        "num_hidden_layers": 36,
        "max_position_embeddings": 1_048_576,
        "intermediate_size": 12_288,
        "num_attention_heads": 32,
        "moe_intermediate_size": 2048,
        "n_shared_experts": 1,
        "num_experts": 128,
        "num_experts_per_tok": 4,
        "kv_lora_rank": 256,
        "q_lora_rank": 1024,
        "qk_rope_head_dim": 64,
        "qk_nope_head_dim": 64,
        "v_head_dim": 128,
        "rope_parameters": {
            "rope_type": "yarn",
            "rope_theta": 10_000,
            "factor": 128,
            "original_max_position_embeddings": 8192,
        },
    },
)
