import pytest

import llmsize
from llmsize.hardware.layout import Layout
from llmsize.hardware.sharding import even_stages, shard
from llmsize.inventory.lower import lower
from llmsize.sources.documents import read_document
from llmsize.sources.hf.registry import FAMILIES
from llmsize.sources.presets import DATA_FOLDER
from llmsize.storage.choice import parse_quant, storage_for
from llmsize.storage.gguf_rules import MIXES
from tests.samples import LLAMA_TOTAL

# The "quant size" that llama-quantize --dry-run of build 9222 prints, in MiB.
LLAMA_QUANTIZE_MIB = {
    "llama2-7b": {
        **{"Q2_K": 2414.82, "Q3_K_S": 2811.02, "Q3_K_M": 3144.52, "Q3_K_L": 3429.77},
        **{"IQ4_XS": 3477.84, "IQ4_NL": 3669.37, "Q4_0": 3647.87, "Q4_1": 4041.68},
        **{"Q4_K_S": 3677.37, "Q4_K_M": 3891.24, "Q5_0": 4435.49, "Q5_1": 4829.30},
        **{"Q5_K_S": 4435.49, "Q5_K_M": 4560.87, "Q6_K": 5272.34, "Q8_0": 6828.64, "F16": 12853.02},
    },
    "mixtral-8x7b": {
        "Q2_K": 16508.57,
        "Q3_K_L": 23049.27,
        "Q4_K_M": 27129.87,
        "MXFP4_MOE": 24478.64,
    },
    "llama2-70b": {"Q2_K": 24282.14, "Q3_K_S": 28532.53, "Q4_K_S": 37430.73, "Q4_K_M": 39503.23},
}


@pytest.mark.parametrize("preset", LLAMA_QUANTIZE_MIB)
def test_gguf_mixes_against_llama_quantize(preset):
    model, printed = llmsize.load(preset), LLAMA_QUANTIZE_MIB[preset]
    ours = {mix: llmsize.weights(model, quant=mix.lower()).total_bytes / 2**20 for mix in printed}
    assert ours == pytest.approx(printed, abs=0.006)


def test_rows_that_are_no_multiple_of_256_fall_back():
    components = llmsize.weights(llmsize.load("qwen2.5-0.5b"), quant="Q4_K_M").components
    assert components["embedding"].formats == ("Q8_0",)
    assert components["attention"].formats == ("Q5_0", "Q8_0")


# The tensors that the same command lists for a file from llama.cpp's converter, summed in bytes.
DRY_RUN_BYTES = {
    "llama3-8b": {
        **{"IQ1_S": 2011791360, "IQ1_M": 2154135552, "IQ2_XXS": 2391375872, "IQ2_XS": 2597945344},
        **{"IQ2_S": 2750652416, "IQ2_M": 2940444672, "Q2_K_S": 2980978688, "IQ3_XXS": 3267076096},
        **{"IQ3_XS": 3510910976, "IQ3_S": 3674488832, "IQ3_M": 3776987136, "F16": 16061054976},
    },
    "llama3.1-70b": {"IQ2_M": 24111431936, "IQ3_M": 31929172224, "Q4_K_M": 42512531712},
    "mixtral-8x7b": {"IQ1_S": 9820930048, "IQ3_XS": 19349651456, "IQ3_M": 21430026240},
    "deepseek-v2-lite": {"IQ1_S": 5000530944, "Q4_K_M": 10363959296, "MXFP4_MOE": 9021175808},
    "gemma4-e2b": {"IQ2_M": 2537355404, "Q2_K": 2964838540, "Q4_K_M": 3400303756},
    "gemma4-26b-a4b": {"IQ1_S": 8274447992, "Q4_K_M": 16780192888},
    "glm4.5-air": {"IQ2_M": 44378663936, "Q4_K_M": 72848161792, "F16": 220988046336},
    "gpt-oss-20b": {"Q2_K": 11455309056, "Q4_K_M": 11611750656, "F16": 13779630336},
    "gpt2-xl": {"IQ3_XS": 860156900, "Q4_K_M": 1180796900},
    "kimi-linear-48b": {"IQ3_XS": 20159422848, "Q3_K_M": 23479155072},
    "mamba-2.8b": {"Q4_K_M": 1623412000},
    "nemotron3-nano": {"IQ1_S": 17856627456, "IQ4_XS": 18202454784},
    "qwen3-next-80b": {"Q2_K": 29263680512, "Q3_K_M": 38272064512, "Q4_K_M": 48483058688},
}


@pytest.mark.parametrize("preset", DRY_RUN_BYTES)
def test_each_architecture_to_the_byte(preset):
    model, listed = llmsize.load(preset), DRY_RUN_BYTES[preset]
    results = {mix: llmsize.weights(model, quant=mix) for mix in listed}
    assert {mix: result.total_bytes for mix, result in results.items()} == listed
    assert not any(result.ranges for result in results.values())


FALCON_40B = """
family: falcon
vocab_size: 65024
hidden_size: 8192
layers: 60
tie_embeddings: true
norm: layer
attention: {heads: 128, kv_heads: 8, fused: true}
mlp: {expand: 4, gated: false}
"""
MINICPM3_4B = """
family: minicpm3
vocab_size: 73448
hidden_size: 2560
layers: 62
tie_embeddings: true
mla: {heads: 40, q_rank: 768, kv_rank: 256, nope_dim: 64, rope_dim: 32, v_dim: 64}
mlp: {width: 6400}
"""
INTERNLM2_7B = """
family: internlm2
vocab_size: 92544
hidden_size: 4096
layers: 32
attention: {heads: 32, kv_heads: 8, fused: true}
mlp: {width: 14336}
"""


