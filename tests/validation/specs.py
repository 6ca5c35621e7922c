"""Small specs: one with each mechanism, and a strategy that draws any mixture of them."""

from hypothesis import strategies as st

import llmsize

BASE = {"vocab_size": 53, "hidden_size": 24, "layers": 2, "context": 64, "dtype": "fp32"}
ROPE = {"base": 500}
GQA = {"heads": 6, "kv_heads": 2, "head_dim": 8, "rope": ROPE}
MLA = {"heads": 3, "q_rank": 14, "kv_rank": 10, "nope_dim": 5, "rope_dim": 4, "v_dim": 7}
MOE = {"experts": 5, "top_k": 2, "width": 11}
INDEXER = {"heads": 16, "head_dim": 6}

# Each mechanism's blocks, in the order that they come in.
MECHANISMS = {
    "llama": [[{"attention": GQA}, {"mlp": {"width": 40}}]],
    "window": [[{"attention": GQA | {"window": 4, "sinks": True, "softcap": 2, "bias": True}}]],
    "chunk": [[{"attention": GQA | {"chunk": 4, "gate": True, "qk_norm": "full", "v_dim": 5}}]],
    "shared_kv": [
        [{"attention": GQA | {"window": 3, "keys_as_values": True, "qk_norm": "per_head"}}],
        [{"attention": GQA | {"window": 3, "shared_kv": True, "qk_norm": "head"}}],
    ],
    "mla": [[{"mla": MLA | {"rope": ROPE}}]],
    "indexer": [[{"mla": MLA | {"top_k": 4, "indexer": INDEXER}}], [{"mla": MLA | {"top_k": 4}}]],
    "pooled_indexer": [
        [{"attention": GQA | {"top_k": 4, "indexer": INDEXER | {"pool": 3}, "gate": "head"}}],
        [{"mla": MLA | {"top_k": 4, "indexer": INDEXER | {"pool": 2}, "rope_dim": 0}}],
    ],
    "moe": [[{"moe": MOE | {"shared_width": 13, "shared_gate": True, "bias": True}}]],
    "latent_moe": [[{"moe": MOE | {"latent_dim": 9, "gated": False, "router_bias": True}}]],
    "mamba": [[{"mamba": {"state": 5, "inner_norms": True, "dt_rank": 3}}]],
    "mamba2": [[{"mamba2": {"heads": 4, "head_dim": 3, "state": 5, "groups": 2}}]],
    "deltanet": [[{"deltanet": {"key_heads": 2, "value_heads": 4, "key_dim": 3, "value_dim": 5}}]],
    "kda": [[{"kda": {"heads": 2, "head_dim": 5}}]],
    "conv": [[{"conv": {"kernel": 3}}]],
    "layer_embedding": [[{"layer_embedding": {"width": 7, "norms": "after"}}]],
    "parallel": [[{"attention": GQA}, {"mlp": {"width": 9, "parallel": True, "norms": "none"}}]],
}


def model_of(blocks, **settings):
    named = {f"block{index}": block for index, block in enumerate(blocks)}
    return llmsize.load(BASE | settings | {"blocks": named, "pattern": list(named)})


flag = st.booleans()
size = st.integers(1, 13)
few = st.integers(1, 3)
_INDEXERS = st.fixed_dictionaries({"heads": few, "head_dim": size, "pool": st.integers(1, 5)})
SPARSE = st.fixed_dictionaries({"top_k": size, "indexer": _INDEXERS})


def one(*choices):
    return st.sampled_from(choices)


def part(required, **optional):
    common = {"norms": one("before", "after", "both", "none"), "parallel": flag}
    return st.fixed_dictionaries(required, optional=optional | common)


