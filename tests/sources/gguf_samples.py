"""One small model, saved as GGUF in the ways that people have it."""

import hashlib
import json
import math
import struct

from tests.gguf_files import TYPES, decoder_tensors, write_gguf

METADATA = {
    "block_count": 2,
    "context_length": 4096,
    "embedding_length": 256,
    "feed_forward_length": 512,
    "attention.head_count": 8,
    "attention.head_count_kv": 2,
}
TENSORS = decoder_tensors(300, 256, 32, [(8, 2, 512)] * 2)
NORMS = 5 * 256
MATRICES = sum(map(math.prod, TENSORS.values())) - NORMS
F16_BYTES = 2 * MATRICES + 4 * NORMS
Q8_BYTES = MATRICES // 32 * 34 + 4 * NORMS


def save(path, kind=TYPES.F16, tensors=TENSORS, metadata=METADATA, tokens=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_gguf(path, "llama", metadata, tensors, kind, tokens)


def save_shards(stem):
    """The first holds no tensors, as after `gguf-split --no-tensor-first-split`."""
    items = list(TENSORS.items())
    parts = [(METADATA, {}), ({}, dict(items[:9])), ({}, dict(items[9:]))]
    return [
        save(stem.with_name(f"{stem.name}-0000{n}-of-00003.gguf"), tensors=tensors, metadata=keys)
        for n, (keys, tensors) in enumerate(parts, 1)
    ]


def with_key(path, key, value):
    """Put a string or a 16-bit number first in the file's metadata."""

    def text(string):
        return struct.pack("<Q", len(string)) + string.encode()

    typed = b"\x08\0\0\0" + text(value) if isinstance(value, str) else struct.pack("<IH", 2, value)
    raw = path.read_bytes()
    count = struct.pack("<Q", struct.unpack_from("<Q", raw, 16)[0] + 1)
    path.write_bytes(raw[:16] + count + text(key) + typed + raw[24:] + bytes(32))
    return path


def pull(root, manifest, **layers):
    """Store layers, given as bytes, as `ollama pull` does. Returns the manifest's path."""
    entries = []
    for kind, data in layers.items():
        digest = hashlib.sha256(data).hexdigest()
        (root / "blobs").mkdir(parents=True, exist_ok=True)
        (root / "blobs" / f"sha256-{digest}").write_bytes(data)
        media_type = f"application/vnd.ollama.image.{kind}"
        entries.append({"mediaType": media_type, "digest": f"sha256:{digest}", "size": len(data)})
    path = root / "manifests" / manifest
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"schemaVersion": 2, "layers": entries}))
    return path


def download(cache, repository, name, data, commit="c" * 40):
    """Store a file as the Hub's client and llama.cpp do. Returns its link in the snapshot."""
    folder = cache / f"models--{repository.replace('/', '--')}"
    blob = folder / "blobs" / hashlib.sha256(data).hexdigest()
    link = folder / "snapshots" / commit / name
    for path in (blob, link, folder / "refs" / "main"):
        path.parent.mkdir(parents=True, exist_ok=True)
    blob.write_bytes(data)
    link.symlink_to(blob)
    (folder / "refs" / "main").write_text(commit)
    return link
