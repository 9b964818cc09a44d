"""transformers' side of bench/tasks.py: task_rivals.py LIBRARY MODEL ARITHMETIC THREADS TASK."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from references import best_spans

Records = list[dict[str, Any]]

BATCH = 16
PIPELINES = {
    "classify": "text-classification",
    "rerank": "text-classification",
    "tag": "token-classification",
    "fill-mask": "fill-mask",
}


def load(task: str, folder: str) -> Callable[[Records], object]:
    """A pipeline where there is one. Otherwise the model, with its usual steps around it."""
    if task in PIPELINES:
        options = {"aggregation_strategy": "first"} if task == "tag" else {}
        pipeline = transformers.pipeline(PIPELINES[task], folder, batch_size=BATCH, **options)
        return lambda records: pipeline(
            [
                {"text": r["text"], "text_pair": r["second"]} if "second" in r else r["text"]
                for r in records
            ]
        )

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    if task == "answer":
        reader = transformers.AutoModelForQuestionAnswering.from_pretrained(folder)
        return lambda records: [
            best_spans(reader, tokenizer, r["text"], r["second"], candidates=1)[0] for r in records
        ]

    chooser = transformers.AutoModelForMultipleChoice.from_pretrained(folder)

    def choose(records: Records) -> torch.Tensor:
        pairs = [(r["text"], choice) for r in records for choice in r["choices"]]
        inputs = tokenizer(pairs, padding=True, return_tensors="pt")
        shape = (len(records), len(records[0]["choices"]), -1)
        return chooser(
            inputs.input_ids.view(shape), inputs.attention_mask.view(shape)
        ).logits.softmax(1)

    return lambda records: [
        choose(records[i : i + BATCH // 4]) for i in range(0, len(records), BATCH // 4)
    ]


def main(folder: str, threads: str, task: str) -> None:
    torch.set_num_threads(int(threads))
    call = load(task, folder)
    for request in sys.stdin:
        records = [
            json.loads(line) for line in Path(request.split("\t")[1]).read_text().splitlines()
        ]
        start = time.perf_counter()
        call(sorted(records, key=lambda record: len(str(record))))  # So that little is padding.
        print(time.perf_counter() - start, flush=True)


if __name__ == "__main__":
    main(sys.argv[2], *sys.argv[4:])
