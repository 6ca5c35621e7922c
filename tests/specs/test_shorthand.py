import jsonschema
import pytest
import yaml
from pydantic import ValidationError

import llmsize
from llmsize.sources.presets import preset_files
from llmsize.specs.attention import Attention
from llmsize.specs.schema import spec_schema
from tests.samples import LLAMA_CONFIG, LLAMA_SPEC

HYBRID = (
    LLAMA_SPEC.replace("layers: 32", "layers: 9")
    + """\
moe: {experts: 4, top_k: 2, width: 64}
blocks:
  local: [{attention: {window: 1024, rope: {base: 10000}}}, moe]
  global: [attention, moe]
  dense: [{attention: {rope: null}}, mlp]
first: [dense: 2]
pattern: [local: 2, global]
"""
)


def test_the_plain_case_is_nine_lines(write):
    written = llmsize.spec(llmsize.load(write("sample.json", LLAMA_CONFIG)))
    assert written == LLAMA_SPEC.replace("vocab_size", "family: llama\nvocab_size")


def test_first_runs_once_and_the_pattern_repeats(write):
    model = llmsize.load(write("hybrid.yaml", HYBRID))
    layers = {block.name: block.layers for block in llmsize.count(model).blocks}
    assert layers == {"dense": (0, 1), "local": (2, 3, 5, 6, 8), "global": (4, 7)}
    ropes = llmsize.rope(model)
    assert [(one.base, one.layers) for one in ropes.ropes] == [(10_000, 5), (500_000, 2)]
    assert ropes.layers_without_rope == 2


@pytest.mark.parametrize("name", preset_files())
def test_a_preset_is_its_own_shortest_spec_and_suits_the_schema(name):
    text = preset_files()[name].read_text()
    assert llmsize.spec(llmsize.load(name)) == text
    jsonschema.validate(yaml.safe_load(text), spec_schema())


@pytest.mark.parametrize("name", ["no", "1e3", "3.10", "null", "a: b", "[x]", "two\nlines", "模型"])
def test_any_name_reads_back(write, name):
    model = llmsize.load(write("hybrid.yaml", HYBRID), overrides={"name": name})
    assert llmsize.load(write("again.yaml", llmsize.spec(model))) == model


def test_the_schema_catches_an_unknown_key():
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(
            yaml.safe_load(LLAMA_SPEC.replace("kv_heads", "kv_head")), spec_schema()
        )


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("kv_heads", "kv_head", ":6:24: attention.kv_head: unknown key; did you mean kv_heads?"),
        ("layers: 9", "layer: 9", ":4:1: layer: unknown key; did you mean layers?"),
        ("kv_heads", "num_key_value_heads", "did you mean kv_heads?"),
        ("top_k: 2", "top_k:2", "put a space after the colon"),
        ("name: sample", "quantization: {format: fp8, bits: 3}", "fp8 fixes its bits"),
        ("layers: 9\n", "", "layers: is missing"),
        ("layers: 9", "layers: 10001", "layers: expected less than or equal to 10000"),
        ("kv_heads: 8", "kv_heads: 5", ":6:24: attention.kv_heads: 32 heads do not divide among 5"),
        ("heads: 32", "heads: 40", "hidden size 4096 does not divide into 40 heads"),
        ("heads: 32", "heads: 32, head_dim: 127", "the rotary size is 127"),
        ("top_k: 2", "top_k: 5", "moe.top_k: a token cannot use 5 of 4 experts"),
        ("window: 1024", "window: -1", "blocks.local.0.attention.window: must be at least 1"),
        ("window: 1024", "window: 8, chunk: 8", "a window or a chunk"),
        ("rope: null", "shared_kv: true", "no earlier layer has a cache"),
        ("local: 2,", "locl: 2,", "did you mean local?"),
        ("local: 2,", "", "blocks.local: no layer uses it"),
        ("}}, mlp]", "}}, moe]", "mlp: no block has this part"),
        ("[attention, moe]", "[atention, moe]", "did you mean attention?"),
        ("base: 500000", "base: 5e5, scaling: {type: yarn}", "yarn scaling needs factor"),
        ("base: 500000", "base: 5e5, scaling: {typ: yarn}", "did you mean type?"),
        ("width: 14336", "gated: false", "width is missing"),
        ("name: sample", "version: 2", "reads format 1, not 2"),
    ],
)
def test_a_bad_spec_is_named_by_line_and_field(run, write, old, new, says):
    outcome = run("count", write("bad.yaml", HYBRID.replace(old, new)))
    assert outcome.status == 2
    assert "bad.yaml" in outcome.err
    assert says in outcome.err


def test_two_feed_forward_parts_need_blocks(write):
    with pytest.raises(llmsize.LlmsizeError, match="say with blocks and pattern"):
        llmsize.load(write("both.yaml", LLAMA_SPEC + "moe: {experts: 4, top_k: 2, width: 64}"))


@pytest.mark.parametrize("change", [{"windw": 4096}, {"window": -1}])
def test_a_changed_part_is_validated(change):
    with pytest.raises(ValidationError):
        Attention(heads=4).replace(**change)
