"""Where two models differ, once each has its defaults worked out and its block names dropped."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

from llmsize.errors import FieldPath
from llmsize.specs.attention import AnyAttention, Attention
from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import AnyPart, Block, Model
from llmsize.specs.part import ExtraWeight
from llmsize.specs.recurrent import Mamba

# These describe a checkpoint, and not the language model's shape.
_NOT_COMPARED = {
    *("name", "source", "family"),
    *("quantization", "kv_dtype", "state_dtype", "extras", "omitted"),
}


class FieldDifference(NamedTuple):
    field: FieldPath
    """As `--set` names it. A part's key alone means that a layer lacks the part."""
    wanted: object
    found: object


def differences(wanted: Model, found: Model) -> list[FieldDifference]:
    """One for each field, however many layers it differs in."""
    every = list(_in_fields((), _settings(wanted), _settings(found)))
    for ours, theirs in dict.fromkeys(zip(wanted.layer_blocks, found.layer_blocks, strict=False)):
        every += _in_block(wanted.blocks[ours], found.blocks[theirs], wanted.hidden_size)
    return list({one.field: one for one in reversed(every)}.values())[::-1]


def _in_block(wanted: Block, found: Block, hidden_size: int) -> Iterator[FieldDifference]:
    for ours, theirs in zip_longest(wanted, found):
        if ours and theirs and ours.key == theirs.key:
            fields = (_spelt_out(part, hidden_size) for part in (ours, theirs))
            yield from _in_fields((ours.key,), *fields)
        else:
            names = [part.key if part else None for part in (ours, theirs)]
            yield FieldDifference((names[0] or str(names[1]),), *names)


def _in_fields(path: FieldPath, wanted: Any, found: Any) -> Iterator[FieldDifference]:
    if isinstance(wanted, dict) and isinstance(found, dict):
        for key, value in wanted.items():
            yield from _in_fields((*path, key), value, found[key])
    elif wanted != found:
        yield FieldDifference(path, wanted, found)


def _settings(model: Model) -> dict[str, Any]:
    settings = model.settings.model_dump(exclude=_NOT_COMPARED)
    settings["extra_weights"] = _shapes(model.settings.extra_weights, model.hidden_size)
    return settings | {"head_outputs": model.settings.logits}


def _spelt_out(part: AnyPart, hidden_size: int) -> dict[str, Any]:
    fields: dict[str, Any] = part.model_dump()
    fields["extra_weights"] = _shapes(part.extra_weights, hidden_size, getattr(part, "experts", 0))
    if isinstance(part, AnyAttention) and part.rope:
        # Stated as a share, so that a head of another size is one difference and not two.
        size = part.rotatable_size(hidden_size)
        fields["rope"] |= {"dims": None, "fraction": part.rope.rotary_dims(size) / max(1, size)}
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
