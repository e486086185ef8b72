"""The `lint` command."""

from typing import Annotated

import typer

from tree2code.cli import console
from tree2code.cli.parameters import OptionValues, declare_flag
from tree2code.formatting import format_count, format_json
from tree2code.options.data import ReadOptions
from tree2code.options.decision_tables import DecisionTableOptions
lazy from tree2code.pipeline.decision_tables import run_lint

TablePath = Annotated[
    str,
    typer.Argument(
        metavar="TABLE", help="A decision table: delimited text, workbook or DMN; - for stdin."
    ),
]


def run_command(
    path: TablePath,
    *,
    as_json: Annotated[bool, declare_flag("--json", "Print the findings as a JSON array.")] = False,
    values: Annotated[OptionValues, DecisionTableOptions, ReadOptions],
) -> None:
    """Report a decision table's gaps, conflicts, unreachable rules and mergeable rules.

    Exit with 1 if there is a finding. Example:

      tree2code lint rules.csv --integer age
    """
    parsed, findings = run_lint(path, values)
    for message in parsed.raw.diagnostics:
        console.print_message(f"note: {message}")
    if as_json:
        items = ",\n".join(f"  {format_json(vars(finding))}" for finding in findings)
        console.write_result(f"[\n{items}\n]" if findings else "[]")
    else:
        total = format_count(len(findings), "finding") if findings else "No findings"
        rules = format_count(len(parsed.raw.rules), "rule")
        summary = f"{total} in {rules}, hit policy {parsed.policy}."
        console.write_result("\n".join([*map(str, findings), summary]))
    raise typer.Exit(1 if findings else 0)
