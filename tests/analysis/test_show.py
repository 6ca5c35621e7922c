import pytest

import llmsize
from llmsize.sources.presets import preset_files


def boxes_of(run, *args):
    """The text of each line in a box."""
    lines = [line for line in run("show", *args).out.splitlines() if line.endswith(" │")]
    return [" ".join(line.split("│")[-2].split()) for line in lines if len(line) > 2]


def test_llama_is_drawn_in_the_order_that_a_token_meets_it(run):
    assert boxes_of(run, "llama3-8b") == [
        "Embedding: 128256 x 4096 525M",
        "RMSNorm 4.1K",
        "Attention: 32 heads of 128, 8 KV heads 41.9M",
        "q 4096 x 4096 16.8M",
        "k, v 1024 x 4096 each 8.39M",
        "o 4096 x 4096 16.8M",
        "RoPE on q and k: 128 channels, base 500,000",
        "cache: keys and values; 4 KiB a token in bf16",
        "RMSNorm 4.1K",
        "Gated MLP: width 14,336 176M",
        "mlp gate, up 14336 x 4096 each 117M",
        "mlp down 4096 x 14336 58.7M",
        "RMSNorm 4.1K",
        "Head: 128256 x 4096 525M",
    ]
    assert run("show").out.count("\n(+)") == 2


@pytest.mark.parametrize("preset", preset_files())
def test_every_preset_fits_80_columns_and_its_boxes_add_up(run, preset):
    text = run("show", preset).out
    assert max(map(len, text.splitlines())) <= 80
    assert "..." not in text
    result = llmsize.show(preset)
    in_layers = sum(
        len(block.layers) * (part.parameters + (part.norm_before or 0) + (part.norm_after or 0))
        for block in result.blocks
        for part in block.parts
    )
    outside = sum(tensor.parameters for tensor in (*result.inputs, *result.outputs))
    assert in_layers + outside == llmsize.count(preset).total


def test_the_strip_says_which_layer_is_which_block(run):
    # Gemma 3 has five windowed layers, and then a global one.
    lines = run("show", "gemma3-4b").out.splitlines()
    assert lines[lines.index("The block of each layer") + 2].replace(" ", "") == ("AAAAAB" * 6)[:34]
    assert "as in block A" in boxes_of(run, "gemma3-4b")


def test_parallel_parts_share_one_add(run):
    text = run("show", "falcon-7b").out
    assert text.count("\n(+)") == 1
    assert "No norm of its own" in text


def test_where_there_is_no_rope_or_no_growing_cache(run):
    assert "no RoPE" in boxes_of(run, "gpt2")
    assert "Learned positions: 1024 x 768 786K" in boxes_of(run, "gpt2")
    # 5,120 channels, each with 16 of state and 3 of the convolution's input, at 4 bytes.
    assert "cache: a fixed state of 380 KiB a sequence in fp32" in boxes_of(run, "mamba-2.8b")


def test_a_very_deep_model_has_a_short_strip(run):
    outcome = run("show", "gemma3-4b", "--set", "layers=10000")
    assert "--json has the other 9,400." in outcome.out
    assert len(outcome.out.splitlines()) < 140


def test_an_ascii_terminal_gets_ascii_boxes(run, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    text = run("show", "falcon-7b").out
    assert text.isascii()
    assert "\\" not in text
