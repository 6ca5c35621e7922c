import json
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from llmsize import check, count, design
from llmsize.errors import LlmsizeError
from llmsize.sources.load import load
from tests.samples import LLAMA_SPEC


def by_hand(spec):
    """Total and active parameters of a Llama, with or without experts."""
    d, attention = spec["hidden_size"], spec["attention"]
    heads = attention["heads"]
    size = attention.get("head_dim", d // heads)
    layer = 2 * d * size * (heads + attention.get("kv_heads", heads)) + 2 * d
    outside = spec["vocab_size"] * d * (1 if spec.get("tie_embeddings") else 2) + d
    if moe := spec.get("moe"):
        layer += moe["experts"] * d
        widths = [moe["width"] * moe[key] for key in ("experts", "top_k")]
    else:
        widths = [spec["mlp"]["width"]] * 2
    return [outside + spec["layers"] * (layer + 3 * d * width) for width in widths]


@settings(max_examples=25)
@given(exponent=st.floats(7.7, 12))
@example(exponent=8.0)
def test_every_size_from_50m_to_1t_has_conventional_shapes(exponent):
    params = round(10**exponent)
    for candidate in design(params=params).candidates:
        assert candidate.total == by_hand(candidate.spec)[0] == pytest.approx(params, rel=0.02)
        assert 100 <= candidate.spec["hidden_size"] / candidate.spec["layers"] <= 200
        assert candidate.advice == ()


@pytest.mark.parametrize(
    ("params", "active", "tp"), [(3e9, 0.5e9, 8), (30e9, 3e9, 4), (1e12, 32e9, 8), (47e9, 13e9, 1)]
)
def test_experts_meet_both_budgets(params, active, tp):
    candidates = design(params=params, active=active, tp=tp).candidates
    shapes = {(one.spec["hidden_size"], one.spec["layers"]) for one in candidates}
    assert len(shapes) == len(candidates) > 1
    for one in candidates:
        assert [one.total, one.active] == by_hand(one.spec)
        assert by_hand(one.spec) == pytest.approx([params, active], rel=0.02)
        assert one.spec["attention"]["heads"] % tp == one.spec["moe"]["width"] % tp == 0


@pytest.mark.parametrize(
    "flags",
    [
        "--params 50M",
        "--params 3B --active 0.5B",
        "--params 1T",
        "--params 3B --like gpt2",
        "--params 3B --like mamba-2.8b",
        "--params 12B --like gemma4-26b-a4b",
        "--params 100B --active 10B --like deepseek-v3.2",
        "--params 30B --like nemotron3-super",
        "--params 20B --active 4B --like llama3-8b",
    ],
)
@pytest.mark.parametrize("tp", [2, 8])
def test_a_printed_spec_passes_a_strict_check(run, write, flags, tp):
    printed = run("design", *flags.split(), "--tp", tp, "--spec", 1)
    result = check(write("new.yaml", printed.out), strict=True, tp=tp)
    assert (printed.status, result.ok, result.checked) == (0, True, 1)


@pytest.mark.parametrize(
    "name", ["gemma3-27b", "deepseek-v3", "qwen3-next-80b", "kimi-linear-48b", "nemotron3-nano"]
)
def test_like_keeps_the_vocabulary_context_and_mechanisms(name):
    def mechanisms(model):
        return {(part.key, getattr(part, "window", None), part.norms) for _, part in model.parts()}

    followed = load(name)
    for candidate in design(params="14B", like=name).candidates:
        model = load(candidate.spec)
        assert count(model).total == pytest.approx(14e9, rel=0.02)
        assert model.settings.vocab_size == followed.settings.vocab_size
        assert model.settings.context == followed.settings.context
        assert mechanisms(model) == mechanisms(followed)
        assert not candidate.spec.keys() & {"quantization", "extras", "source"}


def test_what_check_would_warn_of_is_mended_and_said(write):
    like = write("m.yaml", LLAMA_SPEC.replace("128256", "50257").replace("500000", "100"))
    result = design(params="1B", like=like)
    spec = result.candidates[0].spec
    assert (spec["vocab_size"], spec["rope"]["base"]) == (50_304, 10_000)
    assert "padded to 50,304" in result.assumptions[1]
    assert "RoPE base is raised" in result.assumptions[2]


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("--params 1000", "--params binds: the smallest"),
        ("--params 100T", "--params binds: the largest"),
        ("--params 100M --vocab-size 4000000", "lower --vocab-size"),
        ("--params 3B --active 4B", "--active binds: 4B is not under"),
        ("--params 1T --active 100M", "1,024 experts hold under"),
        ("--params 3B --active 2.9B", "too few parameters are left"),
        ("--params 100M --tp 64", "--tp binds"),
        ("--params 3B --like deepseek-v4-flash", "compressed attention"),
        ("--params 3B --active 1B --like mamba-2.8b", "no MLP"),
        ("--params 3B --spec 9", "--spec"),
        ("--params many", "--params"),
    ],
)
def test_an_impossible_request_says_what_binds(run, flags, says):
    outcome = run("design", *flags.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert says in outcome.err


@pytest.mark.parametrize(
    ("request_", "key"),
    [({"params": "100M", "tp": 64}, "tp"), ({"params": "300M", "like": "kimi-k2"}, "params")],
)
def test_the_remedy_that_a_refusal_offers_works(request_, key):
    with pytest.raises(LlmsizeError) as refusal:
        design(**request_)
    offered = re.search(rf"--{key} (\S+)$", str(refusal.value))[1]
    assert design(**request_ | {key: offered}).candidates


def test_the_table_fits_and_json_holds_the_same_specs(run):
    flags = ["design", "--params", "1T", "--active", "32B", "--like", "kimi-linear-48b"]
    assert max(map(len, run(*flags).out.splitlines())) <= 80
    assert (
        run(*flags, "--spec", 2, "--json").json
        == run(*flags, "--json").json["candidates"][1]["spec"]
    )


@pytest.mark.parametrize(
    ("flags", "context"),
    [
        ("--active 0.5B --ctx 32k", 32_768),
        ("--ctx 10240k", 10_485_760),
        ("--ctx 2k", 8192),
        ("--like llama2-7b --ctx 128k", 131_072),
        ("--like gpt2 --ctx 32k", 32_768),
        ("--like gemma3-27b --ctx 32k", 131_072),
    ],
)
def test_a_longer_ctx_becomes_the_context(run, write, flags, context):
    printed = run("design", "--params", "3B", *flags.split(), "--spec", 1)
    path = write("new.yaml", printed.out)
    assert (load(path).settings.context, printed.err) == (context, "")
    assert count(load(path)).total == pytest.approx(3e9, rel=0.02)
    assert check(path, strict=True).ok


def test_a_context_past_that_of_like_is_said():
    notes = design(params="3B", like="llama3-8b", ctx="32k").assumptions
    assert "The context is raised from 8,192 to 32,768 tokens, for --ctx." in notes


@pytest.mark.parametrize(
    ("params", "active"),
    [("350M", None), ("3B", None), ("32B", None), ("3B", "0.5B"), ("30B", "3B"), ("120B", "5B")],
)
def test_without_tp_shapes_still_divide_across_the_usual_gpus(write, params, active):
    specs = [one.spec for one in design(params=params, active=active).candidates]
    for spec in specs:
        assert spec["attention"]["kv_heads"] in (2, 4, 8)
        assert not active or spec["moe"]["experts"] % 8 == 0
    best = write("best.json", json.dumps(specs[0]))
    assert all(check(best, tp=gpus, strict=True).ok for gpus in (2, 4, 8))


def test_experts_are_no_multiple_of_8_where_only_that_meets_the_budget():
    candidates = design(params="4B", active="3B").candidates
    assert {one.spec["moe"]["experts"] % 8 for one in candidates} - {0}
    assert by_hand(candidates[0].spec) == pytest.approx([4e9, 3e9], rel=0.02)
