"""Tiny models against sentence-transformers' results for them."""

import platform
import shutil

import numpy as np
import pytest
from checkpoints import (
    FIXTURES,
    SIMILAR_TEXTS,
    SIMILARITIES,
    TINY,
    VARIANTS,
    text_of_length,
    with_similarity,
)
from command import BINARY, embed, mpnet, on_texts
from hard_texts import HARD_TEXTS

from public_data import cosines

EXPECTED = np.load(FIXTURES / "tiny_expected.npz")
TEXTS = [*HARD_TEXTS, text_of_length(400)]
FLOAT32 = ("--compute-type", "float32")


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=2e-5, atol=2e-5)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_kind_of_folder(model, variant):
    VARIANTS[variant](model)
    assert_close(embed(model, TEXTS, *FLOAT32), EXPECTED[variant])
    assert_close(embed(model, TEXTS, "--device", "reference"), EXPECTED[variant])
    assert cosines(embed(model, TEXTS), EXPECTED[variant]).min() >= 0.99999


@pytest.mark.parametrize(
    ("kind", "least"), [("float32", 0.9999999), ("int16", 0.99999), ("int8", 0.997)]
)
@pytest.mark.parametrize("isa", ["", "portable"])
def test_every_length(kind, least, isa):
    texts = [text_of_length(n) for n in range(2, 513)]
    flags = ("--max-length", "512", "--compute-type", kind)
    vectors = embed(TINY, texts, *flags, env={"MPNET_ISA": isa})
    assert cosines(vectors, EXPECTED["every_length"]).min() >= least


# Each table makes a right encoder compute what a wrong one would with the true table.
@pytest.mark.parametrize(
    "mistake",
    [
        pytest.param(lambda table: table * 0, id="left_out"),
        pytest.param(lambda table: table / np.float32(8**0.5), id="added_before_the_scale"),
        pytest.param(lambda table: table[[0, *range(17, 32), 16, *range(1, 16)]], id="mirrored"),
    ],
)
def test_these_tests_would_catch_a_mistake_with_the_bias(model, mistake):
    tensors = model.tensors()
    name = "encoder.relative_attention_bias.weight"
    model.save(tensors | {name: mistake(tensors[name])})
    assert cosines(embed(model, TEXTS, *FLOAT32), EXPECTED["as_saved"]).min() < 0.99


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (("--prompt-name", "query"), "query"),
        (("--prompt", "document: "), "document"),
        (("--pooling", "mean,cls", "--no-normalize"), "pooling_list"),
        (("--max-length", "20"), "old_layout"),
    ],
)
def test_flags_override_the_checkpoint(flags, expected):
    assert_close(embed(TINY, TEXTS, *FLOAT32, *flags), EXPECTED[expected])


def test_the_document_prompt_does_not_fall_back_on_a_passage_prompt(model):
    VARIANTS["passage_prompt_only"](model)
    vectors = embed(model, TEXTS, *FLOAT32, "--prompt-name", "document")
    assert_close(vectors, EXPECTED["document_without_prompt"])


@pytest.mark.parametrize("variant", ["no_modules", "truncate_dim"])
def test_normalize_comes_last(model, variant):
    VARIANTS[variant](model)
    expected = EXPECTED[variant] / np.linalg.norm(EXPECTED[variant], axis=1, keepdims=True)
    assert_close(embed(model, TEXTS, *FLOAT32, "--normalize"), expected)


def test_an_unset_length_stops_at_the_last_usable_position(model):
    model.set("tokenizer_config.json", model_max_length=10**30)
    assert "cut at 512" in mpnet("embed", "--model", model, text_of_length(600)).stderr


@pytest.mark.parametrize("function", SIMILARITIES)
def test_similarity(model, function):
    with_similarity(model, function)
    rows = on_texts("similarity", model, SIMILAR_TEXTS, *FLOAT32)
    assert [row["text"] for row in rows] == SIMILAR_TEXTS[1:]
    assert_close([row["score"] for row in rows], EXPECTED[function])


@pytest.mark.parametrize("processor", ["qemu64", "SandyBridge", "Haswell"])
def test_the_binary_runs_on_older_processors(processor):
    if platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"):
        pytest.skip("needs x86 and qemu-user")
    with open(BINARY, "rb") as binary:
        if b"libasan" in binary.read():
            pytest.skip("AddressSanitizer does not run under QEMU")
    vectors = embed(TINY, TEXTS, launcher=("qemu-x86_64", "-cpu", processor))
    assert cosines(vectors, EXPECTED["as_saved"]).min() >= 0.99999
