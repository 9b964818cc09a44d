"""Jobs that stream, and that carry on after a kill, a signal or a full disk."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from checkpoints import FIXTURES, PROSE, TINY, float16, text_of_length
from command import BINARY, assert_refused, embed, limit, mpnet, on_texts
from heads import SEQUENCE, write_text_model

import mpnet as package

WORDS = PROSE.split()
TEXTS = [" ".join(random.Random(i).choices(WORDS, k=i % 40)) for i in range(6000)]
LINES = "".join(json.dumps({"id": i, "text": text}) + "\n" for i, text in enumerate(TEXTS)).encode()


class Job:
    def __init__(self, folder, name="out.npy", command=("embed", "-m", TINY)):
        folder.mkdir(exist_ok=True)
        self.input, self.output = folder / "in.jsonl", folder / name
        self.state = folder / f"{name}.partial.json"
        self.input.write_bytes(LINES)
        self.piped = [*command, "--input-format", "jsonl", "-o", self.output]
        self.arguments = [*self.piped, "-i", self.input]

    def files(self):
        return {path.name: path.read_bytes() for path in self.output.parent.iterdir()}

    def fill_the_disk(self, piped=False, size=200_000):
        arguments, full = (
            self.piped if piped else self.arguments,
            limit(resource.RLIMIT_FSIZE, size),
        )
        assert_refused(arguments, self.output.name, "too large", preexec_fn=full, stdin=LINES)
        assert self.rows_saved() > 0

    def rows_saved(self):
        return json.loads(self.state.read_text())["rows"] if self.state.exists() else 0


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path / "job")


def uninterrupted(tmp_path, *arguments):
    job = Job(tmp_path / "clean", *arguments)
    mpnet(*job.arguments)
    return job.files()


def test_a_file_gives_the_bits_that_memory_does(job):
    assert "150 of 6000 texts were empty" in mpnet(*job.arguments).stderr
    np.testing.assert_array_equal(np.load(job.output), package.TextEmbedding(TINY).embed(TEXTS))
    assert job.files().keys() == {"in.jsonl", "out.npy", "out.npy.json"}


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("out.npy", ["embed"]),
        ("out.jsonl", ["embed"]),
        ("out.npy", ["embed", "--chunks", "--max-length", "20"]),
        ("out.jsonl", ["classify"]),
    ],
)
def test_a_job_carries_on_after_a_full_disk(tmp_path, name, command, piped):
    model = write_text_model(tmp_path / "model", SEQUENCE)
    job = Job(tmp_path / "job", name, [*command, "-m", model])
    job.output.write_text("earlier")
    job.fill_the_disk(piped)
    assert job.output.read_text() == "earlier"
    saved = job.rows_saved()
    result = mpnet(*(job.piped if piped else job.arguments), stdin=LINES)
    assert f"after the {saved} rows" in result.stderr
    assert "150 of 6000 texts were empty" in result.stderr
    assert job.files() == uninterrupted(tmp_path, name, [*command, "-m", model])


def test_kills_at_random_moments_change_no_byte(tmp_path):
    slow = ["embed", "-m", TINY, "--device", "reference", "--threads", "1"]
    job, moments = Job(tmp_path / "job", "out.npy", slow), random.Random(0)
    job.input.write_bytes(LINES * 3)
    mpnet(*slow, "-i", job.input, "-o", tmp_path / "clean.npy")
    for _ in range(5):
        with subprocess.Popen([BINARY, *job.arguments], stderr=subprocess.DEVNULL) as process:
            time.sleep(moments.uniform(0, 1))
            process.kill()
        if job.output.exists():
            break
    else:
        mpnet(*job.arguments)
    assert job.output.read_bytes() == (tmp_path / "clean.npy").read_bytes()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_while_a_pipe_is_silent(job, tmp_path, number):
    options = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    heeding = ["env", "--default-signal", BINARY]  # The tests may run under nohup.
    with subprocess.Popen([*heeding, *job.piped], **options) as process:
        for line in LINES.splitlines(keepends=True):
            process.stdin.write(line)
            time.sleep(0.01)
            if job.rows_saved():
                break
        assert_refused(job.arguments, "another process is writing")
        process.send_signal(number)
        assert process.wait() == -number
        assert (b"carries on" in process.stderr.read()) == (number != signal.SIGKILL)
    assert "carrying on" in mpnet(*job.arguments).stderr
    assert job.files() == uninterrupted(tmp_path)


def test_ctrl_c_that_also_ends_the_pipe_publishes_nothing(job):
    job.output.write_text("earlier")
    with subprocess.Popen([BINARY, *job.piped], stdin=subprocess.PIPE, bufsize=0) as process:
        while not job.rows_saved():
            process.stdin.write(b'"a"\n')
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
    assert (process.returncode, job.output.read_text()) == (-signal.SIGINT, "earlier")


def test_a_failure_at_the_last_step_leaves_the_earlier_files_and_the_work(job):
    mpnet(*job.arguments)
    earlier = job.files()
    (obstacle := job.output.with_suffix(".npy.chunks.jsonl")).mkdir()
    assert_refused([*job.arguments, "--chunks"], obstacle.name)
    obstacle.rmdir()
    assert earlier.items() <= job.files().items()
    assert "after the 6000 rows" in mpnet(*job.arguments, "--chunks").stderr


def test_a_pipes_rows_come_out_as_they_go_in():
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([BINARY, "embed", "-m", TINY], **options) as process:
        for _ in range(3):
            process.stdin.write(b"a\n")
            assert process.stdout.readline().startswith(b'{"embedding"')
        process.stdin.close()


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["--max-length", "9"], 'max_length was "384", not "9"'),
        (["--compute-type", "int8"], "compute_type"),
        (["--prompt-name", "query"], "prompt"),
        (["--pooling", "cls"], "pooling"),
        (["--no-normalize"], "normalize"),
        (["--overflow", "mean"], "overflow"),
        (["--chunks"], "command"),
        (["--column", "text,text"], "input has changed"),
    ],
)
def test_other_settings_are_never_mixed_in(job, tmp_path, flags, phrase):
    job.fill_the_disk()
    before = job.files()
    assert_refused([*job.arguments, *flags], phrase, "--restart")
    assert job.files() == before
    mpnet(*job.arguments, *flags, "--restart")
    assert job.files() == uninterrupted(tmp_path, "out.npy", ["embed", "-m", TINY, *flags])


@pytest.mark.parametrize(("piped", "changed"), [(False, b'"id": 5999'), (True, b'"id": 7,')])
def test_another_input_is_never_mixed_in(job, piped, changed):
    job.fill_the_disk(piped)
    job.input.write_bytes(other := LINES.replace(changed, changed.replace(b"id", b"key")))
    assert_refused(job.piped if piped else job.arguments, "input has changed", stdin=other)


def test_another_model_is_never_mixed_in_but_the_same_may_move(tmp_path, model):
    job = Job(tmp_path / "job", "out.npy", ["embed", "-m", model])
    job.fill_the_disk()
    float16(model)
    assert_refused(job.arguments, "its model was", "--restart")
    job.arguments[2] = TINY
    assert "carrying on" in mpnet(*job.arguments, "--threads", "3", "--batch-size", "7").stderr


def test_damaged_state_is_refused_and_a_lost_draft_begins_again(job, tmp_path):
    job.fill_the_disk()
    state = job.state.read_text()
    job.state.write_text(state[:50])
    assert_refused(job.arguments, "damaged", "--restart")
    job.state.write_text(state)
    job.state.with_suffix("").unlink()
    mpnet(*job.arguments)
    assert job.files() == uninterrupted(tmp_path)


def test_the_first_formats_of_state_and_notes_still_open(tmp_path):
    folder = shutil.copytree(FIXTURES / "job", tmp_path / "job")
    common = ("-m", TINY, "--compute-type", "float32", "-i", folder / "texts.txt")
    assert "after the 2 rows" in mpnet("embed", *common, "-o", folder / "unfinished.npy").stderr
    np.testing.assert_allclose(*map(np.load, folder.glob("*.npy")), atol=1e-5)
    hits = mpnet("search", "noon", *common, "--vectors", folder / "finished.npy").stdout
    assert hits.count("\n") == 3


@pytest.mark.parametrize("name", ["a.npy", "a.npy.partial", "a.npy.json"])
def test_no_file_of_the_job_overwrites_the_input(tmp_path, name):
    (tmp_path / name).write_text("a")
    arguments = ["embed", "-m", TINY, "--input-format", "txt", "-i", tmp_path / name]
    assert_refused([*arguments, "-o", tmp_path / "a.npy"], "overwrite")
    redirected = ["sh", "-c", f'exec "$0" "$@" < {tmp_path / name}']
    assert_refused([*arguments[:-2], "-o", tmp_path / "a.npy"], "overwrite", launcher=redirected)
    assert os.listdir(tmp_path) == [name]


@pytest.mark.usefixtures("unsanitized")
def test_memory_does_not_grow_with_the_corpus(tmp_path):
    def peak_kilobytes(copies):
        (tmp_path / "in.jsonl").write_bytes(LINES * copies)
        command = [BINARY, "embed", "-m", TINY, "--max-length", "4", "-i", tmp_path / "in.jsonl"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            for _ in range(6000 * copies - 1000):
                process.stdout.readline()
            with open(f"/proc/{process.pid}/status") as status:
                peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
            process.stdout.read()
        return peak

    assert peak_kilobytes(50) < peak_kilobytes(5) + 8000


def test_a_text_that_is_too_long_is_named_before_any_work(job, tmp_path):
    job.input.write_bytes(LINES + json.dumps({"text": text_of_length(385)}).encode())
    assert_refused([*job.arguments, "--overflow", "error"], "in.jsonl, line 6001", "384 tokens")
    assert job.files().keys() == {"in.jsonl"}
    model = write_text_model(tmp_path / "model", SEQUENCE)
    assert_refused(
        ["classify", "-m", model, "--overflow=error", "a", text_of_length(385)], "text 2"
    )
    assert_refused(["classify", "-m", model, "--overflow=mean", "a"], "'truncate' or 'error'")


@pytest.mark.parametrize("flags", [[], ["--stride", "0"], ["--prompt-name", "query"]])
def test_chunks_cover_their_texts_and_are_embedded_as_texts(flags):
    texts = ["noon", " Pâris, 渡轮 ferrying! " * 30, "", "a" + "ferry" * 19 + " late", PROSE]
    flags = ["--max-length", "16", *flags]
    chunks = on_texts("embed", TINY, texts, "--chunks", *flags)
    parts = [texts[c["record"]][c["start"] : c["end"]] for c in chunks]
    vectors = np.float32([chunk["embedding"] for chunk in chunks])
    np.testing.assert_array_equal(vectors, embed(TINY, parts, "--overflow", "error", *flags))
    for k, text in enumerate(texts):
        own = [range(c["start"], c["end"]) for c in chunks if c["record"] == k]
        assert own
        assert set().union(*own) >= {i for i, character in enumerate(text) if character != " "}
    words = [part.split() for part, c in zip(parts, chunks, strict=True) if c["record"] == 4]
    assert set().union(*words) == set(WORDS)
    assert (sum(map(len, words)) == len(WORDS)) == ("0" in flags)


@pytest.mark.parametrize("normalize", [True, False])
def test_the_mean_weighs_chunks_by_their_tokens(normalize):
    model = package.TextEmbedding(TINY, max_length=16, overflow="mean", normalize=normalize)
    vectors, indices, starts, ends = model.embed_chunks([PROSE, "noon"])
    counts = [len(PROSE[a:b].split()) for a, b in zip(starts[:-1], ends[:-1], strict=True)]
    mean = np.average(vectors[indices == 0], axis=0, weights=counts)
    both = model.embed([PROSE, "noon"])
    np.testing.assert_allclose(
        both[0], mean / (np.linalg.norm(mean) if normalize else 1), atol=1e-6
    )
    np.testing.assert_array_equal(both[1], vectors[-1])


def test_python_runs_and_resumes_the_same_job(job, tmp_path):
    job.fill_the_disk()
    saved, seen = job.rows_saved(), []
    report = package.embed_file(
        package.TextEmbedding(TINY),
        job.input,
        job.output,
        input_format="jsonl",
        on_progress=lambda *amounts: seen.append(amounts),
    )
    assert (report["rows"], report["empty"], report["resumed"]) == (6000, 150, saved)
    assert (seen[0], seen[-1]) == ((saved, 6000), (6000, 6000))
    assert job.files() == uninterrupted(tmp_path)
