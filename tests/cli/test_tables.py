"""Files as people save them give their clean twin's rows, or a message that settles the doubt."""

import json
import random

import numpy as np
import pytest
from checkpoints import TINY
from command import assert_refused, embed, json_lines, mpnet
from heads import CHOICE, SEQUENCE, write_text_model
from table_forms import FORMS, IDS, TEXTS, table

from mpnet import read_rows, read_texts

EMBED = ("embed", "--model", TINY)


def write(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.fixture(scope="module")
def vectors():
    return embed(TINY, TEXTS)


@pytest.mark.parametrize("name", FORMS)
def test_each_form_gives_the_clean_files_bits(tmp_path, vectors, name):
    path = write(tmp_path / name, FORMS[name])
    result = mpnet(*EMBED, "-i", path)
    rows = json_lines(result.stdout)
    np.testing.assert_array_equal(np.float32([row["embedding"] for row in rows]), vectors)
    assert result.stderr.endswith("mpnet: 1 of 5 texts was empty, and keeps its row\n")
    assert ("under a title" in result.stderr) == any(x in name for x in ("title", "hint", "typed"))
    assert ("2 wholly empty rows" in result.stderr) == (name == "empty_rows.csv")
    has_ids = path.suffix.lower() not in ("", ".txt") and not name.startswith(("one_", "strings"))
    assert [row.get("id") for row in rows] == (IDS if has_ids else [None] * 5)
    if has_ids:
        assert read_texts(path) == TEXTS


@pytest.mark.parametrize(
    ("name", "content", "options", "expected"),
    [
        ("a.csv", "id,text\n1,caf\xe9 \x80".encode("latin-1"), {"encoding": "cp1252"}, ["café €"]),
        ("a.txt", "\ufeffé", {"encoding": "cp1252"}, ["é"]),
        ("a.txt", "渡轮\n".encode("gbk") * 40_000, {"encoding": "gbk"}, ["渡轮"] * 40_000),
        ("a.txt", "ID\tText\n1\ta".encode("utf-16"), {"column": "text"}, ["a"]),
        ("a.csv", "Title,Text\na,b\n,c\nd,", {"column": "title,text"}, ["a b", "c", "d"]),
        ("a.csv", 'id,"a,b",a,b\n1,x,y,z', {"column": "a,b"}, ["x"]),
        ("a.csv", "Text,text\na,b", {}, ["b"]),
        ("a.csv", "ТЕКСТ,x\na,b", {"column": "текст"}, ["a"]),
        ("a.csv", "1;a, b\n2;c", {"header_line": 0, "column": "2"}, ["a, b", "c"]),
        ("a.csv", 'a, b\n\n"c"\n', {"header_line": 0}, ["a, b", "", "c"]),
        ("a.txt", "1\ta, b\n2\tc, d", {"header_line": 0, "column": "2"}, ["a, b", "c, d"]),
        ("a.csv", "id,text,note\n1,a\n2,b,c", {"short_rows": True}, ["a", "b"]),
        ("a.csv", "a,b\nid,text\n1,c", {"header_line": 2}, ["c"]),
        ("a.csv", "id:text\n1:a,b", {"delimiter": ":"}, ["a,b"]),
        ("a.csv", 'text\na\n""\n\n', {}, ["a", ""]),
        ("a.tsv", 'text\tn\n"a" b\t1\n5" c\t2', {}, ['"a" b', '5" c']),
        ("a.tsv", 'text\tn\n"a\t1\nb"\t2', {"quotes": False}, ['"a', 'b"']),
        ("a.tsv", 'text\tn\n"a\t1\nb"\t2', {"quotes": True}, ["a\t1\nb"]),
        ("a.txt", "id,text\n{}", {"input_format": "txt"}, ["id,text", "{}"]),
        *[(f"a.{kind}", "", {}, []) for kind in ("txt", "jsonl", "json", "csv")],
        ("a.json", " [ ]\n", {}, []),
    ],
    ids=lambda value: "",
)
def test_options(tmp_path, name, content, options, expected):
    assert read_texts(write(tmp_path / name, content), **options) == expected


@pytest.mark.parametrize("delimiter", ",;\t")
def test_any_table_that_the_csv_module_writes_is_read_back(tmp_path, delimiter):
    choose = random.Random(1).choices
    rows = [(str(i), "".join(choose('ab ,;\t\n"é', k=i % 9))) for i in range(20_000)]
    path = write(tmp_path / "a.csv", table(delimiter=delimiter, ending="\r\n", rows=rows))
    assert list(read_rows(path, quotes=True)) == rows


def test_a_json_array_is_read_across_any_buffers_edge(tmp_path):
    choose = random.Random(1).choices
    texts = ["".join(choose('a[]{},\\"\né', k=i % 30)) for i in range(20_000)]
    records = [{"id": [i], "text": text} if i % 3 else text for i, text in enumerate(texts)]
    assert read_texts(write(tmp_path / "a.json", json.dumps(records, ensure_ascii=False))) == texts


@pytest.mark.parametrize(
    ("name", "content", "phrases"),
    [
        ("a.txt", b"fine\ncaf\xe9\n", ["a.txt, line 2", "0xE9", "UTF-8", "--encoding"]),
        ("a.txt", b"x " * 9000 + b"\xed\xa0\x80", ["line 1", "UTF-8"]),
        ("a.txt", "one\n".encode("utf-16-le"), ["line 1", "--encoding"]),
        ("a.txt", "a\nb\n".encode("utf-16") + b"\0\xd8a\0", ["line 3", "UTF-16"]),
        ("a.txt", "a\nb".encode("utf-16")[:-1], ["line 2", "UTF-16"]),
        ("a.txt", "id\ttext\n1\ta", ["line 1", "--input-format tsv"]),
        ("no_extension", '{"text": "a"}', ["line 1", "--input-format jsonl"]),
        ("no_extension", "[\n]", ["line 1", "--input-format json"]),
        ("a.xlsx", "", ["--input-format"]),
        ("a.jsonl", b'{"text": "a"}\n{"text": "\xff"}', ["line 2", "UTF-8"]),
        ("a.jsonl", '{"text": "a"}\n\n{"text": "b', ["line 3", "JSON"]),
        ("a.jsonl", '{"text": "a"}\n\0\0', ["line 2", "0x00"]),
        ("a.jsonl", '{"text": "\\ud800"}', ["line 1", "JSON"]),
        ("a.jsonl", '{"body": "a"}', ["line 1", '"body"', "--column"]),
        ("a.jsonl", '{"text": null}', ["line 1", "null"]),
        ("a.jsonl", '{"text": 7}', ["line 1", "number"]),
        ("a.jsonl", '{"text": "", "id": 123456789012345678901}', ["line 1", "as a string"]),
        ("a.jsonl", '{"text": "", "a":' + "[" * 200 + "]" * 200 + "}", ["line 1", "200 deep"]),
        ("a.json", "[" * 10**6, ["line 1", "200 deep"]),
        ("a.json", '[\n{"text": "a"},\nnull\n]', ["line 3", "null"]),
        ("a.json", '[\n{"text": "a"},\n', ["line 3", "cut off"]),
        ("a.json", '["a"\n"b"]', ["line 2", "comma"]),
        ("a.json", '["a"]\n["b"]', ["line 2", "more follows"]),
        ("a.csv", b'text,n\n"a\nb",1\n\xe9,2', ["line 4", "--encoding"]),
        ("a.csv", "id,body\n1,a", ["line 1", '"body"', "--column", "--no-header"]),
        ("a.csv", "id,kind,body\n1,text,a\n2,text,b", ["line 1", '"body"', "--header-line"]),
        ("a.csv", "word\ncat\ntext\ndog", ["line 1", '"word"', "--column"]),
        ("a.csv", "Text\nid,text\n1,a", ["line 2", "--header-line"]),
        ("a.csv", "text,text\na,b", ["several fields"]),
        ("a.csv", 'id,text\n1,"a\nb"\n2', ["line 4", "1 of the 2", "--short-rows"]),
        ("a.csv", "id,text,n\n1,ok\nmore,b", ["line 2", "line break"]),
        ("a.csv", "id,text,n\n1,a,b\n2,c, d,", ["line 3", "4 fields"]),
        ("a.csv", 'id,text\n1,"a \\"b\\" c"', ["line 2", "backslash"]),
        *[
            ("a.csv", content, ["line 1", 'no column "text"'])
            for content in (
                ",body,kind\nx,a,text\ny,b,image",
                "#,body,kind\nx,a,text",
                "id, body, kind\nx,a,text",
                '"body","kind"\n"1","a","text"',
                "id,body,kind\nx,a,image\n,,\ny,b,text",
            )
        ],
        ("no_extension", '\n{\n "text": "a"\n}', ["line 2", "--input-format json"]),
        ("a.jsonl", '{"text": "a", "n": NaN}', ["line 1", "no NaN"]),
        ("a.csv", "id,text\n1,a, b", ["line 2", "3 fields", "quotation marks"]),
        ("a.csv", 'id,text\n1,"a\n2,b\n', ["line 2", "--no-quotes"]),
        ("a.csv", 'id,text\n1,"a\n2,"b"\n', ["line 2", "--no-quotes"]),
        ("a.tsv", 'text\tn\n"a\t1\nb"\t2', ["line 2", "--quotes or --no-quotes"]),
    ],
    ids=lambda value: "",
)
def test_bad_input_is_named_and_leaves_an_earlier_output_alone(tmp_path, name, content, phrases):
    write(tmp_path / name, content)
    (tmp_path / "out.npy").write_text("earlier")
    assert_refused([*EMBED, "-i", tmp_path / name, "-o", tmp_path / "out.npy"], *phrases)
    assert (tmp_path / "out.npy").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("kind", "start"), [("txt", "a\\n"), ("json", '[\\n"'), ("csv", 'text\\n"')]
)
def test_a_record_without_end_is_refused_at_the_limit(kind, start):
    endless = "tr '\\0' a </dev/zero" if kind != "csv" else "yes aaaaaaaaaaaaaaaa"
    launcher = ("sh", "-c", f"""{{ printf '{start}'; {endless}; }} 2>&- | "$@" """, "sh")
    result = mpnet(*EMBED, "--input-format", kind, launcher=launcher, status=1)
    assert "line 2" in result.stderr
    assert "64 MB" in result.stderr


