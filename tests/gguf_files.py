"""GGUF files with a real header and no data, written by the `gguf` package."""

import math

import gguf
import numpy as np

TYPES = gguf.GGMLQuantizationType


def decoder_tensors(vocab, hidden, head_dim, layers, *, tied=False, experts=0):
    """Shapes as (out, in). `layers` has (heads, KV heads, MLP width) for each layer."""
    tensors = {"token_embd": (vocab, hidden), "output_norm": (hidden,)}
    if not tied:
        tensors["output"] = (vocab, hidden)
    stacked, suffix = ((experts,), "_exps") if experts else ((), "")
    for index, (heads, kv_heads, width) in enumerate(layers):
        layer = {
            "ffn_norm": (hidden,),
            f"ffn_gate{suffix}": (*stacked, width, hidden),
            f"ffn_up{suffix}": (*stacked, width, hidden),
            f"ffn_down{suffix}": (*stacked, hidden, width),
        }
        if experts:
            layer["ffn_gate_inp"] = (experts, hidden)
        if kv_heads:
            layer |= {
                "attn_norm": (hidden,),
                "attn_q": (heads * head_dim, hidden),
                "attn_k": (kv_heads * head_dim, hidden),
                "attn_v": (kv_heads * head_dim, hidden),
                "attn_output": (hidden, heads * head_dim),
            }
        tensors |= {f"blk.{index}.{name}": shape for name, shape in layer.items()}
    return {f"{name}.weight": shape for name, shape in tensors.items()}


def write_gguf(path, architecture, metadata, tensors, matrix_type=TYPES.F16, tokens=0):
    writer = gguf.GGUFWriter(path, architecture)
    for key, value in metadata.items():
        kinds = {list: writer.add_array, float: writer.add_float32, int: writer.add_uint32}
        kinds[type(value)](f"{architecture}.{key}", value)
    if tokens:
        writer.add_token_list([f"token{index}" for index in range(tokens)])
    data_bytes = 0
    for name, shape in tensors.items():
        kind = matrix_type if len(shape) > 1 and "gate_inp" not in name else TYPES.F32
        block_size, block_bytes = gguf.GGML_QUANT_SIZES[kind]
        size = math.prod(shape) // block_size * block_bytes
        writer.add_tensor_info(name, shape, np.dtype("float16"), size, kind)
        data_bytes += size + -size % 32
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    with path.open("r+b") as file:
        file.truncate(path.stat().st_size + 32 + data_bytes)
    return path
