"""Pre-training and distillation: what they learn, report, resume and refuse."""

import json
import random
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from checkpoints import FIXTURES, PROSE, TINY, WIDTH, cased, pooling
from command import BINARY, assert_refused, embed, json_lines, mpnet, on_records, on_texts
from heads import CLASSIFIERS, SEQUENCE, TAGS, TOKEN, labelled, write_setfit_body, write_text_model
from safetensors.numpy import load_file, save_file
from test_train import SMALL

from public_data import cosines

WORDS = PROSE.split()
NARROW = SMALL | {"hidden_size": 16}


def passages(count, seed=0):
    """Each word can be told from its neighbours."""
    chance = random.Random(seed)
    starts = [chance.randrange(len(WORDS) - 12) for _ in range(count)]
    return [" ".join(WORDS[start : start + chance.randint(4, 12)]) for start in starts]


def distinct_passages(count):
    chance = random.Random(0)
    return [" ".join(chance.choices(WORDS, k=8)) for _ in range(count)]


@pytest.fixture
def files(tmp_path):
    def write(name, content):
        if name.endswith(".json"):
            (tmp_path / name).write_text(json.dumps(content))
        else:
            lines = (line if name.endswith(".txt") else json.dumps(line) for line in content)
            (tmp_path / name).write_text("".join(f"{line}\n" for line in lines))
        return tmp_path / name

    return write


def train(task, corpus, *flags, model=TINY, **options):
    output = corpus.parent / "out"
    flags = ("-m", model, "--train", corpus, "-o", output, "--overwrite", "--json", *flags)
    result = mpnet("train", task, *flags, **options)
    return json.loads(result.stdout) | {"notes": result.stderr, "folder": output}


def test_pretraining_beats_the_frequencies_and_can_be_continued(files, tmp_path):
    corpus, held_out = files("a.txt", passages(2000)), files("b.txt", passages(200, seed=1))
    flags = ("--eval", held_out, "--learning-rate=1e-2", "--dropout=0", "--max-length=16")
    first = train("pretrain", corpus, "--config", files("c.json", SMALL), "--epochs=12", *flags)
    by_frequency = float(first["notes"].split("a loss of ")[1].split()[0])
    assert first["loss"] < by_frequency / 2

    start = shutil.move(first["folder"], tmp_path / "start")
    more = train("pretrain", corpus, "--max-steps=1", "--learning-rate=0", *flags[:2], model=start)
    assert more["loss"] == first["loss"]
    [filled] = on_texts("fill-mask", more["folder"], ["we walk by the <mask> with a map"])
    assert filled["masks"][0]["candidates"][0]["text"] == "river"


def test_texts_are_packed_whole_unless_they_are_too_long(files):
    texts = [" ".join(["the"] * count) for count in (3, 4, 0, 5, 20, 1)]
    result = train(
        "pretrain",
        files("a.txt", texts),
        "--max-length=10",
        "--no-shuffle",
        "--batch-size=1",
        "--epochs=1",
    )
    log = json_lines((result["folder"] / "training_log.jsonl").read_text())
    assert [line["tokens"] for line in log] == [10, 10, 10, 10, 6]
    assert "5 texts, with 33 tokens" in result["notes"]


def test_a_corpus_may_come_through_a_pipe(files):
    corpus = files("a.txt", passages(100))
    saved = (
        train("pretrain", corpus, "--max-steps=3")["folder"] / "model.safetensors"
    ).read_bytes()
    piped = corpus.parent / "piped"
    flags = ("-m", TINY, "--train", "-", "--max-steps=3", "-o", piped)
    mpnet("train", "pretrain", *flags, stdin=corpus.read_bytes())
    assert (piped / "model.safetensors").read_bytes() == saved
    assert sorted(path.name for path in corpus.parent.iterdir()) == ["a.txt", "out", "piped"]


