"""A hub on loopback that serves the tiny model, with large files on a second port, as the real one
has them on another host."""

import hashlib
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from checkpoints import TINY

REPOSITORY = "sentence-transformers/tiny"
COMMIT = "a1" * 20


@dataclass
class Seen:
    method: str
    path: str
    headers: dict
    on_storage: bool


@contextmanager
def serving(respond):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = respond(self)
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET  # noqa: N815

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Hub:
    def __init__(self, repository=REPOSITORY):
        self.repository = repository
        files = {str(p.relative_to(TINY)): p.read_bytes() for p in TINY.rglob("*") if p.is_file()}
        self.commits = {COMMIT: files}
        self.refs = {"main": COMMIT}
        self.seen = []
        self.faults = []  # Each changes one response from the storage.
        self.answer = None  # If set, the hub's response to everything.
        self.lost = set()  # Files for which a mirror says a bare 404.
        self.lists_files = True
        self.list_faults = []  # Each changes one list of files.
        self.url = self.storage_url = None

    @contextmanager
    def running(self):
        with serving(self.resolve) as self.url, serving(self.store) as self.storage_url:
            yield self

    def note(self, request, on_storage):
        headers = {name.lower(): value for name, value in request.headers.items()}
        self.seen.append(Seen(request.command, request.path, headers, on_storage))

    def resolve(self, request):
        if request.path.startswith(f"/{COMMIT}/"):  # The storage, by another name for this port.
            return self.store(request)
        self.note(request, on_storage=False)
        if self.answer:
            return self.answer
        if request.path.startswith("/api/") and self.lists_files:
            files = [{"rfilename": name} for name in self.commits[request.path[-40:]]]
            response = 200, {}, json.dumps({"siblings": files}).encode()
            return self.list_faults.pop(0)(*response) if self.list_faults else response
        repository, _, rest = request.path[1:].partition("/resolve/")
        if repository == "old/name":
            return 307, {"Location": f"/{REPOSITORY}/resolve/{rest}"}, b""
        if repository != self.repository:
            return 401, {"X-Error-Code": "RepoNotFound"}, b""
        revision, name = map(unquote, rest.split("/", 1))
        commit = self.refs.get(revision, revision)
        if commit not in self.commits:
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        headers = {"X-Repo-Commit": commit}
        data = self.commits[commit].get(name)
        if name in self.lost:
            return 404, {}, b""
        if data is None:
            return 404, headers | {"X-Error-Code": "EntryNotFound"}, b""
        if not name.endswith(".safetensors"):
            etag = hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
            return 200, headers | {"ETag": f'W/"{etag}"'}, data
        headers["X-Linked-Etag"] = f'"{hashlib.sha256(data).hexdigest()}"'
        headers["X-Linked-Size"] = len(data)
        return 302, headers | {"Location": f"{self.storage_url}/{commit}/{name}"}, b"moved"

    def store(self, request):
        self.note(request, on_storage=True)
        commit, name = request.path[1:].split("/", 1)
        data = self.commits[commit][name]
        start = int(request.headers.get("Range", "bytes=0-")[6:-1])
        response = (206 if start else 200), {}, data[start:]
        return self.faults.pop(0)(*response) if self.faults else response

    def downloads(self):
        return [seen for seen in self.seen if seen.on_storage]
