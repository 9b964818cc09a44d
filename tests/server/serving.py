"""Running the server, and speaking to it without a client library."""

import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from checkpoints import TINY, text_of_length
from command import PROGRAM
from prometheus_client.parser import text_string_to_metric_families

# On the plain loops these take so long that they are in the queue for as long as a test needs.
SLOWLY = ("--device", "reference", "--threads", "1")
DOCUMENTS = [f"{i} {text_of_length(384)}" for i in range(2000)]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


def message(path, body, *fields):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    lines = [f"POST {path} HTTP/1.1", "Host: test", f"Content-Length: {len(content)}", *fields]
    return "\r\n".join([*lines, "", ""]).encode() + content


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    text: str

    @classmethod
    def read(cls, connection, method="POST"):
        response = http.client.HTTPResponse(connection, method=method)
        response.begin()
        return cls(response.status, response.headers, response.read().decode())

    @property
    def value(self):
        assert self.status == 200, self.text
        return json.loads(self.text)

    def assert_refused(self, status, *phrases):
        assert self.status == status, self.text
        error = json.loads(self.text)["error"]
        for phrase in phrases:
            assert phrase in (error["message"] if isinstance(error, dict) else error)


class Server:
    """It must end with status 0, which it does not after a sanitizer's report."""

    def __init__(self, *flags, model=TINY, env=None, program=PROGRAM, **options):
        self.folder = tempfile.TemporaryDirectory()
        self.log_file = Path(self.folder.name) / "log"
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                [*program, "serve", *(["-m", model] if model else []), "--port", "0", *flags],
                stderr=log,
                env=os.environ | {name: str(value) for name, value in (env or {}).items()},
                **options,
            )
        wait_for(lambda: "listening on" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.url, port = re.findall(r"listening on (http://\S+:(\d+))", self.log)[0]
        self.port = int(port)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        with self.folder:
            if error[0]:
                self.process.kill()
            elif "stopping" not in self.log:
                self.process.terminate()
            assert self.process.wait(120) == 0 or error[0], self.log

    @property
    def log(self):
        return self.log_file.read_text()

    def send(self, data=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=120)
        connection.sendall(data)
        return connection

    def exchange(self, data, method="POST"):
        with self.send(data) as connection:
            return Answer.read(connection, method)

    def post(self, path, body, *fields):
        return self.exchange(message(path, body, *fields))

    def get(self, path, *fields, method="GET"):
        return self.exchange(
            "\r\n".join([f"{method} {path} HTTP/1.1", *fields, "", ""]).encode(), method
        )

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        # The parser gives counters the suffix that TEI's lack.
        return sum(
            s.value for s in samples if s.name in (name, f"{name}_total") and s.labels == labels
        )

    def occupy(self, body=None, path="/embed"):
        """Gives the open connection of a long request, once the model is at work on it."""
        before = self.metric("te_batch_next_size_count")
        connection = self.send(message(path, body or {"inputs": DOCUMENTS}))
        wait_for(lambda: self.metric("te_batch_next_size_count") > before)
        return connection
