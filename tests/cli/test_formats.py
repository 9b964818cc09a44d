"""Each format of weights, whole and damaged, and `convert`."""

import json
import os
import pickle
import random
import shutil
import zipfile

import numpy as np
import pytest
from call_model import call_model
from checkpoints import FIXTURES, VARIANTS
from command import assert_refused, embed, json_lines, mpnet, on_texts
from heads import KINDS, MLM, PADDLE_TEXTS, RIGHT, paddle_inputs, write_model, write_text_model
from mock_hub import COMMIT, Hub
from safetensors.numpy import load_file, save_file

from mpnet import Error

PADDLE = FIXTURES / "paddle"


def with_torch_file(folder, name):
    write_model(folder, MLM, "gelu_new")
    (folder / "model.safetensors").unlink()
    return shutil.copy(FIXTURES / "torch" / name, folder / "pytorch_model.bin")


def with_paddle_file(folder, name="Model/model_state.pdparams"):
    shutil.copytree(PADDLE / "Model", folder)
    return shutil.copy(PADDLE / name, folder / "model_state.pdparams")


def logits(folder):
    return call_model(MLM, folder, **RIGHT)["logits"]


def states(folder):
    return call_model("Model", folder, **RIGHT)["last_hidden_state"]


def shard(folder):
    tensors = load_file(folder / "model.safetensors")
    places = {name: f"part-{i % 3}.safetensors" for i, name in enumerate(tensors)}
    for part in set(places.values()):
        save_file({k: v for k, v in tensors.items() if places[k] == part}, folder / part)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    (folder / "model.safetensors").unlink()
    return folder


@pytest.mark.parametrize(
    ("name", "tolerance"), [("zip.bin", 0), ("early.bin", 0), ("bf16.bin", 0.1)]
)
def test_what_torch_saved(tmp_path, name, tolerance):
    with_torch_file(tmp_path / "torch", name)
    expected = logits(write_model(tmp_path / "source", MLM, "gelu_new"))
    np.testing.assert_allclose(logits(tmp_path / "torch"), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("name", ["protocol_2", "protocol_3", "wrapped"])
def test_what_paddle_saved(tmp_path, name):
    with_paddle_file(tmp_path / "model", f"{name}.pdparams")
    np.testing.assert_array_equal(states(tmp_path / "model"), states(PADDLE / "Model"))


@pytest.mark.parametrize("protocol", [2, 3, 4])
def test_paddle_matrices_in_fortran_order(tmp_path, protocol):
    path = with_paddle_file(tmp_path / "model")
    arrays = {
        k: np.asfortranarray(v) for k, v in pickle.loads(path.read_bytes()).items() if "@" not in k
    }
    path.write_bytes(pickle.dumps(arrays, protocol))
    np.testing.assert_array_equal(states(tmp_path / "model"), states(PADDLE / "Model"))


def test_a_tokenizer_that_paddle_saved_splits_at_symbols(tmp_path):
    mpnet("convert", PADDLE / "Model", "-o", tmp_path)
    for folder in (PADDLE / "Model", tmp_path):
        ids = [row["ids"] for row in on_texts("tokenize", folder, PADDLE_TEXTS)]
        assert ids == json.loads((PADDLE / "ids.json").read_text())


def test_shards(tmp_path):
    folder = write_model(tmp_path, MLM)
    expected = logits(folder)
    np.testing.assert_array_equal(logits(shard(folder)), expected)

    shutil.copy(folder / "part-0.safetensors", folder / "part-1.safetensors")
    assert_refused(["inspect", folder], "another shard")
    (folder / "part-1.safetensors").unlink()
    assert_refused(["inspect", folder], "has no part-1.safetensors")
    (folder / "model.safetensors.index.json").write_text('{"weight_map": {"a": "../secret"}}')
    assert_refused(["inspect", folder], "outside its folder")


class Runs:
    def __init__(self, function, *arguments):
        self.call = (function, arguments)

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize("protocol", [2, 4])
@pytest.mark.parametrize("form", ["paddle", "zip", "early"])
def test_a_pickle_is_never_run(tmp_path, form, protocol):
    folder, marker = tmp_path / "model", tmp_path / "ran"
    path = with_paddle_file(folder) if form == "paddle" else with_torch_file(folder, "zip.bin")
    for call, phrase in [
        (Runs(os.mkdir, str(marker)), "posix.mkdir"),
        (Runs(eval, f"open({str(marker)!r}, 'w')"), "nothing was run"),
    ]:
        path.write_bytes(content := pickle.dumps({"weight": call}, protocol))
        if form == "zip":
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr("archive/data.pkl", content)
        assert_refused(["inspect", folder], path.name, phrase)
    assert not marker.exists()


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        (b"", "cut off"),
        (b"<html>", "not a pickle"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        (b"\x80\x04\x8e" + (2**62).to_bytes(8, "little"), "cut off"),
        (b"\x80\x02(i__main__\nThing\n.", "operation 0x69"),
        (b"\x80\x02h\x05.", "damaged"),
        (pickle.dumps([1, 2]), "state dict"),
        pytest.param(
            b"\x80\x02" + b"]" * 10**5 + b"a" * (10**5 - 1) + b".", "state dict", id="deep"
        ),
        pytest.param(b"\x80\x02" + b"N" * 3_000_000, "more than 2000000", id="long"),
    ],
)
def test_bad_pickles(tmp_path, content, phrase):
    with_paddle_file(tmp_path / "model").write_bytes(content)
    assert_refused(["inspect", tmp_path / "model"], "model_state.pdparams", phrase)


