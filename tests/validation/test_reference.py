"""The reference decoder is a real model."""

import ast
from pathlib import Path

import pytest

import llmsize
from tests.validation.specs import GQA, MECHANISMS, model_of

pytest.importorskip("torch")

import torch

from llmsize.specs.rope import Rope
from llmsize.validation import reference
from llmsize.validation.reference.cache import KvCache
from llmsize.validation.reference.decoder import build
from llmsize.validation.reference.rope import Rotary

each_mechanism = pytest.mark.parametrize("mechanism", MECHANISMS)


@pytest.fixture
def tokens():
    torch.manual_seed(0)
    return torch.randint(53, (2, 12))


def with_another_first_token(tokens):
    return torch.cat(((tokens[:, :1] + 1) % 53, tokens[:, 1:]), dim=1)


@each_mechanism
@pytest.mark.parametrize("skip_masked", [False, True])
def test_cached_decoding_equals_the_full_pass(mechanism, skip_masked, tokens):
    decoder, cache = build(model_of(MECHANISMS[mechanism])), KvCache()
    pieces = tokens.split([5, 1, 1, 3, 1, 1], dim=1)
    decoded = torch.cat([decoder(piece, cache, skip_masked=skip_masked) for piece in pieces], dim=1)
    torch.testing.assert_close(decoded, decoder(tokens), atol=1e-4, rtol=1e-4)


@each_mechanism
def test_every_parameter_gets_a_gradient(mechanism, tokens):
    decoder = build(model_of(MECHANISMS[mechanism], learned_positions=True, norm="layer"))
    torch.nn.functional.cross_entropy(decoder(tokens[:, :-1]).mT, tokens[:, 1:]).backward()
    without = [name for name, p in decoder.named_parameters() if p.grad is None or not p.grad.any()]
    # An indexer only chooses positions. It is trained by a loss of its own.
    assert without == [name for name, _ in decoder.named_parameters() if ".indexer." in name]


@pytest.mark.parametrize("mechanism", ["mla", "mamba", "mamba2", "deltanet", "kda"])
def test_a_mixer_carries_the_first_token_past_any_convolution(mechanism, tokens):
    decoder = build(model_of(MECHANISMS[mechanism], layers=1))
    assert not torch.equal(decoder(tokens)[:, 6], decoder(with_another_first_token(tokens))[:, 6])


@pytest.mark.parametrize("reach", [{"window": 4}, {"chunk": 4}])
def test_a_token_is_seen_only_within_its_reach(reach, tokens):
    decoder = build(model_of([[{"attention": GQA | reach}]], layers=1))
    changed = (decoder(tokens) != decoder(with_another_first_token(tokens))).any(-1).any(0)
    assert changed.tolist() == [True] * 4 + [False] * 8


@pytest.mark.parametrize(
    "rope",
    [{}, {"fraction": 0.5}, {"scaling": {"type": "yarn", "factor": 4, "original_context": 64}}],
)
def test_scores_depend_only_on_distance(rope):
    torch.manual_seed(0)
    rotary, (q, k) = Rotary(Rope(base=100, **rope), 16), torch.randn(2, 1, 1, 1, 16)

    def score(query_at, key_at):
        return (rotary(q, query_at) * rotary(k, key_at)).sum().item()

    assert score(907, 900) == pytest.approx(score(7, 0), abs=1e-4)
    assert score(8, 0) != pytest.approx(score(7, 0), abs=1e-2)


def test_transformers_weights_give_transformers_logits(tokens):
    transformers = pytest.importorskip("transformers")
    scaling = {"rope_type": "llama3", "factor": 8.0, "original_max_position_embeddings": 16}
    config = transformers.LlamaConfig(
        vocab_size=53,
        hidden_size=48,
        intermediate_size=70,
        num_hidden_layers=2,
        num_attention_heads=6,
        num_key_value_heads=2,
        initializer_range=0.2,
        dtype="float32",
        rope_parameters=scaling | {"rope_theta": 500, "low_freq_factor": 1, "high_freq_factor": 4},
    )
    theirs, ours = transformers.LlamaForCausalLM(config), build(llmsize.load(config.to_dict()))
    names = {
        "model.embed_tokens": "embedding",
        "model.layers": "blocks",
        "input_layernorm": "branches.0.before",
        "self_attn": "branches.0.body",
        "post_attention_layernorm": "branches.1.before",
        "mlp": "branches.1.body",
        "o_proj": "out",
        "_proj": "",
        "model.norm": "final_norm",
        "lm_head": "head",
    }
    weights = theirs.state_dict()
    for old, new in names.items():
        weights = {name.replace(old, new): weight for name, weight in weights.items()}
    ours.load_state_dict(weights)
    torch.testing.assert_close(ours(tokens), theirs(tokens).logits, atol=1e-4, rtol=1e-4)


def test_it_is_written_from_the_spec_alone():
    imported = {
        name
        for path in Path(reference.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for name in (getattr(node, "module", ""), *(alias.name for alias in node.names))
        if name.startswith("llmsize")
    }
    allowed = ("llmsize.specs", "llmsize.validation.reference")
    assert imported
    assert [name for name in imported if not name.startswith(allowed)] == []
