"""Files as llama.cpp's converter wrote them, against the configs that they were made from."""

from collections import Counter
from contextlib import suppress

import gguf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import llmsize
from llmsize.inventory.lower import lower
from llmsize.inventory.roles import Role
from llmsize.sources.gguf.reader import FILE_TYPES
from llmsize.sources.hf.registry import GGUF_FORMS
from llmsize.storage.choice import storage_for
from llmsize.storage.storage import Place
from tests.converted_files import (
    FIXTURES,
    disagreements,
    fixture_of,
    size_bytes,
    tensors_of,
    write_fixture,
)

EVERY = pytest.mark.parametrize("fixture", FIXTURES, ids=lambda one: one["config"]["model_type"])
# The converter writes these from the same class as an architecture that has a fixture.
SAME_AS_ANOTHER = {"bailingmoe", "paddleocr", "qwen3vl", "qwen3vlmoe"}


def load(tmp_path, fixture, tensors=None, **metadata):
    fixture = fixture | {"metadata": fixture["metadata"] | metadata}
    return llmsize.load(write_fixture(tmp_path / "a.gguf", fixture, tensors))


def mixed(fixture):
    """Neighbouring matrices get unlike types, so that bytes given to the wrong weight show."""
    tensors = tensors_of(fixture)
    for index, (name, (kind, shape)) in enumerate(tensors.items()):
        if kind == "F16" and shape[-1] % 32 == 0:
            tensors[name] = (("Q4_0", "Q8_0", "F16", "Q5_1", "Q4_1")[index % 5], shape)
    return tensors


@EVERY
def test_a_file_reads_as_its_config_and_each_weight_has_its_tensors_bytes(tmp_path, fixture):
    tensors = mixed(fixture)
    model = load(tmp_path, fixture, tensors)
    assert disagreements(llmsize.load(fixture["config"]), model) == {}

    sizes = {name: size_bytes(*tensor) for name, tensor in tensors.items()}
    assert llmsize.weights(model).total_bytes == pytest.approx(sum(sizes.values()), abs=3)
    storage, found, expected = storage_for(model), Counter(), Counter()
    for group in lower(model).groups:
        for layer in group.layers:
            for weight in group.weights:
                size = storage.choose(weight, Place(layer)).size_bytes(weight.shape) * weight.copies
                if weight.role in (Role.LAYER_TABLE, Role.LAYER_INPUT):
                    found[weight.role] += size
                    continue
                found[layer, weight.component == "experts"] += size
                if (weight.component, weight.role) == ("experts", Role.DOWN):
                    assert size == pytest.approx(sizes[f"blk.{layer}.ffn_down_exps.weight"])
    for name, size in sizes.items():
        if name.startswith("blk.") and (layer := int(name.split(".")[1])) < model.layers:
            expected[layer, "_exps" in name and not name.endswith("scale")] += size
    expected[Role.LAYER_TABLE] = sizes.get("per_layer_token_embd.weight", 0)
    expected[Role.LAYER_INPUT] = sizes.get("per_layer_model_proj.weight", 0)
    assert dict(found) == pytest.approx(dict(+expected))
    tables = {one.weight.role: one.copy_bytes for one in storage.stored(lower(model))}
    assert tables[Role.EMBEDDING] == pytest.approx(sizes["token_embd.weight"])
    head_bytes = sizes.get("output.weight", sizes["token_embd.weight"])
    assert tables[Role.HEAD] == pytest.approx(head_bytes)


def test_every_architecture_has_a_converted_file():
    assert {one["architecture"] for one in FIXTURES} | SAME_AS_ANOTHER == GGUF_FORMS.keys()


def test_file_types_are_named_as_the_gguf_package_names_them():
    theirs = {one.value: one.name.partition("_")[2] for one in gguf.LlamaFileType if one < 1024}
    assert theirs.items() <= FILE_TYPES.items()


