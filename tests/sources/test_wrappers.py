"""One rule finds the language model in any multimodal wrapper."""

import pytest

import llmsize
from tests.samples import LLAMA_CONFIG, LLAMA_TOTAL

TOWER = {"hidden_size": 64}
UNTYPED = {key: value for key, value in LLAMA_CONFIG.items() if key != "model_type"}


def counted(**config):
    return llmsize.count(llmsize.load({"model_type": "wombat_vl"} | config))


@pytest.mark.parametrize(
    "sections",
    [
        {"text_config": LLAMA_CONFIG},
        {"llm_config": LLAMA_CONFIG},
        {"language_config": LLAMA_CONFIG},
        {"thinker_config": {"text_config": LLAMA_CONFIG}},
    ],
)
def test_an_unknown_wrapper_gives_its_decoder_and_omits_its_towers(sections):
    result = counted(**sections, vit_config=TOWER, audio_config=TOWER, talker_config=TOWER)
    assert (result.total, result.extras) == (LLAMA_TOTAL, {})
    assert result.omitted == ("audio", "speech output", "vision")
    assert result.assumptions[0].startswith("Its language model is the llama in ")


@pytest.mark.parametrize(
    ("key", "name"),
    [
        *((key, "vision") for key in ("vision_tower", "vision_cfg", "image_encoder_config")),
        ("mm_audio_tower", "audio"),
    ],
)
def test_a_tower_goes_by_many_names(key, name):
    assert counted(text_config=LLAMA_CONFIG, **{key: TOWER}).omitted == (name,)


def test_fit_names_a_tower_that_it_leaves_out():
    model = llmsize.load({"model_type": "x", "text_config": LLAMA_CONFIG, "vision_config": TOWER})
    assert any("vision" in note for note in llmsize.fit(model, gpu="h100").assumptions)


@pytest.mark.parametrize(
    ("key", "outer", "inner", "is_tied"),
    [
        ("text_config", True, False, True),
        ("text_config", False, True, True),
        ("text_config", False, False, False),
        ("llm_config", True, False, False),
    ],
)
def test_tying_is_read_where_that_kind_of_wrapper_saves_it(key, outer, inner, is_tied):
    text = LLAMA_CONFIG | {"tie_word_embeddings": inner}
    assert counted(tie_word_embeddings=outer, **{key: text}).tie_embeddings == is_tied


@pytest.mark.parametrize(
    ("config", "says"),
    [
        ({"text_config": LLAMA_CONFIG | {"model_type": "emu"}}, "text_config.model_type: 'emu'"),
        ({"llm_config": UNTYPED}, "'wombat_vl' is not a known model type; its keys are nearest"),
        ({"text_config": {"model_type": "t5"}}, "t5 has an encoder"),
        ({"text_config": LLAMA_CONFIG, "is_encoder_decoder": True}, "has an encoder"),
    ],
)
def test_a_decoder_that_is_not_known_is_refused(config, says):
    with pytest.raises(llmsize.LlmsizeError, match=says):
        counted(**config)


def test_a_wrapper_named_for_its_text_type_may_be_flat_or_untyped():
    typed = counted(text_config=UNTYPED | {"model_type": "glm4v_text"}).total
    assert counted(model_type="glm4v", text_config=UNTYPED).total == typed
    assert counted(model_type="glm4v", **UNTYPED).total == typed


def test_no_tower_is_assumed():
    flat = counted(model_type="gemma3", **UNTYPED)
    assert (flat.extras, flat.omitted) == ({}, ())
    trimmed = counted(model_type="gemma3", text_config=UNTYPED)
    assert (trimmed.extras, trimmed.omitted) == ({}, ("vision",))
    assert counted(model_type="gemma4", text_config=UNTYPED, vision_config=None).omitted == ()


def test_llava_without_a_vision_config_has_clip_large():
    """transformers builds 303,507,456 parameters of tower, and 20,979,712 of projector."""
    result = counted(model_type="llava", text_config=LLAMA_CONFIG)
    assert result.extras == {"vision": 324_487_168}
    assert "With no vision_config" in result.assumptions[0]
