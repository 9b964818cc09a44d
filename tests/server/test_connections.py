"""HTTP itself, the limits, overload and stopping."""

import contextlib
import json
import select
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from checkpoints import text_of_length
from heads import TAGS, TOKEN, write_text_model
from serving import DOCUMENTS, SLOWLY, Answer, Server, message, wait_for

QUERY = {"inputs": "the ferry"}
PLAIN = message("/embed", QUERY)
CHUNKED = b"POST /embed HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"


@pytest.fixture(scope="module")
def server():
    with Server("--payload-limit", "100000", "--client-timeout", "1") as running:
        yield running


def chunks(data, size):
    parts = [data[i : i + size] for i in range(0, len(data), size)]
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in [*parts, b""])


def is_answered(connection):
    return bool(select.select([connection], [], [], 0)[0])


def assert_overloaded(answer, flag):
    answer.assert_refused(429, flag)
    assert int(answer.headers["Retry-After"]) > 0


def test_every_way_of_sending_gives_the_same(server):
    wanted = server.exchange(PLAIN).value
    body = json.dumps(QUERY).encode()
    assert server.exchange(CHUNKED + chunks(body, 3)).value == wanted
    assert server.post("/embed?x=1", b"\xef\xbb\xbf" + body + b"\r\n").value == wanted
    assert server.exchange(PLAIN.replace(b"HTTP/1.1", b"HTTP/1.0")).value == wanted
    with server.send() as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in PLAIN:
            connection.sendall(bytes([byte]))
        assert Answer.read(connection).value == wanted
        connection.sendall(message("/embed", body, "Expect: 100-continue").removesuffix(body))
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        connection.sendall(body)
        assert Answer.read(connection).value == wanted


def test_pipelined_requests_are_answered_in_order(server):
    last = b"HEAD /info HTTP/1.1\r\nConnection: close\r\n\r\n"
    with server.send(PLAIN + b"\r\n" + message("/embed", {}) + PLAIN + last) as connection:
        stream = connection.makefile("rb").read()
    assert [part[:3] for part in stream.split(b"HTTP/1.1 ")[1:]] == [b"200", b"422", b"200", b"200"]
    assert stream.endswith(b"\r\n\r\n")


