"""The Trainer's forms of data, its callbacks and its errors."""

import json
import os
import signal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from checkpoints import TINY
from command import mpnet as command
from heads import labelled

import mpnet

RECORDS = labelled("single")


def trainer(folder, data=RECORDS, **options):
    return mpnet.Trainer("classify", data, folder, **{"model": TINY, "epochs": 2} | options)


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def test_every_form_of_data_gives_the_commands_model(tmp_path):
    path = tmp_path / "train.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in RECORDS))
    command("train", "classify", "-m", TINY, "--train", path, "--epochs", "2", "-o", tmp_path / "a")
    columns = {name: np.array([r[name] for r in RECORDS]) for name in RECORDS[0]}
    frame = pd.DataFrame(columns).assign(unused=np.nan, day=pd.Timestamp(0))
    frame["vector"] = [np.full(2, np.nan, np.float32)] * len(frame)
    for data in (path, str(path), RECORDS, iter(RECORDS), columns, frame, pa.table(columns)):
        trainer(tmp_path / "b", data, overwrite=True).train(progress=False)
        assert weights(tmp_path / "b") == weights(tmp_path / "a")


def test_distilling_from_memory_gives_the_commands_student(tmp_path):
    texts, pairs = [record["text"] for record in RECORDS], labelled("pairs")
    (path := tmp_path / "texts.txt").write_text("\n".join(texts))
    command("train", "distill", "-m", TINY, "--train", path, "--epochs=1", "-o", tmp_path / "a")
    options = {"model": TINY, "epochs": 1, "eval": pairs, "overwrite": True}
    for data, layers in ((texts, 1), (RECORDS, [1]), (path, None)):
        kept = mpnet.Trainer("distill", data, tmp_path / "b", layers=layers, **options).train()
        assert weights(tmp_path / "b") == weights(tmp_path / "a")
    comparison = kept["comparison"]
    assert comparison["student"]["metrics"] == kept["metrics"] != comparison["teacher"]["metrics"]
    assert 0 < comparison["cosine"] < 1
    with pytest.raises(TypeError, match="layers"):
        mpnet.Trainer("distill", texts, tmp_path / "c", model=TINY, layers=[-1])


def test_callbacks_see_each_step_and_each_evaluation(tmp_path, capsys):
    steps, models = [], []
    kept = trainer(tmp_path, eval=RECORDS).train(on_step=steps.append, on_evaluation=models.append)
    assert [(s["step"], s["epoch"]) for s in steps] == [(i + 1, i // 4 + 1) for i in range(8)]
    assert [model["step"] for model in models] == [4, 8]
    assert kept in models
    assert list(kept["metrics"]) == ["accuracy", "macro_f1"]
    assert "8/8 steps, 0:00 left, epoch 2/2, loss" in capsys.readouterr().err


@pytest.mark.parametrize("stop", [lambda: 1 / 0, lambda: os.kill(os.getpid(), signal.SIGINT)])
def test_an_exception_saves_the_state_for_another_trainer(tmp_path, stop):
    first, steps = trainer(tmp_path / "a"), []
    with pytest.raises((ZeroDivisionError, KeyboardInterrupt)):
        first.train(on_step=lambda step: step["step"] == 3 and stop())
    with pytest.raises(mpnet.InputError, match="make another"):
        first.train()
    trainer(tmp_path / "a").train(on_step=lambda step: steps.append(step["step"]))
    trainer(tmp_path / "b").train()
    assert steps == [4, 5, 6, 7, 8]
    assert weights(tmp_path / "a") == weights(tmp_path / "b")


def test_a_config_object_gives_the_shape(tmp_path):
    config = mpnet.MPNetConfig(vocab_size=200, hidden_size=12, intermediate_size=8)
    mpnet.Trainer("mlm", ["the ferry leaves"], tmp_path, model=TINY, config=config).train()
    assert mpnet.MPNetForMaskedLM.from_pretrained(tmp_path).config.hidden_size == 12


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"data": [*RECORDS, {"text": np.nan, "label": 1}]}, mpnet.ItemError, "index 60.*null"),
        ({"eval": [{"text": "a"}]}, mpnet.ItemError, "eval example at index 0"),
        ({"eval": [{"text": "a", "label": 7}]}, mpnet.ItemError, "eval example at index 0.*'7'"),
        ({"data": {"text": ["a"], "label": []}}, mpnet.InputError, "differ in length"),
        ({"data": []}, mpnet.InputError, "train has no examples"),
        ({"learning_rate": "high"}, TypeError, "learning_rate"),
        ({"batch_size": 0}, mpnet.InputError, "batch_size"),
        ({"epoch": 1}, TypeError, "'epoch'"),
        ({"learning_rate": 1e25}, mpnet.NumericError, "not finite"),
    ],
)
def test_errors(tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        trainer(tmp_path, **options).train()
    assert not (tmp_path / "config.json").exists()
