"""Each engine runs in a process of its own, so that its start-up and memory are its own.

A request is a line of verb, input file and output file, with tabs between them. The answer is a
line with the seconds that the work took. The verbs are `batch` (all the texts in one call),
`single` (a call for each text), `tokenize` (the output holds token counts), and for us `peak`.
"""

import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType

import numpy as np

import public_data as data

WORK = data.ROOT / "build/benchmark"


@dataclass(frozen=True)
class Engine:
    library: str
    arithmetic: str

    @property
    def ours(self) -> bool:
        return self.library == "mpnet.cpp"

    def __str__(self) -> str:
        return f"{self.library} {self.arithmetic}"


class Worker:
    def __init__(self, engine: Engine, model: Path, threads: int, task: str = "") -> None:
        """Without a task, it embeds."""
        if task.startswith("train "):
            program = [sys.executable, str(Path(__file__).with_name("trainers.py")), engine.library]
        elif engine.ours:
            program = [str(data.ROOT / f"build/bin/mpnet_{'task' if task else 'bench'}_worker")]
        else:
            script = Path(__file__).with_name("task_rivals.py" if task else "rivals.py")
            program = [sys.executable, str(script), engine.library]
        self.engine = engine
        self.started = time.perf_counter()
        self.log = WORK / f"{engine}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*program, str(model), engine.arithmetic, str(threads), *task.split()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        self.process.kill()
        self.process.wait()

    def ask(self, verb: str, texts: Path | None = None) -> float:
        assert self.process.stdin
        assert self.process.stdout
        print(verb, texts, WORK / "result.npy", sep="\t", file=self.process.stdin, flush=True)
        if answer := self.process.stdout.readline():
            return float(answer)
        raise RuntimeError(f"{self.engine} failed; see {self.log}")

    @staticmethod
    def last_result() -> data.Vectors:
        return np.asarray(np.load(WORK / "result.npy"))

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
