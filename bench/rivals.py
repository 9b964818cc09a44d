"""The rivals' side of the benchmark: rivals.py LIBRARY MODEL ARITHMETIC THREADS.

Each imports only what it needs, since that counts towards its start-up and memory.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer
from workers import WORK

from public_data import Vectors

Embed = Callable[[list[str]], Vectors]
Inputs = dict[str, Any]

MAX_LENGTH = 384
BATCH_TOKENS = 1024
MOST_PADDING = 0.05


def exported(model: Path, name: str) -> Path:
    return WORK / model.name / name


def load_tokenizer(model: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_LENGTH)
    return tokenizer


def padded(ids: list[list[int]]) -> Inputs:
    length = max(map(len, ids))
    return {
        "input_ids": np.array([row + [1] * (length - len(row)) for row in ids]),
        "attention_mask": np.array([[1] * len(row) + [0] * (length - len(row)) for row in ids]),
    }


def batches(lengths: list[int]) -> list[list[int]]:
    """Indices sorted by length and grouped so that little of the work is padding."""
    groups: list[list[int]] = []
    for i in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        if groups:
            group = groups[-1]
            size = lengths[group[0]] * (len(group) + 1)
            real = sum(lengths[j] for j in group) + lengths[i]
            if size <= BATCH_TOKENS and real >= (1 - MOST_PADDING) * size:
                group.append(i)
                continue
        groups.append([i])
    return groups


def pipeline(model: Path, encoder: Callable[[Inputs], Vectors]) -> Embed:
    """Tokenizing, mean pooling and normalising, around an exported encoder."""
    tokenizer = load_tokenizer(model)

    def embed(texts: list[str]) -> Vectors:
        ids = [encoding.ids for encoding in tokenizer.encode_batch(texts)]
        rows = {}
        for group in batches([len(row) for row in ids]):
            for i, tokens in zip(group, encoder(padded([ids[i] for i in group])), strict=True):
                rows[i] = tokens[: len(ids[i])].mean(0)
        vectors = np.array([rows[i] for i in range(len(texts))])
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    return embed


def sentence_transformers(model: Path, arithmetic: str, threads: int) -> Embed:
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(threads)
    dtype = torch.bfloat16 if arithmetic == "bf16" else torch.float32
    encoder = SentenceTransformer(str(model), device="cpu", model_kwargs={"dtype": dtype})
    if arithmetic == "int8":
        torch.ao.quantization.quantize_dynamic(encoder, {torch.nn.Linear}, inplace=True)
    return lambda texts: np.asarray(encoder.encode(texts))


def onnx_runtime(model: Path, arithmetic: str, threads: int) -> Embed:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(str(exported(model, f"{arithmetic}.onnx")), options)
    return pipeline(model, lambda inputs: session.run(None, inputs)[0])


def open_vino(model: Path, arithmetic: str, threads: int) -> Embed:
    # Importing the converter, as `import openvino` would, sends usage statistics.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    import openvino

    settings = {"INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY"}
    if arithmetic != "int8":
        settings["INFERENCE_PRECISION_HINT"] = arithmetic
    graph = exported(model, "int8.xml" if arithmetic == "int8" else "f32.xml")
    request = openvino.Core().compile_model(graph, "CPU", settings).create_infer_request()
    return pipeline(model, lambda inputs: request.infer(inputs, share_outputs=True)[0])


def tokie_counts(model: Path, arithmetic: str, threads: int) -> Embed:
    """Its flat batch call, which makes no Python object for a text or a token."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    import tokie

    tokenizer = tokie.Tokenizer.from_json(str(model / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return lambda texts: np.asarray(tokenizer.encode_batch_flat(texts)[1])[:, None]


LIBRARIES = {
    "sentence-transformers": sentence_transformers,
    "ONNX Runtime": onnx_runtime,
    "OpenVINO": open_vino,
    "tokie": tokie_counts,
}


def serve(embed: Embed) -> None:
    for request in sys.stdin:
        verb, source, output = request.rstrip("\n").split("\t")
        texts = [json.loads(line)["text"] for line in Path(source).read_text().splitlines()]
        start = time.perf_counter()
        results = [embed([text]) for text in texts] if verb == "single" else [embed(texts)]
        seconds = time.perf_counter() - start
        np.save(output, np.concatenate(results))
        print(seconds, flush=True)


if __name__ == "__main__":
    library, folder, kind, count = sys.argv[1:]
    serve(LIBRARIES[library](Path(folder), kind, int(count)))
