"""Columns of every kind, and clear errors for what is no column of texts."""

import inspect
import itertools
import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from calls import SHORT
from checkpoints import PROSE, TINY, WIDTH
from heads import ANSWER, CHOICE, MLM, SEQUENCE, TOKEN, write_text_model

import mpnet

MODEL = mpnet.TextEmbedding(TINY)
ENCODER = mpnet.SentenceTransformer(TINY)
TOKENIZER = mpnet.MPNetTokenizer.from_pretrained(TINY)
CALLS = [MODEL.embed, ENCODER.encode, lambda texts: TOKENIZER(texts, padding=True).input_ids]


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    "column",
    [
        tuple,
        iter,
        np.array,
        pa.array,
        pd.Index,
        lambda texts: pd.Series(texts, index=[7, 0, 3]),
        lambda texts: pd.Series(texts, dtype="category"),
        lambda texts: pa.chunked_array([texts[:1], texts[1:]], pa.large_string()),
        lambda texts: dict.fromkeys(texts).keys(),
    ],
)
def test_any_column_gives_the_lists_result(call, column):
    np.testing.assert_array_equal(call(column(SHORT)), call(SHORT))


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("texts", "error", "message"),
    [
        (["a", None], TypeError, r"\[1\] is None"),
        (["a", "b", 3], TypeError, r"\[2\] is of type int"),
        (["a", b"b"], TypeError, r"\[1\] is of type bytes"),
        (pd.Series(["a", None]), TypeError, r"\[1\] is the float nan"),
        (pd.Series(["a", None], dtype="string"), TypeError, r"\[1\] is of type .*NAType"),
        (pa.array(["a", None]), TypeError, r"\[1\] is None"),
        (["a", "b\udc80"], ValueError, r"\[1\] has a lone surrogate at character 1"),
        (pd.DataFrame({"text": ["a"]}), TypeError, "one of its columns"),
        (pa.table({"text": ["a"]}), TypeError, "one of its columns"),
        ({"text": "a"}, TypeError, "of type dict"),
        ({"a", "b"}, TypeError, "of type set"),
        (b"ab", TypeError, "of type bytes"),
        (float("nan"), TypeError, "of type float"),
        (None, TypeError, "is None"),
    ],
)
def test_what_is_no_text_is_named(call, texts, error, message):
    with pytest.raises(error, match=message):
        call(texts)


