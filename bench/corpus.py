"""Times file-to-file embedding against memory, and exact search against FAISS's flat index."""

import statistics
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import faiss
import numpy as np
from python_package import median_ratio, seconds_of, take_turns
from workers import WORK

import mpnet
import public_data as data

ROWS = 1_000_000
COMMAND = data.ROOT / "build/bin/mpnet"


def print_file_speed(model: mpnet.TextEmbedding, scratch: Path) -> None:
    sentences = list(dict.fromkeys(data.sts_sentences("en-train")))
    for name, texts in {"short": sentences[:3500], "long": data.abstracts()[:150]}.items():
        path = data.write_texts(scratch / "texts.jsonl", texts)
        calls: list[Callable[[], object]] = [partial(model.embed, texts)]
        for name_of_output in ("a.npy", "a.jsonl"):
            calls.append(partial(mpnet.embed_file, model, path, scratch / name_of_output))
        memory, npy, lines = take_turns(5, *(partial(seconds_of, call) for call in calls))
        print(
            f"File to file, {name}: {median_ratio(memory, npy):.1%} of memory's speed into .npy, "
            f"{median_ratio(memory, lines):.1%} into JSON Lines"
        )


def print_search_speed(model: mpnet.TextEmbedding, scratch: Path) -> None:
    """Random unit vectors, by inner product in FAISS and by cosine for us."""
    random = np.random.default_rng(0)
    corpus = np.lib.format.open_memmap(scratch / "corpus.npy", "w+", np.float32, (ROWS, 768))
    for part in np.array_split(corpus, 100):
        random.standard_normal(out=part, dtype=np.float32)
        part /= np.linalg.norm(part, axis=1, keepdims=True)
    corpus.flush()
    index = faiss.IndexFlatIP(768)
    index.add(corpus)

    claims = [record["text"] for record in data.records("scifact/queries-test.jsonl")]
    for count in (1, 100):
        queries = model.embed(claims[:count])
        ours, theirs = partial(model.search, queries, corpus), partial(index.search, queries, 10)
        if [[hit.row for hit in hits] for hits in ours()] != theirs()[1].tolist():
            print("The two differ in some top ten", file=sys.stderr)
        command = [COMMAND, "search", "--vectors", scratch / "corpus.npy", "-m", mpnet.download()]
        whole = partial(subprocess.check_output, [*command, "--", *claims[:count]])
        we, they, start_to_end = take_turns(
            7, *(partial(seconds_of, c) for c in (ours, theirs, whole))
        )
        print(
            f"Searching {ROWS:,} vectors for {count}: {statistics.median(we):.3f} s against "
            f"FAISS's {statistics.median(they):.3f}, {median_ratio(they, we):.2f}×. "
            f"The whole command takes {statistics.median(start_to_end):.2f} s"
        )


def main() -> None:
    warnings.simplefilter("ignore", mpnet.TruncationWarning)
    model = mpnet.TextEmbedding()
    WORK.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as scratch:
        print_search_speed(model, Path(scratch))
        print_file_speed(model, Path(scratch))


if __name__ == "__main__":
    main()
