"""Run llama.cpp's own converter on a config with no weights, and write a sparse GGUF file.

The header is the converter's. The tensors are holes, so a file of any size takes no disk.
"""

import json
import logging
import re
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

Config = dict[str, Any]
Shapes = dict[str, tuple[int, ...]]

_EMBEDDING = re.compile(r"(embed_tokens|embeddings?|wte|embed_in|embed)\.weight$")
_PACKED = re.compile(r"_blocks$|_scales$|ffn\.experts\.")
# transformers saves these under names that the published checkpoints do not have.
_PUBLISHED_NAMES = {
    "bitnet": {r"attn_sub_norm": "inner_attn_ln", r"ffn_sub_norm": "ffn_layernorm"},
    "kimi_linear": {r"block_sparse_moe\.(\w+_proj)": r"mlp.\1"},
    "hy_v4": {
        r"hc_pre\.hc_head": "hc_head",
        r"hc_pre\.(hc_\w+_layer)": r"\1.hc_pre",
        r"(mlp|shared_experts)\.linear_gate": r"\1.gate_proj",
        "indexers_proj": "indexer.weights_proj",
    },
    "deepseek_v4": {
        r"^model\.(embed)_tokens|^model\.": r"\1",
        r"hc_head\.hc_": "hc_head_",
        r"attn\.norm": "attn.kv_norm",
        "indexers_proj": "indexer.weights_proj",
    },
}


def use_checkout(llama_cpp: Path) -> None:
    """Call it first: the checkout's `gguf` package must be the one that is imported. Its `tests`
    must not be, so the working folder stays first."""
    sys.path[1:1] = [str(llama_cpp), str(llama_cpp / "gguf-py")]
    logging.disable(logging.ERROR)


def checkpoint_of(config: Config) -> tuple[str, Shapes]:
    """The class that transformers builds, and the tensors of a published checkpoint of it."""
    from transformers.core_model_loading import revert_weight_conversion

    from llmsize.validation.hf.build import build

    model, model_type = build(config, None), config["model_type"]
    tied = model.all_tied_weights_keys
    state = {name: one for name, one in model.state_dict().items() if name not in tied}
    shapes = {}
    for name, tensor in revert_weight_conversion(model, state).items():
        for old, new in _PUBLISHED_NAMES.get(model_type, {}).items():
            name = re.sub(old, new, name)
        shapes |= _as_stored(model_type, name, tuple(tensor.shape))
    if model_type == "glm4_moe" and config.get("num_nextn_predict_layers"):
        shapes |= _glm_mtp_block(config, shapes)
    return type(model).__name__, shapes


