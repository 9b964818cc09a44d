"""From text to answer, against transformers' pipelines, SetFit and the usual scorers."""

import base64
import json
import pickle
import random
import re
import shutil

import numpy as np
import pytest
from checkpoints import FIXTURES, MULTILINGUAL, PROSE, TINY
from command import assert_refused, json_lines, mpnet, on_records, on_texts
from heads import (
    ANSWER,
    CHOICE,
    CLASSIFIERS,
    MASKED,
    MLM,
    PAIRS,
    SEQUENCE,
    SETFIT_HEADS,
    TAGS,
    TEXTS,
    TOKEN,
    labelled,
    search_data,
    write_model,
    write_setfit_body,
    write_text_model,
)
from safetensors.numpy import load_file, save_file

EXPECTED = json.loads((FIXTURES / "tasks_expected.json").read_text())
EXACT = ("--compute-type", "float32")


def assert_close(ours, expected, tolerance=1e-4):
    if isinstance(expected, list):
        for mine, theirs in zip(ours, expected, strict=True):
            assert_close(mine, theirs, tolerance)
    else:
        assert ours == pytest.approx(expected, abs=tolerance)


def scores_of(rows, names=None):
    scores = [{label["label"]: label["score"] for label in row["labels"]} for row in rows]
    return [[row[name] for name in names or sorted(row)] for row in scores]


def answers_of(row):
    return [[answer["start"], answer["end"], answer["score"]] for answer in row["answers"]]


def candidates_of(rows):
    return [
        [[[c["id"], c["text"], c["score"]] for c in mask["candidates"]] for mask in row["masks"]]
        for row in rows
    ]


@pytest.mark.parametrize("name", ["single", "multi", "regression"])
@pytest.mark.parametrize(("flags", "tolerance"), [(EXACT, 1e-4), ((), 5e-3)])
def test_classify(tmp_path, name, flags, tolerance):
    model = write_text_model(tmp_path, SEQUENCE, **CLASSIFIERS[name])
    flags = (*flags, "--top-k", "9")
    assert_close(scores_of(on_texts("classify", model, TEXTS, *flags)), EXPECTED[name], tolerance)
    pairs = [{"sentence1": a, "sentence2": b} for a, b in PAIRS[1:]]
    assert_close(
        scores_of(on_records("classify", model, pairs, "--pair", *flags)),
        EXPECTED[f"{name} pairs"],
        tolerance,
    )


def test_classify_shows_what_the_model_chooses(tmp_path):
    for name, chosen in (
        ("single", lambda row: row == row.max()),
        ("multi", lambda row: row > 0.5),
    ):
        rows = on_texts(
            "classify", write_text_model(tmp_path, SEQUENCE, **CLASSIFIERS[name]), TEXTS, *EXACT
        )
        for row, scores in zip(rows, np.array(EXPECTED[name]), strict=True):
            assert {x["label"] for x in row["labels"]} == {
                f"class {i}" for i in np.flatnonzero(chosen(scores))
            }
            assert row["label"] == (f"class {scores.argmax()}" if row["labels"] else None)


@pytest.mark.parametrize("name", ["reranker", "raw_reranker"])
def test_rerank(tmp_path, name):
    model = write_text_model(tmp_path, SEQUENCE, **CLASSIFIERS[name])
    rows = on_texts("rerank", model, TEXTS[1:-1], TEXTS[0], *EXACT)
    expected = sorted(enumerate(EXPECTED[name]), key=lambda entry: -entry[1])
    assert_close(
        [[r["index"], r["score"], r["text"]] for r in rows],
        [[i, score, TEXTS[1 + i]] for i, score in expected],
    )
    assert on_texts("rerank", model, TEXTS[1:-1], TEXTS[0], "--top-k", "2", *EXACT) == rows[:2]


