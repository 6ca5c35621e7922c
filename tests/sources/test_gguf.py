import math
from contextlib import suppress

import gguf
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import llmsize
from llmsize.sources.gguf.header import read_header
from llmsize.sources.gguf.tensor_types import TYPES as OUR_TYPES
from tests.gguf_files import TYPES, decoder_tensors, write_gguf

METADATA = {
    "block_count": 3,
    "context_length": 4096,
    "embedding_length": 256,
    "feed_forward_length": 512,
    "attention.head_count": 8,
    "attention.head_count_kv": 2,
    "rope.freq_base": 50_000.0,
}
TENSORS = decoder_tensors(300, 256, 32, [(8, 2, 512)] * 3)


def elements(tensors):
    return sum(map(math.prod, tensors.values()))


@pytest.fixture
def small(tmp_path):
    return write_gguf(tmp_path / "small.gguf", "llama", METADATA, TENSORS, TYPES.Q4_K, tokens=300)


def test_the_header_as_the_gguf_package_reads_it(small):
    theirs = {
        tensor.name: (
            tuple(tensor.shape),
            tensor.tensor_type.name,
            tensor.n_bytes,
            tensor.data_offset,
        )
        for tensor in gguf.GGUFReader(small).tensors
    }
    header = read_header(small)
    assert header.tensors == theirs
    assert header.metadata["llama.rope.freq_base"] == 50_000
    assert len(header.metadata["tokenizer.ggml.tokens"]) == 300


def test_tensor_types_match_the_gguf_package():
    newer = {42: ("Q2_0", 64, 2 + 16), 43: ("F8_E4M3", 1, 1)}  # From ggml-common.h and ggml.c.
    theirs = {kind.value: (kind.name, *gguf.GGML_QUANT_SIZES[kind]) for kind in TYPES}
    assert OUR_TYPES.items() <= (newer | theirs).items()


def test_a_file_is_a_model_with_its_own_bytes(small):
    model = llmsize.load(small)
    assert (model.name, model.origin.warnings) == ("small", ())
    assert llmsize.count(model).total == elements(TENSORS)
    assert llmsize.kvcache(model).bytes_per_token == 3 * 2 * 2 * 32 * 2
    stored = sum(tensor.n_bytes for tensor in gguf.GGUFReader(small).tensors)
    assert llmsize.weights(model).total_bytes == stored
    served = llmsize.fit(model, gpu="m4-max", engine="llama.cpp")
    assert served.weights_bytes == stored
    assert "small.gguf" in served.command


def test_head_counts_and_widths_that_differ_by_layer(tmp_path):
    layers = [(8, 2, 512), (0, 0, 256), (8, 4, 768)]
    heads, kv_heads, widths = map(list, zip(*layers, strict=True))
    lists = {"attention.head_count": heads, "attention.head_count_kv": kv_heads}
    tensors = decoder_tensors(300, 256, 32, layers, tied=True)
    metadata = METADATA | lists | {"feed_forward_length": widths}
    model = llmsize.load(write_gguf(tmp_path / "a.gguf", "deci", metadata, tensors))
    assert llmsize.count(model).total == elements(tensors)
    assert llmsize.kvcache(model).bytes_per_token == (2 + 4) * 2 * 32 * 2


def test_experts(tmp_path):
    tensors = decoder_tensors(300, 256, 32, [(8, 2, 512)] * 3, experts=4)
    metadata = METADATA | {"expert_count": 4, "expert_used_count": 1}
    result = llmsize.count(
        llmsize.load(write_gguf(tmp_path / "a.gguf", "llama", metadata, tensors))
    )
    assert (result.total, result.total - result.active) == (
        elements(tensors),
        3 * 3 * 3 * 256 * 512,
    )


def test_shards_are_read_together(tmp_path):
    names = list(TENSORS)
    paths = [tmp_path / f"big-0000{index}-of-00002.gguf" for index in (1, 2)]
    write_gguf(paths[0], "llama", METADATA, {name: TENSORS[name] for name in names[:9]}, TYPES.F32)
    with pytest.raises(llmsize.LlmsizeError, match=r"big-00002-of-00002\.gguf is missing"):
        llmsize.load(paths[0])
    write_gguf(paths[1], "llama", {}, {name: TENSORS[name] for name in names[9:]}, TYPES.F32)
    assert llmsize.weights(llmsize.load(paths[0])).total_bytes == 4 * elements(TENSORS)


