import subprocess

import pytest

from public_data import ROOT


@pytest.fixture(scope="session")
def run():
    def output_of(*command, status=0, **options):
        result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout if status == 0 else result.stdout + result.stderr

    return output_of


@pytest.fixture(scope="session")
def installed(run, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", ROOT / "build", "--prefix", prefix)
    return prefix


@pytest.fixture(scope="session")
def git_url(run, tmp_path_factory):
    """A repository of the working tree as it is now."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    run(*git, "init")
    run(*git, "--work-tree", ROOT, "add", "--all")
    run(*git, "commit", "--no-gpg-sign", "--message", "The working tree")
    return folder.as_uri()
