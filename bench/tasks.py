"""Times the six tasks against transformers, and the multilingual model's start-up."""

import argparse
import json
import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

import report
from benchmark import DEFAULT, STANDARD, start_up_seconds, take_turns
from real_heads import TASKS, inputs_for, model_for
from workers import WORK, Engine, Worker

import public_data as data

ENGINES = [DEFAULT, Engine("transformers", "f32")]
MULTILINGUAL = "paraphrase-multilingual-mpnet-base-v2"
SINGLES = 11


def write(records: list[dict[str, Any]]) -> Path:
    path = WORK / "records.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def race(task: str, threads: int) -> list[str]:
    model, records = model_for(task), inputs_for(task)
    workers, start_up = [], []
    for engine in ENGINES:
        workers.append(Worker(engine, model, threads, task))
        workers[-1].ask("batch", write(records[:1]))
        start_up.append(time.perf_counter() - workers[-1].started)
    with workers[0], workers[1]:
        singles = [take_turns(workers, "batch", write([r]), 1) for r in records[1 : 1 + SINGLES]]
        one = [1000 * statistics.median(times[i][0] for times in singles) for i in range(2)]
        thousand = [times[0] for times in take_turns(workers, "batch", write(records), 1)]
    columns = [(one, "ms"), (thousand, "s"), (start_up, "s")]
    return [task, *(f"{a:.3g} against {b:.3g} {unit}: {b / a:.1f}×" for (a, b), unit in columns)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run tasks", description=__doc__)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--tasks", nargs="*", choices=TASKS, default=TASKS)
    options = parser.parse_args()
    WORK.mkdir(exist_ok=True)

    rows = [race(task, options.threads) for task in options.tasks]
    print(f"{report.processor()}, {options.threads} threads. Ours comes first.\n")
    print(report.markdown(["Task", "One input", "A thousand", "Start to first result"], rows))

    download = [str(data.ROOT / "build/bin/mpnet"), "download", MULTILINGUAL]
    model = Path(subprocess.check_output(download, text=True).strip())
    ours, theirs = (start_up_seconds(e, model, options.threads) for e in (DEFAULT, STANDARD))
    print(f"\nThe multilingual model starts in {ours:.2f} s, against {theirs:.2f} s for {STANDARD}")


if __name__ == "__main__":
    main()
