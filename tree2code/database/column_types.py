"""Classify the types of a table's columns, so that SQL can omit needless conversions."""

import re
from collections.abc import Iterable
from typing import Literal

lazy from tree2code.database.dialects import SQLITE
lazy from tree2code.database.engines import Database

# "exact-text" compares sensitively to case, accents and padding; "float" has 32 bits.
ColumnType = Literal[
    "double", "float", "integer", "decimal", "boolean", "text", "exact-text", "date", "timestamp"
]
TYPE_PATTERNS: dict[ColumnType, str] = {
    "text": r"\w*(char|text|string)|(var)?binary|enum|uuid",
    "boolean": r"bool",
    "integer": r"u?(tiny|small|medium|big|huge)?int(eger|\d*)\b",
    "double": r"double|float(8|64)",
    "float": r"real|float",
    "decimal": r"decimal|numeric",
    "timestamp": r"timestamp|datetime",
    "date": r"date",
}


def classify_type(type_name: str) -> ColumnType | None:
    """Return None for a type that no feature accepts, such as an array or an interval."""
    name = re.sub(r"^((nullable|lowcardinality)\()+", "", type_name.lower())
    types = (type_ for type_, pattern in TYPE_PATTERNS.items() if re.match(pattern, name))
    return None if name.endswith("]") else next(types, None)


def read_column_types(
    database: Database, table: str, names: Iterable[str]
) -> dict[str, ColumnType]:
    """`table` is quoted and `names` are not. A column without one usable type is omitted."""
    types = {name: read_column_type(database, table, name) for name in names}
    return {name: type_ for name, type_ in types.items() if type_}


def read_column_type(database: Database, table: str, name: str) -> ColumnType | None:
    column = database.dialect.quote_name(name)
    if database.dialect is SQLITE:
        type_name, column_type = "", _read_sqlite_type(database, table, column)
    else:
        column_type = classify_type(type_name := database.get_column_type(table, column))
    needs_cast = re.search("enum|uuid|fixedstring|collate", type_name.lower())
    if column_type == "text" and not needs_cast and _compares_exactly(database, table, column):
        return "exact-text"
    return column_type


def _read_sqlite_type(database: Database, table: str, column: str) -> ColumnType | None:
    """SQLite does not enforce declared types, so the stored values decide."""
    query = f"SELECT DISTINCT typeof({column}) AS type FROM {table} WHERE {column} IS NOT NULL"
    match sorted(database.run_query(query)["type"]):
        case ["integer"]:
            return "integer"
        case ["real"] | ["integer", "real"]:
            return "double"
        case ["text"]:
            return "text"
    return None


def _compares_exactly(database: Database, table: str, column: str) -> bool:
    """In a UNION with the column, the literals inherit the column's collation."""
    # MySQL rejects a letter that the column's character set lacks, and has no collation that
    # ignores accents alone.
    accented = "b" if database.dialect.has_loose_collation else "\u00e1"
    variants = " ".join(f"UNION ALL SELECT '{text}'" for text in ("A", "a ", accented, "a"))
    probe = f"SELECT {column} AS x FROM {table} WHERE 1 = 0 {variants}"
    return bool(database.fetch_value(f"SELECT count(*) FROM ({probe}) AS probe WHERE x = 'a'") == 1)
