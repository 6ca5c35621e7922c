"""Jamba: Mamba 1 with attention and experts, each at its own period."""

from collections.abc import Sequence

from llmsize.sources.hf.builders import (
    Architecture,
    choose,
    grouped_attention,
    mlp,
    moe,
    stack,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.mamba import MAMBA_GGUF_KEYS, mamba_keys, mamba_mixer
from llmsize.sources.hf.family import Family, Writer
from llmsize.sources.hf.gguf_keys import Converted, Gguf, GgufKeys
from llmsize.sources.hf.writers import (
    Keys,
    each_layer,
    find,
    first,
    head_keys,
    mlp_keys,
    moe_keys,
)
from llmsize.specs.attention import Attention
from llmsize.specs.feedforward import Moe
from llmsize.specs.model import AnyPart, Model
from llmsize.specs.recurrent import Mamba


def read_jamba(config: Config) -> Architecture:
    def periodic(prefix: str) -> list[bool]:
        period, offset = config.size(f"{prefix}_period"), config.count(f"{prefix}_offset")
        return [layer % period == offset for layer in range(config.layers)]

    attention = grouped_attention(config, bias=False, rope=None)
    mixer = mamba_mixer(config, None, bias=config.flag("mamba_proj_bias"), inner_norms=True)
    dense = mlp(config)
    experts = moe(config, "intermediate_size") if config.size("num_experts") > 1 else dense
    mixers = choose(periodic("attn_layer"), attention, mixer)
    return Architecture(stack(config, mixers, choose(periodic("expert_layer"), experts, dense)))


def write_jamba(model: Model) -> Keys:
    keys = head_keys(model, first(model, Attention)) | mamba_keys(model) | mlp_keys(model)
    keys |= _period_keys("attn_layer", each_layer(model, Attention))
    keys["mamba_proj_bias"] = first(model, Mamba).bias
    if not find(model, Moe):
        return keys | {"num_experts": 1, "num_experts_per_tok": 1}
    keys |= _period_keys("expert_layer", each_layer(model, Moe))
    return keys | moe_keys(model, "intermediate_size")


def _period_keys(prefix: str, parts: Sequence[AnyPart | None]) -> Keys:
    offset, *later = (layer for layer, part in enumerate(parts) if part)
    period = later[0] - offset if later else len(parts)
    return {f"{prefix}_offset": offset, f"{prefix}_period": period}


def _gguf_period(prefix: str, tensor: str) -> GgufKeys:
    """The file has the layers themselves, and a config only their rhythm."""

    def first_two(file: Converted) -> list[int]:
        return [layer for layer, is_there in enumerate(file.layers_with(tensor)) if is_there][:2]

    def period(file: Converted) -> int:
        layers = first_two(file)
        return layers[1] - layers[0] if len(layers) == 2 else file.layers

    return {
        f"{prefix}_offset": lambda file: min(first_two(file), default=file.layers),
        f"{prefix}_period": period,
    }


_GGUF_KEYS: GgufKeys = {
    **MAMBA_GGUF_KEYS,
    **_gguf_period("attn_layer", "attn_output"),
    **_gguf_period("expert_layer", "ffn_gate_inp"),
}


JAMBA = Family(
    types=("jamba",),
    read=read_jamba,
    writer=Writer(write_jamba, "JambaForCausalLM"),
    gguf=Gguf(("jamba",), _GGUF_KEYS),
    defaults={
        "vocab_size": 65_536,
        "hidden_size": 4096,
        "num_hidden_layers": 32,
        "max_position_embeddings": 262_144,
        "intermediate_size": 14_336,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "num_experts_per_tok": 2,
        "num_experts": 16,
        "expert_layer_period": 2,
        "expert_layer_offset": 1,
        "attn_layer_period": 8,
        "attn_layer_offset": 4,
        "mamba_d_state": 16,
        "mamba_d_conv": 4,
        "mamba_expand": 2,
        "mamba_conv_bias": True,
    },
)
