"""Random models with each head, and calls of them. scripts/reference/make_head_fixtures.py runs
these through the reference libraries, and the tests run the same ones through us."""

import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from checkpoints import PROSE, TINY, Checkpoint, pooling, random_encoder
from safetensors.numpy import save_file

MLM, SEQUENCE, CHOICE = "ForMaskedLM", "ForSequenceClassification", "ForMultipleChoice"
TOKEN, ANSWER = "ForTokenClassification", "ForQuestionAnswering"
KINDS = ("Model", MLM, SEQUENCE, CHOICE, TOKEN, ANSWER)

# Width, heads, layers and feed-forward width, each with another activation.
SHAPES = {
    "gelu": (24, 3, 2, 40),
    "gelu_new": (7, 1, 1, 3),
    "relu": (70, 5, 4, 130),
    "silu": (16, 8, 3, 16),
}
XLM_ROBERTA_NAMES = {
    "attn.q.": "self.query.",
    "attn.k.": "self.key.",
    "attn.v.": "self.value.",
    "attn.o.": "output.dense.",
    "attention.LayerNorm.": "attention.output.LayerNorm.",
}


def write_model(folder, kind, hidden_act="gelu", labels=3, vocab_size=40, **fields):
    width, heads, layers, inner = SHAPES[hidden_act]
    layers = fields.pop("layers", layers)
    names = [f"class {i}" for i in range(labels)] if isinstance(labels, int) else labels
    body = random_encoder(vocab_size, width, heads, layers, inner)
    head = {}
    random = np.random.RandomState(len(kind))

    def add(tensors, name, *shape, deviation=0.3, mean=0):
        tensors[name] = random.normal(mean, deviation, shape).astype(np.float32)

    def add_linear(tensors, name, outputs):
        add(tensors, f"{name}.weight", outputs, width, deviation=2 * width**-0.5)
        add(tensors, f"{name}.bias", outputs)

    if kind in ("Model", CHOICE):
        add_linear(body, "pooler.dense", width)
    if kind == MLM:
        add_linear(head, "lm_head.dense", width)
        add(head, "lm_head.layer_norm.weight", width, mean=0.3, deviation=0.1)
        add(head, "lm_head.layer_norm.bias", width, deviation=0.1)
        add(head, "lm_head.bias", vocab_size)
        if not fields.get("tie_word_embeddings", True):
            add_linear(head, "lm_head.decoder", vocab_size)
    if kind == SEQUENCE:
        add_linear(head, "classifier.dense", width)
        add_linear(head, "classifier.out_proj", len(names))
    if kind in (CHOICE, TOKEN):
        add_linear(head, "classifier", 1 if kind == CHOICE else len(names))
    if kind == ANSWER:
        add_linear(head, "qa_outputs", 2)

    family, prefix = "MPNet", "mpnet."
    if fields.get("model_type") == "xlm-roberta":
        family, prefix = "XLMRoberta", "roberta."
        del body["encoder.relative_attention_bias.weight"]
        add(body, "embeddings.token_type_embeddings.weight", 2, width)
        for ours, theirs in XLM_ROBERTA_NAMES.items():
            body = {name.replace(ours, theirs): tensor for name, tensor in body.items()}
    config = {
        "model_type": "mpnet",
        "architectures": [family + kind],
        "vocab_size": vocab_size,
        "hidden_size": width,
        "num_attention_heads": heads,
        "num_hidden_layers": layers,
        "intermediate_size": inner,
        "hidden_act": hidden_act,
        "max_position_embeddings": 514,
    }
    if kind in (SEQUENCE, TOKEN):
        config["id2label"] = dict(enumerate(names))
    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config | fields))
    tensors = {prefix * (kind != "Model") + name: tensor for name, tensor in body.items()} | head
    save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})
    return folder


def write_text_model(folder, kind, **fields):
    """With the tiny model's tokenizer."""
    size = json.loads((TINY / "config.json").read_text())["vocab_size"]
    write_model(folder, kind, vocab_size=size, **fields)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(TINY / name, folder)
    return folder


def padded(mask):
    mask = np.array(mask, int)
    ids = np.random.RandomState(mask.size).randint(2, 40, mask.shape)
    return {"input_ids": np.where(mask, ids, 1), "attention_mask": mask}


RIGHT = padded([[1] * 11, [1] * 4 + [0] * 7, [1] + [0] * 10])
WHOLE = padded(np.ones((3, 11), int))
CAUSAL = np.tril(np.ones((11, 11), int))
SCATTERED = (np.random.RandomState(0).rand(11, 11) < 0.5) | np.eye(11, dtype=int)
CHOICES = {name: np.stack([RIGHT[name], WHOLE[name]]) for name in RIGHT}
TOKEN_LABELS = np.where(RIGHT["attention_mask"] & (np.arange(11) % 3 != 1), np.arange(11) % 3, -100)
LAYERS = {"output_hidden_states": True, "output_attentions": True}

INPUTS = {
    "Model": RIGHT,
    MLM: RIGHT | {"labels": np.where(TOKEN_LABELS < 0, -100, 13 * TOKEN_LABELS)},
    SEQUENCE: RIGHT | {"labels": np.array([2, -100, 0])},
    CHOICE: CHOICES | {"labels": np.array([2, 0])},
    TOKEN: RIGHT | {"labels": TOKEN_LABELS},
    # The references leave padding in this softmax. The third row's end is past the text.
    ANSWER: WHOLE
    | {"start_positions": np.array([3, -100, 5]), "end_positions": np.array([4, 0, 99])},
}


