"""Compares the models with transformers on real weights, and has it load what we save.

It needs the tree that scripts/test leaves.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import transformers
from check_fidelity import (
    our_vectors,
    public_sample,
    reference_vectors,
    report,
    texts_of_every_length,
)
from hard_texts import HARD_TEXTS
from real_heads import BODY, TASKS, inputs_for, model_for
from references import run_model
from sentence_transformers import SentenceTransformer

import public_data as data

sys.path.append(str(Path(__file__).parents[2] / "tests/cli"))
import heads
from call_model import call_model
from checkpoints import FIXTURES, MULTILINGUAL
from command import mpnet, on_texts

Lines = Iterator[tuple[str, bool]]

# The texts on which all-mpnet-base-v2 is least stable.
UNSTABLE_LENGTHS = (84, 390, 469)
UNSTABLE_ABSTRACTS = (978, 2124)
KINDS = dict(
    zip(
        TASKS,
        (heads.SEQUENCE, heads.SEQUENCE, heads.TOKEN, heads.ANSWER, heads.CHOICE),
        strict=False,
    )
)


def saved() -> Lines:
    for kind in heads.KINDS:
        inputs = {name: heads.INPUTS[kind][name] for name in heads.RIGHT}
        with tempfile.TemporaryDirectory() as scratch:
            folders = [Path(scratch, name) for name in ("mpnet", "xlm-roberta", "paddle")]
            for folder in folders[:2]:
                heads.write_model(folder, kind, model_type=folder.name, initializer_range=0.3)
                call_model(kind, folder / "config.json", seed=1, save=folder)
            mpnet("convert", FIXTURES / "paddle" / kind, "-o", folders[2])
            errors = []
            for folder in folders:
                name, theirs = next(iter(run_model(kind, folder, inputs).items()))
                errors.append(np.abs(call_model(kind, folder, **inputs)[name] - theirs)[0].max())
        yield (
            f"transformers loads our {kind}, new or converted, and differs by {max(errors):.1e}",
            max(errors) <= 1e-4,
        )


def hidden_states() -> Lines:
    model = SentenceTransformer(BODY, device="cpu")
    every_length = texts_of_every_length(model)
    texts = (
        HARD_TEXTS
        + public_sample()[::10]
        + [every_length[n] for n in (*UNSTABLE_LENGTHS, *range(10, 511, 100))]
    )
    largest, least = 0.0, 1.0
    for text in texts:
        ids = model.tokenizer(text, return_tensors="pt", truncation=True, max_length=512).input_ids
        theirs = model[0].auto_model(ids).last_hidden_state[0].numpy()
        inputs = {"input_ids": ids.numpy(), "attention_mask": np.ones(ids.shape, int)}
        exact, default = (
            call_model("Model", BODY, compute_type=kind, **inputs)["last_hidden_state"][0]
            for kind in ("float32", "auto")
        )
        largest = max(largest, np.abs(exact - theirs).max())
        least = min(least, data.cosines(default, theirs).min())
    yield (
        f"hidden states of {len(texts)} texts, float32: off by at most {largest:.1e}",
        largest <= 1e-4,
    )
    yield f"the same by default: the worst token's cosine is {least:.7f}", least >= 0.9999


def softmax(logits: data.Vectors, real: data.Vectors | bool = True) -> data.Vectors:
    weights = np.exp(logits - logits.max(-1, keepdims=True)) * real
    return np.asarray(weights / weights.sum(-1, keepdims=True))


def probabilities() -> Lines:
    for task, kind in KINDS.items():
        folder, records = (
            model_for(task),
            inputs_for(task)[:: 50 if task in ("answer", "choose") else 10],
        )
        if task in ("classify", "tag", "answer"):
            records = records + [{"text": data.abstracts()[i]} for i in UNSTABLE_ABSTRACTS]
        texts = [
            (r["text"], s) if s else r["text"]
            for r in records
            for s in r.get("choices", [r.get("second")])
        ]
        inputs = transformers.AutoTokenizer.from_pretrained(folder)(
            texts, padding=True, truncation=True, max_length=384, return_tensors="np"
        )
        inputs = {
            k: v.reshape(len(records), 4, -1) if task == "choose" else v for k, v in inputs.items()
        }
        mask, ours, errors = (
            inputs["attention_mask"],
            call_model(kind, folder, compute_type="auto", **inputs),
            [],
        )
        for name, theirs in run_model(kind, folder, inputs).items():
            pair = [np.hstack([x, 0 * x]) if task == "rerank" else x for x in (ours[name], theirs)]
            error = np.abs(
                np.subtract(*(softmax(x, mask if task == "answer" else True) for x in pair))
            )
            errors.append((error[mask == 1] if task == "tag" else error).max())
        yield (
            f"{task}, by default: probabilities are off by at most {max(errors):.1e}",
            max(errors) <= 0.005,
        )

    name, texts = str(model_for("fill-mask")), [r["text"] for r in inputs_for("fill-mask")[::5]]
    expected = transformers.pipeline("fill-mask", name, top_k=20)(texts)
    for kind, limit in (("float32", 1e-4), ("auto", 0.005)):
        error = max(
            abs(candidate["score"] - {c["token"]: c["score"] for c in theirs}[candidate["id"]])
            for row, theirs in zip(
                on_texts("fill-mask", name, texts, "--compute-type", kind), expected, strict=True
            )
            for candidate in row["masks"][0]["candidates"]
        )
        yield f"fill-mask, {kind}: probabilities are off by at most {error:.1e}", error <= limit


def multilingual() -> Lines:
    model = SentenceTransformer(MULTILINGUAL, device="cpu")
    for language in ("de", "zh", "ru"):
        texts = data.sts_sentences(f"{language}-test")
        cosines = data.cosines(
            our_vectors(texts, "--model", MULTILINGUAL),
            reference_vectors(model, MULTILINGUAL, texts),
        )
        yield (
            f"{MULTILINGUAL}, STS-B in {language}: 1 - cosine is {1 - cosines.min():.1e} at worst",
            cosines.min() >= 0.99999,
        )


def main() -> int:
    checks = {
        check.__name__: check for check in (saved, hidden_states, probabilities, multilingual)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", nargs="+", choices=checks, default=list(checks))
    return report(checks[name]() for name in parser.parse_args().checks)


if __name__ == "__main__":
    sys.exit(main())
