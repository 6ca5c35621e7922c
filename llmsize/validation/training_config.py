"""The Hugging Face configs that `validate --train` runs: the model's own, and smaller ones."""

from collections.abc import Mapping
from typing import Any

from llmsize.errors import LlmsizeError
from llmsize.inventory.lower import lower
from llmsize.sources.load import load
from llmsize.specs.attention import Attention
from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import Model
from llmsize.validation.hf.build import library_call, library_config

Config = dict[str, Any]

# The most that each size may be on a CPU, where 16-bit products can be very slow.
_NARROW = {
    **dict.fromkeys(("hidden_size", "n_embd", "word_embed_proj_dim"), 256),
    **dict.fromkeys(("num_attention_heads", "n_head"), 4),
    **dict.fromkeys(("intermediate_size", "ffn_dim", "ffn_hidden_size"), 512),
    **dict.fromkeys(("vocab_size", "vocab_size_per_layer_input"), 2048),
    "moe_intermediate_size": 32,
}
_LAYER_COUNTS = ("num_hidden_layers", "n_layer", "num_layers")


def text_config(model: Model) -> Config:
    """The language model's config with every default filled in, and with no dropout."""
    source = model.origin.label
    with library_call("read this config", source):
        config = library_config(model.origin.config or _config_of_spec(model), source)
        data: Config = config.get_text_config().to_dict()
    rates = (key for key, value in data.items() if "drop" in key and isinstance(value, float))
    return data | dict.fromkeys(rates, 0.0)


def with_layers(config: Mapping[str, Any], layers: int) -> Config:
    """The first layers alone."""
    key = next((key for key in _LAYER_COUNTS if key in config), None)
    count = config[key] if key else None
    cut = {
        name: value[:layers] if isinstance(value, list) and len(value) == count else value
        for name, value in config.items()
    }
    return cut | ({key: layers} if key else {})


def narrowed(config: Mapping[str, Any]) -> Config:
    """With few heads, narrow layers and a small vocabulary, so that a CPU can train it."""
    sizes = {
        key: min(config[key], most) for key, most in _NARROW.items() if type(config.get(key)) is int
    }
    if kv_heads := config.get("num_key_value_heads"):
        is_grouped = kv_heads < config["num_attention_heads"]
        sizes["num_key_value_heads"] = 1 if is_grouped else sizes["num_attention_heads"]
    return {**config, **sizes, "pad_token_id": None}


def _config_of_spec(model: Model) -> Config:
    """A plain decoder is the same model under one of a few types; reading it back proves that."""
    settings, blocks = model.settings, list(model.blocks.values())
    match blocks:
        case [(Attention() as attention, Mlp() | Moe() as feed_forward)]:
            config = {
                "vocab_size": settings.vocab_size,
                "hidden_size": settings.hidden_size,
                "num_hidden_layers": settings.layers,
                "tie_word_embeddings": settings.tie_embeddings,
                "num_attention_heads": attention.heads,
                "num_key_value_heads": attention.kv_head_count,
                "head_dim": attention.head_size(settings.hidden_size),
                "sliding_window": attention.window,
                **_type_and_widths(attention, feed_forward, settings.hidden_size),
            }
            if _structure(load(config)) == _structure(model):
                return config
    hub_id = f" ({settings.source})" if settings.source else ""
    raise LlmsizeError(
        "--train runs transformers' own class, and this spec is not a plain decoder; "
        f"give its config.json or Hub id{hub_id}, without --set",
        model.origin.label,
    )


def _type_and_widths(attention: Attention, feed_forward: Mlp | Moe, hidden: int) -> Config:
    if isinstance(feed_forward, Mlp):
        model_type = "qwen3" if attention.qk_norm else "qwen2" if attention.bias else "mistral"
        return {"model_type": model_type, "intermediate_size": feed_forward.inner_size(hidden)}
    return {
        "model_type": "qwen3_moe" if attention.qk_norm else "mixtral",
        "num_local_experts": feed_forward.experts,
        "num_experts_per_tok": feed_forward.top_k,
        "moe_intermediate_size" if attention.qk_norm else "intermediate_size": feed_forward.width,
    }


def _structure(model: Model) -> object:
    inventory, settings = lower(model), model.settings
    parts = [
        (part.norms, part.parallel, getattr(part, "softcap", None)) for _, part in model.parts()
    ]
    pieces = [piece._replace(part=None) for group in inventory.groups for piece in group.pieces]
    return inventory.inputs, pieces, inventory.outputs, parts, settings.norm, settings.logit_softcap
