"""Installed outside the checkout, tree2code trains, emits and verifies."""

import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, WEATHER, find_program, run_program


def run_quietly(*command, **options):
    subprocess.run(command, check=True, capture_output=True, **options)


@pytest.fixture(autouse=True)
def clear_python_path(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A wheel, an sdist and a git repository, made from a copy of the project."""
    project = tmp_path_factory.mktemp("sources") / "project"
    project.mkdir()
    for name in ("tree2code", "templates"):
        shutil.copytree(ROOT / name, project / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, project)
    git = (find_program("git"), "-c", "user.name=test", "-c", "user.email=test@example.com")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Test"]):
        run_quietly(*git, *arguments, cwd=project)
    run_quietly(sys.executable, "-m", "build", cwd=project)
    return {
        "wheel": next(project.glob("dist/*.whl")),
        "sdist": next(project.glob("dist/*.tar.gz")),
        "git": f"git+{project.as_uri()}",
    }


def install_and_run(source, directory):
    python = sys.executable
    run_quietly(python, "-m", "venv", directory / "env")
    run_quietly(directory / "env/bin/python", "-m", "pip", "install", "--no-compile", source)
    (working_directory := directory / "a directory with spaces").mkdir()
    outputs = [f"-oplay.{extension}" for extension in ("json", "py", "c", "sql")]
    command = [directory / "env/bin/tree2code", "train", WEATHER, *outputs]
    process = subprocess.run(command, cwd=working_directory, capture_output=True, text=True)
    assert (process.returncode, process.stderr.count("agrees with the tree")) == (0, 3), (
        process.stderr
    )
    assert "<svg" in run_program(
        command[0], "show", "play.json", "--format", "svg", cwd=working_directory
    )
    script = "exec(open('play.py').read()); print(predict({'outlook': 'overcast'}))"
    assert run_program(python, "-I", "-S", "-c", script, cwd=working_directory) == "yes\n"
    assert next((directory / "env").glob("lib/*/site-packages/tree2code/py.typed"))


def test_the_wheel(sources, directory):
    install_and_run(sources["wheel"], directory)


@pytest.mark.long
@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_every_kind_of_source(sources, directory, kind):
    install_and_run(sources[kind], directory)
