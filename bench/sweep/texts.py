"""The tokenizer, and reading files of texts."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas
from transformers import AutoTokenizer

import mpnet
from sweep.checkpoints import BASE
from sweep.embeddings import MULTILINGUAL
from sweep.job import OTHER_SCRIPTS, PARAGRAPHS, SENTENCES, WORK, Job, as_file, some


def tokenizing(
    name: str,
    unit: str,
    large: int,
    inputs: Callable[[int], Any],
    call: Callable[[Any, Any], object],
    model: str = BASE,
    **more: Any,
) -> Job:
    return Job(
        name,
        unit,
        (1, large),
        inputs,
        "transformers",
        lambda: partial(call, AutoTokenizer.from_pretrained(model)),
        lambda: [partial(call, mpnet.MPNetTokenizer.from_pretrained(model))],
        flags=["-m", model],
        **more,
    )


def with_offsets(name: str, unit: str, large: int, inputs: Any, model: str = BASE) -> Job:
    return tokenizing(
        name,
        unit,
        large,
        inputs,
        lambda tokenizer, texts: tokenizer(texts, return_offsets_mapping=True),
        model,
        commands=lambda texts: [("tokenize", "--json", "-i", as_file(texts))],
        routes=lambda texts: {"/tokenize": {"inputs": texts}},
    )


def as_csv(count: int) -> Path:
    pandas.DataFrame({"text": some(SENTENCES)(count)}).to_csv(WORK / "input.csv", index_label="id")
    return WORK / "input.csv"


def reading(name: str, write: Callable[[int], Path], read: Callable[[Path], Any]) -> Job:
    return Job(
        name,
        "rows",
        (10, 1_000_000),
        write,
        "pandas",
        lambda: lambda path: read(path)["text"].tolist(),
        lambda: [mpnet.read_texts],
    )


def jobs() -> Iterator[Job]:
    ids = mpnet.MPNetTokenizer.from_pretrained(BASE)(SENTENCES).input_ids
    yield with_offsets("Tokenize, with offsets", "texts", 20_000, some(SENTENCES))
    yield with_offsets("Other scripts", "texts", 5000, some(OTHER_SCRIPTS))
    yield with_offsets("Other scripts, Unigram", "texts", 5000, some(OTHER_SCRIPTS), MULTILINGUAL)
    yield with_offsets("One text", "paragraphs", 4000, lambda n: [" ".join(some(PARAGRAPHS)(n))])
    yield tokenizing(
        "Short rows",
        "texts",
        1_000_000,
        some([" ".join(text.split()[:4]) for text in SENTENCES]),
        lambda t, texts: [t(texts[i : i + 1000]).input_ids for i in range(0, len(texts), 1000)],
        commands=lambda texts: [("tokenize", "--json", "-i", as_file(texts))],
    )
    yield tokenizing(
        "Pairs into padded arrays",
        "pairs",
        5000,
        lambda count: (some(SENTENCES)(count), some(PARAGRAPHS)(count)),
        lambda t, pairs: t(*pairs, padding=True, truncation=True, return_tensors="np"),
    )
    yield tokenizing(
        "A call for each text",
        "texts",
        5000,
        some(SENTENCES),
        lambda t, texts: [(t.encode(text), t.tokenize(text)) for text in texts],
    )
    yield tokenizing(
        "Decode",
        "texts",
        20_000,
        some(ids),
        lambda tokenizer, rows: tokenizer.batch_decode(rows, skip_special_tokens=True),
        routes=lambda rows: {"/decode": {"ids": rows}},
    )
    yield tokenizing(
        "Ids to tokens and back",
        "texts",
        20_000,
        some(ids),
        lambda t, rows: [t.convert_tokens_to_ids(t.convert_ids_to_tokens(row)) for row in rows],
    )
    yield reading("Read CSV", as_csv, pandas.read_csv)
    yield reading(
        "Read JSON Lines",
        lambda count: as_file(some(SENTENCES)(count)),
        partial(pandas.read_json, lines=True),
    )
