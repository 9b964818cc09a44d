"""Times all-mpnet-base-v2 from text to vector in each engine, on the same texts and threads."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import report
from report import Result
from rivals import exported, load_tokenizer
from workers import WORK, Engine, Worker

import public_data as data

DEFAULT = Engine("mpnet.cpp", "auto")
STANDARD = Engine("sentence-transformers", "f32")
RIVALS = ["sentence-transformers", "ONNX Runtime", "OpenVINO"]
SETTLING_SECONDS = 0.3  # For the last engine's threads to stop spinning.


@dataclass
class Workload:
    name: str
    verb: str
    texts: Path
    lengths: list[int]


def workloads(model: Path, scale: int) -> list[Workload]:
    claims = [r["text"] for r in data.records("scifact/queries-test.jsonl")]
    sets = [
        ("short", "batch", data.sts_sentences(), 128),
        ("long", "batch", data.abstracts(), 8),
        ("query", "single", claims, 24),
    ]
    tokenizer = load_tokenizer(model)
    result = []
    for name, verb, pool, count in sets:
        distinct = list(dict.fromkeys(pool))
        texts = distinct[:: max(1, len(distinct) // (count * scale))][: count * scale]
        lengths = [len(encoding.ids) for encoding in tokenizer.encode_batch(texts)]
        result.append(
            Workload(name, verb, data.write_texts(WORK / f"{name}.jsonl", texts), lengths)
        )
    return result


def multiply_adds(model: Path, lengths: list[int]) -> int:
    """Of the plain method, attention included."""
    config = json.loads((model / "config.json").read_text())
    width, inner = config["hidden_size"], config["intermediate_size"]
    layer = sum(n * width * (4 * width + 2 * inner + 2 * n) for n in lengths)
    return int(config["num_hidden_layers"] * layer)


def engines(rivals: list[str]) -> list[Engine]:
    found = [DEFAULT, Engine("mpnet.cpp", "int8"), Engine("mpnet.cpp", "float32"), STANDARD]
    found += [Engine(library, kind) for kind in ("f32", "int8") for library in rivals]
    if "bf16" in Path("/proc/cpuinfo").read_text():  # ONNX Runtime has no bf16 for x86.
        found += [Engine(library, "bf16") for library in rivals if library != "ONNX Runtime"]
    return list(dict.fromkeys(found))


def take_turns(workers: list[Worker], verb: str, texts: Path, rounds: int) -> list[list[float]]:
    """Each worker's seconds in each round. The order alternates, to cancel any drift."""
    seconds: dict[Worker, list[float]] = {worker: [] for worker in workers}
    for i in range(rounds):
        for worker in workers[:: -1 if i % 2 else 1]:
            time.sleep(SETTLING_SECONDS)
            seconds[worker].append(worker.ask(verb, texts))
    return list(seconds.values())


def start_up_seconds(engine: Engine, model: Path, threads: int) -> float:
    """From starting the process to the first vector, with the files in the page cache."""
    text = data.write_texts(WORK / "first.jsonl", ["The ferry leaves at noon."])
    seconds = []
    for _ in range(3):
        with Worker(engine, model, threads) as worker:
            worker.ask("batch", text)
            seconds.append(time.perf_counter() - worker.started)
    return min(seconds)


def race(model: Path, options: argparse.Namespace, loads: list[Workload]) -> list[Result]:
    results = [Result(engine) for engine in engines(options.rivals)]
    with ExitStack() as stack:
        workers, vectors = [], {}
        for result in results:
            print(f"starting {result.engine}", file=sys.stderr)
            result.start_up = start_up_seconds(result.engine, model, options.threads)
            workers.append(stack.enter_context(Worker(result.engine, model, options.threads)))
            parts = []
            for load in loads:  # This also warms it up.
                workers[-1].ask(load.verb, load.texts)
                parts.append(Worker.last_result())
            vectors[result.engine] = np.concatenate(parts)

        for load in loads:
            print(f"timing {load.name}", file=sys.stderr)
            times = take_turns(workers, load.verb, load.texts, options.rounds)
            for result, seconds in zip(results, times, strict=True):
                result.speeds[load.name] = sum(load.lengths) / statistics.median(seconds)

        for result, worker in zip(results, workers, strict=True):
            result.cosines = data.cosines(vectors[result.engine], vectors[STANDARD])
            result.megabytes = worker.peak_megabytes()
            if result.engine.ours:
                short = loads[0]
                done = (
                    multiply_adds(model, short.lengths)
                    * result.speeds["short"]
                    / sum(short.lengths)
                )
                peak = worker.ask("peak")
                result.share_of_peak = done / peak if peak else None
    return results


def print_thread_scaling(model: Path, rounds: int, loads: list[Workload]) -> None:
    with Worker(DEFAULT, model, 1) as one, Worker(DEFAULT, model, 2) as two:
        for load in loads:
            alone, paired = take_turns([one, two], load.verb, load.texts, rounds)
            ratio = statistics.median(a / b for a, b in zip(alone, paired, strict=True))
            print(f"Two threads against one, {load.name}: {ratio:.2f}×")


def print_memory_over_calls(model: Path, threads: int, loads: list[Workload]) -> None:
    peaks = []
    with Worker(DEFAULT, model, threads) as worker:
        for _ in range(20):
            for load in loads:
                worker.ask(load.verb, load.texts)
            peaks.append(worker.peak_megabytes())
    print(
        f"Peak memory after 2, 10 and 20 rounds: {peaks[1]:.0f}, {peaks[9]:.0f}, {peaks[19]:.0f} MB"
    )


def print_tokenizer_speed(model: Path, rounds: int) -> None:
    udhr = [r["text"] for r in data.records("text/udhr.jsonl")]
    with Worker(DEFAULT, model, 1) as ours, Worker(Engine("tokie", ""), model, 1) as theirs:
        for name, texts in (("SciFact", data.abstracts()), ("UDHR", udhr)):
            path = data.write_texts(WORK / "tokenize.jsonl", texts)
            megabytes = sum(len(text.encode()) for text in texts) / 1e6
            times = take_turns([ours, theirs], "tokenize", path, 2 * rounds)
            we, they = (megabytes / statistics.median(seconds) for seconds in times)
            print(f"Tokenizer, {name}: {we:.0f} MB/s against tokie's {they:.0f}, {we / they:.2f}×")


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=5, help="the median round counts")
    parser.add_argument("--rivals", nargs="+", choices=RIVALS, default=RIVALS)
    parser.add_argument("--chart", type=Path, default=WORK / "speed.svg")
    options = parser.parse_args()
    if not data.DATA.is_dir():
        sys.exit(f"the public data is not in {data.DATA}; set MPNET_DATA")

    WORK.mkdir(exist_ok=True)
    download = [str(data.ROOT / "build/bin/mpnet"), "download"]
    model = Path(subprocess.check_output(download, text=True).strip())
    if not exported(model, "int8.xml").exists():
        exporter = Path(__file__).with_name("export.py")
        subprocess.run([sys.executable, exporter, model], stdout=sys.stderr, check=True)

    loads = workloads(model, scale=max(1, options.threads // 2))
    results = race(model, options, loads)
    title = f"{report.processor()}, {options.threads} threads"
    print(f"{title}. Speeds are tokens a second.\n\n{report.table(results)}\n")
    print(report.ratios(results), flush=True)
    report.draw_chart(results, title, options.chart)
    print_thread_scaling(model, options.rounds, workloads(model, scale=1))
    print_memory_over_calls(model, options.threads, loads)
    print_tokenizer_speed(model, options.rounds)
    print(f"The chart is in {options.chart}")


if __name__ == "__main__":
    main()
