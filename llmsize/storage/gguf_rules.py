"""The type that `llama-quantize` gives each kind of tensor in each mix.

The rules are those of `llama_tensor_get_type_impl` in src/llama-quant.cpp (build 9222). A mix is
taken to be made with an importance matrix only if it cannot be made without.
"""

from collections.abc import Callable, Mapping
from enum import StrEnum, auto
from functools import cache
from typing import Literal, NamedTuple

from llmsize.sources.gguf.tensor_types import TYPES_BY_NAME

# Each mix, and the type of a tensor that no rule picks out.
MIXES: Mapping[str, str] = {
    "IQ1_S": "IQ1_S",
    "IQ1_M": "IQ1_M",
    "IQ2_XXS": "IQ2_XXS",
    "IQ2_XS": "IQ2_XS",
    "IQ2_S": "IQ2_XS",
    "IQ2_M": "IQ2_S",
    "Q2_K_S": "Q2_K",
    "Q2_K": "Q2_K",
    "IQ3_XXS": "IQ3_XXS",
    "IQ3_XS": "IQ3_S",
    "IQ3_S": "IQ3_S",
    "IQ3_M": "IQ3_S",
    "Q3_K_S": "Q3_K",
    "Q3_K_M": "Q3_K",
    "Q3_K_L": "Q3_K",
    "IQ4_XS": "IQ4_XS",
    "IQ4_NL": "IQ4_NL",
    "Q4_0": "Q4_0",
    "Q4_1": "Q4_1",
    "Q4_K_S": "Q4_K",
    "Q4_K_M": "Q4_K",
    "Q5_0": "Q5_0",
    "Q5_1": "Q5_1",
    "Q5_K_S": "Q5_K",
    "Q5_K_M": "Q5_K",
    "Q6_K": "Q6_K",
    "Q8_0": "Q8_0",
    "MXFP4_MOE": "Q8_0",
    "F16": "F16",
    "BF16": "BF16",
    "F32": "F32",
}
FLOAT_MIXES = ("F16", "BF16", "F32")

_MIXED = tuple(mix for mix in MIXES if mix not in ("Q8_0", "MXFP4_MOE", *FLOAT_MIXES))
_IQ1 = ("IQ1_S", "IQ1_M")
_SMALL_IQ = (*_IQ1, "IQ2_XXS", "IQ2_XS")
_LARGE_IQ2 = ("IQ2_S", "IQ2_M")
_UNDER_3_BIT_IQ = (*_SMALL_IQ, *_LARGE_IQ2)
_IQ3 = ("IQ3_XXS", "IQ3_XS", "IQ3_S", "IQ3_M")
_IQ4 = ("IQ4_XS", "IQ4_NL")
_UP_TO_4_BIT_K = ("Q2_K", "Q3_K_S", "Q3_K_M", "Q4_K_S", "Q4_K_M")
IMATRIX_MIXES = (*_UNDER_3_BIT_IQ, "Q2_K_S", "IQ3_XXS", "IQ3_XS")


class Category(StrEnum):
    """The kinds of tensor that the rules tell apart."""

    OUTPUT = auto()
    EMBEDDING = auto()
    QUERIES = auto()
    KEYS = auto()
    VALUES = auto()
    """Any matrix that holds them, so a fused one too."""
    ATTENTION_OUT = auto()
    UP = auto()
    """The gate too."""
    DOWN = auto()
    OTHER = auto()


Trait = Literal["grouped_by_4", "4_or_more_experts", "8_experts", "70b", "falcon"]
Positions = Callable[[int, int], bool]
"""Whether a rule holds for a tensor, given its index and how many it is counted among."""


class TypeRule(NamedTuple):
    type_name: str
    mixes: tuple[str, ...]
    trait: Trait | None = None
    """What the model must have."""
    at: Positions | None = None


def _first(tensors: int) -> Positions:
    return lambda index, count: index < tensors


def _first_eighth(index: int, count: int) -> bool:
    return index < count // 8


def _first_sixteenth(index: int, count: int) -> bool:
    return index < count // 16


def _middle(index: int, count: int) -> bool:
    return count // 8 <= index < 7 * count // 8


