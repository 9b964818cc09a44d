"""Training's arithmetic: against PyTorch's, and against itself."""

import numpy as np
import pytest
from checkpoints import FIXTURES
from lessons import DROPOUT, LESSONS, OPTIONS
from safetensors.numpy import load_file, save_file

import mpnet

EXPECTED = np.load(FIXTURES / "training_expected.npz")
each_lesson = pytest.mark.parametrize("name", LESSONS)


def run(name, model, output, **options):
    """Each step's loss, and the first step's gradients."""
    lesson = LESSONS[name]
    options = OPTIONS | lesson.options | {"model": model, "overwrite": True} | options
    trainer = mpnet.Trainer(lesson.task, lesson.records, output, **options)
    losses, gradients = [], {}

    def on_step(step):
        losses.append(step["loss"])
        if step["step"] == 1:
            gradients.update(trainer.gradients())

    trainer.train(on_step=on_step, progress=False)
    return losses, gradients


def assert_gradients_match(name, gradients, share):
    """Each element, within a share of its tensor's largest. The floor is for tensors such as the
    keys' bias, whose gradient is truly zero."""
    prefix = f"{name}/gradient/"
    expected = {key.removeprefix(prefix): EXPECTED[key] for key in EXPECTED if prefix in key}
    assert gradients.keys() == expected.keys()
    floor = share / 100 * max(np.abs(wanted).max() for wanted in expected.values())
    for tensor, wanted in expected.items():
        error = np.abs(gradients[tensor].reshape(wanted.shape) - wanted).max()
        assert error <= max(share * np.abs(wanted).max(), floor), tensor


# With less memory a batch goes in parts, and with none each layer is computed twice.
@pytest.mark.parametrize("megabytes", [512, 0.1, 0])
@each_lesson
def test_gradients_and_ten_steps_are_pytorchs(tmp_path, name, megabytes):
    model = LESSONS[name].write(tmp_path / "model")
    losses, gradients = run(name, model, tmp_path / "out", activation_memory=megabytes)
    assert_gradients_match(name, gradients, 1e-4)
    np.testing.assert_allclose(losses, EXPECTED[f"{name}/losses"], rtol=1e-4)


@each_lesson
def test_int16_gradients_are_close(tmp_path, name):
    model = LESSONS[name].write(tmp_path / "model")
    _, gradients = run(name, model, tmp_path / "out", compute_type="int16", max_steps=1)
    assert_gradients_match(name, gradients, 5e-3)


@pytest.mark.parametrize("megabytes", [512, 0])
@pytest.mark.parametrize("name", ["classify", "tag", "choose", "embed_pairs"])
def test_gradients_under_dropout_are_the_finite_differences(tmp_path, name, megabytes):
    model = LESSONS[name].write(tmp_path / "model")
    weights = {k: v.copy() for k, v in load_file(model / "model.safetensors").items()}

    def first_step(moved, dropout=0.3):
        save_file(weights | moved, model / "model.safetensors")
        options = {"dropout": dropout, "max_steps": 1, "activation_memory": megabytes}
        [loss], gradients = run(name, model, tmp_path / "out", **options)
        return loss, gradients

    loss, gradients = first_step({})
    assert loss != pytest.approx(first_step({}, dropout=0)[0], rel=1e-3)
    for part in ("embeddings.", "attention_bias", "attn.q", "attn.k.w", "attn.v", "output.", ""):
        group = {k: g.reshape(weights[k].shape) for k, g in gradients.items() if part in k}
        slope = np.sqrt(sum((g**2).sum() for g in group.values()))
        up, down = (
            first_step({k: weights[k] + step * g / slope for k, g in group.items()})[0]
            for step in (0.01, -0.01)
        )
        assert (up - down) / 0.02 == pytest.approx(slope, rel=5e-3), part


@pytest.mark.parametrize("name", DROPOUT["lessons"])
def test_dropout_disturbs_the_loss_as_pytorchs_does(tmp_path, name):
    lesson, losses = LESSONS[name], []
    options = OPTIONS | {"learning_rate": 0, "head_learning_rate": 0, "threads": 1}
    options |= {"dropout": DROPOUT["rate"], "max_steps": DROPOUT["draws"]}
    records, model = lesson.records[: OPTIONS["batch_size"]], lesson.write(tmp_path / "model")
    trainer = mpnet.Trainer(lesson.task, records, tmp_path / "out", model=model, **options)
    trainer.train(on_step=lambda step: losses.append(step["loss"]), progress=False)
    mean, deviation = EXPECTED[f"{name}/dropout"]
    assert np.mean(losses) == pytest.approx(mean, abs=4 * deviation * np.sqrt(2 / len(losses)))
    assert np.std(losses) == pytest.approx(deviation, rel=0.1)


@each_lesson
def test_the_seed_alone_decides_the_bits(tmp_path, name):
    model = LESSONS[name].write(tmp_path / "model")

    def weights(**options):
        usual = {"dropout": None, "shuffle": True, "compute_type": None, "activation_memory": 0.3}
        run(name, model, tmp_path / "out", **usual, **options)
        return (tmp_path / "out/model.safetensors").read_bytes()

    assert weights(threads=1) == weights(threads=2) == weights(threads=5) != weights(seed=1)
