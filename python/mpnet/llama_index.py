"""LlamaIndex's embedding interface. It needs the extra `mpnet-cpp[llama-index]`."""

import asyncio
import os
from typing import Any

from llama_index.core.base.embeddings.base import BaseEmbedding
from pydantic import Field, PrivateAttr

from . import _core
from ._inputs import Path
from .embedding import TextEmbedding


class MPNetEmbedding(BaseEmbedding):
    """Takes the place of HuggingFaceEmbedding: by default it normalizes, and adds no prompt.

    Keywords that BaseEmbedding does not know are TextEmbedding's settings.
    """

    # A field, since LlamaIndex's caches tell embedders apart by their fields.
    settings: dict[str, Any] = Field(default_factory=dict)
    _model: TextEmbedding = PrivateAttr()

    def __init__(self, model_name: Path = _core.DEFAULT_MODEL, **keywords: Any) -> None:
        settings = {"normalize": True, "prompt": ""} | keywords.pop("settings", {})
        settings |= {
            k: keywords.pop(k) for k in keywords.keys() - BaseEmbedding.model_fields.keys()
        }
        model = TextEmbedding(model_name, **settings)
        settings.pop("token", None)
        settings = {
            k: os.fspath(v) if isinstance(v, os.PathLike) else v for k, v in settings.items()
        }
        keywords.setdefault("embed_batch_size", 256)
        super().__init__(model_name=os.fspath(model_name), **keywords)
        self.settings, self._model = dict(sorted(settings.items())), model

    @classmethod
    def class_name(cls) -> str:
        return "MPNetEmbedding"

    def _get_query_embedding(self, query: str) -> list[float]:
        return self._get_text_embedding(query)

    def _get_text_embedding(self, text: str) -> list[float]:
        return self._get_text_embeddings([text])[0]

    def _get_text_embeddings(self, texts: list[str]) -> list[list[float]]:
        return list(self._model.embed(texts).tolist())

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return await asyncio.to_thread(self._get_query_embedding, query)

    async def _aget_text_embedding(self, text: str) -> list[float]:
        return await asyncio.to_thread(self._get_text_embedding, text)

    async def _aget_text_embeddings(self, texts: list[str]) -> list[list[float]]:
        return await asyncio.to_thread(self._get_text_embeddings, texts)
