"""Writes PyTorch's first gradients and ten losses for each run of tests/cli/lessons.py."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from references import load_model
from torch_small_models import logit_student, pretraining_student, vector_student
from torch_training import (
    Record,
    Student,
    embedding_student,
    head_student,
    losses_under_dropout,
    train,
)

sys.path.append(str(Path(__file__).parents[2] / "tests/cli"))
from checkpoints import FIXTURES
from lessons import DROPOUT, LESSONS, OPTIONS, Lesson


def student_for(lesson: Lesson, folder: Path, options: Record) -> Student:
    model = load_model(lesson.kind, folder) if lesson.kind else None
    if lesson.task not in ("pretrain", "distill"):
        if model is None:
            return embedding_student(folder, lesson.records)
        return head_student(lesson.task, model, folder, lesson.records, options)
    inputs: list[Any] = [
        record.get("text") or (record["sentence1"], record["sentence2"])
        for record in lesson.records
    ]
    if lesson.task == "pretrain":
        return pretraining_student(model, folder, inputs, options["max_length"])
    if model is None:
        return vector_student(folder, inputs, options["layers"])
    return logit_student(model, folder, inputs, options["layers"])


def main() -> None:
    results: dict[str, Any] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, lesson in LESSONS.items():
            folder, options = lesson.write(Path(scratch) / name), OPTIONS | lesson.options
            student = student_for(lesson, folder, options)
            if name in DROPOUT["lessons"]:
                size, rate, draws = options["batch_size"], DROPOUT["rate"], DROPOUT["draws"]
                drawn = losses_under_dropout(student, size, rate, draws)
                results[f"{name}/dropout"] = np.array([np.mean(drawn), np.std(drawn)])
            results[f"{name}/losses"], gradients = train(student, options)
            results |= {f"{name}/gradient/{tensor}": value for tensor, value in gradients.items()}
    np.savez_compressed(FIXTURES / "training_expected.npz", **results)


if __name__ == "__main__":
    main()
