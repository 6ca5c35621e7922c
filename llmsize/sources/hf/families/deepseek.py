"""DeepSeek V2 to V4, and the families that took up its latent attention."""

from collections.abc import Sequence
from functools import cache

from llmsize.sources.hf.builders import (
    IS_RECURRENT,
    Architecture,
    choose,
    latent_attention,
    mlp,
    moe,
    moe_with_shared_experts,
    sparse_layers,
    stack,
    with_shared_experts,
)
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.rope import rope_from, rope_section
from llmsize.specs.attention import CompressedAttention, Indexer
from llmsize.specs.model import AnyPart
from llmsize.specs.part import ExtraWeight
from llmsize.specs.recurrent import Kda
from llmsize.specs.rope import Rope

_SPARSE, _HEAVY = "compressed_sparse_attention", "heavily_compressed_attention"
_V4_LAYER_TYPES = {0: "sliding_attention", 4: _SPARSE, 128: _HEAVY}


def deepseek_v2(config: Config) -> Architecture:
    feedforward = _feedforward(config, bias=config.flag("mlp_bias"))
    return Architecture(stack(config, latent_attention(config), feedforward))


def deepseek_v3(config: Config) -> Architecture:
    return Architecture(
        stack(config, latent_attention(config), _feedforward(config)), mtp_like_layer=-1
    )


def deepseek_v32(config: Config) -> Architecture:
    return _with_indexers(config, [True] * config.layers)


def glm_moe_dsa(config: Config) -> Architecture:
    meanings = {"full": True, "F": True, "shared": False, "S": False}
    indexed = config.per_layer("indexer_types", meanings)
    if not (indexed := indexed or config.per_layer("index_topk_pattern", meanings)):
        period, offset = (
            config.count("index_topk_freq") or 1,
            config.count("index_skip_topk_offset"),
        )
        indexed = [max(layer - offset + 1, 0) % period == 0 for layer in range(config.layers)]
    return _with_indexers(config, indexed)


def _with_indexers(config: Config, indexed: Sequence[bool]) -> Architecture:
    borrowing = latent_attention(config, top_k=config.size("index_topk"))
    mixers = choose(indexed, borrowing.replace(indexer=_indexer(config)), borrowing)
    last_indexed = max((layer for layer, has in enumerate(indexed) if has), default=None)
    return Architecture(stack(config, mixers, _feedforward(config)), mtp_like_layer=last_indexed)


def minicpm3(config: Config) -> Architecture:
    feedforward = mlp(config, bias=config.flag("mlp_bias"))
    return Architecture(stack(config, latent_attention(config), feedforward))


def kimi_linear(config: Config) -> Architecture:
    linear = config.section("linear_attn_config")
    kda = Kda(
        heads=linear.optional_size("num_heads") or config.size("linear_num_heads"),
        head_dim=linear.optional_size("head_dim") or config.size("linear_head_dim"),
        kernel=linear.optional_size("short_conv_kernel_size")
        or config.size("linear_conv_kernel_dim"),
    )
    full = linear.indices("full_attn_layers") or range(5, config.layers + 1, 4)  # Counted from 1.
    recurrent = config.per_layer("layer_types", IS_RECURRENT) or [
        layer + 1 not in full for layer in range(config.layers)
    ]
    mixers = choose(recurrent, kda, latent_attention(config, rope=None))
    return Architecture(stack(config, mixers, _feedforward(config)))


def deepseek_v4(config: Config) -> Architecture:
    # Hyper-connections widen the residual to several streams, and learn how each part mixes them.
    streams = config.size("hc_mult")
    mixing = _stream_mixing(config, outputs=(2 + streams) * streams, scales=3)
    rates = config.section("compress_rates", {_SPARSE: 4, _HEAVY: 128})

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
            indexer=_indexer(config) if sparse else None,
            rope=_v4_rope(config, pooled),
            extra_weights=mixing,
        )

    routed = moe(config, shared_bias=config.flag("mlp_bias"), extra_weights=mixing)
    experts = with_shared_experts(routed)
    layers = stack(config, [attention(kind) for kind in _v4_layer_types(config)], experts)
    return Architecture(layers, extra_weights=_stream_mixing(config, outputs=streams, scales=1))


def _v4_layer_types(config: Config) -> list[str]:
    """The published lists run on past the last layer, for draft layers of several kinds."""
    key = "layer_types" if config.raw("layer_types") else "compress_ratios"
    listed = config.schedule(
        key, _V4_LAYER_TYPES | {kind: kind for kind in _V4_LAYER_TYPES.values()}
    )
    if not listed:
        return [_SPARSE if layer > 2 and layer % 2 else _HEAVY for layer in range(config.layers)]
    if len(listed) < config.layers:
        message = f"has {len(listed)} entries for {config.layers} layers; give one for each"
        raise config.error(key, message, "layer-list")
    return listed[: config.layers]


def _v4_rope(config: Config, pooled: bool) -> Rope:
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


def _stream_mixing(config: Config, outputs: int, scales: int) -> tuple[ExtraWeight, ...]:
    return (
        ExtraWeight(name="stream_mix", shape=(outputs, f"{config.size('hc_mult')} x hidden_size")),
        ExtraWeight(name="stream_mix_bias", shape=(outputs,)),
        ExtraWeight(name="stream_mix_scale", shape=(scales,)),
    )


def _indexer(config: Config) -> Indexer:
    return Indexer(heads=config.size("index_n_heads"), head_dim=config.size("index_head_dim"))


def _feedforward(config: Config, bias: bool = False) -> list[AnyPart]:
    if config.count("moe_layer_freq") > 1:
        raise config.unsupported("moe_layer_freq", "a period other than 1")
    dense, sparse = mlp(config, bias=bias), sparse_layers(config)
    if not any(sparse):
        return [dense] * config.layers
    return choose(sparse, moe_with_shared_experts(config, shared_bias=bias), dense)
