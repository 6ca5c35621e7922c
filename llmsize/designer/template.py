"""What every candidate has in common: a vocabulary, a context, and a pattern of mechanisms."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from llmsize.checks.conventions import ALIGNMENT, BEST_ALIGNMENT
from llmsize.checks.warnings import short_wavelength
from llmsize.errors import LlmsizeError
from llmsize.specs.attention import AnyAttention, CompressedAttention
from llmsize.specs.expand import expand
from llmsize.specs.feedforward import Mlp, Moe
from llmsize.specs.model import AnyPart, Model, Settings
from llmsize.specs.origin import Origin
from llmsize.units import round_up

# With no model to follow: the largest vocabulary whose floor of active parameters is met.
_VOCABULARY_FLOORS = {16_384: 0, 32_768: 120e6, 65_536: 1e9, 131_072: 3e9}
_TIED_BELOW = 2e9
_SMALL_HEADS_BELOW = 1e9
_TOP_KS = (8, 4, 2, 1)

# These describe the checkpoint that was published, and not its architecture.
_CHECKPOINT_SETTINGS: Mapping[str, object] = {
    "source": None,
    "quantization": (),
    "kv_dtype": None,
    "extras": None,
    "omitted": (),
    "head_outputs": None,
}


class Template(NamedTuple):
    model: Model
    top_ks: tuple[int, ...]
    """The experts a token that a design may have, best first. A dense model has only 1."""
    notes: tuple[str, ...]


def template(
    like: Model | None, active: int, *, sparse: bool, vocab_size: int | None, ctx: int | None
) -> Template:
    """`active` is about how many parameters a token is to use. `ctx` can only add context."""
    if like:
        _refuse_unscalable(like)
        blocks = {name: like.blocks[name] for name in dict.fromkeys(like.layer_blocks)}
        model = replace(like, blocks=blocks, origin=Origin()).with_settings(**_CHECKPOINT_SETTINGS)
        notes = [f"The vocabulary, context, head size and mechanisms follow {like.name}."]
        if like.settings.quantization or like.settings.extras:
            notes.append("Its quantization, vision tower and MTP layers are not carried over.")
    else:
        model = _llama_like(active)
        notes = ["Blocks are Llama's; --like follows another model's."]

    wanted = vocab_size or model.vocab_size
    padded = round_up(wanted, BEST_ALIGNMENT) if wanted % ALIGNMENT else wanted
    if padded != wanted:
        notes.append(f"The vocabulary of {wanted:,} is padded to {padded:,}, for tensor cores.")
    model = model.with_settings(vocab_size=padded)
    if ctx and (context := model.context) and ctx > context:
        model = model.with_settings(context=ctx)
        notes.append(f"The context is raised from {context:,} to {ctx:,} tokens, for --ctx.")
    spanning = model.with_parts(lambda part: _with_rope_spanning_context(part, model.settings))
    if spanning != model:
        notes.append("The RoPE base is raised until its longest wavelength spans the context.")

    if routed := routed_parts(spanning):
        return Template(spanning, (routed[0].top_k,), tuple(notes))
    if sparse:
        if like:
            notes.append("Experts take the place of each MLP.")
        return Template(_with_experts(spanning), _TOP_KS, tuple(notes))
    return Template(spanning, (1,), tuple(notes))


def routed_parts(model: Model) -> list[Moe]:
    return [part for _, part in model.parts() if isinstance(part, Moe)]


def _llama_like(active: int) -> Model:
    heads, kv_heads = (64, 16) if active < _SMALL_HEADS_BELOW else (32, 8)
    return expand(
        {
            "vocab_size": max(size for size, n in _VOCABULARY_FLOORS.items() if active >= n),
            "hidden_size": 4096,
            "layers": 32,
            "context": 8192,
            "tie_embeddings": active < _TIED_BELOW,
            "attention": {"heads": heads, "kv_heads": kv_heads},
            "mlp": {"width": 14336},
            "rope": {"base": 500_000},
        }
    )


def _refuse_unscalable(like: Model) -> None:
    for feature in _unscalable_features(like):
        raise LlmsizeError(
            f"--like: {like.name} has {feature}, which design cannot resize; "
            "follow another model, or edit what `llmsize spec` prints"
        )


def _unscalable_features(like: Model) -> Iterator[str]:
    parts = [part for _, part in like.parts()]
    if like.has_part(CompressedAttention):
        yield "compressed attention"
    if like.settings.embedding_dim:
        yield "an embedding of another size than its layers"
    if len({(part.experts, part.top_k) for part in routed_parts(like)}) > 1:
        yield "layers with different numbers of experts"
    for weight in (*like.settings.extra_weights, *(w for p in parts for w in p.extra_weights)):
        if len(weight.shape) > 1 and not any(isinstance(size, str) for size in weight.shape):
            yield f"a matrix of its own, {weight.name}"


def _with_rope_spanning_context(part: AnyPart, settings: Settings) -> AnyPart:
    """Raises the base tenfold until it does. With one rotating pair, no base ever will."""
    while isinstance(part, AnyAttention) and part.rope and short_wavelength(part, settings):
        if part.rope.base > 1e20:
            raise LlmsizeError("--like: no RoPE base spans its context; rotate more of each head")
        part = part.replace(rope=part.rope.replace(base=part.rope.base * 10))
    return part


def _with_experts(model: Model) -> Model:
    def routed(part: AnyPart) -> AnyPart:
        if not isinstance(part, Mlp):
            return part
        return Moe.in_place_of(part, experts=64, top_k=8, width=1024)

    if not routed_parts(sparse := model.with_parts(routed)):
        raise LlmsizeError(f"--active: {model.name} has no MLP to make experts of; leave it out")
    return sparse