def test_a_cross_encoders_own_settings(tmp_path):
    model = write_text_model(tmp_path, SEQUENCE, labels=1)
    expected = on_texts("rerank", model, TEXTS, "query: the ferry")
    path = model / "config_sentence_transformers.json"
    path.write_text(json.dumps({"prompts": {"q": "query: "}, "default_prompt_name": "q"}))
    assert on_texts("rerank", model, TEXTS, "the ferry") == expected
    path.write_text(json.dumps({"activation_fn": "torch.nn.Tanh"}))
    assert_refused(["rerank", "-m", model, "a", "b"], "Tanh", "Identity or Sigmoid")


def setfit_model(folder, name):
    return shutil.copytree(
        FIXTURES / "setfit" / name, write_setfit_body(folder), dirs_exist_ok=True
    )


@pytest.mark.parametrize("name", SETFIT_HEADS)
def test_setfit(tmp_path, name):
    colours = ["red", "green", "blue"]
    names = {"numbered": colours, "one-vs-rest": colours, "named": ["one", "two", "é"]}.get(name)
    mpnet("convert", setfit_model(tmp_path / "model", name), "-o", tmp_path / "converted")
    for model in (tmp_path / "model", tmp_path / "converted"):
        rows = on_texts("classify", model, TEXTS, "--top-k", "9", *EXACT)
        assert_close(scores_of(rows, names), EXPECTED[f"setfit {name}"])


def test_a_setfit_head_is_data_too(tmp_path):
    model = setfit_model(tmp_path / "model", "one-vs-rest")
    head = model / "model_head.pkl"
    whole = head.read_bytes()
    assert_refused(["classify", "-m", model, "--pair", "a", "b"], "single texts")
    assert_refused(["classify", "-m", model, "a", "--max-length", "600"], "600")
    chooser = random.Random(0)
    for _ in range(150):
        damaged = bytearray(whole)
        damaged[chooser.randrange(len(whole))] = chooser.choice([0, 1, 0x7F, 0xFF])
        head.write_bytes(damaged)
        assert mpnet("classify", "-m", model, "a", status=None).returncode in (0, 1)
    head.write_bytes(pickle.dumps(random.Random()))
    assert_refused(["classify", "-m", model, "a"], "random.Random", "nothing was run")
    head.write_bytes(b"\x80\x02csetfit.modeling\nSetFitHead\n.")
    assert_refused(["classify", "-m", model, "a"], "differentiable head")


def test_choose(tmp_path):
    model, records = write_text_model(tmp_path, CHOICE), labelled("choose")[:8]
    rows = on_records("choose", model, records, *EXACT)
    assert_close([row["scores"] for row in rows], EXPECTED["choose"])
    assert [row["choice"] for row in rows] == [
        r["choices"][np.argmax(p)] for r, p in zip(records, EXPECTED["choose"], strict=True)
    ]
    typed = mpnet(
        "choose", "-m", model, records[0]["prompt"], *records[0]["choices"], "--json", *EXACT
    )
    assert json_lines(typed.stdout) == rows[:1]


def test_fill_mask(tmp_path):
    rows = on_texts("fill-mask", write_text_model(tmp_path, MLM), MASKED, *EXACT)
    assert_close(candidates_of(rows), EXPECTED["fill-mask"])
    assert [MASKED[2][mask["start"] : mask["end"]] for mask in rows[2]["masks"]] == ["<mask>"] * 2


def test_tag(tmp_path):
    rows = on_texts("tag", write_text_model(tmp_path, TOKEN, labels=TAGS), TEXTS, *EXACT)
    assert_close(
        [[[e["label"], e["start"], e["end"], e["score"]] for e in row["entities"]] for row in rows],
        EXPECTED["tag"],
    )
    for text, row in zip(TEXTS, rows, strict=True):
        assert all(text[e["start"] : e["end"]] == e["text"] for e in row["entities"])


def test_answer(tmp_path):
    model = write_text_model(tmp_path, ANSWER)
    records = [{"question": question, "context": context} for question, context in PAIRS[1:]]
    rows = on_records("answer", model, records, "--top-k", "3", *EXACT)
    assert_close(list(map(answers_of, rows)), EXPECTED["answer"])
    for record, row in zip(records, rows, strict=True):
        assert row["answer"] in (None, record["context"][row["start"] : row["end"]])
    assert on_records("answer", model, [{"question": "why", "context": " "}])[0]["answer"] is None


