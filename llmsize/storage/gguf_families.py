"""Reading presets/gguf.yaml, which gives each fact's source."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from llmsize.sources.documents import read_document
from llmsize.sources.presets import DATA_FOLDER


class Conversion(NamedTuple):
    """What llama.cpp does with one model type. The data file says what each field means."""

    confirmed: bool
    keeps_mtp: bool
    mtp_has_tables: bool
    mtp_is_optional: bool
    has_undeclared_mtp: bool
    keeps_kv_up_whole: bool
    splits_qkv: bool
    has_mxfp4_experts: bool
    has_balance_bias: bool
    has_layer_scale: bool
    is_falcon: bool
    has_65b: bool
    layers_of_70b: int | None


@cache
def conversion_of(family: str | None) -> Conversion:
    """A model of no family is converted as a Llama is, which is with no exception."""
    if family is None:
        return conversion_of("llama")
    lists = dict(_facts())
    layers_of_70b = lists.pop("layers_of_70b").get(family)
    listed = {fact: family in families for fact, families in lists.items()}
    return Conversion(**listed, layers_of_70b=layers_of_70b)


@cache
def _facts() -> Mapping[str, Any]:
    return read_document(DATA_FOLDER / "gguf.yaml").data
