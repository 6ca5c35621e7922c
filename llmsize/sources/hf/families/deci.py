"""Llama-Nemotron: Llama after a search that gives each layer its own sizes, or drops a part."""

from llmsize.sources.hf.builders import Architecture, grouped_attention
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.specs.attention import Attention
from llmsize.specs.feedforward import Mlp
from llmsize.specs.model import Block
from llmsize.units import plural, round_up

_UNREAD_FORMS = ("replace_with_linear", "sparsify", "window_length")


def read_nemotron_nas(config: Config) -> Architecture:
    entries = config.listed("block_configs", lambda entry: entry) or []
    if len(entries) != config.layers:
        message = f"has {len(entries)} entries for {config.layers} layers; give one for each"
        raise config.error("block_configs", message, "layer-list")
    table = Config(
        {str(layer): one for layer, one in enumerate(entries)},
        path=config.field_of("block_configs"),
    )
    attention = grouped_attention(config, kv_heads=None)
    blocks = [_block(config, table.section(layer), attention) for layer in table.data]
    empty = blocks.count(())
    notes = (f"Left out, as they have no parts: {plural(empty, 'layer')}.",) if empty else ()
    return Architecture([block for block in blocks if block], notes=notes)


def _block(config: Config, layer: Config, attention: Attention) -> Block:
    mixer, network = layer.section("attention"), layer.section("ffn")
    for part in (mixer, network):
        for key in _UNREAD_FORMS:
            if part.raw(key):
                raise part.unsupported(key, "this form of a part")
    parts: Block = ()
    if not mixer.flag("no_op"):
        parts += (attention.replace(kv_heads=attention.heads // mixer.size("n_heads_in_group")),)
    if not network.flag("no_op"):
        if multiplier := network.number("ffn_mult"):
            width = round_up(int(2 * multiplier * config.hidden_size / 3), 256)
        else:
            width = network.size("intermediate_size")
        parts += (Mlp(width=width, bias=config.flag("mlp_bias")),)
    return parts


NEMOTRON_NAS = Family(
    types=("nemotron-nas",),
    read=read_nemotron_nas,
    remote_code=True,
    defaults={},
)
