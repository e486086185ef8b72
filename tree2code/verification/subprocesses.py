"""Run an interpreter, a compiler or a compiled program."""

import os
import shlex
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from tree2code.errors import ExecutionError, InputError
from tree2code.formatting import escape_text, quote_value

TIMEOUT_SECONDS = 1800


@dataclass(frozen=True)
class Process:
    popen: subprocess.Popen[bytes]
    error_prefix: str

    def read_output(self, stdin: bytes = b"") -> bytes:
        """Send `stdin`, wait for the exit, and return stdout. A failure raises ExecutionError."""
        try:
            stdout, stderr = self.popen.communicate(stdin, timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            cause = f"timed out after {TIMEOUT_SECONDS // 60} minutes"
        else:
            if (exit_code := self.popen.returncode) == 0:
                return stdout
            stderr = stderr or stdout * (b"error" in stdout)  # some compilers report on stdout
            lines = stderr.decode(errors="replace").splitlines()
            lines = [line for line in lines if "error" in line.lower()] or lines
            cause = " | ".join(escape_text(line[:300]) for line in lines[:3])
            cause = cause if exit_code > 0 else str(signal.strsignal(-exit_code))
        raise ExecutionError(f"{self.error_prefix}: {cause}")


def split_command(command: str) -> list[str]:
    """Split a user's command into arguments. On Windows, a backslash is no escape."""
    try:
        arguments = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise InputError(f"cannot parse the command {quote_value(command)}: {error}") from None
    if not arguments:
        raise InputError("the command is empty")
    return arguments


@contextmanager
def start_process(
    command: Sequence[str], error_prefix: str, environment: Mapping[str, str] = frozendict()
) -> Iterator[Process]:
    """The process runs concurrently with the block, and is killed when the block exits."""
    pipe, variables = subprocess.PIPE, {**os.environ, **environment}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=variables) as popen:
        try:
            yield Process(popen, error_prefix)
        finally:
            popen.kill()
