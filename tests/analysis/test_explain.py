"""`--explain`. Each line is evaluated, so that it cannot say one thing and give another."""

import math
import re

import pytest

import llmsize
from llmsize.render.wrapping import wrapped_formula
from llmsize.sources.presets import preset_files


def evaluated(expression):
    """With its words taken out. It is only ever a sum of products, with sums in brackets."""
    expression = re.sub(r"'.*?'|,|(?<= )(?!x )[A-Za-z_][\w]*", "", expression)
    expression = re.sub(r"\((.*?)\)", lambda inner: str(evaluated(inner[1])), expression)
    return sum(math.prod(map(float, term.split(" x "))) for term in expression.split("+"))


@pytest.mark.parametrize("preset", preset_files())
def test_each_line_adds_up(preset):
    counts = llmsize.count(preset, explain=True)
    cache = llmsize.kvcache(preset, batch=3, ctx=5000, kv_dtype="q8_0", explain=True)
    totals = []
    for line in (*counts.explanation, *cache.explanation):
        name, *sides = line.split(" = ")
        if len(sides) == 2 and not sides[0].startswith("total"):
            assert evaluated(sides[0]) == pytest.approx(evaluated(sides[1]), abs=100, rel=0), line
        if name == "total":
            totals.append(evaluated(sides[0]))
    assert totals == [counts.total, cache.total_bytes]


def test_a_layers_subtotals(run):
    text = run("count", "llama3-8b", "--explain").text
    assert "k = (8 KV heads x 128) x 4,096 = 4,194,304" in text
    assert "41,943,040 attention + 8,192 norm + 176,160,768 mlp = 218,112,000" in text


@pytest.mark.parametrize(
    ("preset", "formula"),
    [
        ("llama3-8b", "2 x 32 layers x 8 KV heads x 128 x 2 bytes = 131,072"),
        ("deepseek-v3", "61 layers x (512 latent + 64 RoPE) x 2 bytes = 70,272"),
    ],
)
def test_the_cache_is_written_as_people_know_it(run, preset, formula):
    assert formula in run("kvcache", preset, "--explain").out


def test_a_line_breaks_between_terms_and_never_in_brackets():
    formula = "  sum = 1 one x (2 two + 3 three) + 4 four x 5 five - 6 six = 19"
    assert wrapped_formula(formula, 36) == [
        "  sum = 1 one x (2 two + 3 three)",
        "      + 4 four x 5 five - 6 six = 19",
    ]
    assert wrapped_formula("a = 1 one x 2 two x 3 three", 16) == [
        "a = 1 one",
        "    x 2 two",
        "    x 3 three",
    ]


@pytest.mark.parametrize(
    "call",
    [
        "count deepseek-v3",
        "kvcache deepseek-v4-flash",
        "flops deepseek-v3",
        "fit --gpu h100",
        "train deepseek-v3 --gpu h100 --num-gpus 1024 --zero 3",
        "count deepseek-v3 --format markdown",
    ],
)
def test_a_wrapped_formula_goes_on_with_an_operator(run, call):
    outcome = run(*call.split(), "--explain")
    formulas = next(text for text in outcome.out.split("\n\n") if " = " in text)
    assert all(re.match(r" +[=+x/-] ", line) for line in re.findall(r"(?m)^    .*", formulas))
    assert max(map(len, formulas.splitlines())) <= 80
