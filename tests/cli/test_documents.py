"""A folder whose files are the records."""

import numpy as np
import pytest
from checkpoints import PROSE, TINY
from command import assert_refused, embed, json_lines, mpnet

import mpnet as package

DOCUMENTS = {"a.txt": "the ferry\n\nleaves at noon", "b/c.MD": "# late\nagain", "d.rst": PROSE}


@pytest.fixture
def folder(tmp_path):
    for name, text in (DOCUMENTS | {".git/e.txt": "hidden", "f.pdf": "other"}).items():
        (path := tmp_path / "docs" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tmp_path / "docs"


def test_each_file_is_one_record_named_by_its_path(folder):
    result = mpnet("embed", "-m", TINY, "-i", folder)
    rows = json_lines(result.stdout)
    assert [row["id"] for row in rows] == list(DOCUMENTS)
    vectors = np.float32([row["embedding"] for row in rows])
    np.testing.assert_array_equal(vectors, embed(TINY, DOCUMENTS.values()))
    assert "passed over 1 other file" in result.stderr
    assert dict(package.read_rows(folder)) == DOCUMENTS


def test_a_markdown_file_is_one_record_unless_a_format_is_given(folder):
    assert package.read_texts(folder / "b/c.MD") == ["# late\nagain"]
    assert package.read_texts(folder / "b/c.MD", input_format="txt") == ["# late", "again"]


def test_a_hit_names_its_file_and_a_changed_folder_is_refused(folder, tmp_path):
    vectors = tmp_path / "docs.npy"
    mpnet("embed", "-m", TINY, "-i", folder, "--chunks", "-o", vectors)
    search = ["search", DOCUMENTS["b/c.MD"], "--vectors", vectors, "--top-k=1", "--prompt="]
    assert mpnet(*search).stdout == "b/c.MD\t1.0000\t0-12\n"
    (folder / "a.txt").write_text("changed")
    assert_refused([*search, "-i", folder], "has changed")


def test_an_open_index_never_names_the_files_of_a_later_one(folder, tmp_path):
    job = ["embed", "-m", TINY, "-i", folder, "--chunks", "-o", tmp_path / "docs.npy"]
    mpnet(*job)
    index = package.VectorIndex(job[-1])
    (folder / "a.txt").rename(folder / "z.txt")
    mpnet(*job)
    with pytest.raises(package.Error, match="open it again"):
        index.search("the ferry")


def test_folders_that_cannot_be_read(folder):
    assert_refused(["embed", "-m", TINY, "-i", folder, "--column=text"], "whole documents")
    (folder / "empty").mkdir()
    assert_refused(["embed", "-m", TINY, "-i", folder / "empty"], "no .txt, .md or .rst")
    (folder / "g.txt").write_bytes(b"caf\xe9")
    assert_refused(["embed", "-m", TINY, "-i", folder], "g.txt", "--encoding")
