"""Bandwidths and FLOP rates as people type them."""

import re

from llmsize.errors import quoted
from llmsize.units import parse_positive

# No rate is this large in GB/s or in TFLOPs, so it is in bytes or FLOPs a second: 1008G, or 165e12.
_BASE_UNITS_FROM = 1e7
# Two sockets of twelve channels stay below this, and DDR4's transfer rates start above it.
_MOST_RAM_GB_S = 2000
_CHANNEL_BYTES = 8
_DESKTOP_CHANNELS = 2
_RAM_EXAMPLES = "GB/s such as 89.6, or a name such as ddr5-5600 or ddr4-3200-8ch"


def parse_tflops(value: object) -> float:
    return _in_units_of(1e12, value)


def parse_gb_s(value: object) -> float:
    # The B must be a capital, as Gb/s is gigabits, unless all of it is in lower case.
    if with_unit := re.fullmatch(r"(.+?) ?([GT]B|[gt]b)/s", str(value).strip()):
        return parse_positive(with_unit[1]) * (1000 if with_unit[2].lower() == "tb" else 1)
    return _in_units_of(1e9, value)


def parse_ram_bandwidth(value: object) -> float:
    """GB/s, or the modules' name: MT/s x 8 bytes x channels."""
    name = str(value).strip().lower()
    if ddr := re.fullmatch(r"ddr[345][- ]([1-9]\d{2,4})(?:[- ]([1-9]\d?)ch)?", name):
        return int(ddr[1]) * _CHANNEL_BYTES * int(ddr[2] or _DESKTOP_CHANNELS) / 1000
    try:
        gb_s = parse_gb_s(value)
    except ValueError:
        raise ValueError(f"expected {_RAM_EXAMPLES}, not {quoted(value)}") from None
    if gb_s >= _MOST_RAM_GB_S:
        raise ValueError(f"no RAM reaches {gb_s:,.0f} GB/s; give {_RAM_EXAMPLES}")
    return gb_s


def _in_units_of(unit: float, value: object) -> float:
    rate = parse_positive(value)
    return rate / unit if rate >= _BASE_UNITS_FROM else rate
