"""Searching stored vectors, with the model that made them."""

import json
import shutil

import numpy as np
import pytest
from checkpoints import PROSE, SIMILARITIES, TINY, float16, with_similarity
from command import assert_refused, embed, json_lines, mpnet, on_texts
from heads import SEQUENCE, search_data, write_text_model

import mpnet as package

QUERIES, DOCUMENTS, _ = search_data()


@pytest.fixture
def corpus(tmp_path):
    rows = "".join(f"d{i};{text}\n" for i, text in enumerate(DOCUMENTS))
    (tmp_path / "corpus.csv").write_text("key;body\n" + rows)
    return tmp_path / "corpus.csv"


def index(corpus, model, *flags):
    """Gives the arguments that search it."""
    vectors = corpus.with_suffix(".npy")
    mpnet(
        "embed",
        "-m",
        model,
        "-i",
        corpus,
        "--column=body",
        "--id-column=key",
        "-o",
        vectors,
        *flags,
    )
    return ["search", "-i", corpus, "--vectors", vectors, "--json"]


def hits(*arguments):
    return json_lines(mpnet(*arguments).stdout)


@pytest.mark.parametrize("function", SIMILARITIES)
def test_the_top_k_is_exact_by_the_recorded_model_and_settings(corpus, model, tmp_path, function):
    with_similarity(model, function)
    search = index(corpus, model, "--pooling", "max")
    (tmp_path / "queries.json").write_text(json.dumps([{"id": q, "text": q} for q in QUERIES]))
    found = hits(*search, "--queries", tmp_path / "queries.json", "--top-k", "3")

    queries = embed(model, QUERIES, "--pooling", "max", "--prompt-name", "query")
    scores = package.TextEmbedding(model).similarity(queries, np.load(search[4]))
    assert [{**hit, "score": np.float32(hit["score"])} for hit in found] == [
        {"id": f"d{i}", "index": i, "score": scores[q, i], "text": DOCUMENTS[i]}
        | {"query": q, "query_id": QUERIES[q]}
        for q in range(len(QUERIES))
        for i in np.argsort(-scores[q], kind="stable")[:3]
    ]


def test_python_gives_the_commands_hits(corpus):
    search = index(corpus, TINY)
    [ours] = package.VectorIndex(search[4]).search(QUERIES[0], records=corpus)
    for hit, theirs in zip(ours, hits(*search, QUERIES[0]), strict=True):
        assert hit | {"query": 0} == theirs | {"score": float(np.float32(theirs["score"]))}
    first = mpnet(*search[:-1], QUERIES[0]).stdout.split("\n")[0]
    assert first == "{id}\t{score:.4f}\t{text}".format(**ours[0])


def test_vectors_that_were_truncated_get_queries_to_match(corpus, model):
    model.set("config_sentence_transformers.json", truncate_dim=7)
    for flags in ([], ["--normalize"], ["--no-normalize"]):
        [best] = hits(*index(corpus, model, *flags), DOCUMENTS[5], "--prompt=", "--top-k=1")
        assert (best["index"], best["score"]) == (5, pytest.approx(1))


def test_a_reranker_orders_the_closest_again(corpus, tmp_path):
    reranker = write_text_model(tmp_path / "reranker", SEQUENCE, labels=1)
    search = [*index(corpus, TINY), QUERIES[0]]
    closest = [hit["text"] for hit in hits(*search, "--top-k", "12")]
    expected = on_texts("rerank", reranker, closest, QUERIES[0], "--top-k", "2")
    found = hits(*search, "--reranker", reranker, "--candidates", "12", "--top-k", "2")
    assert [(h["text"], h["score"]) for h in found] == [(h["text"], h["score"]) for h in expected]


def test_a_chunk_is_found_with_its_record_and_place(corpus):
    corpus.write_text(f"key;body\na;noon\nb;é渡 {PROSE}\n")
    search = index(corpus, TINY, "--chunks", "--max-length", "10", "--stride", "0")
    places = json_lines(corpus.with_suffix(".npy.chunks.jsonl").read_text())
    assert len(places) == len(np.load(search[4]))
    wanted = f"é渡 {PROSE}"[places[2]["start"] : places[2]["end"]]
    [best] = hits(*search, wanted, "--prompt=", "--top-k=1")
    assert best["text"] == wanted
    assert (best["id"], best["index"], best["start"]) == ("b", 1, places[2]["start"])
    assert_refused([*search, "a", "--column", "key"], 'parts of column "body"')
    assert_refused([*search, "a", "-o", corpus.with_suffix(".npy.chunks.jsonl")], "overwrite")


def test_the_queries_have_flags_of_their_own(corpus, tmp_path):
    (tmp_path / "queries.tsv").write_text("q7\tthe ferry")
    search = [*index(corpus, TINY), "--queries", tmp_path / "queries.tsv"]
    assert_refused(search, "--query-no-header")
    flags = ["--query-no-header", "--query-column=2", "--query-id-column=1"]
    assert hits(*search, *flags)[0] == hits(*search[:-2], "the ferry")[0] | {"query_id": "q7"}


def test_conflicts_are_refused(corpus, model, tmp_path):
    search = [*index(corpus, model), "a"]
    assert_refused([*search, "-m", "all-mpnet-base-v2"], "was made with", str(model.folder))
    assert_refused([*search, "--pooling", "cls"], 'pooling "mean", not "cls"')
    assert_refused([*search, "--no-normalize"], "normalize")
    expected = hits(*search)

    float16(model)
    assert_refused(search, "was made with", "revision")
    shutil.rmtree(model)
    assert_refused(search, "is gone", "--model")
    assert hits(*search, "-m", TINY) == expected

    corpus.write_text(corpus.read_text().replace("d1;", "d1;x"))
    assert_refused([*search, "-m", TINY], "has changed")
    np.save(search[4], -np.load(search[4]))
    assert_refused([*search, "-m", TINY], "other vectors")


@pytest.mark.parametrize("kind", ["float16", "float32", "float64"])
def test_vectors_from_elsewhere_need_their_model(corpus, tmp_path, kind):
    np.save(path := tmp_path / "theirs.npy", embed(TINY, DOCUMENTS).astype(kind))
    search = ["search", DOCUMENTS[7], "--vectors", path, "--prompt=", "--json"]
    assert_refused(search, "which model", "--model")
    assert hits(*search, "-m", TINY)[0]["index"] == 7
    corpus.write_text("text\na")
    assert_refused([*search, "-m", TINY, "-i", corpus], "1 records", f"from {len(DOCUMENTS)}")
