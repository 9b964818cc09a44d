"""Each way of installing, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from checkpoints import TINY
from command import mpnet

from public_data import ROOT

SENTENCES = ("The ferry leaves at noon.", "The boat goes at 12.")
SET_UP = next(line for line in (ROOT / "README.md").read_text().splitlines() if "apt-get" in line)


@pytest.fixture(scope="module")
def score():
    return pytest.approx(float(mpnet("similarity", "-m", TINY, *SENTENCES).stdout), abs=1e-5)


def build_example(run, folder, *options):
    source = shutil.copytree(ROOT / "examples/embed", folder / "app")
    run("cmake", "-GNinja", "-S", source, "-B", folder / "build", *options)
    run("cmake", "--build", folder / "build")
    return folder / "build/app"


def test_the_installed_library_and_command(run, installed, tmp_path, score):
    assert float(run(installed / "bin/mpnet", "similarity", "-m", TINY, *SENTENCES)) == score
    app = build_example(run, tmp_path, f"-DCMAKE_PREFIX_PATH={installed}")
    assert float(run(app, TINY)) == score


def test_the_library_as_a_subproject(run, git_url, tmp_path, score):
    app = build_example(
        run,
        tmp_path,
        f"-DMPNET_URL={git_url}",
        "-DCMAKE_BUILD_TYPE=None",  # The quickest to compile.
        "-DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON",
    )
    assert float(run(app, TINY)) == score


@pytest.fixture
def environment(run, tmp_path):
    run(sys.executable, "-m", "venv", tmp_path / "environment")
    return tmp_path / "environment/bin"


def test_pip_installs_from_a_git_url(run, git_url, environment, tmp_path, score):
    cached = os.environ | {
        "CMAKE_CXX_COMPILER_LAUNCHER": str(ROOT / "scripts/cached-compiler"),
        "SKBUILD_BUILD_DIR": "build",
        "CXX": os.environ.get("CXX", "c++"),
    }
    run(environment / "pip", "install", f"git+{git_url}", env=cached)
    packages = {p["name"] for p in json.loads(run(environment / "pip", "list", "--format=json"))}
    assert packages - {"pip", "setuptools"} == {"mpnet-cpp", "numpy"}

    code = f"""if True:
        from mpnet import SentenceTransformer
        model = SentenceTransformer({str(TINY)!r})
        print(model.similarity(*model.encode({SENTENCES})).item())"""
    assert float(run(environment / "python", "-c", code, cwd=tmp_path)) == score
    assert float(run(environment / "mpnet", "similarity", "-m", TINY, *SENTENCES)) == score

    [package] = environment.parent.glob("lib/*/site-packages/mpnet")
    assert {"_core.pyi", "py.typed"} <= set(os.listdir(package))
    libraries = run("ldd", *package.glob("_core*.so"))
    assert not [name for name in ("ssl", "crypto", "tls", "curl") if name in libraries]


@pytest.mark.parametrize(
    "lack", [{"CXX": "no-such-compiler"}, {"CMAKE_ARGS": "-DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON"}]
)
def test_without_the_set_up_pip_prints_its_line(run, git_url, environment, lack):
    output = run(environment / "pip", "install", f"git+{git_url}", env=os.environ | lack, status=1)
    assert SET_UP in output
    assert "Building CXX" not in output


def test_the_launcher_is_silent_once_built():
    result = subprocess.run([ROOT / "scripts/mpnet", "--version"], capture_output=True, check=True)
    assert (result.stdout.decode(), result.stderr) == (mpnet("--version").stdout, b"")
