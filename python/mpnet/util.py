"""sentence-transformers' functions on vectors. A result is a tensor if an argument is one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypedDict

from . import _core
from ._inputs import as_array, as_vectors, is_tensor, to_tensor
from .errors import InputError

__all__ = [
    "cos_sim",
    "dot_score",
    "euclidean_sim",
    "manhattan_sim",
    "pairwise_cos_sim",
    "pytorch_cos_sim",
    "semantic_search",
]


class SearchHit(TypedDict):
    corpus_id: int
    score: float


def _like(scores: Any, *arguments: Any) -> Any:
    firsts = [x[0] if isinstance(x, list | tuple) and x else x for x in arguments]
    return to_tensor(scores) if any(map(is_tensor, firsts)) else scores


def _all_pairs(function: str, a: Any, b: Any, threads: int | None = None) -> Any:
    vectors = as_vectors(a, "a"), as_vectors(b, "b")
    return _like(_core.similarity(*vectors, function=function, threads=threads), a, b)


def _paired(function: str, a: Any, b: Any) -> Any:
    import numpy as np

    arrays = as_array(a, "a"), as_array(b, "b")
    scores = _core.paired_similarity(
        as_vectors(arrays[0], "a"), as_vectors(arrays[1], "b"), function
    )
    return _like(np.array(scores, np.float32).reshape(max(x.shape[:-1] for x in arrays)), a, b)


def cos_sim(a: Any, b: Any) -> Any:
    """The cosine of every row of `a` with every row of `b`."""
    return _all_pairs("cosine", a, b)


def dot_score(a: Any, b: Any) -> Any:
    return _all_pairs("dot", a, b)


def euclidean_sim(a: Any, b: Any) -> Any:
    """The distances, negated."""
    return _all_pairs("euclidean", a, b)


def manhattan_sim(a: Any, b: Any) -> Any:
    """The distances, negated."""
    return _all_pairs("manhattan", a, b)


def pairwise_cos_sim(a: Any, b: Any) -> Any:
    """The cosine of each row of `a` with the same row of `b`."""
    return _paired("cosine", a, b)


pytorch_cos_sim = cos_sim

_FUNCTIONS: dict[object, str] = {
    cos_sim: "cosine",
    dot_score: "dot",
    euclidean_sim: "euclidean",
    manhattan_sim: "manhattan",
}


def semantic_search(
    query_embeddings: Any,
    corpus_embeddings: Any,
    query_chunk_size: int = 100,
    corpus_chunk_size: int = 500_000,
    top_k: int = 10,
    score_function: Callable[[Any, Any], Any] = cos_sim,
) -> list[list[SearchHit]]:
    """For each query, the `top_k` closest rows of the corpus, the best first.

    `score_function` is one of this module's, or a model's `similarity`. The chunk sizes bound the
    memory for scores, which here is 24 KB a thread whatever they are.
    """
    if min(query_chunk_size, corpus_chunk_size) < 1:
        raise InputError("the chunk sizes must be at least 1")
    function = _FUNCTIONS.get(score_function)
    from . import sentence_transformer

    method = getattr(score_function, "__func__", None)
    if method is sentence_transformer.SentenceTransformer.similarity:
        function = score_function.__self__.similarity_fn_name  # type: ignore[attr-defined]
    if function is None:
        raise InputError("score_function must be one of mpnet.util's, or a model's similarity")
    queries = as_vectors(query_embeddings, "query_embeddings")
    corpus = as_vectors(corpus_embeddings, "corpus_embeddings")
    found = _core.search(queries, corpus, function=function, top_k=top_k)
    return [[{"corpus_id": row, "score": score} for row, score in hits] for hits in found]