def _as_stored(model_type: str, name: str, shape: tuple[int, ...]) -> Shapes:
    """Two families publish their experts in MXFP4 alone."""
    if model_type == "gpt_oss" and re.search(r"experts\.\w+_proj$", name):
        experts, inputs, outputs = shape
        blocks = (experts, outputs, inputs // 32)
        return {f"{name}_blocks": (*blocks, 16), f"{name}_scales": blocks}
    if model_type == "deepseek_v4" and "ffn.experts." in name:
        outputs, inputs = shape
        scale = name.replace(".weight", ".scale")
        return {name: (outputs, inputs // 2), scale: (outputs, inputs // 32)}
    return {name: shape}


def _glm_mtp_block(config: Config, shapes: Shapes) -> Shapes:
    """transformers does not build it. It has an embedding and a head of its own."""
    layers, hidden = config["num_hidden_layers"], config["hidden_size"]
    last = f"model.layers.{layers - 1}."
    block = {name.removeprefix(last): shape for name, shape in shapes.items() if last in name}
    block |= {f"{name}.weight": (hidden,) for name in ("enorm", "hnorm", "shared_head.norm")}
    table = (config["vocab_size"], hidden)
    block |= {"embed_tokens.weight": table, "shared_head.head.weight": table}
    block["eh_proj.weight"] = (hidden, 2 * hidden)
    return {f"model.layers.{layers}.{name}": shape for name, shape in block.items()}


def convert(config: Config, shapes: Shapes, path: Path) -> None:
    """To 16 bits, with no tokenizer. Qwen's MTP layer is left out, as by `--no-mtp`."""
    import conversion
    import gguf
    import torch
    from conversion.base import ModelBase, ModelType, get_model_architecture

    def index_tensors(self: Any, remote_hf_model_id: None = None) -> dict[str, Any]:
        tensors = ((name, partial(_lazy_tensor, name, shape)) for name, shape in shapes.items())
        return dict(filter(None, map(self.filter_tensors, tensors)))

    ModelBase.index_tensors = index_tensors
    rows = next(shape[0] for name, shape in shapes.items() if _EMBEDDING.search(name))
    with tempfile.TemporaryDirectory() as name, torch.inference_mode():
        folder = Path(name)
        (folder / "config.json").write_text(json.dumps(config))
        # Gemma's converter counts the tokens, to trim the embedding.
        tokenizer = {"model": {"vocab": [0] * rows}, "added_tokens": []}
        (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
        hparams = _merged(ModelBase.load_hparams(folder, False), config)
        kind = conversion.get_model_class(get_model_architecture(hparams, ModelType.TEXT))
        kind.no_mtp = gguf.MODEL_ARCH_NAMES[kind.model_arch].startswith("qwen")
        with patch.object(ModelBase, "load_hparams", staticmethod(lambda *_, **__: hparams)):
            model = kind(folder, gguf.LlamaFileType.MOSTLY_F16, path)
        model = getattr(model, "impl", model)  # Mistral 3's class only picks another.
        model.model_name, model.set_vocab = path.stem, lambda: None
        model.prepare_tensors()
        model.prepare_metadata(vocab_only=False)
    writer = model.gguf_writer
    writer.add_tokenizer_model("none")
    if f"{writer.arch}.vocab_size" not in writer.kv_data[0]:
        writer.add_vocab_size(rows)
    _write_sparse(writer, path)


def _lazy_tensor(name: str, shape: tuple[int, ...]) -> Any:
    """Its values are made only if the converter looks, as it does to see if a head is tied."""
    import torch
    from conversion.base import LazyTorchTensor

    dtype = torch.uint8 if _PACKED.search(name) else torch.float16
    values = partial(torch.full, shape, len(name), dtype=dtype)
    return LazyTorchTensor(meta=values(device="meta"), args=(), func=values)


def _merged(filled: Config, published: Config) -> Config:
    """transformers fills in defaults, but a newer one respells keys that the converter reads."""
    merged = filled | {key: value for key, value in published.items() if value is not None}
    for key in merged.keys() & {"text_config", "rope_parameters"}:
        if isinstance(published.get(key), dict) and isinstance(filled.get(key), dict):
            merged[key] = _merged(filled[key], published[key])
    if merged.get("model_type") == "granitemoehybrid":
        merged["layer_types"] = [kind.removeprefix("full_") for kind in merged["layer_types"]]
    if merged.get("model_type") == "nemotron_h" and "num_experts_per_tok" not in published:
        del merged["num_experts_per_tok"]  # The converter tells a dense model by its absence.
    return merged


def _write_sparse(writer: Any, path: Path) -> None:
    import gguf

    writer.write_header_to_file(path=path)
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    file = writer.fout[0]
    offset = writer.ggml_pad(file.tell(), writer.data_alignment)
    for name, info in writer.tensors[0].items():
        if name.startswith("rope_"):  # These are settings, which a reader needs.
            file.seek(offset)
            file.write(gguf.LazyNumpyTensor.to_eager(info.tensor).tobytes())
        offset += writer.ggml_pad(info.nbytes, writer.data_alignment)
    file.truncate(offset)
    writer.close()
