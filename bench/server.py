"""Times the server against the library and infinity-emb, and then overloads it."""

import argparse
import asyncio
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import load
import numpy as np
from benchmark import DEFAULT, SETTLING_SECONDS
from rivals import exported
from workers import WORK, Worker

import public_data as data

CLIENTS = 32
THREADS = len(os.sched_getaffinity(0))
BINARY = str(data.ROOT / "build/bin/mpnet")
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "INFINITY_ANONYMOUS_USAGE_STATS": "0", "HF_HUB_OFFLINE": "1"}


def seconds_for(port: int, path: str, body: object = None) -> float:
    content = None if body is None else json.dumps(body).encode()
    start = time.perf_counter()
    urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", content).read()
    return time.perf_counter() - start


@contextmanager
def running(name: str, command: list[str], folder: Path) -> Iterator[tuple[int, int]]:
    """Gives the server's port and process id, once it is healthy."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (WORK / f"{name}.log").open("w") as log:
        process = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)],
            stdout=log,
            stderr=log,
            cwd=folder,
            env=os.environ | NO_TELEMETRY,
        )
    try:
        while True:
            if process.poll() is not None:
                raise RuntimeError(f"{name} failed; see {log.name}")
            try:
                seconds_for(port, "/health")
                break
            except OSError:
                time.sleep(0.2)
        yield port, process.pid
    finally:
        process.kill()
        process.wait()


def infinity(model: Path, engine: str, batch_size: int) -> tuple[list[str], Path]:
    """The command, and the folder to run it in. The ONNX graph is already optimised."""
    folder = model
    if engine == "optimum":
        if not exported(model, "f32.onnx").exists():
            subprocess.run(
                [sys.executable, Path(__file__).with_name("export.py"), model], check=True
            )
        folder = exported(model, "infinity")
        folder.mkdir(exist_ok=True)
        for file in [*model.glob("*.json"), exported(model, "f32.onnx")]:
            (folder / file.name).unlink(missing_ok=True)
            (folder / file.name).symlink_to(file)
    flags = f"v2 --model-id . --engine {engine} --batch-size {batch_size} --device cpu"
    flags += " --dtype float32 --pooling-method mean --log-level warning"
    flags += " --no-bettertransformer --no-model-warmup --onnx-disable-optimize"
    return [str(data.ROOT / "build/infinity/bin/infinity_emb"), *flags.split()], folder


def messages(texts: list[str]) -> list[bytes]:
    return [load.request("/embeddings", {"input": [text]}) for text in texts]


def closed_loop(port: int, texts: list[str], clients: int) -> float:
    """It also checks the vectors against the library's last."""
    seconds, bodies = asyncio.run(load.closed_loop(port, messages(texts), clients))
    vectors = np.array([json.loads(body)["data"][0]["embedding"] for body in bodies])
    assert data.cosines(vectors, Worker.last_result()).min() > 0.9999
    return seconds


def take_turns(rounds: int, timers: dict[str, Callable[[], float]]) -> dict[str, list[float]]:
    seconds: dict[str, list[float]] = {name: [] for name in timers}
    for i in range(rounds + 1):
        for name in list(timers)[:: -1 if i % 2 else 1]:
            time.sleep(SETTLING_SECONDS)
            seconds[name].append(timers[name]())
    return {name: times[1:] for name, times in seconds.items()}


def print_throughput(worker: Worker, ports: dict[str, int], texts: list[str], rounds: int) -> float:
    """Gives our requests a second."""
    timers: dict[str, Callable[[], float]] = {
        "the library": partial(worker.ask, "batch", data.write_texts(WORK / "served.jsonl", texts))
    }
    timers |= {name: partial(closed_loop, port, texts, CLIENTS) for name, port in ports.items()}
    seconds = take_turns(rounds, timers)
    for name, times in seconds.items():
        ratio = statistics.median(a / b for a, b in zip(times, seconds["mpnet serve"], strict=True))
        rate = len(texts) / statistics.median(times)
        print(f"{name}: {rate:.0f} texts a second; ours is {ratio:.2f}×")
    return len(texts) / statistics.median(seconds["mpnet serve"])


def print_latency(worker: Worker, port: int, texts: list[str]) -> None:
    path = data.write_texts(WORK / "served.jsonl", texts)
    library, served = take_turns(
        15,
        {
            "library": partial(worker.ask, "single", path),
            "served": partial(closed_loop, port, texts, 1),
        },
    ).values()
    more = statistics.median(b - a for a, b in zip(library, served, strict=True))
    each = 1e3 / len(texts)
    print(f"One client: {each * statistics.median(served):.2f} ms, {each * more:.2f} above a call")


def median_and_worst(seconds: list[float]) -> str:
    return f"{1e3 * statistics.median(seconds):.1f} ms, at worst {1e3 * max(seconds):.1f}"


def flood(port: int, texts: list[str], rate: float) -> dict[object, int]:
    return dict(asyncio.run(load.open_loop(port, messages(texts), rate, seconds=30)))


def print_overload(port: int, pid: int, texts: list[str], capacity: float) -> None:
    health, megabytes = [], []
    with ProcessPoolExecutor(1) as pool:
        outcomes = pool.submit(flood, port, texts, 10 * capacity)
        while not outcomes.done():
            time.sleep(0.1)
            health.append(seconds_for(port, "/health"))
            status = Path(f"/proc/{pid}/status").read_text()
            megabytes.append(int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) * 1024 / 1e6)
    thirds = ", ".join(f"{part.max():.0f}" for part in np.array_split(megabytes, 3))
    print(f"At {10 * capacity:.0f} requests a second: {outcomes.result()}")
    print(f"  /health: {median_and_worst(health)}")
    print(f"  Memory in each third: {thirds} MB")


def print_query_behind_documents(port: int, queries: list[str]) -> None:
    with socket.create_connection(("127.0.0.1", port)) as corpus:
        corpus.sendall(load.request("/embed", {"inputs": data.abstracts()[:2000]}))
        times = [seconds_for(port, "/embed", {"inputs": query}) for query in queries]
    print(f"A query during 2,000 documents: {median_and_worst(times)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--rivals",
        nargs="*",
        default=["torch:32", "optimum:4", "optimum:16"],
        metavar="ENGINE:BATCH",
    )
    arguments = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    model = Path(subprocess.check_output([BINARY, "download"], text=True).strip())
    sentences = list(dict.fromkeys(data.sts_sentences()))[::2][: 512 * THREADS]
    claims = [record["text"] for record in data.records("scifact/queries-test.jsonl")][:50]

    with (
        Worker(DEFAULT, model, THREADS) as worker,
        running("mpnet serve", [BINARY, "serve"], WORK) as (port, pid),
    ):
        ours = {"mpnet serve": port}
        with ExitStack() as rivals:
            ports = dict(ours)
            for rival in arguments.rivals:
                engine, size = rival.split(":")
                name = f"infinity-emb, {engine}, batches of {size}"
                ports[name] = rivals.enter_context(
                    running(name, *infinity(model, engine, int(size)))
                )[0]
            capacity = print_throughput(worker, ports, sentences, arguments.rounds)
        print_latency(worker, port, claims)
        print_overload(port, pid, sentences, capacity)
        print("Afterwards:")
        print_throughput(worker, ours, sentences, arguments.rounds)
        print_query_behind_documents(port, claims)


if __name__ == "__main__":
    main()