def test_the_facts_that_an_engine_needs(tmp_path):
    fixture = fixture_of("glm4moe")
    model = load(tmp_path, fixture, **{"general.file_type": 15})
    assert model.origin.gguf[:4] == ("Q4_K_M", 1, False, False)
    mtp = [tensor for name, tensor in tensors_of(fixture).items() if name.startswith("blk.8.")]
    storage = storage_for(model)
    assert (storage.mtp_layers, storage.mtp_bytes) == (1, sum(size_bytes(*one) for one in mtp))
    assert llmsize.count(model).extras == llmsize.count(fixture["config"]).extras


def test_latent_attention_in_the_older_layout(tmp_path):
    fixture = fixture_of("deepseek2")
    assert not load(tmp_path, fixture).origin.gguf.has_old_mla_layout
    older = {key: value for key, value in fixture["metadata"].items() if "_mla" not in key}
    older |= {".attention.key_length": 24 + 8, ".attention.value_length": 32}
    model = load(tmp_path, fixture | {"metadata": older})
    assert model.origin.gguf.has_old_mla_layout
    assert disagreements(llmsize.load(fixture["config"]), model) == {}


def test_unused_keys_and_values_of_layers_that_share_a_cache_are_stored_and_not_counted(tmp_path):
    fixture = fixture_of("gemma4")
    tensors = tensors_of(fixture)
    plain_bytes = llmsize.weights(load(tmp_path, fixture)).total_bytes
    unused = {f"blk.6.attn_{name}.weight": ("F16", (64, 192)) for name in "kv"}
    assert tensors.keys().isdisjoint(unused)
    model = load(tmp_path, fixture, tensors | unused)
    assert disagreements(llmsize.load(fixture["config"]), model) == {}
    assert llmsize.weights(model).total_bytes == plain_bytes + 2 * 2 * 64 * 192


def test_a_missing_size_is_named_as_the_file_names_it_and_gets_no_default(tmp_path):
    fixture = fixture_of("qwen3moe")
    metadata = {key: one for key, one in fixture["metadata"].items() if "used_count" not in key}
    with pytest.raises(llmsize.LlmsizeError, match=r"qwen3moe\.expert_used_count: is missing"):
        load(tmp_path, fixture | {"metadata": metadata})


@pytest.mark.parametrize(
    ("architecture", "metadata", "says"),
    [
        ("clip", {}, "is a vision or audio projector"),
        ("llama", {"general.type": "adapter"}, "is a LoRA adapter"),
        ("llama", {"general.type": "imatrix"}, "is an importance matrix"),
        ("nomic-bert", {}, "is or has an encoder"),
        ("t5", {}, "is or has an encoder"),
        ("llama", {".attention.causal": False}, "is or has an encoder"),
        ("rwkv7", {}, "'rwkv7' is not read from GGUF"),
    ],
)
def test_other_files_are_refused_as_what_they_are(tmp_path, architecture, metadata, says):
    with pytest.raises(llmsize.LlmsizeError, match=says):
        load(tmp_path, fixture_of("llama") | {"architecture": architecture}, **metadata)


def test_a_file_of_mtp_layers_alone_is_refused(tmp_path):
    fixture = fixture_of("glm4moe")
    tensors = tensors_of(fixture)
    mtp = {name: one for name, one in tensors.items() if name.startswith(("blk.8.", "token_embd"))}
    with pytest.raises(llmsize.LlmsizeError, match="holds only a model's MTP layers"):
        load(tmp_path, fixture, mtp)


ODD_VALUES = [
    0,
    1,
    -1,
    3,
    2**31 - 1,
    0.5,
    1e38,
    float("nan"),
    True,
    "x",
    [0],
    [1.5],
    ["x"],
    [3] * 9,
]


@settings(max_examples=150)
@given(data=st.data())
def test_odd_metadata_gives_an_answer_or_our_error(tmp_path, data):
    fixture = FIXTURES[data.draw(st.integers(0, len(FIXTURES) - 1))]
    keys = st.sampled_from(sorted(fixture["metadata"]))
    changes = data.draw(st.dictionaries(keys, st.sampled_from(ODD_VALUES), min_size=1, max_size=2))
    with suppress(llmsize.LlmsizeError):
        assert llmsize.weights(load(tmp_path, fixture, **changes)).total_bytes > 0
