"""Files of records: text lines, JSON Lines, a JSON array, CSV, TSV or a folder of documents."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _core
from ._inputs import OnProgress, Path, Texts
from .embedding import CallOptions, EmbedOptions, TextEmbedding
from .settings import EmbeddingSettings, checked
from .tasks import TextClassifier

if TYPE_CHECKING:
    from typing_extensions import Unpack


class ReadOptions(TypedDict, total=False):
    """The command's flags for reading tables. `header_line=0` is --no-header."""

    input_format: Literal["txt", "jsonl", "json", "csv", "tsv", "conll"] | None
    column: str | list[str] | None  # Several, in a list or with commas, are joined.
    id_column: str | None
    encoding: str | None
    delimiter: str | None
    header_line: int | None
    quotes: bool | None
    short_rows: bool | None
    decimal: Literal[",", "."] | None


def _groups(path: Path, options: ReadOptions) -> Iterator[tuple[list[str], str]]:
    """Some texts at a time, with their ids in JSON."""
    reader = _core.RowReader(path, checked(options, ReadOptions))
    while (group := reader.next(1024))[0]:
        yield group


def read_rows(path: Path, **options: Unpack[ReadOptions]) -> Iterator[tuple[Any, str]]:
    """Streams each record's id, or None, and its text."""
    for texts, ids in _groups(path, options):
        yield from zip(json.loads(ids), texts, strict=True)


def read_texts(path: Path, **options: Unpack[ReadOptions]) -> list[str]:
    """Text k belongs to record k."""
    return [text for texts, _ in _groups(path, options) for text in texts]


class EmbedFileOptions(ReadOptions, EmbedOptions, total=False):
    chunks: bool  # A vector for each part of a text.
    restart: bool  # Drops the work of earlier runs.


def embed_file(
    model: TextEmbedding, input: Path, output: Path, **options: Unpack[EmbedFileOptions]
) -> dict[str, int]:
    """Streams a file into a .npy or .jsonl file. After any failure, the same call carries on.

    It gives the counts of `rows` and `tokens`, and of rows `truncated`, `empty` and `resumed`.
    """
    if not isinstance(model, TextEmbedding):
        raise TypeError("the model must be a TextEmbedding")
    return _core.embed_file(model._core, input, output, checked(options, EmbedFileOptions))


class _Found(TypedDict):
    index: int  # The record's.
    score: float


class SearchHit(_Found, total=False):
    id: Any
    text: str
    start: int  # For chunks, the place in the record's text.
    end: int


class SearchOptions(ReadOptions, CallOptions, total=False):
    top_k: int
    records: Path | None  # The file that was embedded, for the hits' ids and texts.
    candidates: int  # How many the reranker sees.


class VectorIndex:
    """Exact search over a memory-mapped .npy file, with the model that `embed_file` recorded.

    A `model` or a setting that conflicts with that raises. Vectors from elsewhere need `model`.
    """

    def __init__(
        self, vectors: Path, model: Path | None = None, **settings: Unpack[EmbeddingSettings]
    ) -> None:
        self._core = _core.VectorIndex(vectors, model, checked(settings, EmbeddingSettings))

    def search(
        self,
        queries: Texts,
        *,
        reranker: TextClassifier | None = None,
        **options: Unpack[SearchOptions],
    ) -> list[list[SearchHit]]:
        """Each query's hits, the best first."""
        if not isinstance(reranker, TextClassifier | None):
            raise TypeError("the reranker must be a TextClassifier")
        arguments = checked(options, SearchOptions) | {"queries": queries}
        return self._core.search(reranker._core if reranker else None, arguments)


class ExampleOptions(ReadOptions, total=False):
    """The fields of labelled records, where they do not have the task's usual names."""

    second_column: str | None
    label_column: str | None
    negative_column: str | None
    label_separator: str | None


class EvaluateOptions(ExampleOptions, EmbeddingSettings, total=False):
    corpus: Path | None
    qrels: Path | None
    on_progress: OnProgress


def evaluate(
    task: str, model: Path, data: Path, **options: Unpack[EvaluateOptions]
) -> dict[str, float]:
    """The `evaluate` command's metrics, the task's usual one first."""
    return dict(_core.evaluate(task, model, data, checked(options, EvaluateOptions)))
