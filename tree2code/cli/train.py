"""The `train` command."""

from typing import Annotated

from tree2code.cli import console
from tree2code.cli.parameters import DataPath, Language, OptionValues, OutputPaths
from tree2code.options.data import ColumnOptions, ReadOptions
from tree2code.options.database_source import SourceOptions
from tree2code.options.generation import DatabaseOptions, WriteOptions
from tree2code.options.training import TrainingOptions, TrainingRunOptions
from tree2code.targets.registry import EmitOptions
lazy from tree2code.cli.summary import print_results
lazy from tree2code.cli.training_summary import describe_training
lazy from tree2code.pipeline.database_rows import apply_source_defaults
lazy from tree2code.pipeline.generation import write_outputs
lazy from tree2code.pipeline.output_plan import plan_outputs, validate_destinations
lazy from tree2code.pipeline.training import run_training
lazy from tree2code.visualization import render_view


def run_command(
    data: DataPath,
    *,
    output: OutputPaths = None,
    lang: Language = None,
    values: Annotated[
        OptionValues,
        *(ColumnOptions, ReadOptions, SourceOptions, TrainingOptions, TrainingRunOptions),
        *(EmitOptions, WriteOptions, DatabaseOptions),
    ],
) -> None:
    """Train a tree on a table, write each output, and verify the code against the tree.

    Without -o, print the tree. Examples:

      tree2code train weather.csv -o play.json

      tree2code train titanic.csv -t Survived --tune --cv 5 -o survived.json

      tree2code train new.csv --like play.json -o play.json

      tree2code train postgresql://host/shop --table customers -t churned -o churn.json
    """
    outputs = plan_outputs(output or [], values, lang)
    validate_destinations(outputs, [data], values)
    result = run_training(data, values)
    console.print_message(describe_training(result))
    if result.scan:
        outputs, values = apply_source_defaults(outputs, values, result.scan.output_defaults, data)
    if outputs:
        print_results(write_outputs(result.tree, outputs, values, result.data.sample))
    else:
        console.write_result(render_view(result.tree, "text"))
