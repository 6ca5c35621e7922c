"""What recurrent mixers save for backward in transformers 5.27's plain-torch fallbacks.

These run wherever the fused kernel's package is missing, and on any CPU. Each function gives the
bytes for one token, between the mixer's input and output projections.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from llmsize.specs.recurrent import DeltaNet, Kda, Mamba, Mamba2
from llmsize.training.recipe import BF16, FP32

# The package whose fused kernel transformers uses for each part.
KERNEL_PACKAGES = {"mamba": "mamba_ssm", "mamba2": "mamba_ssm", "deltanet": "fla", "kda": "fla"}

# Tokens in a chunk: most Mamba 2 configs' `chunk_size`, and the delta rule's fixed one.
MAMBA2_CHUNK, DELTA_CHUNK = 256, 64


class TokenBytes(NamedTuple):
    saved: float
    backward: float
    """Temporaries, as is `forward`."""
    forward: float = 0


def _mamba(part: Mamba, hidden_size: int) -> TokenBytes:
    """`mamba_selective_scan`, which loops over the tokens."""
    channels = part.inner_size(hidden_size)
    states = channels * part.state
    # The discretized A and B, and each token's state in fp32 and in 16 bits.
    scan = (3 * FP32 + BF16) * states
    # The projection's two halves, the convolution, its SiLU, the time step, and the gating.
    around = (9 * BF16 + FP32) * channels
    return TokenBytes(scan + around, 4 * FP32 * states, FP32 * states)


def _mamba2(part: Mamba2, hidden_size: int) -> TokenBytes:
    """`mamba2_chunk_scan`: the SSD algorithm of Dao and Gu (arXiv 2405.21060)."""
    channels = part.heads * part.head_dim
    convolved = channels + 2 * part.groups * part.state
    # Within a chunk: the decay between each pair of tokens, C x B, and their product.
    pairs = 3 * MAMBA2_CHUNK
    # B and C for each head, B after decay, and the state at the start of each chunk.
    states = 3 * part.state + 4 * part.state * part.head_dim / MAMBA2_CHUNK
    scan = FP32 * part.heads * (pairs + states + 4 * part.head_dim)
    gating = (5 * FP32 if part.gated_norm else FP32) * channels
    around = BF16 * (2 * convolved + channels) + gating
    return TokenBytes(scan + around, 2 * FP32 * part.heads * MAMBA2_CHUNK)


def _deltanet(part: DeltaNet, hidden_size: int) -> TokenBytes:
    """`torch_chunk_gated_delta_rule`: the chunked form of Yang et al. (arXiv 2412.06464)."""
    key, value = part.key_dim, part.value_dim
    convolved = 2 * part.key_heads * key + part.value_heads * value
    # Queries and keys before and after their norm, scaled by beta, and after decay.
    vectors = 8 * key + 3 * value
    pairs = 5 * DELTA_CHUNK
    scan = FP32 * part.value_heads * (vectors + pairs + key * value / DELTA_CHUNK)
    gated_norm = (3 * FP32 + 2 * BF16) * part.value_heads * value
    return TokenBytes(scan + 2 * BF16 * convolved + gated_norm, 4 * FP32 * part.value_heads * value)


def _kda(part: Kda, hidden_size: int) -> TokenBytes:
    """`chunk_kimi_delta_attention`. Its decay is for each channel, so each pair has a vector."""
    channels = part.heads * part.head_dim
    pairs = 3 * DELTA_CHUNK * part.head_dim
    # Inverting a triangular matrix row by row saves each leading square of it.
    inversion = DELTA_CHUNK**2 / 3
    vectors = 18 * part.head_dim + part.head_dim**2 / DELTA_CHUNK
    scan = FP32 * part.heads * (pairs + inversion + vectors)
    around = (6 * BF16 + 4 * FP32) * channels
    return TokenBytes(scan + around, 3 * FP32 * channels * DELTA_CHUNK)


TORCH_KERNELS: Mapping[str, Callable[[Any, int], TokenBytes]] = {
    "mamba": _mamba,
    "mamba2": _mamba2,
    "deltanet": _deltanet,
    "kda": _kda,
}
