"""From a model to a Hugging Face config. Each family tries, and reading it back is the proof."""

from typing import Any

from llmsize.dtypes import TORCH_DTYPE_NAMES
from llmsize.errors import LlmsizeError
from llmsize.sources.hf.family import Family
from llmsize.sources.hf.importer import import_config
from llmsize.sources.hf.registry import FAMILIES
from llmsize.sources.hf.writers import Keys, MissingPartError
from llmsize.specs.attention import AnyAttention, Attention
from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import AnyPart, Model
from llmsize.specs.origin import Origin
from llmsize.specs.part import ExtraWeight
from llmsize.specs.recurrent import Mamba

# These describe a checkpoint, and not the language model's shape.
_NOT_COMPARED = {"name", "source", "quantization", "kv_dtype", "state_dtype", "extras", "omitted"}


def export_config(model: Model) -> Keys | None:
    """The language model alone, unquantized. None if no family that is written can express it."""
    wanted = _architecture(model)
    for family in FAMILIES.values():
        try:
            config = _written(model, family)
            if config and _architecture(_read_back(config, model)) == wanted:
                return config
        except (MissingPartError, LlmsizeError):
            continue
    return None


def _written(model: Model, family: Family) -> Keys | None:
    if not family.write:
        return None
    keys: Keys = {
        "model_type": family.types[0],
        "vocab_size": model.vocab_size,
        "hidden_size": model.hidden_size,
        "num_hidden_layers": model.layers,
        "tie_word_embeddings": model.tie_embeddings,
        "dtype": TORCH_DTYPE_NAMES[model.dtype],
        "pad_token_id": None,  # A type's default may lie past this vocabulary.
    }
    if model.context:
        keys["max_position_embeddings"] = model.context
    keys |= family.write(model)
    return {family.aliases.get(key, (key,))[0]: value for key, value in keys.items()}


def _read_back(config: Keys, original: Model) -> Model:
    model = import_config(config, original.name, Origin(), None)
    # A config cannot say that there is no limit, so it has its type's default.
    return model if original.context else model.with_settings(context=None)


def _architecture(model: Model) -> object:
    """Equal for two models that differ only in what they leave to defaults, or in block names."""
    settings = model.settings.model_dump(exclude=_NOT_COMPARED)
    settings["extra_weights"] = _shapes(model.settings.extra_weights, model.hidden_size)
    blocks = {
        name: [_spelt_out(part, model.hidden_size) for part in block]
        for name, block in model.blocks.items()
    }
    return settings, [blocks[name] for name in model.layer_blocks]


def _spelt_out(part: AnyPart, hidden_size: int) -> dict[str, Any]:
    fields: dict[str, Any] = part.model_dump() | {"key": part.key}
    fields["extra_weights"] = _shapes(part.extra_weights, hidden_size, getattr(part, "experts", 0))
    if isinstance(part, AnyAttention) and part.rope:
        dims = part.rope.rotary_dims(part.rotatable_size(hidden_size))
        fields["rope"] |= {"dims": dims, "fraction": None}
    if isinstance(part, Attention):
        fields["kv_heads"] = part.kv_head_count
        fields["head_dim"] = part.head_size(hidden_size)
        fields["v_dim"] = part.value_size(hidden_size)
    if isinstance(part, Mlp | Mamba):
        fields |= {"width": part.inner_size(hidden_size), "expand": None}
    if isinstance(part, Mamba):
        fields["dt_rank"] = part.step_rank(hidden_size)
    if isinstance(part, Moe):
        del fields["shared_follows_width"]
    return fields


def _shapes(weights: tuple[ExtraWeight, ...], hidden_size: int, experts: int = 0) -> object:
    return [(weight.component, weight.sizes(hidden_size, experts)) for weight in weights]
