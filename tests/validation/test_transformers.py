"""Every importer against transformers' own class, and where the two are known to differ."""

import dataclasses
import io
import json

import pytest

import llmsize
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.families.qwen4 import QWEN4_MOE_TEXT
from llmsize.sources.hf.heads import SCORING_TASKS
from llmsize.sources.hf.hf_config import hf_config
from llmsize.sources.hf.registry import EVERY_ALIAS, FAMILIES, RECORDS, WRAPPERS
from tests.samples import LLAMA_CONFIG, WRITTEN_PRESETS

pytest.importorskip("torch")
pytest.importorskip("transformers")

import torch
import transformers

from llmsize.validation.hf.build import build
from llmsize.validation.hf.trace import trace
from llmsize.validation.running import has_extra_matrices
from tests.validation.configs import (
    ONLY_WRAPPED,
    generate,
    library_defaults,
    wrappers_without_records,
)

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

TYPES = [
    pytest.param(
        name,
        marks=pytest.mark.skipif(
            name not in transformers.CONFIG_MAPPING, reason=f"transformers lacks {name}"
        ),
    )
    for name in RECORDS
]
IS_OLDER = tuple(map(int, transformers.__version__.split(".")[:2])) < (5, 27)
# transformers' own defaults for these make no model that runs.
UNUSABLE_DEFAULTS = {
    "deepseek_v2": {"num_experts_per_tok": 2},
    "dots1": {"n_routed_experts": 8, "num_experts_per_tok": 2},
    "glm4_moe": {"head_dim": 128},
    "glm4v_moe_text": {"head_dim": 128},
    "qwen3_omni_moe_text": {"head_dim": 128},
    "qwen4_exp_text": {
        key: size for key, size in QWEN4_MOE_TEXT.defaults.items() if "indexer" in key
    },
}
UNKNOWN = LLAMA_CONFIG | {"model_type": "helium", "num_hidden_layers": 2}


def statuses(config):
    result = llmsize.validate(llmsize.load(config), against="transformers", device="cpu")
    return {check.name: check.status for check in result.checks}


def differing(config):
    return {name: status for name, status in statuses(config).items() if status != "ok"}


def figures(config):
    model = llmsize.load(config)
    counted, cache = llmsize.count(model), llmsize.kvcache(model, ctx="1M")
    ropes = sorted((one.layers, one.wavelengths) for one in llmsize.rope(model).ropes)
    return counted.components, counted.active, cache.total_bytes, ropes, model.settings.context


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("model_type", [one for one in TYPES if one.values[0] not in ONLY_WRAPPED])
def test_a_generated_config(model_type, seed):
    assert_confirmed(model_type, seed)


@pytest.mark.parametrize("model_type", list(wrappers_without_records()))
def test_a_wrapper_needs_no_record(model_type):
    assert_confirmed(model_type, 0)
    config = generate(model_type, 0)
    towers = config.get("thinker_config", config)
    omitted = llmsize.count(llmsize.load(config)).omitted
    assert {name for name in ("vision", "audio") if towers.get(f"{name}_config")} <= set(omitted)


def assert_confirmed(model_type, seed):
    config = generate(model_type, seed)
    found = statuses(config)
    assert "mismatch" not in found.values(), found
    measured = {name for name, status in found.items() if status != "not measured"}
    assert {"params.total", "rope.pairs"} <= measured
    if IS_OLDER and model_type == "falcon_h1" and "flops.full" not in measured:
        pytest.skip("this version cannot decode a batch with a gated norm")
    if model_type == "granite4_vision":  # Its forward pass reads values, which meta tensors lack.
        return
    assert {"cache.decode_bytes", "cache.state_elements"} & measured
    assert ("flops.full" in measured) != has_extra_matrices(llmsize.load(config))
    has_tower = model_type in WRAPPERS and WRAPPERS[model_type].tower is not None
    assert ("extras.vision" in measured) == has_tower


