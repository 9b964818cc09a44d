"""Models of the real size for each task. No trained MPNet head is at hand, so these are random
heads on all-mpnet-base-v2, with weights large enough to give confident answers."""

import json
from pathlib import Path
from typing import Any

import torch
import transformers

import public_data as data

BODY = "sentence-transformers/all-mpnet-base-v2"
MASKED_LM = "FacebookAI/xlm-roberta-base"
TAGS = ["O", *(f"{prefix}-{kind}" for kind in ("person", "place", "group") for prefix in "BI")]
HEADS: dict[str, tuple[str, dict[str, Any]]] = {
    "classify": ("SequenceClassification", {"num_labels": 77}),
    "rerank": ("SequenceClassification", {"num_labels": 1}),
    "tag": ("TokenClassification", {"id2label": dict(enumerate(TAGS))}),
    "answer": ("QuestionAnswering", {}),
    "choose": ("MultipleChoice", {}),
}
TASKS = [*HEADS, "fill-mask"]


def model_for(task: str) -> Path:
    if task == "fill-mask":
        transformers.AutoModelForMaskedLM.from_pretrained(MASKED_LM)
        return Path(MASKED_LM)
    folder = data.ROOT / "build/heads" / task
    if not (folder / "tokenizer.json").exists():
        head, fields = HEADS[task]
        torch.manual_seed(0)
        model = getattr(transformers, f"MPNetFor{head}").from_pretrained(
            BODY, initializer_range=0.5, **fields
        )
        model.save_pretrained(folder)
        transformers.AutoTokenizer.from_pretrained(BODY).save_pretrained(folder)
    return folder


def inputs_for(task: str) -> list[dict[str, Any]]:
    """A thousand distinct records of `text`, and `second` or `choices`."""
    records: list[dict[str, Any]]
    if task == "classify":
        records = [{"text": r["text"]} for r in data.records("banking77/test.jsonl")[::3]]
    elif task == "rerank":
        records = [
            {"text": "Who is playing music?", "second": s} for s in data.sts_sentences()[::2]
        ]
    elif task == "tag":
        records = [{"text": " ".join(r["tokens"])} for r in data.records("wnut17/test.jsonl")]
    elif task == "answer":
        squad = data.records("qa/squad-dev-2000.jsonl")
        records = [{"text": r["question"], "second": r["context"]} for r in squad]
    elif task == "choose":
        codah = data.records("codah/train.jsonl")
        records = [{"text": r["prompt"], "choices": r["choices"]} for r in codah]
    else:
        sentences = map(str.split, data.sts_sentences()[::2])
        records = [{"text": " ".join([words[0], "<mask>", *words[2:]])} for words in sentences]
    return list({json.dumps(record): record for record in records}.values())[:1000]
