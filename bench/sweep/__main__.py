"""Times every command, Python call and route on a small and a large input, beside a rival."""

import argparse
import json
import logging
import re
import statistics
import subprocess
import sys
import time
import urllib.request
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import report
import torch
import transformers
from python_package import seconds_of
from server import BINARY, running

from sweep import checkpoints, embeddings, heads, texts
from sweep.job import WORK, Job

Work = Callable[[], object]


def timed(work: Work) -> float:
    """The median of as many runs as fit in a second, without the first if there are several."""
    time.sleep(0.1)  # For the last engine's threads to stop spinning.
    seconds: list[float] = []
    while sum(seconds) < 1 and len(seconds) < 20:
        seconds.append(seconds_of(work))
    return statistics.median(seconds[1:] or seconds)


def run_command(arguments: Sequence[Any]) -> None:
    words = [str(word() if callable(word) else word) for word in arguments]
    with (WORK / "command.log").open("w") as log:
        subprocess.run([BINARY, *words], stdout=subprocess.DEVNULL, stderr=log, check=True)


def post(port: int, path: str, body: bytes) -> None:
    urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", body).read()


def measure(job: Job) -> list[str]:
    torch.set_num_threads(job.threads)
    rival, calls = job.load_rival(), job.load_python()
    loading = timed(job.load_rival)
    small, large = job.sizes

    with ExitStack() as stack:
        port = 0
        if job.routes(job.inputs(small)):
            command = [BINARY, "serve", "--max-client-batch-size=100000", *map(str, job.flags)]
            port = stack.enter_context(running("sweep", command, WORK))[0]

        def ours(given: Any) -> list[float | None]:
            interfaces: list[list[Work]] = [
                [partial(call, given) for call in calls],
                [partial(run_command, [c[0], *job.flags, *c[1:]]) for c in job.commands(given)],
                [
                    partial(post, port, path, json.dumps(body).encode())
                    for path, body in job.routes(given).items()
                ],
            ]
            return [max(map(timed, works), default=None) for works in interfaces]

        cells: list[list[str]] = [[], [], []]
        for size in job.sizes:
            given = job.inputs(size)
            theirs, seconds = timed(partial(rival, given)), ours(given)
            print(job.name, size, f"{theirs:.3g} + {loading:.3g} s:", seconds, file=sys.stderr)
            for cell, own, head_start in zip(cells, seconds, (0, loading, 0), strict=True):
                cell += [f"{(theirs + head_start) / own:.1f}×"] if own else []
        growth = ""
        if job.grows:
            tenth = ours(job.inputs(large // 10))
            growth = f"{max(a / b for a, b in zip(seconds, tenth, strict=True) if a and b):.0f}×"
    return [job.name, f"{small:,}; {large:,} {job.unit}", job.rival, *map("; ".join, cells), growth]


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run sweep", description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a pattern for the jobs' names")
    pattern = parser.parse_args().only
    warnings.simplefilter("ignore")
    logging.getLogger("sentence_transformers").setLevel(logging.ERROR)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    WORK.mkdir(parents=True, exist_ok=True)

    print(f"{report.processor()}.\n")
    header = ["Job", "Small; large", "Against", "Python", "Command", "Server", "Growth"]
    print(report.markdown(header, []), flush=True)
    for group in (embeddings, texts, heads, checkpoints):
        for job in group.jobs():
            if re.search(pattern, job.name):
                print(report.markdown_row(measure(job)), flush=True)


main()
