"""Compares gradients on real weights with PyTorch's, and has the references load what we train."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from references import load_model
from sentence_transformers import SentenceTransformer
from torch_training import head_student, train

import mpnet
import public_data as data

sys.path.append(str(Path(__file__).parents[2] / "tests/cli"))
from checkpoints import TINY
from lessons import LESSONS, OPTIONS, SENTENCES

BATCH = 16


def check_real_gradients(scratch: Path) -> None:
    """After a few steps, so that the head is no longer random."""
    records = data.records("wnut17/train.jsonl")[:400]
    start = scratch / "start"
    mpnet.Trainer("tag", records, start, max_steps=10).train(progress=False)
    options = OPTIONS | {"max_steps": 1, "batch_size": BATCH}
    student = head_student("tag", load_model("ForTokenClassification", start), start, records, {})
    _, expected = train(student, options)
    for compute_type, bound in (("float32", 1e-4), ("int16", 1e-2)):
        own: Any = options | {"compute_type": compute_type, "model": start, "overwrite": True}
        trainer = mpnet.Trainer("tag", records, scratch / "out", **own)
        trainer.train(progress=False)
        errors = {
            name: np.linalg.norm(ours.ravel() - expected[name].ravel()) / np.linalg.norm(ours)
            for name, ours in trainer.gradients().items()
            if not name.endswith("attn.k.bias")  # Truly zero.
        }
        worst = max(errors, key=errors.__getitem__)
        median = np.median(list(errors.values()))
        print(f"{compute_type}: median {median:.1e}, worst {errors[worst]:.1e} in {worst}")
        assert errors[worst] < bound


def check_new_shapes(scratch: Path) -> None:
    config = mpnet.MPNetConfig(
        vocab_size=175, hidden_size=16, num_hidden_layers=1, num_attention_heads=2
    )
    for task in ("pretrain", "distill"):
        mpnet.Trainer(task, SENTENCES, scratch / task, model=TINY, config=config).train(
            progress=False
        )
    ids = np.array([[0, 20, 30, 2]])
    theirs = load_model("ForMaskedLM", scratch / "pretrain")(torch.tensor(ids))[0].numpy()
    ours = mpnet.MPNetForMaskedLM.from_pretrained(scratch / "pretrain")(ids)[0]
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
    theirs = SentenceTransformer(str(scratch / "distill"), device="cpu").encode_query(SENTENCES)
    ours = mpnet.TextEmbedding(scratch / "distill").query_embed(SENTENCES)
    np.testing.assert_allclose(ours, theirs, atol=1e-4)
    print("They also load a model pre-trained from nothing, and a student with a Dense module.")


def check_folders(scratch: Path) -> None:
    for name, lesson in LESSONS.items():
        own_start = not lesson.kind or lesson.task == "distill"
        start, folder = (
            lesson.write(scratch / f"{name}_start") if own_start else TINY,
            scratch / name,
        )
        mpnet.Trainer(lesson.task, lesson.records, folder, model=start).train(progress=False)
        if lesson.kind:
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
            ids = np.array([tokenizer(SENTENCES[9]).input_ids])
            ids = ids[None] if lesson.task == "choose" else ids
            theirs = load_model(lesson.kind, folder)(torch.tensor(ids))[0].numpy()
            loaded = getattr(mpnet, f"MPNet{lesson.kind}").from_pretrained
            ours = loaded(folder, compute_type="float32")(ids)[0]
        else:
            theirs = SentenceTransformer(str(folder), device="cpu").encode_query(SENTENCES)
            ours = mpnet.TextEmbedding(folder, compute_type="float32").query_embed(SENTENCES)
        np.testing.assert_allclose(ours, theirs, atol=1e-4, err_msg=name)
    print(f"The references load all {len(LESSONS)} trained folders, and compute what we do.")


if __name__ == "__main__":
    transformers.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as temporary:
        check_folders(Path(temporary))
        check_new_shapes(Path(temporary) / "new")
        check_real_gradients(Path(temporary))
