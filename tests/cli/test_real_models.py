"""The published models. scripts/reference/check_fidelity.py goes further, and takes longer."""

import numpy as np
import pytest
from call_model import call_model
from checkpoints import (
    FIXTURES,
    MULTILINGUAL,
    REAL_LENGTHS,
    REAL_MASKED,
    REAL_MODELS,
    text_of_length,
)
from command import embed, json_lines, mpnet, on_texts
from hard_texts import HARD_TEXTS
from test_tasks import EXPECTED, assert_close, candidates_of

from public_data import abstracts, cosines

TEXTS = [*HARD_TEXTS, *map(text_of_length, REAL_LENGTHS)]


@pytest.mark.parametrize("name", [*REAL_MODELS, MULTILINGUAL])
@pytest.mark.parametrize(
    ("kind", "least"), [("auto", 0.99999), ("float32", 0.9999999), ("int8", 0.997)]
)
def test_vectors_are_those_of_sentence_transformers(real_model, name, kind, least):
    real_model(name)
    expected = np.load(FIXTURES / "real_expected.npz")[name]
    vectors = embed(name, TEXTS, "--compute-type", kind)
    assert cosines(vectors, expected).min() >= least
    lengths = np.linalg.norm(vectors, axis=1) / np.linalg.norm(expected, axis=1)
    np.testing.assert_allclose(lengths, 1, atol=(1 - least) ** 0.5)


@pytest.mark.parametrize("kind", ["auto", "float32", "int8"])
def test_bits_depend_on_neither_the_batch_nor_the_threads(real_model, kind):
    texts = [text_of_length(n) for n in (2, 9, 70, 140)]
    common = (real_model(), texts, "--compute-type", kind)
    together = embed(*common, "--threads", "1")
    np.testing.assert_array_equal(embed(*common, "--threads", "5", "--batch-size", "1"), together)


def test_the_published_length_and_width(real_model, tmp_path):
    real_model()
    assert "1 of 2 texts was cut at 384" in mpnet("embed", text_of_length(385), "a").stderr
    mpnet("embed", "-o", tmp_path / "none.npy")
    assert np.load(tmp_path / "none.npy").shape == (0, 768)


# In these, a full stop is on the edge of becoming an attention sink, which magnifies early errors.
@pytest.mark.usefixtures("public_data")
@pytest.mark.parametrize("isa", ["", "portable"])
@pytest.mark.parametrize(
    ("name", "n"), [("paraphrase-mpnet-base-v2", 378), ("all-mpnet-base-v2", 469)]
)
def test_int16_holds_where_the_model_is_unstable(real_model, monkeypatch, isa, name, n):
    common = (
        real_model(name),
        [" ".join(abstracts()[8 * n : 8 * n + 8])],
        "--max-length",
        str(n + 2),
    )
    expected = embed(*common, "--compute-type", "float32")
    monkeypatch.setenv("MPNET_ISA", isa)
    assert cosines(embed(*common, "--compute-type", "int16"), expected)[0] >= 0.99999


def test_the_published_sts_score(real_model, public_data):
    result = mpnet(
        "evaluate", "embed", "-m", real_model(), "-i", public_data / "stsb/en-test.jsonl", "--json"
    )
    assert round(json_lines(result.stdout)[0]["spearman"], 4) == 0.8342


def test_hidden_states_are_those_of_transformers(real_model):
    expected = np.load(FIXTURES / "real_expected.npz")["hidden_states"]
    ids = np.array([on_texts("tokenize", real_model(), HARD_TEXTS[:1])[0]["ids"]])
    exact, rounded = (
        call_model(
            "Model", real_model(), input_ids=ids, compute_type=kind, output_hidden_states=True
        )["hidden_states"][::4]
        for kind in ("auto", "int16")
    )
    np.testing.assert_allclose(exact, expected, rtol=0, atol=1e-4)
    assert cosines(rounded.reshape(-1, 768), expected.reshape(-1, 768)).min() >= 0.9999


@pytest.mark.parametrize(("kind", "tolerance"), [("float32", 1e-4), ("auto", 0.005)])
def test_fill_mask_is_that_of_transformers(real_model, kind, tolerance):
    rows = on_texts(
        "fill-mask", real_model("FacebookAI/xlm-roberta-base"), REAL_MASKED, "--compute-type", kind
    )
    assert_close(candidates_of(rows), EXPECTED["fill-mask xlm-roberta-base"], tolerance)
