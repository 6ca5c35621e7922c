"""Damaged input gives an answer or our own error, and nothing else."""

import copy
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import llmsize
from llmsize.sources.documents import parse_document
from llmsize.sources.hf.registry import RECORDS
from llmsize.sources.presets import preset_files
from llmsize.specs.shorten import shorten
from tests.samples import LITGPT, LLAMA_CONFIG, LLAMA_SPEC, META_PARAMS, NANOTRON, NEOX_LLAMA

ODD_VALUES = st.sampled_from(
    [
        *(None, True, False, 0, 1, 2, 3, -1, 0.5, 1e-12, 1e29, 2**39, 10**40),
        *(float("inf"), float("nan"), "", "x", "auto", "8k", "re:(", "yarn"),
        *([], [0], [1, 2], [None], [[]], ["x"], [{}], {}, {"x": 1}, {"type": "yarn"}, {"x": {}}),
    ]
)
OFTEN_ABSENT = (
    *("layer_types", "rope_scaling", "rope_parameters", "head_dim", "sliding_window", "dtype"),
    *("quantization_config", "text_config", "vision_config", "num_nextn_predict_layers"),
    *("moe_layer_freq", "mlp_layer_types", "per_layer_config", "compress_ratios", "rope_theta"),
    *("architectures", "llm_config", "thinker_config", "id2label"),
)
QUANTIZED = {
    "quant_method": "compressed-tensors",
    "ignore": ["lm_head"],
    "config_groups": {"a": {"targets": ["Linear"], "weights": {"num_bits": 4, "type": "int"}}},
}
SHAPE_FILES = [
    META_PARAMS
    | {"moe": {"num_experts": 4, "num_experts_per_tok": 2}, "sliding_window": [8, None]},
    META_PARAMS | {"yarn": {"factor": 4, "original_max_position_embeddings": 64}},
    NEOX_LLAMA | {"attention_config": [[["flash"], 32]], "expansion_factor": 3},
    NANOTRON,
    LITGPT | {"rope_adjustments": {"factor": 2}, "rope_indices": [1, 0] * 16},
]
SCALED = {"rope_type": "yarn", "factor": 4, "beta_fast": 8, "original_max_position_embeddings": 64}


def whole_config(model_type):
    config = {"model_type": model_type, **RECORDS[model_type].defaults}
    config |= {
        "num_hidden_layers": 6,
        "hybrid_override_pattern": "M*-EM*",
        "num_experts_per_tok": 1,
    }
    return config | {"quantization_config": QUANTIZED, "rope_scaling": SCALED}


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def damaged(data, document, extra_keys=()):
    document = copy.deepcopy(document)
    for _ in range(data.draw(st.integers(1, 2))):
        choices = [*places(document), *((document, key) for key in extra_keys)]
        holder, key = choices[data.draw(st.integers(0, len(choices) - 1))]
        holder[key] = copy.deepcopy(data.draw(ODD_VALUES))
    return document


def ask_everything(document):
    with suppress(llmsize.LlmsizeError):
        model = llmsize.load(document)
        for question in (llmsize.count, llmsize.kvcache, llmsize.flops, llmsize.rope):
            assert json.loads(question(model, explain=True).to_json())["model"] == model.name
        assert llmsize.load(parse_document(llmsize.spec(model).encode()).data) == model


@settings(max_examples=1000)
@given(st.sampled_from(sorted(RECORDS)), st.data())
def test_damaged_configs(model_type, data):
    ask_everything(damaged(data, whole_config(model_type), OFTEN_ABSENT))


@settings(max_examples=500)
@given(st.sampled_from(SHAPE_FILES), st.data())
def test_damaged_shape_files(shape, data):
    ask_everything(damaged(data, shape))


@settings(max_examples=500)
@given(st.sampled_from(sorted(preset_files())), st.data())
def test_damaged_specs(preset, data):
    ask_everything(damaged(data, shorten(llmsize.load(preset))))


@settings(max_examples=500)
@given(st.sampled_from([LLAMA_SPEC, json.dumps(LLAMA_CONFIG)]), st.data())
def test_damaged_bytes(text, data):
    start = data.draw(st.integers(0, len(text)))
    junk = data.draw(st.binary(max_size=3) | st.text("{}[],:&*!|>'\"%@`-? \t\n<").map(str.encode))
    raw = text.encode()[:start] + junk + text.encode()[start + data.draw(st.integers(0, 5)) :]
    with suppress(llmsize.LlmsizeError):
        ask_everything(parse_document(raw).data)


@pytest.mark.parametrize("model_type", ["granite_swa", "muse_glimmer_text"])
def test_a_list_inside_a_list_of_bases_is_refused(model_type):
    config = {"model_type": model_type, "num_hidden_layers": 2, "layer_rope_theta": [[], 0]}
    with pytest.raises(llmsize.LlmsizeError, match="layer_rope_theta: expected"):
        llmsize.load(config)
