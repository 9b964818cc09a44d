"""Flags, variables, access and logs."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from checkpoints import TINY, text_of_length
from command import BINARY, assert_refused, embed, mpnet
from heads import MLM, TOKEN, write_text_model
from serving import Answer, Server, message

from public_data import ROOT

QUERY = {"inputs": "the ferry"}


def vectors(server, **options):
    return np.array(server.post("/embed", QUERY | options).value, np.float32).tolist()


def test_it_listens_on_loopback_whatever_the_container_says():
    with Server(env={"HOSTNAME": "0.0.0.0", "HOST": "0.0.0.0"}) as server:
        assert server.url.startswith("http://127.0.0.1:")


TEI = {
    "model-id": TINY,
    "dtype": "float32",
    "pooling": "last-token",
    "default-prompt-name": "query",
    "served-model-name": "first,text-embedding-ada-002",
    "auto-truncate": "false",
    "max-concurrent-requests": 7,
    "max-batch-tokens": 100,
    "max-batch-requests": 3,
    "max-client-batch-size": 5,
    "payload-limit": 9000,
    "tokenization-workers": 1,
    "json-output": "true",
}


@pytest.mark.parametrize("as_variables", [False, True])
def test_the_settings_of_a_tei_deployment(as_variables):
    flags = ["--hostname", "localhost", "--disable-spans", "--prometheus-port", "9000"]
    env = {name.upper().replace("-", "_"): value for name, value in TEI.items() if as_variables}
    flags += [] if as_variables else [f"--{name}={value}" for name, value in TEI.items()]
    same = ("--compute-type=float32", "--pooling=lasttoken", "--prompt-name=query")
    with Server(*flags, model=None, env=env) as server:
        assert (
            vectors(server, model="text-embedding-ada-002")
            == embed(TINY, ["the ferry"], *same).tolist()
        )
        info = server.get("/info").value
        for name in (name for name in TEI if name.startswith(("max-", "token"))):
            assert info[name.replace("-", "_")] == TEI[name]
        assert (info["served_model_name"], info["model_dtype"]) == ("first", "float32")
        long = {"inputs": text_of_length(400)}
        server.post("/embed", long).assert_refused(422, "384 tokens")
        assert server.post("/embed", long | {"truncate": True}).status == 200
        assert json.loads(server.log.splitlines()[-1])["truncated"] == 1


def test_flags_beat_variables():
    env = {"MODEL_ID": "nowhere/none", "DTYPE": "float32", "AUTO_TRUNCATE": "false"}
    with Server(TINY, "--auto-truncate", "--compute-type", "int8", model=None, env=env) as server:
        info = server.get("/info").value
    assert (info["model_dtype"], info["auto_truncate"]) == ("int8", True)


@pytest.mark.parametrize(
    ("flags", "env", "status", "phrase"),
    [
        (["--api-key", ""], {}, 2, "is empty"),
        ([], {"API_KEY": ""}, 2, "is empty"),
        (["--host", ""], {}, 2, "--host"),
        (["--port", "65536"], {}, 2, "at most 65535"),
        ([], {"MAX_BATCH_TOKENS": "many"}, 2, "'many'"),
        ([], {"DENSE_PATH": "2_Dense"}, 2, "modules.json"),
        (["--pooling", "splade"], {}, 2, "splade"),
        (["--auto-truncate", "maybe"], {}, 2, "neither"),
        (["--default-prompt", "a", "--default-prompt-name", "query"], {}, 2, "not both"),
        (["--default-prompt-name", "nothing"], {}, 1, "no prompt named"),
        (["--task", "tag"], {}, 1, "no head"),
    ],
)
def test_wrong_settings_stop_it_from_starting(flags, env, status, phrase):
    port = [] if "--port" in flags else ["--port", "0"]
    assert_refused(["serve", "-m", TINY, *port, *flags], phrase, status=status, env=env)


def test_a_mistyped_flag_does_not_show_the_key():
    assert "private" not in mpnet("serve", "--apikey=private", status=2).stderr


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert_refused(["serve", "-m", "nowhere/none", "--port", port], f"port {port}", "in use")


def test_the_task_follows_the_head(tmp_path):
    for kind, flags, task in [
        (MLM, [], "mlm"),
        (MLM, ["--pooling=mean"], "embedding"),
        (TOKEN, [], "tag"),
    ]:
        with Server(*flags, model=write_text_model(tmp_path, kind)) as server:
            assert list(server.get("/info").value["model_type"]) == [task]


def test_every_route_but_the_open_ones_needs_the_key():
    with Server(env={"API_KEY": "secret\n"}) as server:
        unkeyed = set()
        for path, methods in server.get("/openapi.json").value["paths"].items():
            for method, operation in methods.items():
                status = server.get(path, method=method.upper()).status
                assert status == (401 if "security" in operation else 200)
                unkeyed |= {path} if status == 200 else set()
        assert unkeyed == {
            "/",
            "/health",
            "/ping",
            "/metrics",
            "/openapi.json",
            "/api-doc/openapi.json",
        }
        for wrong in ("Bearer ", "Bearer secre", "Bearer secretsecret", "Bearer Secret", "secret"):
            server.post("/embed", QUERY, f"Authorization: {wrong}").assert_refused(401, "key")
        assert server.post("/embed", QUERY, "Authorization: bearer secret").status == 200


def test_only_the_named_pages_may_call():
    def allowed(server, origin):
        asking = (f"Origin: {origin}", "Access-Control-Request-Headers: authorization")
        answers = [
            server.get("/embed", *asking, method="OPTIONS"),
            server.post("/embed", {}, *asking),
        ]
        [granted] = {answer.headers["Access-Control-Allow-Origin"] for answer in answers}
        assert answers[0].status == (200 if granted else 405)
        return granted == origin

    with Server() as server:
        assert not allowed(server, "https://a.example")
    flags = [
        "--cors-allow-origin",
        "https://a.example/",
        "--cors-allow-origin",
        "https://b.example",
    ]
    with Server(*flags, "--api-key", "k") as server:
        assert allowed(server, "https://a.example")
        assert allowed(server, "https://b.example")
        assert not allowed(server, "https://a.example.org")


def test_logs_and_metrics_hold_nothing_that_a_client_wrote():
    key = "Authorization: Bearer private-key"
    with Server("--api-key", "private-key") as server:
        for body in (
            {"inputs": "private"},
            {"inputs": "a", "model": "private"},
            {"inputs": "a", "prompt_name": "private"},
            b'{"inputs": private',
        ):
            server.post("/embed?private", body, key)
        server.post("/embed", QUERY, "Authorization: Bearer private")
        server.get("/private")
        server.get("/embed", method="PRIVATE")
        assert re.findall(r"status=(\d+)", server.log) == [
            "200",
            "404",
            "422",
            "400",
            "401",
            "404",
            "405",
        ]
        assert "private" not in (server.log + server.get("/metrics").text).lower()


def test_a_log_that_no_one_reads_stops_nothing():
    command = [BINARY, "serve", "-m", TINY, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        port = int(next(line for line in process.stderr if "listening" in line).split(":")[-1])
        with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
            for i in range(3000):
                if i == 2990:
                    process.stderr.close()
                connection.sendall(message("/embed", {}))
                assert Answer.read(connection).status == 422
        process.terminate()
        assert process.wait() == 0


def test_it_runs_offline_as_an_ordinary_user_who_can_write_nothing():
    commit = "a" * 40
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        repository = folder / "models--sentence-transformers--tiny"
        shutil.copytree(TINY, repository / "snapshots" / commit)
        (repository / "refs").mkdir()
        (repository / "refs/main").write_text(commit)
        for absent in ("special_tokens_map.json", "added_tokens.json"):
            (repository / ".no_exist" / commit).mkdir(parents=True, exist_ok=True)
            (repository / ".no_exist" / commit / absent).touch()
        program = [shutil.copy(BINARY, folder)]
        subprocess.run(["chmod", "-R", "a=rX", folder], check=True)
        options = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}
        env = {"HF_HUB_OFFLINE": 1, "HOME": folder, "TMPDIR": folder, "HF_HUB_CACHE": folder}
        with Server(model="tiny", program=program, env=env, cwd=folder, **options) as server:
            for known in ("tiny", "sentence-transformers/tiny", "Tiny:latest"):
                assert vectors(server, model=known) == embed(TINY, ["the ferry"]).tolist()
            assert server.get("/info").value["model_sha"] == commit


def test_the_python_package_has_it_too():
    program = [sys.executable, "-m", "mpnet"]
    with Server(program=program, env={"PYTHONPATH": ROOT / "build/python"}) as server:
        assert vectors(server) == embed(TINY, ["the ferry"]).tolist()
