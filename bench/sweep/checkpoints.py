"""Loading each format of weights, saving, and the other commands on whole models."""

import json
import os
import pickle
import shutil
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
import transformers
from sentence_transformers import SentenceTransformer

import mpnet
from sweep.job import WORK, Call, Job

BASE = "sentence-transformers/all-mpnet-base-v2"
IDS = [[0, 2000, 10081, 3731, 2]]
PADDLE_NAMES = {
    "attn.": "",
    "intermediate.dense": "ffn",
    "output.dense": "ffn_output",
    "output.LayerNorm": "layer_norm",
    "LayerNorm": "layer_norm",
}


def write_paddle(model: Any, folder: Path) -> None:
    """`paddle.save` pickles NumPy arrays, with each dense layer transposed."""
    arrays = {}
    for name, tensor in model.state_dict().items():
        dense = tensor.ndim == 2 and "embeddings" not in name and "relative" not in name
        for theirs, paddles in PADDLE_NAMES.items():
            name = name.replace(theirs, paddles)
        arrays[name] = (tensor.T if dense else tensor).contiguous().numpy()
    (folder / "model_state.pdparams").write_bytes(pickle.dumps(arrays, protocol=4))
    config = model.config.to_dict() | {"paddlenlp_version": None}
    (folder / "config.json").write_text(json.dumps(config))


WRITERS: dict[str, Callable[[Any, Path], object]] = {
    "safetensors": lambda model, folder: model.save_pretrained(folder),
    "shards": lambda model, folder: model.save_pretrained(folder, max_shard_size="40MB"),
    "PyTorch's pickle": lambda m, folder: torch.save(m.state_dict(), folder / "pytorch_model.bin"),
    "Paddle's pickle": write_paddle,
}


@cache
def stored(width: int, form: str = "safetensors") -> Path:
    """The base model's weights, or for a width of 384 six random layers."""
    folder = WORK / f"{width} {form}"
    if not (folder / "tokenizer.json").exists():
        model = transformers.AutoModel.from_pretrained(BASE)
        if width != model.config.hidden_size:
            sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_hidden_layers": 6}
            model = transformers.MPNetModel(transformers.AutoConfig.from_pretrained(BASE, **sizes))
        model.config.save_pretrained(folder)
        WRITERS[form](model, folder)
        transformers.AutoTokenizer.from_pretrained(BASE).save_pretrained(folder)
    return folder


def new_folder() -> Path:
    """The last one is removed by the timer's next preparation, not by a timed call."""
    (WORK / "saved").mkdir(exist_ok=True)
    return WORK / "saved" / str(len(list((WORK / "saved").iterdir())))


def emptied(value: Any) -> Any:
    shutil.rmtree(WORK / "saved", ignore_errors=True)
    return value


def save_durably(model: Any) -> None:
    """As ours are saved: it returns only once the files are on the disk."""
    model.save_pretrained(folder := new_folder())
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.fsync(file)


def on_models(
    name: str, inputs: Callable[[int], Any], theirs: Call, *ours: Call, **more: Any
) -> Job:
    more = {"rival": "transformers", "grows": False, **more}
    return Job(
        name,
        "wide",
        (384, 768),
        inputs,
        load_rival=lambda: theirs,
        load_python=lambda: ours,
        **more,
    )


def jobs() -> Iterator[Job]:
    load = transformers.AutoModel.from_pretrained
    for form in WRITERS:
        theirs = form.replace("Paddle", "PyTorch")  # PaddleNLP needs an environment of its own.
        yield on_models(
            f"Load {form}, and run once",
            partial(lambda forms, width: [stored(width, f) for f in forms], (form, theirs)),
            lambda folders: load(folders[1])(torch.tensor(IDS)),
            lambda folders: mpnet.MPNetModel.from_pretrained(folders[0])(IDS),
        )
    yield on_models(
        "Load for embedding, and run once",
        stored,
        lambda folder: SentenceTransformer(str(folder)).encode("a"),
        lambda folder: mpnet.SentenceTransformer(folder).encode("a"),
        commands=lambda folder: [("embed", "a", "-m", folder)],
        rival="sentence-transformers",
    )
    yield on_models(
        "Save",
        lambda w: emptied((load(stored(w)), mpnet.MPNetModel.from_pretrained(stored(w)))),
        lambda models: save_durably(models[0]),
        lambda models: models[1].save_pretrained(new_folder()),
    )
    yield on_models(
        "Convert PyTorch's pickle",
        lambda width: emptied(stored(width, "PyTorch's pickle")),
        lambda folder: save_durably(load(folder)),
        lambda folder: mpnet.convert(folder, new_folder()),
        commands=lambda folder: [("convert", folder, "-o", new_folder)],
    )
    yield on_models(
        "List the tensors",
        stored,
        lambda folder: [(name, p.shape) for name, p in load(folder).named_parameters()],
        commands=lambda folder: [("inspect", folder)],
    )
    yield on_models(
        "Make a random model",
        lambda width: {"hidden_size": width, "intermediate_size": 4 * width},
        lambda sizes: transformers.MPNetModel(transformers.MPNetConfig(**sizes)),
        lambda sizes: mpnet.MPNetModel(mpnet.MPNetConfig(**sizes)),
    )
    yield Job(
        "Check a download",
        "models",
        (1, 2),
        lambda count: [BASE, "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"][:count],
        "huggingface_hub",
        lambda: (
            lambda names: [
                huggingface_hub.snapshot_download(name, allow_patterns=["*.json", "*.safetensors"])
                for name in names
            ]
        ),
        lambda: [lambda names: list(map(mpnet.download, names))],
        grows=False,
    )
