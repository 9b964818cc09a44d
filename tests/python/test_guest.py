"""Sharing a process: threads, forks, signals, imports and exit."""

import os
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from checkpoints import TINY, text_of_length

import mpnet

TEXTS = [text_of_length(n) for n in range(2, 200)]
PRELUDE = f"""
import os, signal, sys, threading, time
import mpnet
model = mpnet.TextEmbedding({str(TINY)!r}, threads=3)
texts = [f"{{i}} the ferry leaves" for i in range(20_000)]
"""


def run(code):
    """What the code prints, in an interpreter that must end cleanly."""
    result = subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(code)],
        env=os.environ | {"PYTHONPATH": str(Path(mpnet.__file__).parents[1])},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


def test_threads_share_a_model():
    model = mpnet.TextEmbedding(TINY)
    with ThreadPoolExecutor(8) as pool:
        rows = np.concatenate(list(pool.map(model.embed, TEXTS)))
    np.testing.assert_array_equal(rows, model.embed(TEXTS))


def test_another_thread_runs_during_a_call_and_may_empty_its_list():
    model = mpnet.TextEmbedding(TINY, device="reference", threads=1)
    expected = model.embed(TEXTS)
    texts, calling = [text.upper() for text in TEXTS], threading.Event()
    other = threading.Thread(target=lambda: calling.wait() and texts.clear())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Only a released lock lets it run.
    try:
        other.start()
        calling.set()
        vectors = model.embed(texts)
        assert texts == []
    finally:
        sys.setswitchinterval(interval)
    np.testing.assert_array_equal(vectors, expected)


def test_a_child_forked_while_another_thread_computes_works():
    code = """
        expected = model.embed(texts[:500])
        threading.Thread(target=model.embed, args=(texts,)).start()
        for _ in range(5):
            if (child := os.fork()) == 0:
                os._exit(int((model.embed(texts[:500]) != expected).any()))
            print(os.waitpid(child, 0)[1], end="")
    """
    assert (
        run("import warnings; warnings.simplefilter('ignore')" + textwrap.dedent(code)) == "00000"
    )


@pytest.mark.parametrize(
    "call",
    [
        "slow.embed([t * 90 for t in texts])",
        "encoder([[5] * 500] * 20_000)",
        "slow.search(rows, rows)",
    ],
)
def test_ctrl_c_ends_a_call_that_would_take_minutes(call):
    code = f"""
        import numpy
        slow = mpnet.TextEmbedding({str(TINY)!r}, device="reference", threads=2)
        encoder = mpnet.MPNetModel.from_pretrained({str(TINY)!r}, device="reference")
        rows = numpy.ones((2_000_000, 24), "float32")
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 1)
        try:
            {call}
        except KeyboardInterrupt:
            print(slow.embed("a").shape)
    """
    assert run(code) == "(1, 24)"


def test_an_exception_from_the_progress_callback_ends_the_call():
    with pytest.raises(ZeroDivisionError):
        mpnet.TextEmbedding(TINY).embed(TEXTS, on_progress=lambda done, total: 1 / 0)


def test_idle_threads_sleep():
    code = """
        import glob
        model.embed(texts)
        def states():
            return sorted(open(f).read().split()[2] for f in glob.glob("/proc/self/task/*/stat"))
        while states().count("R") > 1:
            time.sleep(0.01)
        print(states().count("S") >= 2)
    """
    assert run(code) == "True"


@pytest.mark.parametrize("callback", ["None", "lambda *_: time.sleep(0.01)"])
@pytest.mark.parametrize("numpy", ["import numpy", "sys.path.insert(0, stalling)"])
def test_the_interpreter_may_exit_while_daemon_threads_compute(tmp_path, callback, numpy):
    (tmp_path / "numpy.py").write_text("import time\nwhile True: time.sleep(0.01)")
    code = f"""
        stalling = {str(tmp_path)!r}
        {numpy}
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)
        def work():
            while True:
                model.embed(texts[:99], on_progress={callback})
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.3)
        sys.keep = Slow()
    """
    assert run(code) == ""


def test_nothing_heavy_is_imported_until_it_is_asked_for(tmp_path):
    (tmp_path / "torch.py").write_text("def from_numpy(array): return 'tensor'")
    code = f"""
        sys.path.append({str(tmp_path)!r})
        print(sys.modules.keys() & {{"numpy", "ssl", "torch"}})
        encoder = mpnet.SentenceTransformer({str(TINY)!r})
        encoder.similarity(*encoder.encode(["a", "b"]))
        print("torch" in sys.modules, encoder.encode(["a"], convert_to_tensor=True))
    """
    assert run(code) == "set()\nFalse tensor"