def test_flags_and_pipes(tmp_path, vectors):
    def first(*flags, stdin):
        return json_lines(mpnet(*EMBED, *flags, stdin=stdin.encode()).stdout)[0]

    for row in (
        first("--column", "a", "--column", "b", "--id-column", "n", stdin="n;b;a\n1;ferry;the"),
        first(
            "--column", "a,b", "--id-column", "n", stdin='[{"a": "the", "b": "ferry", "n": "1"}]'
        ),
        first("--no-header", "--column", "2", "--id-column", "1", stdin="1\tthe ferry"),
    ):
        np.testing.assert_array_equal(np.float32(row["embedding"]), vectors[0])
        assert row["id"] == "1"
    assert_refused([*EMBED, "--no-header", "--input-format=csv"], "--column", stdin=b"1,a\n2,b")
    for unclear in (b"a b;1,5\nc;2,25", b"1,a\n2,b, c"):
        assert_refused([*EMBED, "--no-header", "--column=1"], "--delimiter", stdin=unclear)
    assert "no records" in mpnet(*EMBED).stderr
    assert_refused([*EMBED, "--encoding", "klingon"], "not an encoding")
    assert_refused([*EMBED, "--id-column", "n"], "line 2", "id", stdin=b"text,n\na,")


SCORED = [("the ferry", "a train"), ("the sea", "rain"), ("noon", "an hour"), ("a map", "a city")]


