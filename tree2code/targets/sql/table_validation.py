"""Read and validate the column types of the user's table, and a sample of its rows."""

from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from tree2code.database.column_types import ColumnType, read_column_type, read_column_types
from tree2code.database.connections import format_driver_error, open_engine
from tree2code.database.dialects import SQLITE
from tree2code.database.engines import Database
from tree2code.errors import ExecutionError, InputError
from tree2code.formatting import escape_text, format_option, quote_value
from tree2code.ir.program import Program
from tree2code.targets.sql import conversions
from tree2code.targets.sql.conversions import NUMERIC_TYPES, TEXT_TYPES
from tree2code.targets.sql.options import SqlOptions
from tree2code.targets.sql.symbols import SqlSymbols
from tree2code.tree import DictionaryColumn, Feature, FeatureKind, Tree
from tree2code.verification.input_formats import InputBatch

# For a type that the SQL was generated for: the other types for which it is also right.
COMPATIBLE_TYPES: dict[ColumnType, tuple[str, ...]] = {
    "double": ("integer",),
    "float": NUMERIC_TYPES,
    "decimal": NUMERIC_TYPES,
    "text": TEXT_TYPES,
    "timestamp": ("date",),
}


def add_column_types(program: Program[SqlOptions], db: str) -> SqlOptions:
    """Return the options with the types that the table's columns have now."""
    options, symbols = program.options, SqlSymbols(program)
    if not symbols.table or options.sql_plain:
        return options
    names = [program.tree.features[column].name for column in symbols.columns]
    with closing(open_engine(options.dialect, db)) as engine:
        if not isinstance(engine, Database):
            return options
        try:
            _validate_presence(engine, symbols, symbols.table)
            types = read_column_types(engine, symbols.table, names)
        except engine.error_types as error:
            cause = format_driver_error(error)
            raise InputError(f"cannot read {escape_text(symbols.table)}: {cause}") from None
    return replace(options, column_types=frozendict(types))


def validate_columns(
    program: Program[SqlOptions], symbols: SqlSymbols, database: Database, table: str
) -> list[str]:
    """Return select items for the exact stored value of each column."""
    dialect, items, expected_types = database.dialect, [], conversions.get_column_types(program)
    _validate_presence(database, symbols, table)
    for column, name in symbols.columns.items():
        feature = program.tree.features[column]
        column_type = read_column_type(database, table, feature.name)
        try:
            if column_type or dialect is not SQLITE:  # its column can be empty, or mix types
                type_name = column_type or database.get_column_type(table, name)
                conversions.validate_column_type(feature, type_name)
        except InputError as error:
            raise ExecutionError(f"in the table, {error}") from None
        expected_type = expected_types.get(column)
        if expected_type and not _is_compatible(
            database, table, feature, column_type, expected_type
        ):
            is_declared = feature.name in program.options.column_types
            option = (
                f"with {format_option('db')}"
                if is_declared
                else f"without {format_option('sql_plain')}"
            )
            raise ExecutionError(
                f"column {quote_value(feature.name)} is {_describe_type(column_type)} in the "
                f"table, which needs a conversion: generate the file {option}"
            )
        if dialect is not SQLITE and column_type in TEXT_TYPES:
            name = dialect.to_text.format(name)
        elif dialect is not SQLITE and column_type in ("float", "decimal"):
            name = conversions.convert_typed_number(dialect, name, column_type)
        elif column_type == "timestamp":  # the day depends on the session's time zone
            name = conversions.convert_to_date(dialect, name, column_type)
        items.append(f"{name} AS {symbols.allocate_name(f'input_{column + 1}')}")
    return items


def build_table_batch(tree: Tree, table: str, columns: list[list[Any]]) -> InputBatch:
    """`columns` starts with the values of `tree.used_features`."""
    indices = np.arange(len(columns[0]))
    cells = {
        column: DictionaryColumn(
            [_validate_cell(tree.features[column], v) for v in values], indices
        )
        for column, values in zip(tree.used_features, columns, strict=False)
    }
    return InputBatch(f"rows of {table}", cells, len(indices))


def _validate_presence(database: Database, symbols: SqlSymbols, table: str) -> None:
    """The engine raises its own error for an absent table or column."""
    database.run_query(f"SELECT {', '.join(['1', *symbols.columns.values()])} FROM {table} LIMIT 0")


def _is_compatible(
    database: Database,
    table: str,
    feature: Feature,
    actual: ColumnType | None,
    expected: ColumnType,
) -> bool:
    dialect = database.dialect
    if actual is None:  # in SQLite: no value, or values of several types
        query = f"SELECT count({dialect.quote_name(feature.name)}) FROM {table}"
        return expected == "text" or not database.fetch_value(query)
    if expected == "exact-text" and not conversions.is_exact_text(dialect, feature, expected):
        expected = "text"
    if actual == "integer" and expected == "boolean":
        return not dialect.has_boolean_type
    if actual in TEXT_TYPES and expected in ("date", "timestamp"):
        return dialect is SQLITE
    return actual == expected or actual in COMPATIBLE_TYPES.get(expected, ())


def _describe_type(column_type: ColumnType | None) -> str:
    if column_type == "text":
        return "text that needs a cast or ignores letter case, accents or padding"
    return column_type or "of several types"


def _validate_cell(feature: Feature, value: Any) -> Any:
    """In SQL, text that is not a number or a date counts as missing."""
    try:
        feature.encode_value(value)
    except InputError as error:
        if feature.kind is FeatureKind.TEXT or not isinstance(value, str):
            raise ExecutionError(f"in the table, {error}") from None
        return None
    return value
