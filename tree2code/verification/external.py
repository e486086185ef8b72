"""Verify an implementation that is not a built-in target: a function or a command."""

import json
from collections.abc import Callable
from typing import Any

from tree2code.errors import ExecutionError
from tree2code.formatting import escape_text, format_count
from tree2code.ir.merging import get_node_outputs
from tree2code.tree import Tree
from tree2code.verification.case_export import build_complete_cases, dump_json
from tree2code.verification.input_formats import Sample, build_sample_batches, build_typed_batch
from tree2code.verification.report import Report
from tree2code.verification.runner import BatchResult, Predictions
from tree2code.verification.subprocesses import split_command, start_process
from tree2code.verification.verifier import record_result

type Row = dict[str, Any]


def verify_function(
    tree: Tree,
    sample: Sample | None,
    report: Report,
    predict_rows: Callable[[list[Row]], list[Any]],
) -> Report:
    """Call `predict_rows` once, on rows that have every feature, and fill in `report`."""
    batches = [build_typed_batch(tree, build_complete_cases(tree))]
    batches += build_sample_batches(tree, sample, range(len(tree.features)))
    actual = predict_rows([b.get_row(tree, row) for b in batches for row in range(b.row_count)])
    expected, results = (
        list(map(_TypedLabel, get_node_outputs(tree, "label"))),
        map(_TypedLabel, actual),
    )
    for batch in batches:
        labels = [next(results) for _ in range(batch.row_count)]
        predictions = Predictions(report.file, expected, labels, lambda typed: typed.label)
        record_result(report, tree, BatchResult(batch, [predictions]))
    return report


class _TypedLabel:
    """Compares as its label does, except that True differs from 1."""

    def __init__(self, label: object) -> None:
        values = label if isinstance(label, tuple) else [label]
        self.label, self.key = label, (label, [isinstance(value, bool) for value in values])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _TypedLabel) and self.key == other.key


def verify_command(tree: Tree, sample: Sample | None, command: str) -> Report:
    """The command reads one JSON object per line, and writes one JSON label per line."""

    def predict_rows(rows: list[Row]) -> list[Any]:
        with start_process(split_command(command), "it does not run") as process:
            stdout = process.read_output("".join(f"{dump_json(row)}\n" for row in rows).encode())
        if len(lines := stdout.splitlines()) != len(rows):
            counts = format_count(len(lines), "line"), format_count(len(rows), "input")
            raise ExecutionError("it writes {} for {}".format(*counts))
        return [_parse_label(tree, line) for line in lines]

    report = Report(command, "over JSON Lines")
    try:
        verify_function(tree, sample, report, predict_rows)
    except ExecutionError as error:
        report.failure = str(error)
    except OSError as error:
        report.not_run = f"cannot start the command: {escape_text(error)}"
    return report


def _parse_label(tree: Tree, line: bytes) -> object:
    try:
        value = json.loads(line)
    except ValueError:
        return f"invalid JSON: {line.decode(errors='replace')}"
    if isinstance(value, dict) and value.keys() == set(tree.output_names):
        return tuple(value[name] for name in tree.output_names)
    return value
