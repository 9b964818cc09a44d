"""Arguments, files in and out, and the terminal."""

import io
import json
import os
import pty
import resource
import subprocess

import numpy as np
import pytest
from checkpoints import TINY, text_of_length
from command import BINARY, assert_refused, embed, json_lines, mpnet

EMBED = ("embed", "--model", TINY)
TEXTS = ["the ferry", "", "é 渡", "noon"]
LINES = "\n".join(TEXTS)
RECORDS = "\n".join(json.dumps({"id": 1, "text": text}, ensure_ascii=False) for text in TEXTS)


@pytest.fixture(scope="module")
def vectors():
    return embed(TINY, TEXTS)


def read_vectors(text):
    return np.array([row["embedding"] for row in json_lines(text)], dtype=np.float32)


def test_arguments_pipes_and_files_agree(tmp_path, vectors):
    mpnet(*EMBED, *TEXTS, "-o", tmp_path / "out.jsonl")
    renamed = RECORDS.replace('"text"', '"body"').encode()
    for output in (
        (tmp_path / "out.jsonl").read_text(),
        mpnet(*EMBED, stdin=LINES.encode()).stdout,
        mpnet(*EMBED, "-i", "-", "--column", "body", stdin=renamed).stdout,
    ):
        np.testing.assert_array_equal(read_vectors(output), vectors)


def test_the_npy_file_is_the_one_numpy_writes(tmp_path, vectors):
    mpnet(*EMBED, *TEXTS, "-o", tmp_path / "out.npy")
    np.save(expected := io.BytesIO(), vectors)
    assert (tmp_path / "out.npy").read_bytes() == expected.getvalue()


def test_arguments_stay_texts():
    texts = ["[a,b]", "[]", "{}", "++", "embed", "", "- a", "--threads", "-x"]
    output = mpnet(*EMBED, "--prompt=", *texts[:-2], "--", *texts[-2:]).stdout
    np.testing.assert_array_equal(read_vectors(output), embed(TINY, texts))


@pytest.mark.parametrize("command", ["embed", "tokenize", "similarity"])
def test_an_argument_that_is_not_utf8(command):
    assert_refused([command, "--model", TINY, "fine", b"caf\xe9"], "text 2", "UTF-8")


def test_paths_that_cannot_be_used(tmp_path):
    source = tmp_path / "a.jsonl"
    source.write_text(RECORDS, encoding="utf-8")
    assert_refused([*EMBED, "-i", tmp_path / "absent.txt"], "absent.txt", "No such file")
    assert_refused([*EMBED, "-i", tmp_path], "no .txt, .md or .rst file")
    assert_refused(["tokenize", "--pair", "-m", TINY, "-i", tmp_path], "Is a directory")
    assert_refused([*EMBED, "a", "-o", tmp_path / "absent/a.npy"], "absent/a.npy", "No such file")
    assert_refused([*EMBED, "a", "-o", tmp_path / "a.csv"], ".npy or .jsonl")
    assert_refused([*EMBED, "-i", source, "-o", source], "overwrite")
    assert_refused(["embed", "--model", source, "a"], "is a file")
    assert_refused(["embed", "--model", tmp_path / "absent", "a"], "unknown model")


def test_a_failed_write_leaves_nothing(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))

    assert_refused([*EMBED, *TEXTS, "-o", tmp_path / "a.npy"], "a.npy", "large", preexec_fn=limit)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["embed", "tokenize"])
def test_a_full_standard_output(command):
    launcher = ("sh", "-c", 'exec "$@" >/dev/full', "sh")
    assert_refused([command, "--model", TINY, "a"], "No space left", launcher=launcher)


def test_an_output_keeps_its_link_and_its_permissions(tmp_path, vectors):
    (tmp_path / "real.npy").touch(mode=0o600)
    (tmp_path / "link.npy").symlink_to("real.npy")
    mpnet(*EMBED, *TEXTS, "-o", tmp_path / "link.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "real.npy"), vectors)
    assert (tmp_path / "real.npy").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["embedd"],
        ["embed", "--compute-type", "int4", "a"],
        ["embed", "--threads", "-1", "a"],
        ["embed", "--thraeds", "1", "a"],
        ["embed", "-i", "a.txt", "a"],
        ["similarity", "a"],
    ],
)
def test_a_wrong_call(arguments):
    assert_refused(arguments, "--help", status=2)


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["embde"], "did you mean embed?"),
        (["embed", "--modle=a"], "did you mean --model?"),
        (["train"], "classify, regress"),
        (["embed", __file__], "read it with -i"),
    ],
)
def test_a_slip_is_told_its_remedy(arguments, phrase):
    assert_refused(arguments, phrase, status=2)


def test_help_is_a_command_too():
    assert mpnet("help", "train").stdout == mpnet("train", "--help").stdout


def test_a_files_name_is_a_text_after_two_dashes():
    assert mpnet("tokenize", "-m", TINY, "--", __file__).stdout


@pytest.mark.parametrize("name", ["out.npy", "out.jsonl"])
def test_an_empty_input_does_not_replace_results(tmp_path, name):
    job = ["embed", "-m", TINY, "-o", tmp_path / name]
    for stdin in (b"", b"", b"a"):
        mpnet(*job, stdin=stdin)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert_refused(job, "keeps its earlier results")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("variable", ["MPNET_ISA", "MPNET_NUM_THREADS"])
def test_a_wrong_environment_variable(variable):
    assert_refused([*EMBED, "a"], variable, "fast", env={variable: "fast"})


def test_cut_texts_are_counted():
    assert mpnet(*EMBED, text_of_length(384)).stderr == ""
    result = mpnet(*EMBED, text_of_length(385), "a", text_of_length(385))
    assert result.stderr == "mpnet: 2 of 3 texts were cut at 384 tokens\n"


def test_a_terminal_gets_an_abridged_vector(vectors):
    ours, theirs = pty.openpty()
    subprocess.run([BINARY, *EMBED, TEXTS[0]], stdout=theirs, check=True)
    line = os.read(ours, 4096).decode()
    assert line.startswith(f"[{vectors[0, 0]: .6f}, ")
    assert line.count(",") == 6
    assert "(24 values)" in line
