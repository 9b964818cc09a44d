"""Both sides of bench/training.py: trainers.py LIBRARY MODEL ARITHMETIC THREADS train TASK.

Each request is one epoch over the same file.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

SMALL: dict[str, Any] = {
    "num_hidden_layers": 4,
    "hidden_size": 256,
    "num_attention_heads": 4,
    "intermediate_size": 1024,
}
OPTIONS: dict[str, dict[str, Any]] = {
    "classify": {"batch_size": 16, "max_length": 384},
    "pretrain": {"batch_size": 16, "max_length": 128},
    "distill": {"batch_size": 32, "layers": [0, 1, 2, 9, 10, 11]},
}

Steps = tuple[Any, list[Callable[[], Any]]]  # A model, and what gives each batch's loss.


def epochs() -> Iterator[Path]:
    for request in sys.stdin:
        start = time.perf_counter()
        yield Path(request.split("\t")[1])
        print(time.perf_counter() - start, flush=True)


def ours(task: str, model: str, arithmetic: str, threads: int) -> None:
    import mpnet
    from mpnet.training import Step

    requests = epochs()
    path = next(requests)

    def on_step(step: Step) -> None:
        if step["step"] % (step["steps"] // step["epochs"]) == 0:
            next(requests)

    options = OPTIONS[task] | {"model": model, "compute_type": arithmetic, "threads": threads}
    if task == "pretrain":
        options["config"] = mpnet.MPNetConfig(**SMALL)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        trainer = mpnet.Trainer(task, path, folder, epochs=100, save_every=10**6, **options)  # type: ignore[arg-type]
        trainer.train(on_step=on_step, progress=False)


def classifying(folder: Path, records: list[Any]) -> Steps:
    import transformers

    size, length = OPTIONS["classify"].values()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder).train()
    samples = [
        {**tokenizer(r["text"], truncation=True, max_length=length), "labels": r["label"]}
        for r in records
    ]
    samples.sort(key=lambda sample: len(sample["input_ids"]))
    batches = [
        tokenizer.pad(samples[i : i + size], return_tensors="pt")
        for i in range(0, len(samples), size)
    ]
    return model, [partial(lambda batch: model(**batch).loss, batch) for batch in batches]


def making_small(task: str, folder: Path, records: list[Any]) -> Steps:
    """The statements that the tests' expected values come from."""
    import transformers
    from torch_small_models import pretraining_student, vector_student

    options, texts = OPTIONS[task], [record["text"] for record in records]
    if task == "pretrain":
        config = transformers.MPNetConfig(max_position_embeddings=514, **SMALL)
        model = transformers.MPNetForMaskedLM(config).train()
        student = pretraining_student(model, folder, texts, options["max_length"])
    else:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        texts.sort(key=lambda text: len(tokenizer.tokenize(text)))
        student = vector_student(folder, texts, options["layers"])
    numbered, size = list(enumerate(student.samples)), options["batch_size"]
    batches = [numbered[i : i + size] for i in range(0, len(numbered), size)]
    return student.model, [partial(student.loss, batch, 0) for batch in batches]


def optimizer_for(model: Any) -> Any:
    import torch

    return torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)


def run_epoch(model: Any, optimizer: Any, losses: list[Callable[[], Any]]) -> None:
    import torch

    for loss in losses:
        loss().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        optimizer.zero_grad()


def pytorch(task: str, folder: Path, threads: int) -> None:
    import torch

    torch.set_num_threads(threads)
    losses: list[Callable[[], Any]] = []
    for path in epochs():
        if not losses:
            records = [json.loads(line) for line in path.read_text().splitlines()]
            prepare = classifying if task == "classify" else partial(making_small, task)
            model, losses = prepare(folder, records)
            optimizer = optimizer_for(model)
        run_epoch(model, optimizer, losses)


if __name__ == "__main__":
    _, library, model, arithmetic, threads, _, task = sys.argv
    if library == "PyTorch":
        pytorch(task, Path(model), int(threads))
    else:
        ours(task, model, arithmetic, int(threads))
