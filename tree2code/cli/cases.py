"""The `cases` command."""

from typing import Annotated

import typer

from tree2code.cli.parameters import ModelPath, OptionValues, ResultPath
from tree2code.errors import InputError
from tree2code.formatting import quote_value
from tree2code.options.generation import ForceOptions
from tree2code.pipeline.atomic_files import STDOUT
from tree2code.targets.registry import EmitOptions
lazy from tree2code.pipeline.file_ownership import write_result
lazy from tree2code.tree.serialization import read_model
lazy from tree2code.verification.case_export import export_csv, export_json

NUMBER_TYPE_OPTIONS = [o for o in EmitOptions.list_options() if o.name.endswith("_type")]


def run_command(
    model: ModelPath,
    *,
    format: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help="csv or json. By default csv, or the extension of -o.",
        ),
    ] = None,
    output: ResultPath = STDOUT,
    values: Annotated[OptionValues, ForceOptions, *NUMBER_TYPE_OPTIONS],
) -> None:
    """Write test cases built from the tree, with their expected labels, for any language.

    Example:

      tree2code cases play.json -o cases.json
    """
    exporters = {"csv": export_csv, "json": export_json}
    format = format or output.suffix[1:].lower() or "csv"
    if format not in exporters:
        raise InputError(
            f"cases are written as csv or json, not {quote_value(format)}; use --format"
        )
    text = exporters[format](read_model(model), EmitOptions.from_values(values).number_type)
    write_result(text, output, [model], force=ForceOptions.from_values(values).force)
