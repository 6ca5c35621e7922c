"""The Python functions, as a program or a notebook calls them."""

import inspect
import pickle
import pydoc

import pytest

import llmsize
from tests.samples import LLAMA_CONFIG, LLAMA_SPEC, LLAMA_TOTAL

QUESTIONS = ["count", "kvcache", "flops", "rope", "weights", "fit", "train", "spec"]


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_name_or_path_serves_for_a_model(name, write):
    function, path = getattr(llmsize, name), write("a.yaml", LLAMA_SPEC)
    assert function("gpt2") == function(llmsize.load("gpt2"))
    assert function(path) == function(str(path)) == function(llmsize.load(path))


def test_compare_takes_names_too():
    assert llmsize.compare("gpt2", "llama3-8b").models[1].total == LLAMA_TOTAL


def test_a_switch_understands_text_or_refuses_it():
    def peak(value):
        return llmsize.train("gpt2", checkpointing=value).peak_bytes

    assert peak("false") == peak(False) == peak(None) > peak("true") == peak(True)
    with pytest.raises(llmsize.LlmsizeError, match="--checkpointing: expected true or false"):
        peak("sometimes")


@pytest.mark.parametrize("name", ["count", "kvcache", "flops", "rope", "weights", "fit", "train"])
def test_none_means_the_default(name):
    function = getattr(llmsize, name)
    keywords = list(inspect.signature(function).parameters)[1:]
    assert function("gpt2", **dict.fromkeys(keywords)) == function("gpt2")


def test_a_computed_float_serves_for_a_large_count():
    assert llmsize.design(params=0.1 * LLAMA_TOTAL).params == 803_026_125
    with pytest.raises(llmsize.LlmsizeError, match="--batch: expected a whole number"):
        llmsize.kvcache("gpt2", batch=1.5)


def test_vllms_names_are_keywords_too():
    theirs = llmsize.fit("llama3-8b", gpu="h100", tensor_parallel_size=2, max_model_len=4096)
    assert theirs == llmsize.fit("llama3-8b", gpu="h100", tp=2, ctx=4096)
    with pytest.raises(llmsize.LlmsizeError, match="--tp: differs from --tensor-parallel-size"):
        llmsize.fit("llama3-8b", gpu="h100", tp=2, tensor_parallel_size=4)


def test_a_model_pickles_with_its_origin(write):
    folder = write("model/config.json", LLAMA_CONFIG | {"hidden_sise": 1}).parent
    write("model/hf_quant_config.json", {"quantization": {"quant_algo": "FP8"}})
    for source in (folder, write("a.yaml", LLAMA_SPEC), "deepseek-v3", LLAMA_CONFIG):
        model = llmsize.load(source)
        copy = pickle.loads(pickle.dumps(model))
        assert copy == model
        assert llmsize.weights(copy) == llmsize.weights(model)
    assert llmsize.weights(folder).weight_format == "fp8-tensor"


def test_functions_and_errors_cross_to_another_process():
    assert pickle.loads(pickle.dumps(llmsize.fit)) is llmsize.fit
    with pytest.raises(llmsize.LlmsizeError) as refusal:
        llmsize.load("no-such-model")
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


def test_a_models_sizes_are_public():
    model = llmsize.load("llama3-8b")
    assert (model.hidden_size, model.layers, model.vocab_size) == (4096, 32, 128_256)


def test_help_shows_each_keyword():
    text = pydoc.render_doc(llmsize.fit, renderer=pydoc.plaintext)
    assert "gpu_memory_utilization: float | str | None = None" in text
    assert "tp, tensor_parallel_size: Tensor parallelism: split each layer" in text


@pytest.mark.parametrize("command", [llmsize.fit, llmsize.speed])
def test_a_command_that_reads_launches_still_has_the_default_model(command):
    assert command(gpu="h100").model == "llama3-8b"
