"""Downloads and the cache, against a mock hub and the real huggingface_hub."""

import json
import os
import pickle
import resource
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import command
import pytest
from checkpoints import TINY
from command import assert_refused, limit, mpnet, unprivileged
from huggingface_hub import hf_hub_download, scan_cache_dir
from mock_hub import COMMIT, REPOSITORY, Hub

from mpnet import TextEmbedding
from public_data import ROOT

EMBED = ("embed", "--model", "tiny", "noon")
WEIGHTS = (TINY / "model.safetensors").read_bytes()


@pytest.fixture(scope="module")
def expected():
    return mpnet("embed", "--model", TINY, "noon").stdout


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "home/hub"


@pytest.fixture(params=["libcurl", "python"])
def hub(request, monkeypatch, cache):
    if request.param == "python":
        monkeypatch.setattr(command, "PROGRAM", [sys.executable, "-m", "mpnet"])
        monkeypatch.setenv("PYTHONPATH", str(ROOT / "build/python"))
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGING", "SENTENCE_TRANSFORMERS", "TRANSFORMERS")):
            monkeypatch.delenv(name)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 10)  # Read at its import.
    with Hub().running() as running:
        monkeypatch.setenv("HF_ENDPOINT", running.url + "/")
        monkeypatch.setenv("HF_HOME", str(cache.parent))
        monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
        yield running


@pytest.fixture
def no_network():
    with socket.socket() as never_listening:
        never_listening.bind(("127.0.0.1", 0))
        yield {"HF_ENDPOINT": f"http://127.0.0.1:{never_listening.getsockname()[1]}"}


def fetch_with_python(hub, cache, names):
    for name in names:
        hf_hub_download(REPOSITORY, name, cache_dir=cache, endpoint=hub.url, token=False)
    hub.seen.clear()


