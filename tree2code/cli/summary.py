"""The summary of the files that a command wrote."""

from tree2code.cli import console
from tree2code.formatting import (
    escape_text,
)
from tree2code.pipeline.atomic_files import STDOUT
from tree2code.pipeline.generation import OutputResult


def print_results(results: list[OutputResult]) -> None:
    for result in results:
        names = ", ".join("stdout" if p == STDOUT else escape_text(p) for p in result.texts)
        verb = "Writing" if result.output.path == STDOUT else "Wrote"
        lines = [f"{verb} {names}{_describe_verification(result)}"]
        lines += result.report.diagnostics if result.report is not None else []
        console.print_message("\n  ".join(lines))
    for result in results:
        if changes := result.interface_changes:
            heading = f"The interface of {escape_text(result.output.path)} changed:"
            console.print_message("\n  ".join([heading, *changes]))
    for result in results:  # last, so that no message follows the code on a terminal
        if STDOUT in result.texts:
            console.write_result(result.texts[STDOUT])


def _describe_verification(result: OutputResult) -> str:
    if result.report is not None:
        return f": {result.report.status}"
    if result.output.template:
        return ": check not run; `tree2code verify --run COMMAND` can check it"
    return ": check not run (--no-verify)" if result.output.target else ""
