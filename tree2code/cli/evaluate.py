"""The `evaluate` command."""

import json
from collections.abc import Sequence
from typing import Annotated

import typer

from tree2code.cli import console
from tree2code.cli.parameters import DataPath, ModelPath, OptionValues, declare_flag
from tree2code.cli.text_table import align_columns, format_rate
from tree2code.formatting import (
    escape_text,
    format_count,
    format_label,
    format_number,
    format_percent,
)
from tree2code.options import build_option_error
from tree2code.options.data import ReadOptions
from tree2code.options.database_source import SourceOptions
from tree2code.options.training import EvaluationOptions
lazy from tree2code.pipeline.evaluation import evaluate_tree
lazy from tree2code.training.evaluation import Evaluation, RuleScore
lazy from tree2code.tree.serialization import read_model

# A larger confusion matrix does not fit a terminal, so its most frequent errors are listed.
MAX_MATRIX_CLASSES = 30


def run_command(
    model: ModelPath,
    data: DataPath,
    *,
    format: Annotated[
        str, typer.Option("--format", metavar="FORMAT", help="text or json.")
    ] = "text",
    as_json: Annotated[bool, declare_flag("--json", "Short for --format json.")] = False,
    values: Annotated[OptionValues, EvaluationOptions, ReadOptions, SourceOptions],
) -> None:
    """Score a model on labeled rows: accuracy, confusion matrix, precision and recall.

    Examples:

      tree2code evaluate play.json held-out.csv --by-rule

      tree2code evaluate play.json held-out.csv --json
    """
    if format not in ("text", "json"):
        raise build_option_error("format", "text or json", format)
    scores = evaluate_tree(read_model(model), data, values)
    as_json = as_json or format == "json"
    console.write_result(json.dumps(scores.as_dict()) if as_json else _format_scores(scores))


def _format_scores(scores: Evaluation) -> str:
    names = [escape_text(format_label(label)) for label in scores.classes]
    class_rows = [
        [name, *map(format_rate, rates), _format_cell(support)]
        for name, support, *rates in zip(
            names, scores.support, scores.precision, scores.recall, strict=True
        )
    ]
    return "\n\n".join(
        (
            f"Accuracy {format_percent(scores.accuracy)} on {format_count(scores.rows, 'row')}; "
            f"the majority-class baseline is {format_percent(scores.baseline)}",
            _format_confusion(scores, names),
            _format_table([["class", "precision", "recall", "rows"], *class_rows]),
            *([_format_rules(scores.rules)] if scores.rules else []),
        )
    )


def _format_confusion(scores: Evaluation, names: list[str]) -> str:
    matrix = scores.confusion
    if len(names) <= MAX_MATRIX_CLASSES:
        rows = [[name, *map(_format_cell, row)] for name, row in zip(names, matrix, strict=True)]
        return "Confusion matrix\n" + _format_table([["actual \\ predicted", *names], *rows])
    errors = [pair for pair in zip(*matrix.nonzero(), strict=True) if pair[0] != pair[1]]
    errors.sort(key=lambda pair: -matrix[pair])
    rows = [
        [names[a], names[p], _format_cell(matrix[a, p])] for a, p in errors[:MAX_MATRIX_CLASSES]
    ]
    heading = "Most frequent errors (--json gives the whole confusion matrix)\n"
    return heading + _format_table([["actual", "predicted", "rows"], *rows])


def _format_cell(weight: float) -> str:
    return format_number(round(weight, 2))


def _format_table(rows: list[list[str]]) -> str:
    return "\n".join(align_columns(rows))


def _format_rules(rules: Sequence[RuleScore]) -> str:
    rows = [["rule", "prediction", "rows", "coverage", "precision", "lift", "conditions"]]
    for rule in rules:
        rows.append(
            [
                f"#{rule.rule_id}",
                escape_text(format_label(rule.label)),
                _format_cell(rule.rows),
                *map(format_rate, (rule.coverage, rule.precision)),
                "-" if rule.lift is None else f"{rule.lift:.2f}",
                escape_text(rule.conditions),
            ]
        )
    return "\n".join(align_columns(rows, left_aligned=(0, 1, 6)))
