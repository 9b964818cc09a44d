"""Compares build/bin/mpnet with sentence-transformers on the real models, at every length.

This is the slow, complete form of tests/cli/test_real_models.py.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from hard_texts import HARD_TEXTS
from sentence_transformers import SentenceTransformer

import public_data as data

LEAST_WORST = {"auto": 0.99999, "int16": 0.99999, "float32": 0.9999999, "int8": 0.997}
LEAST_MEAN = {"int8": 0.9995}  # The aim is for the public sets.
BINARY = os.environ.get("MPNET_BINARY") or str(data.ROOT / "scripts/mpnet")
PUBLISHED_SPEARMAN = 0.83422
PUBLISHED_NDCG = 0.65570


def texts_of_every_length(model: SentenceTransformer) -> list[str]:
    """Text n has n + 2 tokens, from abstracts of its own."""
    abstracts = data.abstracts()
    texts = []
    for count in range(511):
        source = " ".join(abstracts[8 * count : 8 * count + 8])
        spans = model.tokenizer(source, return_offsets_mapping=True, verbose=False).offset_mapping
        texts.append(source[: spans[count][1]])
        if len(model.tokenizer(texts[-1]).input_ids) != count + 2:
            raise RuntimeError(f"could not make a text of {count + 2} tokens")
    return texts


def public_sample() -> list[str]:
    """Some of each public set, with a paragraph in each of 60 translations."""
    sample = list({r["lang"]: r["text"] for r in data.records("text/udhr.jsonl")}.values())
    for language in ("en", "de", "ru", "zh"):
        sample += data.sts_sentences(f"{language}-test")[::80]
    sample += [r["text"] for r in data.records("banking77/test.jsonl")[::60]]
    sample += [r["question"] for r in data.records("qa/squad-dev-2000.jsonl")[::50]]
    sample += [r["sentence1"] for r in data.records("nli/test.jsonl")[::50]]
    sample += [r["prompt"] for r in data.records("codah/test.jsonl")[::15]]
    sample += [" ".join(r["tokens"]) for r in data.records("wnut17/test.jsonl")[::25]]
    return sample + data.abstracts()[::400]


def reference_vectors(model: SentenceTransformer, name: str, texts: list[str]) -> data.Vectors:
    key = hashlib.sha256(json.dumps([name, texts]).encode()).hexdigest()[:16]
    cached = data.ROOT / f"build/reference/{key}.npy"
    if not cached.exists():
        cached.parent.mkdir(exist_ok=True)
        np.save(cached, model.encode(texts, batch_size=4 if len(texts) < 1000 else 32))
    return np.asarray(np.load(cached))


def our_vectors(texts: list[str], *flags: str) -> data.Vectors:
    with tempfile.TemporaryDirectory() as folder:
        source = data.write_texts(Path(folder, "texts.jsonl"), texts)
        output = Path(folder, "vectors.npy")
        command = [BINARY, "embed", "-i", str(source), "-o", str(output)]
        subprocess.run([*command, *flags], check=True)
        return np.asarray(np.load(output))


def check_vectors(name: str, sets: list[str], types: list[str]) -> Iterator[tuple[str, bool]]:
    model = SentenceTransformer(name, device="cpu")
    model.max_seq_length = 512
    sources: dict[str, Callable[[], list[str]]] = {
        "hard": lambda: HARD_TEXTS,
        "public": public_sample,
        "lengths": lambda: texts_of_every_length(model),
    }
    for label, texts in ((s, sources[s]()) for s in sets if s in sources):
        expected = reference_vectors(model, name, texts)
        for kind in types:
            ours = our_vectors(
                texts, "--model", name, "--compute-type", kind, "--max-length", "512"
            )
            cosines = data.cosines(ours, expected)
            yield (
                f"{name}, {kind}, {len(texts)} texts ({label}): 1 - cosine is "
                f"{1 - cosines.mean():.1e} on average and {1 - cosines.min():.1e} at worst",
                cosines.min() >= LEAST_WORST[kind]
                and (label == "hard" or cosines.mean() >= LEAST_MEAN.get(kind, 0)),
            )


def check_scores(sets: list[str], kind: str) -> Iterator[tuple[str, bool]]:
    flags = ("--compute-type", kind)
    if "stsb" in sets:
        score = data.sts_spearman(our_vectors(data.sts_sentences(), *flags))
        margin = 0.001 if kind == "int8" else 0.00005
        yield f"STS-B, {kind}: Spearman {score:.5f}", abs(score - PUBLISHED_SPEARMAN) <= margin
    if "scifact" in sets:
        queries = [r["text"] for r in data.records("scifact/queries-test.jsonl")]
        score = data.scifact_ndcg(
            our_vectors(queries, *flags), our_vectors(data.abstracts(), *flags)
        )
        margin = 0.005 if kind == "int8" else 0.0005
        yield f"SciFact, {kind}: nDCG@10 {score:.5f}", abs(score - PUBLISHED_NDCG) <= margin


def report(checks: Iterable[Iterator[tuple[str, bool]]]) -> int:
    """Prints each line as it comes, and gives the exit status."""
    failures = 0
    for check in checks:
        for line, passed in check:
            print("ok  " if passed else "FAIL", line, flush=True)
            failures += not passed
    return 1 if failures else 0


def main() -> int:
    sets = ["hard", "public", "lengths", "stsb", "scifact"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--models", nargs="+", default=["all-mpnet-base-v2", "paraphrase-mpnet-base-v2"]
    )
    parser.add_argument("--types", nargs="*", choices=LEAST_WORST, default=["auto", "float32"])
    parser.add_argument("--sets", nargs="+", choices=sets, default=sets[:-1])
    options = parser.parse_args()

    checks = [check_vectors(name, options.sets, options.types) for name in options.models]
    checks += [check_scores(options.sets, kind) for kind in options.types]
    return report(checks)


if __name__ == "__main__":
    sys.exit(main())
