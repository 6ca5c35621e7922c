"""Telling the models that llmsize will never read from those that it does not read yet."""

from collections.abc import Mapping
from typing import Any

_ENCODER_TYPES = frozenset(
    {"albert", "bart", "bert", "clip", "deberta", "deberta-v2", "distilbert", "electra", "mbart"}
    | {"modernbert", "mpnet", "mt5", "roberta", "t5", "vit", "wav2vec2", "whisper", "xlm-roberta"}
)


def has_encoder(config: Mapping[str, Any]) -> bool:
    """Whether the config says that its model is no decoder-only one."""
    model_type = str(config.get("model_type")).strip().lower()
    return model_type in _ENCODER_TYPES or config.get("is_encoder_decoder") is True
