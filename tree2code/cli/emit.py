"""The `emit` command."""

from pathlib import Path
from typing import Annotated

import typer

from tree2code.cli import console
from tree2code.cli.parameters import Language, ModelPath, OptionValues, OutputPaths, declare_flag
from tree2code.errors import InputError
from tree2code.options.generation import DatabaseOptions, WriteOptions
from tree2code.targets.registry import EmitOptions
lazy from tree2code.cli.summary import print_results
lazy from tree2code.pipeline.generation import find_stale_files, write_outputs
lazy from tree2code.pipeline.output_plan import plan_outputs, validate_destinations
lazy from tree2code.tree.serialization import read_model


def run_command(
    model: ModelPath,
    *,
    output: OutputPaths = None,
    lang: Language = None,
    check: Annotated[
        bool, declare_flag("--check", "Write and run nothing; exit 1 if a file is stale or edited.")
    ] = False,
    template: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Render your own Jinja template.")
    ] = None,
    values: Annotated[OptionValues, EmitOptions, WriteOptions, DatabaseOptions],
) -> None:
    """Generate code from a saved model, and verify it against the tree.

    The extension of each output selects its language. Examples:

      tree2code emit play.json -o FILE --probabilities

      tree2code emit play.json -o FILE --check
    """
    tree = read_model(model)
    outputs = plan_outputs(output or [], values, lang, template)
    if not outputs:
        raise InputError("emit needs a file to write: -o FILE, or -o - with --lang")
    if check:
        messages = [*find_stale_files(tree, planned) for planned in outputs]
        console.write_result("\n".join(messages) or "Every file is up to date.")
        raise typer.Exit(1 if messages else 0)
    validate_destinations(outputs, [model], values)
    print_results(write_outputs(tree, outputs, values))
