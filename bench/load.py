"""HTTP clients that take as little as they can of the processors that they share with a server."""

import asyncio
import json
import random
import re
import time
from collections import Counter
from collections.abc import Callable
from typing import cast

LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)


def request(path: str, body: object = None) -> bytes:
    content = b"" if body is None else json.dumps(body).encode()
    head = f"{'POST' if content else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\n"
    fields = f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
    return (head + fields).encode() + content


class Client(asyncio.Protocol):
    """One connection. `on_answer` gets the status, or 0 if it is cut off, and the body."""

    def __init__(self) -> None:
        self.received = b""
        self.on_answer: Callable[[int, bytes], object] | None = None

    @classmethod
    async def connect(cls, port: int) -> "Client":
        return (await asyncio.get_running_loop().create_connection(cls, "127.0.0.1", port))[1]

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def send(self, message: bytes, on_answer: Callable[[int, bytes], object]) -> None:
        self.on_answer = on_answer
        self.transport.write(message)

    def data_received(self, data: bytes) -> None:
        self.received += data
        head, found, body = self.received.partition(b"\r\n\r\n")
        if found and len(body) == int(LENGTH.findall(head)[0]):
            self.received = b""
            self.finish(int(head[9:12]), body)

    def connection_lost(self, error: Exception | None) -> None:
        self.finish(0, b"")

    def finish(self, status: int, body: bytes) -> None:
        on_answer, self.on_answer = self.on_answer, None
        if on_answer:
            on_answer(status, body)


async def closed_loop(port: int, messages: list[bytes], clients: int) -> tuple[float, list[bytes]]:
    """Each client sends its next request on its last answer. Gives the seconds and the bodies."""
    bodies = [b""] * len(messages)
    waiting = iter(enumerate(messages))

    def proceed(client: Client, done: asyncio.Future[None]) -> None:
        def keep(status: int, body: bytes) -> None:
            if status != 200:
                done.set_exception(RuntimeError(f"status {status}: {body!r}"))
                return
            bodies[index] = body
            proceed(client, done)

        index, message = next(waiting, (0, None))
        client.send(message, keep) if message else done.set_result(None)

    finished = {await Client.connect(port): asyncio.Future[None]() for _ in range(clients)}
    start = time.perf_counter()
    for client, done in finished.items():
        proceed(client, done)
    await asyncio.gather(*finished.values())
    seconds = time.perf_counter() - start
    for client in finished:
        client.transport.close()
    return seconds, bodies


async def open_loop(
    port: int, messages: list[bytes], rate: float, seconds: float
) -> Counter[object]:
    """Sends at this rate whatever the answers. One client in ten hangs up within a second.

    Counts the statuses, and those that left before theirs came.
    """
    outcomes: Counter[object] = Counter()
    idle: list[Client] = []
    chance = random.Random(0)

    async def visit(message: bytes) -> None:
        client = idle.pop() if idle else await Client.connect(port)
        answer = asyncio.Future[int]()
        client.send(message, lambda status, _: answer.set_result(status))
        await asyncio.wait([answer], timeout=chance.random() if chance.random() < 0.1 else None)
        outcomes[answer.result() if answer.done() else "left"] += 1
        idle.append(client) if answer.done() else client.transport.abort()

    visits: set[asyncio.Task[None]] = set()
    start, sent = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        while sent < elapsed * rate:
            visits.add(task := asyncio.create_task(visit(messages[sent % len(messages)])))
            task.add_done_callback(visits.discard)
            sent += 1
        await asyncio.sleep(0.002)
    await asyncio.gather(*visits)
    for client in idle:
        client.transport.close()
    outcomes["unaccounted"] = sent - outcomes.total()
    return outcomes
