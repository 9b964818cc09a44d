"""Has PaddleNLP write tests/fixtures/paddle, and what it computes from those models."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
import paddle
import paddlenlp.transformers

sys.path.append(str(Path(__file__).parents[2] / "tests/cli"))
import heads
from checkpoints import FIXTURES, TINY

FOLDER = FIXTURES / "paddle"
SIZES = {
    "vocab_size": 40,
    "hidden_size": 8,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 12,
    "max_position_embeddings": 16,
    "num_labels": 3,
}
OUTPUTS = {
    "Model": ("last_hidden_state", "pooler_output"),
    heads.MLM: ("loss", "logits", "last_hidden_state"),
    heads.ANSWER: ("start_logits", "end_logits"),
}


def random_model(kind: str, fields: dict[str, Any]) -> paddle.nn.Layer:
    config = paddlenlp.transformers.MPNetConfig(**SIZES | fields)
    choices = {"num_choices": 3} if kind == heads.CHOICE else {}
    model = getattr(paddlenlp.transformers, f"MPNet{kind}")(config, **choices)
    random = np.random.RandomState(0)
    for name, tensor in model.named_parameters():
        mean = 1 if name.endswith("layer_norm.weight") else 0
        tensor.set_value(
            random.normal(mean, 2 if "relative" in name else 0.4, tensor.shape).astype("float32")
        )
    model.eval()
    return model


def write_tokenizer() -> None:
    vocabulary = json.loads((TINY / "tokenizer.json").read_text())["model"]["vocab"]
    path = FOLDER / "Model/vocab.txt"
    path.write_text("".join(f"{token}\n" for token in sorted(vocabulary, key=vocabulary.get)))
    tokenizer = paddlenlp.transformers.MPNetTokenizer(str(path))
    tokenizer.save_pretrained(str(path.parent))
    ids = [tokenizer(text)["input_ids"] for text in heads.PADDLE_TEXTS]
    (FOLDER / "ids.json").write_text(json.dumps(ids) + "\n")


def main() -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    expected = {}
    for name, (kind, fields) in heads.PADDLE_CASES.items():
        model = random_model(kind, fields)
        model.save_pretrained(str(FOLDER / name))
        outputs = model(**{k: paddle.to_tensor(v) for k, v in heads.paddle_inputs(kind).items()})
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        for output, values in zip(OUTPUTS.get(kind, ("logits",)), outputs, strict=True):
            expected[f"{name}/{output}"] = values.numpy()
    np.savez(FOLDER / "expected.npz", **expected)

    write_tokenizer()

    state = random_model("Model", {}).state_dict()
    for protocol in (2, 3):
        paddle.save(state, str(FOLDER / f"protocol_{protocol}.pdparams"), protocol=protocol)
    # With anything but tensors in it, a dict takes another form.
    paddle.save({**state, "steps@@": [1]}, str(FOLDER / "wrapped.pdparams"))


if __name__ == "__main__":
    main()
