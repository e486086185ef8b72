"""Test cases as complete rows with expected labels, for tests outside tree2code."""

import csv
import json
import logging
from types import SimpleNamespace
from typing import Any

import numpy as np

from tree2code.errors import InputError
from tree2code.formatting import format_count, format_label, format_option, is_formula
from tree2code.tree import FeatureKind, Label, Tree
from tree2code.tree.number_types import get_number_type
from tree2code.verification.cases import Cases, build_cases
from tree2code.verification.input_formats import (
    InputBatch,
    build_typed_batch,
    format_cases,
    format_text_value,
)


def build_complete_cases(tree: Tree, number_type: str = "double") -> Cases:
    """Include every feature, because another implementation may read one that the tree does not.

    Every value fits its feature's type: a boolean has no unseen value, and JSON and many hosts have
    no infinity. The largest finite numbers remain.
    """
    cases = build_cases(tree, number_type=number_type)
    columns, is_valid = {}, np.ones(cases.row_count, bool)
    for column, feature in enumerate(tree.features):
        values = cases.columns.get(
            column, np.zeros(cases.row_count, float if feature.is_number else int)
        )
        if feature.is_number:
            lowest, *_, highest = get_number_type(feature, number_type).extremes
            is_valid &= ~(np.isinf(values) | (values < lowest) | (values > highest))
        elif feature.kind is FeatureKind.BOOLEAN:
            is_valid &= values != feature.unseen_code
        columns[column] = values
    return Cases({c: values[is_valid] for c, values in columns.items()}, int(is_valid.sum()))


def dump_json(value: object) -> str:
    """A date becomes ISO text."""
    return json.dumps(value, ensure_ascii=False, default=str)


def export_json(tree: Tree, number_type: str = "double") -> str:
    batch = build_typed_batch(tree, build_complete_cases(tree, number_type))
    records = []
    for row, (label, rule_id) in enumerate(_predict_rows(tree, batch)):
        is_record = isinstance(label, tuple)
        expected = dict(zip(tree.output_names, label, strict=True)) if is_record else label
        inputs = batch.get_row(tree, row)
        if "int" in number_type:
            inputs = {name: int(v) if isinstance(v, float) else v for name, v in inputs.items()}
        records.append(dump_json({"input": inputs, "expected": expected, "rule_id": rule_id}))
    return "[\n" + ",\n".join(records) + "\n]\n"


def export_csv(tree: Tree, number_type: str = "double") -> str:
    """The label column has the target's name, so that `evaluate` can read the file."""
    cases = build_complete_cases(tree, number_type)
    batch = format_cases(tree, cases, "text", lambda *value: format_text_value(*value)[:1])
    header = [feature.name for feature in tree.features]
    for name in (output.name for output in tree.outputs):
        while name in header:
            name += "_"
        header.append(name)
    labels = [_format_label_cells(tree, label) for label, _ in _predict_rows(tree, batch)]
    inputs = zip(*(column.to_list() for column in batch.columns.values()), labels, strict=True)
    # Escaping a formula would change the value under test, so its case is omitted.
    rows = [row for *cells, outputs in inputs if not any(map(is_formula, row := cells + outputs))]
    remedy = f"that a spreadsheet would run as a formula; use {format_option('format', 'json')}"
    if not rows or any(map(is_formula, header)):
        raise InputError(f"the model has text {remedy}")
    if omitted_count := len(labels) - len(rows):
        message = f"omitted {format_count(omitted_count, 'case')} with text {remedy}"
        logging.getLogger("tree2code").warning("%s", message)
    lines: list[str] = []
    # The writer quotes a CR only if its line terminator contains one, so convert to LF afterwards.
    csv.writer(SimpleNamespace(write=lines.append)).writerows([header, *rows])
    return "".join(line.removesuffix("\r\n") + "\n" for line in lines)


def _format_label_cells(tree: Tree, label: Label) -> list[str]:
    if label is None:
        return [""] * len(tree.outputs)
    return list(map(format_label, label if isinstance(label, tuple) else [label]))


def _predict_rows(tree: Tree, batch: InputBatch) -> list[tuple[Any, int]]:
    nodes = batch.route_rows(tree)
    labels = (tree.classes[index] for index in tree.predictions[nodes].tolist())
    return list(zip(labels, tree.rule_ids[nodes].tolist(), strict=True))
