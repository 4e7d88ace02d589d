"""A Hugging Face Hub on loopback, written from the source of its client."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import huggingface_hub
import pytest
import yaml

TOKENS = {"hf_owner": "lab", "hf_visitor": "visitor"}
CHUNK = 400_000  # a larger file is uploaded in parts
REPO = r"(?P<repo>elder|[^/]+/[^/]+?)"  # the oldest models have no namespace
API = rf"/api/(?P<kind>model|dataset)s/{REPO}"
FILES = rf"/(?:(?P<kind>dataset)s/)?{REPO}"


class RefusedError(Exception):
    def __init__(self, status, code="", reason=""):
        self.status, self.code, self.reason = status, code, reason


@dataclass
class Repository:
    private: bool
    commits: dict = field(default_factory=dict)  # each a map from path to content
    refs: dict = field(default_factory=dict)

    def commit(self, files, ref="main"):
        sha = hashlib.sha1(f"{id(self)} {len(self.commits)}".encode()).hexdigest()
        self.commits[sha], self.refs[ref] = files, sha
        return sha

    def sha(self, revision):
        if (sha := self.refs.get(revision or "main", revision)) not in self.commits:
            raise RefusedError(404, "RevisionNotFound")
        return sha

    def files(self, revision=None):
        return self.commits[self.sha(revision)]


def is_large(path):
    return path.endswith((".safetensors", ".parquet", ".pt"))


def oid(path, content):
    if is_large(path):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def entry(path, content):
    found = {"type": "file", "path": path, "size": len(content), "oid": oid("", content)}
    large = {"lfs": {"oid": oid(path, content), "size": len(content), "pointerSize": 130}}
    return found | (large if is_large(path) else {})


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.objects, self.parts, self.log, self.faults = {}, {}, {}, [], []
        self.lock, self.frameworks = threading.Lock(), {None, "inspect-ai", "mteb", "harbor"}

    def handle_error(self, *_):
        pass  # a client has hung up

    def add(self, name, files, kind="model"):
        self.repositories[kind, name] = repository = Repository(private=False)
        repository.commit(files)
        return repository

    def fail(self, pattern, fault, times=10**6):
        """`fault` is a status, "drop", "corrupt", or a function to call first."""
        self.faults.append([re.compile(pattern), fault, times])

    def asked(self, pattern):
        return [line for line in self.log if re.search(pattern, line)]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def handle_any(self):
        hub, address = self.server, urlsplit(self.path)
        self.query = parse_qs(address.query)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.user = TOKENS.get(self.headers.get("Authorization", "").removeprefix("Bearer "))
        line = f"{self.command} {address.path}"
        with hub.lock:
            hub.log.append(line)
            due = next((f for f in hub.faults if f[2] and f[0].search(line)), [None, None, 0])
            self.fault, due[2] = due[1], due[2] - 1
            try:
                if callable(self.fault):
                    self.fault()
                if isinstance(self.fault, int):
                    raise RefusedError(self.fault)
                if self.fault != "drop" or self.command == "GET":
                    self.route(line)
            except RefusedError as refusal:
                quoted = {
                    "error": f"{refusal.reason} {self.headers.get('Authorization')}",
                    "url": f"{hub.url}/a/b",
                }
                self.send(quoted, refusal.status, {"X-Error-Code": refusal.code})

    do_GET = do_HEAD = do_POST = do_PUT = handle_any

    def route(self, line):
        for pattern, answer in (
            (r"POST /api/repos/create", self.create),
            (r"POST /api/validate-yaml", self.validate),
            (r"PUT /storage/(?P<name>\w+)(?:/(?P<part>\d+))?", self.store),
            (r"POST /storage/(?P<name>\w+)", self.join),
            (rf"POST {FILES}\.git/info/lfs/objects/batch", self.batch),
            (rf"POST {API}/preupload/(?P<revision>[^/]+)", self.preupload),
            (rf"POST {API}/commit/(?P<revision>[^/]+)", self.commit),
            (rf"POST {API}/tag/(?P<revision>[^/]+)", self.tag),
            (rf"POST {API}/paths-info/(?P<revision>[^/]+)", self.paths),
            (rf"GET {API}/refs", self.refs),
            (rf"GET {API}/tree/(?P<revision>[^/]+)/?(?P<folder>.*)", self.tree),
            (rf"GET {API}(?:/revision/(?P<revision>.+))?", self.info),
            (rf"(?:GET|HEAD) {FILES}/resolve/(?P<revision>[^/]+)/(?P<path>.+)", self.download),
        ):
            if found := re.fullmatch(pattern, line):
                named = {key: value and unquote(value) for key, value in found.groupdict().items()}
                if "repo" in named:
                    self.name = named.pop("repo")
                    self.repository = self.opened(named.pop("kind") or "model")
                return answer(**named)
        raise RefusedError(404)

    def opened(self, kind):
        self.kind, found = kind, self.server.repositories.get((kind, self.name))
        if not found or (found.private and not self.is_owner()):
            raise RefusedError(404 if self.user else 401, "RepoNotFound")
        return found

    def is_owner(self):
        return self.name.partition("/")[0] == self.user

    def require_owner(self):
        if not self.user or not (self.is_owner() or "create_pr" in self.query):
            raise RefusedError(403 if self.user else 401)

    def send(self, content, status=200, headers=()):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for key, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command != "HEAD":
            broken = {"drop": body[: len(body) // 2], "corrupt": body[::-1]}
            self.wfile.write(broken.get(self.fault, body))

    def address(self):
        return f"{self.server.url}/{'datasets/' * (self.kind == 'dataset')}{self.name}"

    def create(self):
        asked = json.loads(self.body)
        self.kind, self.name = (
            asked.get("type", "model"),
            f"{asked['organization']}/{asked['name']}",
        )
        self.require_owner()
        if (self.kind, self.name) in self.server.repositories:
            return self.send({"url": self.address()}, 409)
        created = self.server.add(self.name, {".gitattributes": b""}, self.kind)
        created.private = asked.get("visibility") == "private"
        self.send({"url": self.address()})

    def validate(self):
        block = re.match(r"(?s)---\n(.*?)\n---\n", json.loads(self.body)["content"])
        is_valid = not block or isinstance(yaml.safe_load(block[1]), dict)
        self.send({"errors": [], "warnings": []}, 200 if is_valid else 400)

    def preupload(self, revision):
        self.require_owner()
        present = self.repository.files(revision)
        files = [
            {
                "path": path,
                "uploadMode": "lfs" if is_large(path) else "regular",
                "shouldIgnore": False,
                "oid": oid(path, present[path]) if path in present else None,
            }
            for path in (each["path"] for each in json.loads(self.body)["files"])
        ]
        self.send({"files": files})

    def batch(self):
        objects = json.loads(self.body)["objects"]
        for each in objects:
            if each["oid"] not in self.server.objects:
                upload = {"href": f"{self.server.url}/storage/{each['oid']}"}
                if each["size"] > CHUNK:
                    parts = range(1, -(-each["size"] // CHUNK) + 1)
                    addresses = {str(part): f"{upload['href']}/{part}" for part in parts}
                    upload["header"] = {"chunk_size": str(CHUNK), **addresses}
                each["actions"] = {"upload": upload}
        self.send({"objects": objects})

    def store(self, name, part):
        self.server.parts[name, int(part or 0)] = self.body
        if not part:
            return self.keep(name, self.body)
        self.send({}, headers={"ETag": f"part-{part}"})

    def join(self, name):
        numbers = [part["partNumber"] for part in json.loads(self.body)["parts"]]
        self.keep(name, b"".join(self.server.parts[name, number] for number in numbers))

    def keep(self, name, content):
        if hashlib.sha256(content).hexdigest() != name:
            raise RefusedError(400)
        self.server.objects[name] = content
        self.send({})

    def commit(self, revision):
        self.require_owner()
        header, *changes = map(json.loads, self.body.splitlines())
        head, files = self.repository.sha(revision), dict(self.repository.files(revision))
        if header["value"].get("parentCommit", head) != head:
            raise RefusedError(412)
        for kind, change in (each.values() for each in changes):
            if kind == "deletedFile":
                del files[change["path"]]
            elif kind == "lfsFile":
                files[change["path"]] = self.server.objects[change["oid"]]
            else:
                files[change["path"]] = base64.b64decode(change["content"])
        # Its docs call the key required, and some report that it may be left out.
        named = yaml.safe_load(files.get("eval.yaml", "evaluation_framework: mteb"))
        if named.get("evaluation_framework") not in self.server.frameworks:
            raise RefusedError(400, reason='Invalid eval.yaml: "evaluation_framework" is invalid')
        sha = self.repository.commit(files, "refs/pr/1" if "create_pr" in self.query else revision)
        pull = f"{self.address()}/discussions/1"
        self.send(
            {
                "commitUrl": f"{self.address()}/commit/{sha}",
                "commitOid": sha,
                "pullRequestUrl": pull,
            }
        )

    def tag(self, revision):
        self.require_owner()
        if (name := json.loads(self.body)["tag"]) in self.repository.refs:
            raise RefusedError(409)
        self.repository.refs[name] = self.repository.sha(revision)
        self.send({})

    def refs(self):
        refs = [
            {"name": n, "ref": n, "targetCommit": sha} for n, sha in self.repository.refs.items()
        ]
        self.send({"branches": refs[:1], "converts": [], "tags": refs[1:]})

    def info(self, revision):
        files = self.repository.files(revision)
        card = re.match(rb"(?s)---\n(.*?)\n---\n", files.get("README.md", b""))
        self.send(
            {
                "id": self.name,
                "sha": self.repository.sha(revision),
                "private": self.repository.private,
                "siblings": [{"rfilename": path} for path in files],
                "cardData": yaml.safe_load(card[1]) if card else None,
            }
        )

    def listing(self, revision):
        files = self.repository.files(revision)
        folders = {path[: cut.start()] for path in files for cut in re.finditer("/", path)}
        inner = [{"type": "directory", "path": path, "oid": "0" * 40} for path in sorted(folders)]
        return inner + [entry(path, content) for path, content in files.items()]

    def tree(self, revision, folder):
        prefix, is_deep = (
            folder and f"{folder}/",
            self.query.get("recursive", [""])[0].lower() == "true",
        )
        inside = [each for each in self.listing(revision) if each["path"].startswith(prefix)]
        if not inside:
            raise RefusedError(404, "EntryNotFound")
        self.send([each for each in inside if is_deep or "/" not in each["path"][len(prefix) :]])

    def paths(self, revision):
        wanted = parse_qs(self.body.decode())["paths"]
        self.send([each for each in self.listing(revision) if each["path"] in wanted])

    def download(self, revision, path):
        headers = {"X-Repo-Commit": self.repository.sha(revision)}
        if (content := self.repository.files(revision).get(path)) is None:
            return self.send({}, 404, headers | {"X-Error-Code": "EntryNotFound"})
        headers["ETag"] = f'"{oid(path, content)}"'
        if asked := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            part = content[int(asked[1]) : int(asked[2] or len(content)) + 1]
            span = f"bytes {asked[1]}-{int(asked[1]) + len(part) - 1}/{len(content)}"
            return self.send(part, 206, headers | {"Content-Range": span})
        self.send(content, headers=headers)


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """This process and its children use it, as the owner of `lab`, with empty caches."""
    server = Hub()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    for name, value in {
        "HF_ENDPOINT": server.url,
        "HF_HOME": str(tmp_path / "home"),
        "HF_TOKEN": "hf_owner",
        "HF_HUB_OFFLINE": "0",
        "HF_HUB_DISABLE_XET": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_UPDATE_DOWNLOAD_COUNTS": "0",  # datasets would tell a server of its own
        "NO_PROXY": "127.0.0.1",
    }.items():
        monkeypatch.setenv(name, value)
    # The client read these when it was imported.
    constants = huggingface_hub.constants
    for name, value in {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "home/hub"),
        "HF_TOKEN_PATH": str(tmp_path / "home/token"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_XET": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr("time.sleep", lambda _: None)  # between the client's retries
    yield server
    server.shutdown()
    server.server_close()
