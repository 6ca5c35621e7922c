"""Kolibri: short windows, with a global layer in every five. From 1.1 those share caches."""

from collections.abc import Sequence
from functools import cache, partial

from llmsize.sources.hf.builders import (
    Architecture,
    all_but_every,
    choose,
    grouped_attention,
    mlp,
    moe,
    rope_in_windows_only,
    stack,
    windowed,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.gguf_keys import Gguf
from llmsize.specs.attention import Attention
from llmsize.specs.feedforward import Moe
from llmsize.units import parse_size

_IS_LOCAL = {"sliding_attention": True, "indexed_attention": False}
# For each of the ten global layers, the one whose cache it uses.
_USUAL_SOURCES = (0, 0, 0, 3, 4, 5, 5, 5, 5, 0)
_INDEXER_NOTE = (
    "Its global layers choose positions with no weights or cache of their own. FLOPs and speed "
    "count full attention there, which overstates them in long contexts."
)


def read_kolibri1(config: Config) -> Architecture:
    mixers = rope_in_windows_only(config, _attention(config), all_but_every(config, 5))
    return Architecture(stack(config, mixers, _experts(config)))


def read_kolibri1_1(config: Config) -> Architecture:
    local = config.per_layer("layer_types", _IS_LOCAL) or all_but_every(config, 5)
    base = _attention(config)

    @cache
    def attention(is_local: bool, shared_kv: bool) -> Attention:
        mixer = windowed(config, base) if is_local else base.replace(rope=None)
        return mixer.replace(shared_kv=shared_kv)

    dense = config.indices("mlp_only_layers") or ()
    is_dense = [layer in dense for layer in range(config.layers)]
    network = mlp(config, "mlp_only_intermediate_size", norms="both")
    mixers = list(map(attention, local, _sharing_layers(config, local)))
    layers = stack(config, mixers, choose(is_dense, network, _experts(config)))
    return Architecture(layers, notes=(_INDEXER_NOTE,))


def _sharing_layers(config: Config, local: Sequence[bool]) -> list[bool]:
    key = "kv_source_layers"
    if sources := config.for_each_layer(key, partial(parse_size, minimum=0)):
        return [source != layer for layer, source in enumerate(sources)]
    global_layers = [layer for layer, is_local in enumerate(local) if not is_local]
    if len(global_layers) > len(_USUAL_SOURCES):
        raise config.error(key, "is missing, and has no default for so many layers; add it")
    sharing = {layer for nth, layer in enumerate(global_layers) if _USUAL_SOURCES[nth] != nth}
    return [layer in sharing for layer in range(config.layers)]


def _attention(config: Config) -> Attention:
    return grouped_attention(config, bias=False, qk_norm="head", norms="both")


def _experts(config: Config) -> Moe:
    return moe(config, shared_width=config.count("shared_expert_intermediate_size"), norms="both")


KOLIBRI1 = Family(
    types=("kolibri1",),
    read=read_kolibri1,
    gguf=Gguf(("kolibri1",)),
    defaults={
        "vocab_size": 128_000,
        "hidden_size": 2560,
        "num_hidden_layers": 50,
        "max_position_embeddings": 262_144,
        "num_attention_heads": 48,
        "num_key_value_heads": 4,
        "head_dim": 128,
        "sliding_window": 513,
        "moe_intermediate_size": 512,
        "shared_expert_intermediate_size": 512,
        "num_experts": 384,
        "num_experts_per_tok": 6,
    },
)


KOLIBRI1_1 = Family(
    types=("kolibri1_1",),
    read=read_kolibri1_1,
    ignores=("index_topk",),
    defaults={
        **KOLIBRI1.defaults,
        "mlp_only_layers": [0, 1],
        "mlp_only_intermediate_size": 3584,
    },
)
