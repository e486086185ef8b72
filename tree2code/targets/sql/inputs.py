"""The test cases as tables, in each set of column types that a loader could choose."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import date, datetime, time
from functools import partial
from typing import Any

import numpy as np

from tree2code.database.column_types import ColumnType
from tree2code.database.dialect import Dialect, StorageType
from tree2code.database.dialects import CLICKHOUSE, DIALECTS, SQLITE
from tree2code.database.values_clause import TypedColumn
from tree2code.ir.program import Program
from tree2code.targets.sql.conversions import (
    NUMERIC_TYPES,
    TEXT_TYPES,
    get_column_types,
    is_exact_text,
)
from tree2code.targets.sql.options import SqlOptions
from tree2code.targets.sql.results import VALUE_TYPES
from tree2code.targets.sql.symbols import SqlSymbols
from tree2code.tree import DictionaryColumn, Feature, FeatureKind
from tree2code.tree.dates import encode_date
from tree2code.tree.features import BOOLEAN_SPELLINGS, MAX_EXACT_INTEGER
from tree2code.verification import input_formats
from tree2code.verification.cases import Cases
from tree2code.verification.input_formats import InputBatch, Sample, ValueFormatter

MAX_BOOLEAN_CASES = 4000
NATIVE_TYPES: dict[FeatureKind, StorageType] = {
    FeatureKind.NUMBER: "double",
    FeatureKind.TEXT: "text",
    FeatureKind.INTEGER: "integer",
    FeatureKind.BOOLEAN: "boolean",
    FeatureKind.DATE: "date",
}
CELL_TYPES: dict[type, StorageType] = VALUE_TYPES | {date: "date", datetime: "timestamp"}
CLICKHOUSE_DAYS = (encode_date(date(1900, 1, 1)), encode_date(date(2299, 12, 31)))


def build_case_batches(program: Program[SqlOptions], cases: Cases) -> Iterator[InputBatch]:
    """Typed values come first, then text. A format that would repeat another is omitted."""
    tree, dialect = program.tree, DIALECTS[program.options.dialect]
    fixed_formatters = _get_fixed_formatters(program)
    features = [tree.features[column] for column in cases.columns]
    free_features = [feature for feature in features if feature.name not in fixed_formatters]
    kinds = {feature.kind for feature in free_features}
    has_numbers, has_booleans = FeatureKind.NUMBER in kinds, FeatureKind.BOOLEAN in kinds
    has_aliases = any(feature.numeric_aliases for feature in free_features)
    sample, is_plain = cases.sample_rows(), program.options.sql_plain
    formats: dict[str, tuple[Cases, ValueFormatter]] = {"typed values": (cases, _format_typed)}
    if features:
        formats["text"] = sample, partial(_format_text, is_plain)
    has_nan = dialect.nan_to_null and has_numbers
    if has_aliases or has_nan or has_booleans or FeatureKind.INTEGER in kinds:
        formats["floating-point columns"] = sample, partial(_format_double, dialect is SQLITE)
    # SQLite compares an integer in the same way in every column type.
    if dialect is not SQLITE and (has_aliases or has_numbers or has_booleans):
        formats["integer columns"] = sample, _format_integer
    if FeatureKind.DATE in kinds and "timestamp" in dialect.type_names:
        formats["timestamps"] = sample, _format_timestamp
    if has_booleans:
        # A condition can list the spellings, so each case is repeated with each of them.
        sample, count = cases.sample_rows(MAX_BOOLEAN_CASES), len(BOOLEAN_SPELLINGS[0])
        columns = {column: np.repeat(values, count) for column, values in sample.columns.items()}
        formats["booleans as text"] = Cases(columns, sample.row_count * count), _format_spellings
    for name, (rows, formatter) in formats.items():
        format_value = partial(_format_storable, dialect, formatter, fixed_formatters)
        yield input_formats.format_cases(tree, rows, name, format_value)


def build_sample_batches(program: Program[SqlOptions], sample: Sample | None) -> list[InputBatch]:
    """The user's cells stay as they are if they are text, and otherwise get the column's type."""
    batches, types = (
        input_formats.build_sample_batches(program.model, sample),
        get_column_types(program),
    )
    dialect, fixed_formatters = DIALECTS[program.options.dialect], _get_fixed_formatters(program)
    format_typed = partial(_format_storable, dialect, _format_typed, fixed_formatters)
    for batch in batches:
        for column, (values, indices) in batch.columns.items():
            is_text = all(isinstance(value, str | None) for value in values)
            if not is_text or types.get(column, "text") not in TEXT_TYPES:
                feature = program.tree.features[column]
                typed_values = [format_typed(feature, feature.encode_value(v))[0] for v in values]
                batch.columns[column] = DictionaryColumn(typed_values, indices)
    return batches


def build_input_columns(
    program: Program[SqlOptions], symbols: SqlSymbols, batch: InputBatch
) -> list[TypedColumn]:
    """Return the row numbers, from 1, and then each feature in the type of its values."""
    numbers = DictionaryColumn(list(range(1, batch.row_count + 1)), np.arange(batch.row_count))
    columns = [TypedColumn(symbols.allocate_name("case_number"), "integer", numbers)]
    dialect, column_types = symbols.dialect, get_column_types(program)
    for column, cells in batch.columns.items():
        feature, column_type = program.tree.features[column], column_types.get(column)
        types = {CELL_TYPES[type(value)] for value in cells.values if value is not None}
        if not types:
            is_text = (
                column_type in TEXT_TYPES or NATIVE_TYPES[feature.kind] not in dialect.type_names
            )
            is_number = column_type in NUMERIC_TYPES
            types = {"text" if is_text else "double" if is_number else NATIVE_TYPES[feature.kind]}
        storage_type = "any" if len(types) > 1 else types.pop()
        if "binary" in dialect.type_names and is_exact_text(dialect, feature, column_type):
            storage_type = "binary"
        columns.append(TypedColumn(symbols.columns[column], storage_type, cells))
    return columns


def convert_number_texts(
    program: Program[SqlOptions], batch: InputBatch, convert: Callable[[Feature, str], Any]
) -> InputBatch:
    """Apply `convert(feature, text)` to each text value of the numeric features."""
    columns = dict(batch.columns)
    for column, (values, indices) in batch.columns.items():
        if (feature := program.tree.features[column]).kind is FeatureKind.NUMBER:
            converted = [convert(feature, v) if isinstance(v, str) else v for v in values]
            columns[column] = DictionaryColumn(converted, indices)
    return replace(batch, columns=columns)


def _get_fixed_formatters(program: Program[SqlOptions]) -> dict[str, ValueFormatter]:
    """Return the formatter of each feature whose column has only one type, by name."""
    formatters: dict[ColumnType, ValueFormatter] = {
        "integer": _format_integer,
        "boolean": _format_boolean,
        "date": _format_typed,
        "timestamp": _format_timestamp,
        **dict.fromkeys(("double", "float", "decimal"), partial(_format_double, False)),
        **dict.fromkeys(TEXT_TYPES, input_formats.format_text_value),
    }
    features, declared = program.tree.features, program.options.column_types
    return {
        features[column].name: formatters[column_type]
        for column, column_type in get_column_types(program).items()
        # `sql_plain` allows every numeric type.
        if features[column].name in declared or not features[column].kind.is_numeric
    }


def _format_typed(feature: Feature, encoded: Any) -> list[Any]:
    if feature.kind is FeatureKind.BOOLEAN and encoded == feature.unseen_code:
        return [None]  # a boolean column has no third value; the other formats provide one
    return input_formats.format_typed_value(feature, encoded)


def _format_text(is_plain: bool, feature: Feature, encoded: Any) -> list[Any]:
    return (_format_typed if is_plain else input_formats.format_text_value)(feature, encoded)


def _format_spellings(feature: Feature, encoded: Any) -> list[Any]:
    is_boolean = feature.kind is FeatureKind.BOOLEAN and encoded < feature.missing_code
    return [*BOOLEAN_SPELLINGS[encoded]] if is_boolean else _format_typed(feature, encoded)


def _format_timestamp(feature: Feature, encoded: Any) -> list[Any]:
    value = _format_typed(feature, encoded)[0]
    return [datetime.combine(value, time(23, 59, 59)) if isinstance(value, date) else value]


def _format_double(is_mixed: bool, feature: Feature, encoded: Any) -> list[Any]:
    """Imitate pandas, which converts an integer column with missing values to floats and NaN.

    If `is_mixed`, a non-numeric category stays text, so that its subtree is still reached.
    """
    if feature.kind in (FeatureKind.TEXT, FeatureKind.DATE) and not feature.numeric_aliases:
        return _format_typed(feature, encoded)
    value = input_formats.format_typed_value(feature, encoded)[0]
    if isinstance(value, str):
        numbers = [number for number, text in feature.numeric_aliases.items() if text == value]
        if is_mixed and not numbers and encoded != feature.unseen_code:
            return [value]
        value = numbers[0] if numbers else -7
    return [math.nan if value is None else float(value)]


def _format_integer(feature: Feature, encoded: Any) -> list[Any]:
    value = _format_double(False, feature, encoded)[0]
    if not isinstance(value, float) or math.isnan(value):
        return [None if isinstance(value, float) else value]
    clipped = min(max(value, -MAX_EXACT_INTEGER), MAX_EXACT_INTEGER)
    return [math.floor(clipped), math.ceil(clipped)]


def _format_boolean(feature: Feature, encoded: Any) -> list[Any]:
    value = _format_double(False, feature, encoded)[0]
    return [bool(value) if value in (0, 1) else None]


def _format_storable(
    dialect: Dialect,
    default_formatter: ValueFormatter,
    formatters: Mapping[str, ValueFormatter],
    feature: Feature,
    encoded: Any,
) -> list[Any]:
    """Format the nearest value that the engine can store. The tree is evaluated on that value."""
    formatter = formatters.get(feature.name, default_formatter)
    if feature.kind is FeatureKind.DATE:
        return _format_storable_date(dialect, formatter, feature, encoded)
    if feature.is_number and 0 < abs(encoded) < dialect.min_magnitude:
        encoded = math.copysign(dialect.min_magnitude, encoded)
    values = formatter(feature, encoded)
    if feature.is_number and math.isinf(encoded):
        parses_infinity = feature.has_infinity or not dialect.infinity_text
        if not (parses_infinity if isinstance(values[0], str) else dialect.infinity):
            return formatter(feature, math.nextafter(encoded, 0))
    is_nan = isinstance(values[0], float) and math.isnan(values[0])
    return [None] if is_nan and not dialect.nan_to_null else values


def _format_storable_date(
    dialect: Dialect, formatter: ValueFormatter, feature: Feature, day: float
) -> list[Any]:
    values = formatter(feature, day)
    if dialect is CLICKHOUSE and isinstance(values[0], date):
        return _format_typed(feature, np.clip(day, *CLICKHOUSE_DAYS))
    return [str(value) if dialect is SQLITE and value else value for value in values]
