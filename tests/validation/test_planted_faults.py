"""A fault in the analytic side, one for each kind of figure, makes validate fail on that figure."""

from dataclasses import replace

import pytest

import llmsize
from llmsize.analysis import rope
from llmsize.inventory import attention, feedforward, recurrent
from llmsize.inventory.reach import Reach
from llmsize.inventory.records import Weight
from llmsize.sources.hf.families import llama, qwen
from llmsize.sources.hf.registry import FAMILIES
from llmsize.specs.attention import Attention
from llmsize.specs.feedforward import Mlp
from llmsize.specs.model import Model
from llmsize.specs.part import ExtraWeight, Part
from llmsize.specs.recurrent import Mamba
from llmsize.specs.rope import Rope
from tests.samples import LLAMA_CONFIG
from tests.validation.specs import MECHANISMS, model_of

pytest.importorskip("torch")

BLOCKS = [[*MECHANISMS["window"][0], *MECHANISMS["moe"][0]], *MECHANISMS["mamba2"]]


def mismatches(model, **options):
    result = llmsize.validate(model, device="cpu", **options)
    failed = {check.name for check in result.checks if check.status == "mismatch"}
    assert result.ok == (not failed)
    return failed


def without_biases(linear):
    return lambda *args, **options: linear(*args, **options | {"bias": False})


def router_as_mlp(linear):
    return lambda role, component, *args, **options: linear(
        role, "mlp" if component == "router" else component, *args, **options
    )


def one_pair_off(frequencies):
    return lambda *args: [f * (1.001 if i == 1 else 1) for i, f in enumerate(frequencies(*args))]


FAULTS = {
    "parameters": (attention, "linear", without_biases),
    "components": (feedforward, "linear", router_as_mlp),
    "active": (Weight, "active_parameters", lambda _: Weight.parameters),
    "cache": (Reach, "held", lambda held: lambda self, ctx: held(self._replace(span=99), ctx)),
    "state": (recurrent, "FIXED", lambda _: Reach("window", 2)),
    "scan": (recurrent, "Work", lambda work: lambda flops: work(flops + 2)),
    "mask": (Reach, "attended_total", lambda _: lambda self, ctx: ctx * ctx // 2),
    "rope": (rope, "frequencies", one_pair_off),
}
CAUGHT_BY = {
    "parameters": {"params.attention", "params.total", "params.active"},
    "components": {"params.mlp", "params.router"},
    "active": {"params.active"},
    "cache": {"cache.prefill_bytes", "cache.decode_bytes", "flops.causal", "flops.decode"},
    "state": {"cache.prefill_bytes", "cache.decode_bytes"},
    "scan": {"flops.full", "flops.causal", "flops.decode"},
    "mask": {"flops.causal"},
    "rope": {"rope.worst_pair"},
}


def test_with_no_fault_nothing_fails():
    assert mismatches(model_of(BLOCKS)) == set()


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_engine(fault, monkeypatch):
    owner, name, spoil = FAULTS[fault]
    monkeypatch.setattr(owner, name, spoil(getattr(owner, name)))
    assert mismatches(model_of(BLOCKS)) == CAUGHT_BY[fault]


def doubled(method):
    if isinstance(method, property):
        return property(doubled(method.fget))
    return lambda *args: 2 * method(*args)


@pytest.mark.parametrize(
    ("preset", "owner", "name", "spoil"),
    [
        ("llama3-8b", Mlp, "inner_size", doubled),
        ("llama3-8b", Attention, "head_size", doubled),
        ("llama3-8b", Attention, "value_size", doubled),
        ("llama3-8b", Attention, "kv_head_count", doubled),
        ("llama3-8b", Rope, "rotary_dims", lambda method: lambda *args: method(*args) // 2),
        ("llama3-8b", Part, "norm_after", lambda _: True),
        ("llama3-8b", Part, "norm_before", lambda _: False),
        ("mamba-2.8b", Mamba, "inner_size", doubled),
        ("mamba-2.8b", Mamba, "step_rank", doubled),
        ("gemma4-26b-a4b", ExtraWeight, "sizes", lambda _: lambda *args: (7,)),
        ("deepseek-v3", Model, "layer_blocks", lambda _: ["dense"] + ["sparse"] * 60),
    ],
)
def test_a_fault_in_a_size_that_the_spec_derives(preset, owner, name, spoil, monkeypatch):
    model = llmsize.load(preset)
    monkeypatch.setattr(owner, name, spoil(getattr(owner, name)))
    assert not llmsize.validate(model, device="meta").ok


def test_a_mismatch_exits_1_with_the_report(run, monkeypatch):
    monkeypatch.setattr(attention, "linear", without_biases(attention.linear))
    outcome = run("validate", "gpt2", "--device", "meta")
    assert outcome.status == 1
    assert "differs from the reference model on 2 figures" in outcome.text
    assert "params.total 124,402,944 124,439,808 MISMATCH" in outcome.text


@pytest.mark.parametrize(
    ("model_type", "importer", "keys", "caught_by"),
    [
        ("qwen3", llama.read_llama, {}, {"params.norm", "params.total"}),
        ("mistral", llama.read_llama, {"sliding_window": 64}, {"cache.decode_bytes"}),
        (
            "phi3",
            llama.read_llama,
            {"partial_rotary_factor": 0.5},
            {"rope.pairs", "rope.longest", "rope.worst_pair"},
        ),
        # Beside a known difference in the MLP, another one still counts.
        ("mpt", qwen.read_qwen2, {"d_model": 4096, "expansion_ratio": 2}, None),
    ],
)
def test_a_fault_in_an_importer_needs_transformers(
    model_type, importer, keys, caught_by, monkeypatch
):
    pytest.importorskip("transformers")
    monkeypatch.setitem(FAMILIES, model_type, replace(FAMILIES[model_type], read=importer))
    model = llmsize.load(LLAMA_CONFIG | {"model_type": model_type, "num_hidden_layers": 1} | keys)
    assert mismatches(model) == set()
    failed = mismatches(model, against="transformers")
    assert failed == caught_by if caught_by else "params.mlp" in failed