def test_answer_in_windows(tmp_path):
    model = write_text_model(tmp_path, ANSWER)
    (tmp_path / "context.txt").write_text("\ufeff" + PROSE + "\r\n")
    flags = ("-m", model, "--max-length", "20", "--stride", "5", "--top-k", "3", "--json", *EXACT)
    for context in ([PROSE], ["--context", PROSE], ["--context-file", tmp_path / "context.txt"]):
        [row] = json_lines(mpnet("answer", "when ?", *context, *flags).stdout)
        assert_close(answers_of(row), EXPECTED["answer in windows"])


def without_context(folder, kind, **fields):
    """A model whose logits for a token depend on nothing else, so that windows must not matter."""
    write_text_model(folder, kind, layers=0, **fields)
    tensors = load_file(folder / "model.safetensors")
    name = "mpnet.embeddings.position_embeddings.weight"
    save_file(tensors | {name: 0 * tensors[name]}, folder / "model.safetensors")
    return folder


@pytest.mark.parametrize(("command", "kind"), [("tag", TOKEN), ("fill-mask", MLM)])
def test_windows_lose_and_repeat_nothing(tmp_path, command, kind):
    model = without_context(tmp_path, kind, labels=TAGS)
    text = " ".join(
        random.Random(0).choices([*PROSE.split(), "<mask>", "<mask>", "ferrying", "渡é"], k=250)
    )
    whole = on_texts(command, model, [text])
    assert len(*whole[0].values()) > 5
    for length in ("3", "4", "9", "64"):
        assert on_texts(command, model, [text], "--max-length", length) == whole


def test_a_script_without_spaces_has_a_word_for_each_piece(tmp_path, real_model):
    model = write_model(tmp_path, ANSWER, "gelu_new", vocab_size=250_002, model_type="xlm-roberta")
    shutil.copy(real_model(MULTILINGUAL) / "tokenizer.json", model)
    contexts = ["กรุงเทพมหานครเป็นเมืองหลวง", "タワーはとてもたかいです", "Zeppelinish, no"]
    records = [{"question": "what", "context": context} for context in contexts]
    rows = on_records("answer", model, records, "--top-k", "99", "--always-answer")
    assert min(len(row["answers"]) for row in rows[:2]) > 5
    assert {a["answer"] for a in rows[2]["answers"] if a["start"] < 11} == {
        "Zeppelinish",
        "Zeppelinish,",
        "Zeppelinish, no",
    }


def test_offsets_reach_the_end_of_a_very_long_text(tmp_path):
    text = "é " + (PROSE + " ") * 3000
    [row] = on_texts("tag", write_text_model(tmp_path, TOKEN, labels=TAGS), [text])
    assert row["entities"][-1]["end"] > len(text) - 100
    assert all(text[e["start"] : e["end"]] == e["text"] for e in row["entities"])


def test_results_keep_their_order_across_groups_of_inputs(tmp_path):
    model = write_text_model(tmp_path, SEQUENCE)
    texts = [f"{text} {PROSE * 10}" for text in TEXTS[:7]]
    assert on_texts("classify", model, texts * 200) == on_texts("classify", model, texts) * 200


def test_a_pair_of_huge_texts_is_cut_and_reported(tmp_path):
    model = write_text_model(tmp_path, SEQUENCE)
    record = {"sentence1": "the ferry " * 100_000, "sentence2": "a train " * 150_000}
    result = mpnet("classify", "-m", model, "--pair", "--json", stdin=json.dumps(record).encode())
    assert "1 of 1 text was cut" in result.stderr
    assert json_lines(result.stdout) == on_records(
        "classify", model, [{k: v[:3000] for k, v in record.items()}], "--pair"
    )


