"""Files from Ollama's library, restated as llama.cpp's converter would have written them.

The differences are those that Ollama mends as it loads one, in llama/compat/llama-ollama-compat.cpp
(August 2026).
"""

import re
from collections import Counter
from typing import Any, NamedTuple

from llmsize.sources.gguf.header import Header

_ARCHITECTURES = {
    "glm4moelite": "deepseek2",
    "glmocr": "glm4",
    "gptoss": "gpt-oss",
    "nemotron_h_omni": "nemotron_h_moe",
    "olmo3": "olmo2",
    "qwen25vl": "qwen2vl",
}
_KEYS = {
    "rope.global.freq_base": "rope.freq_base",
    "rope.local.freq_base": "rope.freq_base_swa",
    "rope.freq_base_local": "rope.freq_base_swa",
    "rope.swa.freq_base": "rope.freq_base_swa",
    "rope.swa.dimension_count": "rope.dimension_count_swa",
    "rope.scaling.beta_fast": "rope.scaling.yarn_beta_fast",
    "rope.scaling.beta_slow": "rope.scaling.yarn_beta_slow",
}
# llama.cpp finds no tensor of these names.
_TENSORS = {
    ".attn_out.": ".attn_output.",
    ".attn_g.": ".attn_gate.",
    ".ffn_latent_in.": ".ffn_latent_down.",
    ".ffn_latent_out.": ".ffn_latent_up.",
}
_TOWERS = {
    "vision": ("v.", "s.", "model.vision_tower."),
    "audio": ("a.",),
    "projector": ("mm.",),
}
_MTP_LAYER = re.compile(r"mtp\.layers\.(\d{1,3})\.", re.ASCII)


class Translated(NamedTuple):
    header: Header
    """With the language model's tensors alone. MTP tensors are in blocks after its own."""
    tower_bytes: Counter[str]
    is_dialect: bool
    """llama.cpp's own programs would refuse the file."""


def translated(header: Header) -> Translated:
    """A file that is not Ollama's comes back as it is."""
    written = header.metadata.get("general.architecture")
    if not isinstance(written, str):
        return Translated(header, Counter(), is_dialect=False)
    architecture = _ARCHITECTURES.get(written, written)
    own = header.metadata_of(written)
    tower_bytes: Counter[str] = Counter()
    tensors = {}
    for name, tensor in header.tensors.items():
        if tower := next((key for key, starts in _TOWERS.items() if name.startswith(starts)), None):
            tower_bytes[tower] += tensor.size_bytes
        else:
            tensors[_renamed(name, own.get("block_count"))] = tensor
    is_dialect = architecture != written or tensors.keys() != header.tensors.keys()
    is_dialect = is_dialect or _breaks_its_loader(architecture, own, header)

    own = {new: own[old] for old, new in _KEYS.items() if old in own} | own
    if is_dialect:
        own = _mended(written, own, header)
    metadata = header.metadata | {f"{architecture}.{key}": value for key, value in own.items()}
    metadata["general.architecture"] = architecture
    if written == "gemma3" and "dense.0.weight" in tensors:
        metadata["general.architecture"] = "gemma-embedding"
    return Translated(Header(metadata, tensors), tower_bytes, is_dialect)


def _renamed(name: str, blocks: object) -> str:
    if name.startswith("mtp.") and isinstance(blocks, int):
        return f"blk.{blocks}.nextn.{name}"
    if name.endswith(".ssm_dt"):
        return f"{name}.bias"
    for old, new in _TENSORS.items():
        name = name.replace(old, new)
    return name


def _breaks_its_loader(architecture: str, own: dict[str, Any], header: Header) -> bool:
    """Where every name is one that llama.cpp knows."""
    rows = {name: one.shape[-1] for name, one in header.tensors.items() if "embd" in name}
    match architecture:
        case "gemma3":
            is_ollamas = own.keys() & _KEYS or "tokenizer.ggml.add_padding_token" in header.metadata
            return bool(is_ollamas) and "attention.layer_norm_rms_epsilon" not in own
        case "gemma3n":
            return rows.get("token_embd.weight") != rows.get("per_layer_token_embd.weight")
        case "lfm2":
            return "output_norm.weight" in header.tensors and "token_embd_norm.weight" not in rows
    return False


def _mended(written: str, own: dict[str, Any], header: Header) -> dict[str, Any]:
    """With the keys that Ollama's files lack, or have wrong."""
    own = dict(own)
    first_mlp = [header.tensors.get(f"blk.0.ffn_down{end}.weight") for end in ("", "_exps")]
    if written in ("gptoss", "lfm2") and (down := first_mlp[0] or first_mlp[1]):
        own["feed_forward_length"] = down.shape[0]
    if written == "gptoss":
        own.setdefault("rope.scaling.type", "yarn")
    if written == "gemma3":
        own.setdefault("rope.freq_base", 1e6)
        if own.get("context_length") == 131_072 and "rope.scaling.type" not in own:
            own |= {"rope.scaling.type": "linear", "rope.scaling.factor": 8.0}
    if written == "glm4moelite":  # Its `_mla` sizes are the latent's, and not a head's.
        for key in ("attention.key_length_mla", "attention.value_length_mla"):
            own[key] = own.get("attention.key_length")
    mtp = [_MTP_LAYER.match(name) for name in header.tensors if name.startswith("mtp.")]
    if mtp and isinstance(own.get("block_count"), int) and "nextn_predict_layers" not in own:
        own["nextn_predict_layers"] = 1 + max(int(found[1]) if found else 0 for found in mtp)
        own["block_count"] += own["nextn_predict_layers"]
    return own
