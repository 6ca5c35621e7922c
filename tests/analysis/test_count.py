import pytest

import llmsize
from tests.samples import LLAMA_CONFIG, LLAMA_TOTAL


def test_llama_by_hand():
    result = llmsize.count(llmsize.load("llama3-8b"))
    assert result.components == {
        "embedding": 128256 * 4096,
        "attention": 32 * (2 * 4096 * 4096 + 2 * 1024 * 4096),
        "recurrent": 0,
        "mlp": 32 * 3 * 4096 * 14336,
        "experts": 0,
        "shared_experts": 0,
        "router": 0,
        "norm": 65 * 4096,
        "head": 128256 * 4096,
        "other": 0,
    }
    assert result.total == result.active == LLAMA_TOTAL
    assert result.size_bytes == 2 * LLAMA_TOTAL
    assert round(result.blocks[0].feed_forward_share, 2) == 0.81


@pytest.mark.parametrize(
    ("preset", "total"),
    [  # As the Hub's safetensors summaries and transformers give them.
        ("gpt2", 124_439_808),
        ("llama2-7b", 6_738_415_616),
        ("llama3.2-1b", 1_235_814_400),
        ("llama3-70b", 70_553_706_496),
        ("llama3.1-405b", 405_853_388_800),
        ("mixtral-8x7b", 46_702_792_704),
        ("qwen3-30b-a3b", 30_532_122_624),
        ("gpt-oss-20b", 20_914_757_184),
        ("deepseek-v3", 671_026_404_352),
    ],
)
def test_published_totals(preset, total):
    assert llmsize.count(llmsize.load(preset)).total == total


def test_active_leaves_out_the_experts_that_a_token_skips():
    result = llmsize.count(llmsize.load("mixtral-8x7b"))
    assert result.total - result.active == 32 * 6 * 3 * 4096 * 14336
    assert result.active - result.active_without_embedding == 32000 * 4096


def test_a_tied_embedding_counts_once_and_stays_active_as_the_head():
    result = llmsize.count(llmsize.load("llama3-8b", overrides={"tie_embeddings": True}))
    assert result.components["head"] == 0
    assert result.total == result.active_without_embedding == LLAMA_TOTAL - 128256 * 4096


def test_an_mtp_layer_is_a_block_a_joining_matrix_and_three_norms():
    result = llmsize.count(llmsize.load("deepseek-v3"))
    attention = 1536 * 7168 + 24576 * 1536 + 576 * 7168 + 32768 * 512 + 7168 * 16384 + 1536 + 512
    block = attention + 257 * 3 * 2048 * 7168 + 256 * 7168 + 2 * 7168
    assert result.extras == {"mtp": block + 2 * 7168 * 7168 + 3 * 7168}


def test_what_is_declared_and_not_counted_is_named(run, write):
    config = LLAMA_CONFIG | {"num_nextn_predict_layers": 1, "audio_config": {"layers": 2}}
    path = write("config.json", config)
    assert run("count", path, "--json").json["omitted"] == ["audio", "mtp"]
    assert "not counted: audio, mtp" in run("count", path).text


def test_presets_name_their_source_and_filter_by_word():
    assert all("/" in preset.source for preset in llmsize.presets())
    assert {one.name for one in llmsize.presets("GPT_OSS")} == {"gpt-oss-20b", "gpt-oss-120b"}


def test_an_extra_weight_does_not_take_the_role_that_its_name_spells():
    def size_bytes(name):
        model = llmsize.load("gpt2", overrides=[f"extra_weights=[{{name: {name}, shape: [8, 8]}}]"])
        return llmsize.weights(model, quant="Q8_0").components["other"].size_bytes

    # Rows of 8 are no whole block, so they fall back to F16. Positions would stay in F32.
    assert size_bytes("positions") == size_bytes("wombat") == 8 * 8 * 2
