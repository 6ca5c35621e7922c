"""Keys that may not do what the file's author meant: misspellings, and rival spellings."""

from collections.abc import Iterator
from functools import lru_cache

from llmsize.errors import Problem
from llmsize.sources.hf.config import Config
from llmsize.sources.hf.registry import EVERY_ALIAS

MAX_EDITS = 2

# Published configs use these in their own right, and each is near a key that some family reads.
_REAL_KEYS = frozenset(
    {"head_dim", "qk_head_dim", "v_head_dim", "n_group", "top_k", "top_p", "num_heads", "use_mtp"}
    | {"use_mla", "use_cla", "no_bias", "use_bias", "mlp_bias", "qkv_bias", "rope_dim", "bias"}
    | {"bits", "lm_head", "mm_hidden_size", "mtp_layer_types", "num_beams", "num_labels"}
    | {name for key, names in EVERY_ALIAS.items() for name in (key, *names)}
)
_SIZE_KEYS = (
    *("hidden_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads"),
    *("num_experts", "num_experts_per_tok", "n_shared_experts"),
)


def near_misses(root: Config) -> Iterator[Problem]:
    for config in root.walk():
        spellings = {config.spelling(key) for key in config.asked}
        absent = spellings.difference(config.data)
        lacking = frozenset(absent.union(*(config.aliases.get(key, ()) for key in absent)))
        for key, value in config.data.items():
            if key in _REAL_KEYS and not value:
                continue
            if key not in spellings and (meant := _meant(key, lacking)):
                message = f"is not read, and {meant} is missing; did you mean {meant}?"
                yield Problem("misspelt-key", message, (*config.path, key))


# The files in a folder mostly share their keys, and this is most of the time that one takes.
@lru_cache(maxsize=16_384)
def _meant(key: object, lacking: frozenset[str]) -> str | None:
    # transformers saves its own bookkeeping under a leading underscore.
    if not isinstance(key, str) or key.startswith("_"):
        return None
    if key in _REAL_KEYS:  # It is no slip of the finger, but it may be another family's name.
        return next((one for one in sorted(lacking) if key in EVERY_ALIAS.get(one, ())), None)
    typed = key.strip().lower().replace("-", "_")
    names = [name for one in sorted(lacking) for name in (one, *EVERY_ALIAS.get(one, ()))]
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
    for key in _SIZE_KEYS:
        given = [name for name in (key, *config.aliases.get(key, ())) if name in config.data]
        if key not in config.asked or not given:
            continue
        first, *others = given
        for other in others:
            if config.data[other] not in (None, config.data[first]):
                message = f"differs from {first}, which is used in its place; remove one"
                yield Problem("duplicate-key", message, (*config.path, other))