@pytest.mark.parametrize(
    "name", ["zip.bin", "early.bin", "protocol_2.pdparams", "protocol_3.pdparams"]
)
def test_damage_never_crashes(tmp_path, name):
    folder = tmp_path / "model"
    path = (with_torch_file if name.endswith("bin") else with_paddle_file)(folder, name)
    whole = path.read_bytes()
    chooser = random.Random(0)
    for _ in range(20):
        path.write_bytes(whole[: chooser.randrange(len(whole))])
        assert_refused(["inspect", folder], path.name)
    for _ in range(100):
        damaged = bytearray(whole)
        damaged[chooser.randrange(3000)] = chooser.choice([0, 1, 0x7F, 0xFF])
        path.write_bytes(damaged)
        assert mpnet("inspect", folder, status=None).returncode in (0, 1)


def test_a_changed_byte_in_a_zipped_tensor_is_found(tmp_path):
    path = with_torch_file(tmp_path, "zip.bin")
    with zipfile.ZipFile(path) as archive:
        tensor = archive.read("zip/data/0")
    path.write_bytes(path.read_bytes().replace(tensor, bytes([tensor[0] ^ 1]) + tensor[1:]))
    assert_refused(["inspect", tmp_path], "data/0 is damaged")


@pytest.mark.parametrize("name", ["zip.bin", "early.bin"])
def test_converting_from_torch_keeps_the_bits(tmp_path, name):
    with_torch_file(tmp_path / "torch", name)
    mpnet("convert", tmp_path / "torch", "-o", tmp_path / "out")
    assert sorted(os.listdir(tmp_path / "out")) == ["config.json", "model.safetensors"]
    source = write_model(tmp_path / "source", MLM, "gelu_new")
    np.testing.assert_equal(
        *(load_file(f / "model.safetensors") for f in (tmp_path / "out", source))
    )


@pytest.mark.parametrize("kind", KINDS)
def test_converting_from_paddle_keeps_the_results(tmp_path, kind):
    mpnet("convert", PADDLE / kind, "-o", tmp_path / "out")
    np.testing.assert_equal(
        *(call_model(kind, f, **paddle_inputs(kind)) for f in (tmp_path / "out", PADDLE / kind))
    )
    theirs = load_file(write_model(tmp_path / "theirs", kind, "gelu_new") / "model.safetensors")
    assert load_file(tmp_path / "out/model.safetensors").keys() == theirs.keys()


@pytest.mark.parametrize(("name", "phrase"), [("relu", "gelu"), ("other_padding", "pad_token_id")])
def test_what_transformers_would_get_wrong_is_not_converted(tmp_path, name, phrase):
    assert_refused(["convert", PADDLE / name, "-o", tmp_path / "out"], phrase)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    "name",
    [
        "as_saved",
        "encoder_in_a_subfolder",
        "dense_projected_residual",
        "dropout",
        "vocab_txt",
        "bfloat16",
    ],
)
def test_converting_keeps_the_modules_and_the_tokenizer(model, tmp_path, name):
    VARIANTS[name](model)
    out = tmp_path / "new/out"
    mpnet("convert", model, "-o", f"{out}/")
    np.testing.assert_array_equal(embed(out, ["The ferry"]), embed(model, ["The ferry"]))
    before, after = ({p.relative_to(f) for p in f.rglob("*")} for f in (model.folder, out))
    assert after == before


def test_converting_fills_an_empty_folder_in_place(model, tmp_path):
    (tmp_path / "out").mkdir(mode=0o700)
    before = (tmp_path / "out").stat()
    mpnet("convert", model, "-o", ".", cwd=tmp_path / "out")
    assert (tmp_path / "out").stat()[:2] == before[:2]
    assert sorted(os.listdir(tmp_path / "out")) == sorted(os.listdir(model))


def test_converting_keeps_a_cross_encoders_files(model, tmp_path):
    model.set("config_sentence_transformers.json", model_type="CrossEncoder")
    mpnet("convert", model, "-o", tmp_path / "out")
    assert sorted(os.listdir(tmp_path / "out")) == sorted(os.listdir(model))


def test_converting_overwrites_nothing(model):
    assert_refused(["convert", model, "-o", model], "not an empty folder")
    assert_refused(["convert", model, "-o", model.folder / "config.json"], "not an empty folder")


def test_saving_reports_a_folder_that_cannot_be_made(model):
    with pytest.raises(Error, match="cannot make the folder"):
        call_model("Model", model, save=model.folder / "config.json/out")


@pytest.mark.parametrize("form", ["torch", "shards"])
def test_mpnet_base_from_a_hub(tmp_path, form):
    folder = write_text_model(tmp_path / "model", MLM)
    if form == "torch":
        with_torch_file(folder, "zip.bin")
    else:
        shard(folder)
    with Hub("microsoft/mpnet-base").running() as hub:
        hub.commits[COMMIT] = {file.name: file.read_bytes() for file in folder.iterdir()}
        env = {"HF_ENDPOINT": hub.url, "HF_HUB_CACHE": tmp_path / "cache"}
        mpnet("download", "mpnet-base", env=env)
        hub.seen.clear()
        [summary] = json_lines(mpnet("inspect", "mpnet-base", "--json", env=env).stdout)
        if form == "shards":
            assert (
                mpnet("fill-mask", "-m", "mpnet-base", "the <mask>", env=env).stdout
                == mpnet("fill-mask", "-m", folder, "the <mask>").stdout
            )
        assert hub.seen == []
    assert summary["class"] == "MPNetForMaskedLM"
    assert "models--microsoft--mpnet-base" in summary["weights"]
