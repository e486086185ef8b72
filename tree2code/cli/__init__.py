"""The command-line interface: it parses arguments, calls the pipeline and prints."""

import gc
import os
import signal
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from tree2code import __version__
from tree2code.cli import (
    cases,
    compile,
    console,
    diff,
    emit,
    evaluate,
    lint,
    predict,
    show,
    train,
    verify,
)
from tree2code.cli.parameters import HelpFlag, declare_flag, wrap_command
from tree2code.errors import Disagreement, InputError
from tree2code.formatting import escape_text, redact_passwords, use_flag_names


class _RedactingGroup(TyperGroup):
    """Typer's usage errors quote arguments, and an argument may be a URL with a password."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            error.message = redact_passwords(error.message)
            raise


app = typer.Typer(
    cls=_RedactingGroup,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": []},
)
for module in (train, compile, lint, emit, verify, predict, evaluate, show, diff, cases):
    app.command(module.__name__.rpartition(".")[2])(wrap_command(module.run_command))


def _print_version(is_requested: bool) -> None:
    if is_requested:
        console.write_result(f"tree2code {__version__}")
        raise typer.Exit


@app.callback()
def _parse_global_options(
    version: Annotated[
        bool, declare_flag("--version", "Show the version.", callback=_print_version, is_eager=True)
    ] = False,
    help: HelpFlag = False,
) -> None:
    """Train a decision tree on a table, and emit it as verified, standalone code.

    Example:

      tree2code train weather.csv -o play.json

    Exit codes: 0 success; 1 a mismatch, a difference or a stale file; 2 invalid input.
    """


def run_cli(arguments: list[str]) -> int:
    """Run one command, and return its exit code."""
    with console.attach_console(), use_flag_names():
        try:
            app(arguments, prog_name="tree2code")
        except SystemExit as system_exit:
            return system_exit.code if isinstance(system_exit.code, int) else 0
        except Disagreement as error:
            console.print_message(str(error))
            return 1
        except InputError as error:
            console.print_message(f"error: {error}")
        except OSError as error:
            location = f"{error.filename}: " if error.filename else ""
            console.print_message(escape_text(f"error: {location}{error.strerror or error}"))
        except MemoryError:
            console.print_message("error: out of memory; use fewer rows or columns, or --max-depth")
    return 2


def run_main() -> None:
    # A tree is many small objects without reference cycles, so frequent collection only costs time.
    gc.set_threshold(1_000_000)
    for number in signal.Signals:  # clean up as for Ctrl-C, unless the signal is ignored (nohup)
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        exit_code = run_cli(sys.argv[1:])
    except KeyboardInterrupt:
        exit_code = 130
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:  # a closed pipe or a full disk; the interpreter would retry and print an error
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(exit_code)
