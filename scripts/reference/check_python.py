"""Runs the Python package beside PyTorch and sentence-transformers.

It needs the tree that scripts/test leaves.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import sentence_transformers as theirs
import torch
from check_fidelity import report
from hard_texts import HARD_TEXTS

import mpnet
import public_data as data

sys.path.append(str(Path(__file__).parents[2] / "tests/cli"))
from checkpoints import TINY, VARIANTS, Checkpoint

Lines = Iterator[tuple[str, bool]]

NEAR_TIE = 1e-3


def saved() -> Lines:
    errors = {}
    for name, change in VARIANTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            checkpoint = Checkpoint(Path(scratch, "source"))
            change(checkpoint)
            ours = mpnet.SentenceTransformer(checkpoint.folder, compute_type="float32")
            ours.max_seq_length = 300
            ours.save(Path(scratch, "saved"))
            reloaded = theirs.SentenceTransformer(
                f"{scratch}/saved", device="cpu", model_kwargs={"dtype": torch.float32}
            )
            errors[name] = np.abs(reloaded.encode(HARD_TEXTS) - ours.encode(HARD_TEXTS)).max()
    worst = max(errors, key=errors.__getitem__)
    yield (
        f"sentence-transformers loads {len(errors)} kinds of folder as we save them, and differs "
        f"by {errors[worst]:.1e} at worst ({worst})",
        errors[worst] <= 1e-4,
    )


def beside_torch() -> Lines:
    ours = f"import mpnet; v = mpnet.TextEmbedding({str(TINY)!r}).embed(['a'] * 9)"
    other = "import torch; torch.ones(99, 99) @ torch.ones(99, 99)"
    for name, code in (("before", f"{ours}; {other}; {ours}"), ("after", f"{other}; {ours}")):
        status = subprocess.run([sys.executable, "-c", code], check=False).returncode
        yield f"it imports and runs {name} PyTorch", status == 0

    model = mpnet.SentenceTransformer(TINY)
    vectors = model.encode(HARD_TEXTS, convert_to_tensor=True)
    rows = model.encode(HARD_TEXTS, convert_to_numpy=False)
    scores = mpnet.util.cos_sim(rows, vectors.bfloat16())
    inputs = model.tokenizer(["a", "a b"], padding=True, return_tensors="pt")
    yield (
        "tensors go in and come out",
        torch.allclose(scores, theirs.util.cos_sim(vectors, vectors), atol=0.01)
        and mpnet.MPNetModel.from_pretrained(TINY)(**inputs)[0].shape[:2] == inputs.input_ids.shape,
    )


def their_index() -> Lines:
    """The documents are those that are relevant to some test query."""
    relevant = {judgement["doc_id"] for judgement in data.records("scifact/qrels-test.jsonl")}
    corpus = zip(data.records("scifact/corpus.jsonl"), data.abstracts(), strict=True)
    documents = [text for record, text in corpus if record["id"] in relevant]
    queries = [record["text"] for record in data.records("scifact/queries-test.jsonl")]
    reference = theirs.SentenceTransformer("all-mpnet-base-v2", device="cpu")
    index = reference.encode(documents, batch_size=4)
    scores = reference.encode(queries) @ index.T
    expected = np.argsort(-scores)[:, :10]

    hits = mpnet.util.semantic_search(mpnet.SentenceTransformer().encode(queries), index)
    found = np.array([[hit["corpus_id"] for hit in own] for own in hits])
    gap = np.abs(
        np.take_along_axis(scores, found, 1) - np.take_along_axis(scores, expected, 1)
    ).max()
    yield (
        f"{len(queries)} of our queries against {len(documents)} of their documents: "
        f"{(found == expected).all(1).sum()} have their top ten in their order, and a swap is "
        f"between scores at most {gap:.1e} apart",
        gap <= NEAR_TIE,
    )


def main() -> int:
    checks = {check.__name__: check for check in (saved, beside_torch, their_index)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", nargs="+", choices=checks, default=list(checks))
    return report(checks[name]() for name in parser.parse_args().checks)


if __name__ == "__main__":
    sys.exit(main())
