"""Results go to stdout; messages and progress go to stderr."""

import io
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from tree2code import progress
from tree2code.errors import InputError
from tree2code.formatting import redact_passwords

PROGRESS_DELAY_SECONDS = 0.5  # shorter work shows no progress bar


class ProgressBar:
    def __init__(self) -> None:
        self.start_time = time.monotonic()
        self.display: Progress | None = None
        self.stage = ""

    def update_stage(self, stage: str, fraction: float | None) -> None:
        if self.display is None:
            if time.monotonic() - self.start_time < PROGRESS_DELAY_SECONDS:
                return
            self.stage = ""
            self.display = Progress(
                *(
                    TextColumn("{task.description}", markup=False),
                    BarColumn(),
                    TaskProgressColumn(),
                ),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self.display.start()
        if stage != self.stage:
            for task in self.display.task_ids:
                self.display.remove_task(task)
            self.display.add_task(stage, total=None if fraction is None else 1)
            self.stage = stage
        self.display.update(self.display.task_ids[0], completed=fraction)

    def stop_display(self) -> None:
        if self.display is not None:
            self.display.stop()
            self.display = None


_progress_bar = ProgressBar()


class _DiagnosticHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_message(f"note: {record.getMessage()}")


@contextmanager
def attach_console() -> Iterator[None]:
    """Use UTF-8 with LF, print the logged diagnostics, and show progress on a terminal."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace", newline="\n")
    logger, handler = logging.getLogger("tree2code"), _DiagnosticHandler()
    logger.addHandler(handler)
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    try:
        with progress.listener.set(_progress_bar.update_stage if is_terminal else None):
            yield
    finally:
        _progress_bar.stop_display()
        logger.removeHandler(handler)


def stop_progress() -> None:
    _progress_bar.stop_display()


def print_message(text: str) -> None:
    _progress_bar.stop_display()
    if sys.stderr is not None:  # `print` would otherwise write to stdout
        print(redact_passwords(text), file=sys.stderr)


def write_result(text: str) -> None:
    _progress_bar.stop_display()
    if sys.stdout is None:
        raise InputError("standard output is closed")
    sys.stdout.write(text if text.endswith("\n") else text + "\n")
    sys.stdout.flush()
