"""A full disk, a kill, a closed pipe or a cap on memory loses nothing, and is named."""

import fcntl
import json
import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest
from checkpoints import PROSE, TINY
from command import BINARY, assert_refused, limit, mpnet, unprivileged
from heads import SEQUENCE, write_text_model

from public_data import ROOT

EMBED = ("embed", "-m", TINY)
TRAINING = ("-m", TINY, "--train", "texts.txt", "--max-length", "16", "--max-steps", "3")
WRITERS = {
    "vectors": [*EMBED, "-i", "texts.txt", "--chunks", "-o", "out.npy"],
    "lines": [*EMBED, "-i", "texts.txt", "-o", "out.jsonl"],
    "classify": ["classify", "-m", "../scorer", "-i", "texts.txt", "-o", "out.jsonl"],
    "rerank": ["rerank", "-m", "../scorer", "a", "-i", "texts.txt", "-o", "out.jsonl"],
    "attention": ["inspect", TINY, "--attention", "a", "-o", "out.html"],
    "convert": ["convert", TINY, "-o", "empty"],
    **{
        task: ["train", task, *TRAINING, "--overwrite", "-o", "out"]
        for task in ("mlm", "pretrain", "distill")
    },
}
RECORDS = {"training_log.jsonl": b'{"step": 7}\n', "training_curves.svg": b"<svg/>"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working directory, with an input and an earlier output of each kind."""
    write_text_model(tmp_path / "scorer", SEQUENCE, labels=1)
    folder = tmp_path / "work"
    shutil.copytree(TINY, folder / "out")
    (folder / "empty").mkdir()
    (folder / "texts.txt").write_text("".join(f"{PROSE[i:]}\n" for i in range(60)))
    for name in ("out.npy", "out.npy.json", "out.jsonl", "out.html"):
        (folder / name).write_text("earlier")
    monkeypatch.chdir(folder)
    return folder


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def python(code, *arguments, **options):
    return subprocess.run(
        [sys.executable, "-B", "-c", code, *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(ROOT / "build/python")},
        capture_output=True,
        text=True,
        check=False,
        **options,
    )


def assert_nothing_lost(folder, before):
    """All that is new is a training's records, or has a name that says it is unfinished."""
    now = files_in(folder)
    assert before.items() <= now.items()
    new = now.keys() - before.keys() - {f"out/{name}" for name in RECORDS}
    assert [name for name in new if "partial" not in name] == []


def assert_completes(folder, arguments):
    mpnet(*arguments)
    assert [*folder.rglob("*partial*"), *folder.rglob(".*")] == []


@pytest.mark.parametrize("writer", WRITERS)
def test_a_full_disk(folder, writer):
    before = files_in(folder)
    for size in (0, 1000):
        full = limit(resource.RLIMIT_FSIZE, size)
        error = mpnet(*WRITERS[writer], status=1, preexec_fn=full).stderr.splitlines()[-1]
        assert error.startswith("mpnet: error: cannot write ")
        assert error.endswith("File too large")
        assert_nothing_lost(folder, before)
    assert_completes(folder, WRITERS[writer])


# The command ignores SIGXFSZ, but a program of one's own is killed by it in the middle of a write.
@pytest.mark.parametrize(
    ("writer", "call"),
    [
        ("vectors", "embed_file(TextEmbedding(tiny), 'texts.txt', 'out.npy', chunks=True)"),
        ("convert", "convert(tiny, 'empty')"),
        ("convert", "TextEmbedding(tiny).save_pretrained('out')"),
        ("convert", "MPNetModel.from_pretrained(tiny).save_pretrained('out')"),
        *[
            (task, f"Trainer('{task}', 'texts.txt', 'out', **training).train()")
            for task in ("mlm", "pretrain", "distill")
        ],
    ],
)
def test_a_kill_in_the_middle_of_a_write(folder, writer, call):
    before = files_in(folder)
    code = f"""
import resource, signal, sys
from mpnet import *
tiny = sys.argv[1]
training = dict(model=tiny, max_length=16, max_steps=3, overwrite=True)
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, ({4000 if writer == "vectors" else 30_000},) * 2)
{call}"""
    result = python(code, TINY)
    assert result.returncode == -signal.SIGXFSZ, result.stderr
    assert_nothing_lost(folder, before)
    assert_completes(folder, WRITERS[writer])


@pytest.mark.parametrize(
    ("output", "draft"), [("new", ".new.mpnet-partial"), ("empty", "empty/.mpnet-partial")]
)
def test_converting_clears_a_dead_runs_files_but_not_a_living_ones(folder, output, draft):
    (folder / draft).mkdir()
    (folder / draft / "stale.json").write_text("{}")
    held = os.open(draft, os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)
    assert_refused(["convert", TINY, "-o", output], f"another process is writing {output}")
    assert os.listdir(draft) == ["stale.json"]
    os.close(held)
    assert_completes(folder, ["convert", TINY, "-o", output])
    assert files_in(folder / output).keys() == files_in(TINY).keys()


@pytest.mark.parametrize("writer", ["vectors", "classify", "rerank", "attention"])
def test_a_protected_output_is_refused_before_any_work(folder, writer):
    output, before = WRITERS[writer][-1], files_in(folder)
    (folder / output).chmod(0o444)
    assert_refused(WRITERS[writer], output, "Permission denied", launcher=unprivileged())
    assert files_in(folder) == before


def test_a_model_keeps_its_log_until_it_is_replaced(folder):
    for name, content in RECORDS.items():
        (folder / "out" / name).write_bytes(content)
    for _ in range(2):
        error = mpnet(*WRITERS["mlm"], "--learning-rate", "1e25", status=1).stderr
        assert "not finite" in error
        assert files_in(folder / "out/training.earlier") == RECORDS
    mpnet(*WRITERS["mlm"])
    assert not (folder / "out/training.earlier").exists()
    assert (folder / "out/training_log.jsonl").read_text().count("\n") == 3


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("command", ["embed", "tokenize"])
def test_a_closed_pipe_ends_it_as_it_ends_any_filter(closed_pipe, command):
    call = [BINARY, command, "-m", TINY, "a"]
    options = {"stdout": closed_pipe, "stderr": subprocess.PIPE, "check": False}
    result = subprocess.run(call, **options)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")
    result = subprocess.run(call, restore_signals=False, **options)  # Python ignores the signal.
    assert result.returncode == 1
    assert result.stderr == b"mpnet: error: cannot write standard output: Broken pipe\n"


@pytest.mark.parametrize("closed", ["pipe", "streams"])
def test_work_goes_on_when_no_one_reads_the_notes(folder, closed_pipe, closed):
    mpnet(*WRITERS["pretrain"])
    expected = (folder / "out/model.safetensors").read_bytes()
    shutil.rmtree(folder / "out")
    launcher = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"] if closed == "streams" else []
    subprocess.run([*launcher, BINARY, *WRITERS["pretrain"]], stderr=closed_pipe, check=True)
    assert (folder / "out/model.safetensors").read_bytes() == expected


def test_notes_never_go_into_an_output(folder):
    lines = (folder / "texts.txt").read_bytes() * 10
    arguments = [*EMBED, "-o", "out.jsonl"]
    mpnet(*arguments, stdin=lines, status=1, preexec_fn=limit(resource.RLIMIT_FSIZE, 100_000))
    assert json.loads((folder / "out.jsonl.partial.json").read_text())["rows"] > 0
    mpnet(*arguments, stdin=lines, launcher=["sh", "-c", 'exec "$@" >&- 2>&-', "sh"])
    assert (folder / "out.jsonl").read_text() == mpnet(*EMBED, stdin=lines).stdout


@pytest.mark.usefixtures("unsanitized")
@pytest.mark.parametrize("writer", ["vectors", "convert", "distill"])
def test_a_cap_on_memory(folder, writer):
    before, failures = files_in(folder), 0
    for megabytes in range(16, 1024, 2):
        options = {"status": None, "preexec_fn": limit(resource.RLIMIT_AS, megabytes << 20)}
        if failures == 0 and mpnet("--version", **options).returncode != 0:
            continue  # The system cannot even load it.
        result = mpnet(*WRITERS[writer], env={"MPNET_NUM_THREADS": 2}, **options)
        if result.returncode == 0:
            break
        failures += 1
        error = result.stderr.splitlines()[-1]
        assert result.returncode == (-signal.SIGABRT if "Fatal glibc error" in error else 1), error
        assert "memory" in error or "cannot start 2 threads" in error
        assert_nothing_lost(folder, before)
    assert result.returncode == 0
    assert failures > 0


def test_a_mapped_file_that_is_cut_short_while_it_is_read(folder):
    """The notes are a pipe, which holds the command between mapping the vectors and using them."""
    mpnet(*WRITERS["vectors"])
    notes = folder / "out.npy.json"
    text = notes.read_text()
    notes.unlink()
    os.mkfifo(notes)
    call = [BINARY, "search", "a", "--vectors", "out.npy"]
    with subprocess.Popen(call, stderr=subprocess.PIPE, text=True) as process:
        with notes.open("w") as pipe:
            os.truncate("out.npy", 0)
            pipe.write(text)
        assert "was cut short" in process.stderr.read()
    assert process.returncode == 1
