import math

import pytest

import llmsize
from tests.samples import LLAMA_CONFIG

FACTORS = {"short_factor": [1.5] * 64, "long_factor": [1 + pair for pair in range(64)]}
ORIGINAL = {"original_max_position_embeddings": 2048}
SCALINGS = [
    {"rope_type": "linear", "factor": 4.0},
    {"rope_type": "dynamic", "factor": 3.0},
    {"rope_type": "yarn", "factor": 4.0, **ORIGINAL},
    {"rope_type": "yarn", "factor": 4.0, "beta_fast": 8, "truncate": False, **ORIGINAL},
    {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 2, "high_freq_factor": 5, **ORIGINAL},
    {"rope_type": "longrope", "factor": 4.0, **FACTORS, **ORIGINAL},
    {"rope_type": "proportional", "partial_rotary_factor": 0.25, "factor": 2.0},
]


@pytest.mark.parametrize(("base", "longest"), [(10_000, 54_410), (500_000, 2_559_196)])
def test_wavelengths_at_head_size_128(base, longest):
    result = llmsize.rope(llmsize.load("llama3-8b", overrides={"rope.base": base}))
    assert result.shortest_wavelength == pytest.approx(math.tau)
    assert result.longest_wavelength == pytest.approx(longest, abs=1)


@pytest.mark.parametrize("ctx", [1024, 20_000])
@pytest.mark.parametrize("scaling", SCALINGS, ids=lambda scaling: scaling["rope_type"])
def test_each_scaling_against_transformers(scaling, ctx):
    transformers = pytest.importorskip("transformers")
    config = LLAMA_CONFIG | {"rope_scaling": scaling}
    theirs = transformers.LlamaConfig(**config | {"rope_scaling": dict(scaling)})
    compute = transformers.modeling_rope_utils.ROPE_INIT_FUNCTIONS[scaling["rope_type"]]
    frequencies, _ = compute(theirs, seq_len=ctx)
    expected = [math.tau / frequency for frequency in frequencies.tolist() if frequency]
    [spectrum] = llmsize.rope(llmsize.load(config), ctx=ctx).ropes
    assert spectrum.wavelengths == pytest.approx(expected, rel=1e-4)


def test_pairs_that_never_complete_a_turn():
    # 2 pi x 500,000^(i / 64) passes 8,192 at i = 34.98.
    [spectrum] = llmsize.rope(llmsize.load("llama3-8b")).ropes
    assert spectrum.incomplete_pairs == 64 - 35


def test_each_distinct_rope_is_listed():
    ropes = llmsize.rope(llmsize.load("gemma3-4b")).ropes
    assert [(one.layers, one.base, one.scaling) for one in ropes] == [
        (29, 10_000, None),
        (5, 1_000_000, "linear"),
    ]


def test_a_model_without_rope_has_no_wavelengths(run):
    assert run("rope", "gpt2", "--json").json["longest_wavelength"] is None
    assert "uses no RoPE" in run("rope", "gpt2").text


@pytest.mark.parametrize("ctx", ["1", "8k", "1000M"])
def test_the_plot_comes_with_its_caveat(run, ctx):
    text = run("rope", "--ctx", ctx).text
    assert "pair 63" in text
    assert "does not make a model good at long context" in text
