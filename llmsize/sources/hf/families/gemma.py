"""Gemma 1 to 3, and VaultGemma."""

from llmsize.sources.hf import towers
from llmsize.sources.hf.builders import (
    Architecture,
    all_but_every,
    choose,
    grouped_attention,
    local_layers,
    mlp,
    stack,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.llama import write_llama
from llmsize.sources.hf.family import Family, Wrapper, Writer
from llmsize.sources.hf.gguf_keys import Gguf, stated
from llmsize.sources.hf.rope import rope_for
from llmsize.sources.hf.writers import (
    Keys,
    attention_keys,
    first,
    full_attention,
    head_keys,
    local_attention,
    mlp_keys,
    rope_by_layer_type,
    window_keys,
)
from llmsize.specs.attention import Attention
from llmsize.specs.model import Model


def read_gemma(config: Config) -> Architecture:
    _refuse_bidirectional_alone(config)
    return Architecture(stack(config, grouped_attention(config), mlp(config)), norm="centered_rms")


def read_gemma2(config: Config) -> Architecture:
    softcap = config.number("attn_logit_softcapping")
    attention = grouped_attention(config, norms="both", softcap=softcap)
    return _interleaved(config, windowed(config, attention), attention, period=2)


def read_vaultgemma(config: Config) -> Architecture:
    attention = grouped_attention(config, softcap=config.number("attn_logit_softcapping"))
    return _interleaved(config, windowed(config, attention), attention, period=2)


def read_gemma3(config: Config) -> Architecture:
    refuse_bidirectional(config)
    rope = rope_for(config, "full_attention")
    full = grouped_attention(config, norms="both", qk_norm="head", rope=rope)
    local_rope = rope_for(config, "sliding_attention", "rope_local_base_freq")
    period = config.optional_size("sliding_window_pattern") or 6
    return _interleaved(config, windowed(config, full, rope=local_rope), full, period)


def _interleaved(config: Config, local: Attention, full: Attention, period: int) -> Architecture:
    _refuse_bidirectional_alone(config)
    mixers = choose(local_layers(config, all_but_every(config, period)), local, full)
    return Architecture(
        stack(config, mixers, mlp(config, norms=full.norms)),
        norm="centered_rms",
        logit_softcap=config.number("final_logit_softcapping"),
    )


def _refuse_bidirectional_alone(config: Config) -> None:
    """Within PaliGemma, the key lets only the prompt's tokens see each other."""
    if not config.path:
        refuse_bidirectional(config)


def refuse_bidirectional(config: Config) -> None:
    key = "use_bidirectional_attention"
    if config.raw(key) in (True, "all"):
        raise config.error(key, "makes this an encoder, not a decoder", "unsupported")


def write_gemma2(model: Model) -> Keys:
    keys = attention_keys(model) | _interleaved_keys(model)
    return keys | {"attn_logit_softcapping": first(model, Attention).softcap}


def write_gemma3(model: Model) -> Keys:
    local, full = local_attention(model), full_attention(model)
    keys = head_keys(model, full) | rope_by_layer_type(model, local, full)
    return keys | _interleaved_keys(model)


def _interleaved_keys(model: Model) -> Keys:
    softcap = {"final_logit_softcapping": model.settings.logit_softcap}
    return window_keys(model) | mlp_keys(model) | softcap


GEMMA = Family(
    types=("gemma",),
    read=read_gemma,
    writer=Writer(write_llama, "GemmaForCausalLM"),
    gguf=Gguf(("gemma",)),
    defaults={
        "vocab_size": 256_000,
        "hidden_size": 3072,
        "num_hidden_layers": 28,
        "max_position_embeddings": 8192,
        "intermediate_size": 24_576,
        "num_attention_heads": 16,
        "num_key_value_heads": 16,
        "head_dim": 256,
        "tie_word_embeddings": True,
    },
)


GEMMA2 = Family(
    types=("gemma2",),
    read=read_gemma2,
    writer=Writer(write_gemma2, "Gemma2ForCausalLM", needs_whole_heads=True),
    gguf=Gguf(
        ("gemma2",),
        {
            "sliding_window": stated("attention.sliding_window", 4096),
            "attn_logit_softcapping": stated("attn_logit_softcapping", 50),
        },
    ),
    defaults={
        "vocab_size": 256_000,
        "hidden_size": 2304,
        "num_hidden_layers": 26,
        "max_position_embeddings": 8192,
        "intermediate_size": 9216,
        "num_attention_heads": 8,
        "num_key_value_heads": 4,
        "head_dim": 256,
        "tie_word_embeddings": True,
        "sliding_window": 4096,
        "final_logit_softcapping": 30,
        "attn_logit_softcapping": 50,
    },
)


GEMMA3_TEXT = Family(
    types=("gemma3_text",),
    read=read_gemma3,
    writer=Writer(write_gemma3, "Gemma3ForCausalLM", needs_whole_heads=True),
    gguf=Gguf(("gemma3",)),
    defaults={
        "vocab_size": 262_208,
        "hidden_size": 2304,
        "num_hidden_layers": 26,
        "max_position_embeddings": 131_072,
        "intermediate_size": 9216,
        "num_attention_heads": 8,
        "num_key_value_heads": 4,
        "head_dim": 256,
        "tie_word_embeddings": True,
        "sliding_window": 4096,
        "rope_theta": 1_000_000,
        "rope_local_base_freq": 10_000,
    },
)


GEMMA3 = Wrapper(
    types=("gemma3",),
    text=GEMMA3_TEXT,
    tower=towers.gemma3,
    defaults={
        "tie_word_embeddings": True,
        "vision_config": {
            "hidden_size": 768,
            "intermediate_size": 3072,
            "num_hidden_layers": 12,
            "image_size": 224,
            "patch_size": 16,
            "vision_use_head": True,
        },
    },
)


VAULTGEMMA = Family(
    types=("vaultgemma",),
    read=read_vaultgemma,
    defaults=GEMMA2.defaults,
)
