import pytest

import llmsize
from tests.samples import LLAMA_TOTAL


def speed(preset, **options):
    return llmsize.speed(llmsize.load(preset), **options)


def test_the_ideal_is_the_bytes_read_over_the_bandwidth():
    result = speed("llama3-8b", gpu="h100", prompt=1000, output=200)
    read_bytes = 2 * (LLAMA_TOTAL - 128256 * 4096) + 1100 * 128 * 1024
    assert result.ideal_tpot_ms == pytest.approx(read_bytes / 3350e9 * 1e3)
    assert result.tpot_ms > result.ideal_tpot_ms


@pytest.mark.parametrize(
    ("preset", "options", "published"),
    [  # gpt-fast's README, and llama.cpp's llama-bench tables.
        ("llama2-7b", {"gpu": "a100", "prompt": 5, "output": 200}, 104.9),
        (
            "llama3-8b",
            {"gpu": "4080", "prompt": 1, "engine": "llama.cpp", "quant": "Q4_K_M"},
            108.15,
        ),
        ("llama2-7b", {"gpu": "m1-max", "prompt": 1, "engine": "llama.cpp", "quant": "Q8_0"}, 40.2),
    ],
)
def test_the_range_holds_published_speeds(preset, options, published):
    low, high = speed(preset, **options).ranges["decode_tokens_per_s"]
    assert low <= published <= high


@pytest.mark.parametrize(
    ("options", "bound"),
    [
        ({"gpu": "h100"}, "weights"),
        ({"gpu": "h100", "batch": 8, "prompt": "32k", "output": "8k"}, "cache"),
        ({"gpu": "h100", "batch": 64, "prompt": 2048, "output": 16}, "compute"),
        ({"gpu": "l40s", "tp": 8, "batch": 64, "prompt": 2048, "output": 16}, "communication"),
    ],
)
def test_what_bounds_it(options, bound):
    assert speed("llama3.1-8b", **options).bound == bound


def test_a_batch_reads_more_of_the_experts():
    one, many = (
        speed("mixtral-8x7b", gpu="h200", batch=n).tpot_parts_ms["weights"] for n in (1, 32)
    )
    assert many / one == pytest.approx(46.6 / 12.7, rel=0.02)  # All its weights, over the active.


def test_cost_is_for_every_gpu():
    result = speed("llama3-70b", gpu="h100", tp=4, batch=16, price=2.5)
    assert result.decode_tokens_per_s == pytest.approx(16 * 1000 / result.tpot_ms)
    assert result.cost_per_million_tokens == pytest.approx(
        10 / 3600 / result.decode_tokens_per_s * 1e6
    )


def test_with_no_known_peak_there_is_no_prefill_figure(run):
    assert speed("llama3-8b", gpu="a10g").ttft_ms is None
    assert "from bandwidth alone" in run("speed", "--gpu", "a10g").text


def test_it_warns_when_the_set_up_does_not_fit(run):
    outcome = run("speed", "llama3-70b", "--gpu", "4090")
    assert outcome.status == 0
    assert "short on each GPU" in outcome.err


def test_fit_shows_the_same_estimate():
    served = llmsize.fit(llmsize.load("llama3-8b"), gpu="h100", ctx=1100)
    alone = speed("llama3-8b", gpu="h100", prompt=1000, output=200)
    assert served.decode_only_tokens_per_s == pytest.approx(alone.decode_tokens_per_s)


@pytest.mark.parametrize(
    ("args", "says"), [([], "needs --gpu"), (["--gpu-memory", "24GiB"], "bandwidth")]
)
def test_refusals(run, args, says):
    outcome = run("speed", *args)
    assert outcome.status == 2
    assert says in outcome.err


def test_ctx_is_the_prompt_and_the_output_together():
    assert speed("llama3-8b", gpu="h100", ctx="8k") == speed("llama3-8b", gpu="h100", prompt=7936)
    with pytest.raises(llmsize.LlmsizeError, match="give two of them that agree"):
        speed("llama3-8b", gpu="h100", ctx=100, prompt=100)


def test_the_table_stops_at_the_engines_limit():
    rows = speed("llama3-8b", gpu="h100", max_num_seqs=16).batches
    assert [row.batch for row in rows] == [1, 4, 16]
