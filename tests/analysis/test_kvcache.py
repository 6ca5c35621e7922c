import pytest

import llmsize

KIB, GIB = 2**10, 2**30


def cache(preset, **options):
    return llmsize.kvcache(llmsize.load(preset), **options)


def test_llama_beside_full_multi_head_attention():
    result = cache("llama3-8b", batch=16, ctx="8k")
    assert (result.bytes_per_token, result.bytes_per_sequence) == (128 * KIB, GIB)
    assert (result.total_bytes, result.state_bytes) == (16 * GIB, 0)
    assert (result.mha.bytes_per_token, result.mha.total_bytes) == (512 * KIB, 64 * GIB)


@pytest.mark.parametrize(("preset", "size"), [("deepseek-v3", 70_272), ("llama3.1-405b", 516_096)])
def test_bytes_a_token_from_table_1_of_arxiv_2505_09343(preset, size):
    assert cache(preset).bytes_per_token == size


@pytest.mark.parametrize(("ctx", "local_tokens"), [(100, 100), (1024, 1024), (32768, 1024)])
def test_a_window_holds_no_more_than_its_span(ctx, local_tokens):
    per_layer = 2 * 4 * 256 * 2
    assert cache("gemma3-4b", ctx=ctx).total_bytes == per_layer * (29 * local_tokens + 5 * ctx)


def test_layers_that_share_a_cache_hold_none():
    # 24 of its 42 layers have their own: 20 local with 2 heads of 256, and 4 global of 512.
    assert cache("gemma4-e4b", ctx=100).total_bytes == 100 * 2 * 2 * 2 * (20 * 256 + 4 * 512)


def test_indexer_keys_count_at_the_kv_dtype():
    assert cache("deepseek-v3.2", kv_dtype="fp8").bytes_per_token == 61 * (576 + 128)


def test_recurrent_state_does_not_grow_and_defaults_to_fp32():
    elements = 64 * 5120 * (16 + 3)
    assert cache("mamba-2.8b", batch=3, ctx="1M").total_bytes == 3 * 4 * elements
    result = cache("mamba-2.8b", state_dtype="bfloat16")
    assert (result.state_bytes, result.bytes_per_token, result.mha) == (2 * elements, 0, None)


def test_the_default_context_is_the_models_when_shorter():
    assert (cache("gpt2").ctx, cache("llama3.1-8b").ctx) == (1024, 8192)


def test_past_the_context_it_warns_and_does_the_arithmetic(run):
    outcome = run("kvcache", "--ctx", "128K", "--json")
    assert outcome.json["total_bytes"] == 16 * GIB
    assert "past llama3-8b's context of 8,192" in outcome.err
