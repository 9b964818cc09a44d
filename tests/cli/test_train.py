"""What `mpnet train` learns from each kind of file, and what it refuses."""

import csv
import json
import math
import random
from xml.etree import ElementTree

import pytest
from checkpoints import PROSE, TINY
from command import assert_refused, json_lines, mpnet, on_records, on_texts
from heads import SEQUENCE, TAGS, TOKEN, labelled, write_text_model
from lessons import questions, with_every_module
from safetensors.numpy import load_file

KEYS = ["ferry", "train", "river", "rain"]
FILLER = sorted(set(PROSE.split()) - {*KEYS, ".", ","})
SMALL = {
    "model_type": "mpnet",
    "vocab_size": 175,
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 32,
}


def words_with(number, *keys):
    chance = random.Random(number)
    words = [*chance.choices(FILLER, k=4), *keys]
    return chance.sample(words, len(words))


def record_for(task, number):
    """The answer follows from one word. Like many files, they come grouped by class."""
    key = KEYS[number % 200 // 50]
    words = words_with(number, key)
    text, others = " ".join(words), [k for k in KEYS if k != key]
    some = [k for k, period in zip(KEYS, (2, 5), strict=False) if number % period == 0]
    place = number % 3
    return {
        "classify": {"text": text, "label": key},
        "several": {"text": " ".join(words_with(number, *some)), "label": some},
        "regress": {"text": text, "score": 1e6 + 5e4 * KEYS.index(key)},
        "tag": {"tokens": words, "tags": [f"B-{w}" if w == key else "O" for w in words]},
        "answer": {"question": "it", "context": text, "answers": [key]},
        "choose": {
            "prompt": "it",
            "choices": [
                text if i == place else " ".join(words_with(-number - i)) for i in range(3)
            ],
            "label": place,
        },
        "mlm": {"text": " ".join([key] * 9)},
        "embed": {
            "anchor": text,
            "positive": others[KEYS.index(key) % 3] + " sea" * KEYS.index(key),
        },
    }[task]


def write(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def train(task, data, output, *flags, model=TINY):
    arguments = ["train", task, "-m", model, "--train", data, "-o", output, "--json", *flags]
    result = mpnet(*arguments, "--threads", "1")
    return json.loads(result.stdout) | {"notes": result.stderr}


def weights_from(task, data, *flags):
    train(task, data, data.parent / "out", "--max-steps", "4", "--overwrite", *flags)
    return [
        (data.parent / "out" / name).read_bytes() for name in ("model.safetensors", "config.json")
    ]


def config_of(folder):
    return json.loads((folder / "config.json").read_text())


@pytest.mark.parametrize(
    ("kind", "metric", "least"),
    [
        ("classify", "accuracy", 0.95),
        ("several", "micro_f1", 0.95),
        ("regress", "pearson", 0.95),
        ("tag", "f1", 0.95),
        ("answer", "f1", 0.95),
        ("choose", "accuracy", 0.9),
        ("mlm", "accuracy", 0.95),
        ("embed", "mrr@10", 0.95),
    ],
)
def test_each_task_learns_from_random_weights(tmp_path, kind, metric, least):
    task, output = kind.replace("several", "classify"), tmp_path / "out"
    data = write(tmp_path / "train.jsonl", [record_for(kind, i) for i in range(400)])
    held_out = write(tmp_path / "eval.jsonl", [record_for(kind, i) for i in range(400, 600, 3)])
    flags = ["--config", write(tmp_path / "small.json", [SMALL]), "--learning-rate", "3e-3"]
    train(task, data, output, "--epochs", "30", *flags)
    [result] = json_lines(mpnet("evaluate", task, "-m", output, "-i", held_out, "--json").stdout)
    assert result[metric] >= least
    assert result.get("mse", 0) < 1e4**2  # The scores are on their own scale.


def test_the_best_epoch_is_kept_and_the_log_and_chart_show_all(tmp_path):
    records = [record_for("classify", i) for i in range(0, 400, 2)]
    # The better it learns, the worse it does on these.
    wrong = [r | {"label": KEYS[KEYS.index(r["label"]) - 1]} for r in records]
    data, held_out = write(tmp_path / "a.jsonl", records), write(tmp_path / "b.jsonl", wrong)
    flags = ["--eval", held_out, "--epochs", "8", "--learning-rate", "5e-3"]
    result = train("classify", data, tmp_path / "out", *flags)
    log = json_lines((tmp_path / "out/training_log.jsonl").read_text())
    scores = {line["epoch"]: line["evaluation"]["accuracy"] for line in log if "evaluation" in line}
    assert list(scores) == list(range(1, 9))
    assert scores[result["epoch"]] == result["accuracy"] == max(scores.values()) > scores[8]
    assert [line["step"] for line in log if "loss" in line] == list(range(1, 105))
    [served] = on_records("evaluate classify", tmp_path / "out", wrong)
    assert served["accuracy"] == result["accuracy"]
    chart = ElementTree.parse(tmp_path / "out/training_curves.svg")
    lines = [line.get("points").split() for line in chart.iterfind(".//{*}polyline")]
    assert list(map(len, lines)) == [104, 8]
    assert not (tmp_path / "out/training.partial").exists()


@pytest.mark.parametrize("task", ["classify", "tag", "answer", "choose"])
def test_a_frozen_encoder_stays_as_it_was_while_the_head_learns(tmp_path, task):
    data = write(tmp_path / "train.jsonl", [record_for(task, i) for i in range(0, 400, 4)])
    train(task, data, tmp_path / "out", "--freeze-encoder", "--eval", data)
    after = load_file(tmp_path / "out/model.safetensors")
    for name, tensor in load_file(TINY / "model.safetensors").items():
        assert name.startswith("pooler") or (after[f"mpnet.{name}"] == tensor).all()
    log = json_lines((tmp_path / "out/training_log.jsonl").read_text())
    assert ["evaluation" in line for line in log].index(True) == len(log) - 1
    assert sum(line["loss"] for line in log[-41:-1]) < 0.97 * sum(line["loss"] for line in log[:40])


def first_loss(task, data, *flags):
    train(task, data, data.parent / "out", "--overwrite", "--dropout", "0", *flags)
    return json_lines((data.parent / "out/training_log.jsonl").read_text())[0]["loss"]


def test_a_frozen_encoders_first_step_is_a_free_ones(tmp_path):
    arguments = ["tag", write(tmp_path / "a.jsonl", labelled("tag")), "--batch-size", "7"]
    frozen = first_loss(*arguments, "--epochs", "1", "--freeze-encoder")
    assert frozen == pytest.approx(first_loss(*arguments, "--epochs", "1"), rel=1e-5)


def test_a_new_head_starts_from_how_common_each_class_is(tmp_path):
    records = [{"tokens": ["the"] * 50, "tags": ["B-x"] + ["O"] * 49}] * 16
    entropy = -0.02 * math.log(0.02) - 0.98 * math.log(0.98)
    data = write(tmp_path / "a.jsonl", records)
    assert first_loss("tag", data, "--max-steps", "1") == pytest.approx(entropy, rel=0.05)


def test_a_new_classifier_is_fitted_before_the_first_step(tmp_path):
    data = write(tmp_path / "a.jsonl", [record_for("classify", i) for i in range(0, 200, 25)])
    unfitted = first_loss("classify", data, "--head-learning-rate", "3e-3")
    assert unfitted == pytest.approx(math.log(4), rel=0.05)
    assert first_loss("classify", data) < 0.7 * unfitted


def test_tables_give_the_model_that_json_lines_do(tmp_path):
    records = [record_for("several", i) for i in range(40)]
    expected = weights_from("classify", write(tmp_path / "train.jsonl", records))
    with (tmp_path / "train.csv").open("w", newline="") as file:
        rows = [
            [r["text"], json.dumps(r["label"]), " | ".join(r["label"])]
            + [int(key in r["label"]) for key in KEYS]
            for r in records
        ]
        csv.writer(file, delimiter=";").writerows([["Text", "label", "joined", *KEYS], *rows])
    for flags in (
        [],
        ["--label-column", "joined", "--label-separator", "|"],
        ["--label-column", ",".join(KEYS[:2])],
    ):
        assert weights_from("classify", tmp_path / "train.csv", *flags) == expected


@pytest.mark.parametrize(
    ("name", "start", "line", "gap"),
    [
        ("a.conll", "", "{}\t{}\n", "\t\n"),
        ("a.txt", "\ufeff-DOCSTART- -X- O\r\n\r\n", "{} NN  {} \r\n", "\r\n\r\n"),
        ("a.iob", "", "1\t{}\t{}\n", "\n"),
        ("a.bio", "# id = 1\n", "{} {}\n", "\n# id = 2\n"),
    ],
)
def test_conll_gives_the_model_that_json_lines_do(tmp_path, name, start, line, gap):
    records = [{"tokens": ["#", '"', "{"], "tags": ["O", "B-x", "O"]}, *labelled("tag")]
    sentences = ("".join(map(line.format, r["tokens"], r["tags"])) for r in records)
    (tmp_path / name).write_bytes((start + gap.join(sentences)).encode())
    expected = weights_from("tag", write(tmp_path / "train.jsonl", records))
    assert weights_from("tag", tmp_path / name) == expected


def test_each_form_of_answers_gives_one_model(tmp_path):
    records = questions()
    expected = weights_from("answer", write(tmp_path / "train.jsonl", records))
    columns = [
        r | {"answers": {key: [a[key] for a in r["answers"]] for key in ("text", "answer_start")}}
        for r in records
    ]
    bare = [r | {"answers": [a["text"] for a in r["answers"]]} for r in records]
    for form in (columns, bare):
        assert weights_from("answer", write(tmp_path / "train.jsonl", form)) == expected
    paragraphs = [{"context": r.pop("context"), "qas": [r]} for r in records]
    squad = {"version": "v2.0", "data": [{"title": "", "paragraphs": paragraphs}]}
    (tmp_path / "squad.json").write_text(json.dumps(squad, indent=1))
    assert weights_from("answer", tmp_path / "squad.json") == expected


@pytest.mark.parametrize(
    ("labels", "names", "kept"),
    [
        ([{"label": 10}, {"label": 9}, {"label": -1}], ["-1", "9", "10"], False),
        ([{"label": 1, "label_text": "a"}, {"label": 0, "label_text": "z"}], ["z", "a"], False),
        ([{"label": "class 2"}, {"label": "class 0"}], ["class 0", "class 1", "class 2"], True),
        ([{"label": i} for i in range(3)], ["0", "1", "2"], False),
        ([{"label": name} for name in "cab"], ["a", "b", "c"], False),
        ([{"label": [0, 1, 1]}, {"label": [1, 0, 0]}], ["0", "1", "2"], False),
    ],
)
def test_a_head_is_kept_only_for_its_own_labels(tmp_path, labels, names, kept):
    model = write_text_model(tmp_path / "model", SEQUENCE, dtype="float16")
    data = write(tmp_path / "train.jsonl", [{"text": "a"} | label for label in labels])
    rates = ["--learning-rate", "0", "--head-learning-rate", "0", "--max-steps", "1"]
    train("classify", data, tmp_path / "out", *rates, model=model)
    config = config_of(tmp_path / "out")
    assert [config["id2label"][str(i)] for i in range(len(names))] == names
    assert "dtype" not in config
    before, after = (load_file(f / "model.safetensors") for f in (model, tmp_path / "out"))
    assert (before["classifier.dense.weight"] == after["classifier.dense.weight"]).all() == kept


def test_numbers_mean_in_the_eval_file_what_they_mean_in_training(tmp_path):
    named = [record_for("classify", i) for i in range(0, 200, 5)]
    numbered = [r | {"label": 1 + KEYS.index(r["label"])} for r in named]
    both = [r | {"label_text": KEYS[r["label"] - 1]} for r in numbered]
    data = write(tmp_path / "train.jsonl", both)
    flags = ["--max-steps", "30", "--learning-rate", "1e-2", "--overwrite", "--eval"]
    results = [
        train("classify", data, tmp_path / "out", *flags, write(tmp_path / "eval.jsonl", records))
        for records in (both, numbered, named)
    ]
    assert results[0] == results[1] == results[2]


def test_labels_name_a_files_numbers(tmp_path):
    names = sorted(TAGS)
    records = labelled("tag")
    numbered = [
        {"tokens": r["tokens"], "ner_tags": list(map(names.index, r["tags"]))} for r in records
    ]
    expected = weights_from("tag", write(tmp_path / "a.jsonl", records))
    assert (
        weights_from("tag", write(tmp_path / "a.jsonl", numbered), "--labels", ",".join(names))
        == expected
    )


def test_columns_of_labels_are_all_classes_of_a_multi_label_model(tmp_path):
    (tmp_path / "a.csv").write_text("text,x,y,z\na,1,0,0\nb,0,1,0\n")
    weights_from("classify", tmp_path / "a.csv", "--label-column", "x,y,z")
    config = config_of(tmp_path / "out")
    assert (list(config["label2id"]), config["problem_type"]) == (
        [*"xyz"],
        "multi_label_classification",
    )


@pytest.mark.parametrize(
    ("task", "usual", "other"),
    [
        ("classify", ["sentence1", "sentence2", "label"], ["text", "text_pair", "label"]),
        ("embed", ["sentence1", "sentence2", "score"], ["query", "document", "similarity_score"]),
        ("embed", ["anchor", "positive", "negative"], ["anchor", "positive", "negative_1"]),
    ],
)
def test_fields_under_other_common_names(tmp_path, task, usual, other):
    rows = [(a, b, i % 2) for i, (a, b) in enumerate(zip(FILLER, reversed(FILLER), strict=True))]
    first, second = (
        weights_from(
            task, write(tmp_path / "a.jsonl", [dict(zip(names, row, strict=True)) for row in rows])
        )
        for names in (usual, other)
    )
    assert first == second


def test_a_named_score_comes_before_a_field_of_negatives(tmp_path):
    data = write(tmp_path / "a.jsonl", [r | {"negative": "sea"} for r in labelled("pairs")])
    result = train("embed", data, tmp_path / "out", "--label-column=score", "--max-steps=1")
    assert "each a pair with a score" in result["notes"]


@pytest.mark.parametrize(("scale", "kept"), [(1, True), (1e5, False), (1e-4, False)])
def test_a_regression_head_is_kept_only_for_scores_of_its_size(tmp_path, scale, kept):
    model = write_text_model(tmp_path / "model", SEQUENCE, labels=1)
    data = write(
        tmp_path / "a.jsonl", [r | {"score": r["score"] * scale} for r in labelled("pairs")]
    )
    result = train("regress", data, tmp_path / "out", "--max-steps", "1", model=model)
    assert ("own head" in result["notes"]) == kept


def test_pairs_that_no_batch_can_use_are_counted(tmp_path):
    pairs = [{"anchor": word, "positive": "ferry"} for word in FILLER[:10]]
    data = write(tmp_path / "a.jsonl", [*pairs, {"anchor": "rain", "positive": "train"}])
    assert "leaves out some 9 pairs" in train("embed", data, tmp_path / "out")["notes"]


def test_the_result_is_served_at_the_length_that_it_was_trained_on(tmp_path):
    data = write(tmp_path / "train.jsonl", labelled("single"))
    result = train("classify", data, tmp_path / "out", "--max-length", "9", "--max-steps", "2")
    assert "18 examples had a text cut to fit 9 tokens" in result["notes"]
    whole, cut = on_texts("classify", tmp_path / "out", [PROSE, " ".join(PROSE.split()[:7])])
    assert whole == cut


def test_an_embedding_model_keeps_its_modules_and_trains_them(tmp_path):
    model = with_every_module(tmp_path / "model")
    data = write(tmp_path / "train.jsonl", labelled("pairs"))
    train("embed", data, tmp_path / "still", "--learning-rate", "0", model=model)
    result = train("embed", data, tmp_path / "moved", model=model)
    assert "scores from 0 to 5 stand for cosines from 0 to 1" in result["notes"]
    before, still, moved = (
        on_texts("embed", folder, [PROSE], "--prompt-name", "query")
        for folder in (model, tmp_path / "still", tmp_path / "moved")
    )
    assert before == still != moved
    dense = [load_file(tmp_path / f"{f}/2_Dense/model.safetensors") for f in ("still", "moved")]
    assert all((dense[0][name] != dense[1][name]).any() for name in dense[0])


def test_a_missing_encoder_tensor_is_never_invented(model, tmp_path):
    tensors = model.tensors()
    del tensors["encoder.layer.1.output.dense.bias"]
    model.save(tensors)
    data = write(tmp_path / "train.jsonl", labelled("single"))
    arguments = ["train", "classify", "-m", model, "--train", data, "-o", tmp_path / "out"]
    assert_refused(arguments, "no tensor 'encoder.layer.1.output.dense.bias'")


A, B = {"text": "a", "label": "x"}, {"text": "b", "label": "y"}
QUESTION = {"question": "a", "context": "é ferry"}
PAIR = {"sentence1": "a", "sentence2": "b"}


@pytest.mark.parametrize(
    ("task", "records", "flags", "phrases"),
    [
        ("classify", [A, B, {"text": "c"}], [], ["line 3", '"label"', "--label-column"]),
        ("classify", [A, B | {"label": None}], [], ["line 2", "null"]),
        ("classify", [A, A], [], ["every label is 'x'"]),
        ("classify", [A, B | {"label": "['x', 'y']"}], [], ["line 2", "looks like a list"]),
        ("classify", [A, B, A | {"label": "X"}], [], ["line 1", '"x" is much like "X"']),
        ("classify", [A | {"label": "1"}, B | {"label": "1.0"}], [], ["line 2", "much like"]),
        ("classify", [A, B, A | {"label": "x; y"}], [], ["line 3", "--label-separator ';'"]),
        ("classify", [A | {"label": i / 7} for i in range(200)], [], ["a label of its own"]),
        ("classify", [A | {"label_text": t} for t in "ab"], [], ["line 2", "mend label_text"]),
        ("classify", [A, B], ["--labels", "x,z"], ["line 2", "'y'"]),
        ("classify", [A, B], ["--eval", [A | {"label": 0}]], ["eval.jsonl, line 1", "'0'"]),
        ("classify", [A | {"label": n} for n in (0, 3)], ["--eval", [A | {"label": 1}]], ["'1'"]),
        ("tag", [{"tokens": ["a", "b"], "ner_tags": [0, 1]}], [], ["numbers", "--labels"]),
        ("embed", [PAIR | {"score": 5}] * 2, [], ["every score is 5"]),
        ("classify", [], [], ["no records"]),
        ("classify", [A, B], ["--eval", [A, A | {"label": "z"}]], ["eval.jsonl, line 2", "'z'"]),
        ("classify", [A, B], ["--eval", [PAIR | {"label": "x"}]], ["a pair of texts"]),
        (
            "classify",
            [A, B | {"text": PROSE}],
            ["--max-length", "9", "--overflow", "error"],
            ["line 2"],
        ),
        ("classify", [A, B], ["--compute-type", "int8"], ["int16 or float32"]),
        ("classify", [A, B], ["--device", "reference"], ["'cpu'"]),
        ("classify", [A, B], ["--learning-rate", "nan"], ["learning_rate is nan"]),
        ("classify", [A, B], ["--dropout", "1"], ["dropout of 1"]),
        ("classify", [A, B], ["--pooling", "max"], ["--pooling is for embed, not for classify"]),
        ("classify", [A, B], ["--stride", "2"], ["--stride is for tag and answer, not"]),
        ("classify", [A, B], ["--negative-column", "text"], ["--negative-column is for embed"]),
        ("classify", [A, B], ["--id-column", "text"], ["--id-column is for search"]),
        ("regress", [A], ["--labels", "x,y"], ["--labels is for classify and tag"]),
        ("regress", [A], ["--label-separator", ";"], ["--label-separator is for classify"]),
        ("tag", [A], ["--second-column", "text"], ["--second-column", "not for tag"]),
        ("tag", [A], ["--overflow", "error"], ["no --overflow error"]),
        ("mlm", [A], ["--overflow", "error"], ["no --overflow error"]),
        ("mlm", [A], ["--label-column", "label"], ["--label-column", "not for mlm"]),
        ("embed", [PAIR], ["--label-column=a", "--negative-column=b"], ["negatives or a score"]),
        ("classify", [A, B], ["--config", [SMALL | {"vocab_size": 9}]], ["175 tokens", "only 9"]),
        ("regress", [{"text": "a", "score": "high"}], [], ["line 1", "a number"]),
        ("regress", [{"text": "a", "score": 1e300}], [], ["line 1", "1e+300"]),
        ("tag", [{"tokens": ["a", "b"], "tags": ["O"]}], [], ["line 1", "2 words but 1 tags"]),
        ("answer", [QUESTION | {"answers": ["sea"]}], [], ["line 1", "not in the context"]),
        ("answer", [QUESTION | {"answers": [""]}], [], ["line 1", "is empty"]),
        (
            "answer",
            [
                QUESTION | {"answers": [{"text": "ferry", "answer_start": start}]}
                for start in (2, 3)
            ],
            [],
            ["line 2", '"ferry" is not at character 3'],
        ),
        (
            "answer",
            [{"data": [{"paragraphs": [{"context": "a", "qas": [{"id": "q7", "answers": []}]}]}]}],
            [],
            ['question "q7"', 'no field "question"'],
        ),
        ("choose", [{"prompt": "a", "choices": ["b"], "label": 0.5}], [], ["line 1", "0.5"]),
        ("mlm", [{"text": ""}], [], ["no tokens"]),
        ("mlm", [A], ["--freeze-encoder"], ["cannot be frozen"]),
        ("embed", [PAIR | {"label": 0}], [], ["line 1", "--label-column label"]),
        ("embed", [PAIR | {"score": 1}, PAIR], [], ["line 2", "no score"]),
        ("embed", [PAIR, PAIR | {"sentence1": "c"}], [], ["two that share no text"]),
        ("search", [A], [], ["embed"]),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, task, records, flags, phrases):
    flags = [write(tmp_path / "eval.jsonl", f) if isinstance(f, list) else f for f in flags]
    data, output = write(tmp_path / "train.jsonl", records), tmp_path / "out"
    assert_refused(["train", task, "-m", TINY, "--train", data, "-o", output, *flags], *phrases)
    assert not output.exists()


@pytest.mark.parametrize(
    ("text", "phrases"),
    [("a O\nb\n", ["line 2", 'only "b"']), ("a O\n\nNew York B-x\n", ["line 3", "3 columns"])],
)
def test_bad_conll(tmp_path, text, phrases):
    (tmp_path / "a.conll").write_text(text)
    model = write_text_model(tmp_path / "model", TOKEN)
    assert_refused(["evaluate", "tag", "-m", model, "-i", tmp_path / "a.conll"], *phrases)
