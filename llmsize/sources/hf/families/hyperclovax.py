"""HyperCLOVA X: Llama, with a norm after each part too."""

from llmsize.sources.hf.builders import Architecture, grouped_attention, mlp, stack
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.llama import LLAMA
from llmsize.sources.hf.family import Family


def read_hyperclovax(config: Config) -> Architecture:
    norms = "both" if config.flag("use_post_norm") else "before"
    feedforward = mlp(config, bias=config.flag("mlp_bias"), norms=norms)
    return Architecture(stack(config, grouped_attention(config, norms=norms), feedforward))


HYPERCLOVAX = Family(
    types=("hyperclovax",),
    read=read_hyperclovax,
    defaults={**LLAMA.defaults, "use_post_norm": True},
)
