"""Small training runs. scripts/reference/make_training_fixtures.py runs each of them through
PyTorch, and the tests run the same ones through us."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from checkpoints import POOLING_FLAGS, WIDTH, Checkpoint, dense, pooling, text_of_length
from heads import ANSWER, CHOICE, MLM, SEQUENCE, TAGS, TOKEN, labelled, write_text_model

# Strong enough that a mistake in the decay, the clipping or the schedule shows in ten losses.
OPTIONS = {
    "max_steps": 10,
    "batch_size": 4,
    "learning_rate": 2e-3,
    "head_learning_rate": 1e-2,
    "warmup": 0.2,
    "weight_decay": 2.0,
    "max_grad_norm": 1.0,
    "dropout": 0,
    "shuffle": False,
    "compute_type": "float32",
}
# The loss of the first batch, drawn again and again, shows where and how much dropout drops.
DROPOUT = {"rate": 0.2, "draws": 1500, "lessons": ["regress", "tag", "choose", "embed_pairs"]}
WINDOW = {"max_length": 32, "stride": 6}
LONG = text_of_length(130)  # It reaches the last buckets, and needs two blocks of queries.
SENTENCES = [text_of_length(n) for n in range(4, 28)]


@dataclass
class Lesson:
    task: str
    kind: str  # transformers' class, or empty for sentence-transformers.
    records: list
    write: Callable
    options: dict = field(default_factory=dict)


def head(task, kind, records, options=None, **fields):
    return Lesson(
        task, kind, records, partial(write_text_model, kind=kind, **fields), options or {}
    )


CLASSES = {"labels": [f"class {i}" for i in range(3)]}  # The names of the records' numbers.


def questions():
    records = []
    for i, length in enumerate((60, 9, 45, 14)):
        words = text_of_length(length).split()
        before = "Pâris " + " ".join(words[: length // 2]) + " "
        answer = " ".join(words[length // 2 :][:2]) + "ing"
        answers = [] if i == 1 else [{"text": answer, "answer_start": len(before)}]
        context = f"{before}{answer}, {' '.join(words[-5:])}"
        records.append({"question": SENTENCES[i], "context": context, "answers": answers})
    return records


def tagged():
    """Some words have several pieces."""
    return [
        r | {"tokens": [w + "ing" * (i % 3 == 0) for i, w in enumerate(r["tokens"])]}
        for r in labelled("tag")[:10]
    ]


def plain(folder):
    return Checkpoint(folder).folder


def with_every_module(folder):
    model = Checkpoint(folder)
    pooling(model, list(POOLING_FLAGS))
    dense(model, "activation.Tanh", residual=True, inputs=len(POOLING_FLAGS) * WIDTH)
    model.set("config_sentence_transformers.json", prompts={"query": "sea ", "document": "map "})
    return model.folder


def matches(*fields):
    texts = iter(SENTENCES)
    return [{name: next(texts) for name in fields} for _ in range(8)]


SINGLE = [{"text": LONG, "label": 1}, {"text": "a <pad> b", "label": 0}, *labelled("single")[:8]]
PAIRS = labelled("pairs")[:10]
TEXTS = [{"text": text} for text in (LONG, *SENTENCES[::3])]
LESSONS = {
    "classify": head("classify", SEQUENCE, SINGLE, CLASSES),
    "classify_pairs": head(
        "classify",
        SEQUENCE,
        [r | {"label": r["score"] % 3} for r in PAIRS],
        CLASSES,
        hidden_act="silu",
    ),
    "classify_several": head(
        "classify",
        SEQUENCE,
        labelled("multi")[:10],
        CLASSES,
        hidden_act="gelu_new",
        problem_type="multi_label_classification",
    ),
    "regress": head("regress", SEQUENCE, PAIRS, labels=1),
    "tag": head("tag", TOKEN, tagged(), labels=TAGS),
    "answer": head("answer", ANSWER, questions(), WINDOW),
    "choose": head("choose", CHOICE, labelled("choose")[:10]),
    "mlm": head("mlm", MLM, TEXTS),
    "mlm_xlm_roberta": head("mlm", MLM, TEXTS, model_type="xlm-roberta", layers=1),
    "embed_pairs": Lesson("embed", "", matches("anchor", "positive"), plain),
    "embed_triplets": Lesson(
        "embed", "", matches("anchor", "positive", "negative"), with_every_module
    ),
    "embed_scored": Lesson("embed", "", [r | {"score": r["score"] / 5} for r in PAIRS], plain),
    "pretrain": head("pretrain", MLM, TEXTS * 2, {"max_length": 40}),
    "pretrain_long": head("pretrain", MLM, TEXTS * 2, {"max_length": 140}),
    "distill_vectors": Lesson("distill", "", TEXTS, plain, {"layers": [1]}),
    "distill_modules": Lesson("distill", "", TEXTS, with_every_module, {"layers": [0]}),
    "distill_logits": head("distill", SEQUENCE, PAIRS, {"layers": [0, 2]}, layers=3),
}