@pytest.mark.usefixtures("unsanitized")
def test_memory_does_not_grow_with_the_corpus(tmp_path):
    def peak_kilobytes(copies):
        (tmp_path / "a.txt").write_text(f"{PROSE}\n" * copies)
        flags = ["-m", TINY, "--train", tmp_path / "a.txt", "-o", tmp_path / str(copies)]
        command = [BINARY, "train", "pretrain", *flags, "--max-steps=99999"]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
            process.stderr.readline()
            status = Path(f"/proc/{process.pid}/status").read_text()
            process.kill()
        return int(status.split("VmHWM:")[1].split()[0])

    assert peak_kilobytes(300_000) < peak_kilobytes(300) + 10_000  # Of 55 MB.


@pytest.mark.parametrize(
    ("layers", "kept"), [(None, [0, 3, 4]), ("4", [0, 1, 3, 4]), ("1,2", [1, 2])]
)
def test_a_student_starts_as_its_teachers_layers(files, tmp_path, layers, kept):
    teacher = write_text_model(tmp_path / "teacher", SEQUENCE, layers=5, hidden_dropout_prob=0.2)
    flags = ["--max-steps=1", "--learning-rate=0", *(["--layers", layers] if layers else [])]
    student = train("distill", files("a.txt", passages(9)), *flags, model=teacher)["folder"]
    theirs, ours = (load_file(folder / "model.safetensors") for folder in (teacher, student))
    for name, tensor in ours.items():
        for new, old in enumerate(kept):
            name = name.replace(f".layer.{new}.", f".LAYER.{old}.")
        np.testing.assert_array_equal(tensor, theirs[name.replace("LAYER", "layer")])
    config = json.loads((student / "config.json").read_text())
    assert (config["num_hidden_layers"], config["hidden_dropout_prob"]) == (len(kept), 0.2)


@pytest.mark.parametrize("normalized", [True, False])
def test_a_narrow_student_learns_its_teachers_space(files, model, normalized):
    if not normalized:
        pooling(model, "mean")
    flags = ("--config", files("c.json", NARROW), "--learning-rate=1e-2", "--epochs=10")
    result = train("distill", files("a.txt", passages(1500)), *flags, model=model)
    unseen = passages(50, seed=1)
    for prompt in ([], ["--prompt-name=query"]):
        theirs, ours = (embed(folder, unseen, *prompt) for folder in (model, result["folder"]))
        assert ours.shape == (50, WIDTH)
        assert cosines(ours - theirs.mean(0), theirs - theirs.mean(0)).mean() > 0.8
        assert np.linalg.norm(ours) == pytest.approx(np.linalg.norm(theirs), rel=0.03)


def test_the_report_sets_the_student_beside_the_teacher(files, model):
    model.set("config_sentence_transformers.json", prompts={})
    pairs, texts = files("pairs.jsonl", labelled("pairs")), distinct_passages(1500)
    result = train("distill", files("a.txt", texts), "--eval", pairs, "--epochs=1", model=model)
    assert (result["texts"], result["held_out"]) == (15, True)
    vectors = (embed(folder, texts[99::100]) for folder in (model, result["folder"]))
    assert result["cosine"] == pytest.approx(cosines(*vectors).mean(), abs=1e-6)
    for side, folder in {"teacher": model, "student": result["folder"]}.items():
        scored = json.loads(mpnet("evaluate", "embed", "-m", folder, "-i", pairs, "--json").stdout)
        assert result[side]["spearman"] == scored["spearman"]
        assert result[side]["texts_per_second"] > 0
    assert result["student"]["parameters"] < result["teacher"]["parameters"]


def test_a_text_that_is_learnt_does_not_count_as_held_out(files, model):
    model.set("config_sentence_transformers.json", prompts={})
    texts = distinct_passages(600)
    texts[99], texts[199], texts[299] = texts[0], f" {texts[550].upper()}", texts[399]
    result = train("distill", files("a.txt", texts), "--max-steps=1", model=model)
    assert (result["texts"], result["held_out"]) == (3, True)
    vectors = (embed(folder, texts[399::100]) for folder in (model, result["folder"]))
    assert result["cosine"] == pytest.approx(cosines(*vectors).mean(), abs=1e-6)


