"""What a weight does in its part. This is a closed list, so a misspelt role cannot pass."""

from enum import StrEnum, auto


class Role(StrEnum):
    """The values are the names that `count` shows."""

    # Outside the layers.
    EMBEDDING = auto()
    POSITIONS = auto()
    HEAD = auto()
    PROJECT_IN = auto()
    PROJECT_OUT = auto()

    # Attention.
    Q = auto()
    Q_GATE = auto()
    HEAD_GATE = auto()
    K = auto()
    V = auto()
    ATTENTION_OUT = "o"
    QKV = auto()
    SINKS = auto()

    # Latent, sparse and compressed attention.
    Q_DOWN = auto()
    Q_UP = auto()
    KV_DOWN = auto()
    KV_UP = auto()
    O_DOWN = auto()
    INDEX_Q = auto()
    INDEX_K = auto()
    INDEX_MIX = auto()
    POOL_KV = auto()
    POOL_GATE = auto()
    POOL_POSITIONS = auto()
    INDEX_POOL_KV = auto()
    INDEX_POOL_GATE = auto()
    INDEX_POOL_POSITIONS = auto()

    # MLPs and experts.
    GATE = auto()
    UP = auto()
    DOWN = auto()
    GATE_UP = auto()
    ROUTER = auto()
    SHARED_GATE = auto()
    LATENT_DOWN = auto()
    LATENT_UP = auto()

    # Per-layer embeddings.
    LAYER_TABLE = auto()
    LAYER_INPUT = auto()
    LAYER_GATE = auto()
    LAYER_OUTPUT = auto()

    # Recurrent mixers.
    IN = auto()
    OUT = auto()
    CONV = auto()
    SELECT = auto()
    STEP = auto()
    DECAY = auto()
    SKIP = auto()
    BETA = auto()
    Z = auto()
    QKVZ = auto()
    BA = auto()
    STEP_DOWN = auto()
    STEP_UP = auto()
    Z_DOWN = auto()
    Z_UP = auto()

    # Multi-token prediction.
    MTP_JOIN = auto()

    # A weight with one of these roles has a name of its own.
    NORM = auto()
    BIAS = auto()
    EXTRA = auto()
