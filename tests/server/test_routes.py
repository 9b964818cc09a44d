"""Each route's results and refusals."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from checkpoints import FIXTURES, TINY, WIDTH, text_of_length
from command import on_records, on_texts
from heads import (
    ANSWER,
    CHOICE,
    MASKED,
    MLM,
    PAIRS,
    SEQUENCE,
    TAGS,
    TEXTS,
    TOKEN,
    write_setfit_body,
    write_text_model,
)
from serving import Server

import mpnet

pytestmark = pytest.mark.filterwarnings("ignore::mpnet.TruncationWarning")
FILLED = [text for text in TEXTS if text]
LONG = text_of_length(3000)
HEADS = {
    "classifier": (SEQUENCE, 3),
    "reranker": (SEQUENCE, 1),
    "tag": (TOKEN, TAGS),
    "answer": (ANSWER, 2),
    "choose": (CHOICE, 1),
    "fill-mask": (MLM, 2),
}


@pytest.fixture(scope="module")
def server():
    with Server() as running:
        yield running


def with_head(folder, name):
    kind, labels = HEADS[name]
    return write_text_model(folder, kind, labels=labels)


def floats(values):
    return np.array(values, np.float32).tolist()


def test_embed_counts_in_its_headers(server):
    answer = server.post("/embed", {"inputs": ["é a", LONG]})
    assert floats(answer.value) == mpnet.TextEmbedding(TINY).embed(["é a", LONG]).tolist()
    assert answer.headers["x-compute-characters"] == str(3 + len(LONG))
    assert answer.headers["x-compute-tokens"] == str(4 + 384)
    assert answer.headers["x-truncated-inputs"] == "1"
    times = [int(answer.headers[f"x-{n}-time"]) for n in ("tokenization", "queue", "inference")]
    assert 0 <= sum(times) <= int(answer.headers["x-total-time"])


def test_either_end_can_be_cut(server):
    words = LONG.split()
    for direction, kept in {"Left": words[-382:], "right": words[:382]}.items():
        cut = server.post("/embed", {"inputs": LONG, "truncation_direction": direction})
        assert cut.value == server.post("/embed", {"inputs": " ".join(kept)}).value


def test_long_texts_can_be_averaged():
    with Server("--overflow", "mean") as server:
        answer = server.post("/embed", {"inputs": [LONG, "a"], "truncate": False})
        server.post("/embed_all", {"inputs": "a"}).assert_refused(424, "--overflow")
    assert (
        floats(answer.value)
        == mpnet.TextEmbedding(TINY, overflow="mean").embed([LONG, "a"]).tolist()
    )
    assert int(answer.headers["x-compute-tokens"]) > 3000


def test_embed_all(server):
    found = server.post("/embed_all", {"inputs": FILLED}).value
    assert [floats(rows) for rows in found] == [
        rows.tolist() for rows in mpnet.TextEmbedding(TINY).embed_tokens(FILLED)
    ]


def test_tokens_and_ids_go_round(server):
    [tokens] = server.post("/tokenize", {"inputs": "Thé ferry"}).value
    assert tokens[0] == {"id": 0, "text": "<s>", "special": True, "start": None, "stop": None}
    assert [(t["text"], t["start"], t["stop"]) for t in tokens[1:-1]] == [
        ("Thé", 0, 4),
        ("ferry", 5, 10),
    ]
    ids = [token["id"] for token in tokens]
    assert server.post(
        "/tokenize", {"inputs": ["Thé ferry"], "add_special_tokens": False}
    ).value == [tokens[1:-1]]
    assert server.post("/decode", {"ids": ids}).value == ["the ferry"]
    assert server.post("/decode", {"ids": [ids], "skip_special_tokens": False}).value == [
        "<s> the ferry </s>"
    ]
    vector = server.post("/embed", {"inputs": "Thé ferry"}).value
    assert (
        server.post("/embed", {"inputs": ids}).value
        == server.post("/", {"inputs": [ids]}).value
        == vector
    )


def test_metrics():
    with Server() as server:
        for inputs in ("a", ["a", "a a", "b"], 5):
            server.post("/embed", {"inputs": inputs})
        for method in ("single", "batch"):
            assert server.metric("te_request_count", method=method) == 1
            assert server.metric("te_request_success", method=method) == 1
        assert server.metric("te_request_failure", err="validation") == 1
        assert server.metric("te_embed_success") == server.metric("te_batch_next_size_sum") == 4
        assert server.metric("te_request_input_length_bucket", le="4") == 4
        assert server.metric("te_request_input_length_bucket", le="2") == 0
        assert server.metric("te_embed_inference_duration_bucket", le="+Inf") == 2


def assert_predicts(server, model, inputs, **options):
    found = server.post("/predict", {"inputs": inputs, **options}).value
    for texts, labels in zip(inputs, found, strict=True):
        [wanted] = model.classify(*texts, top_k=99, **options)
        assert [label | {"score": floats(label["score"])} for label in labels] == wanted


def test_predict(tmp_path):
    model = mpnet.TextClassifier(with_head(tmp_path, "classifier"))
    with Server(model=tmp_path) as server:
        mixed = [[a, b][: 1 + i % 2] for i, (a, b) in enumerate(PAIRS[:-1])]
        assert_predicts(server, model, mixed)
        assert_predicts(server, model, [*mixed, [LONG]], raw_scores=True)
        [lone, pair] = server.post("/predict", {"inputs": [["a"], ["a", "b"]]}).value
        assert server.post("/", {"inputs": "a"}).value == lone
        assert server.post("/predict", {"inputs": "a", "top_k": 2}).value == lone[:2]
        assert server.post("/predict", {"inputs": ["a", "b"]}).value == pair
        assert server.get("/info").value["model_type"]["classifier"]["label2id"]["class 2"] == 2
        server.post("/predict", {"inputs": ["a", "b", "c"]}).assert_refused(
            422, "a batch of texts is"
        )
        server.post("/rerank", {"query": "a", "texts": ["b"]}).assert_refused(424, "3 labels")
        server.post("/v1/embeddings", {"input": "a"}).assert_refused(400, "--task", "use /predict")


def test_predict_with_setfit(tmp_path):
    folder = write_setfit_body(tmp_path / "model")
    shutil.copytree(FIXTURES / "setfit/named", folder, dirs_exist_ok=True)
    with Server(model=folder) as server:
        assert_predicts(server, mpnet.TextClassifier(folder), [[text] for text in FILLED])
        server.post("/predict", {"inputs": ["a", "b"]}).assert_refused(422, "not pairs")
    with Server("--task", "embed", model=folder) as server:
        assert len(server.post("/embed", {"inputs": "a"}).value[0]) == WIDTH


@pytest.mark.parametrize("raw_scores", [False, True])
def test_rerank(tmp_path, raw_scores):
    wanted = mpnet.TextClassifier(with_head(tmp_path, "reranker")).rerank(
        "a", TEXTS, raw_scores=raw_scores
    )
    body = {"query": "a", "texts": TEXTS, "raw_scores": raw_scores}
    with Server(model=tmp_path) as server:
        found = server.post("/rerank", body | {"return_text": True}).value
        assert [hit | {"score": floats(hit["score"])} for hit in found] == wanted
        assert set(server.post("/", body).value[0]) == {"index", "score"}
        assert "reranker" in server.get("/info").value["model_type"]


QUESTIONS = [{"question": a, "context": b} for a, b in [*PAIRS, ("when", LONG)]]
CHOICES = [{"prompt": text, "choices": TEXTS[i : i + 3]} for i, text in enumerate(TEXTS)]


@pytest.mark.parametrize(
    ("route", "inputs", "options", "flags"),
    [
        ("tag", [*TEXTS, LONG], {}, []),
        ("answer", QUESTIONS, {}, []),
        (
            "answer",
            QUESTIONS,
            {"top_k": 3, "allow_no_answer": False},
            ["--top-k=3", "--always-answer"],
        ),
        ("choose", CHOICES, {}, []),
        ("fill-mask", [*MASKED, f"{LONG} <mask>"], {"top_k": 2}, ["--top-k=2"]),
    ],
)
def test_the_heads_give_what_the_command_gives(tmp_path, route, inputs, options, flags):
    run = on_texts if isinstance(inputs[0], str) else on_records
    wanted = run(route, with_head(tmp_path, route), inputs, *flags)
    with Server(model=tmp_path) as server, ThreadPoolExecutor(8) as pool:
        assert server.post(f"/{route}", {"inputs": inputs} | options).value == wanted
        singly = pool.map(
            lambda one: server.post(f"/{route}", {"inputs": one, "parameters": options}), inputs
        )
        assert [answer.value[0] for answer in singly] == wanted
        server.post("/", {"inputs": inputs}).assert_refused(424, f"/{route}")


def test_a_text_with_no_mask_is_named(tmp_path):
    with Server(model=with_head(tmp_path, "fill-mask")) as server:
        server.post("/fill-mask", {"inputs": ["<mask>", "a"]}).assert_refused(
            422, "index 1", "no <mask>"
        )


ROUTES = {"/embed": "inputs", "/v1/embeddings": "input", "/api/embed": "input"}
SHAPES = {
    "/embed": lambda e: set(e) == {"error", "error_type"},
    "/v1/embeddings": lambda e: set(e["error"]) == {"message", "type", "param", "code"},
    "/api/embed": lambda e: set(e) == {"error"} and isinstance(e["error"], str),
}


@pytest.mark.parametrize("path", ROUTES)
@pytest.mark.parametrize(
    ("body", "tei_status", "phrase"),
    [
        (b"", 400, "not JSON"),
        (b'{"X": "a"', 400, "at byte"),
        (b'{"X": "a"} {}', 400, "not JSON"),
        (b'{"X": "caf\xe9"}', 400, "UTF-8"),
        (b'{"X": "\\ud800"}', 400, "surrogate"),
        (b'{"X": 1e999}', 400, "too large"),
        (b'{"X": "a"}\0 and more', 400, "NUL"),
        (b'{"X": NaN}', 400, "not JSON"),
        (b"[" * 100_000, 400, "--max-json-depth"),
        (b'["a"]', 422, "a JSON object"),
        (b'{"X": 5}', 422, "must be a string, but is 5"),
        (b'{"X": ["a", null]}', 422, "[1]` must be a string"),
        (b'{"X": "a", "dimensions": -1}', 422, "`dimensions`"),
        (b'{"X": "a", "dimensions": 2.5}', 422, "`dimensions`"),
        (b'{"X": "a", "truncate": "no"}', 422, "true or false"),
        (b'{"X": "a", "model": 3}', 422, "`model`"),
        (json.dumps({"X": ["a"] * 2049}).encode(), 422, "--max-client-batch-size"),
        (json.dumps({"X": ["a", LONG], "truncate": False}).encode(), 422, "index 1"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_bodies_get_each_apis_own_error(server, path, body, tei_status, phrase):
    answer = server.post(path, body.replace(b'"X"', json.dumps(ROUTES[path]).encode()))
    answer.assert_refused(tei_status if path == "/embed" else 400, phrase)
    assert SHAPES[path](json.loads(answer.text))


@pytest.mark.parametrize(
    ("path", "body", "status", "phrase"),
    [
        ("/embed", {}, 422, "missing"),
        ("/embed", {"inputs": ""}, 400, "empty"),
        ("/embed", {"inputs": []}, 400, "empty"),
        ("/embed", {"inputs": [99999]}, 422, "99999"),
        ("/embed", {"inputs": [[5], "a"]}, 422, "token ids"),
        ("/embed", {"inputs": "a", "dimensions": WIDTH + 1}, 422, f"1 to {WIDTH}"),
        ("/embed", {"inputs": "a", "prompt_name": "x"}, 422, "document, query"),
        ("/embed", {"inputs": "a", "truncation_direction": "up"}, 422, "'left' or 'right'"),
        ("/embed", {"inputs": "a", "model": "other/tiny"}, 404, "--served-model-name"),
        ("/decode", {"ids": [1, -1]}, 422, "ids[1]"),
        ("/predict", {"inputs": "a"}, 424, "--task"),
        ("/v1/embeddings", {"input": [5, 6]}, 400, "check_embedding_ctx_length=False"),
        ("/v1/embeddings", {"input": ["a", [5]]}, 400, "check_embedding_ctx_length=False"),
        ("/v1/embeddings", {"input": "a", "encoding_format": "hex"}, 400, "'base64'"),
        ("/api/embed", {"input": [5, 6]}, 400, "a string"),
        ("/api/embeddings", {"prompt": ["a"]}, 400, "a string"),
        ("/api/embeddings", {"prompt": "a", "model": "tiny:q4"}, 404, "--served-model-name"),
        ("/v1/embeddings", {"input": "a", "model": "large", "dimensions": 999}, 404, "large"),
        ("/v1/chat/completions", {}, 404, "/openapi.json"),
        ("/info", {}, 405, "GET"),
    ],
)
def test_refusals(server, path, body, status, phrase):
    server.post(path, body).assert_refused(status, phrase)


def test_an_error_quotes_little_of_the_request(server):
    assert len(server.post("/embed", {"inputs": "a", "prompt_name": "x" * 10**6}).text) < 2000


def test_answers_that_would_be_huge_are_refused(tmp_path):
    body = {"inputs": {"question": "a", "context": ("the" + " " * 10_000) * 50}}
    with Server(model=with_head(tmp_path, "answer")) as server:
        assert server.post("/answer", body).status == 200
        server.post("/answer", body | {"top_k": 1000}).assert_refused(413, "--max-request-memory")


def test_an_overflow_is_an_error_and_never_a_vector(model):
    tensors, name = model.tensors(), "embeddings.LayerNorm.weight"
    model.save(tensors | {name: tensors[name] * np.float32(1e30)})
    with Server(model=model) as server:
        server.post("/embed", {"inputs": "a"}).assert_refused(424, "overflow")
        server.post("/embed_all", {"inputs": "a"}).assert_refused(424, "overflow")
        server.post("/v1/embeddings", {"input": "a"}).assert_refused(500, "overflow")


@pytest.mark.parametrize("head", [None, *HEADS])
def test_schemathesis(tmp_path, head):
    checks = "not_a_server_error,response_schema_conformance,content_type_conformance"
    only = {None: ".", "classifier": "^/predict", "reranker": "^/rerank"}.get(head, f"^/{head}")
    with Server(model=with_head(tmp_path / "model", head) if head else TINY) as server:
        flags = f"--checks {checks} --include-path-regex {only} --max-examples 25 --seed 0"
        flags += " --phases examples,fuzzing"
        result = subprocess.run(
            [
                Path(sys.executable).with_name("st"),
                "run",
                f"{server.url}/openapi.json",
                *flags.split(),
            ],
            capture_output=True,
            text=True,
            cwd=tmp_path,
            check=False,
        )
        assert result.returncode == 0, result.stdout
        assert server.metric(f"te_{'predict' if head else 'embed'}_success") > 0
