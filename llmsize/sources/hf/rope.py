"""RoPE settings, from `rope_parameters` or the older `rope_theta` and `rope_scaling`."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from llmsize.errors import quoted
from llmsize.sources.hf.config import Config
from llmsize.specs.attention import Attention
from llmsize.specs.expand import validated
from llmsize.specs.rope import Rope
from llmsize.units import parse_positive

_UNSCALED = ("default", "mrope", "proportional")
_OLDER_NAMES = {"su": "longrope", "deepseek_yarn": "yarn", "xdrope": "dynamic"}
_SCALED = ("linear", "dynamic", "yarn", "llama3", "longrope")


def read_rope(config: Config, *, partial: bool = False, scaling_is: str | None = None) -> Rope:
    """The model's one RoPE. Only `partial` families heed `partial_rotary_factor`."""
    section = rope_section(config)
    return rope_from(config, section, partial=partial, scaling_is=scaling_is)


def rope_for(
    config: Config, layer_type: str, base_key: str = "rope_theta", *, partial: bool = False
) -> Rope:
    """The RoPE of one type of layer. The older flat scaling is for full attention alone."""
    section = rope_section(config)
    if any(isinstance(value, dict) for value in section.data.values()):
        section = section.section(layer_type)
    elif layer_type != "full_attention":
        section = Config({key: value for key, value in section.data.items() if key == base_key})
    return rope_from(config, section, base_key, partial=partial)


def layer_bases(config: Config) -> list[float] | None:
    """Each layer's base, or 0 for no RoPE."""
    return config.for_each_layer("layer_rope_theta", _parse_base)


def with_layer_bases(config: Config, mixers: Sequence[Attention]) -> list[Attention]:
    if not (bases := layer_bases(config)):
        return list(mixers)

    @cache
    def rebased(mixer: Attention, base: float) -> Attention:
        return mixer.replace(rope=mixer.rope.replace(base=base) if mixer.rope and base else None)

    return list(map(rebased, mixers, bases))


def _parse_base(value: object) -> float:
    if value in (0, None):
        return 0
    if (base := parse_positive(value)) <= 1:
        raise ValueError(f"must be above 1, or 0 for no RoPE, not {base:g}")
    return base


def rope_section(config: Config) -> Config:
    return config.section("rope_scaling" if config.raw("rope_scaling") else "rope_parameters")


def rope_from(
    config: Config,
    section: Config,
    base_key: str = "rope_theta",
    *,
    partial: bool = False,
    scaling_is: str | None = None,
) -> Rope:
    kind = section.text("rope_type") or "default"
    kind = _OLDER_NAMES.get(kind, kind)
    if kind not in (*_UNSCALED, *_SCALED):
        raise section.unsupported("rope_type", f"RoPE scaling {quoted(kind)}")
    if scaling_is and kind not in _UNSCALED:
        kind = scaling_is
    # Where the section has a key, the top level is not asked, so its absence there is no slip.
    holder, key = (section, "rope_theta") if "rope_theta" in section.data else (config, base_key)
    if (base := holder.number(key) or 10_000.0) <= 1:
        raise holder.error(key, f"must be above 1, not {base:g}")
    if not holder.states(key):
        config.defaulted_bases[base_key] = base
    fields: dict[str, Any] = {"base": base, "proportional": kind == "proportional"}
    if partial or kind == "proportional":
        holder = section if "partial_rotary_factor" in section.data else config
        fields["fraction"] = holder.number("partial_rotary_factor") or 1
    if kind in _SCALED:
        fields["scaling"] = _scaling(config, section, kind)
    elif kind == "proportional" and (factor := section.number("factor")):
        fields["scaling"] = {"type": "linear", "factor": factor}
    return validated(Rope, fields, section.path)


def _scaling(config: Config, section: Config, kind: str) -> dict[str, Any]:
    if kind == "dynamic" and (alpha := section.number("alpha")):
        return {"type": "ntk", "factor": alpha}
    context = config.tokens("max_position_embeddings")
    original = context
    if kind not in ("linear", "dynamic"):
        key = "original_max_position_embeddings"
        original = (config.tokens(key) if key in config.data else section.tokens(key)) or context
    fields: dict[str, Any] = {"type": kind}
    if kind != "linear":
        fields["original_context"] = original
    if kind == "longrope":
        fields["short_factors"] = section.listed("short_factor", parse_positive)
        fields["long_factors"] = section.listed("long_factor", parse_positive)
    else:
        fields["factor"] = section.number("factor")
    if kind == "llama3":
        fields |= {key: section.number(key) for key in ("low_freq_factor", "high_freq_factor")}
    if kind == "yarn":
        fields |= {key: section.number(key) for key in ("beta_fast", "beta_slow")}
        fields["truncate"] = section.flag("truncate") if section.has("truncate") else None
        if not fields["factor"] and context and original:
            fields["factor"] = context / original
    return {key: value for key, value in fields.items() if value is not None}
