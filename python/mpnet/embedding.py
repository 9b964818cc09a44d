"""Texts to vectors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple, TypedDict

from . import _core
from ._core import DEFAULT_MODEL
from ._inputs import OnProgress, Path, Texts, as_vectors
from ._loaded import Loaded
from .settings import EmbeddingSettings, checked
from .tokenizer import MPNetTokenizer

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Unpack

    from ._inputs import Floats


class CallOptions(TypedDict, total=False):
    prompt: str | None  # Put before every text.
    prompt_name: str | None  # One of the checkpoint's prompts.
    on_progress: OnProgress  # Gets the texts that are done, and their total.


class EmbedOptions(CallOptions, total=False):
    role: Literal["query", "document"] | None


class Chunks(NamedTuple):
    """Row k of `vectors` belongs to `texts[indices[k]][starts[k] : ends[k]]`."""

    vectors: Floats
    indices: NDArray[np.int64]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]


class Hit(NamedTuple):
    row: int
    score: float


class TextEmbedding(Loaded):
    """Turns texts into the vectors that sentence-transformers gives.

    `model` is a folder or a hub id, which is downloaded unless it is in the cache. Any number of
    threads may share one. A text's vector has the same bits in any batch.
    """

    _core_class = _core.TextEmbedding
    _settings_kind = EmbeddingSettings
    _core: _core.TextEmbedding

    def __init__(self, model: Path = DEFAULT_MODEL, **settings: Unpack[EmbeddingSettings]) -> None:
        self._load(model, settings)

    def embed(self, texts: Texts, **options: Unpack[EmbedOptions]) -> Floats:
        """Texts × width. Row k belongs to text k, and a lone str gives one row."""
        return self._core.embed(texts, **checked(options, EmbedOptions))

    def query_embed(self, texts: Texts, **options: Unpack[CallOptions]) -> Floats:
        """`embed` with the checkpoint's prompt for queries, if it has one."""
        return self.embed(texts, role="query", **options)

    def passage_embed(self, texts: Texts, **options: Unpack[CallOptions]) -> Floats:
        """`embed` with the checkpoint's prompt for documents, if it has one."""
        return self.embed(texts, role="document", **options)

    def embed_chunks(self, texts: Texts, **options: Unpack[EmbedOptions]) -> Chunks:
        """Covers texts of any length with overlapping chunks of whole words, and embeds those."""
        vectors, places = self._core.embed_chunks(texts, **checked(options, EmbedOptions))
        return Chunks(vectors, *places)

    def embed_tokens(self, texts: Texts, **options: Unpack[EmbedOptions]) -> list[Floats]:
        """For each text, the last layer's tokens × width."""
        return self._core.embed_tokens(texts, **checked(options, EmbedOptions))

    def similarity(self, a: ArrayLike, b: ArrayLike) -> Floats:
        """Every row of `a` against every row of `b`, by the model's own function."""
        return self._core.similarity(as_vectors(a, "a"), as_vectors(b, "b"))

    def search(self, queries: ArrayLike, corpus: ArrayLike, top_k: int = 10) -> list[list[Hit]]:
        """Each query vector's closest rows, exactly. A memory-mapped corpus is read in place."""
        vectors = as_vectors(queries, "queries"), as_vectors(corpus, "corpus")
        found = self._core.search(*vectors, top_k=top_k)
        return [[Hit(*hit) for hit in hits] for hits in found]

    def token_count(self, text: str) -> int:
        """The text's uncut length, with <s> and </s> but no prompt."""
        return self._core.token_count(text)

    def save_pretrained(self, folder: Path) -> None:
        """Writes a folder that gives these vectors, here and in sentence-transformers."""
        self._core.save(folder)

    @property
    def tokenizer(self) -> MPNetTokenizer:
        return MPNetTokenizer(self._core.tokenizer(), self.max_length, frozen=True)

    @property
    def dimension(self) -> int:
        return self._core.dimension()

    @property
    def max_length(self) -> int:
        return self._core.max_length()

    @property
    def threads(self) -> int:
        return self._core.threads()

    @property
    def compute_type(self) -> str:
        """The one in use, which is never "auto"."""
        return self._core.compute_type()

    @property
    def instruction_set(self) -> str:
        return self._core.instruction_set()
