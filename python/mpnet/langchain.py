"""LangChain's embedding interface. It needs the extra `mpnet-cpp[langchain]`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from langchain_core.embeddings import Embeddings

from . import _core
from ._inputs import Path
from .embedding import TextEmbedding
from .settings import EmbeddingSettings

if TYPE_CHECKING:
    from typing_extensions import Unpack


class MPNetEmbeddings(Embeddings):
    """Takes the place of HuggingFaceEmbeddings. Like it, this gives queries no other prompt."""

    def __init__(
        self, model_name: Path = _core.DEFAULT_MODEL, **settings: Unpack[EmbeddingSettings]
    ) -> None:
        self.model = TextEmbedding(model_name, **settings)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return list(self.model.embed(texts).tolist())

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]
