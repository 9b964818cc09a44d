"""The public evaluation sets, and their metrics. docs/development.md says where they are sought."""

import json
import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("MPNET_DATA") or ROOT.parent / "shared/data")

Vectors = NDArray[np.floating[Any]]


def records(name: str) -> list[dict[str, Any]]:
    with (DATA / name).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def abstracts() -> list[str]:
    return [f"{r['title']} {r['text']}" for r in records("scifact/corpus.jsonl")]


def sts_sentences(name: str = "en-test") -> list[str]:
    """The two sentences of each pair, one after the other."""
    return [r[key] for r in records(f"stsb/{name}.jsonl") for key in ("sentence1", "sentence2")]


def write_texts(path: Path, texts: list[str]) -> Path:
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path


def cosines(a: Vectors, b: Vectors) -> NDArray[np.float64]:
    """Of each row with its counterpart."""
    x, y = a.astype(np.float64), b.astype(np.float64)
    return np.asarray((x * y).sum(1) / np.linalg.norm(x, axis=1) / np.linalg.norm(y, axis=1))


def _ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    _, group, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[group])


def sts_spearman(vectors: Vectors) -> float:
    """For the vectors of `sts_sentences()`."""
    gold = np.array([r["score"] for r in records("stsb/en-test.jsonl")])
    return float(np.corrcoef(_ranks(gold), _ranks(cosines(vectors[::2], vectors[1::2])))[0, 1])


def scifact_ndcg(queries: Vectors, documents: Vectors) -> float:
    """nDCG@10, for unit vectors of the test queries and of `abstracts()`."""
    relevant = defaultdict(set)
    for judgement in records("scifact/qrels-test.jsonl"):
        relevant[judgement["query_id"]].add(judgement["doc_id"])
    ids = [r["id"] for r in records("scifact/corpus.jsonl")]
    discounts = 1 / np.log2(np.arange(2, 12))
    gains = []
    for query, vector in zip(records("scifact/queries-test.jsonl"), queries, strict=True):
        wanted = relevant[query["id"]]
        hits = [ids[i] in wanted for i in np.argsort(-(documents @ vector))[:10]]
        gains.append(discounts @ hits / discounts[: len(wanted)].sum())
    return float(np.mean(gains))
