"""The reference's way to each result, where transformers has a model but no pipeline for it."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from transformers import PreTrainedModel, PreTrainedTokenizerBase

torch.set_grad_enabled(False)

LONGEST_ANSWER = 30


def load_model(kind: str, folder: Path | str) -> PreTrainedModel:
    """Fails if a tensor is missing or unexpected."""
    family = type(transformers.AutoConfig.from_pretrained(folder)).__name__.removesuffix("Config")
    model, report = getattr(transformers, family + kind).from_pretrained(
        folder, attn_implementation="eager", dtype=torch.float32, output_loading_info=True
    )
    if any(report.values()):
        raise ValueError(f"{folder}: {report}")
    return model


def run_model(kind: str, folder: Path, inputs: dict[str, Any]) -> dict[str, Any]:
    tensors = {k: torch.tensor(v) if isinstance(v, np.ndarray) else v for k, v in inputs.items()}
    mask = tensors["attention_mask"]
    if mask.ndim > tensors["input_ids"].ndim:
        tensors["attention_mask"] = (1 - mask[:, None]) * torch.finfo(torch.float32).min
    outputs = load_model(kind, folder)(**tensors)
    return {k: (torch.stack(v) if isinstance(v, tuple) else v).numpy() for k, v in outputs.items()}


def choice_probabilities(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, prompt: str, choices: list[str]
) -> list[float]:
    inputs = tokenizer([prompt] * len(choices), choices, padding=True, return_tensors="pt")
    logits = model(inputs.input_ids[None], inputs.attention_mask[None]).logits[0]
    return list(logits.softmax(0).tolist())


def first_piece_labels(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, words: list[str]
) -> list[str]:
    inputs = tokenizer(words, is_split_into_words=True, return_tensors="pt")
    ids = model(inputs.input_ids).logits[0].argmax(1).tolist()
    return [model.config.id2label[ids[inputs.word_to_tokens(w).start]] for w in range(len(words))]


def best_spans(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    question: str,
    context: str,
    length: int = 384,
    stride: int = 128,
    no_answer: bool = True,
    candidates: int = 100,
) -> list[tuple[int | None, int | None, float]]:
    """Some of the best answers' starts, ends and scores, as docs/tasks.md defines them."""
    inputs = tokenizer(
        [question],
        [context],
        truncation="only_second",
        max_length=length,
        stride=stride,
        return_overflowing_tokens=True,
        padding=True,
        return_tensors="pt",
    )
    outputs = model(inputs.input_ids, inputs.attention_mask)
    whole = tokenizer([question], [context], verbose=False).encodings[0]
    scores: dict[tuple[int | None, int | None], float] = {}
    empty = 1.0
    for window, starts, ends in zip(
        inputs.encodings, outputs.start_logits, outputs.end_logits, strict=True
    ):
        places = [0] + [i for i, text in enumerate(window.sequence_ids) if text == 1]
        both = torch.outer(starts[places].softmax(0), ends[places].softmax(0))
        empty = min(empty, both[0, 0].item())
        both = both[1:, 1:].triu().tril(LONGEST_ANSWER - 1)
        for score, index in zip(
            *both.flatten().topk(min(candidates, int((both > 0).sum()))), strict=True
        ):
            first, last = (
                whole.word_to_chars(window.word_ids[places[1 + i]], 1)
                for i in divmod(int(index), len(both))
            )
            scores[first[0], last[1]] = max(score.item(), scores.get((first[0], last[1]), 0))
    if no_answer:
        scores[None, None] = empty
    return sorted(((*span, score) for span, score in scores.items()), key=lambda x: -x[2])
