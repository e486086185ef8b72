"""The `diff` command."""

from pathlib import Path
from typing import Annotated

import typer

from tree2code.cli import console
from tree2code.cli.parameters import OptionValues, declare_data_option, declare_flag
from tree2code.errors import InputError
from tree2code.options.data import ReadOptions
from tree2code.options.database_source import SourceOptions
lazy from tree2code.pipeline.inspection import compare_models
lazy from tree2code.tree.serialization import read_model


def run_command(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The earlier model.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The later model.")],
    *,
    data: Annotated[
        str | None, declare_data_option("Count the rows of this table that each change affects.")
    ] = None,
    show_all: Annotated[
        bool, declare_flag("--all", "List every change, not only the largest.")
    ] = False,
    values: Annotated[OptionValues, ReadOptions, SourceOptions],
) -> None:
    """List exactly where the predictions of two models differ, and their interface changes.

    Exits 1 if they differ. Example:

      tree2code diff old.json play.json --data weather.csv
    """
    if data == "-":
        raise InputError("--data is read once for each model, so it cannot be stdin")
    result = compare_models(read_model(old), read_model(new), data, values)
    console.write_result(result.report(most=None) if show_all else str(result))
    raise typer.Exit(0 if result.equal else 1)
