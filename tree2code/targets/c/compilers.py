"""Find a C compiler, and build a program with it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from tree2code.errors import ExecutionError, RunnerUnavailableError
from tree2code.formatting import escape_text
from tree2code.verification.subprocesses import Process, split_command, start_process

# clang is first because it compiles a large tree several times faster.
DEFAULT_COMMANDS = ("clang", "cc", "gcc", *["cl"] * (os.name == "nt"))
PROBE_SOURCE = "#include <stdio.h>\nint main(void) { return 0; }\n"


class CCompiler(NamedTuple):
    command: list[str]

    @property
    def name(self) -> str:
        return PureWindowsPath(self.command[0]).name  # which accepts both separators

    def start_build(self, source: Path, include_directory: Path) -> AbstractContextManager[Process]:
        """The program is `source` with the extension .exe."""
        executable = source.with_suffix(".exe")
        names = {PureWindowsPath(word).stem.lower() for word in self.command}
        if names & {"cl", "clang-cl"}:
            flags = ["-nologo", "-Od", "-w", "-utf-8", f"-I{include_directory}", f"-Tc{source}"]
            flags += f"-Fo{source.with_suffix('.obj')}", f"-Fe{executable}"
        else:
            flags = ["-std=c99", "-O0", "-w", "-pipe", "-iquote", str(include_directory)]
            flags += str(source), "-o", str(executable)
        return start_process([*self.command, *flags], "it does not compile")

    def can_build(self, directory: Path) -> bool:
        """False for a stub, such as clang on macOS without the developer tools."""
        source = directory / "tree2code-probe.c"
        source.write_text(PROBE_SOURCE)
        with suppress(ExecutionError, OSError), self.start_build(source, directory) as process:
            process.read_output()
            return True
        return False


def find_compilers() -> Iterator[CCompiler]:
    """Yield each installed candidate. Asking for one more raises RunnerUnavailableError."""
    configured = os.environ.get("CC", "").strip()
    names = []
    for text in [configured] if configured else DEFAULT_COMMANDS:
        command = [text] if shutil.which(text) else split_command(text)  # a path may have spaces
        if shutil.which(command[0]):
            yield CCompiler(command)
            names.append(escape_text(" ".join(command)))
    if names:
        cause = f"{', '.join(names)} cannot build an empty C program"
    else:
        cause = (
            f"no C compiler{f' named {escape_text(configured)}' if configured else ''} was found"
        )
    raise RunnerUnavailableError(f"{cause}; install a compiler, or name one in CC")
