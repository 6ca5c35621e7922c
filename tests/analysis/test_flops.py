import pytest
from hypothesis import given
from hypothesis import strategies as st

import llmsize
from llmsize.inventory.reach import Reach

LLAMA_MATRICES = 32 * (2 * 4096 * 4096 + 2 * 1024 * 4096 + 3 * 4096 * 14336) + 128256 * 4096


def flops(preset, overrides=(), **options):
    return llmsize.flops(llmsize.load(preset, overrides=overrides), **options)


@pytest.mark.parametrize(
    ("attention", "pairs"), [("none", 0), ("full", 4096 * 4096), ("causal", 4096 * 4097 // 2)]
)
def test_llama_by_hand(attention, pairs):
    result = flops("llama3-8b", batch=3, ctx=4096, attention=attention)
    assert result.forward_total == 3 * (2 * LLAMA_MATRICES * 4096 + 32 * 4 * 4096 * pairs)
    assert result.training_total == 3 * result.forward_total


def test_a_tied_head_is_still_work():
    tied = flops("llama3-8b", ["tie_embeddings=true"], attention="none")
    assert tied.forward_per_token == 2 * LLAMA_MATRICES


def test_training_totals_from_the_papers():
    llama = flops("llama3.1-405b", attention="none", tokens="15.6T")
    assert llama.training_total == pytest.approx(3.8e25, rel=0.01)  # arXiv 2407.21783
    assert llama.six_nd == 6 * 405_853_388_800 * 15_600_000_000_000
    deepseek = flops("deepseek-v3", ctx=4096)
    assert deepseek.training_per_token == pytest.approx(250e9, rel=0.01)  # arXiv 2505.09343


def test_mla_decodes_against_the_latent():
    scores = flops("deepseek-v3", ctx=1000).decode_parts["attention_scores"]
    assert scores == 61 * 1000 * 2 * 128 * (576 + 512)


def test_decode_reads_the_weights_once_and_a_cache_for_each_sequence():
    result = flops("llama3-8b", batch=4, ctx=8192)
    assert result.decode_read_bytes == 2 * (LLAMA_MATRICES + 65 * 4096) + 4 * 2**30
    assert not result.ranges


def test_the_experts_that_a_batch_reads_are_an_estimate():
    result = flops("mixtral-8x7b", batch=3)
    low, high = result.ranges["decode_read_bytes"]
    assert low < result.decode_read_bytes < high
    assert high - low == 32 * (6 - 2) * 3 * 4096 * 14336 * 2


@given(
    st.sampled_from(["all", "window", "chunk", "compressed"]),
    st.integers(1, 9),
    st.none() | st.integers(1, 9),
    st.integers(1, 40),
)
def test_closed_forms_match_counting_position_by_position(retention, span, top_k, ctx):
    def seen(token):
        earlier = range(token + 1)
        count = {
            "all": len(earlier),
            "window": sum(token - other < span for other in earlier),
            "chunk": sum(other // span == token // span for other in earlier),
            "compressed": sum(other % span == span - 1 for other in earlier),
        }[retention]
        return min(count, top_k or count)

    top_k = None if retention == "chunk" else top_k
    reach = Reach(retention, span, top_k)
    assert reach.attended(ctx) == seen(ctx - 1)
    assert reach.attended_total(ctx) == sum(map(seen, range(ctx)))