@pytest.mark.parametrize("model_type", TYPES)
def test_defaults_are_those_of_transformers(model_type):
    if IS_OLDER and model_type == "mimo_v2_flash":
        pytest.skip("this version's default window leaves out the token itself")

    def compare(ours, theirs):
        library = Config(theirs, aliases=EVERY_ALIAS)
        for key, value in ours.items():
            if key == "vision_config":
                # These wrappers build their tower from settings of their own, not its defaults.
                if theirs[key] and model_type not in ("llava", "mistral3"):
                    compare(value, theirs[key])
            elif library.has(key) and not isinstance(value, dict):
                assert (key, value) == (key, library.raw(key))

    defaults = library_defaults(model_type)
    # The class's own, where it goes on to derive another: -1 to the last layer, say.
    fields = dataclasses.fields(transformers.CONFIG_MAPPING[model_type])
    declared = {one.name: one.default for one in fields if isinstance(one.default, int | float)}
    if model_type == "step3p5":  # It declares this too, and builds n_routed_experts.
        declared["num_local_experts"] = declared["n_routed_experts"]
    compare(RECORDS[model_type].defaults, defaults | declared)
    if model_type in FAMILIES:
        # A bare config means what transformers fills in, be it derived or nested.
        needed = {key: defaults[key] for key in ("layers_block_type",) if key in defaults}
        needed |= UNUSABLE_DEFAULTS.get(model_type, {})
        assert figures({"model_type": model_type} | needed) == figures(defaults | needed)
        assert llmsize.count(llmsize.load(defaults | needed)).warnings == ()


def test_mistral3_keeps_the_head_that_transformers_ties():
    """Mistral Small 3.x says untied in text_config, and its checkpoint holds a head."""
    config = generate("mistral3", 0)
    config.pop("tie_word_embeddings", None)
    config["text_config"]["tie_word_embeddings"] = False
    assert llmsize.count(llmsize.load(config)).components["head"] == 307 * 96
    assert differing(config) == {"params.head": "known", "params.total": "known"}
    assert differing(config | {"tie_word_embeddings": False}) == {}


@pytest.mark.parametrize(
    ("model_type", "keys", "known"),
    [
        ("mpt", {"expansion_ratio": 3}, {"params.mlp", "params.total", "flops.full"}),
        ("mimo_v2_flash", {"swa_rope_theta": 700}, {"rope.worst_pair"}),
        ("llama4_text", {}, {"flops.full"}),
    ],
)
def test_a_known_difference_passes_and_is_shown(run, write, model_type, keys, known):
    if model_type not in transformers.CONFIG_MAPPING:
        pytest.skip(f"transformers lacks {model_type}")
    path = write("config.json", generate(model_type, 0) | keys)
    outcome = run("validate", path, "--against", "transformers", "--device", "cpu", "--json")
    assert outcome.status == 0
    assert {row["name"] for row in outcome.json["checks"] if row["status"] == "known"} == known
    assert any(note.startswith("Known: ") for note in outcome.json["assumptions"])


@pytest.mark.parametrize("task", ["Model", *SCORING_TASKS])
def test_the_head_is_that_of_the_class_that_the_config_names(task):
    config = generate("qwen3", 0) | {"architectures": [f"Qwen3{task}"], "num_labels": 5}
    assert differing(config) == {}
    assert type(build(config, None)).__name__ == f"Qwen3{task}"


@pytest.mark.parametrize("model_type", ["gpt_oss", "qwen3_next", "deepseek_v3"])
def test_the_meta_device_gives_what_real_tensors_give(model_type):
    config = generate(model_type, 0)
    assert trace(build(config, None), 2, 9) == trace(build(config, None, "cpu"), 2, 9)


def test_an_unknown_type_gets_its_counts_and_exit_2(run, write):
    outcome = run("validate", write("config.json", UNKNOWN), "--against", "transformers", "--json")
    head = next(row for row in outcome.json["checks"] if row["name"] == "params.head")
    assert (outcome.status, outcome.json["ok"]) == (2, False)
    assert (head["predicted"], head["measured"]) == (None, 128256 * 4096)
    assert "'helium' is not a known model type, so nothing was confirmed" in outcome.err


