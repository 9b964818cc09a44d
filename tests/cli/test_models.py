"""The base model and the five heads, against transformers and PaddleNLP."""

import json

import numpy as np
import pytest
from call_model import call_model
from checkpoints import FIXTURES, TINY
from heads import (
    ANSWER,
    CASES,
    CHOICE,
    CHOICES,
    INPUTS,
    KINDS,
    MLM,
    PADDLE_CASES,
    RIGHT,
    SEQUENCE,
    TOKEN,
    WHOLE,
    padded,
    paddle_inputs,
    write_model,
)
from safetensors.numpy import load_file, save_file

from mpnet import Error

LOWEST = np.finfo(np.float32).min


def expected_outputs(path, case):
    with np.load(path) as file:
        return {key.split("/")[1]: file[key] for key in file if key.startswith(f"{case}/")}


def assert_outputs(ours, expected, inputs):
    """Masked positions have our own values, where the references have arbitrary ones."""
    mask = inputs["attention_mask"]
    real = (mask.any(1) if mask.ndim > inputs["input_ids"].ndim else mask).astype(bool)
    assert expected
    for name, values in expected.items():
        if name == "pooler_output" and not real[:, 0].all():
            continue
        if name == "attentions":
            values = np.where(real[:, None, :, None], values, 0)
        elif name in ("start_logits", "end_logits"):
            values = np.where(real, values, LOWEST)
        elif values.ndim > 2:
            values = np.where(real[..., None], values, 0)
        assert ours[name].shape == values.shape, name
        np.testing.assert_allclose(ours[name], values, rtol=0, atol=1e-4, err_msg=name)


@pytest.mark.parametrize("name", CASES)
def test_outputs_are_those_of_transformers(tmp_path, name):
    case = CASES[name]
    ours = call_model(case.kind, case.write(tmp_path), **case.inputs)
    assert_outputs(ours, expected_outputs(FIXTURES / "models_expected.npz", name), case.inputs)
    assert ("attentions" in ours) == ("output_attentions" in case.inputs)


@pytest.mark.parametrize("name", PADDLE_CASES)
def test_outputs_are_those_of_paddlenlp(name):
    kind, _ = PADDLE_CASES[name]
    inputs = paddle_inputs(kind)
    expected = expected_outputs(FIXTURES / "paddle/expected.npz", name)
    assert_outputs(call_model(kind, FIXTURES / "paddle" / name, **inputs), expected, inputs)


def test_without_a_mask_the_pad_ids_are_masked(tmp_path):
    ours = call_model("Model", write_model(tmp_path, "Model"), input_ids=RIGHT["input_ids"])
    assert_outputs(ours, expected_outputs(FIXTURES / "models_expected.npz", "Model_gelu"), RIGHT)


def test_a_masked_position_takes_no_part_in_a_loss(tmp_path):
    inputs = INPUTS[TOKEN]
    everywhere = inputs | {"labels": np.where(inputs["attention_mask"], inputs["labels"], 1)}
    model = write_model(tmp_path, TOKEN)
    assert (
        call_model(TOKEN, model, **everywhere)["loss"] == call_model(TOKEN, model, **inputs)["loss"]
    )


def test_a_missing_pooler_gives_no_pooled_output(tmp_path):
    assert list(call_model("Model", write_model(tmp_path, MLM), **RIGHT)) == ["last_hidden_state"]


@pytest.mark.parametrize(
    "name", [*(f"{kind}_{x}" for kind in KINDS for x in ("relu", "xlm_roberta")), "untied"]
)
def test_saving_keeps_the_bits_and_the_names(tmp_path, name):
    case = CASES[name]
    source = case.write(tmp_path / "source")
    tensors = load_file(source / "model.safetensors")
    tensors = {k: v.astype(np.float16) if "layer.0" in k else v for k, v in tensors.items()}
    save_file(tensors, source / "model.safetensors")
    call_model(case.kind, source, compute_type="int8", save=tmp_path / "saved")

    saved = load_file(tmp_path / "saved/model.safetensors")
    assert {k: (v.shape, v.tobytes()) for k, v in saved.items()} == {
        k: (v.shape, v.tobytes()) for k, v in tensors.items()
    }
    before, after = (
        json.loads((folder / "config.json").read_text()) for folder in (source, tmp_path / "saved")
    )
    assert before.items() <= after.items()


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_model_is_initialised_as_transformers_does_it(tmp_path, kind):
    source = write_model(tmp_path / "source", kind, "relu", initializer_range=0.05)
    call_model(kind, source / "config.json", seed=3, save=tmp_path / "new")
    tensors = load_file(tmp_path / "new/model.safetensors")
    assert {k: v.shape for k, v in tensors.items()} == {
        k: v.shape for k, v in load_file(source / "model.safetensors").items()
    }
    for name, tensor in tensors.items():
        if tensor.ndim == 1:
            assert set(tensor) == {name.endswith("weight")}, name
        elif tensor.size > 1000:
            assert (tensor.mean(), tensor.std()) == pytest.approx((0, 0.05), abs=0.004), name
            assert tensor[1].any() != name.endswith("embeddings.weight")
    assert len({v.tobytes() for v in tensors.values() if v.ndim == 2}) == sum(
        v.ndim == 2 for v in tensors.values()
    )


