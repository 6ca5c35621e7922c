"""The options of `llama-server` that decide where a model's parts go."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated

from llmsize.errors import quoted
from llmsize.request import Option, Request, one_of, parse_switch
from llmsize.units import parse_positive, parse_size

ALL_LAYERS = 999_999

_PANEL = "llama.cpp"
_CHOSEN_BY_AUTO = ("n_gpu_layers", "n_cpu_moe", "cpu_moe", "tensor_split")
MAY_USE_RAM = ("offload", "n_gpu_layers", "n_cpu_moe", "cpu_moe", "no_kv_offload")
PLACING = (*MAY_USE_RAM, "tensor_split")


def _parse_gpu_layers(value: object) -> int:
    word = str(value).strip().lower()
    if word == "auto":
        raise ValueError("give a number or all; --offload auto chooses one")
    return ALL_LAYERS if word in ("all", "-1") else parse_size(value, minimum=0)


def _parse_split(value: object) -> tuple[float, ...]:
    """llama.cpp takes commas or slashes between the shares."""
    words = value if isinstance(value, list | tuple) else re.split("[,/]", str(value))
    expected = f"expected a share for each GPU, such as 3,1, not {quoted(value)}"
    try:
        shares = tuple(
            0 if re.fullmatch(r"\s*0+(\.0*)?\s*", str(word)) else parse_positive(word)
            for word in words
        )
    except ValueError:
        raise ValueError(expected) from None
    if not any(shares):
        raise ValueError(expected)
    return shares


class LlamaCppOptions(Request):
    offload: Annotated[
        str | None,
        Option(
            one_of(["auto"]),
            "auto",
            "Let llama.cpp keep a part of the model in RAM, placed for the best speed.",
            _PANEL,
        ),
    ] = None
    n_gpu_layers: Annotated[
        int | None,
        Option(
            _parse_gpu_layers,
            "N",
            "The last N layers go on the GPUs; the head counts as one. Default: all.",
            _PANEL,
            short_flag="-ngl",
        ),
    ] = None
    n_cpu_moe: Annotated[
        int | None,
        Option(
            partial(parse_size, minimum=0),
            "N",
            "Keep the first N layers' experts in RAM.",
            _PANEL,
            short_flag="-ncmoe",
        ),
    ] = None
    cpu_moe: Annotated[
        bool, Option(parse_switch, None, "Keep all experts in RAM.", _PANEL, short_flag="-cmoe")
    ] = False
    tensor_split: Annotated[
        tuple[float, ...] | None,
        Option(
            _parse_split,
            "A,B",
            "Each GPU's share of the layers. Default: as their memory.",
            _PANEL,
            short_flag="-ts",
            accepts=str | Sequence[float],
        ),
    ] = None
    no_kv_offload: Annotated[
        bool, Option(parse_switch, None, "Keep the cache in RAM.", _PANEL, short_flag="-nkvo")
    ] = False
    ubatch_size: Annotated[
        int | None,
        Option(parse_size, "N", "Prompt tokens a step. Default: 512.", _PANEL, short_flag="-ub"),
    ] = None

    def warnings(self) -> Iterator[str]:
        yield from super().warnings()
        for flag in self.flags_among(_CHOSEN_BY_AUTO) if self.offload else ():
            yield f"--offload auto chooses the placement, so {flag} is not used"
