"""Times training steps against PyTorch's, and measures their memory."""

import argparse
import json
import os
import statistics
from contextlib import ExitStack
from pathlib import Path

import report
from benchmark import DEFAULT, take_turns
from trainers import OPTIONS
from workers import WORK, Engine, Worker

import mpnet
import public_data as data

ENGINES = [DEFAULT, Engine("mpnet.cpp", "float32"), Engine("PyTorch", "f32")]


def race(
    task: str, name: str, texts: list[str], model: Path, threads: int, rounds: int
) -> list[list[str]]:
    path = WORK / "training.jsonl"
    path.write_text(
        "".join(json.dumps({"text": text, "label": i % 2}) + "\n" for i, text in enumerate(texts))
    )
    tokenizer = mpnet.MPNetTokenizer.from_pretrained(model)
    most = OPTIONS["classify"]["max_length"] if task == "classify" else None
    tokens = sum(map(len, tokenizer(texts, truncation=bool(most), max_length=most)["input_ids"]))
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker(e, model, threads, f"train {task}")) for e in ENGINES]
        seconds = [statistics.median(s[1:]) for s in take_turns(workers, "", path, 1 + rounds)]
        megabytes = [worker.peak_megabytes() for worker in workers]
    return [
        [
            f"{task}, {name}",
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
    parser.add_argument("--tasks", nargs="*", choices=OPTIONS, default=OPTIONS)
    options = parser.parse_args()
    WORK.mkdir(exist_ok=True)

    model = mpnet.download("all-mpnet-base-v2")
    sentences = [record["text"] for record in data.records("banking77/train.jsonl")]
    # One text fills sequences of one length. Fewer than 100 leave none to be held out.
    sets = [
        ("classify", "short", sentences[::50][:192]),
        ("classify", "long", data.abstracts()[:32]),
        ("pretrain", "packed", [" ".join(data.abstracts()[:50])]),
        ("distill", "short", sentences[::100][:96]),
    ]
    rows = [
        row
        for task, name, texts in sets
        if task in options.tasks
        for row in race(task, name, texts, model, options.threads, options.rounds)
    ]
    print(f"{report.processor()}, {options.threads} threads.\n")
    print(report.markdown(["Task", "Engine", "Tokens a second", "Peak memory"], rows))


if __name__ == "__main__":
    main()
