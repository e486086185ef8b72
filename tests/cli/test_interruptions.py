"""Ctrl-C, a full disk and a closed pipe leave no partial file and no traceback."""

import os
import pty
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from tests.support import WEATHER, read_directory
from tree2code.cli import run_cli

TREE2CODE = (sys.executable, "-m", "tree2code")
HEADER, *DAYS = WEATHER.read_bytes().splitlines(keepends=True)


@pytest.fixture
def workspace(directory, weather):
    weather.save("play.json")
    (directory / "days.csv").write_bytes(HEADER + b"".join(DAYS) * 20_000)
    run_cli(["predict", "play.json", str(WEATHER), "-o", "out.csv"])
    return directory


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_ctrl_c(workspace, signal_number):
    before = read_directory(workspace)
    command = [*TREE2CODE, "predict", "play.json", "-", "-o", "out.csv"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write((workspace / "days.csv").read_bytes())
        process.stdin.flush()
        assert len(list(workspace.iterdir())) == len(before) + 1, "the staged file"
        process.send_signal(signal_number)
        _, err = process.communicate(timeout=60)
    assert (process.returncode, read_directory(workspace)) == (130, before)
    assert b"Traceback" not in err


@pytest.mark.parametrize(
    "arguments",
    ["predict play.json days.csv -o out.csv", "emit play.json -o a.sql -o a.c --no-verify"],
)
def test_a_full_disk(workspace, arguments):
    before = read_directory(workspace)
    process = subprocess.run(
        [*TREE2CODE, *arguments.split()],
        capture_output=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500)),
    )
    assert (process.returncode, read_directory(workspace)) == (2, before)
    assert process.stderr.startswith(b"error: cannot write")


@pytest.mark.parametrize("arguments", ["predict play.json days.csv", "show play.json"])
def test_a_closed_pipe(workspace, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    process = subprocess.run(
        [*TREE2CODE, *arguments.split()], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (process.returncode, process.stderr) == (141, b"")


def test_a_progress_bar_shows_only_on_a_terminal(workspace):
    command = [*TREE2CODE, "predict", "play.json", "-", "-o", "out.csv"]
    days = (workspace / "days.csv").read_bytes()
    assert b"\x1b[" not in subprocess.run(command, input=days, capture_output=True).stderr
    terminal, stderr = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=stderr, env=environment
    ) as process:
        os.close(stderr)
        process.stdin.write(days)
        time.sleep(1)  # work that ends sooner shows no bar
        process.stdin.close()
        terminal_output = b""
        with suppress(OSError):  # how Linux reports that the other end has closed
            while chunk := os.read(terminal, 4096):
                terminal_output += chunk
    os.close(terminal)
    assert "━".encode() in terminal_output
