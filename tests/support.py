"""Helpers that tests in several directories share."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

import tree2code

ROOT = Path(__file__).parent.parent
WEATHER = ROOT / "examples" / "weather.csv"
# Interpreters for the long suite, separated as in PATH.
PYTHONS = os.environ.get("TREE2CODE_TEST_PYTHONS", sys.executable).split(os.pathsep)
SHARED_DATA = ROOT.parent / "shared" / "data"
UCI = (
    *("contact-lenses", "mushroom", "car", "tic-tac-toe", "vote", "soybean"),
    *("credit-g", "iris", "diabetes", "hypothyroid", "segment", "adult"),
)


def skip_or_fail(reason):
    """Skip on a developer's machine. CI installs everything, so there it is a failure."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def get_shared_path(relative):
    """Return the path of a public data file. Third-party data stays outside the project."""
    path = SHARED_DATA / relative
    if not path.exists():
        skip_or_fail("the public data sets are not in ../shared/data")
    return path


def get_uci_path(name):
    return get_shared_path(f"uci/{name}.csv.gz" if name == "adult" else f"uci/{name}.csv")


def find_program(name):
    return shutil.which(name) or skip_or_fail(f"{name} is not installed")


@cache
def train_uci_model(name):
    return tree2code.train(get_uci_path(name))


def run_program(*command, **options):
    """Run a program that must exit with 0 and print nothing to stderr."""
    process = subprocess.run([*map(str, command)], capture_output=True, encoding="utf-8", **options)
    assert (process.returncode, process.stderr) == (0, ""), process.stdout + process.stderr
    return process.stdout


def assert_passes_within_limits(function, *arguments, seconds):
    """Call a test module's function in a process whose time and memory are limited."""
    module = ".".join(Path(function.__code__.co_filename).relative_to(ROOT).with_suffix("").parts)
    script = (
        "import resource; resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))\n"
        f"import {module}; {module}.{function.__name__}(*{arguments!r})"
    )
    process = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, timeout=seconds
    )
    assert process.returncode == 0, f"seed {process.stdout.split()[-1:]}\n{process.stderr}"


def read_directory(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}
