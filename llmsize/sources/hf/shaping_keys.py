"""Keys that shape some family, found unread in the config of another.

A fork often keeps its parent's `model_type` and adds such a key, as Kimi K3 did. Its figures are
then the parent's, and the user must be told.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from llmsize.errors import FieldPath, LlmsizeError
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.registry import EVERY_ALIAS, FAMILIES
from llmsize.specs.attention import AnyAttention, Attention, CompressedAttention, LatentAttention
from llmsize.specs.feedforward import Mlp
from llmsize.specs.model import AnyPart, Block
from llmsize.specs.recurrent import Mamba, Mamba2


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Importers read these, and no record has a default for them. A test keeps the list whole.
_WITHOUT_DEFAULTS = _names("""
    add_bias_linear add_cross_attention add_qkv_bias alibi attention_k_eq_v attention_other_setting
    attention_out_bias attn_config attn_layer_indices attn_res_block_size block_configs block_ff_dim
    compress_rates compress_ratios conv_bias dsa_config enable_moe_block ffn_hidden_size
    full_attn_idxs hybrid_layer_pattern hybrid_override_pattern index_topk_pattern indexer_kv_heads
    indexer_types kv_channels kv_source_layers latent_moe_use_norm layer_rope_theta layer_types
    linear_attn_config lm_head_bias mamba_d_head mamba_dt_rank mamba_proj_bias mamba_rms_norm
    mla_use_output_gate mlp_layer_types moe_latent_size moe_layer_freq moe_layers moe_layers_enum
    multi_query_attention multi_query_group_num n_inner new_decoder_architecture no_rope_layers
    norm_after num_attention_heads_per_layer num_global_key_value_heads num_ln_in_parallel_attn
    num_sliding_attention_heads output_vocab_size partial_rotary_factors per_layer_config
    padded_vocab_size ple_layer_ids prefix_dense_intermediate_size projectors_bias qk_layernorm
    rope_ratio rope_scaling routed_expert_hidden_size sparse_attention_config
    swa_num_key_value_heads use_bias use_cla use_double_wide_mlp use_sliding_window
    word_embed_proj_dim
""")
# Types that we refuse have these, and so may a fork under a known type.
_OF_OTHER_TYPES = _names("""
    attention_output_gate attn_output_gate cross_attention_layers loop_num moe_config
    ngram_vocab_size_ratio num_loops quantization_bit total_ut_steps zero_expert_num
""")
# The importer reads these for every family, or they change no size, or they do nothing alone.
NOT_SHAPING = _names("""
    _remove_final_layer_norm attn_logit_softcapping dtype final_logit_softcapping hidden_act
    hidden_size mamba_ssm_dtype max_position_embeddings max_window_layers model_type no_bias
    num_hidden_layers num_nextn_predict_layers original_max_position_embeddings
    position_embedding_type post_layer_norm qk_norm_type rms_norm_eps rmsnorm rope_scaling_layers
    rope_type sliding_window sliding_window_size text_config tie_word_embeddings
    use_bidirectional_attention version vocab_size