def test_a_corpus_of_repeats_has_nothing_to_hold_out_whatever_the_prompts(files, model):
    model.set("config_sentence_transformers.json", prompts={"a": "topic", "b": "topic: "})
    corpus = files("a.txt", distinct_passages(1001) * 2)
    result = train("distill", corpus, "--max-steps=1", model=model)
    assert (result["texts"], result["held_out"]) == (500, False)


def test_a_student_may_be_another_model(files, tmp_path):
    corpus = files("a.txt", passages(50))
    small = train("pretrain", corpus, "--config", files("c.json", NARROW), "--max-steps=2")
    start = shutil.move(small["folder"], tmp_path / "start")
    result = train("distill", corpus, "--student", start, "--max-steps=2")
    assert embed(result["folder"], ["a"]).shape == (1, WIDTH)
    assert (result["texts"], result["held_out"]) == (50, False)


@pytest.mark.parametrize("labels", [1, 3])
def test_a_student_learns_a_classifier_of_pairs(files, tmp_path, labels):
    teacher = write_text_model(tmp_path / "teacher", SEQUENCE, labels=labels)
    pairs = [
        {"sentence1": a, "sentence2": b}
        for a, b in zip(passages(2000), passages(2000, 1), strict=True)
    ]
    result = train(
        "distill", files("a.jsonl", pairs), "--epochs=30", "--learning-rate=3e-3", model=teacher
    )
    theirs, ours = (
        on_records("classify", folder, pairs[99::100], "--pair", "--top-k=3")
        for folder in (teacher, result["folder"])
    )
    scores = [
        [{label["label"]: label["score"] for label in row["labels"]} for row in rows]
        for rows in (theirs, ours)
    ]
    errors = [abs(a[label] - b[label]) for a, b in zip(*scores, strict=True) for label in a]
    assert np.mean(errors) < 0.05
    rows = zip(pairs[99::100], theirs, ours, strict=True)
    same = np.mean([a["label"] == b["label"] for pair, a, b in rows if pairs.count(pair) == 1])
    assert result.get("agreement") == (same if labels > 1 else None)


