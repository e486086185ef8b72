"""Find a compiler, and describe a build."""

import re
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tree2code.errors import ExecutionError, RunnerUnavailableError
from tree2code.verification.subprocesses import start_process

type Environment = frozendict[str, str]  # the variables to override


class Build(NamedTuple):
    version: str  # the tool's name and version
    compile_command: Sequence[object]  # empty for an interpreter
    run_command: Sequence[object]
    environment: Environment = frozendict()  # for the compiler


class Tool(NamedTuple):
    path: str
    version: str  # with its name


def find_tool(
    name: str, version_flag: str, min_version: str, environment: Environment = frozendict()
) -> Tool:
    """Raise RunnerUnavailableError if `name` is absent, is too old, or is a stub that fails."""
    if (path := shutil.which(name)) is None:
        raise RunnerUnavailableError(f"{name} is not on PATH; install {min_version} or later")
    versions = re.findall(r"(?m)^\D*(\d+(?:\.\d+)*)", query_tool(path, version_flag, environment))
    version = max(versions, key=parse_version, default="0")
    if parse_version(version) < parse_version(min_version):
        found = f"is version {version}" if versions else "reports no version"
        raise RunnerUnavailableError(f"{name} {found}; install {min_version} or later")
    return Tool(path, f"{name} {version}")


@cache
def query_tool(path: str, flag: str, environment: Environment = frozendict()) -> str:
    try:
        with start_process([path, flag], f"{path} {flag} failed", environment) as process:
            return process.read_output().decode(errors="replace")
    except (ExecutionError, OSError) as error:
        raise RunnerUnavailableError(str(error)) from None


def write_file(path: Path, content: str | bytes) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def parse_version(text: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", text)))
