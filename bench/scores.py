"""Fine-tunes all-mpnet-base-v2 on the public data, and scores it before and after."""

import argparse
import json
import shutil
import subprocess
import time
from dataclasses import dataclass

import report
from workers import WORK

import public_data as data

MODEL = WORK / "trained"
PAIRS = WORK / "scifact-pairs.jsonl"
UNTRAINED = "--max-steps 1 --learning-rate 0 --head-learning-rate 0"


@dataclass
class Run:
    training: str
    scoring: str


def usual(task: str, train: str, test: str, flags: str = "") -> Run:
    return Run(f"{task} --train {train}.jsonl {flags}", f"{task} -i {test}.jsonl")


# No run sees the data that scores it, even to choose an epoch.
RUNS = {
    "banking77": usual("classify", "banking77/train", "banking77/test", "--epochs 1"),
    "frozen": usual("classify", "banking77/train", "banking77/test", "--freeze-encoder"),
    "stsb": usual("regress", "stsb/en-train", "stsb/en-dev", "--epochs 1"),
    "wnut17": usual("tag", "wnut17/train", "wnut17/dev", "--epochs 1"),
    "wnut17-default": usual("tag", "wnut17/train", "wnut17/dev"),
    "codah": usual("choose", "codah/train", "codah/dev"),
    "squad": usual("answer", "qa/squad-train-4000", "qa/squad-dev-2000", "--epochs 1"),
    "mlm": usual("mlm", "banking77/train", "banking77/test", "--epochs 1"),
    "scifact": Run(
        f"embed --train {PAIRS}",
        "search -i scifact/queries-test.jsonl --corpus scifact/corpus.jsonl"
        " --qrels scifact/qrels-test.jsonl",
    ),
}


def write_pairs() -> None:
    """Each of SciFact's training queries, with each abstract that is relevant to it."""
    queries = {r["id"]: r["text"] for r in data.records("scifact/queries-train.jsonl")}
    ids = (r["id"] for r in data.records("scifact/corpus.jsonl"))
    abstracts = dict(zip(ids, data.abstracts(), strict=True))
    pairs = (
        {"query": queries[r["query_id"]], "document": abstracts[r["doc_id"]]}
        for r in data.records("scifact/qrels-train.jsonl")
    )
    PAIRS.write_text("".join(json.dumps(pair) + "\n" for pair in pairs))


def mpnet(command: str, *more: object) -> str:
    arguments = [data.ROOT / "build/bin/mpnet", *command.split(), *more, "--json"]
    return subprocess.check_output(list(map(str, arguments)), cwd=data.DATA, text=True)


def train_and_score(training: str, scoring: str) -> tuple[str, float]:
    start = time.perf_counter()
    mpnet(f"train {training}", "-o", MODEL, "--overwrite", "--restart")
    seconds = time.perf_counter() - start
    metric, value = next(iter(json.loads(mpnet(f"evaluate {scoring}", "-m", MODEL)).items()))
    shutil.rmtree(MODEL)
    return f"{metric} {value:.4f}", seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run scores", description=__doc__)
    parser.add_argument("--runs", nargs="*", choices=RUNS, default=RUNS)
    parser.add_argument("--seeds", nargs="*", default=["0"])
    parser.add_argument("--before", action="store_true", help="also score the untrained model")
    options = parser.parse_args()
    WORK.mkdir(exist_ok=True)
    write_pairs()

    print(report.markdown(["Run", "Seed", "Score", "Training"], []))
    for name in options.runs:
        run = RUNS[name]
        if options.before:
            score, _ = train_and_score(f"{run.training} {UNTRAINED}", run.scoring)
            print(f"| {name} | untrained | {score} | |", flush=True)
        for seed in options.seeds:
            score, seconds = train_and_score(f"{run.training} --seed {seed}", run.scoring)
            print(f"| {name} | {seed} | {score} | {seconds:.0f} s |", flush=True)


if __name__ == "__main__":
    main()
