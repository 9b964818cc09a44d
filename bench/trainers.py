"""Both sides of bench/training.py: trainers.py LIBRARY MODEL ARITHMETIC THREADS train.

Each request is one epoch of classification over the same file.
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, cast

BATCH = 16
LENGTH = 384


def epochs() -> Iterator[Path]:
    for request in sys.stdin:
        start = time.perf_counter()
        yield Path(request.split("\t")[1])
        print(time.perf_counter() - start, flush=True)


def ours(model: str, arithmetic: str, threads: int) -> None:
    import mpnet
    from mpnet.training import Step

    requests = epochs()
    path = next(requests)

    def on_step(step: Step) -> None:
        if step["step"] % (step["steps"] // step["epochs"]) == 0:
            next(requests)

    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        trainer = mpnet.Trainer(
            "classify",
            path,
            folder,
            model=model,
            compute_type=cast(Literal["auto", "float32"], arithmetic),
            threads=threads,
            batch_size=BATCH,
            max_length=LENGTH,
            epochs=100,
            save_every=10**6,
        )
        trainer.train(on_step=on_step, progress=False)


def pytorch(folder: str, threads: int) -> None:
    import torch
    import transformers

    torch.set_num_threads(threads)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)
    batches: list[dict[str, torch.Tensor]] = []
    for path in epochs():
        if not batches:
            records = [json.loads(line) for line in path.read_text().splitlines()]
            samples = [
                {**tokenizer(r["text"], truncation=True, max_length=LENGTH), "labels": r["label"]}
                for r in records
            ]
            samples.sort(key=lambda sample: len(sample["input_ids"]))
            for i in range(0, len(samples), BATCH):
                batches.append(tokenizer.pad(samples[i : i + BATCH], return_tensors="pt"))
        for batch in batches:
            model(**batch).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            optimizer.zero_grad()


if __name__ == "__main__":
    _, library, model, arithmetic, threads, _ = sys.argv
    if library == "PyTorch":
        pytorch(model, int(threads))
    else:
        ours(model, arithmetic, int(threads))