def cut_off(status, headers, body):
    return status, headers | {"Content-Length": len(body)}, body[: min(1000, len(body) // 2)]


def corrupted(status, headers, body):
    return status, headers, body[:-1] + bytes([body[-1] ^ 1])


def test_a_cached_model_needs_no_request(hub, expected):
    del hub.commits[COMMIT]["config_sentence_transformers.json"]
    assert mpnet(*EMBED).stdout == expected
    hub.seen.clear()
    assert mpnet(*EMBED).stdout == expected
    assert mpnet(*EMBED, "--revision", COMMIT).stdout == expected
    assert hub.seen == []


def test_our_cache_serves_python(hub, cache):
    folder = mpnet("download", "tiny").stdout.strip()
    for name, content in hub.commits[COMMIT].items():
        path = hf_hub_download(REPOSITORY, name, cache_dir=cache, local_files_only=True)
        assert path == f"{folder}/{name}"
        with open(path, "rb") as file:
            assert file.read() == content
    assert scan_cache_dir(cache).warnings == []


def test_pythons_cache_serves_us(hub, cache, expected):
    fetch_with_python(hub, cache, hub.commits[COMMIT])
    assert mpnet(*EMBED).stdout == expected
    assert hub.seen == []


def test_a_snapshot_that_transformers_filled_is_completed(hub, cache, expected, no_network):
    names = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
    fetch_with_python(hub, cache, names)
    assert_refused([*EMBED, "--offline"], "modules.json", "--pooling")
    assert_refused(EMBED, "modules.json", "--pooling", env=no_network)
    assert mpnet(*EMBED, "--offline", "--pooling", "mean", "--normalize").stdout == expected

    hub.refs["main"] = "b2" * 20  # The rest must still come from the cached commit.
    assert mpnet(*EMBED).stdout == expected
    assert hub.downloads() == []


def test_a_stray_404_is_not_taken_for_an_absent_file(hub, expected):
    hub.lost = {"modules.json"}
    assert_refused(EMBED, "modules.json", "404")
    hub.lost = set()
    assert mpnet(*EMBED).stdout == expected


@pytest.mark.parametrize("fault", [cut_off, lambda *response: (503, {"Retry-After": 0}, b"")])
def test_a_list_that_fails_to_arrive_is_not_taken_for_no_list(hub, fault):
    hub.lost, hub.list_faults = {"sentence_bert_config.json"}, [fault]
    assert "lists sentence_bert_config.json" in mpnet(*EMBED, status=1).stderr


def test_a_404_that_cannot_be_checked_is_asked_again_by_download(hub, cache):
    name = "config_sentence_transformers.json"
    hub.lost, hub.lists_files = {name}, False
    first = mpnet(*EMBED).stdout
    assert mpnet(*EMBED, "--offline").stdout == first
    assert not list(cache.rglob(name))  # No marker that would mislead Python.
    hub.lost = set()
    mpnet("download", "tiny")
    assert list(cache.rglob(name))


def test_a_model_with_a_pooling_module_never_goes_on_without_its_list_of_modules(hub):
    hub.lost, hub.lists_files = {"modules.json"}, False
    assert_refused(EMBED, "modules.json", "404")
    del hub.commits[COMMIT]["1_Pooling/config.json"]
    assert mpnet(*EMBED).stdout.startswith('{"embedding"')


def test_a_wait_is_announced(hub):
    hub.faults = [lambda *response: (429, {"RateLimit": '"resolvers";r=0;t=1'}, b"")]
    assert "HTTP 429; trying again in 2 s" in mpnet(*EMBED).stderr


def test_tokenizing_fetches_no_weights(hub):
    assert mpnet("tokenize", "--model", "tiny", "noon").stdout == "<s> noon </s>\n"
    assert hub.downloads() == []


def test_a_model_that_we_cannot_run_is_refused_before_its_weights(hub):
    hub.commits[COMMIT]["config.json"] = b'{"model_type": "bert"}'
    assert_refused(EMBED, "bert")
    assert hub.downloads() == []


def test_revisions_and_updates(hub, expected):
    assert mpnet(*EMBED).stdout == expected
    pooling = json.dumps({"pooling_mode": "cls"}).encode()
    hub.commits["b2" * 20] = hub.commits[COMMIT] | {"1_Pooling/config.json": pooling}
    hub.refs["main"] = hub.refs["refs/pr/1"] = "b2" * 20
    newer = mpnet(*EMBED, "--revision", "refs/pr/1").stdout
    assert newer != expected
    assert mpnet(*EMBED).stdout == expected
    mpnet("download", "--model", "tiny")
    assert mpnet(*EMBED).stdout == newer
    assert len(hub.downloads()) == 1


def test_a_failed_update_leaves_the_old_model_in_use(hub, expected):
    mpnet("download", "tiny")
    hub.commits["b2" * 20] = hub.commits[COMMIT] | {"model.safetensors": b"newer"}
    hub.refs["main"] = "b2" * 20
    hub.faults = [corrupted] * 2
    assert_refused(["download", "tiny"], "checksum")
    assert mpnet(*EMBED, "--offline").stdout == expected


def test_a_renamed_model_is_followed(hub, expected):
    assert mpnet("embed", "--model", "old/name", "noon").stdout == expected


@pytest.mark.parametrize("source", ["variable", "file", "nowhere"])
def test_the_token_goes_to_the_hub_alone(hub, cache, source):
    cache.parent.mkdir()
    (cache.parent / "token").write_text("from-file\n")
    variables = {"variable": {"HF_TOKEN": "from-variable"}, "file": {}}
    mpnet(*EMBED, env=variables.get(source, {"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}))
    sent = {(seen.on_storage, seen.headers.get("authorization")) for seen in hub.seen}
    assert sent == {(False, f"Bearer from-{source}" if source in variables else None), (True, None)}


@pytest.mark.parametrize(
    "storage", ["http://localhost:{hub}", "//localhost:{hub}", "//127.0.0.1:{other}"]
)
def test_the_token_follows_no_redirect_to_another_name_or_port(hub, expected, storage):
    ours, other = (url.rsplit(":", 1)[1] for url in (hub.url, hub.storage_url))
    hub.storage_url = storage.format(hub=ours, other=other)
    onwards = {"Location": f"/{COMMIT}/model.safetensors"}
    hub.faults = [lambda *response: (307, onwards, b""), cut_off]
    assert mpnet(*EMBED, env={"HF_TOKEN": "secret"}).stdout == expected
    assert ["secret" in str(seen) for seen in hub.downloads()] == [False] * 3


@pytest.mark.parametrize(
    ("variable", "inside"),
    [("HF_HUB_CACHE", ""), ("HUGGINGFACE_HUB_CACHE", ""), ("XDG_CACHE_HOME", "huggingface/hub")],
)
def test_where_the_cache_is(hub, tmp_path, variable, inside):
    env = {"HF_HOME": "", variable: tmp_path / "chosen"}
    assert mpnet("download", "tiny", env=env).stdout.startswith(f"{tmp_path / 'chosen' / inside}/m")
    output = mpnet("download", "tiny", "--cache-dir", tmp_path / "flag", env=env).stdout
    assert output.startswith(f"{tmp_path}/flag/models--sentence-transformers--tiny/")


def test_a_broken_transfer_resumes(hub, expected):
    hub.faults = [cut_off] * 7
    assert mpnet(*EMBED).stdout == expected
    assert hub.downloads()[-1].headers["range"] == "bytes=7000-"


def test_a_later_run_resumes(hub, expected):
    hub.faults = [cut_off, lambda *response: (400, {}, b"no")]
    assert_refused(EMBED, "model.safetensors", "400")
    assert mpnet(*EMBED).stdout == expected
    assert hub.downloads()[-1].headers["range"] == "bytes=1000-"


@pytest.mark.parametrize(
    "faults",
    [
        pytest.param([lambda *response: (503, {}, b"busy")], id="busy"),
        pytest.param([lambda *response: (429, {"Retry-After": 0}, b"")], id="rate_limited"),
        pytest.param([corrupted], id="corrupted"),
        pytest.param([cut_off, lambda *response: (200, {}, WEIGHTS)], id="range_ignored"),
    ],
)
def test_passing_faults(hub, expected, faults):
    hub.faults = list(faults)
    assert mpnet(*EMBED).stdout == expected
    assert len(hub.downloads()) == 2


def test_damaged_bytes_never_enter_the_cache(hub, cache):
    hub.faults = [corrupted] * 2
    assert_refused(EMBED, "model.safetensors", "checksum")
    assert not [*cache.rglob("model.safetensors"), *cache.rglob("*.incomplete")]


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json"])
def test_download_mends_a_file_that_was_damaged_in_the_cache(hub, cache, expected, name):
    mpnet(*EMBED)
    os.truncate(next(cache.rglob(name)), 100)
    assert_refused(EMBED, name, "cut off")
    mpnet("download", "tiny")
    assert mpnet(*EMBED, "--offline").stdout == expected


def test_a_download_carries_on_after_a_full_disk(hub, cache, expected):
    full = limit(resource.RLIMIT_FSIZE, 50_000)
    assert_refused(EMBED, "too large", "--cache-dir", preexec_fn=full)
    assert not list(cache.rglob("model.safetensors"))
    assert mpnet(*EMBED).stdout == expected
    assert hub.downloads()[-1].headers["range"] == "bytes=50000-"


def test_a_read_only_cache_serves_what_it_has(hub, cache, expected):
    def run(check, *arguments):
        paths = {path: path.stat().st_mode for path in (cache, *cache.rglob("*"))}
        for path, mode in paths.items():
            path.chmod(mode & ~0o222)
        result = check(*arguments, launcher=unprivileged())
        for path, mode in paths.items():
            path.chmod(mode)
        return result

    cache.mkdir(parents=True)
    run(assert_refused, EMBED, "Permission denied", "--cache-dir")
    mpnet("tokenize", "--model", "tiny", "noon")
    run(assert_refused, EMBED, "Permission denied", "--cache-dir")
    folder = mpnet("download", "tiny").stdout
    assert run(mpnet, *EMBED).stdout == expected
    assert run(mpnet, "download", "tiny").stdout == folder


@pytest.mark.parametrize("place", ["shard", "module"])
def test_no_name_in_a_model_leads_out_of_its_folder(hub, tmp_path, place):
    files = hub.commits[COMMIT]
    modules = json.loads(files["modules.json"])
    if place == "shard":
        del files["model.safetensors"]
    for i, name in enumerate(["../" * 5 + "x", f"{tmp_path}/x", "a/../../x", "..\0"]):
        changed = {"modules.json": [modules[0], modules[1] | {"path": name}]}
        if place == "shard":
            changed = {"model.safetensors.index.json": {"weight_map": {"a": name}}}
        changed = {file: json.dumps(value).encode() for file, value in changed.items()}
        hub.refs["main"] = commit = f"{i}" * 40
        hub.commits[commit] = files | changed | {name: WEIGHTS, f"{name}/config.json": b"{}"}
        for call in (["download", "tiny"], ["convert", "tiny", "-o", tmp_path / "out"]):
            assert_refused([*call, "--revision", commit], "outside its folder")
    assert os.listdir(tmp_path) == ["home"]
    assert not list(tmp_path.rglob("x"))


def test_processes_that_download_at_once_share_one_transfer(hub, expected):
    hub.faults = [lambda *response: time.sleep(0.5) or response]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: mpnet(*EMBED).stdout, range(4))) == [expected] * 4
    assert len(hub.downloads()) == 1


def test_unknown_models_and_revisions(hub, cache):
    assert_refused(["embed", "--model", "nobody/nothing", "a"], "unknown model nobody/nothing")
    assert_refused(["embed", "--model", "mpnet-base", "a"], "microsoft/mpnet-base")
    assert_refused([*EMBED, "--revision", "v9"], "revision 'v9'")
    for revision in ("../../x", "refs/../../../x", cache / "x"):
        assert_refused([*EMBED, "--revision", revision], "not a revision")
    assert not cache.exists()


@pytest.mark.parametrize(
    ("answer", "phrase"),
    [
        ((403, {}, b""), "unknown model"),
        ((403, {"X-Error-Code": "GatedRepo"}, b""), "gated"),
        ((200, {}, b"<html>Please log in"), "does not answer like a model hub"),
        ((200, {"X-Repo-Commit": COMMIT, "ETag": "../x"}, b"{}"), "does not answer like"),
        ((200, {"X-Repo-Commit": COMMIT, "ETag": '".."'}, b"{}"), "does not answer like"),
        ((200, {"X-Repo-Commit": COMMIT, "X-Linked-Etag": "/x"}, b"{}"), "does not answer like"),
        ((200, {"X-Repo-Commit": "../" + "a" * 37, "ETag": "x"}, b"{}"), "does not answer like"),
    ],
)
def test_other_answers(hub, cache, answer, phrase):
    hub.answer = answer
    assert_refused(EMBED, phrase)
    assert not cache.exists()


def test_no_network_and_no_cached_copy(hub, no_network):
    assert_refused(EMBED, "cache", "cannot be reached", env=no_network)
    assert_refused(EMBED, "cache", "offline", env={"HF_HUB_OFFLINE": "True"})
    assert hub.seen == []


def test_a_pickled_model_keeps_its_commit_when_the_branch_moves(hub):
    original = TextEmbedding("tiny")
    pickled = pickle.dumps(original)
    pooling = json.dumps({"pooling_mode": "cls"}).encode()
    hub.commits["b2" * 20] = hub.commits[COMMIT] | {"1_Pooling/config.json": pooling}
    hub.refs["main"] = "b2" * 20
    mpnet("download", "tiny")
    vector = original.embed("noon").tolist()
    assert pickle.loads(pickled).embed("noon").tolist() == vector
    assert TextEmbedding("tiny").embed("noon").tolist() != vector
