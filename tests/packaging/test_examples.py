"""Runs the examples of each page in order, in a folder with the files and models that they name."""

import json
import os
import re
import shutil
import sys

import pytest
from command import BINARY, mpnet
from heads import ANSWER, CHOICE, MLM, SEQUENCE, TAGS, TEXTS, TOKEN, labelled, write_text_model
from serving import Server

from public_data import ROOT, write_texts

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MODELS = {
    "classifier": (SEQUENCE, 3),
    "reranker": (SEQUENCE, 1),
    "tagger": (TOKEN, TAGS),
    "answerer": (ANSWER, 2),
    "chooser": (CHOICE, 1),
    "masked-lm": (MLM, 2),
}
# What runs this test, what the fixture `served` or test_installs.py runs, and what needs a daemon.
SETTING_UP = (
    "scripts/test",
    "scripts/mpnet serve",
    "sudo apt-get",
    "pip install",
    "cmake -S",
    "docker",
)


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


def examples(language):
    found = {page.name: [code for kind, code in blocks(page) if kind == language] for page in PAGES}
    return [pytest.param(codes, id=name) for name, codes in found.items() if codes]


def write_records(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


@pytest.fixture(scope="module")
def files(real_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for name, (kind, labels) in MODELS.items():
        write_text_model(folder / f"my-{name}", kind, labels=labels)
    for name in ("texts", "documents"):
        write_texts(folder / f"{name}.jsonl", TEXTS)
    for name in ("documents", "timetable"):
        (folder / f"{name}.txt").write_text("\n".join(TEXTS))
    for name in ("queries", "corpus"):
        records = [{"id": i, "title": "", "text": text} for i, text in enumerate(TEXTS)]
        write_records(folder / f"{name}.jsonl", records)
    (folder / "notes").mkdir()
    (folder / "notes/ferry.md").write_text("\n".join(TEXTS))
    (folder / "tickets.csv").write_text("ticket,subject,body\n1,Late,My card has not arrived.\n")
    for name in ("train", "dev"):
        (folder / f"{name}.csv").write_text("text,label\nMy card is late.,card\nA fee!,fee\n")
    write_records(folder / "qrels.jsonl", [{"query_id": 0, "doc_id": 1, "score": 1}])
    write_records(folder / "test.jsonl", labelled("tag"))
    real_model("FacebookAI/xlm-roberta-base")
    mpnet("embed", "-m", real_model(), *TEXTS, "-o", folder / "existing.npy")
    (folder / "scripts").mkdir()
    (folder / "scripts/mpnet").symlink_to(BINARY)
    return folder


@pytest.fixture
def run_here(run, files, tmp_path):
    folder = shutil.copytree(files, tmp_path / "work", symlinks=True)
    variables = os.environ | {
        "PATH": f"{folder / 'scripts'}:{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "build/python"),
    }
    return lambda *command: run(*command, cwd=folder, env=variables, input="")


@pytest.fixture(scope="module")
def served(real_model):
    """Points an example at a server of the default model."""
    real_model()
    with Server(model=None) as server:
        yield lambda code: code.replace("127.0.0.1:8080", f"127.0.0.1:{server.port}")


def test_every_example_is_of_a_kind_that_is_run():
    kinds = {kind for page in PAGES for kind, _ in blocks(page)}
    assert kinds == {"sh", "python", "cpp", "cmake", "text"}


@pytest.mark.parametrize("codes", examples("sh"))
def test_commands(run_here, served, codes):
    lines = [line for line in "".join(codes).splitlines() if not line.startswith(SETTING_UP)]
    run_here("bash", "-euo", "pipefail", "-c", served("\n".join(lines)))


@pytest.mark.parametrize("codes", examples("python"))
def test_python(run_here, served, codes):
    run_here(sys.executable, "-c", served("".join(codes)))


@pytest.mark.parametrize("codes", examples("cpp"))
def test_cpp(run, run_here, installed, tmp_path, codes):
    """Each block is a scope inside the last, so that it may use or redefine its variables."""
    body = re.sub(r"#include.*", "", "".join("{\n" + code for code in codes)) + "}" * len(codes)
    source = shutil.copytree(ROOT / "examples/embed", tmp_path / "source")
    (source / "main.cpp").write_text(
        f"#include <mpnet/mpnet.h>\n#include <iostream>\nint main() {body}"
    )
    run("cmake", "-G", "Ninja", "-S", source, "-B", source, f"-DCMAKE_PREFIX_PATH={installed}")
    run("cmake", "--build", source)
    run_here(source / "app")


@pytest.mark.parametrize("codes", examples("cmake"))
def test_cmake_is_that_of_the_example_project(codes):
    project = (ROOT / "examples/embed/CMakeLists.txt").read_text().splitlines()
    assert set("".join(codes).splitlines()) <= {line.strip() for line in project}
