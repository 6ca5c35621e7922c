"""GPT-J and GPT-NeoX: RoPE on part of each head, and the MLP beside attention."""

from llmsize.sources.hf.builders import Architecture, mlp, multi_head_attention, plain_mlp, stack
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf
from llmsize.sources.hf.rope import read_rope
from llmsize.specs.rope import Rope


def read_gptj(config: Config) -> Architecture:
    rope = Rope(base=10_000, dims=config.optional_size("rotary_dim"))
    beside = plain_mlp(config, "n_inner", bias=True, parallel=True, norms="none")
    layers = stack(config, multi_head_attention(config, rope=rope), beside)
    return Architecture(layers, norm="layer", head_bias=True)


def read_gpt_neox(config: Config) -> Architecture:
    rope = read_rope(config, partial=True)
    bias, parallel = config.flag("attention_bias"), config.flag("use_parallel_residual")
    attention = multi_head_attention(config, bias=bias, fused=True, rope=rope)
    feedforward = mlp(config, gated=False, bias=True, parallel=parallel)
    return Architecture(stack(config, attention, feedforward), norm="layer")


GPTJ = Family(
    types=("gptj",),
    read=read_gptj,
    defaults={
        "vocab_size": 50_400,
        "hidden_size": 4096,
        "num_hidden_layers": 28,
        "max_position_embeddings": 2048,
        "num_attention_heads": 16,
        "rotary_dim": 64,
    },
)


GPT_NEOX = Family(
    types=("gpt_neox",),
    read=read_gpt_neox,
    aliases={"rope_theta": ("rotary_emb_base",), "partial_rotary_factor": ("rotary_pct",)},
    gguf=Gguf(("gptneox",), {"use_parallel_residual": "use_parallel_residual"}),
    defaults={
        "vocab_size": 50_432,
        "hidden_size": 6144,
        "num_hidden_layers": 44,
        "max_position_embeddings": 2048,
        "num_attention_heads": 64,
        "intermediate_size": 24_576,
        "use_parallel_residual": True,
        "attention_bias": True,
        "partial_rotary_factor": 0.25,
    },
)
