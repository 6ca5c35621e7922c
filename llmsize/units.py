"""Numbers as people type them (`128,256`, `5e5`, `8k`, `15.6T`, `16GiB`) and read them."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Mapping
from fractions import Fraction
from numbers import Integral, Real

from llmsize.errors import quoted

KIB, MIB, GIB = 2**10, 2**20, 2**30
MAX_SIZE = 2**40
MAX_NUMBER = 10**30
# From here up, a fraction in a count comes from arithmetic, as in 0.1 * 8.03e9, and is rounded.
_LARGE_COUNT = 10**4

_NUMBER = re.compile(
    r"([+-]?(?:\d{1,3}(?:,\d{3})+|\d+(?:_\d+)*|(?=\.\d))(?:\.\d*)?(?:e[+-]?\d{1,2})?) ?([a-z]*)",
    re.ASCII,
)
_DOT_AS_THOUSANDS = re.compile(r"\+?[1-9]\d{0,2}\.000")
_BINARY = {"k": 2**10, "m": 2**20}
_DECIMAL = {"k": 10**3, "m": 10**6, "b": 10**9, "g": 10**9, "t": 10**12, "p": 10**15}
_BYTES = {"b": 1} | {
    prefix + unit: base**power
    for power, prefix in enumerate("kmgt", start=1)
    for unit, base in (("b", 1000), ("ib", 1024))
}


def parse_size(value: object, minimum: int = 1) -> int:
    """A plain whole number. `32k` is refused: as a width or vocabulary it could mean either."""
    if type(value) is int and minimum <= value <= MAX_SIZE:
        return value
    return _whole(value, _parse(value, {}, "a whole number, written in full"), minimum, MAX_SIZE)


def parse_tokens(value: object) -> int:
    """A context length, where `8k` is 8,192."""
    if type(value) is int and 1 <= value <= MAX_SIZE:
        return value
    return _whole(value, _parse(value, _BINARY, "a length such as 8192 or 8k"), 1, MAX_SIZE)


def parse_count(value: object) -> int:
    """A count of parameters, tokens or FLOPs, where `8B` is 8,000,000,000."""
    if isinstance(value, Real) and not isinstance(value, Integral) and _is_large(float(value)):
        return round(Fraction(str(value)))
    number = _parse(value, _DECIMAL, "a count such as 500M, 8B or 15.6T")
    return _whole(value, number, 1, MAX_NUMBER)


def parse_bytes(value: object) -> int:
    """Bytes. Text must name its unit, since a bare `24` is seldom meant as 24 bytes."""
    expected = "a size with its unit, such as 16GiB or 16GB"
    number = _parse(value, _BYTES, expected)
    if number < MIB and not str(value).strip().lower().endswith("b"):
        raise ValueError(f"expected {expected}, not {quoted(value)}")
    return _whole(value, Fraction(round(number)), 1, MAX_NUMBER)


def parse_positive(value: object) -> float:
    """Any number above zero, such as a RoPE base or a price."""
    if isinstance(value, int | float) and not isinstance(value, bool) and 1e-9 < value < 1e30:
        return float(value)
    number = _parse(value, _DECIMAL, "a number")
    if not 1e-9 < number < 1e30:
        raise ValueError(f"must be above 0 and below 1e30, not {quoted(value)}")
    return float(number)


def parse_share(value: object) -> float:
    """A share of a whole, as `0.4` or `40%`."""
    if isinstance(value, str) and value.strip().endswith("%"):
        share = parse_positive(value.strip()[:-1]) / 100
    else:
        share = parse_positive(value)
    if share > 1:
        raise ValueError(f"must be a share such as 0.4 or 40%, not {quoted(value)}")
    return share


def parse_milliseconds(value: object) -> float:
    """As `40`, `40ms` or `2s`."""
    text = str(value).strip().lower()
    if text.endswith("s") and not text.endswith("ms"):
        return 1000 * parse_positive(text.removesuffix("s").strip())
    return parse_positive(text.removesuffix("ms").strip())


def _is_large(count: float) -> bool:
    return _LARGE_COUNT <= count <= MAX_NUMBER


def _parse(value: object, suffixes: Mapping[str, int], expected: str) -> Fraction:
    if isinstance(value, Integral) and not isinstance(value, bool):
        return Fraction(int(value))
    text = str(value).strip().lower() if isinstance(value, str | Real) else ""
    match = _NUMBER.fullmatch(text) if len(text) <= 60 else None
    if not match or (match[2] and match[2] not in suffixes):
        raise ValueError(f"expected {expected}, not {quoted(value)}")
    return Fraction(re.sub("[,_]", "", match[1])) * suffixes.get(match[2], 1)


def _whole(value: object, number: Fraction, minimum: int, maximum: int) -> int:
    if _DOT_AS_THOUSANDS.fullmatch(text := str(value).strip()):
        raise ValueError(f"{text} could be {text[:-4]} or {text.replace('.', '')}; write which")
    if number.denominator != 1:
        raise ValueError(f"expected a whole number, not {quoted(value)}")
    if number < minimum:
        raise ValueError(f"must be at least {minimum}, not {quoted(value)}")
    if number > maximum:
        raise ValueError(f"is past the limit of {maximum:.1e}; check the value")
    return int(number)


def ceil_div(size: int, parts: int) -> int:
    return -(-size // parts)


def round_up(size: int, multiple: int) -> int:
    return ceil_div(size, multiple) * multiple


def largest_count(holds: Callable[[int], bool], limit: int) -> int:
    """The last count from 1 to `limit` that it holds for, or 0. It must hold for all below that."""
    too_many = 1
    while too_many <= limit and holds(too_many):
        too_many *= 2
    counts = range(1, min(too_many, limit + 1))
    return bisect_left(counts, True, too_many // 2, key=lambda count: not holds(count))


def format_bytes(size: float) -> str:
    return _scaled(size, 1024, (" B", " KiB", " MiB", " GiB", " TiB", " PiB"))


def format_count(count: float) -> str:
    return _scaled(count, 1000, ("", "K", "M", "B", "T"))


def format_flops(flops: float) -> str:
    if flops >= 1e18:
        return f"{flops:.2e} FLOPs".replace("e+", "e")
    return _scaled(flops, 1000, tuple(f" {prefix}FLOPs" for prefix in ("", *"kMGTP")))


def format_flops_short(flops: float) -> str:
    """For a table whose heading has the unit."""
    return format_flops(flops).removesuffix("FLOPs").strip()


def format_tokens(tokens: int) -> str:
    """A context length in the notation that `--ctx` reads back."""
    for suffix, unit in (("M", MIB), ("k", KIB)):
        if tokens and tokens % unit == 0:
            return f"{tokens // unit}{suffix}"
    return f"{tokens:,}"


def format_number(number: float) -> str:
    """At least three significant digits, with no exponent and no trailing zeros."""
    decimals = max(0, 2 - math.floor(math.log10(abs(number)))) if number else 0
    text = f"{number:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def format_share(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _scaled(value: float, step: int, suffixes: tuple[str, ...]) -> str:
    power = 0
    while round(abs(value)) >= step and power < len(suffixes) - 1:
        value /= step
        power += 1
    return format_number(value) + suffixes[power]
