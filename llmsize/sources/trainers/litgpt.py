"""LitGPT's model_config.yaml, as litgpt/model.py builds it (commit 2685705)."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from llmsize.errors import quoted
from llmsize.sources.hf.builders import IS_SET, Architecture, choose, stack, with_shared_experts
from llmsize.sources.hf.config import Config
from llmsize.sources.trainers.shape import ShapeFormat, StatedShape, unreadable_form
from llmsize.specs.attention import Attention, LatentAttention
from llmsize.specs.expand import validated
from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import AnyPart, NormKind
from llmsize.specs.part import Norms
from llmsize.specs.rope import Rope

_MARKS = frozenset({"n_layer", "n_embd", "block_size"})
# nanoGPT's arguments have the same sizes, and build another model.
_OWN_KEYS = {
    *("padded_vocab_size", "padding_multiple", "n_query_groups", "rotary_percentage", "hf_config"),
    *("mlp_class_name", "norm_class_name", "_mlp_class", "_norm_class", "parallel_residual"),
}
_ALIASES = {
    "hidden_size": ("n_embd",),
    "num_hidden_layers": ("n_layer",),
    "num_attention_heads": ("n_head",),
    "num_key_value_heads": ("n_query_groups",),
    "head_dim": ("head_size",),
    "max_position_embeddings": ("block_size",),
    "num_experts_per_tok": ("n_expert_per_token",),
    "rope_theta": ("rope_base",),
    "mlp_class_name": ("_mlp_class",),
    "norm_class_name": ("_norm_class",),
}
_DEFAULTS = {
    "num_attention_heads": 32,
    "max_position_embeddings": 4096,
    "vocab_size": 50_254,
    "padding_multiple": 512,
    "rotary_percentage": 0.25,
    "norm_class_name": "LayerNorm",
    "mlp_class_name": "GptNeoxMLP",
    **dict.fromkeys(("bias", "parallel_residual", "norm_1", "norm_2"), True),
}
_NORMS: Mapping[tuple[bool, bool], Norms] = {
    (True, False): "before",
    (False, True): "after",
    (True, True): "both",
    (False, False): "none",
}
_MLPS = ("gptneoxmlp", "llamamlp", "gemmamlp", "llamamoe")


def _recognises(data: Mapping[str, Any]) -> bool:
    """A checkpoint's file, or a pretraining recipe, which has the same under `model_config`."""
    shape = data.get("model_config") or data
    if not isinstance(shape, Mapping) or "model_type" in data:
        return False
    return shape.keys() >= {"n_layer", "n_embd"} and bool(shape.keys() & _OWN_KEYS)


def _read(data: Mapping[str, Any]) -> StatedShape:
    config = Config(data, _DEFAULTS, aliases=_ALIASES)
    if data.get("model_config"):
        config = config.section("model_config", _DEFAULTS)
    architecture = Architecture(
        stack(config, _mixers(config), _feedforward(config)),
        norm=_norm_kind(config),
        head_bias=config.flag("lm_head_bias"),
        logit_softcap=config.number("final_logit_softcapping"),
        notes=("LitGPT's head is a matrix of its own, even where the original model ties it.",),
    )
    padded, multiple = config.optional_size("padded_vocab_size"), config.size("padding_multiple")
    settings: dict[str, Any] = {"context": config.tokens("max_position_embeddings")}
    if padded:  # It is used as it stands, whatever the multiple.
        settings["vocab_size"] = padded
    if name := config.raw("name"):
        settings["name"] = str(name)
    config.defaulted_sizes.pop("padding_multiple", None)
    return StatedShape(
        config, architecture, padded or config.size("vocab_size"), multiple, settings
    )


def _norm_kind(config: Config) -> NormKind:
    """LitGPT tells Gemma's and OLMo's norms by the model's name."""
    name = str(config.raw("name") or config.section("hf_config").raw("name"))
    match config.text("norm_class_name"):
        case "rmsnorm":
            return "centered_rms" if "Gemma" in name else "rms"
        case "layernorm":
            return "plain" if "OLMo" in name else "layer"
    other = f"a LitGPT model with {quoted(config.raw('norm_class_name'))}"
    raise unreadable_form(config, "norm_class_name", other)


