"""The `predict` command."""

from typing import Annotated

from tree2code.cli import console
from tree2code.cli.parameters import DataPath, ModelPath, OptionValues, ResultPath, declare_flag
from tree2code.formatting import escape_text, format_count, quote_value
from tree2code.options.data import ReadOptions
from tree2code.options.generation import ForceOptions
from tree2code.pipeline.atomic_files import STDOUT, is_stream
lazy from tree2code.pipeline.prediction import predict_to_file
lazy from tree2code.tree.serialization import read_model


def run_command(
    model: ModelPath,
    data: DataPath,
    *,
    output: ResultPath = STDOUT,
    explain: Annotated[bool, declare_flag("--explain", "Add each row's matching rule.")] = False,
    values: Annotated[OptionValues, ForceOptions, ReadOptions],
) -> None:
    """Write a table's rows with a `prediction` column, as CSV or, for -o X.parquet, as Parquet.

    Examples:

      tree2code predict play.json days.csv

      tree2code predict play.json days.xlsx --explain -o predictions.csv
    """
    tree = read_model(model)
    summary = predict_to_file(tree, data, output, values, explain=explain)
    for message in summary.diagnostics:
        console.print_message(f"note: {message}")
    for column, count in summary.unseen_counts.items():
        if count:
            subject = f"{format_count(count, 'value')} of {quote_value(column)}"
            cause = "named by no rule" if tree.table_rules else "unseen in training"
            console.print_message(f"note: {subject} {cause}")
    if not is_stream(output):
        console.print_message(
            f"Wrote {escape_text(output)}: {format_count(summary.row_count, 'row')}"
        )
