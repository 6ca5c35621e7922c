"""DeepSeek V4: compressed attention, and a residual of several streams."""

from functools import cache

from llmsize.sources.hf.builders import Architecture, moe, stack, with_shared_experts
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.deepseek import INDEXER_GGUF_KEYS, read_indexer
from llmsize.sources.hf.family import Family, Writer
from llmsize.sources.hf.gguf_keys import Gguf, GgufKeys
from llmsize.sources.hf.rope import rope_from, rope_section
from llmsize.sources.hf.streams import stream_mixing
from llmsize.sources.hf.writers import (
    Keys,
    MissingPartError,
    each_layer,
    find,
    first,
    indexer_keys,
    moe_keys,
    rope_keys,
)
from llmsize.specs.attention import CompressedAttention
from llmsize.specs.model import Model
from llmsize.specs.rope import Rope

_SPARSE, _HEAVY = "compressed_sparse_attention", "heavily_compressed_attention"
_RATES = {_SPARSE: 4, _HEAVY: 128}
_LAYER_TYPES = {0: "sliding_attention", 4: _SPARSE, 128: _HEAVY}


def read_deepseek_v4(config: Config) -> Architecture:
    streams = config.size("hc_mult")
    mixing = stream_mixing(config, outputs=(2 + streams) * streams, scales=3)
    rates = config.section("compress_rates", _RATES)

    @cache
    def attention(layer_type: str) -> CompressedAttention:
        pooled, sparse = layer_type in (_SPARSE, _HEAVY), layer_type == _SPARSE
        return CompressedAttention(
            heads=config.size("num_attention_heads"),
            head_dim=config.size("head_dim"),
            q_rank=config.size("q_lora_rank"),
            out_groups=config.size("o_groups"),
            out_rank=config.size("o_lora_rank"),
            window=config.size("sliding_window"),
            ratio=rates.size(layer_type) if pooled else None,
            overlap=sparse,
            top_k=config.size("index_topk") if sparse else None,
            indexer=read_indexer(config) if sparse else None,
            rope=_rope(config, pooled),
            extra_weights=mixing,
        )

    routed = moe(config, shared_bias=config.flag("mlp_bias"), extra_weights=mixing)
    experts = with_shared_experts(routed)
    layers = stack(config, [attention(kind) for kind in _layer_types(config)], experts)
    return Architecture(layers, extra_weights=stream_mixing(config, outputs=streams, scales=1))


def _layer_types(config: Config) -> list[str]:
    """The published lists run on past the last layer, for draft layers of several kinds."""
    key = "layer_types" if config.raw("layer_types") else "compress_ratios"
    listed = config.schedule(key, _LAYER_TYPES | {kind: kind for kind in _LAYER_TYPES.values()})
    if not listed:
        return [_SPARSE if layer > 2 and layer % 2 else _HEAVY for layer in range(config.layers)]
    if len(listed) < config.layers:
        message = f"has {len(listed)} entries for {config.layers} layers; give one for each"
        raise config.error(key, message, "layer-list")
    return listed[: config.layers]


def _rope(config: Config, pooled: bool) -> Rope:
    section = rope_section(config)
    if "main" in section.data:
        section = section.section("compress" if pooled else "main")
    else:
        scaling = {key: value for key, value in section.data.items() if key != "rope_theta"}
        section = Config(scaling if pooled else {}, path=section.path)
    base_key = "compress_rope_theta" if pooled else "rope_theta"
    rope = rope_from(config, section, base_key, partial=True)
    if not config.has("partial_rotary_factor") and (
        dims := config.optional_size("qk_rope_head_dim")
    ):
        return rope.replace(fraction=1, dims=dims)
    return rope


def write_deepseek_v4(model: Model) -> Keys:
    local = first(model, CompressedAttention, preferring=lambda part: not part.ratio)
    pooled = first(model, CompressedAttention, preferring=lambda part: part.ratio)
    if not model.settings.extra_weights:
        raise MissingPartError("stream_mix")
    layers = [part for part in each_layer(model, CompressedAttention) if part]
    keys = moe_keys(model) | {
        "hc_mult": model.settings.extra_weights[0].sizes(model.hidden_size)[0],
        "num_attention_heads": local.heads,
        "head_dim": local.head_dim,
        "q_lora_rank": local.q_rank,
        "o_groups": local.out_groups,
        "o_lora_rank": local.out_rank,
        "sliding_window": local.window,
        "layer_types": [_layer_type(part) for part in layers],
        "compress_rates": _RATES | {_layer_type(part): part.ratio for part in layers if part.ratio},
        "rope_parameters": {"main": rope_keys(model, local), "compress": rope_keys(model, pooled)},
    }
    if sparse := find(model, CompressedAttention, lambda part: part.indexer):
        keys |= indexer_keys(sparse.indexer, sparse.top_k)
    return keys


def _layer_type(attention: CompressedAttention) -> str:
    if not attention.ratio:
        return "sliding_attention"
    return _SPARSE if attention.indexer else _HEAVY


_GGUF_KEYS: GgufKeys = {
    **INDEXER_GGUF_KEYS,
    "q_lora_rank": "attention.q_lora_rank",
    "o_groups": "attention.output_group_count",
    "o_lora_rank": "attention.output_lora_rank",
    "compress_ratios": "attention.compress_ratios",
    "compress_rope_theta": "attention.compress_rope_freq_base",
    "rope_theta": "rope.freq_base",
    "hc_mult": "hyper_connection.count",
}


DEEPSEEK_V4 = Family(
    types=("deepseek_v4",),
    read=read_deepseek_v4,
    writer=Writer(write_deepseek_v4, "DeepseekV4ForCausalLM"),
    ignores=("mlp_layer_types",),
    aliases={"num_experts": ("n_routed_experts",)},
    gguf=Gguf(("deepseek4",), _GGUF_KEYS, parameters_per_element={"ffn_gate_tid2eid": 0}),
    defaults={
        "vocab_size": 129_280,
        "hidden_size": 4096,
        "num_hidden_layers": 43,
        "max_position_embeddings": 1_048_576,
        "moe_intermediate_size": 2048,
        "num_attention_heads": 64,
        "head_dim": 512,
        "q_lora_rank": 1024,
        "num_experts_per_tok": 6,
        "num_experts": 256,
        "rope_theta": 10_000,
        "compress_rope_theta": 160_000,
        "hc_mult": 4,
        "sliding_window": 128,
        "o_groups": 8,
        "o_lora_rank": 1024,
        "index_n_heads": 64,
        "index_head_dim": 128,
        "index_topk": 512,
        "partial_rotary_factor": 0.125,
    },
)