def test_saving_never_writes_through_a_link(tmp_path):
    source = write_model(tmp_path / "blobs", MLM)
    before = {file: file.read_bytes() for file in source.iterdir()}
    (tmp_path / "snapshot").mkdir()
    for file in before:
        (tmp_path / "snapshot" / file.name).symlink_to(file)
    call_model(MLM, tmp_path / "snapshot", save=tmp_path / "snapshot")
    with pytest.raises(Error, match="would destroy the head"):
        call_model("Model", source, save=source)
    assert {file: file.read_bytes() for file in before} == before


def changed(inputs, name, index, value):
    array = inputs[name].copy()
    array[index] = value
    return inputs | {name: array}


@pytest.mark.parametrize(
    ("kind", "inputs", "message"),
    [
        (
            "Model",
            changed(RIGHT, "input_ids", (1, 2), 40),
            r"input_ids\[1, 2\] is 40.*vocabulary of 40",
        ),
        ("Model", changed(RIGHT, "input_ids", (0, 0), -1), "is -1.*vocabulary"),
        ("Model", changed(RIGHT, "attention_mask", (0, 3), 2), "attention_mask.*0 and 1"),
        ("Model", changed(RIGHT, "attention_mask", 2, 0), r"input_ids\[2\] has no token"),
        ("Model", RIGHT | {"position_ids": np.full((3, 11), 514)}, "is 514.*table of 514"),
        ("Model", padded(np.ones((1, 513), int)), "more than the 512 tokens"),
        ("Model", {"input_ids": np.arange(5)}, "batch × length"),
        ("Model", RIGHT | {"attention_mask": np.ones((3, 10), int)}, r"\[3, 10\].*\[3, 11\]"),
        ("Model", RIGHT | {"attention_mask": np.ones((3, 11, 2), int)}, r"\[3, 11, 11\]"),
        ("Model", RIGHT | {"position_ids": np.ones((2, 11), int)}, "position_ids has shape"),
        (MLM, changed(INPUTS[MLM], "labels", (0, 0), 40), "label is 40.*0 to 39"),
        (TOKEN, changed(INPUTS[TOKEN], "labels", (0, 0), -1), "label is -1"),
        (TOKEN, RIGHT | {"labels": np.zeros(3, int)}, "labels has shape"),
        (SEQUENCE, RIGHT | {"labels": np.array([0, 3, 0])}, "label is 3.*0 to 2"),
        (SEQUENCE, RIGHT | {"labels": np.zeros(3)}, "labels has shape"),
        (SEQUENCE, RIGHT | {"labels": np.full((3, 3), 2.0)}, "from 0 to 1"),
        (CHOICE, RIGHT, "batch × choices × length"),
        (CHOICE, CHOICES | {"attention_mask": RIGHT["attention_mask"]}, "attention_mask has shape"),
        (CHOICE, CHOICES | {"labels": np.array([0, 3])}, "label is 3"),
        (
            ANSWER,
            WHOLE | {"start_positions": np.zeros(2, int), "end_positions": np.zeros(3, int)},
            "start_positions",
        ),
    ],
)
def test_bad_inputs(tmp_path, kind, inputs, message):
    with pytest.raises(Error, match=message):
        call_model(kind, write_model(tmp_path, kind), **inputs)


@pytest.mark.parametrize("wanted", KINDS[1:])
def test_a_head_serves_only_its_own_task(tmp_path, wanted):
    with pytest.raises(Error, match=f"no head for MPNet{wanted}.*bare encoder"):
        call_model(wanted, TINY)
    for kind in set(KINDS[1:]) - {wanted}:
        for folder in (write_model(tmp_path / kind, kind, labels=1), FIXTURES / "paddle" / kind):
            with pytest.raises(Error, match=f"its head is that of MPNet{kind}"):
                call_model(wanted, folder)


def test_a_head_that_is_only_declared_is_missing(tmp_path):
    with pytest.raises(Error, match="bare encoder"):
        call_model(MLM, write_model(tmp_path, "Model", architectures=["MPNetForMaskedLM"]))
