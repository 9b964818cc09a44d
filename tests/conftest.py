import os
import signal
import sys
from pathlib import Path

import pytest
from checkpoints import Checkpoint
from command import BINARY, mpnet

from public_data import DATA, ROOT

sys.path.append(str(ROOT / "build/python"))  # Last, so that PYTHONPATH may name another build.
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it.


SLOW_FIXTURES = {"real_model", "public_data", "unsanitized"}
SLOW_FILES = {"test_examples", "test_gpu", "test_installs", "test_integrations", "test_ray"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames) or item.path.stem in SLOW_FILES:
            item.add_marker("optimized")


@pytest.fixture
def model(tmp_path):
    return Checkpoint(tmp_path / "model")


@pytest.fixture(scope="session")
def unsanitized():
    if b"san_init" in Path(BINARY).read_bytes():
        pytest.skip("a sanitizer's own memory hides the program's")


@pytest.fixture(scope="session")
def public_data():
    if not DATA.is_dir():
        report = pytest.fail if os.environ.get("MPNET_REQUIRE_DATA") else pytest.skip
        report(f"the public data is not in {DATA}; set MPNET_DATA")
    return DATA


@pytest.fixture(scope="session")
def real_model():
    """Gives a published model's folder, from the user's own cache or else from the hub."""

    def folder(name="all-mpnet-base-v2"):
        result = mpnet("download", name, "--offline", status=None)
        if result.returncode != 0:
            result = mpnet("download", name, status=None)
        if "cannot be reached" in result.stderr and not os.environ.get("MPNET_REQUIRE_DATA"):
            pytest.skip(result.stderr)
        assert result.returncode == 0, result.stderr
        return Path(result.stdout.strip())

    return folder
