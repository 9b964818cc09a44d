"""Running the command."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

from public_data import ROOT

BINARY = os.environ.get("MPNET_BINARY") or ROOT / "build/bin/mpnet"


def mpnet(*arguments, stdin=b"", env=None, status=0, launcher=(), **options):
    result = subprocess.run(
        [*launcher, BINARY, *arguments],
        input=stdin,
        capture_output=True,
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        timeout=900,
        check=False,
        **options,
    )
    result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode(errors="replace")
    assert status in (None, result.returncode), result.stderr
    return result


def json_lines(text):
    return [json.loads(line) for line in text.split("\n")[:-1]]


def on_texts(command, model, texts, *flags, **options):
    return on_records(command, model, [{"text": text} for text in texts], *flags, **options)


def embed(model, texts, *flags, **options):
    rows = on_texts("embed", model, texts, *flags, **options)
    return np.array([row["embedding"] for row in rows], dtype=np.float32)


def on_records(command, model, records, *flags, **options):
    lines = "".join(json.dumps(record) + "\n" for record in records).encode()
    flags = ("--model", model, "--input-format", "jsonl", "--json", *flags)
    return json_lines(mpnet(*command.split(), *flags, stdin=lines, **options).stdout)


class RefusedError(Exception):
    pass


def call_model(kind, model, **fields):
    """Calls the C++ class MPNet`kind`; see call_model.cpp."""

    def encode(value):
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        return {"shape": value.shape, "values": value.ravel().tolist()}

    def decode(value):
        return np.reshape(value["values"], value["shape"]) if "shape" in value else value

    request = json.dumps({"class": kind, "model": model, **fields}, default=encode)
    program = Path(BINARY).with_name("mpnet_call_model")
    result = subprocess.run([program], input=request, capture_output=True, text=True, check=False)
    assert result.returncode in (0, 1), result.stderr
    if result.returncode:
        raise RefusedError(result.stderr)
    return {k: np.array(v) for k, v in json.loads(result.stdout, object_hook=decode).items()}


def assert_refused(arguments, *phrases, status=1, **options):
    """One line that holds the phrases, and no output."""
    result = mpnet(*arguments, status=status, **options)
    assert result.stdout == ""
    assert result.stderr.count("\n") == 1, result.stderr
    for phrase in phrases:
        assert phrase in result.stderr
