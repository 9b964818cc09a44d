"""Compares the GPU's vectors with the CPU's at every length, and times it against
sentence-transformers. The model is a seeded random one of the base size."""

import argparse
import importlib.util
import itertools
import json
import statistics
import string
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

import mpnet
from public_data import cosines

SPECIAL = ["<s>", "<pad>", "</s>", "[UNK]", "<mask>"]
WORDS = ["".join(w) for w in itertools.product(string.ascii_lowercase, repeat=3)]
LEAST_COSINES = {"float32": 0.99999, "float16": 0.9999, "bfloat16": None}
LEAST_SPEED_UP = 3
BIAS_DEVIATION = 2.1  # That of all-mpnet-base-v2's table.


def write_model(folder: Path, shape: dict[str, Any], length: int) -> None:
    config = mpnet.MPNetConfig(vocab_size=len(SPECIAL + WORDS), **shape)
    mpnet.MPNetModel(config).save_pretrained(folder)
    tensors, name = (
        load_file(folder / "model.safetensors"),
        "encoder.relative_attention_bias.weight",
    )
    tensors[name] = tensors[name] * np.float32(BIAS_DEVIATION / tensors[name].std())
    save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})
    (folder / "vocab.txt").write_text("\n".join(SPECIAL + WORDS) + "\n")
    settings = {"tokenizer_class": "MPNetTokenizer", "model_max_length": length}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))


def texts_of(lengths: Iterable[int]) -> list[str]:
    chance = np.random.RandomState(0)
    return [" ".join(WORDS[i] for i in chance.randint(len(WORDS), size=n - 2)) for n in lengths]


def has_fidelity(folder: Path, length: int) -> bool:
    texts = texts_of(range(2, length + 1))
    wanted = mpnet.TextEmbedding(folder, compute_type="float32").embed(texts)
    passed = True
    for kind, least in LEAST_COSINES.items():
        settings: Any = {"device": "cuda", "compute_type": kind}
        found = cosines(mpnet.TextEmbedding(folder, **settings).embed(texts), wanted)
        print(f"{kind}: worst cosine {found.min():.7f}, at {found.argmin() + 2} tokens")
        passed &= least is None or bool(found.min() >= least)
    return passed


def seconds_of(encode: Callable[[list[str]], object], calls: list[list[str]]) -> float:
    start = time.perf_counter()
    for texts in calls:
        encode(texts)
    return time.perf_counter() - start


def is_fast(folder: Path, scale: int, rival_device: str) -> bool:
    """The rival gets the best of three batch sizes. Both end with their vectors in main memory."""
    from sentence_transformers import SentenceTransformer

    ours = mpnet.TextEmbedding(folder, device="cuda")
    rival = SentenceTransformer(str(folder), device=rival_device).half()
    engines: list[Callable[[list[str]], object]] = [ours.embed]
    engines += [partial(rival.encode, batch_size=size) for size in (32, 128, 512)]
    lengths = np.random.RandomState(0).randint
    passed = True
    for name, calls in {
        "Short texts": [texts_of(lengths(6, 30, 200 * scale))],
        "Long texts": [texts_of(lengths(200, 385, 20 * scale))],
        "Single queries": [[text] for text in texts_of(lengths(6, 30, 3 * scale))],
    }.items():
        rounds = [[seconds_of(engine, calls) for engine in engines] for _ in range(6)]
        own, *others = (statistics.median(times[1:]) for times in zip(*rounds, strict=True))
        texts = sum(map(len, calls))
        print(
            f"{name}: {texts / own:,.0f} a second, {min(others) / own:.1f}× sentence-transformers"
        )
        passed &= min(others) / own >= LEAST_SPEED_UP
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tiny", action="store_true", help="only try this script, with a tiny model"
    )
    tiny = parser.parse_args().tiny
    shape = {
        "hidden_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "intermediate_size": 8,
    }
    with tempfile.TemporaryDirectory() as name:
        write_model(Path(name), shape if tiny else {}, length := 20 if tiny else 512)
        passed = has_fidelity(Path(name), length)
        if importlib.util.find_spec("sentence_transformers"):
            passed &= is_fast(Path(name), 1 if tiny else 100, "cpu" if tiny else "cuda") or tiny
        else:
            print("sentence-transformers is not installed, so nothing was timed.")
            passed &= tiny
    sys.exit(0 if passed else "A target was missed.")


if __name__ == "__main__":
    main()
