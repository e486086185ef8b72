"""The `verify` command."""

from pathlib import Path
from typing import Annotated

import typer

from tree2code.cli import console
from tree2code.cli.parameters import ModelPath, OptionValues, declare_data_option
from tree2code.options.data import ReadOptions
from tree2code.options.database_source import SourceOptions
from tree2code.options.generation import CommandOptions, DatabaseOptions
lazy from tree2code.pipeline.verification import verify_code
lazy from tree2code.tree.serialization import read_model


def run_command(
    model: ModelPath,
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE]...", help="Generated code files.")
    ] = None,
    *,
    data: Annotated[
        str | None, declare_data_option("Also run a sample of this table's raw rows.")
    ] = None,
    values: Annotated[OptionValues, CommandOptions, DatabaseOptions, ReadOptions, SourceOptions],
) -> None:
    """Compare generated files with the tree. This executes each file, so use it on files you trust.

    The test cases cover every leaf, threshold and category, and missing and unseen values.

    Exits 1 on a mismatch, and 2 if a file could not be run. Examples:

      tree2code verify play.json FILE --data weather.csv

      tree2code verify play.json FILE --db postgresql://reader@localhost/shop

      tree2code verify play.json --run "perl play.pl"
    """
    reports = verify_code(read_model(model), files or [], data, values)
    console.write_result("\n".join(map(str, reports)))
    if any(report.failed for report in reports):
        raise typer.Exit(1)
    raise typer.Exit(0 if all(reports) else 2)
