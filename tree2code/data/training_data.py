"""Load a table as the labeled, typed columns that the learner takes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from tree2code.data.column_loading import LoadedColumns, load_columns
from tree2code.data.columns import NumberColumn, format_cell
from tree2code.data.inference import column_exclusion, row_validation
from tree2code.data.inference.categories import EncodedFeature
from tree2code.data.inference.column_roles import ColumnRoles, assign_roles
from tree2code.data.inference.feature_types import FeatureInferrer, is_date_column
from tree2code.data.inference.labels import EncodedLabels, check_target, read_labels
from tree2code.data.inference.number_parsing import collect_decimal_hints
from tree2code.data.inference.spelling_variants import merge_spellings, revert_harmful_merges
from tree2code.data.readers.registry import open_table
from tree2code.data.schema_binding import list_model_columns
from tree2code.data.source import CellError, TableSource
from tree2code.formatting import format_list, format_option, quote_value
from tree2code.options.data import ColumnOptions, ReadOptions
from tree2code.progress import report_progress
from tree2code.tree import Dataset, FeatureKind, IntArray, Tree


@dataclass(frozen=True)
class TrainingData:
    dataset: Dataset
    excluded_columns: list[tuple[str, str]]  # name, and the reason as a clause: "it is empty"
    diagnostics: list[str]

    options: dict[str, Any]  # for the model to record; `like` inherits them
    kept_rows: IntArray | None  # each row's index in the source; None if no row was dropped
    _get_sample: Callable[[], dict[str, list[object]]]

    @cached_property
    def sample(self) -> dict[str, list[object]]:
        """The raw cells of evenly spaced rows, by feature name. Dates are ISO text."""
        return self._get_sample()


def read_training_data(
    data: Any, read_options: ReadOptions, column_options: ColumnOptions, like: Tree | None = None
) -> TrainingData:
    """With `like`, the features, their kinds, the target and the options come from that model."""
    recorded = like.options if like else {}
    explicit_order, read_options = read_options.date_order, read_options.inherit_values(recorded)
    is_exact = bool(column_options.case_sensitive or recorded.get("case_sensitive"))
    with open_table(data, read_options, list_model_columns(like) if like else ()) as table:
        roles = assign_roles(table, column_options, like)
        row_validation.reject_totals_row(table)
        coded = {index for index, request in roles.requests.items() if not request.allows_numbers}
        loaded = load_columns(table, roles.indices, coded | {roles.target})
    row_validation.reject_extra_headers(loaded, roles.target, bool(read_options.header_row))
    if roles.weight is None and table.row_counts is None:
        declared = {i for i, r in roles.requests.items() if r.is_categorical or r.previous}
        row_validation.reject_rule_table(loaded, list(roles.requests), declared)

    hints = collect_decimal_hints(table, loaded.columns.values(), read_options.decimal)
    source = like if like and column_options.target in (None, like.target) else None
    target = source.target if source else table.names[roles.target]
    known, is_declared = source.classes if source else (), roles.is_target_categorical
    labels = read_labels(loaded, hints, roles.target, roles.weight, known, is_declared, is_exact)
    is_confirmed = is_declared or bool(known)
    check_target(table, target, labels, is_confirmed, column_options.target is not None)

    is_sure = like or read_options.header_row or NumberColumn in map(type, loaded.columns.values())
    if table.trims_padding and target in labels.classes and not is_sure:
        remedy = f"if the first row is data, pass {format_option('no_header', True)}"
        table.diagnostics.append(f"The target {quote_value(target)} is also a class; {remedy}.")

    inferrer = FeatureInferrer(hints, table.trims_padding, explicit_order, read_options.date_order)
    encoded, reasons = _infer_features(loaded, roles, inferrer)
    encoded = _select_features(table, roles, encoded, reasons, labels, is_exact)
    excluded = _list_exclusions(table, reasons, has_features=bool(encoded))
    features, columns = zip(*encoded.values(), strict=True)
    dataset = Dataset(features, columns, target, labels.classes, labels.codes, labels.weights)
    loaded.columns.clear()
    pa.default_memory_pool().release_unused()  # the learner does not allocate from this pool

    def get_sample() -> dict[str, list[object]]:
        return {pair[0].name: _get_sample(loaded, index, pair) for index, pair in encoded.items()}

    weight = None if roles.weight is None else table.names[roles.weight]
    options = read_options.get_non_defaults() | {"weight": weight, "case_sensitive": is_exact}
    # The feature names already imply `no_header`.
    options = {name: value for name, value in options.items() if value and name != "no_header"}
    return TrainingData(dataset, excluded, table.diagnostics, options, loaded.kept_rows, get_sample)


def _infer_features(
    loaded: LoadedColumns, roles: ColumnRoles, inferrer: FeatureInferrer
) -> tuple[dict[int, EncodedFeature], dict[int, str]]:
    """Return the encoded features, and why other columns have none, both by column index."""
    table, encoded = loaded.table, {}
    unnamed = [index for index in roles.unnamed if not loaded.columns[index].get_blank_mask().all()]
    reasons = dict.fromkeys(unnamed, "it has no name, like a data frame's index")
    for position, (index, request) in enumerate(roles.requests.items()):
        report_progress("Inferring types", position / len(roles.requests))
        column = loaded.columns.pop(index)
        is_selected = request.is_required or len(roles.requests) == 1
        is_declared = request.kind or (request.is_categorical and is_selected)
        if not is_declared and is_date_column(request.name, column, allows_periods=not is_selected):
            if not is_selected:
                reasons[index] = column_exclusion.DATES
                continue
            request = replace(request, kind=FeatureKind.DATE)
        with table.locate_errors(loaded.lines):
            try:
                result = inferrer.infer_feature(request, column)
            except CellError:
                if request.is_required or not column_exclusion.is_identifier_name(request.name):
                    raise
                result = "it is named like an identifier"
        if isinstance(result, str):
            reasons[index] = result
        else:
            encoded[index] = result
    return encoded, reasons


def _select_features(
    table: TableSource,
    roles: ColumnRoles,
    exact: dict[int, EncodedFeature],
    reasons: dict[int, str],
    labels: EncodedLabels,
    is_exact: bool,
) -> dict[int, EncodedFeature]:
    """Merge spellings and drop identifiers, adding the latter to `reasons`."""
    encoded, target = dict(exact), (labels.codes, labels.weights)
    for index, (feature, codes) in exact.items():
        if feature.kind is FeatureKind.TEXT and not is_exact:
            known = previous.categories if (previous := roles.requests[index].previous) else ()
            encoded[index] = merge_spellings(feature, codes, labels.weights, known)
    optional = [index for index in encoded if not roles.requests[index].is_required]
    is_only = len(roles.requests) == 1
    reasons |= column_exclusion.find_exclusions(table, encoded, optional, *target, is_only)
    encoded = {index: pair for index, pair in encoded.items() if index not in reasons}
    revert_harmful_merges(table, exact, encoded, *target)
    return encoded


def _list_exclusions(
    table: TableSource, reasons: dict[int, str], has_features: bool
) -> list[tuple[str, str]]:
    margin_start = len(table.names) + table.last_column + 1
    excluded = [
        (table.names[index], reason)
        for index, reason in sorted(reasons.items())
        if index < margin_start or table.header[index] or reason != column_exclusion.EMPTY
    ]
    if has_features:
        return excluded
    message = "there is no feature column besides the target"
    if excluded:
        listed = format_list([f"{quote_value(name)} ({reason})" for name, reason in excluded], 4)
        message += f", as these are excluded: {listed}; {format_option('features')} keeps a column"
    elif len(table.names) == 1 and table.delimiter:
        message += f"; if the table has several columns, pass {format_option('delimiter')}"
    raise table.build_error(message)


def _get_sample(loaded: LoadedColumns, index: int, encoded: EncodedFeature) -> list[object]:
    is_text = encoded[0].kind is FeatureKind.TEXT  # a number among text was read as its text
    cells = loaded.get_sample(index, *encoded)
    return [format_cell(cell) if is_text and cell is not None else cell for cell in cells]