""")
_WITH_DEFAULTS = frozenset(key for family in FAMILIES.values() for key in family.defaults)
SHAPING_KEYS = (_WITH_DEFAULTS | _WITHOUT_DEFAULTS | _OF_OTHER_TYPES) - NOT_SHAPING
_USUAL_NAMES = {name: key for key, names in EVERY_ALIAS.items() for name in names}

# The trait that a key sets where it is read. If the model has that already, nothing is lost.
_TRAITS = {
    "num_attention_heads": "heads",
    "num_key_value_heads": "kv_heads",
    "head_dim": "head_dim",
    "kv_channels": "head_dim",
    "v_head_dim": "v_dim",
    "rotary_dim": "rotary_dims",
    "qk_rope_head_dim": "rotary_dims",
    "partial_rotary_factor": "rotary_share",
    "rope_theta": "base",
    "use_sliding_window": "window",
    "use_mla": "kv_rank",
    "multi_query": "is_multi_query",
    "num_experts": "experts",
    "n_shared_experts": "shared_width",
    **dict.fromkeys(("attention_bias", "qkv_bias", "mlp_bias", "use_bias", "bias"), "bias"),
    **dict.fromkeys(("use_qk_norm", "qk_layernorm"), "qk_norm"),
    **dict.fromkeys(("attention_output_gate", "attn_output_gate"), "gate"),
    **dict.fromkeys(("intermediate_size", "moe_intermediate_size", "ffn_hidden_size"), "width"),
    **dict.fromkeys(("n_inner", "ffn_dim"), "width"),
    **dict.fromkeys(("use_parallel_residual", "parallel_attn"), "parallel"),
}
# A period of one, or a single expert, is no departure from a plain model.
_PLAIN_AT_ONE = ("decoder_sparse_step", "moe_layer_freq", "num_experts", "num_experts_per_tok")
_PLAIN_LAYERS = ("full_attention", "attention", "indexed_attention", "deepseek_sparse_attention")


def unread_shaping_keys(
    config: Config, family: Family, layers: Sequence[Block]
) -> Iterator[FieldPath]:
    """After the family's importer has run. A key that is null, false or 0 asks for nothing."""
    read = _with_aliases((*config.asked, *family.defaults, *family.ignores), config)
    keys = {
        name: key
        for name, value in config.data.items()
        if value and name not in read and (key := shaping_key(name))
    }
    if not keys:
        return
    # Layers that are alike share their parts, and to hash a part is slow.
    parts = {id(part): part for block in layers for part in block}.values()
    # A file may have an older key beside its successor, and then only the successor is read.
    fallbacks = _with_aliases(usual_keys(family.types[0]), config)
    for name, key in keys.items():
        value = config.data[name]
        if name not in fallbacks and not _says_nothing_new(key, value, parts, config):
            yield (*config.path, name)


def shaping_key(name: str) -> str | None:
    """The usual name of a key that shapes some family."""
    key = name if name in SHAPING_KEYS else _USUAL_NAMES.get(name)
    return key if key in SHAPING_KEYS else None


def _with_aliases(keys: Iterable[str], config: Config) -> set[str]:
    return {name for key in keys for name in (key, *config.aliases.get(key, ()))}


@cache
def usual_keys(model_type: str) -> frozenset[str]:
    """Those with a default, and those that it asks of an empty config."""
    family = FAMILIES[model_type]
    empty = Config({}, family.defaults)
    with suppress(LlmsizeError):
        family.read(empty)
    return frozenset({*empty.asked, *family.defaults})


def _says_nothing_new(key: str, value: Any, parts: Iterable[AnyPart], config: Config) -> bool:
    entries = value if isinstance(value, list) else [value]
    if key == "layer_types":
        return all(entry in _PLAIN_LAYERS for entry in entries)
    if key == "padded_vocab_size":
        return bool(value == config.data.get("vocab_size"))
    if key in _PLAIN_AT_ONE and value == 1:
        return True
    if key.startswith("rope_") and not any(getattr(part, "rope", None) for part in parts):
        return True  # Configs of models without RoPE carry its usual settings all the same.
    if key == "rope_scaling" and isinstance(value, Mapping):
        return "factor" not in value
    if key not in _TRAITS:
        return False
    trait = _TRAITS[key]
    # A latent has no KV heads or head size, and configs fill those keys in all sorts of ways.
    has_latent = any(isinstance(part, LatentAttention | CompressedAttention) for part in parts)
    if has_latent and trait in ("kv_heads", "head_dim"):
        return True
    found = [_traits(part, config.hidden_size).get(trait) for part in parts]
    if value is True or trait == "shared_width":
        return any(found)
    return all(entry in found for entry in entries)


def _traits(part: AnyPart, hidden_size: int) -> dict[str, Any]:
    """Its fields, with those that it leaves to a default worked out."""
    traits = dict(part)
    if isinstance(part, Attention):
        traits["kv_heads"], traits["is_multi_query"] = part.kv_head_count, part.kv_head_count == 1
        traits["head_dim"] = part.head_size(hidden_size)
        traits["v_dim"] = part.value_size(hidden_size)
    elif isinstance(part, Mlp | Mamba):
        traits["width"] = part.inner_size(hidden_size)
    elif isinstance(part, Mamba2):
        traits["width"] = part.heads * part.head_dim
    if isinstance(part, AnyAttention) and part.rope:
        head_size = max(1, part.rotatable_size(hidden_size))
        dims = part.rope.rotary_dims(head_size)
        traits |= {"base": part.rope.base, "rotary_dims": dims, "rotary_share": dims / head_size}
    return traits
