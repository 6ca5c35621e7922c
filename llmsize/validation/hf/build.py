"""From a config to transformers' model. No weights are fetched, and no remote code is run."""

import copy
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from transformers.models.auto import modeling_auto

from llmsize.errors import LlmsizeError, quoted, shortened
from llmsize.sources.hf.heads import SCORING_TASKS, class_of
from llmsize.sources.hf.registry import WRAPPERS
from llmsize.sources.hf.wrappers import usual_text_type

LIBRARY = f"transformers {transformers.__version__}"

# Keys that name code to fetch or kernels to use, or say how the weights are stored.
_IGNORED_KEYS = ("auto_map", "quantization_config", "attn_implementation", "experts_implementation")
# The first that has a type builds it.
_GENERATIVE = (
    (modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES, "AutoModelForImageTextToText"),
    (modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES, "AutoModelForCausalLM"),
    (modeling_auto.MODEL_FOR_MULTIMODAL_LM_MAPPING_NAMES, "AutoModelForMultimodalLM"),
)
_SCORE_HEADS = ("score", "classifier", "qa_outputs")


class LibraryError(LlmsizeError):
    """transformers raised an error of its own."""


@contextmanager
def library_call(doing: str, source: str | None) -> Iterator[None]:
    """Keep transformers and torch quiet, and turn whatever they raise into one line."""
    disabled = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except LlmsizeError:
        raise
    except Exception as error:  # It has no error class of its own, and checks configs unevenly.
        reason = shortened(" ".join(f"{type(error).__name__}: {error}".split()), 160)
        raise LibraryError(f"{LIBRARY} cannot {doing} ({reason})", source) from error
    finally:
        logging.disable(disabled)


def build(data: Mapping[str, Any], source: str | None, device: str = "meta") -> Any:
    """In bf16, with the plain attention and experts that torch's FLOP counter can see into."""
    with library_call("build this config", source):
        config = library_config(data, source)
        auto = getattr(transformers, _auto_class(data, config.model_type))
        with torch.device(device):
            model = auto.from_config(
                config,
                trust_remote_code=False,
                dtype=torch.bfloat16,
                attn_implementation="eager",
                # The usual experts choose their tokens by value, and meta tensors have none.
                experts_implementation="batched_mm",
            )
        return model.eval().requires_grad_(False)


def _auto_class(data: Mapping[str, Any], model_type: str) -> str:
    """A class that `architectures` names is built only where its head is not a language head."""
    name = class_of(data)
    for task in SCORING_TASKS:
        if name.endswith(task):
            return f"AutoModel{task}"
    if name == modeling_auto.MODEL_MAPPING_NAMES.get(model_type):
        return "AutoModel"
    return next(auto for types, auto in _GENERATIVE if model_type in types)


def decoder_of(model: Any) -> Any:
    """The language model, without its head or any tower."""
    decoder = model.get_decoder()
    return decoder.model if decoder.get_output_embeddings() else decoder


def head_of(model: Any) -> Any:
    """None where it has none."""
    heads = (
        model.get_output_embeddings(),
        model.get_decoder().get_output_embeddings(),
        *(getattr(model, name, None) for name in _SCORE_HEADS),
    )
    return next((head for head in heads if head is not None), None)


def library_config(data: Mapping[str, Any], source: str | None) -> Any:
    if isinstance(thinker := data.get("thinker_config"), Mapping):  # The rest only makes speech.
        data = {"model_type": f"{data.get('model_type')}_thinker", **thinker}
    model_type = str(data.get("model_type"))
    builds = {name for types, _ in _GENERATIVE for name in types}
    wrappers = (
        name
        for name in (*WRAPPERS, model_type.removesuffix("_text"))
        if name in builds and usual_text_type(name) == model_type
    )
    wrapper = model_type if model_type in builds else next(wrappers, None)
    if not wrapper:
        raise LlmsizeError(
            f"{LIBRARY} has no language model of type {quoted(data.get('model_type'))}, and remote "
            "code is never run; a newer version may have it",
            source,
        )
    config = transformers.CONFIG_MAPPING[model_type].from_dict(_cleaned(data))
    if model_type in builds:
        return config
    # Some text-only types have a head only inside their wrapper.
    tied = getattr(config, "tie_word_embeddings", False)
    wrapped = {"text_config": _cleaned(data), "tie_word_embeddings": tied}
    return transformers.CONFIG_MAPPING[wrapper].from_dict(wrapped)


def _cleaned(data: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _cleaned(value) if isinstance(value, Mapping) else copy.deepcopy(value)
        for key, value in data.items()
        if not str(key).lstrip("_").startswith(_IGNORED_KEYS)
    }
