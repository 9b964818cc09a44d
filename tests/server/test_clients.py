"""The real clients, against the library's own bits."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import ollama
import openai
import pytest
from checkpoints import TINY, WIDTH, text_of_length
from heads import SEQUENCE, TEXTS, write_text_model
from huggingface_hub import InferenceClient
from langchain_openai import OpenAIEmbeddings
from serving import Server

import mpnet

pytestmark = pytest.mark.filterwarnings("ignore::mpnet.TruncationWarning")
FILLED = [*filter(None, TEXTS), text_of_length(600)]
KEY = "a-key"


@pytest.fixture(scope="module")
def server():
    with Server("--api-key", KEY) as running:
        yield running


def clients(server):
    return (
        openai.OpenAI(base_url=f"{server.url}/v1", api_key=KEY),
        ollama.Client(server.url, headers={"Authorization": f"Bearer {KEY}"}),
        InferenceClient(server.url, api_key=KEY),
    )


def assert_same(vectors, expected):
    np.testing.assert_array_equal(np.array(vectors, np.float32), expected, strict=True)


def expected(texts, dimensions=None, model=TINY, normalize=True):
    if dimensions is None:
        return mpnet.TextEmbedding(model, normalize=normalize).embed(texts)
    cutting = mpnet.SentenceTransformer(model, truncate_dim=dimensions)
    return cutting.encode(texts, normalize_embeddings=normalize)


@pytest.mark.parametrize("options", [{}, {"encoding_format": "float"}, {"dimensions": 7}])
def test_openai(server, options):
    texts = [*FILLED, ""]
    result = clients(server)[0].embeddings.create(model="tiny", input=texts, **options)
    assert_same([row.embedding for row in result.data], expected(texts, options.get("dimensions")))
    assert [row.index for row in result.data] == list(range(len(texts)))
    counts = [min(384, mpnet.TextEmbedding(TINY).token_count(text)) for text in texts]
    assert result.usage.prompt_tokens == result.usage.total_tokens == sum(counts)


def test_openai_lists_the_model_and_reads_our_errors(server):
    client = clients(server)[0]
    assert [model.id for model in client.models.list()] == [str(TINY)]
    with pytest.raises(openai.NotFoundError, match="--served-model-name") as raised:
        client.embeddings.create(model="text-embedding-3-small", input="a")
    assert raised.value.code == "model_not_found"
    assert str(TINY) in raised.value.message
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="another").embeddings.create(model="tiny", input="a")


def test_langchain(server):
    def embeddings(**options):
        return OpenAIEmbeddings(base_url=f"{server.url}/v1", api_key=KEY, model="tiny", **options)

    plain = embeddings(check_embedding_ctx_length=False)
    assert_same(plain.embed_documents(TEXTS * 100), expected(TEXTS * 100))
    assert_same(plain.embed_query(TEXTS[0]), expected(TEXTS[0])[0])


def test_langchain_is_told_not_to_send_ids(server, monkeypatch):
    import tiktoken

    # Its real tables would have to be downloaded.
    ranks = {bytes([i]): i for i in range(256)}
    encoding = tiktoken.Encoding("bytes", pat_str=".", mergeable_ranks=ranks, special_tokens={})
    monkeypatch.setattr(tiktoken, "encoding_for_model", lambda name: encoding)
    with pytest.raises(openai.BadRequestError, match="check_embedding_ctx_length=False"):
        OpenAIEmbeddings(base_url=f"{server.url}/v1", api_key=KEY).embed_documents(TEXTS[:2])


def test_ollama(server):
    client = clients(server)[1]
    assert_same(client.embed("tiny:latest", FILLED).embeddings, expected(FILLED))
    assert_same(client.embed("tiny", FILLED, dimensions=5).embeddings, expected(FILLED, 5))
    assert_same(client.embed("tiny", "a", dimensions=WIDTH + 1).embeddings, expected("a"))
    assert_same(client.embeddings("tiny", "a").embedding, expected("a")[0])
    assert client.embed("tiny", "a").prompt_eval_count == 3
    assert client.embed("tiny", "").embeddings == client.embed("tiny", []).embeddings == []
    assert [model.model for model in client.list().models] == [str(TINY)]
    with pytest.raises(ollama.ResponseError, match=r"384 tokens.*400"):
        client.embed("tiny", FILLED, truncate=False)
    with pytest.raises(ollama.ResponseError, match=r"--served-model-name.*404"):
        client.embed("nomic-embed-text", "a")


def test_huggingface_hub(server):
    client = clients(server)[2]
    assert_same(client.feature_extraction(FILLED), expected(FILLED))
    assert_same(client.feature_extraction("a", normalize=False), expected("a", normalize=False))
    assert_same(client.feature_extraction("a", prompt_name="query"), expected("query: a"))
    vectors = expected(FILLED)
    cosines = client.sentence_similarity(FILLED[0], FILLED[1:])
    assert cosines == pytest.approx(vectors[1:] @ vectors[0], abs=1e-6)
    assert InferenceClient(server.url, provider="hf-inference", api_key=KEY).health_check()


def test_huggingface_hub_with_a_classifier(tmp_path):
    [[best]] = mpnet.TextClassifier(write_text_model(tmp_path, SEQUENCE)).classify(TEXTS[0])
    with Server(model=tmp_path) as server:
        found = InferenceClient(server.url, api_key=KEY).text_classification(TEXTS[0])
    assert (found.label, np.float32(found.score)) == (best["label"], best["score"])


def assert_same_bits_together(server, model, rounds):
    """Each client has options of its own, and all of them share the queue."""
    with_openai, with_ollama, with_hub = clients(server)
    ways = [
        (
            lambda t: [r.embedding for r in with_openai.embeddings.create(model="", input=t).data],
            {},
        ),
        (lambda t: with_ollama.embed("tei", t, dimensions=9).embeddings, {"dimensions": 9}),
        (lambda t: with_hub.feature_extraction(t, normalize=False), {"normalize": False}),
        (lambda t: with_hub.feature_extraction(t), {}),
    ]
    wanted = [expected(FILLED, model=model, **settings) for _, settings in ways]

    def call(seed):
        rows = np.random.RandomState(seed).randint(len(FILLED), size=1 + seed % 7)
        way = seed % len(ways)
        assert_same(ways[way][0]([FILLED[row] for row in rows]), wanted[way][rows])

    with ThreadPoolExecutor(32) as pool:
        list(pool.map(call, range(rounds)))


def test_the_same_bits_under_concurrency(server):
    assert_same_bits_together(server, TINY, 400)


def test_the_real_model_under_concurrency(real_model):
    with Server(model=real_model()) as server:
        assert_same_bits_together(server, real_model(), 32)
        assert server.get("/info").value["model_type"] == {"embedding": {"pooling": "mean"}}
