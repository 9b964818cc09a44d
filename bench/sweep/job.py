"""One thing that users do, in each of our interfaces and in what they would otherwise use."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import workers

import public_data as data

WORK = workers.WORK / "sweep"
THREADS = len(os.sched_getaffinity(0))

Call = Callable[[Any], object]


@dataclass
class Job:
    """Each call takes `inputs(size)`. Where an interface has several, its slowest counts."""

    name: str
    unit: str
    sizes: tuple[int, int]
    inputs: Callable[[int], Any]
    rival: str
    load_rival: Callable[[], Call]
    load_python: Callable[[], Sequence[Call]] = tuple
    commands: Callable[[Any], Sequence[Sequence[object]]] = lambda _: ()  # Writes their files too.
    routes: Callable[[Any], dict[str, object]] = lambda _: {}
    flags: Sequence[object] = ()  # For the commands and the server.
    threads: int = THREADS
    grows: bool = True  # Whether a tenth of the size is a tenth of the work.


def some(items: Sequence[Any]) -> Callable[[int], list[Any]]:
    return lambda count: list(islice(cycle(items), count))


def as_file(records: Sequence[Any], name: str = "input.jsonl") -> Path:
    objects = (record if isinstance(record, dict) else {"text": record} for record in records)
    (WORK / name).write_text("".join(json.dumps(record) + "\n" for record in objects))
    return WORK / name


def distinct(name: str, field: str) -> list[Any]:
    return list(dict.fromkeys(record[field] for record in data.records(name)))


# No other benchmark uses these for embedding, so nothing was tuned to them.
SENTENCES: list[str] = distinct("nli/test.jsonl", "sentence2")
PARAGRAPHS: list[str] = distinct("qa/squad-train-4000.jsonl", "context")
OTHER_SCRIPTS = [r["text"] for r in data.records("text/udhr.jsonl") if r["script"] != "LATIN"][::7]
