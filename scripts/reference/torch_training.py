"""Our training tasks as transformers, sentence-transformers and PyTorch state them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import losses
from transformers import PreTrainedTokenizerBase

Record = dict[str, Any]
WORD = 2**64


@dataclass
class Student:
    model: torch.nn.Module
    samples: list[Record]
    loss: Callable[[list[tuple[int, Record]], int], torch.Tensor]  # Of numbered samples and a step.

    def parameters(self) -> dict[str, torch.nn.Parameter]:
        """Under the names that we give their gradients."""
        named = {}
        for name, parameter in self.model.named_parameters(remove_duplicate=False):
            if name.startswith("lm_head.decoder."):  # Other names for tied tensors.
                continue
            if isinstance(self.model, SentenceTransformer):
                module, _, rest = name.partition(".")
                place = [child for child, _ in self.model.named_children()].index(module)
                name = f"{place}_Dense.{rest}" if place else rest.partition(".")[2]
            named[name] = parameter
        return named


def subkey(key: int, index: int) -> int:
    """SplitMix64."""
    bits = (key + (index + 1) * 0x9E3779B97F4A7C15) % WORD
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % WORD
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % WORD
    return bits ^ bits >> 31


def hidden_places(
    tokenizer: PreTrainedTokenizerBase, ids: list[int], step: int, index: int
) -> dict[int, int]:
    """The places to predict, in order, and what each shows. These are our draws for seed 0."""
    key = subkey(subkey(subkey(0, 2), step), index)
    draws = (subkey(key, i) for i in count())
    special, size = tokenizer.all_special_ids, len(tokenizer)
    rows = [row for row, id_ in enumerate(ids) if id_ not in special]
    for left in range(len(rows), 1, -1):
        other = next(draws) % left
        rows[left - 1], rows[other] = rows[other], rows[left - 1]
    shown = {}
    for row in rows[: max(1, (15 * len(rows) + 50) // 100)]:
        way, other = next(draws) % 10, next(draws) % size
        replaced = other if way == 8 and other not in special else ids[row]
        shown[row] = tokenizer.mask_token_id if way < 8 else replaced
    return shown


def masked(tokenizer: PreTrainedTokenizerBase, sample: Record, step: int, index: int) -> Record:
    ids = sample["input_ids"]
    shown = hidden_places(tokenizer, ids, step, index)
    return {
        "input_ids": [shown.get(row, id_) for row, id_ in enumerate(ids)],
        "labels": [id_ if row in shown else -100 for row, id_ in enumerate(ids)],
    }


def answer_windows(
    tokenizer: PreTrainedTokenizerBase, record: Record, options: Record
) -> Iterator[Record]:
    windows = tokenizer(
        record["question"],
        record["context"],
        truncation="only_second",
        max_length=options["max_length"],
        stride=options["stride"],
        return_overflowing_tokens=True,
    )
    for w, ids in enumerate(windows["input_ids"]):
        places = [0, 0]
        for answer in record["answers"][:1]:
            ends = answer["answer_start"], answer["answer_start"] + len(answer["text"]) - 1
            found = [windows.char_to_token(w, character, 1) for character in ends]
            places = places if None in found else found
        yield {"input_ids": ids, "start_positions": places[0], "end_positions": places[1]}


def encoded(
    task: str,
    tokenizer: PreTrainedTokenizerBase,
    config: transformers.PretrainedConfig,
    record: Record,
) -> Record:
    if task == "choose":
        pairs = [(record["prompt"], choice) for choice in record["choices"]]
        return {"input_ids": tokenizer(pairs).input_ids, "labels": record["label"]}
    if task == "tag":
        inputs = tokenizer(record["tokens"], is_split_into_words=True)
        ids = {name: id_ for id_, name in config.id2label.items()}
        labels = [-100] * len(inputs.input_ids)
        for word, tag in enumerate(record["tags"]):
            labels[inputs.word_to_tokens(word).start] = ids[tag]
        return {"input_ids": inputs.input_ids, "labels": labels}
    texts = [record[name] for name in ("text", "sentence1", "sentence2") if name in record]
    sample = {"input_ids": tokenizer(*texts).input_ids}
    if task == "mlm":
        return sample
    label = float(record["score"]) if task == "regress" else record["label"]
    return sample | {"labels": list(map(float, label)) if isinstance(label, list) else label}


def head_student(
    task: str,
    model: transformers.PreTrainedModel,
    folder: Path,
    records: list[Record],
    options: Record,
) -> Student:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    if task == "answer":
        samples = [w for record in records for w in answer_windows(tokenizer, record, options)]
    else:
        samples = [encoded(task, tokenizer, model.config, record) for record in records]
    collate = {
        "choose": transformers.DataCollatorForMultipleChoice,
        "tag": transformers.DataCollatorForTokenClassification,
        "mlm": transformers.DataCollatorForTokenClassification,
    }.get(task, transformers.DataCollatorWithPadding)(tokenizer)

    def loss(batch: list[tuple[int, Record]], step: int) -> torch.Tensor:
        own = [masked(tokenizer, s, step, i) if task == "mlm" else dict(s) for i, s in batch]
        if task == "answer":  # One at a time, since padding would join the softmax.
            return torch.stack([model(**collate([sample])).loss for sample in own]).mean()
        return model(**collate(own)).loss

    return Student(model, samples, loss)


def embedding_student(folder: Path, records: list[Record]) -> Student:
    model = SentenceTransformer(str(folder), device="cpu")
    scored = "score" in records[0]
    criterion = (losses.CosineSimilarityLoss if scored else losses.MultipleNegativesRankingLoss)(
        model
    )

    def loss(batch: list[tuple[int, Record]], step: int) -> torch.Tensor:
        columns: list[Record] = []
        for name in (name for name in records[0] if name != "score"):
            prompt = "" if scored else model.prompts["document" if columns else "query"]
            columns.append(model.preprocess([prompt + record[name] for _, record in batch]))
        return criterion(columns, torch.tensor([r.get("score", 0.0) for _, r in batch]))

    return Student(model, records, loss)


def optimizer_for(parameters: dict[str, torch.nn.Parameter], options: Record) -> torch.optim.AdamW:
    groups: dict[tuple[bool, bool], list[torch.nn.Parameter]] = {}
    for name, parameter in parameters.items():
        in_encoder = "embeddings." in name or "encoder." in name
        groups.setdefault((in_encoder, parameter.ndim == 2 and "bias" not in name), []).append(
            parameter
        )
    return torch.optim.AdamW(
        [
            {
                "params": members,
                "lr": options["learning_rate" if in_encoder else "head_learning_rate"],
                "weight_decay": options["weight_decay"] if decays else 0,
            }
            for (in_encoder, decays), members in groups.items()
        ],
        fused=True,
    )


def losses_under_dropout(student: Student, size: int, rate: float, draws: int) -> list[float]:
    for module in student.model.train().modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = rate
    torch.manual_seed(0)
    batch = list(enumerate(student.samples[:size]))
    return [student.loss(batch, 0).item() for _ in range(draws)]


def train(student: Student, options: Record) -> tuple[list[float], dict[str, Any]]:
    """Without dropout or shuffling. Gives each step's loss, and the first step's gradients."""
    parameters, steps, size = student.parameters(), options["max_steps"], options["batch_size"]
    optimizer = optimizer_for(parameters, options)
    schedule = transformers.get_linear_schedule_with_warmup(
        optimizer, int(options["warmup"] * steps), steps
    )
    numbered = list(enumerate(student.samples))
    batches = [numbered[i : i + size] for i in range(0, len(numbered), size)]
    history, gradients = [], {}
    student.model.eval()
    for step in range(steps):
        with torch.enable_grad():
            loss = student.loss(batches[step % len(batches)], step)
            loss.backward()
        if step == 0:
            gradients = {
                n: p.grad.numpy().copy() for n, p in parameters.items() if p.grad is not None
            }
        torch.nn.utils.clip_grad_norm_(parameters.values(), options["max_grad_norm"])
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        history.append(loss.item())
    return history, gradients
