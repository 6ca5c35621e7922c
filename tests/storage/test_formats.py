import pytest

import llmsize
from tests.samples import LLAMA_TOTAL

SHAPES = [(4096, 4096)] * 2 + [(1024, 4096)] * 2 + [(14336, 4096)] * 2 + [(4096, 14336)]
KEPT_BYTES = 2 * (2 * 128256 * 4096 + 65 * 4096)


@pytest.mark.parametrize(
    ("quant", "matrix_bytes"),
    [
        ("fp8", lambda out, n: out * n + 2 * out),
        ("INT8", lambda out, n: out * n + 2 * out),
        ("fp8_block", lambda out, n: out * n + 4 * (out // 128) * (n // 128)),
        ("awq", lambda out, n: out * n // 2 + 2 * out * (n // 128) + out // 2 * (n // 128)),
        ("gptq", lambda out, n: out * n // 2 + 5 * out // 2 * (n // 128) + 4 * n),
        ("nf4", lambda out, n: out * n // 2 + out * n // 64 + 4 * out * n // 16384 + 1088),
        ("mxfp4", lambda out, n: out * n // 32 * 17),
        ("nvfp4", lambda out, n: out * n // 16 * 9 + 8),
    ],
)
def test_each_format_by_hand(quant, matrix_bytes):
    expected = KEPT_BYTES + 32 * sum(matrix_bytes(*shape) for shape in SHAPES)
    result = llmsize.weights(llmsize.load("llama3-8b"), quant=quant)
    assert result.total_bytes == expected
    assert result.bits_per_weight == 8 * expected / LLAMA_TOTAL


@pytest.mark.parametrize(("preset", "gib"), [("gpt-oss-120b", 60.8), ("gpt-oss-20b", 12.8)])
def test_mxfp4_checkpoints_from_table_1_of_arxiv_2508_10925(preset, gib):
    result = llmsize.weights(llmsize.load(preset))
    assert result.total_bytes / 2**30 == pytest.approx(gib, abs=0.05)
    assert result.components["attention"].formats == ("bf16",)


def test_a_dtype_alone_means_no_quantization():
    assert (
        llmsize.weights(llmsize.load("deepseek-v3"), dtype="bf16").total_bytes
        == 2 * 671_026_404_352
    )


def test_the_tower_is_included_and_mtp_is_apart():
    model = llmsize.load("qwen3.5-27b")
    counts, result = llmsize.count(model), llmsize.weights(model)
    assert result.total_bytes == 2 * (counts.total + counts.extras["vision"])
    assert result.mtp_bytes == 2 * counts.extras["mtp"]