@pytest.mark.parametrize(
    ("task", "data", "kind", "fields", "key"),
    [
        ("classify", "single", SEQUENCE, {}, "single"),
        ("classify", "multi", SEQUENCE, CLASSIFIERS["multi"], "multi"),
        ("regress", "pairs", SEQUENCE, CLASSIFIERS["regression"], "regress"),
        ("tag", "tag", TOKEN, {"labels": TAGS}, "tag"),
        ("answer", "answer", ANSWER, {}, "answer"),
        ("choose", "choose", CHOICE, {}, "choose"),
        ("embed", "pairs", None, {}, "embed"),
    ],
)
def test_evaluate(tmp_path, task, data, kind, fields, key):
    model = write_text_model(tmp_path, kind, **fields) if kind else TINY
    [metrics] = on_records(f"evaluate {task}", model, labelled(data), *EXACT)
    assert metrics == pytest.approx(EXPECTED[f"evaluate {key}"] | {"examples": 60}, abs=1e-4)


def test_evaluate_takes_labels_by_name_or_number(tmp_path):
    model, records = write_text_model(tmp_path, SEQUENCE), labelled("single")
    expected = on_records("evaluate classify", model, records)
    named = [r | {"label": f"class {r['label']}"} for r in records]
    renumbered = [
        r | {"label": 2 - r["label"], "label_text": f"class {r['label']}"} for r in records
    ]
    for variant in (named, renumbered):
        assert on_records("evaluate classify", model, variant) == expected
    lines = "\n".join(map(json.dumps, [*records[:2], {"text": "a", "label": 3}])).encode()
    assert_refused(["evaluate", "classify", "-m", model], "line 3", "'3'", "0 to 2", stdin=lines)


@pytest.mark.parametrize(
    ("task", "kind", "record"),
    [
        ("tag", TOKEN, {"tokens": PROSE.split(), "tags": ["O"] * len(PROSE.split())}),
        ("answer", ANSWER, {"question": "when", "context": PROSE, "answers": []}),
    ],
)
def test_evaluate_gives_its_windows_the_stride(tmp_path, task, kind, record):
    model = write_text_model(tmp_path, kind, labels=TAGS if task == "tag" else 2)
    command = ["evaluate", task, "-m", model, "--max-length=12", "--stride=11"]
    assert_refused(command, "stride is 11", stdin=json.dumps(record).encode())


@pytest.mark.parametrize(("key", "naming"), [("id", []), ("number", ["--id-column=number"])])
def test_evaluate_search(tmp_path, key, naming):
    queries, documents, gains = search_data()
    files = {
        "-i": [{key: i, "text": text} for i, text in enumerate(queries)],
        "--corpus": [{key: f"d{i}", "title": "", "text": text} for i, text in enumerate(documents)],
        "--qrels": [
            {"query_id": str(q), "doc_id": f"d{d}", "score": int(gain)}
            for (q, d), gain in np.ndenumerate(gains)
        ],
    }
    flags = [*naming]
    for flag, records in files.items():
        flags += [flag, tmp_path / f"{flag}.jsonl"]
        flags[-1].write_text("\n".join(map(json.dumps, records)))
    [metrics] = json_lines(mpnet("evaluate", "search", "-m", TINY, *flags, "--json", *EXACT).stdout)
    assert metrics["ndcg@10"] == pytest.approx(EXPECTED["evaluate search"]["ndcg@10"], abs=1e-6)
    assert metrics["recall@100"] == 1


def test_evaluate_mlm_scores_what_fill_mask_would(tmp_path):
    model = without_context(tmp_path, MLM)
    [row] = on_texts("fill-mask", model, ["<mask>"], "--top-k", "1000")
    candidates = row["masks"][0]["candidates"]
    score = next(c["score"] for c in candidates if c["token"] == "ferry")
    [metrics] = on_texts("evaluate mlm", model, ["ferry " * 700])
    assert metrics["perplexity"] == pytest.approx(1 / score, rel=1e-4)
    assert metrics["accuracy"] == (candidates[0]["token"] == "ferry")


