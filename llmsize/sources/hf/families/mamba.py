"""Mamba 1 and 2, and the mixers that the hybrids take from them."""

from typing import Any

from llmsize.sources.hf.builders import Architecture, stack
from llmsize.sources.hf.config import Aliases, Config
from llmsize.sources.hf.family import Family, Writer
from llmsize.sources.hf.gguf_keys import Converted, Gguf, GgufKeys, has
from llmsize.sources.hf.writers import Keys, first, state_space_keys
from llmsize.specs.model import Model
from llmsize.specs.recurrent import Mamba, Mamba2

# The hybrids' names for these keys are the ones that importers ask for.
MAMBA_ALIASES: Aliases = {
    "mamba_d_state": ("state_size",),
    "mamba_d_conv": ("conv_kernel",),
    "mamba_conv_bias": ("use_conv_bias",),
    "mamba_expand": ("expand",),
    "mamba_dt_rank": ("time_step_rank",),
    "mamba_n_groups": ("n_groups",),
}


def read_mamba(config: Config) -> Architecture:
    # Falcon-Mamba's `expand` is not the width that it builds, so a stated width comes first.
    width = config.optional_size("intermediate_size")
    mixer = mamba_mixer(config, width, bias=config.flag("use_bias"))
    return Architecture(stack(config, mixer))


def read_mamba2(config: Config) -> Architecture:
    if config.has("num_heads") and config.has("head_dim") and not config.has("mamba_expand"):
        heads, head_dim = config.size("num_heads"), config.size("head_dim")
    else:
        width = config.size("mamba_expand") * config.hidden_size
        heads, head_dim = _heads_of(config, width, "num_heads", "head_dim")
    return Architecture(
        stack(config, mamba2_mixer(config, heads, head_dim, bias=config.flag("use_bias")))
    )


def mamba_mixer(config: Config, width: int | None, **traits: Any) -> Mamba:
    return Mamba(
        state=config.size("mamba_d_state"),
        width=width,
        expand=2 if width else config.size("mamba_expand"),
        kernel=config.size("mamba_d_conv"),
        dt_rank=_size_unless_auto(config, "mamba_dt_rank"),
        conv_bias=config.flag("mamba_conv_bias"),
        **traits,
    )


def mamba2_mixer(config: Config, heads: int, head_dim: int, **traits: Any) -> Mamba2:
    return Mamba2(
        heads=heads,
        head_dim=head_dim,
        state=config.size("mamba_d_state"),
        groups=config.size("mamba_n_groups"),
        kernel=config.size("mamba_d_conv"),
        conv_bias=config.flag("mamba_conv_bias"),
        **traits,
    )


def expanded_mamba2_mixer(config: Config, width: int | None = None, **traits: Any) -> Mamba2:
    width = width or config.size("mamba_expand") * config.hidden_size
    heads, head_dim = _heads_of(config, width, "mamba_n_heads", "mamba_d_head")
    return mamba2_mixer(
        config, heads, head_dim, **{"bias": config.flag("mamba_proj_bias")} | traits
    )


def _heads_of(config: Config, width: int, heads_key: str, size_key: str) -> tuple[int, int]:
    """The heads fill the mixer's width, so a file that gives their number or size gives both."""
    if config.has(heads_key) and not config.has(size_key):
        head_dim = None
    else:
        head_dim = _size_unless_auto(config, size_key)
    if head_dim and not config.has(heads_key):
        heads = max(1, width // head_dim)
    else:
        heads = config.size(heads_key)
    head_dim = head_dim or max(1, width // heads)
    if heads * head_dim != width:
        message = f"{heads} heads of {head_dim} are not the mixer's {width} channels; change one"
        raise config.error(heads_key, message, "head-size")
    return heads, head_dim


def _size_unless_auto(config: Config, key: str) -> int | None:
    return None if config.raw(key) == "auto" else config.optional_size(key)


def write_mamba(model: Model) -> Keys:
    return mamba_keys(model) | {"use_bias": first(model, Mamba).bias}


def mamba_keys(model: Model) -> Keys:
    """transformers takes the width from a whole `expand`, and from nothing else."""
    mixer = first(model, Mamba)
    expand = mixer.width // model.hidden_size if mixer.width else int(mixer.expand)
    sizes = {"mamba_expand": expand, "mamba_dt_rank": mixer.dt_rank or "auto"}
    return state_space_keys(mixer) | sizes


def gguf_head_size(file: Converted) -> int:
    return file.settings.size("ssm.inner_size") // file.settings.size("ssm.time_step_rank")


def _expansion(file: Converted) -> int:
    return file.settings.size("ssm.inner_size") // file.settings.size("embedding_length")


MAMBA_GGUF_KEYS: GgufKeys = {
    "mamba_d_state": "ssm.state_size",
    "mamba_d_conv": "ssm.conv_kernel",
    "mamba_dt_rank": "ssm.time_step_rank",
    "mamba_expand": _expansion,
    "mamba_conv_bias": has("ssm_conv1d.bias"),
    **dict.fromkeys(("use_bias", "mamba_proj_bias"), has("ssm_in.bias")),
}
# Mamba 2 has no step rank, so its files keep the number of heads under that name.
MAMBA2_GGUF_KEYS: GgufKeys = {
    **MAMBA_GGUF_KEYS,
    "mamba_n_groups": "ssm.group_count",
    **dict.fromkeys(("num_heads", "mamba_n_heads", "mamba_num_heads"), "ssm.time_step_rank"),
    **dict.fromkeys(("mamba_d_head", "mamba_head_dim"), gguf_head_size),
}
# With no attention there is no longest context, and the converter makes one up.
_NO_LIMIT: GgufKeys = {"max_position_embeddings": None}
_MAMBA1_KEYS: GgufKeys = {**MAMBA_GGUF_KEYS, **_NO_LIMIT, "intermediate_size": "ssm.inner_size"}


MAMBA = Family(
    types=("mamba",),
    read=read_mamba,
    writer=Writer(write_mamba, "MambaForCausalLM"),
    aliases=MAMBA_ALIASES,
    gguf=Gguf(("mamba",), _MAMBA1_KEYS),
    defaults={
        "vocab_size": 50_280,
        "hidden_size": 768,
        "num_hidden_layers": 32,
        "mamba_d_state": 16,
        "mamba_expand": 2,
        "mamba_d_conv": 4,
        "mamba_conv_bias": True,
        "tie_word_embeddings": True,
    },
)


FALCON_MAMBA = Family(
    types=("falcon_mamba",),
    read=read_mamba,
    aliases=MAMBA_ALIASES,
    gguf=Gguf(
        ("mamba",),
        _MAMBA1_KEYS,
        when=lambda file: file.settings.flag("ssm.dt_b_c_rms"),
    ),
    defaults=MAMBA.defaults,
)


MAMBA2 = Family(
    types=("mamba2",),
    read=read_mamba2,
    ignores=("mamba_dt_rank",),
    aliases=MAMBA_ALIASES,
    gguf=Gguf(("mamba2",), {**MAMBA2_GGUF_KEYS, **_NO_LIMIT, "head_dim": gguf_head_size}),
    defaults={
        "vocab_size": 32_768,
        "hidden_size": 4096,
        "num_hidden_layers": 64,
        "mamba_expand": 2,
        "head_dim": 64,
        "mamba_d_state": 128,
        "mamba_d_conv": 4,
        "mamba_n_groups": 8,
        "mamba_conv_bias": True,
    },
)
