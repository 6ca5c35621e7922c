"""The real Hub client in this process, against a server on the loopback interface."""

import hashlib
import json
import math
import os
import struct
import sys
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import gguf
import pytest
from huggingface_hub import constants
from huggingface_hub.hf_api import api

import llmsize
from llmsize.sources import hub_requests
from llmsize.sources.gguf import names, ranges
from llmsize.sources.hub_ids import parse_gguf_id
from tests.gguf_files import TYPES
from tests.samples import LLAMA_CONFIG, LLAMA_TOTAL
from tests.sources.gguf_samples import F16_BYTES, Q8_BYTES, TENSORS, download, save, save_shards

COMMIT = "c" * 40


class GgufHub(BaseHTTPRequestHandler):
    """One repository, org/a, whose files are served from another address, as by the Hub's CDN."""

    def do_GET(self):
        server, path = self.server, unquote(self.path.partition("?")[0])
        name = path.split("/", 5)[-1]
        if server.failure == "down":
            return self.reply(503)
        if path == "/api/models/org/a/refs":
            main = {"name": "main", "ref": "refs/heads/main", "targetCommit": COMMIT}
            return self.reply(200, {"branches": [main], "tags": [], "converts": []})
        if path.startswith("/api/models/org/a/tree/"):
            return self.reply(200, [self.entry(*file) for file in sorted(server.files.items())])
        if path.startswith("/cdn/"):
            return self.send_range(server.files[path.removeprefix("/cdn/")])
        if not path.startswith("/org/a/"):
            return self.reply(404, headers={"X-Error-Code": "RepoNotFound"})
        if name not in server.files:
            return self.reply(404, headers={"X-Error-Code": "EntryNotFound"})
        if server.failure == "gated" and self.headers["Authorization"] != "Bearer secret":
            return self.reply(401, headers={"X-Error-Code": "GatedRepo"})
        if name == "config.json":
            return self.reply(200, server.files[name], {"ETag": "a1", "X-Repo-Commit": COMMIT})
        return self.reply(302, headers={"Location": f"/cdn/{name}"})

    def do_HEAD(self):
        self.do_GET()

    def entry(self, path, data):
        lfs = {"oid": hashlib.sha256(data).hexdigest(), "size": len(data), "pointerSize": 130}
        return {"type": "file", "path": path, "size": len(data), "oid": "0" * 40, "lfs": lfs}

    def send_range(self, data):
        first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        self.server.ranges.append((first, last))
        if self.server.failure == "whole":
            self.reply(200, b"", {"Content-Length": len(data)})
            self.server.closing.wait()  # Whoever waits for this body never ends.
            return
        headers = {"Content-Range": f"bytes {first}-{last}/{len(data)}"}
        if self.server.failure in ("stall", "hang up"):
            self.reply(206, data[:100], headers | {"Content-Length": last + 1 - first})
            self.server.closing.wait(None if self.server.failure == "stall" else 0)
            return
        self.reply(206, data[first : last + 1], headers)

    def reply(self, status, body=b"", headers=()):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | dict(headers)).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            with suppress(OSError):
                self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), GgufHub)
    server.ranges, server.failure, server.closing = [], None, threading.Event()
    server.files = {
        "a-BF16.gguf": save(tmp_path / "a", TYPES.F32).read_bytes(),
        "a-F16.gguf": save(tmp_path / "a").read_bytes(),
        "a-Q8_0.gguf": save(tmp_path / "a", TYPES.Q8_0).read_bytes(),
    }
    threading.Thread(target=server.serve_forever, args=(0.001,), daemon=True).start()
    for name in [name for name in os.environ if "proxy" in name.lower() or name == "HF_TOKEN"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    # The client reads its settings on import.
    endpoint = f"http://127.0.0.1:{server.server_port}"
    for name, value in {
        "ENDPOINT": endpoint,
        "HUGGINGFACE_CO_URL_TEMPLATE": endpoint + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_ASSETS_CACHE": str(tmp_path / "assets"),
        "HF_TOKEN_PATH": str(tmp_path / "token"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr(api, "endpoint", endpoint)
    monkeypatch.setattr(hub_requests, "_stalls", deque(maxlen=1))
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()


def stored_bytes(source):
    return llmsize.weights(llmsize.load(source)).total_bytes


def refusal(source):
    with pytest.raises(llmsize.LlmsizeError) as error:
        llmsize.load(source)
    return str(error.value)


@pytest.mark.parametrize(
    ("source", "size_bytes", "checkpoint"),
    [
        ("org/a:q8_0", Q8_BYTES, "org/a:Q8_0"),
        ("hf.co/org/a:F16", F16_BYTES, "org/a:a-F16"),
        (
            "https://huggingface.co/org/a/blob/main/a-Q8_0.gguf?download=true",
            Q8_BYTES,
            "org/a:Q8_0",
        ),
        (f"org/a@{COMMIT}:Q8_0", Q8_BYTES, Path("a-Q8_0.gguf")),
    ],
)
def test_a_tag_or_an_address(hub, source, size_bytes, checkpoint):
    model = llmsize.load(source)
    assert llmsize.weights(model).total_bytes == size_bytes
    assert (model.origin.checkpoint, model.origin.warnings) == (checkpoint, ())
    assert hub.ranges == [(0, 2**18 - 1)]


def test_no_tag_takes_the_default_unless_there_is_a_config(hub):
    assert "is read as org/a:Q8_0" in llmsize.load("org/a").origin.warnings[0]
    hub.failure = "down"
    assert stored_bytes("org/a") == Q8_BYTES
    hub.failure, hub.files["config.json"] = None, json.dumps(LLAMA_CONFIG).encode()
    assert llmsize.count(llmsize.load("org/a")).total == LLAMA_TOTAL


def test_shards_in_a_folder_and_the_projector_that_comes_with_them(hub, tmp_path):
    hub.files |= {f"Q6_K/{one.name}": one.read_bytes() for one in save_shards(tmp_path / "a-Q6_K")}
    hub.files |= {"mmproj-F32.gguf": bytes(40), "mmproj-Q8_0.gguf": bytes(10)}
    model = llmsize.load("https://hf.co/org/a/resolve/main/Q6_K/a-Q6_K-00003-of-00003.gguf")
    assert (model.name, model.origin.checkpoint) == ("a-Q6_K", "org/a:Q6_K")
    assert (sum(model.origin.file_bytes.values()), model.origin.gguf.tower_bytes) == (F16_BYTES, 10)
    del hub.files["Q6_K/a-Q6_K-00002-of-00003.gguf"]
    assert "00002-of-00003.gguf is not in the repository" in refusal("org/a:Q6_K")


def test_a_long_header_and_its_rope_factors_are_saved(hub, tmp_path, monkeypatch):
    path = save(tmp_path / "a", tensors=TENSORS | {"rope_freqs.weight": (16,)})
    raw, offset = bytearray(path.read_bytes()), int(gguf.GGUFReader(path).tensors[-1].data_offset)
    raw[offset : offset + 64] = struct.pack("<16f", *[8] * 16)
    hub.files = {"a-F16.gguf": bytes(raw)}
    monkeypatch.setattr(ranges, "_FIRST_RANGE_BYTES", 100)
    monkeypatch.setattr(ranges, "_LATER_RANGE_BYTES", 300)
    first = llmsize.load("org/a:F16")
    assert llmsize.rope(first).shortest_wavelength == pytest.approx(8 * math.tau)
    assert len(hub.ranges) > 3
    assert sum(last + 1 - start for start, last in hub.ranges) < 3000

    hub.ranges.clear()
    assert llmsize.load("org/a:F16") == first
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert llmsize.load("org/a:F16") == first
    assert not hub.ranges


def test_a_changed_file_or_a_damaged_cache_is_fetched_again(hub, tmp_path):
    stored_bytes("org/a:F16")
    hub.files["a-F16.gguf"] = hub.files["a-Q8_0.gguf"]
    assert stored_bytes("org/a:F16") == Q8_BYTES
    for path in filter(Path.is_file, (tmp_path / "assets").rglob("*")):
        path.write_bytes(path.read_bytes()[:50])
    hub.failure = "down"
    assert "HTTP 503" in refusal("org/a:F16")
    hub.failure = None
    assert stored_bytes("org/a:F16") == Q8_BYTES


def test_a_cache_that_cannot_be_written_costs_nothing(hub, write):
    write("assets", "a file in the folder's place")
    assert stored_bytes("org/a:F16") == F16_BYTES


@pytest.mark.parametrize("failure", [None, "down"])
def test_a_downloaded_file_is_used(hub, tmp_path, monkeypatch, failure):
    monkeypatch.setenv("LLAMA_CACHE", str(tmp_path / "llama"))
    download(tmp_path / "llama", "Org/A", "a-Q8_0.gguf", hub.files["a-Q8_0.gguf"], "1" * 40)
    hub.failure = failure
    assert (stored_bytes("org/a:Q8_0"), hub.ranges) == (Q8_BYTES, [])


def test_a_token_opens_a_gated_file(hub, monkeypatch):
    hub.failure = "gated"
    assert refusal("org/a:F16").startswith("org/a:F16: is gated")
    monkeypatch.setenv("HF_TOKEN", "secret")
    assert stored_bytes("org/a:F16") == F16_BYTES


@pytest.mark.parametrize(
    ("source", "failure", "says"),
    [
        ("org/a:Q4_K_M", None, "has no GGUF tagged Q4_K_M; choose from BF16, F16, Q8_0"),
        ("hf.co/org/a/blob/main/b.gguf", None, "has no file 'b.gguf'; choose from BF16"),
        ("org/b:F16", None, "nor a repository on the Hub"),
        ("org/a:F16", "whole", "ignores range requests"),
        ("org/a:F16", "hang up", "cannot be reached"),
    ],
)
def test_each_failure_has_its_own_advice(hub, source, failure, says):
    hub.failure = failure
    assert says in refusal(source)


def test_a_stall_is_given_up_on(hub, monkeypatch):
    monkeypatch.setattr(hub_requests, "DEADLINE_S", 0.3)
    hub.failure = "stall"
    assert "did not send it" in refusal("org/a:F16")


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (b"", "is not a GGUF file"),
        (b"GGUF\3\0\0\0", "ends inside its header"),
        (b"GGUF" + struct.pack("<IQQQ", 3, 0, 1, 2**19) + bytes(2**20), "is over the limit"),
    ],
    ids=["empty", "short", "long"],
)
def test_a_bad_header(hub, monkeypatch, data, says):
    monkeypatch.setattr(ranges, "MAX_HEADER_BYTES", 2**18)
    hub.files["a-F16.gguf"] = data
    assert says in refusal("org/a:F16")
    assert len(hub.ranges) <= 1


def test_progress_is_for_a_terminal_or_a_long_wait(hub, capsys, monkeypatch):
    monkeypatch.setattr(ranges, "are_progress_bars_disabled", lambda: False)
    monkeypatch.setattr(ranges, "_QUIET_S", 60)
    llmsize.load("org/a:BF16")
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(ranges, "_QUIET_S", 0)
    llmsize.load("org/a:F16")
    assert capsys.readouterr() == ("", "Fetching the header of org/a:F16...\n")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    llmsize.load("org/a:Q8_0")
    *_, last, blank, end = capsys.readouterr().err.split("\r")
    assert (last.split(": ")[1][:3], blank, end) == ("256", " " * len(last), "")


REPOSITORY = [
    "BF16/m-BF16-00001-of-00002.gguf",
    "BF16/m-BF16-00002-of-00002.gguf",
    "README.md",
    "dflash-m-Q8_0.gguf",
    "m-F16.gguf",
    "m-Q2_K_L.gguf",
    "m-Q4_K_M.gguf",
    "m-Q5_0-imat.gguf",
    "m-Q5_0.gguf",
    "m-Q8_0.gguf",
    "m-UD-Q4_K_XL.gguf",
    "m_IQ1_S.gguf",
    "mmproj-F32.gguf",
]


@pytest.mark.parametrize(
    ("tag", "path"),
    [
        (None, "m-Q4_K_M.gguf"),
        ("q4_k_xl", "m-UD-Q4_K_XL.gguf"),
        ("F16", "m-F16.gguf"),
        ("BF16", "BF16/m-BF16-00001-of-00002.gguf"),
        ("Q8_0", "m-Q8_0.gguf"),
        ("IQ1_S", "m_IQ1_S.gguf"),
        ("Q2_K", None),
        ("F32", None),
    ],
)
def test_the_file_that_a_tag_picks(tag, path):
    assert names.picked(REPOSITORY, tag) == path


@pytest.mark.parametrize(
    ("path", "tag"),
    [
        ("m-UD-Q4_K_XL.gguf", "UD-Q4_K_XL"),
        ("m-F16.gguf", "m-F16"),
        ("m_IQ1_S.gguf", "m_IQ1_S"),
        ("m-Q5_0.gguf", None),
        ("m-Q8_0.gguf", None),
    ],
)
def test_a_tag_that_every_build_takes_the_same_way(path, tag):
    assert names.portable_tag(path, REPOSITORY) == tag


@pytest.mark.parametrize("text", ["qwen3:8b", "org/a:", "org/a:(", "https://example.org/a/b:F16"])
def test_what_is_no_gguf_id(text):
    assert parse_gguf_id(text) is None
