"""What `architectures` says is on top of the decoder: a language head, a score, or nothing."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from llmsize.errors import Problem, shortened
from llmsize.sources.hf.config import Config
from llmsize.sources.presets import bare

# Eagle 2 and 2.5 are vision models, and no kin of the EAGLE drafts.
_DRAFT_NAME = re.compile(
    r"eagle(?![_-]?2)|dflash|dspark|draft|medusa|speculator|assistant|mtp(model)?$", re.IGNORECASE
)
_DRAFT_KEYS = (
    *("draft_vocab_size", "target_hidden_size", "num_target_layers", "medusa_num_heads"),
    *("eagle_config", "dflash_config", "speculators_config"),
)
SCORING_TASKS = ("ForSequenceClassification", "ForTokenClassification", "ForQuestionAnswering")
GENERATES = re.compile("CausalLM|LMHead|ConditionalGeneration|Chat")
_OWN_HEAD = re.compile("Classif|Reward|Rank|Retrieval|Embed|Score|Regression|ValueHead")
_SECOND_HEAD = re.compile("(CausalLM|LMHead).*ValueHead|DoubleHeads")
# LLM2Vec and others name a decoder so when they make an encoder of it.
_MADE_AN_ENCODER = re.compile(r"(Bidirectional\w*|Bi|Encoder)Model$")


class Head(NamedTuple):
    settings: Mapping[str, Any] = {}
    """The spec's settings that differ from a language model's."""
    omitted: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    problems: tuple[Problem, ...] = ()


def class_of(data: Mapping[str, Any]) -> str:
    classes = data.get("architectures")
    return str(classes[0] if classes and isinstance(classes, list) else classes or "")


def is_draft(data: Mapping[str, Any]) -> bool:
    """Whether it is a head for speculative decoding, which works only beside a target model."""
    names = (class_of(data), str(data.get("model_type")))
    return any(map(_DRAFT_NAME.search, names)) or any(data.get(key) for key in _DRAFT_KEYS)


def head_of(root: Config, *, has_native_classes: bool) -> Head:
    """Remote code names its classes as it likes: `ChatGLMModel` has a language head."""
    name = class_of(root.data)
    if is_draft(root.data):
        message = (
            "this is a draft head for speculative decoding. It is counted as a whole language "
            "model, but a draft has inputs of its own and may borrow its target's embedding and "
            "head; for its true size, use `weights --from-checkpoint`"
        )
        return Head(problems=(Problem("draft-head", message, ("architectures",)),))
    if name.endswith("ForSequenceClassification"):
        return _scoring(name, _labels(root), bias=False)
    if name.endswith("ForTokenClassification"):
        key = "token_classification_bias"
        return _scoring(name, _labels(root), bias=root.flag(key) or not root.has(key))
    if name.endswith("ForQuestionAnswering"):  # An answer's start and its end.
        return _scoring(name, 2, bias=True)
    if _SECOND_HEAD.search(name):
        note = f"{shortened(name)} has a second head beside the language head."
        return Head(omitted=("second head",), notes=(note,))
    headless = {"head_outputs": 0, "tie_embeddings": False}
    if _OWN_HEAD.search(GENERATES.split(name)[-1]):  # PanguEmbeddedForCausalLM writes text.
        note = f"{shortened(name)} has a head of its own in place of the language head."
        return Head(headless, omitted=("head",), notes=(note,))
    stem = bare(str(root.data.get("model_type"))).removesuffix("text")
    is_bare = has_native_classes and bare(name) in (f"{stem}model", f"{stem}textmodel")
    if is_bare or _MADE_AN_ENCODER.search(name):
        return Head(headless, notes=(f"{shortened(name)} has no head, as suits embedding.",))
    if name and has_native_classes and not GENERATES.search(name):
        return Head(notes=(f"{shortened(name)} is not a known class, so a head is assumed.",))
    return Head()


def _scoring(name: str, labels: int, *, bias: bool) -> Head:
    note = f"{shortened(name)} has a score head of {labels:,} in place of the language head."
    return Head({"head_outputs": labels, "head_bias": bias, "tie_embeddings": False}, notes=(note,))


def _labels(root: Config) -> int:
    """transformers' default is two."""
    return root.optional_size("num_labels") or len(root.section("id2label").data) or 2