def test_as_is_put_to_the_test(run, write):
    path = write("config.json", UNKNOWN)
    args = ("validate", path, "--against", "transformers", "--device", "cpu", "--as")
    assert (run(*args, "qwen3").status, run(*args, "llama").status) == (1, 0)


def test_an_unknown_type_on_standard_input_must_be_saved(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json.dumps(UNKNOWN).encode())))
    outcome = run("validate", "-", "--against", "transformers")
    assert outcome.status == 2
    assert "save it and give the file" in outcome.err


@pytest.mark.parametrize(("model_type", "status"), [("homemade", 2), ("llama", 0)])
def test_remote_code_is_never_run(run, write, model_type, status):
    auto_map = {"AutoConfig": "code.Config", "AutoModelForCausalLM": "code.Model"}
    marker = write("code.py", "").with_name("ran")
    write("code.py", f"open({str(marker)!r}, 'w')")
    path = write("config.json", UNKNOWN | {"model_type": model_type, "auto_map": auto_map})
    outcome = run("validate", path.parent, "--against", "transformers", "--device", "cpu")
    assert outcome.status == status
    assert ("remote code is never run" in outcome.err) == bool(status)
    assert not marker.exists()


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"model_type": "bert"}, "not a decoder-only model"),
        ({"hidden_act": "nonesuch"}, "cannot build this config (KeyError: 'nonesuch')"),
    ],
)
def test_a_refusal_is_one_line(run, write, keys, says):
    outcome = run("validate", write("c.json", LLAMA_CONFIG | keys), "--against", "transformers")
    assert (outcome.status, outcome.out) == (2, "")
    assert says in outcome.err.splitlines()[-1]


@pytest.mark.parametrize("preset", WRITTEN_PRESETS)
def test_transformers_builds_each_preset_from_its_exported_config(preset):
    assert_built_alike(llmsize.load(preset))


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("model_type", [name for name, one in FAMILIES.items() if one.writer])
def test_transformers_builds_each_type_that_is_written(model_type, tied):
    if model_type not in transformers.CONFIG_MAPPING:
        pytest.skip(f"transformers lacks {model_type}")
    config = generate(model_type, 0) | {"tie_word_embeddings": tied}
    if model_type == "mamba":  # Its width can only be a whole multiple of the hidden size.
        del config["intermediate_size"]
    if tied and model_type in ("kimi_linear", "nemotron_h"):
        with pytest.raises(llmsize.LlmsizeError, match="tie_embeddings: is true"):
            hf_config(llmsize.load(config))
    else:
        assert_built_alike(llmsize.load(config))


@pytest.mark.parametrize(
    "request_",
    [
        {"params": "30M"},
        {"params": "3B", "tp": 3},
        {"params": "7B", "tp": 7, "vocab_size": 50_257},
        {"params": "405B", "tp": 16, "ctx": "1M"},
        {"params": "400M", "active": "100M", "tp": 6},
        {"params": "30B", "active": "3B"},
    ],
)
def test_transformers_builds_every_shape_that_design_proposes(request_):
    for candidate in llmsize.design(**request_).candidates:
        assert_built_alike(llmsize.load(candidate.spec))


def test_a_model_with_no_head_is_written_as_the_bare_class():
    assert_built_alike(llmsize.load("qwen3-8b", overrides={"head_outputs": 0}))


def assert_built_alike(model):
    config = hf_config(model)
    if config["model_type"] not in transformers.CONFIG_MAPPING:
        pytest.skip("transformers lacks its type")
    built = getattr(transformers, config["architectures"][0])
    with torch.device("meta"):
        built = built(transformers.AutoConfig.for_model(**json.loads(json.dumps(config))))
    assert sum(one.numel() for one in built.parameters()) == llmsize.count(model).total
