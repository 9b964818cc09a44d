"""The six models on ids, the six tasks on texts, and a training run."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import task_rivals
import torch
import trainers
import transformers
from real_heads import model_for

import mpnet
import public_data as data
from sweep.checkpoints import BASE, emptied, new_folder, save_durably
from sweep.job import PARAGRAPHS, SENTENCES, WORK, Call, Job, as_file, some

Records = list[dict[str, Any]]
QUERY = "What is the man doing?"


def on_ids(
    name: str,
    unit: str,
    sizes: tuple[int, int],
    shape: Callable[[int], tuple[int, ...]],
    kinds: dict[str, str | Path],
    **options: Any,
) -> Job:
    """One call of each of these classes, on random ids."""

    def load(library: Any, convert: Call, **settings: Any) -> Call:
        models = {k: getattr(library, k).from_pretrained(v, **settings) for k, v in kinds.items()}
        return lambda ids: [
            model(convert(ids[None] if "Choice" in kind else ids), **options)
            for kind, model in models.items()
        ]

    return Job(
        name,
        unit,
        sizes,
        lambda size: np.random.default_rng(0).integers(2000, 9000, shape(size)),
        "transformers",
        lambda: load(transformers, torch.tensor),
        lambda: [load(mpnet, np.asarray)],
    )


def masked_lm() -> Path:
    if not (WORK / "masked").exists():
        transformers.MPNetForMaskedLM.from_pretrained(BASE).save_pretrained(WORK / "masked")
    return WORK / "masked"


def models() -> Iterator[Job]:
    base: dict[str, str | Path] = {"MPNetModel": BASE}
    heads: dict[str, str | Path] = {
        "MPNetForSequenceClassification": model_for("classify"),
        "MPNetForTokenClassification": model_for("tag"),
        "MPNetForQuestionAnswering": model_for("answer"),
        "MPNetForMultipleChoice": model_for("choose"),
    }
    rows = ("rows of 32", (1, 40), lambda count: (count, 32))
    yield on_ids("`MPNetModel`", *rows, base, output_hidden_states=True)
    yield on_ids("`MPNetForMaskedLM`", *rows, {"MPNetForMaskedLM": masked_lm()})
    yield on_ids("The other four heads", "rows of 32", (1, 10), rows[2], heads)
    job = on_ids(
        "Attention output", "tokens", (16, 512), lambda n: (1, n), base, output_attentions=True
    )
    job.grows = False
    job.commands = lambda ids: [
        ("inspect", "--attention", "a " * (ids.size - 2), "-o", WORK / "attention.html")
    ]
    yield job


def task(
    name: str,
    records: Records,
    large: int,
    kind: Callable[[Path], Any],
    call: Callable[[Any, Records], object],
    route: tuple[str, Callable[[Records], object]],
    *flags: str,
) -> Job:
    folder = model_for(name)
    return Job(
        f"`{name}`",
        "inputs",
        (1, large),
        some(records),
        "transformers",
        lambda: task_rivals.load(name, str(folder)),
        lambda: [partial(call, kind(folder))],
        lambda given: [(name, *flags, "--json", "-i", as_file(given))],
        lambda given: {route[0]: route[1](given)},
        ["-m", folder],
    )


def column(records: Records, field: str = "text") -> list[Any]:
    return [record[field] for record in records]


def tasks() -> Iterator[Job]:
    texts = [{"text": text} for text in SENTENCES]
    yield task(
        "classify",
        texts,
        200,
        mpnet.TextClassifier,
        lambda model, given: model.classify(column(given)),
        ("/predict", lambda given: {"inputs": [[text] for text in column(given)]}),
    )
    yield task(
        "rerank",
        [{"text": QUERY, "second": text} for text in PARAGRAPHS],
        20,
        mpnet.TextClassifier,
        lambda model, given: model.rerank(QUERY, column(given, "second")),
        ("/rerank", lambda given: {"query": QUERY, "texts": column(given, "second")}),
        *(QUERY, "--column", "second"),
    )
    yield task(
        "tag",
        texts,
        200,
        mpnet.Tagger,
        lambda model, given: model.tag(column(given)),
        ("/tag", lambda given: {"inputs": column(given)}),
    )
    squad = data.records("qa/squad-train-4000.jsonl")
    yield task(
        "answer",
        [record | {"text": record["question"], "second": record["context"]} for record in squad],
        20,
        mpnet.QuestionAnswerer,
        lambda model, given: model.answer(column(given), column(given, "context")),
        ("/answer", lambda given: {"inputs": given}),
    )
    yield task(
        "choose",
        [record | {"text": record["prompt"]} for record in data.records("codah/test.jsonl")],
        30,
        mpnet.MultipleChooser,
        lambda model, given: model.choose(column(given), column(given, "choices")),
        ("/choose", lambda given: {"inputs": given}),
    )
    yield task(
        "fill-mask",
        [{"text": f"<mask> {text.partition(' ')[2]}"} for text in SENTENCES],
        50,
        mpnet.MaskFiller,
        lambda model, given: model.fill_mask(column(given)),
        ("/fill-mask", lambda given: {"inputs": column(given)}),
    )


@torch.enable_grad()  # type: ignore[untyped-decorator]
def their_training(records: Records) -> None:
    model, losses = trainers.classifying(Path(BASE), records)
    trainers.run_epoch(model, trainers.optimizer_for(model), losses)
    save_durably(model)


def jobs() -> Iterator[Job]:
    yield from models()
    yield from tasks()
    yield Job(
        "Fine-tune a classifier, and save it",
        "texts",
        (16, 160),
        lambda count: emptied([{"text": SENTENCES[i], "label": i % 2} for i in range(count)]),
        "PyTorch",
        lambda: their_training,
        lambda: [
            lambda given: mpnet.Trainer("classify", given, new_folder(), epochs=1).train(
                progress=False
            )
        ],
        lambda given: [
            ("train", "classify", "--epochs=1", "--train", as_file(given), "-o", new_folder)
        ],
    )
