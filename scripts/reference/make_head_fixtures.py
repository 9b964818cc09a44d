"""Writes what transformers, sentence-transformers, SetFit and the usual scorers compute from the
models of tests/cli/heads.py, and the checkpoints that only those libraries can write."""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import seqeval.metrics
import torch
import transformers
from references import best_spans, choice_probabilities, first_piece_labels, run_model
from scipy.stats import pearsonr, spearmanr
from sentence_transformers import CrossEncoder, SentenceTransformer
from setfit import SetFitModel
from sklearn.metrics import accuracy_score, f1_score, mean_squared_error, ndcg_score
from torchmetrics.functional.text import squad
from transformers import Pipeline, pipeline

from public_data import Vectors

sys.path.append(str(Path(__file__).parents[2] / "tests/cli"))
import heads
from checkpoints import FIXTURES, REAL_MASKED, TINY

Results = dict[str, Any]


def model_outputs(scratch: Path) -> Results:
    results = {}
    for name, case in heads.CASES.items():
        for output, values in run_model(case.kind, case.write(scratch / name), case.inputs).items():
            results[f"{name}/{output}"] = values
    return results


def write_pickles(scratch: Path) -> None:
    """Among the tensors are a transposed one, and two views of one storage."""
    source = heads.write_model(scratch / "pickled", heads.MLM, "gelu_new")
    state = transformers.MPNetForMaskedLM.from_pretrained(source).state_dict()
    state["lm_head.dense.weight"] = state["lm_head.dense.weight"].T.contiguous().T
    gain, bias = "lm_head.layer_norm.weight", "lm_head.layer_norm.bias"
    state[gain], state[bias] = torch.stack([state[gain], state[bias]])
    state["lm_head.dense.bias"] = torch.nn.Parameter(state["lm_head.dense.bias"])
    state["mpnet.embeddings.position_ids"] = torch.arange(8).expand(1, -1)
    folder = FIXTURES / "torch"
    folder.mkdir(exist_ok=True)
    torch.save(state, folder / "zip.bin")
    torch.save(state, folder / "early.bin", _use_new_zipfile_serialization=False)
    torch.save({name: tensor.bfloat16() for name, tensor in state.items()}, folder / "bf16.bin")


def classifier_results(scratch: Path) -> Results:
    results: Results = {}

    def scores(classify: Pipeline, inputs: list[Any]) -> Vectors:
        rows = classify(inputs, top_k=None)
        return np.array(
            [[x["score"] for x in sorted(row, key=lambda x: x["label"])] for row in rows]
        )

    for name, fields in heads.CLASSIFIERS.items():
        folder = str(heads.write_text_model(scratch / name, heads.SEQUENCE, **fields))
        if "reranker" in name:
            pairs = [(heads.TEXTS[0], text) for text in heads.TEXTS[1:-1]]
            results[name] = CrossEncoder(folder).predict(pairs)
            continue
        classify = pipeline("text-classification", folder)
        results[name] = scores(classify, heads.TEXTS)
        results[f"{name} pairs"] = scores(
            classify, [{"text": a, "text_pair": b} for a, b in heads.PAIRS[1:]]
        )
        if name == "regression":
            records = heads.labelled("pairs")
            actual = [r["score"] for r in records]
            found = scores(
                classify, [{"text": r["sentence1"], "text_pair": r["sentence2"]} for r in records]
            )[:, 0]
            results["evaluate regress"] = correlations(found, actual) | {
                "mse": mean_squared_error(actual, found)
            }
            continue
        records = heads.labelled(name)
        actual = [r["label"] for r in records]
        found = scores(classify, [r["text"] for r in records])
        chosen = found > 0.5 if name == "multi" else found.argmax(1)
        results[f"evaluate {name}"] = {
            "accuracy": accuracy_score(actual, chosen),
            "macro_f1": f1_score(actual, chosen, average="macro"),
        }
        if name == "multi":
            results["evaluate multi"]["micro_f1"] = f1_score(actual, chosen, average="micro")
    return results


def correlations(found: Vectors, actual: list[int]) -> Results:
    return {"spearman": spearmanr(found, actual)[0], "pearson": pearsonr(found, actual)[0]}


def load(scratch: Path, kind: str, **fields: object) -> tuple[Any, Any]:
    folder = heads.write_text_model(scratch / kind, kind, **fields)
    return getattr(transformers, f"MPNet{kind}").from_pretrained(
        folder
    ), transformers.AutoTokenizer.from_pretrained(folder)


def tagger_results(scratch: Path) -> Results:
    model, tokenizer = load(scratch, heads.TOKEN, labels=heads.TAGS)
    tag = pipeline("token-classification", model, tokenizer=tokenizer, aggregation_strategy="first")
    records = heads.labelled("tag")
    actual = [r["tags"] for r in records]
    found = [first_piece_labels(model, tokenizer, r["tokens"]) for r in records]
    return {
        "tag": [
            [[e["entity_group"], e["start"], e["end"], e["score"]] for e in entities]
            for entities in tag(heads.TEXTS)
        ],
        "evaluate tag": {
            name: getattr(seqeval.metrics, f"{name}_score")(actual, found)
            for name in ("f1", "precision", "recall", "accuracy")
        },
    }