def _mixers(config: Config) -> list[AnyPart]:
    norms = _NORMS[config.flag("norm_1"), config.flag("post_attention_norm")]
    if config.raw("latent_attention"):
        return [_latent_attention(config, norms)] * config.layers
    qk_norm = "full" if config.text("norm_qk_type") == "olmo2" else "head"
    full = Attention(
        heads=config.size("num_attention_heads"),
        kv_heads=config.optional_size("num_key_value_heads"),
        head_dim=config.optional_size("head_dim"),
        bias=config.flag("bias") or (config.flag("attn_bias") and "qkv"),
        qk_norm=qk_norm if config.flag("norm_qk") else None,
        softcap=config.number("attention_logit_softcapping"),
        fused=True,
        norms=norms,
    )
    window, local_base = config.tokens("sliding_window_size"), config.number("rope_local_base_freq")

    @cache
    def attention(has_window: bool, has_local_base: bool) -> Attention:
        rope = _rope(config, local_base if has_local_base else None)
        return full.replace(window=window if has_window else None, rope=rope)

    every_layer = [True] * config.layers
    windows = config.per_layer("sliding_window_indices", IS_SET) or every_layer
    return list(map(attention, windows, config.per_layer("rope_indices", IS_SET) or every_layer))


def _latent_attention(config: Config, norms: Norms) -> LatentAttention:
    if config.flag("bias") or config.flag("attn_bias"):
        raise unreadable_form(config, "latent_attention", "latent attention with LitGPT's biases")
    sizes, rope = config.section("latent_attention"), _rope(config, None)
    return LatentAttention(
        heads=config.size("num_attention_heads"),
        q_rank=sizes.size("q_lora_rank"),
        kv_rank=sizes.size("kv_lora_rank"),
        nope_dim=sizes.count("qk_nope_head_dim"),
        rope_dim=sizes.size("qk_rope_head_dim"),
        v_dim=sizes.size("v_head_dim"),
        norms=norms,
        rope=rope and rope.replace(fraction=1),
    )


def _rope(config: Config, local_base: float | None) -> Rope | None:
    if config.raw("rotary_percentage") == 0:
        return None
    if not config.states("rope_theta"):
        config.defaulted_bases["rope_theta"] = 10_000
    fields: dict[str, Any] = {
        "base": local_base or config.number("rope_theta") or 10_000,
        "fraction": config.number("rotary_percentage") or 1,
        "scaling": None if local_base else _scaling(config),
    }
    return validated(Rope, fields, config.path)


def _scaling(config: Config) -> dict[str, Any] | None:
    """`rope_adjustments` names no type, so the type is told by the keys that it has."""
    given = config.section("rope_adjustments")
    forms = {"llama3": ("low_freq_factor", "high_freq_factor"), "yarn": ("beta_fast", "beta_slow")}
    for kind, keys in forms.items():
        if any(map(given.has, keys)):
            scaling = {"type": kind, "original_context": given.size("original_max_seq_len")}
            return scaling | {key: given.number(key) for key in ("factor", *keys)}
    factor = (given.number("factor") or 1) * (config.number("rope_condense_ratio") or 1)
    return {"type": "linear", "factor": factor} if factor != 1 else None


def _feedforward(config: Config) -> list[AnyPart]:
    if (kind := config.text("mlp_class_name")) not in _MLPS:
        other = f"a LitGPT model with {quoted(config.raw('mlp_class_name'))}"
        raise unreadable_form(config, "mlp_class_name", other)
    has_own_norm = config.flag("norm_2") and not config.flag("shared_attention_norm")
    dense = Mlp(
        width=config.optional_size("intermediate_size") or 4 * config.hidden_size,
        gated=kind != "gptneoxmlp",
        bias=config.flag("bias"),
        parallel=config.flag("parallel_residual"),
        norms=_NORMS[has_own_norm, config.flag("post_mlp_norm")],
    )
    if kind != "llamamoe":
        return [dense] * config.layers
    routed = Moe.in_place_of(
        dense,
        experts=config.size("n_expert"),
        top_k=config.size("num_experts_per_tok"),
        width=config.optional_size("moe_intermediate_size") or dense.inner_size(config.hidden_size),
    )
    experts = with_shared_experts(routed, config.count("n_shared_expert"))
    first_sparse = config.count("first_k_dense_replace")
    is_sparse = (layer >= first_sparse for layer in range(config.layers))
    return choose(is_sparse, experts.replace(shared_bias=dense.bias), dense)


LITGPT = ShapeFormat("LitGPT config", _MARKS, _recognises, _read)
