import numpy as np
import pytest

from llmsize import units


@pytest.mark.parametrize(
    ("parse", "typed", "value"),
    [
        (units.parse_size, "128,256", 128256),
        (units.parse_size, "14_336", 14336),
        (units.parse_size, 4096.0, 4096),
        (units.parse_size, np.int64(4), 4),
        (units.parse_size, " 010 ", 10),
        (units.parse_tokens, "8k", 8192),
        (units.parse_tokens, "1.5 K", 1536),
        (units.parse_tokens, "1M", 2**20),
        (units.parse_count, "8b", 8 * 10**9),
        (units.parse_count, "15.6T", 156 * 10**11),
        (units.parse_count, "1e12", 10**12),
        (units.parse_count, 8.03e9 / 3, 2_676_666_667),
        (units.parse_count, 3.8e25, 38 * 10**24),
        (units.parse_count, np.float32(2e6), 2 * 10**6),
        (units.parse_positive, "8.000", 8),
        (units.parse_bytes, "16GiB", 16 * 2**30),
        (units.parse_bytes, "16 gb", 16 * 10**9),
        (units.parse_positive, "5e5", 500_000),
        (units.parse_positive, ".5", 0.5),
        (units.parse_share, "40%", 0.4),
    ],
)
def test_numbers_as_people_type_them(parse, typed, value):
    assert parse(typed) == value


@pytest.mark.parametrize(
    ("parse", "typed", "says"),
    [
        (units.parse_size, True, "not true"),
        (units.parse_size, "32k", "written in full"),
        (units.parse_size, "128.000", "could be 128 or 128000"),
        (units.parse_tokens, "1.000", "could be 1 or 1000"),
        (units.parse_count, "1.000", "could be 1 or 1000"),
        (units.parse_count, 1.5, "whole number"),
        (units.parse_size, "1,5", "whole number"),
        (units.parse_size, 1.5, "whole number"),
        (units.parse_size, 0, "at least 1"),
        (units.parse_size, "1e99", "past the limit"),
        (units.parse_size, "1e999999999", "whole number"),
        (units.parse_positive, float("nan"), "expected a number"),
        (units.parse_positive, float("inf"), "expected a number"),
        (units.parse_bytes, "24", "with its unit"),
        (units.parse_bytes, "24G", "with its unit"),
        (units.parse_share, "40", "such as 0.4 or 40%"),
    ],
)
def test_what_is_ambiguous_or_absurd_is_refused(parse, typed, says):
    with pytest.raises(ValueError, match=says):
        parse(typed)


def test_formats():
    assert [units.format_bytes(size) for size in (0, 1536, 2**30 - 1)] == [
        "0 B",
        "1.5 KiB",
        "1 GiB",
    ]
    assert [units.format_count(n) for n in (999, 8_030_261_248, 10**11)] == ["999", "8.03B", "100B"]
    assert units.format_flops(3.8e25) == "3.80e25 FLOPs"
