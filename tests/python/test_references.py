"""The package against transformers' and sentence-transformers' recorded results."""

import json
from functools import partial

import numpy as np
import pytest
from calls import MODEL_CALLS, SHORT, TOKENIZER_CALLS, plain
from checkpoints import FIXTURES, TINY, VARIANTS, text_of_length
from hard_texts import HARD_TEXTS

import mpnet

EXPECTED = json.loads((FIXTURES / "python_expected.json").read_text())
pytestmark = pytest.mark.filterwarnings("ignore::mpnet.TruncationWarning")


def assert_close(ours, expected):
    if isinstance(expected, dict):
        assert ours.keys() == expected.keys()
        assert_close([ours[key] for key in expected], list(expected.values()))
    elif isinstance(expected, list):
        for mine, theirs in zip(ours, expected, strict=True):
            assert_close(mine, theirs)
    else:
        assert ours == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize("name", TOKENIZER_CALLS)
def test_the_tokenizer_is_that_of_transformers(name):
    ours = TOKENIZER_CALLS[name](mpnet.MPNetTokenizer.from_pretrained(TINY))
    assert plain(ours) == EXPECTED["tokenizer"][name]


@pytest.mark.parametrize("name", MODEL_CALLS)
def test_the_model_is_that_of_sentence_transformers(name):
    new = partial(mpnet.SentenceTransformer, TINY, device="cpu", compute_type="float32")
    assert_close(plain(MODEL_CALLS[name](new, mpnet.util)), EXPECTED["model"][name])


def test_token_embeddings_are_exact_by_default():
    ours = MODEL_CALLS["tokens"](partial(mpnet.SentenceTransformer, TINY), mpnet.util)
    assert_close(plain(ours), EXPECTED["model"]["tokens"])


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_kind_of_folder_is_saved_whole(model, tmp_path, variant):
    VARIANTS[variant](model)
    original = mpnet.SentenceTransformer(model)
    original.save(tmp_path / "saved")
    texts = [*HARD_TEXTS, text_of_length(400)]
    saved = mpnet.SentenceTransformer(tmp_path / "saved")
    for method in ("encode", "encode_query"):
        np.testing.assert_array_equal(*(getattr(m, method)(texts) for m in (saved, original)))


def test_saving_over_the_source_keeps_attributes_and_settings(model):
    original = mpnet.SentenceTransformer(
        model, truncate_dim=30, pooling=["mean", "cls"], normalize=False
    )
    original.max_seq_length, original.similarity_fn_name = 5, "dot"
    original.prompts["new"] = "sea "
    original.save(model)
    saved = mpnet.SentenceTransformer(model)
    assert (saved.max_seq_length, saved.similarity_fn_name) == (5, "dot")
    for name in (None, "new"):
        np.testing.assert_array_equal(saved.encode(SHORT, name), original.encode(SHORT, name))


def test_ids_are_wrapped_as_in_paddlenlp():
    tokenizer = mpnet.MPNetTokenizer.from_pretrained(TINY)
    assert tokenizer.build_inputs_with_special_tokens([5, 6]) == [0, 5, 6, 2]
    assert tokenizer.build_inputs_with_special_tokens([5], [6]) == [0, 5, 2, 2, 6, 2]
    assert tokenizer.get_special_tokens_mask([5], [6]) == [1, 0, 1, 1, 0, 1]
    assert tokenizer.create_token_type_ids_from_sequences([5], [6]) == [0] * 6
    assert tokenizer("the", return_position_ids=True).position_ids == [2, 3, 4]
