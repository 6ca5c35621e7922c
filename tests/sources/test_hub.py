"""The real Hub client, against a server on the loopback interface."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import safetensors.numpy

from llmsize.sources.hub_ids import parse_hub_id
from tests.samples import LLAMA_CONFIG, LLAMA_TOTAL

CONFIG = json.dumps(LLAMA_CONFIG).encode()
FILES = {
    "/org/plain/resolve/main/config.json": CONFIG,
    "/org/plain/resolve/v2/config.json": json.dumps(LLAMA_CONFIG | {"vocab_size": 8}).encode(),
    "/org/plain/resolve/main/model.safetensors": safetensors.numpy.save(
        {"a": np.zeros((3, 5), "float16"), "b": np.zeros(7, "float32")}
    ),
    "/org/mistral/resolve/main/config.json": CONFIG,
    "/org/mistral/resolve/main/consolidated.safetensors": safetensors.numpy.save(
        {"a": np.zeros(3, "float16")}
    ),
    "/org/gated/resolve/main/config.json": CONFIG,
    "/org/fp4/resolve/main/config.json": CONFIG,
    "/org/fp4/resolve/main/hf_quant_config.json": b'{"quantization": {"quant_algo": "NVFP4"}}',
}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        body = FILES.get(self.path, b"")
        if self.server.failure == "stall":
            self.server.closing.wait()
        if isinstance(self.server.failure, int):
            return self.reply(self.server.failure, b"", {"Retry-After": 100})
        is_gated = "/gated/" in self.path or "/meta-llama/" in self.path
        if is_gated and self.headers["Authorization"] != "Bearer secret":
            return self.reply(401, b"", {"X-Error-Code": "GatedRepo"})
        if not body:
            code = "EntryNotFound" if "/main/" in self.path else "RevisionNotFound"
            return self.reply(
                404, b"", {"X-Error-Code": "RepoNotFound" if "/absent/" in self.path else code}
            )
        return self.reply(200, body, {"ETag": f'"{hashlib.sha1(body).hexdigest()}"'})

    def do_GET(self):
        if self.server.failure == "downloads":
            self.reply(429, b"", {})
            return
        self.wfile.write(self.do_HEAD())

    def reply(self, status, body, headers):
        self.send_response(status)
        commit = hashlib.sha1(self.path.rpartition("/")[0].encode()).hexdigest()
        for name, value in {
            "Content-Length": len(body),
            "X-Repo-Commit": commit,
            **headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        return body

    def log_message(self, *args):
        pass


@pytest.fixture
def hub(tmp_path):
    """Runs llmsize in a process of its own, since the client reads its settings on import."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.requests, server.failure, server.closing = [], None, threading.Event()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    env = {
        k: v for k, v in os.environ.items() if not k.startswith("HF_") and "proxy" not in k.lower()
    }
    env |= {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
    env |= {"HF_HUB_DISABLE_TELEMETRY": "1"}

    def call(*args, **extra):
        command = [sys.executable, "-m", "llmsize", *args, "--json"]
        done = subprocess.run(command, env=env | extra, capture_output=True, text=True, timeout=60)
        return json.loads(done.stdout) if done.returncode == 0 else (done.returncode, done.stderr)

    call.requests, call.server = server.requests, server
    yield call
    server.closing.set()
    server.shutdown()
    server.server_close()


def test_only_the_config_is_fetched_and_then_serves_offline(hub):
    assert hub("count", "org/plain")["total"] == LLAMA_TOTAL
    assert {path.rpartition("/")[2] for path in hub.requests} == {"config.json"}
    hub.requests.clear()
    assert hub("count", "org/plain", HF_HUB_OFFLINE="1")["total"] == LLAMA_TOTAL
    assert not hub.requests


def test_a_revision(hub):
    assert hub("count", "org/plain@v2")["components"]["embedding"] == 8 * 4096


def test_a_token_opens_a_gated_model(hub):
    assert hub("count", "org/gated", HF_TOKEN="secret")["total"] == LLAMA_TOTAL


@pytest.mark.parametrize(
    ("name", "env", "says"),
    [
        ("org/gated", {}, "accept its terms"),
        ("org/absent", {}, "nor a repository on the Hub"),
        ("org/plain@v9", {}, "no such revision"),
        ("org/empty", {}, "has no config.json"),
        ("org/plain", {"HF_HUB_OFFLINE": "1"}, "HF_HUB_OFFLINE is set"),
    ],
)
def test_each_failure_has_its_own_advice(hub, name, env, says):
    status, errors = hub("count", name, **env)
    [line] = errors.splitlines()
    assert status == 2
    assert line.startswith(f"error: {name}: ")
    assert says in line


def test_weights_also_reads_a_quantization_file_beside_the_config(hub):
    assert hub("weights", "org/fp4")["weight_format"] == "nvfp4"


def test_offline_it_says_that_it_could_not_look_for_that_file(hub):
    hub("count", "org/fp4")
    result = hub("weights", "org/fp4", HF_HUB_OFFLINE="1")
    assert result["weight_format"] == "bf16"
    assert "hf_quant_config.json" in result["warnings"][0]


def test_a_checkpoints_headers(hub):
    checkpoint = hub("weights", "org/plain", "--from-checkpoint")["checkpoint"]
    assert (checkpoint["tensors"], checkpoint["total_bytes"]) == (2, 15 * 2 + 7 * 4)


def test_mistrals_name_for_the_weights(hub):
    assert hub("weights", "org/mistral", "--from-checkpoint")["checkpoint"]["total_bytes"] == 6


@pytest.mark.parametrize(("failure", "says"), [(500, "HTTP 500"), (429, "limiting requests")])
def test_a_failing_hub_is_asked_once_and_gives_one_line(hub, failure, says):
    hub.server.failure = failure
    status, errors = hub("count", "org/plain")
    [line] = errors.splitlines()
    assert (status, len(hub.requests)) == (2, 1)
    assert says in line


def test_a_stalled_hub_is_waited_for_once(hub):
    hub.server.failure = "stall"
    result = hub("compare", "Qwen/Qwen3-8B", "Qwen/Qwen3-14B")
    assert len(hub.requests) == 1
    assert sum("did not send it in 8 s" in warning for warning in result["warnings"]) == 2


def test_a_download_that_the_client_keeps_retrying_is_one_line(hub):
    hub.server.failure = "downloads"
    status, errors = hub("count", "org/plain")
    assert (status, len(errors.splitlines())) == (2, 1)


def test_the_cache_serves_while_the_hub_fails(hub):
    hub("count", "org/plain")
    hub.requests.clear()
    hub.server.failure = 503
    assert hub("weights", "org/plain")["total_bytes"] == 2 * LLAMA_TOTAL
    assert len(hub.requests) == 1


@pytest.mark.parametrize("variable", ["HF_HOME", "HF_HUB_CACHE"])
def test_an_unusable_cache_is_not_blamed_on_the_network(hub, write, variable):
    status, errors = hub("count", "org/plain", **{variable: str(write("a-file", "") / "below")})
    [line] = errors.splitlines()
    assert status == 2
    assert "the Hub cache cannot use" in line


def test_a_gated_model_that_has_a_preset_uses_it_and_says_so(hub):
    result = hub("count", "meta-llama/meta-llama-3-8b-instruct")
    assert result["total"] == LLAMA_TOTAL
    assert "is gated; its preset, llama3-8b, is used" in result["warnings"][0]
    assert hub("count", "meta-llama/Meta-Llama-3-8B-Instruct@v2")[0] == 2


def test_a_pasted_address(hub):
    result = hub("count", "https://huggingface.co/org/plain/blob/v2/config.json")
    assert result["components"]["embedding"] == 8 * 4096


@pytest.mark.parametrize(
    ("text", "hub_id"),
    [
        ("huggingface.co/org/name/", "org/name"),
        ("https://hf.co/org/name/tree/main?not-for-all-audiences=true", "org/name"),
        ("https://huggingface.co/org/name/resolve/refs%2Fpr%2F1/config.json", "org/name@refs/pr/1"),
        ("https://huggingface.co/org/name/blob/main/small/config.json", "None"),
        ("https://huggingface.co/datasets/org/name", "None"),
        ("https://example.org/org/name", "None"),
    ],
)
def test_the_id_in_an_address(text, hub_id):
    assert str(parse_hub_id(text)) == hub_id
