"""The options of `mlx_lm.server` that change its memory."""

from typing import Annotated

from llmsize.request import Option, Request
from llmsize.units import parse_size


class MlxOptions(Request):
    prefill_step_size: Annotated[
        int | None, Option(parse_size, "N", "Prompt tokens a step. Default: 2048.", "MLX")
    ] = None
