"""Texts to vectors, and what is done with vectors."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sentence_transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.evaluation import EmbeddingSimilarityEvaluator

import mpnet
import public_data as data
from sweep.checkpoints import BASE, stored
from sweep.job import OTHER_SCRIPTS, PARAGRAPHS, SENTENCES, THREADS, WORK, Call, Job, as_file, some

RIVAL = "sentence-transformers"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"


def embedding(
    name: str, texts: list[str], large: int, model: str | Path = BASE, **settings: Any
) -> Job:
    def load_rival() -> Call:
        theirs = SentenceTransformer(str(model))
        theirs.max_seq_length = settings.get("max_length", theirs.max_seq_length)
        return theirs.encode  # type: ignore[no-any-return]

    flags = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
    return Job(
        name,
        "texts",
        (1, large),
        some(texts),
        RIVAL,
        load_rival,
        lambda: [mpnet.SentenceTransformer(model, **settings).encode],
        lambda texts: [("embed", "-i", as_file(texts), "-o", WORK / "output.npy")],
        lambda texts: {"/embed": {"inputs": texts}},
        ["-m", model, *flags],
        settings.get("threads", THREADS),
    )


def every_way_to_embed() -> Job:
    def load() -> list[Call]:
        model = mpnet.TextEmbedding(BASE)
        return [
            mpnet.SentenceTransformer(BASE).encode,
            model.query_embed,
            lambda texts: mpnet.embed_file(model, as_file(texts), WORK / "output.jsonl"),
        ]

    job = embedding("Embed sentences", SENTENCES, 300)
    job.load_python = load
    job.routes = lambda texts: {
        "/embed": {"inputs": texts},
        "/v1/embeddings": {"input": texts},
        "/api/embed": {"input": texts},
        **({"/api/embeddings": {"prompt": texts[0]}} if len(texts) == 1 else {}),
    }
    return job


def with_base(
    name: str,
    unit: str,
    sizes: tuple[int, int],
    inputs: Callable[[int], Any],
    theirs: Callable[[Any, Any], object],
    *ours: Callable[[Any, Any], object],
    **more: Any,
) -> Job:
    return Job(
        name,
        unit,
        sizes,
        inputs,
        RIVAL,
        lambda: partial(theirs, SentenceTransformer(BASE)),
        lambda: [partial(call, mpnet.TextEmbedding(BASE)) for call in ours],
        **more,
    )


def their_chunks(model: Any, text: str) -> object:
    options = {"truncation": True, "stride": 128, "return_overflowing_tokens": True}
    places = model.tokenizer([text], return_offsets_mapping=True, **options).offset_mapping
    return model.encode([text[window[1][0] : window[-2][1]] for window in places])


def their_score(model: Any, path: Path) -> object:
    records = list(map(json.loads, path.read_text().splitlines()))
    columns = ([record[key] for record in records] for key in ("sentence1", "sentence2", "score"))
    return EmbeddingSimilarityEvaluator(*columns)(model)


def unit_vectors(rows: int) -> Any:
    vectors = np.random.default_rng(0).standard_normal((rows, 768), dtype=np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def stored_vectors(rows: int, name: str = "corpus.npy") -> Path:
    np.save(WORK / name, unit_vectors(rows))
    return WORK / name


def on_vectors(name: str, large: int, call: Callable[[Any, Any], object]) -> Job:
    theirs, ours = partial(call, sentence_transformers.util), partial(call, mpnet.util)
    return Job(name, "vectors", (10, large), unit_vectors, RIVAL, lambda: theirs, lambda: [ours])


def jobs() -> Iterator[Job]:
    long = [" ".join(PARAGRAPHS[i : i + 6]) for i in range(0, 60, 6)]
    yield every_way_to_embed()
    yield embedding("On one thread", SENTENCES, 150, threads=1)
    yield embedding("Texts of 512 tokens", long, 10, max_length=512)
    yield embedding("A model 384 wide", SENTENCES, 2000, stored(384))
    yield embedding("Other scripts, multilingual model", OTHER_SCRIPTS, 40, MULTILINGUAL)
    yield with_base(
        "Chunks of one text",
        "paragraphs",
        (1, 20),
        lambda count: " ".join(PARAGRAPHS[:count]),
        their_chunks,
        mpnet.TextEmbedding.embed_chunks,
        commands=lambda text: [("embed", "--chunks", "-i", as_file([text]))],
    )
    yield with_base(
        "A vector for each token",
        "texts",
        (1, 100),
        some(SENTENCES),
        lambda model, texts: model.encode(texts, output_value="token_embeddings"),
        mpnet.TextEmbedding.embed_tokens,
        routes=lambda texts: {"/embed_all": {"inputs": texts}},
    )
    yield with_base(
        "Similarity of texts",
        "texts",
        (2, 100),
        some(SENTENCES),
        lambda model, texts: model.similarity((vectors := model.encode(texts))[0], vectors[1:]),
        commands=lambda texts: [("similarity", "--", *texts)],
        routes=lambda texts: {
            "/similarity": {"inputs": {"source_sentence": texts[0], "sentences": texts[1:]}}
        },
    )
    yield with_base(
        "Verify stored vectors",
        "texts",
        (1, 100),
        lambda count: (SENTENCES[:count], stored_vectors(count)),
        lambda model, given: model.similarity_pairwise(model.encode(given[0]), np.load(given[1])),
        commands=lambda given: [("verify", "-i", as_file(given[0]), "--vectors", given[1])],
    )
    yield Job(
        "Evaluate",
        "pairs",
        (3, 100),
        lambda count: as_file(data.records("stsb/en-dev.jsonl")[::15][:count]),
        RIVAL,
        lambda: lambda path: their_score(SentenceTransformer(BASE), path),
        lambda: [partial(mpnet.evaluate, "embed", BASE)],
        lambda path: [("evaluate", "embed", "-i", path)],
    )
    yield with_base(
        "Search a file for a query",
        "vectors",
        (1000, 300_000),
        stored_vectors,
        lambda model, path: sentence_transformers.util.semantic_search(
            model.encode(SENTENCES[0]), np.load(path)
        ),
        lambda model, path: model.search(model.embed(SENTENCES[0]), np.load(path, mmap_mode="r")),
        commands=lambda path: [("search", SENTENCES[0], "--vectors", path, "-m", BASE)],
    )
    yield on_vectors("`semantic_search`", 50_000, lambda u, v: u.semantic_search(v[:500], v))
    yield on_vectors("`cos_sim`", 50_000, lambda util, v: util.cos_sim(v[:500], v))
    yield on_vectors("`dot_score`", 50_000, lambda util, v: util.dot_score(v[:500], v))
    yield on_vectors("`euclidean_sim`", 50_000, lambda util, v: util.euclidean_sim(v[:500], v))
    yield on_vectors("`manhattan_sim`", 5000, lambda util, v: util.manhattan_sim(v[:500], v))
    yield on_vectors("`pairwise_cos_sim`", 100_000, lambda util, v: util.pairwise_cos_sim(v, v))
