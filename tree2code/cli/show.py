"""The `show` command."""

from typing import Annotated

import typer

from tree2code.cli import console
from tree2code.cli.parameters import ModelPath, OptionValues, ResultPath, declare_data_option
from tree2code.errors import InputError
from tree2code.options.data import ReadOptions
from tree2code.options.database_source import SourceOptions
from tree2code.options.generation import ForceOptions
from tree2code.pipeline.atomic_files import STDOUT
from tree2code.visualization import FORMATS
lazy from tree2code.decision_tables.export import render_table_xlsx
lazy from tree2code.pipeline.file_ownership import write_result
lazy from tree2code.pipeline.inspection import show_tree
lazy from tree2code.tree.serialization import read_model

EXTENSION_FORMATS = {
    ".dot": "dot",
    ".gv": "dot",
    ".mmd": "mermaid",
    ".svg": "svg",
    ".html": "html",
} | {".csv": "table", ".xlsx": "table"}


def run_command(
    model: ModelPath,
    *,
    format: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help=f"{', '.join(FORMATS)}. By default, from the extension of -o, or else text.",
        ),
    ] = None,
    data: Annotated[str | None, declare_data_option("The table to compute gains from.")] = None,
    output: ResultPath = STDOUT,
    values: Annotated[OptionValues, ForceOptions, ReadOptions, SourceOptions],
) -> None:
    """Show a model as text, rules, a diagram, an HTML page or an editable decision table.

    Examples:

      tree2code show play.json --format rules

      tree2code show play.json --format gains --data weather.csv

      tree2code show play.json -o play.html

      tree2code show play.json --format table -o rules.xlsx
    """
    extension, force = output.suffix.lower(), values.pop("force", False)
    if extension in (".png", ".jpg", ".jpeg", ".pdf"):
        raise InputError(f"diagrams are written as .svg or .html, not {extension}")
    format = format or EXTENSION_FORMATS.get(extension, "text")
    if extension in (".xls", ".ods") or (extension == ".xlsx" and format != "table"):
        raise InputError("the only workbook that show writes is --format table, as .xlsx")
    tree = read_model(model)
    is_workbook = extension == ".xlsx"
    result = render_table_xlsx(tree) if is_workbook else show_tree(tree, format, data, values)
    console.stop_progress()
    write_result(result, output, [model, data], force=force)