def test_empty_texts_keep_their_rows():
    vectors = MODEL.embed(["", "a", " \n"])
    assert (vectors.shape, vectors.dtype) == ((3, WIDTH), np.float32)
    np.testing.assert_array_equal(vectors[0], vectors[2])
    assert MODEL.embed([]).shape == ENCODER.encode([]).shape == (0, WIDTH)
    assert ENCODER.encode([], precision="binary").shape == (0, WIDTH // 8)
    assert TOKENIZER([], return_tensors="np").input_ids.shape == (0, 0)
    assert MODEL.token_count("") == 2


def test_results_are_not_copied_and_can_be_written():
    vectors = MODEL.embed(SHORT)
    assert vectors.flags.writeable
    assert not vectors.flags.owndata


def test_cut_texts_raise_one_warning_at_the_callers_line():
    with pytest.warns(mpnet.TruncationWarning, match="2 of 3 texts were cut") as caught:
        ENCODER.encode_query([PROSE * 20, "a", PROSE * 30])
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings(action="error"):
        ENCODER.encode(PROSE)


def test_the_progress_bar_ends_full(capsys):
    ENCODER.encode(SHORT, show_progress_bar=True)
    assert "3/3 texts" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ENCODER.encode("a", precision="int8"), ValueError, "precision='int8'"),
        (lambda: ENCODER.encode("a", output_value=None), ValueError, "output_value=None"),
        (lambda: ENCODER.encode("a", device="cuda"), ValueError, "device='cuda'"),
        (lambda: ENCODER.encode("a", device=0), ValueError, "device=0"),
        (lambda: ENCODER.encode("a", task="query"), TypeError, "task"),
        (lambda: mpnet.SentenceTransformer(TINY, prompt="a").save("x"), ValueError, "cannot hold"),
        (lambda: ENCODER.encode("a", pool={}), TypeError, "pool"),
        (lambda: ENCODER.encode("a", batch_size=0), ValueError, "batch_size"),
        (lambda: ENCODER.encode("a", truncate_dim=0), ValueError, "truncate_dim"),
        (lambda: ENCODER.encode("a", "query", "b"), ValueError, "not both"),
        (lambda: ENCODER.encode("a", "title"), ValueError, "no prompt named 'title'"),
        (lambda: setattr(ENCODER, "max_seq_length", 513), ValueError, "2 to 512"),
        (lambda: mpnet.SentenceTransformer(TINY, backend="onnx"), ValueError, "backend"),
        (lambda: mpnet.SentenceTransformer(TINY, model_kwargs={"a": 1}), ValueError, "model_kw"),
        (lambda: mpnet.SentenceTransformer(TINY, modules=[]), TypeError, "'modules'"),
        (lambda: mpnet.SentenceTransformer(TINY, similarity_fn_name="l2"), ValueError, "'l2'"),
        (lambda: mpnet.util.semantic_search([1], [1], score_function=max), ValueError, "score_f"),
        (lambda: mpnet.util.cos_sim([1, 2], [1]), ValueError, "width 2"),
        (lambda: MODEL.search([1], [[1], [np.nan]]), ValueError, "vector 1.*NaN"),
        (lambda: MODEL.embed("a", batch_size=2), TypeError, "'batch_size'"),
        (lambda: mpnet.TextEmbedding(TINY, threads="2"), TypeError, "threads is of type str"),
        (lambda: mpnet.TextEmbedding(TINY, threads=-1), ValueError, "threads is -1"),
        (lambda: mpnet.TextEmbedding(TINY, normalize="no"), TypeError, "normalize"),
        (lambda: mpnet.TextEmbedding("./no\udcffwhere"), OSError, "neither a folder"),
        (lambda: mpnet.TextEmbedding("no/thing", offline=True), mpnet.HubError, "offline"),
        (lambda: mpnet.Tagger(TINY), mpnet.ModelError, "bare encoder"),
        (lambda: mpnet.Tagger(TINY, pooling="cls"), TypeError, "'pooling'"),
        (lambda: TOKENIZER(SHORT, return_tensors="np"), ValueError, "padding=True"),
        (lambda: TOKENIZER(SHORT, ["a"]), ValueError, "differ in length"),
        (lambda: TOKENIZER([["a", "b", "c"]]), ValueError, "is_split_into_words"),
        (lambda: TOKENIZER.decode([5, -100]), ValueError, "outside the vocabulary"),
    ],
)
def test_nothing_is_silently_ignored(call, error, message):
    with pytest.raises(error, match=message):
        call()


ODD = [None, -1, 2**70, 1.5, "", "a", "\ud800", b"\xff", [], [[]], ["a", None], [["a"]], [[5, 6]]]
ODD += [np.zeros((2, 0)), np.full((1, 3), 2**40), np.ones((1, 2, 2), int), np.array(1), object()]


@pytest.mark.filterwarnings("ignore")
def test_odd_arguments_to_any_method_give_a_result_or_an_ordinary_error(tmp_path):
    tasks = {
        SEQUENCE: mpnet.TextClassifier,
        TOKEN: mpnet.Tagger,
        ANSWER: mpnet.QuestionAnswerer,
        CHOICE: mpnet.MultipleChooser,
        MLM: mpnet.MaskFiller,
    }
    objects = [MODEL, ENCODER, TOKENIZER, mpnet.util]
    for kind, task in tasks.items():
        folder = write_text_model(tmp_path / kind, kind, labels=1)
        objects += [task(folder), getattr(mpnet, f"MPNet{kind}").from_pretrained(folder)]

    results = 0
    for owner in objects:
        for name, method in inspect.getmembers(owner, inspect.isroutine):
            hidden = name != "__call__" and name.startswith(("_", "save", "from_"))
            if hidden or name not in getattr(owner, "__all__", [name]):
                continue
            parameters = inspect.signature(method).parameters.values()
            names = [p.name for p in parameters if p.kind != p.VAR_KEYWORD]
            names += ["attention_mask", "position_ids"] * ("input_ids" in names)
            for first, value, other in itertools.product(ODD, ODD, names[1:] or [None]):
                second = [first] * (name in ("answer", "choose", "rerank") and other != names[1])
                try:
                    method(first, *second, **({other: value} if other else {}))
                    results += 1
                except (TypeError, ValueError, ImportError, mpnet.Error):
                    pass
    assert results > 1000
