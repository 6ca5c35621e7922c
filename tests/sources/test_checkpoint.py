"""Folders of safetensors files, whole and not."""

import json

import pytest

import llmsize
from tests.samples import LLAMA_CONFIG


def safetensors(start, end, data_bytes):
    header = json.dumps({"w": {"dtype": "U8", "shape": [1], "data_offsets": [start, end]}}).encode()
    return len(header).to_bytes(8, "little") + header + bytes(data_bytes)


@pytest.fixture
def measure(write):
    def call(files):
        for name, content in files.items():
            whole = safetensors(0, content, content) if isinstance(content, int) else content
            write(f"model/{name}.safetensors", whole)
        folder = write("model/config.json", LLAMA_CONFIG).parent
        return llmsize.weights(folder, from_checkpoint=True)

    return call


@pytest.mark.parametrize(
    ("files", "total_bytes", "others"),
    [
        ({"model": 10}, 10, False),
        ({"consolidated": 10}, 10, False),
        ({"model-00001-of-00002": 10, "model-00002-of-00002": 20}, 30, False),
        ({"model": 10, "model.fp16": 5}, 10, True),
        ({"model.fp16": 5, "model.bf16": 5}, 5, True),
        ({"model": 10, "model_fp16": 5, "model-00001-of-00004": 1}, 10, True),
        ({"model": 10, "consolidated": 11}, 10, True),
        ({"model": 10, "adapter_model": 1}, 10, True),
        ({"model-00001-of-00001": 10, "model.fp16-00001-of-00001": 5}, 10, True),
    ],
)
def test_one_copy_of_the_weights_is_counted(measure, files, total_bytes, others):
    result = measure(files)
    assert (result.checkpoint.total_bytes, result.checkpoint.complete) == (total_bytes, True)
    assert any("not counted" in warning for warning in result.warnings) == others


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({"model": safetensors(0, 1000, 999)}, "ends before its tensors do"),
        ({"model": safetensors(990, 1000, 500)}, "ends before its tensors do"),
        ({"model-00001-of-00003": 10, "model-00003-of-00003": 10}, "lacks 1 shard of 3"),
        ({"model-00000-of-00002": 10, "model-00002-of-00002": 10}, "lacks 1 shard"),
    ],
)
def test_a_cut_file_or_a_missing_shard_is_not_complete(measure, files, says):
    result = measure(files)
    assert not result.checkpoint.complete
    assert says in result.warnings[0]


def test_an_offset_past_64_bits_is_refused(measure):
    with pytest.raises(llmsize.LlmsizeError, match="header is damaged"):
        measure({"model": safetensors(0, 10**400, 0)})
