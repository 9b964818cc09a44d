"""Runs the docs' recipes for pre-training and for distillation on the public data."""

import argparse
import json
import math
import re
import time
from collections import Counter
from pathlib import Path

from scores import mpnet as command
from trainers import SMALL
from workers import WORK

import mpnet
import public_data as data

SHOTS = 10


def field(name: str, *keys: str) -> list[str]:
    return [record[key] for record in data.records(f"{name}.jsonl") for key in keys]


def sentences() -> list[str]:
    """Of the training sets alone."""
    return [
        *data.sts_sentences("en-train"),
        *field("nli/train", "sentence1", "sentence2"),
        *field("banking77/train", "text"),
        *field("qa/squad-train-4000", "question"),
        *field("scifact/queries-train", "text"),
        *(" ".join(record["tokens"]) for record in data.records("wnut17/train.jsonl")),
        *(f"{r['prompt']} {r['choices'][r['label']]}" for r in data.records("codah/train.jsonl")),
    ]


def paragraphs() -> list[str]:
    return list(dict.fromkeys(field("qa/squad-train-4000", "context")))


def write_lines(name: str, texts: list[str]) -> Path:
    path = WORK / f"{name}.txt"
    path.write_text("".join(" ".join(text.split()) + "\n" for text in texts))
    return path


def train(arguments: str, folder: str) -> tuple[dict[str, object], float]:
    start = time.perf_counter()
    result = command(f"train {arguments}", "-o", WORK / folder, "--overwrite", "--restart")
    return json.loads(result), (time.perf_counter() - start) / 60


def frequency_loss(seen: list[str], unseen: list[str]) -> float:
    """A token's, from the training counts alone, each raised by a tenth."""
    tokenizer = mpnet.MPNetTokenizer.from_pretrained("all-mpnet-base-v2")
    counts, wanted = (
        Counter(i for ids in tokenizer(texts, add_special_tokens=False)["input_ids"] for i in ids)
        for texts in (seen, unseen)
    )
    total = counts.total() + 0.1 * len(tokenizer)
    return sum(n * math.log(total / (counts[i] + 0.1)) for i, n in wanted.items()) / wanted.total()


def few_examples() -> Path:
    seen: Counter[int] = Counter()
    path = WORK / "banking77-few.jsonl"
    with path.open("w") as file:
        for record in data.records("banking77/train.jsonl"):
            seen[record["label"]] += 1
            if seen[record["label"]] <= SHOTS:
                print(json.dumps(record), file=file)
    return path


def pretrain(flags: str) -> None:
    texts = list(dict.fromkeys([*sentences(), *paragraphs(), *data.abstracts()]))
    unseen, seen = texts[::50], [text for i, text in enumerate(texts) if i % 50]
    (config := WORK / "small.json").write_text(json.dumps({"model_type": "mpnet"} | SMALL))
    files = f"--train {write_lines('corpus', seen)} --eval {write_lines('held-out', unseen)}"
    result, minutes = train(f"pretrain --config {config} {files} {flags}", "pretrained")
    print(f"Held-out loss {result['loss']:.2f} after {minutes:.0f} minutes")
    print(f"Frequencies alone: {frequency_loss(seen, unseen):.2f}")

    # Both get the rate that is usual for random weights, and enough steps to fit the examples.
    common = f"--train {few_examples()} --epochs 20 --learning-rate 5e-4"
    for name, start in {
        "Pre-trained": f"-m {WORK}/pretrained",
        "Random": f"--config {config}",
    }.items():
        scores = []
        for seed in range(3):
            train(f"classify {start} {common} --seed {seed}", "few")
            scored = command("evaluate classify -i banking77/test.jsonl", "-m", WORK / "few")
            scores.append(f"{json.loads(scored)['accuracy']:.3f}")
        print(f"{name}, on {SHOTS} Banking77 examples a class: {', '.join(scores)}")


def write_distillation_texts() -> Path:
    """STS-B's sets share sentences, and SNLI has some of them too, so those are taken out."""

    def letters(text: str) -> str:
        return re.sub(r"\W", "", text.lower())

    scored = set(map(letters, data.sts_sentences("en-dev") + data.sts_sentences("en-test")))
    encyclopaedic = [part for text in paragraphs() for part in re.split(r"(?<=\.) (?=[A-Z])", text)]
    distinct = {letters(text): text for text in sentences() + encyclopaedic}
    return write_lines("sentences", [text for key, text in distinct.items() if key not in scored])


def distill(flags: str) -> None:
    """The test set is scored once, and chooses nothing."""
    result, minutes = train(
        f"distill --layers 6 --epochs 2 --train {write_distillation_texts()} {flags}", "student"
    )
    print(f"After {minutes:.0f} minutes: {result}")
    for task in (
        "embed -i stsb/en-test.jsonl",
        "search -i scifact/queries-test.jsonl --corpus scifact/corpus.jsonl"
        " --qrels scifact/qrels-test.jsonl",
    ):
        print(command(f"evaluate {task}", "-m", WORK / "student"), end="", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run small_models", description=__doc__)
    parser.add_argument("recipe", choices=["pretrain", "distill"])
    options, flags = parser.parse_known_args()
    WORK.mkdir(exist_ok=True)
    (pretrain if options.recipe == "pretrain" else distill)(" ".join(flags))


if __name__ == "__main__":
    main()
