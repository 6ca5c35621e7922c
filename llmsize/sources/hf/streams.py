"""Hyper-connections (arXiv 2409.19606), which widen the residual to several streams.

Each part learns how to read from the streams and write back to them. A spec holds those weights as
`extra_weights`.
"""

from llmsize.sources.hf.config import Config
from llmsize.specs.part import ExtraWeight


def stream_mixing(config: Config, outputs: int, scales: int) -> tuple[ExtraWeight, ...]:
    """DeepSeek V4's form: one small matrix, from all the streams to the weights that mix them."""
    return (
        ExtraWeight(name="stream_mix", shape=(outputs, f"{config.size('hc_mult')} x hidden_size")),
        ExtraWeight(name="stream_mix_bias", shape=(outputs,)),
        ExtraWeight(name="stream_mix_scale", shape=(scales,)),
    )


def stream_gating(config: Config, *, writes_back: bool) -> tuple[ExtraWeight, ...]:
    """Qwen 4's form: a norm, and a low-rank gate for each channel of each stream."""
    streams, rank = config.size("hc_count"), config.size("hc_lowrank")
    channels = f"{streams} x hidden_size"
    reading = (
        ExtraWeight(name="stream_norm", shape=(channels,), component="norm"),
        ExtraWeight(name="stream_gate_down", shape=(rank, channels)),
        ExtraWeight(name="stream_gate_up", shape=(channels, rank)),
    )
    writing = ExtraWeight(name="stream_inject", shape=(streams, channels))
    return (*reading, writing) if writes_back else reading