def test_rope_factors_come_from_their_tensor(tmp_path):
    path = write_gguf(
        tmp_path / "a.gguf", "llama", METADATA, TENSORS | {"rope_freqs.weight": (16,)}
    )
    with path.open("r+b") as file:
        file.seek(gguf.GGUFReader(path).tensors[-1].data_offset)
        file.write(np.full(16, 8, "float32").tobytes())
    assert llmsize.rope(llmsize.load(path)).shortest_wavelength == pytest.approx(8 * math.tau)


def test_tensors_that_the_metadata_does_not_describe_are_pointed_out(tmp_path):
    path = write_gguf(
        tmp_path / "a.gguf", "llama", METADATA, TENSORS | {"blk.0.attn_x.weight": (9,)}
    )
    [warning] = llmsize.count(llmsize.load(path)).warnings
    assert f"hold {elements(TENSORS) + 9:,} parameters" in warning


@pytest.mark.parametrize(
    ("damage", "says"),
    [
        (lambda raw: b"", "is not a GGUF file"),
        (lambda raw: raw[:2000], "header is cut short"),
        (lambda raw: raw[:4] + b"\x01" + raw[5:], "GGUF version 1"),
        (lambda raw: raw[:8] + b"\xff" * 8 + raw[16:], "claims a count of"),
        (lambda raw: raw.replace(b"llama", b"otter"), "'otter' is not read from GGUF"),
    ],
)
def test_a_bad_header(run, small, damage, says):
    small.write_bytes(damage(small.read_bytes()))
    outcome = run("count", small)
    assert outcome.status == 2
    assert "small.gguf" in outcome.err
    assert says in outcome.err


@settings(max_examples=400)
@given(data=st.data())
def test_a_damaged_header_gives_an_answer_or_our_error(tmp_path, data):
    raw = bytearray(write_gguf(tmp_path / "a.gguf", "llama", METADATA, TENSORS).read_bytes()[:2200])
    for _ in range(data.draw(st.integers(1, 3))):
        place = data.draw(st.integers(4, 400) | st.integers(4, len(raw) - 1))
        raw[place] = data.draw(st.sampled_from([0, 1, 8, 9, 127, 255]))
    (tmp_path / "a.gguf").write_bytes(raw)
    with suppress(llmsize.LlmsizeError):
        assert llmsize.weights(llmsize.load(tmp_path / "a.gguf"), explain=True).total_bytes >= 0


def test_a_partial_rotary_size(tmp_path):
    metadata = METADATA | {"rope.dimension_count": 24}
    model = llmsize.load(write_gguf(tmp_path / "a.gguf", "phi3", metadata, TENSORS))
    assert llmsize.rope(model).ropes[0].rotary_dims == 24


def test_latent_attention(tmp_path):
    metadata = {
        **{"block_count": 27, "embedding_length": 2048, "feed_forward_length": 10944},
        **{"attention.head_count": 16, "attention.head_count_kv": 1, "vocab_size": 102400},
        **{
            "attention.key_length": 576,
            "attention.key_length_mla": 192,
            "rope.dimension_count": 64,
        },
        **{"attention.value_length_mla": 128, "attention.kv_lora_rank": 512, "expert_count": 64},
        **{"expert_used_count": 6, "expert_shared_count": 2, "expert_feed_forward_length": 1408},
        "leading_dense_block_count": 1,
    }
    path = write_gguf(tmp_path / "a.gguf", "deepseek2", metadata, {"output.weight": (102400, 2048)})
    assert llmsize.count(llmsize.load(path)).total == 15_706_484_224  # DeepSeek-V2-Lite's.


def test_a_change_keeps_the_files_bytes_or_says_that_it_does_not(run, small):
    own = llmsize.weights(llmsize.load(small)).total_bytes
    assert llmsize.weights(llmsize.load(small, overrides=["context=8k"])).total_bytes == own
    assert "--quant" in run("weights", small, "--set", "layers=4").err
    assert "--quant" in run("spec", small).err
