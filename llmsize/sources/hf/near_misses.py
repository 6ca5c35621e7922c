"""Keys that may not do what the file's author meant: misspellings, and rival spellings."""

from collections.abc import Iterator
from functools import lru_cache

from llmsize.errors import Problem
from llmsize.sources.hf.config import SPELLINGS, Config

MAX_EDITS = 2

# Published configs use these in their own right, and each is near a key that some family reads.
_REAL_KEYS = frozenset(
    {"head_dim", "qk_head_dim", "v_head_dim", "n_group", "top_k", "top_p", "num_heads", "use_mtp"}
    | {"use_mla", "use_cla", "no_bias", "use_bias", "mlp_bias", "qkv_bias", "rope_dim", "bias"}
    | {"bits", "lm_head", "mm_hidden_size", "mtp_layer_types", "num_beams", "num_labels"}
    | {name for names in SPELLINGS.values() for name in names}
)
_USUAL_SPELLING = {other: usual for usual, *others in SPELLINGS.values() for other in others}
_SHAPING_KEYS = (
    *("hidden_size", "num_hidden_layers", "num_attention_heads"),
    *("num_experts", "num_experts_per_tok", "n_shared_experts"),
)


def near_misses(root: Config) -> Iterator[Problem]:
    for config in root.walk():
        if not (unread := config.data.keys() - config.asked - _REAL_KEYS):
            continue
        respelt = (_USUAL_SPELLING[key] for key in _USUAL_SPELLING.keys() & config.data.keys())
        lacking = frozenset(config.asked.difference(config.data, respelt))
        for key in config.data:
            if key in unread and (meant := _meant(key, lacking)):
                message = f"is not read, and {meant} is missing; did you mean {meant}?"
                yield Problem("misspelt-key", message, (*config.path, key))


@lru_cache(maxsize=16_384)
def _meant(key: object, lacking: frozenset[str]) -> str | None:
    # transformers saves its own bookkeeping under a leading underscore.
    if not isinstance(key, str) or key.startswith("_"):
        return None
    typed = key.strip().lower().replace("-", "_")
    names = [name for wanted in sorted(lacking) for name in SPELLINGS.get(wanted, (wanted,))]
    near = (name for edits in range(MAX_EDITS + 1) for name in names if _within(typed, name, edits))
    return next(near, None)


def _within(left: str, right: str, edits: int) -> bool:
    """Whether that many insertions, deletions and substitutions turn one into the other."""
    if abs(len(left) - len(right)) > edits:
        return False
    while left and right and left[0] == right[0]:
        left, right = left[1:], right[1:]
    if not (left and right):
        return True
    tails = ((left[1:], right[1:]), (left[1:], right), (left, right[1:]))
    return edits > 0 and any(_within(*tail, edits - 1) for tail in tails)


def rival_spellings(config: Config) -> Iterator[Problem]:
    """Two names for one size that disagree. Which one transformers heeds depends on the family."""
    for key in _SHAPING_KEYS:
        if key not in config.asked or config.data.keys().isdisjoint(SPELLINGS[key][1:]):
            continue
        first, *others = [name for name in SPELLINGS[key] if name in config.data]
        for other in others:
            if config.data[other] not in (None, config.data[first]):
                message = f"differs from {first}, which is used in its place; remove one"
                yield Problem("duplicate-key", message, (*config.path, other))
