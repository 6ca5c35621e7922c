"""Every shape file that llmsize reads. Each is known by its keys, whatever it is called."""

from collections.abc import Mapping
from typing import Any

from llmsize.sources.trainers.litgpt import LITGPT
from llmsize.sources.trainers.nanotron import NANOTRON
from llmsize.sources.trainers.neox import NEOX
from llmsize.sources.trainers.params import PARAMS
from llmsize.sources.trainers.shape import ShapeFormat

SHAPE_FORMATS = (PARAMS, NEOX, NANOTRON, LITGPT)


def shape_format_of(data: Mapping[str, Any]) -> ShapeFormat | None:
    return next((one for one in SHAPE_FORMATS if one.recognises(data)), None)