def answer_results(scratch: Path) -> Results:
    model, tokenizer = load(scratch, heads.ANSWER)
    records = heads.labelled("answer")
    found, actual = [], []
    for i, r in enumerate(records):
        start, end, _ = best_spans(model, tokenizer, r["question"], r["context"], no_answer=False)[
            0
        ]
        found.append({"id": i, "prediction_text": r["context"][start:end]})
        actual.append({"id": i, "answers": r["answers"]})
    return {
        "answer": [best_spans(model, tokenizer, *pair)[:3] for pair in heads.PAIRS[1:]],
        "answer in windows": best_spans(
            model, tokenizer, "when ?", heads.PROSE, length=20, stride=5
        )[:3],
        "evaluate answer": {name: score / 100 for name, score in squad(found, actual).items()},
    }


def choice_results(scratch: Path) -> Results:
    model, tokenizer = load(scratch, heads.CHOICE)
    records = heads.labelled("choose")
    found = np.array(
        [choice_probabilities(model, tokenizer, r["prompt"], r["choices"]) for r in records]
    )
    return {
        "choose": found[:8],
        "evaluate choose": {
            "accuracy": accuracy_score([r["label"] for r in records], found.argmax(1))
        },
    }


def fills(fill: Pipeline, texts: list[str]) -> list[Any]:
    """For each text and mask, the candidates' ids, texts and scores."""
    found = [[masks] if isinstance(masks[0], dict) else masks for masks in map(fill, texts)]
    return [
        [[[c["token"], c["token_str"], c["score"]] for c in mask] for mask in masks]
        for masks in found
    ]


def vector_results() -> Results:
    model = SentenceTransformer(str(TINY))
    records = heads.labelled("pairs")
    first, second = (model.encode([r[key] for r in records]) for key in ("sentence1", "sentence2"))
    queries, documents, gains = heads.search_data()
    scores = model.similarity(model.encode_query(queries), model.encode_document(documents))
    return {
        "evaluate embed": correlations((first * second).sum(1), [r["score"] for r in records]),
        "evaluate search": {"ndcg@10": ndcg_score(gains, scores, k=10)},
    }


def setfit_results(scratch: Path) -> Results:
    results = {}
    shutil.rmtree(FIXTURES / "setfit", ignore_errors=True)
    texts = [r["text"] for r in heads.labelled("single")]
    numbers = [r["label"] for r in heads.labelled("single")]
    several = [r["label"] for r in heads.labelled("multi")]
    body = heads.write_setfit_body(scratch / "body")
    for name in heads.SETFIT_HEADS:
        options: Results = {
            "normalize_embeddings": name == "binary",
            "head_params": {"max_iter": 1000},
        }
        labels = {
            "numbered": numbers,
            "binary": [n % 2 for n in numbers],
            "named": [["é", "two", "one"][n] for n in numbers],
        }.get(name, several)
        if labels is several:
            options["multi_target_strategy"] = name
        if name == "constant":
            labels, options["multi_target_strategy"] = (
                [[0, n % 2, 1] for n in numbers],
                "one-vs-rest",
            )
        if name in ("numbered", "one-vs-rest"):
            options["labels"] = ["red", "green", "blue"]
        model = SetFitModel.from_pretrained(str(body), **options)
        model.fit(texts, labels, num_epochs=1)
        model.save_pretrained(scratch / "setfit")
        (FIXTURES / "setfit" / name).mkdir(parents=True)
        for file in ("model_head.pkl", "config_setfit.json"):
            shutil.copy(scratch / "setfit" / file, FIXTURES / "setfit" / name)
        scores = model.predict_proba(heads.TEXTS, as_numpy=True)
        results[f"setfit {name}"] = scores[..., 1] if scores.ndim == 3 else scores
    return results


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        np.savez(FIXTURES / "models_expected.npz", **model_outputs(scratch))
        write_pickles(scratch)
        results = vector_results()
        for make in (
            classifier_results,
            tagger_results,
            answer_results,
            choice_results,
            setfit_results,
        ):
            results |= make(scratch)
        model, tokenizer = load(scratch, heads.MLM)
        results["fill-mask"] = fills(
            pipeline("fill-mask", model, tokenizer=tokenizer), heads.MASKED
        )
    results["fill-mask xlm-roberta-base"] = fills(
        pipeline("fill-mask", "FacebookAI/xlm-roberta-base"), REAL_MASKED
    )
    lines = (
        f"{json.dumps(name)}: {json.dumps(value, default=lambda x: x.tolist())}"
        for name, value in sorted(results.items())
    )
    (FIXTURES / "tasks_expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