@pytest.mark.parametrize(
    ("spec", "listed"),
    [
        (FALCON_40B, {"Q3_K_M": 19882377216, "Q3_K_L": 21933391872, "Q4_K_M": 25203769344}),
        (MINICPM3_4B, {"Q2_K": 1583381792, "Q4_K_M": 2478206752}),
        (INTERNLM2_7B, {"Q2_K": 3003305984, "Q4_K_M": 4710625280}),
    ],
    ids=["falcon", "minicpm3", "internlm2"],
)
def test_a_family_s_exceptions_to_the_byte(write, spec, listed):
    model = llmsize.load(write("model.yaml", spec))
    assert {mix: llmsize.weights(model, quant=mix).total_bytes for mix in listed} == listed


def notes(model, quant="Q4_K_M"):
    return " ".join(llmsize.weights(model, quant=quant).assumptions)


def test_float_types_by_hand():
    model, norms = llmsize.load("llama3-8b"), 65 * 4096
    assert llmsize.weights(model, quant="bf16").total_bytes == 2 * LLAMA_TOTAL + 2 * norms
    assert llmsize.weights(model, quant="F32").total_bytes == 4 * LLAMA_TOTAL
    assert "--dtype bf16" in notes(model, "BF16")


def test_a_kept_mtp_block_is_in_the_total_once():
    model = llmsize.load("glm4.5-air")
    counts, result = llmsize.count(model), llmsize.weights(model, quant="Q8_0")
    storage, mtp = storage_for(model, quant="Q8_0"), result.components["mtp"]
    assert mtp.parameters == counts.extras["mtp"] + 2 * 151552 * 4096 + 128
    assert (storage.mtp_layers, storage.mtp_bytes, result.mtp_bytes) == (1, mtp.size_bytes, 0)
    assert result.total_bytes == storage.size_bytes(lower(model)) + storage.loose_bytes
    assert result.bits_per_weight == 8 * result.total_bytes / (counts.total + mtp.parameters)


@pytest.mark.parametrize(
    ("preset", "family", "note"),
    [("qwen3.5-27b", "qwen3_5_text", "--no-mtp"), ("glm4.5-air", None, "set `family`")],
)
def test_mtp_that_is_left_out_has_a_note(preset, family, note):
    model = llmsize.load(preset).with_settings(family=family)
    assert "mtp" not in llmsize.weights(model, quant="Q4_K_M").components
    assert note in notes(model)


def test_only_experts_that_ship_in_mxfp4_stay_so():
    model = llmsize.load("gpt-oss-20b")
    assert llmsize.weights(model, quant="Q8_0").components["experts"].formats == ("MXFP4",)
    assert "ship in MXFP4" in notes(model)
    unquantized = model.with_settings(quantization=())
    assert llmsize.weights(unquantized, quant="Q8_0").components["experts"].formats == ("Q8_0",)


@pytest.mark.parametrize(
    ("preset", "family", "is_exact"),
    [
        ("qwen3-8b", None, True),
        ("deepseek-v3", None, False),
        ("deepseek-v3", "deepseek_v3", True),
        ("deepseek-v4-flash", "deepseek_v4", False),
        ("qwen3-8b", "unheard_of", False),
    ],
)
def test_what_llama_cpp_has_not_confirmed_is_an_estimate(preset, family, is_exact):
    model = llmsize.load(preset).with_settings(family=family)
    assert ("total_bytes" not in llmsize.weights(model, quant="Q4_K_M").ranges) == is_exact


@pytest.mark.parametrize("preset", ["deepseek-v2-lite", "qwen3-next-80b"])
def test_stages_add_up_to_the_model(preset):
    model = llmsize.load(preset)
    storage = storage_for(model, quant="Q4_K_M")
    stages = shard(lower(model), Layout(pp=5), even_stages(model.layers, 5))
    total = sum(map(storage.size_bytes, reversed(stages))) + storage.loose_bytes
    assert total == DRY_RUN_BYTES[preset]["Q4_K_M"]


def test_every_name_in_the_data_is_a_model_type():
    facts = read_document(DATA_FOLDER / "gguf.yaml").data
    assert {name for names in facts.values() for name in names} <= {*FAMILIES, "kimi_k3"}


def test_names():
    assert [parse_quant(mix.lower()) for mix in MIXES] == list(MIXES)
    assert list(map(parse_quant, ("q3_k", "Q4_K", "q5-k"))) == ["Q3_K_M", "Q4_K_M", "Q5_K_M"]
    assert parse_quant("MXFP4") == "mxfp4"


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("UD-Q4_K_XL", "org/name:UD-Q4_K_XL as the model, or use Q4_K_M,"),
        ("Q6_K_L", "use Q6_K,"),
        ("UD-Q8_K_XL", "use Q8_0,"),
        ("i1-IQ3_XXS", "use IQ3_XXS,"),
        ("q4km", "choose from IQ4_XS, IQ4_NL, Q4_0, Q4_1, Q4_K_S, Q4_K_M"),
        ("4bit", "or a GGUF mix such as Q4_K_M"),
        ("fp16", "give it to --dtype"),
    ],
)
def test_other_names_are_refused_with_advice(run, name, advice):
    outcome = run("weights", "llama3-8b", "--quant", name)
    assert outcome.status == 2
    assert advice in " ".join(outcome.err.split())
