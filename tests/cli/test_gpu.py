"""The whole product on a stand-in for the GPU, or with MPNET_TEST_GPU on a real one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from checkpoints import POOLING_FLAGS, TINY, WIDTH, dense, pooling, text_of_length
from command import BINARY, assert_refused, embed, mpnet, on_records, on_texts
from heads import (
    ANSWER,
    CASES,
    CHOICE,
    MASKED,
    MLM,
    PAIRS,
    SEQUENCE,
    TAGS,
    TEXTS,
    TOKEN,
    write_text_model,
)
from serving import Server

import mpnet as package
from public_data import ROOT, cosines

STAND_IN = Path(BINARY).with_name("libmpnet_stand_in_gpu.so")
REAL = "MPNET_TEST_GPU" in os.environ
CUDA = ("--device", "cuda")
EXACT = (*CUDA, "--compute-type", "float32")
LENGTHS = [text_of_length(n) for n in (3, 15, 16, 17, 63, 64, 65, 129)]
only_on_the_stand_in = pytest.mark.skipif(REAL, reason="it needs a GPU that misbehaves")


@pytest.fixture(autouse=True)
def module(monkeypatch):
    if not STAND_IN.exists():
        (pytest.fail if REAL else pytest.skip)(
            "the build has no CUDA module, for want of the toolkit"
        )
    if not REAL:
        monkeypatch.setenv("MPNET_CUDA_MODULE", str(STAND_IN))


def python(code):
    env = os.environ | {"PYTHONPATH": str(ROOT / "build/python")}
    result = subprocess.run(
        [sys.executable, "-c", code, TINY], env=env, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize(
    ("kind", "least"), [("float32", 0.9999999), ("auto", 0.9999), ("bfloat16", 0.999)]
)
def test_vectors_are_the_cpus(kind, least):
    wanted = embed(TINY, LENGTHS, "--compute-type", "float32")
    assert cosines(embed(TINY, LENGTHS, *CUDA, "--compute-type", kind), wanted).min() >= least


def test_auto_is_float16():
    found = json.loads(mpnet("inspect", TINY, "--json", *CUDA).stdout)
    assert (found["compute_type"], found["instruction_set"]) == ("float16", "cuda")


def test_every_pooling_and_module(model):
    pooling(model, list(POOLING_FLAGS), include_prompt=False)
    dense(model, "activation.Tanh", residual=True, inputs=len(POOLING_FLAGS) * WIDTH)
    flags = ("--prompt-name=query", "--normalize")
    wanted = embed(model, TEXTS, *flags, "--compute-type=float32")
    np.testing.assert_allclose(embed(model, TEXTS, *flags, *EXACT), wanted, atol=1e-5)


def test_a_replayed_query_has_the_bits_that_it_has_in_a_batch():
    model = package.TextEmbedding(TINY, device="cuda")
    texts = [f"{word} ferry" for word in ("the", "a", "old", "the", "late")] + LENGTHS[-3:]
    together = model.embed(texts)
    for _ in range(3):
        np.testing.assert_array_equal(
            np.concatenate([model.embed(text) for text in texts]), together
        )


def approximately(value):
    if isinstance(value, dict):
        return {key: approximately(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(approximately, value))
    return pytest.approx(value, abs=1e-4) if isinstance(value, float) else value


@pytest.mark.parametrize(
    ("command", "kind", "labels", "inputs"),
    [
        ("classify", SEQUENCE, 3, TEXTS),
        ("tag", TOKEN, TAGS, TEXTS),
        ("fill-mask", MLM, 2, MASKED),
        ("answer", ANSWER, 2, [{"question": a, "context": b} for a, b in PAIRS]),
        ("choose", CHOICE, 1, [{"prompt": text, "choices": TEXTS[:3]} for text in TEXTS[:4]]),
    ],
)
def test_the_heads_are_the_cpus(tmp_path, command, kind, labels, inputs):
    run = on_texts if isinstance(inputs[0], str) else on_records
    write_text_model(tmp_path, kind, labels=labels)
    wanted = approximately(run(command, tmp_path, inputs, "--compute-type=float32"))
    assert run(command, tmp_path, inputs, *EXACT) == wanted
    assert run(command, tmp_path, inputs, *EXACT, "--batch-size=1", "--threads=1") == wanted


@pytest.mark.parametrize("name", [name for name in CASES if not name.endswith(("_new", "silu"))])
def test_the_padded_models_are_the_cpus(tmp_path, name):
    case = CASES[name]
    load = getattr(package, f"MPNet{case.kind}").from_pretrained
    wanted, exact, half = (
        list(load(case.write(tmp_path), device=device, compute_type=kind)(**case.inputs))
        for device, kind in (("cpu", "float32"), ("cuda", "float32"), ("cuda", "float16"))
    )
    for ours, narrow, theirs in zip(exact, half, wanted, strict=True):
        if theirs is not None:
            np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=1e-4)
            np.testing.assert_allclose(narrow, theirs, atol=0.03, rtol=0.01)


def test_the_server():
    with Server(*CUDA, "--dtype", "bfloat16") as server:
        served = np.float32(server.post("/embed", {"inputs": LENGTHS}).value)
    np.testing.assert_array_equal(served, embed(TINY, LENGTHS, *CUDA, "--compute-type=bfloat16"))


@pytest.mark.parametrize(
    "name",
    [
        "embeddings.LayerNorm.bias",
        "encoder.layer.0.intermediate.dense.bias",
        "encoder.layer.1.attention.attn.k.bias",
    ],
)
def test_an_overflow_of_float16_names_the_other_types(model, name):
    tensors = model.tensors()
    tensors[name][0] = 1e5
    model.save(tensors)
    assert_refused(["embed", "-m", model, "a", *CUDA], "float16", "bfloat16", "float32")
    assert np.isfinite(embed(model, ["a"], *CUDA, "--compute-type=bfloat16")).all()


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["--device=cuda:99"], "no device cuda:99"),
        (["--device=cuda:"], "'cuda:N'"),
        (["--device=cuda:0", "--compute-type=int8"], "for the CPU"),
        (["--compute-type=float16"], "for a GPU"),
    ],
)
def test_wrong_settings(flags, phrase):
    assert_refused(["embed", "-m", TINY, "a", *flags], phrase)


def test_training_is_refused(tmp_path):
    (texts := tmp_path / "a.txt").write_text("the ferry\n")
    assert_refused(
        ["train", "mlm", "-m", TINY, "--train", texts, "-o", tmp_path / "out", *CUDA],
        "training runs on device 'cpu'",
    )


@only_on_the_stand_in
@pytest.mark.parametrize(
    ("gpu", "phrase"),
    [("absent", "no GPU"), ("old", "capability 7.5"), ("faulty", "disagrees with the CPU")],
)
def test_an_unfit_device_is_refused(gpu, phrase):
    assert_refused(["embed", "-m", TINY, "a", *CUDA], phrase, env={"STAND_IN_GPU": gpu})


def test_an_absent_module_or_device_is_named(monkeypatch):
    command = ["embed", "-m", TINY, "a", *CUDA]
    assert_refused(command, "-DMPNET_WITH_CUDA=ON", env={"MPNET_CUDA_MODULE": "/absent.so"})
    monkeypatch.delenv(
        "MPNET_CUDA_MODULE", raising=False
    )  # The real module, with a driver or none.
    assert_refused(command, "NVIDIA driver", env={"CUDA_VISIBLE_DEVICES": ""})


def test_the_command_needs_no_cuda_library():
    assert "libcu" not in subprocess.check_output(["ldd", BINARY], text=True).replace("libcurl", "")


@only_on_the_stand_in
def test_batches_shrink_when_memory_is_short():
    texts = [f"{i} {text_of_length(30)}" for i in range(100)]
    with Server(*CUDA, "--threads=1", env={"STAND_IN_GPU": "small"}) as server:
        short = np.float32(server.post("/embed", {"inputs": texts}).value)
        assert server.get("/info").value["max_batch_tokens"] < 30 * len(texts)
    np.testing.assert_array_equal(short[::20], embed(TINY, texts[::20], *CUDA))


def test_a_fork_after_use_is_an_error():
    code = """if True:
        import mpnet, os, sys
        load = lambda: mpnet.TextEmbedding(sys.argv[1], device="cuda")
        model = load()
        if os.fork() == 0:
            for call in (lambda: model.embed("a"), load):
                try:
                    call()
                except mpnet.Error as error:
                    print(error)
            sys.exit()
        assert os.wait()[1] == 0
        model.embed("a")"""
    assert python(code).count("forked after its first use") == 2


@only_on_the_stand_in
def test_the_gpu_benchmark_runs():
    command = [sys.executable, ROOT / "bench/gpu.py", "--tiny"]
    env = os.environ | {"PYTHONPATH": f"{ROOT / 'build/python'}:{ROOT / 'scripts'}"}
    assert "float16: worst cosine" in subprocess.check_output(command, env=env, text=True)
