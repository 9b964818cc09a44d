"""Running the command."""

import json
import os
import resource
import subprocess

import numpy as np

from public_data import ROOT

BINARY = os.environ.get("MPNET_BINARY") or ROOT / "build/bin/mpnet"
PROGRAM = [BINARY]


def mpnet(*arguments, stdin=b"", env=None, status=0, launcher=(), **options):
    result = subprocess.run(
        [*launcher, *PROGRAM, *arguments],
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


def limit(kind, amount):
    """A `preexec_fn` that sets one of the resource limits."""
    return lambda: resource.setrlimit(kind, (amount, amount))


def unprivileged():
    """A launcher under which even root must heed a file's permissions."""
    dropped = "-dac_override,-dac_read_search"
    return ["setpriv", "--bounding-set", dropped, "--inh-caps", dropped] * (os.geteuid() == 0)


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


def assert_refused(arguments, *phrases, status=1, **options):
    """One line that holds the phrases, and no output."""
    result = mpnet(*arguments, status=status, **options)
    assert result.stdout == ""
    assert result.stderr.count("\n") == 1, result.stderr
    for phrase in phrases:
        assert phrase in result.stderr
