"""Times the Python package against the C++ library, and its tokenizer against `tokenizers`."""

import os
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmark import DEFAULT, workloads
from tokenizers import Tokenizer
from workers import WORK, Worker

import mpnet
import public_data as data

THREADS = len(os.sched_getaffinity(0))


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    result = work()  # Freeing it is not timed, as it is not in C++.
    seconds = time.perf_counter() - start
    del result
    return seconds


def take_turns(rounds: int, *timers: Callable[[], float]) -> list[list[float]]:
    seconds: list[list[float]] = [[] for _ in timers]
    for i in range(rounds + 1):
        for k in range(len(timers))[:: -1 if i % 2 else 1]:
            time.sleep(0.01)
            seconds[k].append(timers[k]())
    return [times[1:] for times in seconds]


def median_ratio(a: list[float], b: list[float]) -> float:
    return statistics.median(x / y for x, y in zip(a, b, strict=True))


def print_import_time() -> None:
    code = (
        "import numpy, time; t = time.perf_counter(); import mpnet; print(time.perf_counter() - t)"
    )
    times = [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(9)]
    print(f"import mpnet, after NumPy: {1e3 * statistics.median(times):.0f} ms")


def print_throughput(folder: Path) -> None:
    model = mpnet.SentenceTransformer(folder)
    with Worker(DEFAULT, folder, THREADS) as worker:
        for load in workloads(folder, scale=1)[:2]:
            texts = [record["text"] for record in data.records(str(load.texts))]
            native, python = take_turns(
                31,
                partial(worker.ask, "batch", load.texts),
                partial(seconds_of, partial(model.encode, texts)),
            )
            print(f"Python's throughput, {load.name}: {median_ratio(native, python):.1%} of C++'s")


def print_cost_of_a_call() -> None:
    """With the tests' tiny model, since a real one's noise would hide it."""
    folder, texts = data.ROOT / "tests/fixtures/tiny", data.sts_sentences()
    path = data.write_texts(WORK / "calls.jsonl", texts)
    calls: dict[str, Callable[[str], object]] = {
        "embed": mpnet.TextEmbedding(folder, threads=1).embed,
        "encode": mpnet.SentenceTransformer(folder, threads=1).encode,
    }
    with Worker(DEFAULT, folder, 1) as worker:
        for name, call in calls.items():
            native, python = take_turns(
                15,
                partial(worker.ask, "single", path),
                partial(seconds_of, lambda call=call: list(map(call, texts))),  # type: ignore[misc]
            )
            more = (statistics.median(python) - statistics.median(native)) / len(texts)
            print(f"One call of {name} costs {1e6 * more:.1f} µs more than in C++")


def print_tokenizer_speed(folder: Path) -> None:
    ours = mpnet.MPNetTokenizer.from_pretrained(folder)
    theirs = Tokenizer.from_file(str(folder / "tokenizer.json"))
    theirs.no_padding()
    theirs.no_truncation()

    def their_lists(texts: list[str]) -> object:
        return [(e.ids, e.attention_mask) for e in theirs.encode_batch_fast(texts)]

    def each(call: Callable[[list[str]], object], batches: list[list[str]]) -> object:
        return [call(batch) for batch in batches]

    sentences = data.sts_sentences("en-train")
    for name, batches in {
        "STS-B": [sentences],
        "STS-B, 32 at a time,": [sentences[i : i + 32] for i in range(0, len(sentences), 32)],
        "SciFact": [data.abstracts()],
        "UDHR": [[record["text"] for record in data.records("text/udhr.jsonl")]],
    }.items():
        they, we = take_turns(
            9, *(partial(seconds_of, partial(each, call, batches)) for call in (their_lists, ours))
        )
        print(f"Tokenizing {name} into lists: {median_ratio(they, we):.1f}× tokenizers")


def main() -> None:
    warnings.simplefilter("ignore", mpnet.TruncationWarning)
    WORK.mkdir(exist_ok=True)
    folder = mpnet.download()
    print_import_time()
    print_cost_of_a_call()
    print_tokenizer_speed(folder)
    print_throughput(folder)


if __name__ == "__main__":
    main()
