"""Times training steps of all-mpnet-base-v2 against PyTorch's, and measures their memory."""

import argparse
import json
import os
import statistics
from contextlib import ExitStack
from pathlib import Path

import report
from benchmark import DEFAULT, take_turns
from trainers import BATCH, LENGTH
from workers import WORK, Engine, Worker

import mpnet
import public_data as data

ENGINES = [DEFAULT, Engine("mpnet.cpp", "float32"), Engine("PyTorch", "f32")]


def race(name: str, texts: list[str], model: Path, threads: int, rounds: int) -> list[list[str]]:
    path = WORK / "training.jsonl"
    path.write_text(
        "".join(json.dumps({"text": text, "label": i % 2}) + "\n" for i, text in enumerate(texts))
    )
    tokenizer = mpnet.MPNetTokenizer.from_pretrained(model)
    tokens = sum(map(len, tokenizer(texts, truncation=True, max_length=LENGTH)["input_ids"]))
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker(e, model, threads, "train")) for e in ENGINES]
        seconds = [statistics.median(s[1:]) for s in take_turns(workers, "", path, 1 + rounds)]
        megabytes = [worker.peak_megabytes() for worker in workers]
    return [
        [
            f"{name}, {tokens / len(texts):.0f} tokens",
            str(engine).replace("auto", "default"),
            f"{tokens / own:,.0f} ({seconds[-1] / own:.1f}×)",
            f"{memory:,.0f} MB ({memory / megabytes[-1]:.0%})",
        ]
        for engine, own, memory in zip(ENGINES, seconds, megabytes, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run training", description=__doc__)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    WORK.mkdir(exist_ok=True)

    model = mpnet.download("all-mpnet-base-v2")
    sentences = [record["text"] for record in data.records("banking77/train.jsonl")]
    sets = [("Short", sentences[::50][: 12 * BATCH]), ("Long", data.abstracts()[: 2 * BATCH])]
    rows = [row for s in sets for row in race(*s, model, options.threads, options.rounds)]
    print(f"{report.processor()}, {options.threads} threads, batches of {BATCH}.\n")
    print(report.markdown(["Texts", "Engine", "Tokens a second", "Peak memory"], rows))


if __name__ == "__main__":
    main()
