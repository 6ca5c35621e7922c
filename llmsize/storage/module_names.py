"""What checkpoints call each weight. Ignore lists and LoRA targets are written in these names."""

from collections.abc import Mapping
from itertools import product

from llmsize.inventory.records import Weight
from llmsize.inventory.roles import Role

_Names = Mapping[str, tuple[str, ...]]

_FEED_FORWARD = ("mlp", "feed_forward", "block_sparse_moe", "ffn", "mixer")
_ATTENTION = ("self_attn", "attn", "attention", "self_attention", "mixer")

# The module that holds a part.
_CONTAINERS: _Names = {
    "attention": _ATTENTION,
    "mla": _ATTENTION,
    "compressed_attention": _ATTENTION,
    "mlp": _FEED_FORWARD,
    "moe": _FEED_FORWARD,
    "mamba": ("mixer", "mamba"),
    "mamba2": ("mixer", "mamba"),
    "deltanet": ("linear_attn",),
    "kda": ("self_attn",),
    "conv": ("conv",),
}
_WITHIN_MOE: _Names = {
    "experts": ("experts.0", "experts", "switch_mlp"),
    "shared_experts": ("shared_experts", "shared_expert", "shared_mlp"),
}
# By role; the first name is the usual one.
_LEAVES: Mapping[Role, tuple[str, ...]] = {
    Role.Q: ("q_proj",),
    Role.Q_GATE: ("gate_proj", "g_proj"),
    Role.HEAD_GATE: ("g_proj",),
    Role.K: ("k_proj",),
    Role.V: ("v_proj",),
    Role.ATTENTION_OUT: ("o_proj", "out_proj", "dense", "c_proj"),
    Role.QKV: ("qkv_proj", "query_key_value", "c_attn", "Wqkv", "in_proj_qkv"),
    Role.Q_DOWN: ("q_a_proj",),
    Role.Q_UP: ("q_b_proj",),
    Role.KV_DOWN: ("kv_a_proj_with_mqa", "kv_proj"),
    Role.KV_UP: ("kv_b_proj", "embed_q", "unembed_out"),  # MLX holds it in two halves.
    Role.O_DOWN: ("o_a_proj",),
    Role.INDEX_Q: ("indexer.wq_b", "indexer.index_qk_proj", "index_q_proj"),
    Role.INDEX_K: ("indexer.wk", "indexer.index_qk_proj", "index_k_proj"),
    Role.INDEX_MIX: ("indexer.weights_proj", "indexers_proj"),
    Role.INDEX_POOL_GATE: ("indexer.index_kpool_compress_gate",),
    Role.GATE: ("gate_proj", "w1"),
    Role.UP: ("up_proj", "w3", "fc1", "c_fc", "fc_in", "dense_h_to_4h"),
    Role.DOWN: ("down_proj", "w2", "fc2", "c_proj", "fc_out", "dense_4h_to_h"),
    Role.GATE_UP: ("gate_up_proj", "input_linear"),
    Role.ROUTER: ("gate", "router"),
    Role.SHARED_GATE: ("shared_expert_gate",),
    Role.LATENT_DOWN: ("fc1_latent_proj",),
    Role.LATENT_UP: ("fc2_latent_proj",),
    Role.IN: ("in_proj",),
    Role.OUT: ("out_proj", "o_proj"),
    Role.SELECT: ("x_proj",),
    Role.STEP: ("dt_proj", "in_proj_a"),
    Role.BETA: ("in_proj_b", "b_proj"),
    Role.Z: ("in_proj_z", "g_proj"),
    Role.QKVZ: ("in_proj_qkvz",),
    Role.BA: ("in_proj_ba",),
    Role.STEP_DOWN: ("f_a_proj",),
    Role.STEP_UP: ("f_b_proj",),
    Role.Z_DOWN: ("g_a_proj",),
    Role.Z_UP: ("g_b_proj",),
    Role.LAYER_TABLE: ("embed_tokens_per_layer",),
    Role.LAYER_INPUT: ("per_layer_model_projection",),
    Role.LAYER_GATE: ("per_layer_input_gate",),
    Role.LAYER_OUTPUT: ("per_layer_projection",),
    Role.MTP_JOIN: ("eh_proj", "fc"),
    Role.EMBEDDING: ("embed_tokens", "embeddings", "wte", "word_embeddings", "embed_in"),
    Role.POSITIONS: ("wpe", "embed_positions"),
    Role.HEAD: ("lm_head", "head", "embed_out", "score"),
}
_ROOTS = ("model.", "model.language_model.", "language_model.model.", "backbone.")
_OUTER_ROOTS = (*_ROOTS, "language_model.", "transformer.")


def leaf_names(weight: Weight) -> tuple[str, ...]:
    """The last part of the name of the module that holds this weight."""
    return _LEAVES.get(weight.fused_into or weight.role, (weight.name,))


def names_in_layer(weight: Weight, part_key: str, beside_mlp: bool, mentioned: str) -> list[str]:
    """The names that the weight may have within its layer, such as `self_attn.q_proj`.

    An unusual name counts only if it is `mentioned`: a pattern for `mlp.up_proj` must not catch
    the experts because some other checkpoint calls them `switch_mlp`.
    """

    def likely(names: tuple[str, ...]) -> list[str]:
        return [*names[:1], *(name for name in names[1:] if name in mentioned)]

    containers = likely(_CONTAINERS.get(part_key, ("",)))
    if part_key == "moe" and beside_mlp:  # The name `mlp` is taken.
        containers = ["", "moe"]
    inner = likely(_WITHIN_MOE.get(weight.component, ("",)))
    paths = product(containers, inner, likely(leaf_names(weight)))
    return [".".join(filter(None, path)) for path in paths]


def full_names(names: list[str], layer: int | None, layers: int) -> list[str]:
    """Those names from the root. MTP layers go on counting, or start again under `mtp`."""
    if layer is None:
        return [root + name for root in _OUTER_ROOTS for name in names]
    prefixes = [*(f"{root}layers.{layer}." for root in _ROOTS), f"transformer.h.{layer}."]
    if layer >= layers:
        prefixes += [f"mtp.layers.{layer - layers}.", "mtp."]
    return [prefix + name for prefix in prefixes for name in names]
