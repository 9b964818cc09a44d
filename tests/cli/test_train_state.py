"""Training runs that are killed, stopped or ruined, and the folders that they write to."""

import json
import random
import resource
import shutil
import signal
import subprocess
import time

import pytest
from checkpoints import FIXTURES, TINY
from command import BINARY, assert_refused, json_lines, mpnet, on_texts
from heads import labelled


class Run:
    def __init__(self, folder, task="classify", data="single", flags=("--save-every", "7")):
        folder.mkdir(exist_ok=True)
        self.data, self.output = folder / "train.jsonl", folder / "out"
        self.data.write_text("".join(json.dumps(record) + "\n" for record in labelled(data)))
        self.state = self.output / "training.partial/state.json"
        self.log = self.output / "training_log.jsonl"
        self.arguments = ["train", task, "-m", TINY, "--train", self.data, "--eval", self.data]
        self.arguments += ["-o", self.output, "--batch-size", "2", "--max-steps", "600", *flags]

    def start(self, after_lines):
        """Returns once the log is that long, or the run has ended."""
        process = subprocess.Popen(
            [BINARY, *self.arguments], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL
        )
        while process.poll() is None and self.lines() < after_lines:
            time.sleep(0.001)
        return process

    def lines(self):
        return self.log.read_text().count("\n") if self.log.exists() else 0

    def stop_midway(self, how=signal.SIGINT):
        process = self.start(after_lines=100)
        process.send_signal(how)
        assert b"the same command carries on" in process.communicate()[1]
        assert process.returncode == -how

    def result(self):
        files = {path.name: path.read_bytes() for path in self.output.iterdir() if path.is_file()}
        files[self.log.name] = [line | {"seconds": 0} for line in json_lines(self.log.read_text())]
        return files


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path / "run")


def uninterrupted(tmp_path, *arguments):
    clean = Run(tmp_path / "clean", *arguments)
    mpnet(*clean.arguments)
    return clean.result()


@pytest.mark.parametrize(
    "kind",
    [
        ("classify", "single"),
        ("mlm", "single"),
        ("embed", "pairs"),
        ("tag", "tag", ("--save-every", "7", "--freeze-encoder")),
    ],
    ids=lambda kind: kind[0],
)
def test_killed_again_and_again_it_ends_in_the_same_bits(tmp_path, kind):
    run, chance, resumed = Run(tmp_path / "run", *kind), random.Random(1), 0
    for lines in range(20, 500, 60):
        process = run.start(after_lines=lines)
        time.sleep(chance.random() / 200)
        process.kill()
        resumed += b"carrying on after step" in process.communicate()[1]
    assert resumed > 0
    if not (run.output / "config.json").exists():
        mpnet(*run.arguments, "--threads", "3")
    assert run.result() == uninterrupted(tmp_path, *kind)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_every_step_that_was_done(tmp_path, how):
    run = Run(tmp_path / "run", flags=())
    run.stop_midway(how)
    last = json_lines(run.log.read_text())[-1]["step"]
    assert f"carrying on after step {last}\n" in mpnet(*run.arguments).stderr
    assert run.result() == uninterrupted(tmp_path)


def test_another_command_does_not_take_over_an_unfinished_run(run):
    run.stop_midway()
    state = run.state.read_bytes()
    assert_refused([*run.arguments, "--seed", "1"], "seed was 0, not 1", "--restart")
    assert_refused([*run.arguments, "--learning-rate", "1"], "learning_rate was 5e-05, not 1")
    run.data.write_text(run.data.read_text().replace("ferry", "train"))
    assert_refused(run.arguments, "was another", "--restart")
    assert run.state.read_bytes() == state
    assert "carrying on" not in mpnet(*run.arguments, "--restart").stderr


def test_a_damaged_or_later_state_is_named(run):
    run.stop_midway()
    run.state.write_text(json.dumps(json.loads(run.state.read_text()) | {"format": 2}))
    assert_refused(run.arguments, "later version")
    run.state.write_text("{")
    assert_refused(run.arguments, "state.json is damaged", "--restart")
    assert list(run.state.parent.glob("tensors-*"))