@pytest.mark.parametrize(
    ("data", "status", "phrase"),
    [
        (b"\x16\x03\x01\x02\x00\x01\r\n\r\n", 400, "HTTP/1.1"),
        (CHUNKED + b"zz\r\n", 400, "HTTP/1.1"),
        (message("/embed", QUERY, "Content-Length: 1"), 400, "HTTP/1.1"),
        (message("/embed", QUERY, "Content-Encoding: gzip"), 415, "compressed"),
        (message("/embed", QUERY, "Cookie: " + "a" * 17_000), 431, "--max-header-bytes"),
        (message("/embed", QUERY, *["A: b"] * 100_000), 431, "--max-header-bytes"),
        (b"GET /" + b"a" * 100_000, 431, "--max-header-bytes"),
        (CHUNKED + b"1;" + b"a" * 100_000, 431, "--max-header-bytes"),
        (b"POST /embed HTTP/1.1\r\nContent-Length: 100001\r\n\r\n", 413, "--payload-limit"),
        (message("/api/embed", b" " * 20_000_000), 413, "--payload-limit"),
        (CHUNKED + chunks(b" " * 200_000, 1000), 413, "--payload-limit"),
        (PLAIN[:20], 408, "--client-timeout"),
        (PLAIN[:-1], 408, "--client-timeout"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_limits_name_their_flags(server, data, status, phrase):
    answer = server.exchange(data)
    answer.assert_refused(status, phrase)
    assert answer.headers["Connection"] == "close"


def test_a_trickle_does_not_keep_a_request_alive(server):
    with server.send(b"POST /embed HTTP/1.1\r\nContent-Length: 90000\r\n\r\n") as connection:
        wait_for(lambda: connection.sendall(b" ") or is_answered(connection))
        Answer.read(connection).assert_refused(408, "--client-timeout")


def test_a_silent_connection_is_closed(server):
    with server.send() as connection:
        assert connection.recv(1) == b""


def test_a_client_that_does_not_read_gives_its_memory_back():
    body = {"inputs": DOCUMENTS[:200]}  # Its answer is some 20 MB.
    with Server("--max-request-memory", "60000000", "--client-timeout", "1") as server:
        with server.occupy(body, "/embed_all"):
            assert_overloaded(server.post("/embed_all", body), "--max-request-memory")
            assert server.exchange(PLAIN).status == 200
            wait_for(lambda: server.post("/embed_all", body).status == 200)
        server.post("/embed_all", {"inputs": DOCUMENTS}).assert_refused(413, "--max-request-memory")


def test_bodies_that_would_grow_are_refused():
    with Server() as server:
        lists = b'{"inputs":[' + b"[]," * 3_000_000 + b"[]]}"
        server.post("/embed", lists).assert_refused(413, "values", "--max-client-batch-size")
        server.post("/embed", b"[" + b"\n" * 3_000_000 + b"x").assert_refused(413, "line breaks")
        server.post("/tokenize", {"inputs": "." * 11_000_000}).assert_refused(
            413, "--max-request-memory"
        )


def test_connections_past_the_limit_are_told_so():
    with Server("--max-connections", "2") as server, contextlib.ExitStack() as stack:
        others = [stack.enter_context(server.send()) for _ in range(4)]
        assert_overloaded(server.exchange(PLAIN), "--max-connections")
        assert server.get("/health").status == 200
        others[0].close()
        wait_for(lambda: server.exchange(PLAIN).status == 200)


def test_a_query_passes_the_documents_and_leaving_drops_them():
    with Server(*SLOWLY, "--max-queue-tokens", "100000") as server:
        with server.occupy() as documents:
            assert_overloaded(
                server.post("/embed", {"inputs": DOCUMENTS[:9]}), "--max-queue-tokens"
            )
            assert server.exchange(PLAIN).status == 200
            assert not is_answered(documents)
            documents.sendall(PLAIN)
        wait_for(lambda: server.metric("te_queue_size") == 0)
        assert server.metric("te_request_failure", err="dropped") == 1
        assert server.metric("te_batch_next_size_sum") < len(DOCUMENTS)
        assert server.post("/embed", {"inputs": DOCUMENTS[:9]}).status == 200


def test_a_query_passes_one_text_of_many_windows(tmp_path):
    with Server(*SLOWLY, model=write_text_model(tmp_path, TOKEN, labels=TAGS)) as server:
        with server.occupy({"inputs": text_of_length(900_000)}, "/tag") as book:
            assert server.post("/tag", QUERY).status == 200
            assert server.post("/tag", {"inputs": text_of_length(2000)}).status == 200
            assert not is_answered(book)
        assert server.post("/tag", {"inputs": text_of_length(9000)}).status == 200


def test_a_full_server_answers_429_and_recovers():
    with Server(*SLOWLY, "--max-concurrent-requests", "1") as server:
        with server.occupy():
            assert_overloaded(server.exchange(PLAIN), "--max-concurrent-requests")
            assert_overloaded(server.post("/v1/embeddings", {"input": "a"}), "1 requests")
            assert server.get("/health").status == 200
        wait_for(lambda: server.exchange(PLAIN).status == 200)


def test_requests_that_wait_together_share_a_batch():
    with Server(*SLOWLY) as server, server.occupy(), contextlib.ExitStack() as stack:
        sent = [stack.enter_context(server.send(PLAIN)) for _ in range(60)]
        assert len({Answer.read(connection).text for connection in sent}) == 1
        batches = server.metric("te_batch_next_size_bucket", le="+Inf")
        assert server.metric("te_batch_next_size_sum") > batches


def test_a_storm_of_clients_that_come_and_go():
    def visit(i):
        data = message("/embed", {"inputs": DOCUMENTS[i : i + 1 + i % 5]})
        with server.send(data[: len(data) - 9 * (i % 7 == 0)]) as connection:
            return 0 if i % 7 < 2 else Answer.read(connection).status

    with Server("--max-concurrent-requests", "8") as server, ThreadPoolExecutor(64) as pool:
        assert {0, 200} <= set(pool.map(visit, range(700))) <= {0, 200, 429}
        wait_for(lambda: server.metric("te_queue_size") == 0)
        assert server.exchange(PLAIN).status == 200


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_stopping_finishes_the_accepted_requests(number):
    with Server(*SLOWLY) as server, server.send(PLAIN) as idle, server.send(PLAIN[:-5]) as partial:
        assert Answer.read(idle).status == 200
        with server.occupy({"inputs": DOCUMENTS[:40]}) as busy:
            server.process.send_signal(number)
            assert idle.recv(1) == b""
            with pytest.raises(ConnectionRefusedError):
                server.send()
            partial.sendall(PLAIN[-5:])
            assert Answer.read(partial).headers["Connection"] == "close"
            assert len(Answer.read(busy).value) == 40


def test_an_endless_upload_does_not_hold_up_stopping():
    header = b"POST /embed HTTP/1.1\r\nContent-Length: 60000000\r\n\r\n"
    with Server("--client-timeout", "1") as server, server.send(header) as upload:
        assert server.get("/health").status == 200
        server.process.terminate()
        wait_for(lambda: upload.sendall(b" " * 4096) or is_answered(upload))
        Answer.read(upload).assert_refused(408, "--client-timeout")


def test_a_second_signal_stops_it_at_once():
    server = Server(*SLOWLY)
    with server.folder, server.occupy():
        server.process.terminate()
        wait_for(lambda: "stopping" in server.log)
        server.process.terminate()
        assert server.process.wait() == -signal.SIGTERM