@st.composite
def ropes(draw, head_dim):
    pairs = draw(st.integers(1, head_dim // 2))
    stretched = {"factor": draw(one(1.5, 8)), "original_context": draw(one(8, 50, 4096))}
    factors = st.lists(one(1, 1.25, 7), min_size=pairs, max_size=pairs)
    scaling = draw(
        one(
            None,
            {"type": "linear", "factor": 3},
            {"type": "ntk", "factor": 5},
            {"type": "dynamic", **stretched},
            {"type": "yarn", "truncate": draw(flag), "beta_fast": 6, **stretched},
            {"type": "llama3", "high_freq_factor": draw(one(1, 4)), **stretched},
            {"type": "longrope", "original_context": 32}
            | {"short_factors": draw(factors), "long_factors": draw(factors)},
        )
    )
    rope = {"base": draw(one(30, 10_000)), "dims": 2 * pairs, "proportional": draw(flag)}
    return draw(one(rope | {"scaling": scaling}, None))


@st.composite
def attention(draw):
    kv_heads, head_dim = draw(few), draw(st.integers(2, 13))
    shape = {"heads": kv_heads * draw(few), "kv_heads": kv_heads, "head_dim": head_dim}
    reach = draw(one({}, {"window": draw(size)}, {"chunk": draw(size)}, draw(SPARSE)))
    values = draw(one({}, {"v_dim": draw(size)}, {"keys_as_values": True}))
    traits = part(
        {"rope": ropes(head_dim)},
        bias=one(True, "qkv", "out"),
        qk_norm=one("head", "per_head", "full", "plain"),
        softcap=st.just(5),
        gate=one(True, "channel", "head"),
        **dict.fromkeys(("sinks", "fused"), flag),
    )
    return shape | reach | values | draw(traits)


@st.composite
def mla(draw):
    rope_dim = draw(st.integers(2, 9))
    sizes = {"heads": few, "kv_rank": size, "nope_dim": st.integers(0, 7), "v_dim": size}
    gate = one("channel", "head")
    traits = draw(part(sizes | {"rope": ropes(rope_dim)}, q_rank=size, bias=flag, gate=gate))
    return traits | {"rope_dim": rope_dim} | draw(one({}, draw(SPARSE)))


def _times(key, unit):
    """Make one size a multiple of another."""
    return lambda fields: fields | {key: fields[key] * fields[unit]}


_MOE_FLAGS = dict.fromkeys(("shared_gate", "gated", "bias", "shared_bias", "router_bias"), flag)
_CONVOLVED = {"kernel": st.integers(1, 5)}
PARTS = {
    "attention": attention(),
    "mla": mla(),
    "mlp": part({"width": size}, gated=flag, bias=flag, fused=flag),
    "moe": part(
        {"experts": few, "top_k": few, "width": size},
        shared_width=size,
        latent_dim=size,
        **_MOE_FLAGS,
    ).map(_times("experts", "top_k")),
    "mamba": part(
        {"state": size} | _CONVOLVED,
        width=size,
        dt_rank=size,
        **dict.fromkeys(("bias", "conv_bias", "inner_norms"), flag),
    ),
    "mamba2": part(
        {"heads": few, "groups": few, "head_dim": size, "state": size} | _CONVOLVED,
        bias=one(True, "in", "out"),
        conv_bias=flag,
        gated_norm=flag,
    ).map(_times("heads", "groups")),
    "deltanet": part(
        {"key_heads": few, "value_heads": few, "key_dim": size, "value_dim": size} | _CONVOLVED,
        fused=flag,
    ).map(_times("value_heads", "key_heads")),
    "kda": part({"heads": few, "head_dim": size} | _CONVOLVED, full_rank_gate=flag),
    "conv": part(_CONVOLVED, bias=flag),
    "layer_embedding": part({"width": size}, vocab_size=size),
}
SETTINGS = st.fixed_dictionaries(
    {"vocab_size": st.integers(2, 40), "hidden_size": st.integers(2, 20), "layers": few},
    optional={
        "norm": one("centered_rms", "layer", "layer_no_bias", "plain"),
        "embedding_dim": size,
        "position_offset": few,
        "logit_softcap": st.just(9),
        "dtype": one("bf16", "fp16"),
        "state_dtype": one("bf16", "fp16"),
        "extra_weights": st.just([{"name": "scale", "shape": ["hidden_size"]}]),
        **dict.fromkeys(("tie_embeddings", "learned_positions", "embedding_norm"), flag),
        **dict.fromkeys(("final_norm", "head_bias"), flag),
    },
)


@st.composite
def models(draw, first):
    """Its first block starts with the part `first`; a second may borrow from that one."""
    others = st.lists(st.sampled_from(sorted(PARTS.keys() - {first})), max_size=2, unique=True)
    lead = draw(PARTS[first]) | {"parallel": False}
    blocks = [[{first: lead}, *({key: draw(PARTS[key])} for key in draw(others))]]
    if first == "attention" and draw(flag):
        blocks.append([{first: lead | {"shared_kv": True}}])
    if first == "mla" and "indexer" in lead:
        blocks.append([{first: lead | {"indexer": None}}])
    settings = draw(SETTINGS)
    if not settings.get("tie_embeddings"):
        settings["head_outputs"] = draw(one(None, 0, 3))
    return model_of(blocks, **settings | {"layers": max(settings["layers"], len(blocks))})
