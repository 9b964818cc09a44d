"""Ray Data, on a local Ray and on a cluster of two nodes on loopback."""

import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
from checkpoints import PROSE, TINY
from ray._private import ray_constants
from ray.cluster_utils import Cluster

import mpnet
from mpnet.ray import embed_dataset
from public_data import ROOT

TEXTS = [" ".join(random.Random(i).choices(PROSE.split(), k=i % 90)) for i in range(12_000)]
SLOW = {"device": "reference", "max_length": 80}


@pytest.fixture(scope="module", autouse=True)
def environment():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT / "build/python"))
        yield patch


def vectors_by_id(folder):
    table = pq.read_table(folder).sort_by("id")
    return table["id"].to_pylist(), np.stack(table["embedding"].to_numpy())


def test_the_command_starts_a_ray_that_listens_on_loopback_alone(tmp_path):
    ids = ["007", "2020-01-01", "x"]
    records = [{"Key": id, "title": "2020-01-01", "text": TEXTS[i]} for i, id in enumerate(ids)]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    flags = ["-i", tmp_path / "in.jsonl", "-o", tmp_path / "out", "-m", TINY]
    flags += ["--column", "title,text", "--id-column", "key"]
    addresses, commands = set(), set()
    with subprocess.Popen([sys.executable, "-m", "mpnet", "ray", *flags]) as process:
        while process.poll() is None:
            try:
                for child in [parent := psutil.Process(process.pid), *parent.children(True)]:
                    commands.add(" ".join(child.cmdline()))
                    listening = (c for c in child.net_connections() if c.status == "LISTEN")
                    addresses |= {c.laddr.ip.removeprefix("::ffff:") for c in listening}
            except psutil.Error:
                pass
            time.sleep(0.2)
    assert process.returncode == 0
    assert addresses == {"127.0.0.1"}
    assert all("--disable-frontend" in line for line in commands if "dashboard.py" in line)
    expected = mpnet.TextEmbedding(TINY).embed([f"2020-01-01 {text}" for text in TEXTS[:3]])
    np.testing.assert_equal(vectors_by_id(tmp_path / "out"), (ids, expected))


@pytest.fixture(scope="module")
def address(environment):
    environment.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    environment.setenv("RAY_USAGE_STATS_ENABLED", "0")
    node = {"num_cpus": 1, "object_store_memory": 200 << 20}
    cluster = Cluster()
    environment.setattr(ray_constants, "ENABLE_RAY_CLUSTER", False)
    cluster.add_node(**node, include_dashboard=False)
    cluster.add_node(**node)
    yield cluster.address
    cluster.shutdown()


def kill_a_busy_worker(killed, stop):
    seen = {}
    while not stop.wait(0.05):
        for worker in psutil.Process().children(recursive=True):
            try:
                busy = "_Embedder)).submit" in " ".join(worker.cmdline())
            except psutil.Error:
                continue
            if busy and time.time() - seen.setdefault(worker.pid, time.time()) > 0.3:
                os.kill(worker.pid, signal.SIGKILL)
                return killed.append(worker.pid)
    return None


@pytest.mark.filterwarnings("ignore::mpnet.TruncationWarning")
def test_a_killed_worker_loses_and_repeats_no_id(address, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/_SUCCESS").touch()
    for first in (0, 7000):
        part = {"id": range(first, len(TEXTS))[:7000], "text": TEXTS[first:][:7000]}
        pq.write_table(pa.table(part), tmp_path / f"in/{first}.parquet")

    killed, stop = [], threading.Event()
    threading.Thread(target=kill_a_busy_worker, args=(killed, stop)).start()
    try:
        with pytest.warns(mpnet.TruncationWarning, match=f"{133 * 11} of 12000"):
            rows = embed_dataset(tmp_path / "in", tmp_path / "out", TINY, address=address, **SLOW)
    finally:
        stop.set()
    assert (rows, len(killed), ray.is_initialized()) == (len(TEXTS), 1, False)
    expected = mpnet.TextEmbedding(TINY, **SLOW).embed(TEXTS)
    np.testing.assert_equal(vectors_by_id(tmp_path / "out"), (list(range(len(TEXTS))), expected))


def test_bad_input_is_named_and_leaves_no_output(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_table(pa.table({"id": [5, 6], "text": ["a", None]}), "null.parquet")
    Path("bad.jsonl").write_text('{"id": 1, "text": "a"}\n{"text": "b"}')
    Path("long.jsonl").write_text('{"id": 1, "text": "a b c"}')
    Path("mixed.jsonl").write_text('{"id": 1, "text": ""}\n' * 128 + '{"id": "a", "text": ""}')
    with ray.init(address):
        for source, options, message in (
            ("null.parquet", {}, "null.parquet: the record with id 6 has None in 'text'"),
            ("null.parquet", {"column": "body"}, "no column 'body'"),
            ("null.parquet", {"cpus_per_worker": 2}, "room for 0 workers"),
            ("bad.jsonl", {"id_column": "id"}, 'bad.jsonl, line 2: no field "id"'),
            (
                "long.jsonl",
                {"overflow": "error", "max_length": 3},
                "^the record with id 1: it is too",
            ),
            ("mixed.jsonl", {}, "several types"),
        ):
            with pytest.raises(mpnet.InputError, match=message):
                embed_dataset(source, "out", TINY, **options)
        with pytest.raises(mpnet.FileError, match="not an empty folder"):
            embed_dataset("bad.jsonl", ".", TINY)
    assert not list(tmp_path.glob("out*"))


def test_each_worker_gets_a_gpu(environment, tmp_path):
    module = ROOT / "build/bin/libmpnet_stand_in_gpu.so"
    if not module.exists():
        pytest.skip("the build has no CUDA module, for want of the toolkit")
    environment.setenv("MPNET_CUDA_MODULE", str(module))
    environment.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    environment.setenv("RAY_USAGE_STATS_ENABLED", "0")
    environment.setattr(ray_constants, "ENABLE_RAY_CLUSTER", False)
    pq.write_table(pa.table({"id": range(9), "text": TEXTS[:9]}), tmp_path / "in.parquet")
    ray.shutdown()
    with ray.init("local", num_cpus=2, num_gpus=1, include_dashboard=False):
        with pytest.raises(mpnet.InputError, match="room for 1 workers of 1 CPUs and a GPU"):
            embed_dataset(tmp_path / "in.parquet", tmp_path / "out", TINY, device="cuda", workers=2)
        embed_dataset(tmp_path / "in.parquet", tmp_path / "out", TINY, device="cuda")
    wanted = mpnet.TextEmbedding(TINY, device="cuda").embed(TEXTS[:9])
    np.testing.assert_array_equal(vectors_by_id(tmp_path / "out")[1], wanted)
