import os
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

import tree2code
from tests.support import WEATHER
from tree2code.cli import run_cli


class CommandResult(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(scope="session", autouse=True)
def cache_directory(tmp_path_factory):
    """Keep the records of written results out of the developer's own cache."""
    path = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        # Go would otherwise rebuild its standard library in every session.
        go_cache = Path(tempfile.gettempdir(), "tree2code-go-cache")
        patch.setenv("GOCACHE", os.environ.get("GOCACHE", str(go_cache)))
        patch.setenv("XDG_CACHE_HOME", str(path))
        yield path


@pytest.fixture
def directory(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(directory, capsys):
    """Run a command line in this process."""

    def run_command(*arguments):
        capsys.readouterr()
        code = run_cli([str(argument) for argument in arguments])
        return CommandResult(code, *capsys.readouterr())

    return run_command


@pytest.fixture(scope="session")
def weather():
    return tree2code.train(WEATHER)
