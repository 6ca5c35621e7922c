import io
import os

import pytest

import llmsize
from tests.samples import LLAMA_CONFIG, LLAMA_TOTAL
from tests.sources.gguf_samples import F16_BYTES, save, save_shards, with_key

LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n"


def refusal(source):
    with pytest.raises(llmsize.LlmsizeError) as error:
        llmsize.load(source)
    return str(error.value)


@pytest.mark.parametrize("name", ["sha256-0a", "model.bin", "config.json", "a.safetensors"])
def test_a_gguf_of_any_name(tmp_path, name):
    model = llmsize.load(save(tmp_path / name))
    assert (model.name, llmsize.weights(model).total_bytes) == (name, F16_BYTES)


def test_a_blob_is_named_by_its_header(tmp_path):
    assert (
        llmsize.load(with_key(save(tmp_path / "0a"), "general.name", "Tiny 1M")).name == "Tiny 1M"
    )


def test_text_that_begins_with_the_magic_is_text(write):
    assert "header" not in refusal(write("notes.yaml", "GGUF_PATH: here\n"))


def test_any_shard_and_their_folder_lead_to_the_first(tmp_path):
    shards = save_shards(tmp_path / "big")
    for source in (*shards, tmp_path):
        model = llmsize.load(source)
        assert (model.name, model.origin.checkpoint) == ("big", shards[0])
        assert llmsize.weights(model).total_bytes == F16_BYTES


def test_the_shard_at_fault_is_named(tmp_path):
    shards = save_shards(tmp_path / "big")
    shards[2].write_text(LFS_POINTER)
    assert refusal(shards[0]).startswith(f"{shards[2]}: ")
    shards[0].unlink()
    assert "big-00001-of-00003.gguf is missing" in refusal(tmp_path)


def test_a_renamed_shard_is_not_taken_for_the_whole(tmp_path):
    assert "one of 3 shards" in refusal(with_key(save(tmp_path / "0a"), "split.count", 3))


def test_a_projector_is_no_model(tmp_path):
    path = with_key(save(tmp_path / "a.gguf"), "general.type", "mmproj")
    assert "audio projector" in refusal(path)


def test_a_folders_other_files_are_not_models(tmp_path, write):
    for name in ("mmproj-F16.gguf", "imatrix_unsloth.gguf", "b.gguf.part", "._a.gguf"):
        save(tmp_path / name)
    write("README.md", "GGUF files")
    os.mkfifo(tmp_path / "pipe")
    path = save(tmp_path / "a-imatrix-Q8_0.gguf")
    assert llmsize.load(tmp_path).origin.checkpoint == path


def test_a_folder_with_several_lists_them_and_a_config_wins(tmp_path, write):
    save(tmp_path / "quants/a.gguf")
    save(tmp_path / "quants/blob")
    save_shards(tmp_path / "quants/big")
    listed = "3 GGUF models; give one of a.gguf, big-00001-of-00003.gguf, blob"
    assert refusal(tmp_path / "quants").endswith(listed)
    assert "give quants/a.gguf, quants/big-00001" in refusal(tmp_path)
    write("quants/config.json", LLAMA_CONFIG)
    assert llmsize.count(llmsize.load(tmp_path / "quants")).total == LLAMA_TOTAL


def test_downloads_that_went_wrong(tmp_path, write):
    write("cloned/a.gguf", LFS_POINTER)
    assert "a.gguf: is not a GGUF file but a Git LFS pointer" in refusal(tmp_path / "cloned")
    raw = save(tmp_path / "whole").read_bytes()
    assert "cut short" in refusal(write("a.gguf.part", raw[:200]))
    [warning] = llmsize.load(write("a.gguf.part", raw[:20_000])).origin.warnings
    assert "ends before its tensors" in warning


def test_a_pipe_is_refused_without_waiting(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "a.gguf")
    assert "from a pipe" in refusal(tmp_path / "a.gguf")
    raw = save(tmp_path / "b").read_bytes()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(raw)))
    assert "from a pipe" in refusal("-")
