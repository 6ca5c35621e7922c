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


# The "quant size" that llama-quantize --dry-run of build 9222 prints, in MiB.
LLAMA_QUANTIZE_MIB = {
    "llama2-7b": {
        **{"Q2_K": 2414.82, "Q3_K_S": 2811.02, "Q3_K_M": 3144.52, "Q3_K_L": 3429.77},
        **{"IQ4_XS": 3477.84, "IQ4_NL": 3669.37, "Q4_0": 3647.87, "Q4_1": 4041.68},
        **{"Q4_K_S": 3677.37, "Q4_K_M": 3891.24, "Q5_0": 4435.49, "Q5_1": 4829.30},
        **{"Q5_K_S": 4435.49, "Q5_K_M": 4560.87, "Q6_K": 5272.34, "Q8_0": 6828.64, "F16": 12853.02},
    },
    "mixtral-8x7b": {
        "Q2_K": 16508.57,
        "Q3_K_L": 23049.27,
        "Q4_K_M": 27129.87,
        "MXFP4_MOE": 24478.64,
    },
    "llama2-70b": {"Q2_K": 24282.14, "Q3_K_S": 28532.53, "Q4_K_S": 37430.73, "Q4_K_M": 39503.23},
}


@pytest.mark.parametrize("preset", LLAMA_QUANTIZE_MIB)
def test_gguf_mixes_against_llama_quantize(preset):
    model, printed = llmsize.load(preset), LLAMA_QUANTIZE_MIB[preset]
    ours = {mix: llmsize.weights(model, quant=mix.lower()).total_bytes / 2**20 for mix in printed}
    assert ours == pytest.approx(printed, abs=0.006)


def test_rows_that_are_no_multiple_of_256_fall_back():
    components = llmsize.weights(llmsize.load("qwen2.5-0.5b"), quant="Q4_K_M").components
    assert components["embedding"].formats == ("Q8_0",)
    assert components["attention"].formats == ("Q5_0", "Q8_0")


def test_a_mix_on_unconfirmed_layers_is_an_estimate():
    assert not llmsize.weights(llmsize.load("qwen3-8b"), quant="Q4_K_M").ranges
    assert "total_bytes" in llmsize.weights(llmsize.load("deepseek-v3"), quant="Q4_K_M").ranges