@dataclass
class Case:
    kind: str
    inputs: dict
    config: dict = field(default_factory=dict)

    def write(self, folder):
        return write_model(folder, self.kind, **self.config)


VALUES = np.array([[0, 1, 0.25], [1, 1, 0], [0, 0, 0]], np.float32)
CASES = {
    **{f"{k}_{act}": Case(k, INPUTS[k], {"hidden_act": act}) for k in KINDS for act in SHAPES},
    **{f"{k}_xlm_roberta": Case(k, INPUTS[k], {"model_type": "xlm-roberta"}) for k in KINDS},
    "layers": Case("Model", RIGHT | LAYERS),
    "layers_under_a_head": Case(SEQUENCE, RIGHT | LAYERS),
    "left_padding": Case("Model", padded([[0] * 5 + [1] * 6, [1] * 11]) | LAYERS),
    "holes": Case(
        "Model", WHOLE | {"attention_mask": SCATTERED[:3] | (np.arange(11) == 0)} | LAYERS
    ),
    "long_with_holes": Case("Model", padded([np.arange(600) % 4 == 0]), {"hidden_act": "gelu_new"}),
    "attended_padding": Case("Model", RIGHT | {"attention_mask": WHOLE["attention_mask"]}),
    "full_mask": Case(
        "Model", WHOLE | {"attention_mask": np.stack([CAUSAL, SCATTERED, CAUSAL.T])} | LAYERS
    ),
    "position_ids": Case("Model", RIGHT | {"position_ids": np.arange(33).reshape(3, 11) * 7 % 514}),
    "one_row_of_position_ids": Case("Model", RIGHT | {"position_ids": np.arange(11)[None]}),
    "untied": Case(MLM, INPUTS[MLM], {"tie_word_embeddings": False}),
    "multi_label": Case(SEQUENCE, RIGHT | {"labels": VALUES}),
    "one_output": Case(SEQUENCE, RIGHT | {"labels": 3 * VALUES[0]}, {"labels": 1}),
    "regression": Case(SEQUENCE, RIGHT | {"labels": 5 * VALUES}, {"problem_type": "regression"}),
    "padded_answer": Case(ANSWER, RIGHT),
}

# PaddleNLP's own files, in tests/fixtures/paddle: the class, and what differs in its configuration.
PADDLE_CASES = {
    **{kind: (kind, {}) for kind in KINDS},
    "relu": (MLM, {"hidden_act": "relu"}),
    "gelu_new": ("Model", {"hidden_act": "gelu_new"}),
    "silu": (TOKEN, {"hidden_act": "silu", "num_attention_heads": 4}),
    "other_padding": ("Model", {"pad_token_id": 3}),
}
PADDLE_TEXTS = [
    "The ferry, at noon.",
    "it is €5 at 25°C",
    "late😀😀again™",
    "a²b µs ŋ Pâris 渡轮 <mask>",
]


def paddle_inputs(kind):
    """The last row attends to its padding, which PaddleNLP embeds as zeros."""
    inputs = {name: INPUTS[kind][name].copy() for name in RIGHT}
    inputs["attention_mask"][..., 2, :3] = 1
    return inputs | ({"labels": INPUTS[MLM]["labels"]} if kind == MLM else {})


# From text to answer.
WORDS = PROSE.split()
TEXTS = [" ".join(WORDS[i : i + 3 + i]) for i in range(12)] + ["Pâris, 渡 ferrying!", ""]
PAIRS = list(zip(TEXTS, reversed(TEXTS), strict=True))
MASKED = ["the <mask> leaves", "<mask>", "é <mask> and the<mask> is late"]
TAGS = ["O", "B-place", "I-place", "B-time", "I-time"]
CLASSIFIERS = {
    "single": {},
    "multi": {"problem_type": "multi_label_classification"},
    "regression": {"problem_type": "regression", "labels": 1},
    "reranker": {"labels": 1},
    "raw_reranker": {"labels": 1, "sentence_transformers": {"activation_fn": "torch.nn.Identity"}},
}
SETFIT_HEADS = ("numbered", "binary", "named", "one-vs-rest", "multi-output", "constant")


def labelled(task):
    """Records with labels that are arbitrary, but the same everywhere."""
    random = np.random.RandomState(0)
    texts = [" ".join(random.choice(WORDS, 2 + i % 9)) for i in range(60)]
    records = []
    for text, other in zip(texts, reversed(texts), strict=True):
        words = text.split()
        records.append(
            {
                "single": {"text": text, "label": int(random.randint(3))},
                "multi": {"text": text, "label": random.randint(2, size=3).tolist()},
                "pairs": {"sentence1": text, "sentence2": other, "score": int(random.randint(6))},
                "tag": {"tokens": words, "tags": random.choice(TAGS, len(words)).tolist()},
                "choose": {
                    "prompt": text,
                    "choices": [*other.split()[:2], "sea"],
                    "label": int(random.randint(3)),
                },
                "answer": {
                    "question": other,
                    "context": text,
                    "answers": {"text": [f"The {words[0]}!", " ".join(words[1:])]},
                },
            }[task]
        )
    return records


def search_data():
    """Queries, documents, and the gain of each document for each query."""
    texts = list(dict.fromkeys(r["text"] for r in labelled("single")))
    gains = np.random.RandomState(0).choice(3, (8, len(texts) - 8), p=[0.8, 0.15, 0.05])
    return texts[:8], texts[8:], gains


def write_setfit_body(folder):
    """The tiny model, without its normalisation."""
    model = Checkpoint(folder)
    pooling(model, "mean")
    return model.folder
