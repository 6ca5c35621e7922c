"""What checkpoints call each weight. Ignore lists and LoRA targets are written in these names."""

from collections.abc import Mapping
from itertools import product

from llmsize.inventory.records import Weight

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
_LEAVES: _Names = {
    "q": ("q_proj",),
    "k": ("k_proj",),
    "v": ("v_proj",),
    "o": ("o_proj", "out_proj", "dense", "c_proj"),
    "qkv": ("qkv_proj", "query_key_value", "c_attn", "Wqkv", "in_proj_qkv"),
    "q_down": ("q_a_proj",),
    "q_up": ("q_b_proj",),
    "kv_down": ("kv_a_proj_with_mqa", "kv_proj"),
    "kv_up": ("kv_b_proj", "embed_q", "unembed_out"),  # MLX holds it in two halves.
    "o_down": ("o_a_proj",),
    "index_q": ("indexer.wq_b",),
    "index_k": ("indexer.wk",),
    "index_mix": ("indexer.weights_proj", "indexers_proj"),
    "gate": ("gate_proj", "w1"),
    "up": ("up_proj", "w3", "fc1", "c_fc", "fc_in", "dense_h_to_4h"),
    "down": ("down_proj", "w2", "fc2", "c_proj", "fc_out", "dense_4h_to_h"),
    "gate_up": ("gate_up_proj", "input_linear"),
    "router": ("gate", "router"),
    "shared_gate": ("shared_expert_gate",),
    "latent_down": ("fc1_latent_proj",),
    "latent_up": ("fc2_latent_proj",),
    "in": ("in_proj",),
    "out": ("out_proj", "o_proj"),
    "select": ("x_proj",),
    "step": ("dt_proj", "in_proj_a"),
    "beta": ("in_proj_b", "b_proj"),
    "z": ("in_proj_z",),
    "qkvz": ("in_proj_qkvz",),
    "ba": ("in_proj_ba",),
    "step_down": ("f_a_proj",),
    "step_up": ("f_b_proj",),
    "z_down": ("g_a_proj",),
    "z_up": ("g_b_proj",),
    "layer_table": ("embed_tokens_per_layer",),
    "layer_input": ("per_layer_model_projection",),
    "layer_gate": ("per_layer_input_gate",),
    "layer_output": ("per_layer_projection",),
    "mtp_join": ("eh_proj", "fc"),
    "embedding": ("embed_tokens", "embeddings", "wte", "word_embeddings", "embed_in"),
    "positions": ("wpe", "embed_positions"),
    "head": ("lm_head", "head", "embed_out"),
}
_ROOTS = ("model.", "model.language_model.", "language_model.model.", "backbone.")
_OUTER_ROOTS = (*_ROOTS, "language_model.", "transformer.")


def leaf_names(weight: Weight) -> tuple[str, ...]:
    """The last part of the name of the module that holds this weight."""
    role = weight.fused_into or weight.role
    return _LEAVES.get(role, (role,))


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
