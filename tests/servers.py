"""OpenAI-compatible endpoints on loopback: a scripted one, and a real model."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import pytest

INSTRUCT = "HuggingFaceTB/SmolLM2-135M-Instruct"
USERS_ENVIRONMENT = dict(os.environ)  # from before the tests cut off the Hub


REASONING = "o-mini"  # a model that takes the settings which OpenAI's reasoning models take


class Failure(NamedTuple):
    status: int
    code: str | None = None
    param: str | None = None


def choice(content, finish_reason="stop", **more):
    message = {"role": "assistant", "content": content, **more}
    return {"index": 0, "message": message, "finish_reason": finish_reason}


def _refusal(request):
    if unsupported := sorted({"max_tokens", "top_p"} & request.keys()):
        return Failure(400, "unsupported_parameter", unsupported[0])
    if request.get("temperature", 1) != 1:
        return Failure(400, "unsupported_value", "temperature")
    return None


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.requests.append(request)
            server.open += 1
            server.most_open = max(server.most_open, server.open)
        reply = _refusal(request) if request["model"] == REASONING else None
        is_chat = "messages" in request
        reply = reply or server.script(request["messages"][-1]["content"] if is_chat else request)
        with server.lock:
            server.open -= 1
        reply = Failure(reply) if isinstance(reply, int) else reply
        reply = choice(reply) if isinstance(reply, str) else reply
        status, body = 200, {"object": "chat.completion", "choices": [reply] if is_chat else reply}
        if isinstance(reply, Failure):  # a real message can quote the key
            error = {"message": self.headers["Authorization"], "code": reply.code}
            status, body = reply.status, {"error": error | {"param": reply.param}}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint(monkeypatch):
    """Its `script` turns a user's message into a text, a `choice`, a status or a `Failure`.

    For `/completions`, it turns the whole request into a list of choices.
    """
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.lock, server.open, server.most_open = [], threading.Lock(), 0, 0
    server.script = lambda _: "correct"
    server.handle_error = lambda *_: None  # a client that timed out has hung up
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-the-test")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="session")
def instruct_folder():
    code = f"import huggingface_hub as h; print(h.snapshot_download({INSTRUCT!r}, allow_patterns="
    code += "['config.json', 'generation_config.json', '*token*', 'model.safetensors']))"
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=USERS_ENVIRONMENT, text=True).splitlines()[-1]


@pytest.fixture
def real_endpoint(instruct_folder, monkeypatch, tmp_path):
    """`transformers serve` with SmolLM2-135M-Instruct. Yields the judge's name."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("LACUNA_CONCURRENCY", "1")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    command = [Path(sys.executable).with_name("transformers"), "serve", instruct_folder]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    log = tmp_path / "server.log"
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as server:
        try:
            deadline = time.monotonic() + 180
            while not _is_up(port):
                assert server.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.5)
            yield f"openai:{instruct_folder}"
        finally:
            server.kill()


def _is_up(port):
    try:
        urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).close()
    except OSError:
        return False
    return True
