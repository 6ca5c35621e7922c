"""Llama 1 to 3, and LLaVA, which puts a vision tower before it."""

from llmsize.sources.hf import towers
from llmsize.sources.hf.builders import Architecture, grouped_attention, mlp, stack
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family, Wrapper, Writer
from llmsize.sources.hf.gguf_keys import Gguf
from llmsize.sources.hf.writers import Keys, attention_keys, mlp_keys
from llmsize.specs.model import Model


def read_llama(config: Config) -> Architecture:
    feedforward = mlp(config, bias=config.flag("mlp_bias"))
    return Architecture(stack(config, grouped_attention(config), feedforward))


def write_llama(model: Model) -> Keys:
    return attention_keys(model) | mlp_keys(model)


LLAMA = Family(
    types=("llama",),
    read=read_llama,
    writer=Writer(write_llama, "LlamaForCausalLM", needs_whole_heads=True),
    gguf=Gguf(("deci", "llama")),
    defaults={
        "vocab_size": 32_000,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 2048,
        "intermediate_size": 11_008,
        "num_attention_heads": 32,
    },
)


LLAVA = Wrapper(
    types=("llava",),
    text=LLAMA,
    tower=towers.llava,
    text_decides_tying=True,
    # CLIP ViT-L/14 at 336 pixels.
    usual_vision_config={
        "hidden_size": 1024,
        "intermediate_size": 4096,
        "num_hidden_layers": 24,
        "image_size": 336,
        "patch_size": 14,
    },
    defaults={
        "multimodal_projector_bias": True,
        "vision_config": {
            "hidden_size": 768,
            "intermediate_size": 3072,
            "num_hidden_layers": 12,
            "image_size": 224,
            "patch_size": 32,
            "vision_use_head": True,
        },
    },
)
