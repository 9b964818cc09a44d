"""Labels written beside a table's own columns, or its ids."""

import csv

import pytest
from command import mpnet, on_texts
from heads import SEQUENCE, write_text_model

TEXTS = ['the "late" ferry; again', "two\nlines", "=1+1", "-5"]


@pytest.fixture
def classify(tmp_path):
    write_text_model(tmp_path / "model", SEQUENCE, labels=3)
    with (tmp_path / "in.csv").open("w", newline="") as file:
        rows = [(f"t{i}", text, "é") for i, text in enumerate(TEXTS)]
        csv.writer(file, delimiter=";").writerows([("ticket", "text", "note"), *rows])
    return ["classify", "-m", tmp_path / "model", "-i", tmp_path / "in.csv"]


def read(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_a_csv_keeps_the_columns_and_holds_no_formula(classify, tmp_path):
    mpnet(*classify, "-o", tmp_path / "out.csv")
    wanted = on_texts("classify", classify[2], TEXTS)
    assert read(tmp_path / "out.csv") == [
        {"ticket": f"t{i}", "text": text.replace("=", "'="), "note": "é"}
        | {"predicted_label": result["label"], "predicted_score": str(result["score"])}
        for i, (text, result) in enumerate(zip(TEXTS, wanted, strict=True))
    ]


def test_texts_without_a_table_get_columns_of_their_own(classify, tmp_path):
    mpnet(*classify[:3], "--pair", "a", "b", "-o", tmp_path / "out.csv")
    [row] = read(tmp_path / "out.csv")
    assert (row["text"], row["second_text"]) == ("a", "b")


def test_plain_lines_start_with_the_id_that_was_asked_for(classify):
    bare = mpnet(*classify).stdout.splitlines()
    named = mpnet(*classify, "--id-column=ticket").stdout.splitlines()
    assert named == [f"t{i}\t{line}" for i, line in enumerate(bare)]
