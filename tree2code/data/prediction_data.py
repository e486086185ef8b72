"""Load a table's columns, encoded by a model's features."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from tree2code.data.column_loading import load_columns
from tree2code.data.columns import format_cell
from tree2code.data.inference.labels import read_labels, read_output_labels
from tree2code.data.inference.number_parsing import collect_decimal_hints
from tree2code.data.inference.row_validation import reject_extra_headers
from tree2code.data.schema_binding import FeatureEncoder, bind_columns, open_model_table
from tree2code.data.source import TableSource, describe_cell
from tree2code.errors import InputError
from tree2code.formatting import quote_value
from tree2code.options.data import ReadOptions
from tree2code.tree import EncodedColumn, Feature, FloatArray, IntArray, Label, Tree


@dataclass(frozen=True)
class PredictionData:
    columns: dict[int, EncodedColumn]  # by feature index
    row_count: int
    diagnostics: list[str]
    get_sample: Callable[[], dict[str, list[object]]]  # like `TrainingData.sample`
    labels: IntArray  # indices into `classes`; empty without `with_labels`
    classes: tuple[Label, ...]  # the tree's classes, then any that only the table has
    weights: FloatArray | None
    kept_rows: IntArray | None = None  # like `TrainingData.kept_rows`


def read_prediction_data(
    data: Any,
    tree: Tree,
    options: ReadOptions,
    *,
    with_labels: bool = False,
    all_features: bool = False,
) -> PredictionData:
    """Read the features that the tree splits on, or every feature with `all_features`."""
    if isinstance(data, list) and not data:
        data = {feature.name: [] for feature in tree.features} | {o.name: [] for o in tree.outputs}
    feature_indices = range(len(tree.features)) if all_features else tree.used_features
    with open_model_table(data, tree, options) as table:
        encoder = FeatureEncoder(table, tree, feature_indices, options)
        features = encoder.features_by_column
        targets = bind_columns(table, tree, [o.name for o in tree.outputs]) if with_labels else []
        weight = _find_weight_column(table, tree) if with_labels else None
        indices = list(dict.fromkeys([*features, *targets, *([] if weight is None else [weight])]))
        loaded = load_columns(table, indices, encoder.coded_indices.union(targets))
    classes, weights = tree.classes, None
    codes: IntArray = np.zeros(0, np.intp)
    if with_labels:
        reject_extra_headers(loaded, targets[0], bool(options.header_row))
        hints = collect_decimal_hints(table, loaded.columns.values(), options.decimal)
        is_exact = bool(tree.options.get("case_sensitive"))
        if tree.table_rules:
            labels = read_output_labels(loaded, hints, targets, tree)
        else:
            labels = read_labels(loaded, hints, targets[0], weight, classes, is_exact=is_exact)
        used = [labels.classes[code] for code in np.flatnonzero(np.bincount(labels.codes))]
        lookup = {label: code for code, label in enumerate(dict.fromkeys([*classes, *used]))}
        codes = np.array([lookup.get(label, 0) for label in labels.classes]).take(labels.codes)
        classes, weights = tuple(lookup), labels.weights
    with table.locate_errors(loaded.lines):
        columns = encoder.encode_columns([loaded.columns.pop(index) for index in features])

    def get_sample() -> dict[str, list[object]]:
        sample, rows = {}, loaded.sample_rows[loaded.sample_rows >= 0]
        for (index, feature), column in zip(features.items(), columns.values(), strict=True):
            cells = loaded.get_sample(index, feature, column)
            pairs = zip(cells, column[rows].tolist(), strict=True)
            sample[feature.name] = [_get_sample_cell(feature, *pair) for pair in pairs]
        return sample

    row_count, messages, rows = len(loaded.lines), table.diagnostics, loaded.kept_rows
    return PredictionData(columns, row_count, messages, get_sample, codes, classes, weights, rows)


def _find_weight_column(table: TableSource, tree: Tree) -> int | None:
    if not (name := tree.options.get("weight")):
        return None
    index = table.indices.get(table.resolve_name(name))
    table.diagnostics.append(
        f"The table has no weight column {quote_value(name)}, so each row counts once."
        if index is None
        else f"Each row counts by its weight in {quote_value(name)}."
    )
    return index


def _get_sample_cell(feature: Feature, cell: object, expected: float) -> object:
    """Return the raw cell, or the text of a typed cell, such as a sheet's 12 in a text column."""
    with suppress(InputError):
        actual = feature.encode_value(cell)
        if actual == expected or (actual != actual and expected != expected):
            return cell
    if isinstance(cell, str):
        raise InputError(
            f"generated code would misread {describe_cell(cell, feature.name)}, because the "
            "training table had different padding or separators; clean this table, or train on it"
        )
    return format_cell(cell)