def test_one_run_at_a_time(run):
    process = run.start(after_lines=1)
    process.send_signal(signal.SIGSTOP)
    assert_refused(run.arguments, "another run is training into")
    process.kill()
    process.communicate()


def test_a_full_disk_leaves_the_last_state(run, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    run.stop_midway()
    state = run.state.read_bytes()
    assert "too large" in mpnet(*run.arguments, status=1, preexec_fn=limit).stderr
    assert run.state.read_bytes() == state
    mpnet(*run.arguments)
    assert run.result() == uninterrupted(tmp_path)


def test_a_loss_that_is_not_finite_keeps_the_last_good_state(tmp_path):
    run = Run(tmp_path / "run", flags=("--save-every", "1"))
    error = mpnet(*run.arguments, "--learning-rate", "1e25", status=1).stderr
    assert "step 3, or its gradient, is not finite" in error
    assert "state saved after step 1" in error
    assert not (run.output / "config.json").exists()
    assert "carrying on after step 1" in mpnet(*run.arguments).stderr
    assert run.result() == uninterrupted(tmp_path)  # The first step's rate is 0.


def test_a_model_that_the_last_step_ruins_is_not_kept(run):
    arguments = ["train", "classify", "-m", TINY, "--train", run.data, "-o", run.output]
    error = mpnet(*arguments, "--max-steps", "1", "--learning-rate", "1e25", status=1).stderr
    assert "after the last step" in error
    assert not (run.output / "config.json").exists()


def test_a_model_is_replaced_only_when_asked_and_only_at_the_end(run):
    shutil.copytree(TINY, run.output)
    (run.output / "vocab.txt").write_text("mine")
    before = on_texts("embed", run.output, ["a"])
    assert_refused(run.arguments, "already holds a model", "--overwrite")
    run.arguments.append("--overwrite")
    run.stop_midway()
    assert_refused(run.arguments[:-1], "already holds a model")
    assert on_texts("embed", run.output, ["a"]) == before
    mpnet(*run.arguments)
    assert on_texts("classify", run.output, ["a"])[0]["label"] in "012"
    assert not (run.output / "modules.json").exists()
    assert (run.output / "vocab.txt").read_text() == "mine"


def test_a_kill_while_the_model_moves_into_place_loses_nothing(run):
    mpnet(*run.arguments)
    expected, model = run.result(), run.state.with_name("model-9")
    names = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
    model.mkdir(parents=True)
    for name in names[:2]:
        (run.output / name).rename(model / name)
    run.state.write_text(json.dumps({"format": 1, "step": 9, "publishing": names}))
    assert_refused(run.arguments, "already holds a model")
    assert run.result() == expected


@pytest.mark.parametrize(
    ("stopped", "command"),
    [
        ("unfinished", "classify --eval train.csv --epochs 3"),
        ("unfinished-pretrain", "pretrain --max-length 6 --epochs 4"),
        ("unfinished-distill", "distill --max-length 6 --epochs 4"),
    ],
)
def test_a_state_of_format_1_carries_on(tmp_path, stopped, command):
    """Each fixture is its command's, stopped after step 5."""
    folder = shutil.copytree(FIXTURES / "training", tmp_path / "training")
    arguments = ["train", *command.split(), "-m", "model", "--train", "train.csv"]
    arguments += ["--batch-size", "2", "--compute-type", "float32", "-o"]
    notes = mpnet(*arguments, stopped, cwd=folder).stderr
    assert "after step 5" in notes
    assert ("teacher has already done" in notes) == ("distill" in command)
    mpnet(*arguments, "whole", cwd=folder)
    resumed, whole = (
        [
            line.get("loss", 0)
            for line in json_lines((folder / f / "training_log.jsonl").read_text())
        ]
        for f in (stopped, "whole")
    )
    assert resumed == pytest.approx(whole, rel=1e-5)
