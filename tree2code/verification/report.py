"""The result of verifying one file."""

from dataclasses import dataclass, field
from typing import Any

from tree2code.formatting import escape_text, format_count

MAX_MISMATCHES = 20


@dataclass(frozen=True)
class Mismatch:
    input: dict[str, Any]
    expected: Any  # the tree's prediction
    actual: Any  # the code's prediction, or the error that it raised
    path: list[str]  # the conditions on the input's path through the tree
    entry_point: str  # the function or result column
    input_format: str

    def __str__(self) -> str:
        lines = (
            f"input ({self.input_format}): {self.input!r}",
            f"the tree: {self.expected!r}",
            f"{self.entry_point}: {self.actual!r}",
            f"path: {' -> '.join(self.path) or 'the root'}",
        )
        return "\n".join(map(escape_text, lines))


@dataclass
class Report:
    file: str = ""
    runner: str = ""  # the interpreter, compiler or database, with its version
    n_inputs: int = 0
    n_mismatches: int = 0
    mismatches: list[Mismatch] = field(default_factory=list)  # the first MAX_MISMATCHES
    failure: str | None = None  # why the file did not compile or run
    not_run: str | None = None  # why no runner was available
    diagnostics: list[str] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return bool(self.n_mismatches or self.failure)

    @property
    def ok(self) -> bool:
        return not self.failed and self.not_run is None

    def __bool__(self) -> bool:
        return self.ok

    @property
    def status(self) -> str:
        if self.not_run is not None:
            return f"check not run: {self.not_run}"
        if self.failure:
            return f"FAILED: {self.failure}"
        scope = f"{format_count(self.n_inputs, 'input')} ({self.runner})"
        if self.n_mismatches:
            mismatches = format_count(self.n_mismatches, "mismatch", "mismatches")
            return f"DISAGREES with the tree: {mismatches}, {scope}"
        return f"agrees with the tree on {scope}"

    def __str__(self) -> str:
        lines = [f"{escape_text(self.file)}: {self.status}"]
        lines += [f"  {message}" for message in self.diagnostics]
        lines += ["\n  " + str(mismatch).replace("\n", "\n  ") for mismatch in self.mismatches[:3]]
        return "\n".join(lines)
