"""LangChain's embedding interface. It needs the extra `mpnet-cpp[langchain]`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from langchain_core.embeddings import Embeddings

from . import _core
from ._inputs import Path
from .sentence_transformer import SentenceTransformer
from .settings import EmbeddingSettings

if TYPE_CHECKING:
    from typing_extensions import Unpack


class MPNetEmbeddings(Embeddings):
    """Takes the place of HuggingFaceEmbeddings, with its arguments and TextEmbedding's settings."""

    def __init__(
        self,
        model_name: Path = _core.DEFAULT_MODEL,
        *,
        cache_folder: Path | None = None,
        model_kwargs: dict[str, Any] | None = None,
        encode_kwargs: dict[str, Any] | None = None,
        query_encode_kwargs: dict[str, Any] | None = None,
        show_progress: bool = False,
        **settings: Unpack[EmbeddingSettings],
    ) -> None:
        keywords = {"cache_folder": cache_folder, **(model_kwargs or {}), **settings}
        self.model = SentenceTransformer(model_name, **keywords)
        self.encode_kwargs = {"show_progress_bar": show_progress, **(encode_kwargs or {})}
        self.query_encode_kwargs = query_encode_kwargs or self.encode_kwargs

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return list(self.model.encode(texts, **self.encode_kwargs).tolist())

    def embed_query(self, text: str) -> list[float]:
        return list(self.model.encode([text], **self.query_encode_kwargs)[0].tolist())