def _use_more_bits(index: int, count: int) -> bool:
    """The first and last eighth, and every third between: llama.cpp's rule of that name."""
    return not _middle(index, count) or (index - count // 8) % 3 == 2


_QUERY_RULES = (TypeRule("IQ2_S", ("IQ3_XXS",)), TypeRule("IQ3_XXS", ("IQ3_XS",)))

# In each category, the first rule that holds decides.
_RULES: Mapping[Category, tuple[TypeRule, ...]] = {
    Category.OUTPUT: (
        TypeRule("Q8_0", _MIXED, "falcon"),
        TypeRule("Q5_K", (*_UNDER_3_BIT_IQ, "IQ3_XXS")),
        TypeRule("Q6_K", _MIXED),
    ),
    Category.EMBEDDING: (TypeRule("Q2_K", _SMALL_IQ), TypeRule("IQ3_S", (*_LARGE_IQ2, "IQ3_XXS"))),
    Category.QUERIES: _QUERY_RULES,
    Category.KEYS: (
        TypeRule("Q4_K", _UNDER_3_BIT_IQ, "8_experts"),
        TypeRule("Q8_0", _MIXED, "8_experts"),
        *_QUERY_RULES,
    ),
    Category.VALUES: (
        TypeRule("Q4_K", _UNDER_3_BIT_IQ, "grouped_by_4"),
        TypeRule("Q4_K", _UNDER_3_BIT_IQ, "4_or_more_experts"),
        TypeRule("Q2_K", _SMALL_IQ),
        TypeRule("IQ3_S", _LARGE_IQ2),
        TypeRule("Q8_0", _MIXED, "8_experts"),
        TypeRule("Q4_K", ("Q2_K_S", "Q2_K", *_IQ3), "grouped_by_4"),
        TypeRule("Q5_K", _IQ4, "grouped_by_4"),
        TypeRule("Q5_K", ("Q3_K_M",), at=_first(2)),
        TypeRule("Q5_K", ("Q4_K_S",), at=_first(4)),
        TypeRule("Q6_K", ("Q4_K_M", "Q5_K_M"), at=_use_more_bits),
        TypeRule("Q3_K", ("Q2_K",)),
        TypeRule("Q4_K", ("IQ3_M", "Q3_K_M")),
        TypeRule("Q5_K", ("Q3_K_L",)),
    ),
    Category.ATTENTION_OUT: (
        TypeRule("Q5_K", (*_UNDER_3_BIT_IQ, *_IQ3, *_IQ4, *_UP_TO_4_BIT_K), "8_experts"),
        TypeRule("Q3_K", ("Q3_K_L",), "8_experts"),
        TypeRule("IQ2_XXS", _IQ1),
        TypeRule("IQ3_S", _LARGE_IQ2),
        TypeRule("Q4_K", ("Q3_K_L",), "falcon"),
        *(TypeRule(MIXES[mix], (mix,), "falcon") for mix in _MIXED),
        TypeRule("Q3_K", ("Q2_K",)),
        TypeRule("IQ3_S", ("IQ3_XXS",)),
        TypeRule("Q4_K", ("IQ3_M", "Q3_K_M")),
        TypeRule("Q5_K", ("Q3_K_L",)),
    ),
    Category.UP: (TypeRule("IQ3_XXS", ("IQ3_XS",), at=_middle),),
    Category.DOWN: (
        TypeRule("Q5_K", ("Q3_K_M",), at=_first_sixteenth),
        TypeRule("Q4_K", ("Q3_K_M",), "falcon", _use_more_bits),
        TypeRule("Q3_K", ("Q3_K_M",), "falcon"),
        TypeRule("Q6_K", ("Q4_K_M",), "falcon", _first_sixteenth),
        TypeRule("Q5_K", ("Q4_K_M",), "falcon", _use_more_bits),
        TypeRule("Q4_K", ("Q3_K_L", "Q4_K_S", "Q4_K_M"), "falcon"),
        TypeRule("Q2_K", _SMALL_IQ, at=_first_eighth),
        TypeRule("IQ3_S", _LARGE_IQ2, at=_first_eighth),
        TypeRule("Q4_K", ("Q2_K_S", "IQ3_M"), at=_first_eighth),
        TypeRule("Q4_K", ("IQ3_M",), "8_experts", _use_more_bits),
        TypeRule("Q5_K", ("Q4_K_S", *_IQ4), at=_first_eighth),
        TypeRule("Q6_K", ("Q4_K_M", "Q5_K_M"), at=_use_more_bits),
        TypeRule("Q3_K", ("Q2_K",)),
        TypeRule("Q4_K", ("Q3_K_M",)),
        TypeRule("Q5_K", ("Q3_K_L",)),
    ),
    Category.OTHER: (),
}

# For a row that is not a whole number of blocks. Any other type of 256 gives way to IQ4_NL.
_FALLBACKS = {"Q2_K": "Q4_0", "Q3_K": "Q4_0", "Q4_K": "Q5_0", "Q5_K": "Q5_1", "Q6_K": "Q8_0"}
_SMALLEST_BLOCK = 32


@cache
def rules_for(mix: str, category: Category, traits: frozenset[Trait]) -> tuple[TypeRule, ...]:
    """Those that can decide for such a model. The last, and no other, holds at every position."""
    rules = []
    for rule in (*_RULES[category], TypeRule(MIXES[mix], (mix,))):
        if mix in rule.mixes and rule.trait in (None, *traits):
            rules.append(rule)
            if not rule.at:
                break
    if "70b" in traits and category is Category.VALUES and mix not in _UNDER_3_BIT_IQ:
        raised = {"Q3_K": "Q5_K", "Q4_K": "Q5_K"}
        rules = [one._replace(type_name=raised.get(one.type_name, one.type_name)) for one in rules]
    return tuple(rules)


def type_at(rules: tuple[TypeRule, ...], index: int, count: int) -> str:
    for rule in rules:
        if rule.at and rule.at(index, count):
            return rule.type_name
    return rules[-1].type_name


def counts_each_down(mix: str) -> bool:
    """Whether down projections go by their order even in a model with experts, and not by layer."""
    return mix in _UNDER_3_BIT_IQ


def type_for_rows(type_name: str, category: Category, row_size: int) -> str:
    """The type itself, or the one that stands in where its blocks do not divide a row."""
    if row_size % TYPES_BY_NAME[type_name].block_size == 0:
        return type_name
    if row_size % _SMALLEST_BLOCK:
        return "F16"
    return "Q8_0" if category is Category.OUTPUT else _FALLBACKS.get(type_name, "IQ4_NL")