@pytest.mark.parametrize(
    ("delimiter", "scores", "flags"),
    [
        (";", ["1,250", "0,5", "4", "-3,75"], []),
        (",", ["1,25", "0,500", "+4,000", " -3,750 "], []),
        (",", ["1,250", "0,5", "4", "-3,75"], ["--decimal", ","]),
        ("\t", ["1,250", "500", "4,000.0", "-3,750"], ["--decimal", "."]),
        (";", ["1.250", "0.5", "4e0", "-3.750"], []),
    ],
)
def test_decimal_commas(tmp_path, delimiter, scores, flags):
    def pearson(scores, *flags, **options):
        rows = [(*pair, score) for pair, score in zip(SCORED, scores, strict=True)]
        path = write(
            tmp_path / "a.csv", table("Sentence1", "sentence2", "score", rows=rows, **options)
        )
        return mpnet("evaluate", "sts", "-m", TINY, "-i", path, *flags).stdout

    assert pearson(scores, *flags, delimiter=delimiter) == pearson([1.25, 0.5, 4, -3.75])


@pytest.mark.parametrize(
    ("score", "phrase"),
    [("1,250", "--decimal"), ("", "empty"), ("nan", "number"), ("1,2,3", "number")],
)
def test_a_doubtful_score(tmp_path, score, phrase):
    path = write(tmp_path / "a.csv", f'sentence1,sentence2,score\na,b,"{score}"')
    assert_refused(["evaluate", "sts", "-m", TINY, "-i", path], "line 2", phrase)


def test_the_other_commands_read_tables_and_carry_ids(tmp_path):
    path = write(tmp_path / "a.csv", 'id,text,prompt,choices\nx,a,b,"[""c"", ""d""]"')
    for command, model in (
        (["tokenize"], TINY),
        (["classify"], write_text_model(tmp_path / "s", SEQUENCE, labels=1)),
        (["rerank", "a"], tmp_path / "s"),
        (["choose"], write_text_model(tmp_path / "c", CHOICE)),
    ):
        assert json_lines(mpnet(*command, "-m", model, "-i", path, "--json").stdout)[0]["id"] == "x"


@pytest.mark.parametrize("part", ["train", "test"])
def test_banking77_as_its_authors_publish_it(public_data, tmp_path, part):
    folder = public_data / "banking77"
    for source in (f"original/{part}.csv", f"{part}.jsonl"):
        mpnet(*EMBED, "-i", folder / source, "-o", tmp_path / f"{source[-3:]}.npy")
    assert (tmp_path / "csv.npy").read_bytes() == (tmp_path / "onl.npy").read_bytes()
