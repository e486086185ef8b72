"""The `compile` command."""

from typing import Annotated

from tree2code.cli import console
from tree2code.cli.lint import TablePath
from tree2code.cli.parameters import Language, OptionValues, OutputPaths
from tree2code.formatting import escape_text, format_count, format_list
from tree2code.options.data import ReadOptions
from tree2code.options.decision_tables import DecisionTableOptions
from tree2code.options.generation import DatabaseOptions, WriteOptions
from tree2code.targets.registry import EmitOptions
lazy from tree2code.cli.summary import print_results
lazy from tree2code.decision_tables.outputs import OUTPUT_TYPE_NAMES
lazy from tree2code.pipeline.decision_tables import CompilationResult, run_compilation
lazy from tree2code.pipeline.generation import write_outputs
lazy from tree2code.pipeline.output_plan import plan_outputs, validate_destinations
lazy from tree2code.visualization import render_view

MAX_LISTED_INPUTS = 100


def run_command(
    path: TablePath,
    *,
    output: OutputPaths = None,
    lang: Language = None,
    values: Annotated[
        OptionValues, DecisionTableOptions, ReadOptions, EmitOptions, WriteOptions, DatabaseOptions
    ],
) -> None:
    """Compile a decision table, write each output, and verify the code against the rules.

    Without -o, print the rules. Examples:

      tree2code compile rules.csv --hit-policy first -o rules.json

      tree2code compile shipping.xlsx -t carrier -t fee -o shipping.json

      tree2code compile loans.dmn --decision Approval -o approval.json
    """
    outputs = plan_outputs(output or [], values, lang)
    validate_destinations(outputs, [path], values)
    result = run_compilation(path, values)
    console.print_message(_describe_compilation(result))
    if outputs:
        print_results(write_outputs(result.tree, outputs, values))
    else:
        console.write_result(render_view(result.tree, "text"))


def _describe_compilation(result: CompilationResult) -> str:
    table, tree = result.table, result.tree
    inputs = [f"{escape_text(f.name)} ({f.kind.name.lower()})" for f in tree.features]
    outputs = [f"{escape_text(o.name)} ({OUTPUT_TYPE_NAMES[o.type]})" for o in tree.outputs]
    lines = [
        f"Read {format_count(len(table.raw.rules), 'rule')}, hit policy {table.policy}",
        f"inputs: {format_list(inputs, MAX_LISTED_INPUTS) or 'none'}",
        f"outputs: {', '.join(outputs)}",
        *(f"note: {message}" for message in table.raw.diagnostics),
        *result.list_warnings(),
    ]
    if tree.has_no_match:
        lines.append("note: an input that matches no rule gives no match; --default sets a result")
    return "\n  ".join(lines)
