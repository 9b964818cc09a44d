"""Pre-training and distillation in PyTorch, stated apart from our own code.

The objective follows the MPNet paper: the tokens are really permuted, and the content and query
streams are two tensors. Our C++ keeps the tokens in place, and has one sequence with a mask.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from sentence_transformers import SentenceTransformer
from torch import Tensor
from torch.nn import Module, functional
from torch_training import Record, Student, hidden_places, subkey
from transformers import PreTrainedTokenizerBase


def packed(tokenizer: PreTrainedTokenizerBase, texts: list[str], length: int) -> list[Record]:
    """Each text ends in </s>, and is divided only if it could not fit in any sequence."""
    sequences: list[list[int]] = [[]]
    for ids in filter(None, tokenizer(texts, add_special_tokens=False).input_ids):
        if len(ids) <= length - 2 < len(sequences[-1]) + len(ids):
            sequences.append([])
        while ids:
            if len(sequences[-1]) >= length - 2:
                sequences.append([])
            room = length - 2 - len(sequences[-1])
            sequences[-1] += [*ids[:room], tokenizer.eos_token_id]
            ids = ids[room:]
    return [{"input_ids": [tokenizer.bos_token_id, *ids]} for ids in sequences]


def stream_masks(tokens: int, predicted: int) -> tuple[Tensor, Tensor]:
    """What the content rows and the queries may read of [unpredicted, predicted, slots]."""
    lower = torch.ones(predicted, predicted).tril().bool()
    none = torch.zeros(predicted, predicted).bool()
    content = torch.cat([torch.zeros(tokens - predicted, predicted).bool(), lower, none])

    def reading(seen: Tensor) -> Tensor:
        return torch.cat([torch.ones(len(seen), tokens - predicted).bool(), seen, ~seen], 1)

    return reading(content), reading(lower.tril(-1))


def two_stream_logits(model: Module, ids: Tensor, places: Tensor, predicted: int) -> Tensor:
    """For a batch of [unpredicted, predicted, slots], with each one's original place."""
    body, heads = model.mpnet, model.config.num_attention_heads
    content = body.embeddings(input_ids=ids, position_ids=places + 2)
    query = content[:, -predicted:]
    buckets = body.encoder.relative_position_bucket(places[:, None, :] - places[:, :, None])
    bias = body.encoder.relative_attention_bias(buckets).permute(0, 3, 1, 2)
    content_sees, query_sees = stream_masks(ids.shape[1] - predicted, predicted)
    content_bias = bias.masked_fill(~content_sees, -torch.inf)
    query_bias = bias[:, :, -predicted:].masked_fill(~query_sees, -torch.inf)

    def split(x: Tensor) -> Tensor:
        return x.unflatten(-1, (heads, -1)).transpose(1, 2)

    def advance(layer: Module, x: Tensor, keys: Tensor, values: Tensor, own_bias: Tensor) -> Tensor:
        attention = layer.attention.attn
        scores = split(attention.q(x)) @ keys.mT / keys.shape[-1] ** 0.5 + own_bias
        mixed = (attention.dropout(scores.softmax(-1)) @ values).transpose(1, 2).flatten(2)
        x = layer.attention.LayerNorm(layer.attention.dropout(attention.o(mixed)) + x)
        return layer.output(layer.intermediate(x), x)

    for layer in body.encoder.layer:
        keys, values = (
            split(layer.attention.attn.k(content)),
            split(layer.attention.attn.v(content)),
        )
        query = advance(layer, query, keys, values, query_bias)
        if layer is not body.encoder.layer[-1]:  # Nothing would read the last.
            content = advance(layer, content, keys, values, content_bias)
    return model.lm_head(query)


def pretraining_student(model: Module, folder: Path, texts: list[str], length: int) -> Student:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)

    def loss(batch: list[tuple[int, Record]], step: int) -> Tensor:
        alike: dict[tuple[int, int], list[Any]] = {}  # Those of one shape run together, unpadded.
        for index, sample in batch:
            ids, slots = (
                sample["input_ids"],
                hidden_places(tokenizer, sample["input_ids"], step, index),
            )
            order = [place for place in range(len(ids)) if place not in slots] + list(slots)
            row = [ids[place] for place in order] + list(slots.values()), order + list(slots)
            alike.setdefault((len(ids), len(slots)), []).append(row)
        losses = []
        for (_, count), rows in alike.items():
            ids, places = torch.tensor(rows).unbind(1)
            logits = two_stream_logits(model, ids, places, count).flatten(0, 1)
            targets = ids[:, -2 * count : -count].flatten()
            losses.append(functional.cross_entropy(logits, targets, reduction="none"))
        return torch.cat(losses).mean()

    return Student(model, packed(tokenizer, texts, length), loss)


def keep_layers(model: Module, layers: list[int]) -> None:
    [encoder] = (module for name, module in model.named_modules() if name.endswith("encoder"))
    encoder.layer = torch.nn.ModuleList(encoder.layer[i] for i in layers)


def imitating_student(
    model: Module, outputs: Callable[[list[Any]], Tensor], inputs: list[Any], layers: list[int]
) -> Student:
    """`outputs(inputs)` runs the model, which is the teacher until it loses its other layers."""
    model.eval()
    with torch.no_grad():
        wanted = torch.cat([outputs(inputs[i : i + 32]) for i in range(0, len(inputs), 32)])
    keep_layers(model, layers)

    def loss(batch: list[tuple[int, Record]], step: int) -> Tensor:
        errors = outputs([inputs[i] for i, _ in batch]) - wanted[[i for i, _ in batch]]
        return errors.square().sum(1).mean()

    return Student(model, [{} for _ in inputs], loss)


def vector_student(folder: Path, texts: list[str], layers: list[int]) -> Student:
    model = SentenceTransformer(str(folder), device="cpu")
    prompts = sorted({"", *model.prompts.values()})

    def vectors(batch: list[str]) -> Tensor:
        return model(model.preprocess(batch))["sentence_embedding"]

    prompted = [prompts[subkey(0, i) % len(prompts)] + text for i, text in enumerate(texts)]
    return imitating_student(model, vectors, prompted, layers)


def logit_student(model: Module, folder: Path, pairs: list[Any], layers: list[int]) -> Student:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)

    def logits(batch: list[Any]) -> Tensor:
        return model(**tokenizer(batch, padding=True, return_tensors="pt")).logits

    return imitating_student(model, logits, pairs, layers)
