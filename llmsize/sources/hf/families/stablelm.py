"""StableLM."""

from llmsize.sources.hf.builders import Architecture, grouped_attention, mlp, stack
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf, has
from llmsize.sources.hf.rope import read_rope


def read_stablelm(config: Config) -> Architecture:
    attention = grouped_attention(
        config,
        head_dim=None,
        bias=config.flag("use_qkv_bias") and "qkv",
        qk_norm="per_head" if config.flag("qk_layernorm") else None,
        rope=read_rope(config, partial=True),
    )
    parallel = config.flag("use_parallel_residual")
    feedforward = mlp(config, parallel=parallel, norms="none" if parallel else "before")
    return Architecture(stack(config, attention, feedforward), norm="layer")


STABLELM = Family(
    types=("stablelm",),
    read=read_stablelm,
    gguf=Gguf(
        ("stablelm",),
        {
            "use_qkv_bias": has("attn_q.bias"),
            "qk_layernorm": has("attn_q_norm"),
            "use_parallel_residual": lambda file: not file.has("ffn_norm"),
        },
    ),
    defaults={
        "vocab_size": 50_304,
        "hidden_size": 2560,
        "num_hidden_layers": 32,
        "max_position_embeddings": 4096,
        "intermediate_size": 6912,
        "num_attention_heads": 32,
        "num_key_value_heads": 32,
        "partial_rotary_factor": 0.25,
    },
)