@pytest.mark.parametrize(
    ("kind", "arguments", "stdin", "phrases"),
    [
        (MLM, ["fill-mask", "a <mask>", "no mask"], "", ["text 2", "<mask>"]),
        (MLM, ["classify", "a"], "", ["no head for MPNetForSequenceClassification"]),
        (SEQUENCE, ["rerank", "a", "b"], "", ["3 labels"]),
        (SEQUENCE, ["classify", b"\xff"], "", ["text 1", "UTF-8"]),
        (SEQUENCE, ["classify", "--pair"], '{"sentence1": "a"}', ["line 1", "sentence2"]),
        (SEQUENCE, ["classify", "--pair", "a", "b", "--max-length", "3"], "", ["4 tokens"]),
        (CHOICE, ["choose"], '{"prompt": "a", "choices": []}', ["line 1", "no choices"]),
        (CHOICE, ["choose"], '{"prompt": "a", "choices": "b"}', ["line 1", "a list"]),
        (
            CHOICE,
            ["evaluate", "choose"],
            '{"prompt": "a", "choices": ["b"], "label": 1}',
            ["line 1", "label is 1"],
        ),
        (TOKEN, ["evaluate", "tag"], '{"tokens": ["a"], "tags": []}', ["line 1", "1 words but 0"]),
        (TOKEN, ["evaluate", "tag"], "", ["no records"]),
        (TOKEN, ["evaluate", "tag", "--prompt=a"], "", ["--prompt is for", "not for tag"]),
        (TOKEN, ["evaluate", "tag", "--qrels=a"], "", ["--qrels is for search"]),
        (MLM, ["evaluate", "mlm", "--stride=1"], "", ["--stride is for", "not for mlm"]),
        (TOKEN, ["tag", PROSE, "--max-length", "9", "--stride", "7"], "", ["stride is 7"]),
        (ANSWER, ["answer", "a", "b", "--max-length", "4"], "", ["no room"]),
    ],
)
def test_bad_input(tmp_path, kind, arguments, stdin, phrases):
    assert_refused(
        [*arguments, "-m", write_text_model(tmp_path, kind)], *phrases, stdin=stdin.encode()
    )


def test_results_go_to_a_file_but_never_over_the_input(tmp_path):
    model, path = write_text_model(tmp_path, SEQUENCE), tmp_path / "out.jsonl"
    assert mpnet("classify", "-m", model, *TEXTS, "-o", path).stdout == ""
    assert json_lines(path.read_text()) == on_texts("classify", model, TEXTS)
    assert_refused(["classify", "-m", model, "-i", path, "-o", path], "overwrite")
    assert_refused(["classify", "-m", model, "a", "-o", tmp_path / "out.tsv"], ".jsonl", status=2)


def test_a_plain_result_stays_on_its_line(tmp_path):
    model = write_text_model(tmp_path, SEQUENCE, labels=1)
    assert re.fullmatch(
        r"0\t0\.\d{4}\ta b c \[31m\n", mpnet("rerank", "-m", model, "q", "a\tb\nc\x1b[31m").stdout
    )


def test_inspect(tmp_path):
    model = write_text_model(tmp_path, TOKEN)
    [summary] = json_lines(mpnet("inspect", model, "--json", "--compute-type", "int16").stdout)
    tensors = load_file(model / "model.safetensors")
    assert {t["name"]: tuple(t["shape"]) for t in summary["tensors"]} == {
        k: v.shape for k, v in tensors.items()
    }
    assert summary["parameters"] == sum(tensor.size for tensor in tensors.values())
    assert summary["layer_arithmetic"] == ["fine int16"] * 2
    assert "1 × fine int16, 1 × int16" in mpnet("inspect", TINY, "--compute-type", "int16").stdout
    assert summary["instruction_set"] in mpnet("inspect", model).stdout


def test_the_attention_page_holds_the_text_as_data(tmp_path):
    text = "</script><img src=x onerror=alert(1)><!-- {{data}} & the ferry"
    mpnet("inspect", TINY, "--attention", text, "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<img" not in page
    assert "http" not in page.replace("http-equiv", "")
    data = json.loads(re.search('id="data">([^<]*)</script>', page)[1])
    assert data["text"] == text
    shares = np.frombuffer(base64.b64decode(data["layers"][1]), "<u2").reshape(
        3, -1, len(data["tokens"])
    )
    np.testing.assert_allclose(shares.sum(2) / 65535, 1, atol=1e-3)
    assert np.shape(data["bias"]) == (3, 201)
