"""The options of `mlx_lm.server` that change its memory."""

from typing import Annotated

from llmsize.request import Option, Request
from llmsize.units import parse_size


class MlxOptions(Request):
    prefill_step_size: Annotated[
        int | None, Option(parse_size, "N", "As in mlx-lm. Default: 2048.", "Engine")
    ] = None