def test_a_whole_copy_of_a_reranker_keeps_its_prompt(files, tmp_path):
    teacher = write_text_model(tmp_path / "teacher", SEQUENCE, labels=1)
    prompts = {"prompts": {"asked": "the sea "}, "default_prompt_name": "asked"}
    (teacher / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    pairs = files("a.jsonl", [{"query": a, "document": a[::-1]} for a in passages(50)])
    result = train(
        "distill", pairs, "--layers=2", "--learning-rate=0", "--max-steps=1", model=teacher
    )
    assert result["cosine"] == pytest.approx(1)
    assert json_lines((result["folder"] / "training_log.jsonl").read_text())[0]["loss"] < 1e-4


def test_a_student_that_has_learnt_nothing_is_not_called_alike(files, tmp_path):
    teacher = write_text_model(tmp_path / "teacher", SEQUENCE, labels=1)
    tensors = load_file(teacher / "model.safetensors") | {
        "classifier.out_proj.bias": np.float32([-8])
    }
    save_file(tensors, teacher / "model.safetensors")
    flags = ("--config", files("c.json", SMALL), "--learning-rate=0", "--max-steps=1")
    assert train("distill", files("a.txt", passages(90)), *flags, model=teacher)["cosine"] < 0.5


def test_a_new_student_lowercases_if_its_teacher_does(files, model):
    cased(model, lowercased_first=True)
    flags = ("--config", files("c.json", SMALL), "--max-steps=1")
    student = train("distill", files("a.txt", ["a"]), *flags, model=model)["folder"]
    np.testing.assert_array_equal(*embed(student, ["THE FERRY", "the ferry"]))


def test_the_eval_file_is_checked_first_and_read_by_its_own_names(files, tmp_path):
    teacher, corpus = (
        write_text_model(tmp_path / "teacher", SEQUENCE),
        files("a.jsonl", [{"body": "a"}]),
    )
    command = [
        "train",
        "distill",
        "-m",
        teacher,
        "--train",
        corpus,
        "--column=body",
        "-o",
        tmp_path / "out",
    ]
    assert_refused(
        [*command, "--eval", files("b.jsonl", [{"text": "a", "label": "other"}])], "other"
    )
    assert not (tmp_path / "out").exists()
    assert "accuracy" in mpnet(*command, "--eval", files("b.jsonl", labelled("single"))).stdout


def test_plain_texts_for_eval_are_told_what_it_takes(files, tmp_path):
    corpus = files("a.txt", passages(9))
    command = ["train", "distill", "-m", TINY, "--train", corpus, "-o", tmp_path / "out", "--eval"]
    assert_refused([*command, corpus], "--eval takes scored or matching pairs", "held out")
    one_bad = files("b.jsonl", [*labelled("pairs"), {"text": "a"}])
    error = mpnet(*command, one_bad, status=1).stderr
    assert "line 61" in error
    assert "--eval takes" not in error


def test_the_eval_files_labels_may_share_a_field(files, tmp_path):
    teacher = write_text_model(tmp_path / "teacher", SEQUENCE, **CLASSIFIERS["multi"])
    joined = files("b.jsonl", [{"text": "a", "label": "class 0|class 2"}])
    flags = ("--eval", joined, "--label-separator=|", "--max-steps=1")
    assert "micro_f1" in train("distill", files("a.txt", ["a"]), *flags, model=teacher)["student"]


def test_a_setfit_model_can_teach(files, tmp_path):
    teacher = write_setfit_body(tmp_path / "teacher")
    shutil.copytree(FIXTURES / "setfit/named", teacher, dirs_exist_ok=True)
    student = train("distill", files("a.txt", passages(50)), "--max-steps=2", model=teacher)
    theirs, ours = (
        {label["label"] for label in on_texts("classify", folder, ["a"], "--top-k=9")[0]["labels"]}
        for folder in (teacher, student["folder"])
    )
    assert ours == theirs


def test_the_report_is_a_table(files):
    corpus = files("a.txt", distinct_passages(200))
    flags = ("-m", TINY, "--train", corpus, "-o", corpus.parent / "out", "--max-steps=1")
    table = mpnet("train", "distill", *flags, "--eval", files("b.jsonl", labelled("pairs"))).stdout
    assert table.split()[:4] == ["teacher", "student", "ratio", "parameters"]
    for phrase in ("texts_per_second", "spearman", "cosine to the teacher", "2 held-out texts"):
        assert phrase in table


@pytest.mark.parametrize("task", ["pretrain", "distill"])
def test_a_killed_run_ends_with_the_same_bits(files, tmp_path, task):
    flags = ["-m", TINY, "--train", files("a.txt", passages(3000)), "--max-length=24"]
    command = ["train", task, *flags, "--max-steps=400", "--save-every=9", "-o"]
    mpnet(*command, tmp_path / "clean")
    log = tmp_path / "out/training_log.jsonl"
    for lines, number in ((0, signal.SIGKILL), (50, signal.SIGKILL), (150, signal.SIGINT)):
        process = subprocess.Popen([BINARY, *command, log.parent], stderr=subprocess.DEVNULL)
        while process.poll() is None and not (
            log.exists() and log.read_text().count("\n") >= lines
        ):
            pass
        process.send_signal(number)
        assert process.wait() == -number
    corpus = (tmp_path / "a.txt").read_text()
    (tmp_path / "a.txt").write_text(corpus.replace("ferry", "train", 1))
    assert_refused([*command, log.parent], "unfinished run whose train was another")
    (tmp_path / "a.txt").write_text(corpus)
    notes = mpnet(*command, log.parent).stderr
    assert "carrying on" in notes
    assert ("already done 2970 of 2970" in notes) == (task == "distill")
    assert {path.name for path in log.parent.iterdir()} == {
        path.name for path in (tmp_path / "clean").iterdir()
    }
    assert (log.parent / "model.safetensors").read_bytes() == (
        tmp_path / "clean/model.safetensors"
    ).read_bytes()


def test_a_teachers_pass_carries_on_from_its_last_whole_group(files, tmp_path):
    corpus = files("a.txt", passages(3000))
    clean = (
        train("distill", corpus, "--max-steps=90")["folder"] / "model.safetensors"
    ).read_bytes()
    train_badly = [
        "train",
        "distill",
        "-m",
        TINY,
        "--train",
        corpus,
        "-o",
        tmp_path / "out",
        "--overwrite",
    ]
    mpnet(*train_badly, "--learning-rate=1e30", "--warmup=0", status=1)
    [outputs] = tmp_path.glob("out/training.partial/teacher/*")
    outputs.write_bytes(outputs.read_bytes()[: 1500 * WIDTH * 4] + b"torn")
    result = train("distill", corpus, "--max-steps=90")
    assert "already done 1024 of" in result["notes"]
    assert (result["folder"] / "model.safetensors").read_bytes() == clean


@pytest.mark.parametrize(
    ("task", "lines", "config", "flags", "phrase"),
    [
        ("pretrain", [], SMALL, [], "no records"),
        ("pretrain", ["<mask>", "\x07"], SMALL, [], "corpus is empty"),
        ("distill", [], None, [], "no records"),
        ("pretrain", ["a"], SMALL | {"vocab_size": 100}, [], "tokenizer has 175"),
        ("pretrain", ["a"], SMALL | {"vocab_size": 30527}, [], "tokenizer has 175"),
        ("distill", ["a"], SMALL | {"vocab_size": 999}, [], "tokenizer has 175"),
        ("pretrain", ["a"], SMALL, ["--max-length=2"], "no room"),
        ("pretrain", ["a"], SMALL, ["--freeze-encoder"], "cannot be frozen"),
        ("pretrain", ["a"], None, ["--layers=1"], "for distill"),
        ("pretrain", ["a"], None, ["--overflow=error"], "no --overflow error"),
        ("pretrain", ["a"], None, ["--stride=2"], "--stride is for tag and answer"),
        ("pretrain", ["a"], None, ["--second-column=b"], "not for pretrain"),
        ("distill", ["a"], None, ["--negative-column=b"], "--negative-column is for embed"),
        ("distill", ["a"], None, ["--label-column=b"], "are for --eval"),
        ("distill", ["a"], None, ["--layers=3"], "teacher has only 2"),
        ("distill", ["a"], None, ["--layers=0,2"], "no layer 2"),
        ("distill", ["a"], None, ["--layers=1,0"], "rising order"),
        ("distill", ["a"], SMALL, ["--layers=1"], "only one of"),
        ("distill", ["a"], SMALL | {"max_position_embeddings": 66}, [], "positions for only 64"),
        ("distill", ["a", PROSE], None, ["--max-length=9", "--overflow=error"], "line 2"),
    ],
)
def test_refusals_come_before_anything_is_written(
    files, tmp_path, task, lines, config, flags, phrase
):
    flags = [*flags, *(["--config", files("c.json", config)] if config else [])]
    command = ["train", task, "-m", TINY, "--train", files("a.txt", lines), "-o", tmp_path / "out"]
    assert_refused([*command, *flags], phrase)
    assert {path.name for path in tmp_path.iterdir()} <= {"a.txt", "c.json"}


def test_teachers_and_students_that_cannot_be_paired(files, tmp_path):
    command = ["train", "distill", "--train", files("a.txt", ["a"]), "-o", tmp_path / "out", "-m"]
    assert_refused(
        [*command, write_text_model(tmp_path / "tagger", TOKEN, labels=TAGS)], "cannot teach"
    )
    classifier = write_text_model(tmp_path / "classifier", SEQUENCE)
    config = files("c.json", SMALL | {"num_labels": 5})
    assert_refused([*command, classifier, "--config", config], "5 labels", "teacher has 3")
