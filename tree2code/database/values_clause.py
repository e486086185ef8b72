"""Rows written into a query as literals: test inputs, and the outputs of each rule."""

import math
from collections.abc import Sequence
from datetime import date
from itertools import batched
from typing import Any, NamedTuple

from tree2code.database.dialect import Dialect, StorageType
from tree2code.database.dialects import BIGQUERY, CLICKHOUSE, MYSQL, SQLITE
from tree2code.tree import DictionaryColumn

MAX_UNION_ROWS = 200  # MySQL's parser recurses on each UNION


class TypedColumn(NamedTuple):
    name: str  # already quoted
    storage_type: StorageType
    cells: DictionaryColumn


def format_value(dialect: Dialect, value: Any) -> str:
    match value:
        case None:
            return "NULL"
        case str() | date():
            return dialect.format_string(str(value))
        case int():
            return dialect.booleans[value] if isinstance(value, bool) else str(value)
    if math.isnan(value):
        return dialect.to_double.format("'NaN'")
    if math.isinf(value):
        return f"{'-' * (value < 0)}{dialect.infinity}"
    return (dialect.format_typed_double or dialect.format_double)(value)


def build_values_query(dialect: Dialect, columns: list[TypedColumn]) -> str:
    """Return a SELECT whose result is `columns`."""
    literals = (
        DictionaryColumn([format_value(dialect, value) for value in values], indices).to_list()
        for _, _, (values, indices) in columns
    )
    types = {f"column{n}": column.storage_type for n, column in enumerate(columns, 1)}
    items = ",\n  ".join(
        f"CAST(v.{name} AS {dialect.type_names[column.storage_type]}) AS {column.name}"
        for name, column in zip(types, columns, strict=True)
    )
    lines = format_derived_table(dialect, list(zip(*literals, strict=True)), types, "v")
    return f"SELECT\n  {items}\nFROM {'\n'.join(lines)}"


def format_derived_table(
    dialect: Dialect, rows: Sequence[Sequence[str]], types: dict[str, StorageType], alias: str
) -> list[str]:
    """Return the lines of a table expression. `rows` are literals, and `types` is by column."""
    if dialect is MYSQL:  # MySQL and MariaDB disagree on the syntax of VALUES
        rows = list(zip(*map(_unify_collation, zip(*rows, strict=True)), strict=True))
        unions = [_format_union(types, *g) for g in batched(rows, MAX_UNION_ROWS, strict=False)]
        if len(unions) == 1:
            return ["(", *unions[0], f") AS {alias}"]
        lines = [*[*union, ") AS part UNION ALL SELECT * FROM ("] for union in unions]
        return ["(SELECT * FROM (", *lines[:-1], f") AS part) AS {alias}"]
    lines = [f"  ({', '.join(row)})," for row in rows]
    lines[-1] = lines[-1].removesuffix(",")
    if dialect is SQLITE:
        return [
            f"(WITH {alias} ({', '.join(types)}) AS (VALUES",
            *lines,
            f") SELECT * FROM {alias}) AS {alias}",
        ]
    fields = [f"{name} {dialect.type_names[type_]}" for name, type_ in types.items()]
    if dialect is CLICKHOUSE:
        schema = ",\n  ".join(fields)  # a string can span lines
        return [f"values('{schema}',", *lines, f") AS {alias}"]
    if dialect is BIGQUERY:
        return [
            f"(SELECT * FROM UNNEST(ARRAY<STRUCT<{', '.join(fields)}>>[",
            *lines,
            f"])) AS {alias}",
        ]
    return ["(VALUES", *lines, f") AS {alias} ({', '.join(types)})"]


def _unify_collation(cells: Sequence[str]) -> Sequence[str]:
    """A hexadecimal string does not have the connection's collation, which fails a UNION."""
    if any("_utf8mb4 X'" in cell for cell in cells):
        return [f"CONVERT({cell} USING utf8mb4)" for cell in cells]
    return cells


def _format_union(
    types: dict[str, StorageType], first: Sequence[str], *rows: Sequence[str]
) -> list[str]:
    items = ", ".join(f"{cell} AS {name}" for cell, name in zip(first, types, strict=True))
    return [f"  SELECT {items}", *(f"  UNION ALL SELECT {', '.join(row)}" for row in rows)]
