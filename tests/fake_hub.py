"""A model hub on loopback, for faults that the real one does not give on demand."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from huggingface_hub import constants

_INFO = re.compile(r"/api/(?:models|datasets)/([^/]+/[^/?]+)(/auth-check)?")
_FILE = re.compile(r"/([^/]+/[^/]+)/resolve/(\w+)/([^?]+)")


@dataclass
class Repository:
    commits: dict[str, dict[str, bytes]] = field(default_factory=dict)
    gated: bool = False

    @property
    def head(self):
        return list(self.commits)[-1]


class FakeHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.repositories = {}
        self.requests = []

    def push(self, name, folder=None, *, gated=False):
        """Commit a folder's files, and return the commit."""
        repository = self.repositories.setdefault(name, Repository(gated=gated))
        commit = hashlib.sha1(f"{name} {len(repository.commits)}".encode()).hexdigest()
        repository.commits[commit] = (
            {path.name: path.read_bytes() for path in folder.iterdir()} if folder else {}
        )
        return commit


@contextmanager
def serving(hub, cache, monkeypatch):
    """Make it the only hub that this process and its children know."""
    template = hub.address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", hub.address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setenv("HF_ENDPOINT", hub.address)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    shared = {"HF_HUB_CACHE": str(cache), "HF_HUB_OFFLINE": False, "HF_HUB_DISABLE_IMPLICIT_TOKEN": True}
    for name, value in shared.items():
        monkeypatch.setattr(constants, name, value)
        monkeypatch.setenv(name, str(value))
    with hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        yield hub
        hub.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        asked = _INFO.match(self.path) or _FILE.match(self.path)
        repository = asked and self.server.repositories.get(asked[1])
        if not repository:
            self._send(404, {"X-Error-Code": "RepoNotFound"})
        elif asked.re is _INFO and not asked[2]:
            files = [{"rfilename": name} for name in repository.commits[repository.head]]
            gated = repository.gated and "manual"
            info = {"id": asked[1], "sha": repository.head, "gated": gated, "siblings": files}
            self._send(200, {}, json.dumps(info).encode())
        elif repository.gated:
            self._send(403, {"X-Error-Code": "GatedRepo"})
        else:
            content = repository.commits[asked[2]][asked[3]]
            self._send(200, {"X-Repo-Commit": asked[2], "ETag": hashlib.sha256(content).hexdigest()}, content)

    do_HEAD = do_GET

    def _send(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
