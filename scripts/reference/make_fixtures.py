"""Writes tests/fixtures: a tiny model, and what sentence-transformers computes from it, from its
variants and from the real models."""

import shutil
import string
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from hard_texts import HARD_TEXTS
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Normalize, Pooling, Transformer
from transformers import MPNetConfig, MPNetModel, MPNetTokenizer

sys.path.append(str(Path(__file__).parents[2] / "tests/cli"))
import checkpoints as tiny


def write_tiny_model(scratch: Path) -> None:
    letters = [*string.ascii_lowercase, *string.digits, *"TPçéèûпаромс渡"]
    words = [*tiny.PROSE.split(), *string.punctuation, "query", "document"]
    tokens = ["<s>", "<pad>", "</s>", "<unk>", "[UNK]", *words, *letters]
    tokens = [*dict.fromkeys(tokens), *(f"##{letter}" for letter in letters), "##ing", "<mask>"]
    vocabulary = {token: i for i, token in enumerate(tokens)}
    MPNetTokenizer(vocab=vocabulary).save_pretrained(scratch)

    config = MPNetConfig(
        vocab_size=len(tokens),
        hidden_size=tiny.WIDTH,
        num_attention_heads=3,
        num_hidden_layers=2,
        intermediate_size=40,
        max_position_embeddings=514,
        layer_norm_eps=1e-5,
    )
    torch.manual_seed(0)
    encoder = MPNetModel(config)
    tensors = tiny.random_encoder(len(tokens), tiny.WIDTH, heads=3, layers=2, inner=40)
    encoder.load_state_dict(encoder.state_dict() | {k: torch.tensor(v) for k, v in tensors.items()})
    encoder.save_pretrained(scratch)

    modules = [Transformer(str(scratch), max_seq_length=384), Pooling(tiny.WIDTH), Normalize()]
    prompts = {"query": "query: ", "document": "document: "}
    shutil.rmtree(tiny.TINY, ignore_errors=True)
    SentenceTransformer(modules=modules, prompts=prompts).save(
        str(tiny.TINY), create_model_card=False
    )


def load(model: str | Path) -> SentenceTransformer:
    return SentenceTransformer(str(model), device="cpu", model_kwargs={"dtype": torch.float32})


def tiny_results(scratch: Path) -> dict[str, Any]:
    results = {}
    texts = [*HARD_TEXTS, tiny.text_of_length(400)]
    for name, change in tiny.VARIANTS.items():
        checkpoint = tiny.Checkpoint(scratch / name)
        change(checkpoint)
        results[name] = load(checkpoint.folder).encode(texts)
    for function in tiny.SIMILARITIES:
        checkpoint = tiny.Checkpoint(scratch / function)
        tiny.with_similarity(checkpoint, function)
        model = load(checkpoint.folder)
        vectors = model.encode(tiny.SIMILAR_TEXTS)
        results[function] = model.similarity(vectors[:1], vectors[1:]).numpy()[0]

    results["document_without_prompt"] = load(scratch / "passage_prompt_only").encode_document(
        texts
    )
    model = load(tiny.TINY)
    results["query"] = model.encode_query(texts)
    results["document"] = model.encode_document(texts)
    model.max_seq_length = 512
    results["every_length"] = model.encode([tiny.text_of_length(n) for n in range(2, 513)])
    return results


def hidden_states(name: str, text: str) -> torch.Tensor:
    """Those of every fourth layer."""
    model = load(name)
    ids = model.tokenizer(text, return_tensors="pt").input_ids
    with torch.no_grad():
        return torch.stack(model[0].auto_model(ids, output_hidden_states=True).hidden_states[::4])


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write_tiny_model(Path(scratch, "encoder"))
        np.savez(tiny.FIXTURES / "tiny_expected.npz", **tiny_results(Path(scratch)))
    texts = [*HARD_TEXTS, *map(tiny.text_of_length, tiny.REAL_LENGTHS)]
    real = {
        name: load(name).encode(texts, batch_size=1)
        for name in (*tiny.REAL_MODELS, tiny.MULTILINGUAL)
    }
    real["hidden_states"] = hidden_states(tiny.REAL_MODELS[0], HARD_TEXTS[0])
    np.savez(tiny.FIXTURES / "real_expected.npz", **real)


if __name__ == "__main__":
    main()
