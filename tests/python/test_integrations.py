"""With the real frameworks. The recipes for Chroma and KeyBERT run with the docs' examples."""

import asyncio
import pickle

import numpy as np
from checkpoints import TINY
from heads import TEXTS
from langchain_core.vectorstores import InMemoryVectorStore
from llama_index.core import Document, VectorStoreIndex

import mpnet
from mpnet.langchain import MPNetEmbeddings
from mpnet.llama_index import MPNetEmbedding

CORPUS = TEXTS[:-1]
VECTORS = mpnet.TextEmbedding(TINY).embed(CORPUS)


def test_langchain_indexes_and_queries():
    embeddings = pickle.loads(
        pickle.dumps(MPNetEmbeddings(TINY, model_kwargs={"device": "cpu"}, threads=1))
    )
    np.testing.assert_array_equal(asyncio.run(embeddings.aembed_documents(CORPUS)), VECTORS)
    store = InMemoryVectorStore.from_texts(CORPUS, embeddings)
    assert [store.similarity_search(text, k=1)[0].page_content for text in CORPUS] == CORPUS


def test_llama_index_indexes_and_queries():
    embedding = pickle.loads(pickle.dumps(MPNetEmbedding(TINY, threads=1, embed_batch_size=4)))
    np.testing.assert_array_equal(asyncio.run(embedding.aget_text_embedding_batch(CORPUS)), VECTORS)
    index = VectorStoreIndex([Document(text=text) for text in CORPUS], embed_model=embedding)
    retriever = index.as_retriever(similarity_top_k=1)
    assert [retriever.retrieve(text)[0].get_content() for text in CORPUS] == CORPUS


def test_llama_index_describes_an_embedder_by_its_settings_but_not_its_token():
    described = MPNetEmbedding(TINY, pooling="cls", token="secret", cache_dir=TINY).to_json()
    assert "secret" not in described
    assert MPNetEmbedding.from_json(described).settings["pooling"] == "cls"
