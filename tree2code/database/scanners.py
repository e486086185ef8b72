"""What reading a table needs from each engine: its schema, Arrow results, a hash, cancellation."""

import re
import uuid
import zlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import closing
from itertools import batched
from typing import Any, NamedTuple

import pyarrow as pa

from tree2code.database.column_types import ColumnType, classify_type
from tree2code.database.connections import open_database
from tree2code.database.engines import Database, import_driver
from tree2code.tree.features import MISSING_MARKERS

HASH_RANGE = 2**32
# Multiplying by this odd constant spreads a CRC's structure over the high bits.
HASH_MULTIPLIER = 2654435761
FETCH_BATCH_ROWS = 65_536
TABLE_ALIAS = "tree2code_source"


class SourceColumn(NamedTuple):
    name: str
    type_name: str  # as the engine spells it
    type: ColumnType | None  # None if a tree cannot use the column
    expression: str = ""  # converts it to a boolean, an integer, a double, exact text or a date
    is_uniform: bool = True  # False if some values are stored in another type than `type`
    invalid_text: str | None = None  # a value that contradicts the declared type


class Scanner(ABC):
    """Reads one relation: a quoted table name, or a parenthesized query."""

    def __init__(self, engine: Database, relation: str, url: str = "") -> None:
        self.engine, self.dialect, self.url = engine, engine.dialect, url
        self.relation = f"{relation} AS {TABLE_ALIAS}"

    @abstractmethod
    def list_column_types(self) -> list[tuple[str, str]]:
        """Return the name and the type name of each column."""

    @abstractmethod
    def format_hash(self, columns: Sequence[str]) -> str:
        """Return an integer below HASH_RANGE that depends only on the values of `columns`."""

    @abstractmethod
    def fetch_columns(self, sql: str) -> list[Any]:
        """Return the result as Arrow arrays, of whichever types the driver chooses."""

    @abstractmethod
    def cancel_query(self) -> None:
        """Called from another thread than `fetch_columns`."""

    def get_progress(self) -> float | None:
        return None

    def inspect_column(self, name: str, type_name: str) -> SourceColumn:
        column_type = None if type_name == "binary" else classify_type(type_name)
        return SourceColumn(name, type_name, column_type, self.convert_column(name, column_type))

    def convert_column(self, name: str, column_type: ColumnType | None) -> str:
        column = f"{TABLE_ALIAS}.{self.dialect.quote_name(name)}"
        match column_type:
            case "text" | "exact-text":  # so that GROUP BY merges no values that differ
                return self.dialect.to_exact_text.format(self.dialect.to_text.format(column))
            case "float" | "decimal":
                return self.dialect.to_double.format(column)
            case "timestamp":
                return f"CAST({column} AS DATE)"
        return column

    def fetch_row(self, sql: str) -> list[Any]:
        return [column[0].as_py() for column in self.fetch_columns(sql)]


def _read_cursor(cursor: Any) -> list[Any]:
    """Convert in batches, because Python rows take ten times the memory of Arrow's."""
    names = list(map(str, range(len(cursor.description))))
    tables = [pa.table([pa.nulls(0)] * len(names), names)]
    while rows := cursor.fetchmany(FETCH_BATCH_ROWS):
        tables.append(pa.table(list(map(_build_array, zip(*rows, strict=True))), names))
    return list(pa.concat_tables(tables, promote_options="permissive").columns)


def _build_array(values: Sequence[Any]) -> Any:
    try:
        return pa.array(values)
    except OverflowError:  # an unsigned 64-bit integer
        return pa.array([None if value is None else float(value) for value in values])


class SQLiteScanner(Scanner):
    def list_column_types(self) -> list[tuple[str, str]]:
        connection = self.engine.connection
        connection.create_function("tree2code_hash", -1, _hash_values, deterministic=True)
        connection.execute("BEGIN")
        # Only a view gives the declared types of a query. It exists in this process's memory.
        connection.execute(f"CREATE TEMP VIEW tree2code_schema AS SELECT * FROM {self.relation}")
        connection.execute("PRAGMA query_only = ON")
        return [row[1:3] for row in connection.execute("PRAGMA temp.table_info(tree2code_schema)")]

    def inspect_column(self, name: str, type_name: str) -> SourceColumn:
        """SQLite does not enforce declared types, so the stored values are inspected too."""
        column, declared = self.convert_column(name, None), type_name.lower()
        if re.search("char|clob|text", declared):
            return SourceColumn(name, type_name, "text", f"CAST({column} AS TEXT) COLLATE BINARY")
        markers = ", ".join(map(self.dialect.format_string, MISSING_MARKERS))
        is_marker = f"typeof({column}) = 'text' AND lower(trim({column})) IN ({markers})"
        storage = f"CASE WHEN {is_marker} THEN 'marker' ELSE typeof({column}) END"
        found, text, is_not_boolean = self.fetch_row(
            f"SELECT group_concat(DISTINCT {storage}), "
            f"max(CASE WHEN {storage} = 'text' THEN {column} END), "
            f"max(typeof({column}) <> 'text' AND {column} NOT IN (0, 1)) FROM {self.relation}"
        )
        storages = set((found or "").split(",")) - {"null"}
        is_uniform = "marker" not in storages
        value = column if is_uniform else f"CASE WHEN NOT ({is_marker}) THEN {column} END"
        if "blob" in storages:
            return SourceColumn(name, "BLOB", None)
        if text is not None and re.search("date|time", declared):
            if re.match(r"\d{4}-\d\d-\d\d", text) and storages <= {"text", "marker"}:
                return SourceColumn(name, type_name, "timestamp", f"substr({value}, 1, 10)", False)
        elif text is not None and re.search("int|real|floa|doub|numeric|decimal", declared):
            return SourceColumn(name, type_name, None, invalid_text=text)
        if text is not None:
            exact_text = f"CAST({column} AS TEXT) COLLATE BINARY"
            return SourceColumn(name, type_name, "text", exact_text, storages == {"text"})
        if "bool" in declared and not is_not_boolean:
            return SourceColumn(name, type_name, "boolean", value, is_uniform)
        if "real" in storages:
            return SourceColumn(name, type_name, "double", f"CAST({value} AS REAL)", is_uniform)
        return SourceColumn(name, type_name, "integer", value, is_uniform)

    def format_hash(self, columns: Sequence[str]) -> str:
        # A function takes at most 127 arguments.
        parts = [
            f"tree2code_hash({', '.join(part)})" for part in batched(columns, 100, strict=False)
        ]
        return parts[0] if len(parts) == 1 else self.format_hash(parts)

    def fetch_columns(self, sql: str) -> list[Any]:
        return _read_cursor(self.engine.connection.execute(sql))

    def cancel_query(self) -> None:
        self.engine.connection.interrupt()


def _hash_values(*values: object) -> int:
    return zlib.crc32(ascii(values).encode()) * HASH_MULTIPLIER % HASH_RANGE


class DuckDBScanner(Scanner):
    def list_column_types(self) -> list[tuple[str, str]]:
        connection, sql = self.engine.connection, f"SELECT * FROM {self.relation}"
        if len(connection.extract_statements(sql)) != 1:
            raise import_driver("duckdb", "duckdb").Error("the query must be a single statement")
        connection.begin()
        return [row[:2] for row in connection.execute(f"DESCRIBE {sql}").fetchall()]

    def format_hash(self, columns: Sequence[str]) -> str:
        return f"CAST(hash(hash({', '.join(columns)})) >> 32 AS BIGINT)"

    def fetch_columns(self, sql: str) -> list[Any]:
        return list(self.engine.connection.sql(sql).to_arrow_table().columns)

    def cancel_query(self) -> None:
        self.engine.connection.interrupt()

    def get_progress(self) -> float | None:
        percentage = self.engine.connection.query_progress()
        return float(percentage) / 100 if percentage >= 0 else None


class DuckDBRelationScanner(DuckDBScanner):
    """Queries the caller's relation. Its connection is not accessible."""

    def __init__(self, engine: Database, data: Any) -> None:
        super().__init__(engine, "tree2code_relation")
        self.data = data

    def list_column_types(self) -> list[tuple[str, str]]:
        return list(zip(self.data.columns, map(str, self.data.types), strict=True))

    def fetch_columns(self, sql: str) -> list[Any]:
        return list(self.data.query("tree2code_relation", sql).to_arrow_table().columns)


class PostgresScanner(Scanner):
    def list_column_types(self) -> list[tuple[str, str]]:
        connection = self.engine.connection
        fields = connection.execute(f"SELECT * FROM {self.relation} LIMIT 0", binary=True)
        name = "CASE typcategory WHEN 'E' THEN 'enum' ELSE format_type(oid, NULL) END"
        sql = f"SELECT oid, {name} FROM pg_type WHERE oid = ANY(%s::oid[])"
        names = dict(connection.execute(sql, [[field.type_code for field in fields.description]]))
        return [(field.name, names[field.type_code]) for field in fields.description]

    def format_hash(self, columns: Sequence[str]) -> str:
        row_hash = f"hash_record_extended(ROW({', '.join(columns)}), 0)"
        return f"(hashint8extended({row_hash}, 0) & {HASH_RANGE - 1})"

    def fetch_columns(self, sql: str) -> list[Any]:
        return _read_cursor(self.engine.connection.execute(sql, binary=True))

    def cancel_query(self) -> None:
        self.engine.connection.cancel_safe()


class MySQLScanner(Scanner):
    def list_column_types(self) -> list[tuple[str, str]]:
        codes = import_driver("pymysql.constants.FIELD_TYPE", "pymysql")
        groups = {
            "bigint": (
                codes.TINY,
                codes.SHORT,
                codes.INT24,
                codes.LONG,
                codes.LONGLONG,
                codes.YEAR,
            ),
            "decimal": (codes.DECIMAL, codes.NEWDECIMAL),
            "datetime": (codes.DATETIME, codes.TIMESTAMP),
            **{name.lower(): (getattr(codes, name),) for name in ("FLOAT", "DOUBLE", "DATE")},
            **{name.lower(): (getattr(codes, name),) for name in ("TIME", "JSON", "BIT")},
        }
        names = {code: name for name, group in groups.items() for code in group}
        with self.engine.connection.cursor() as cursor:
            cursor.execute(f"SELECT * FROM {self.relation} LIMIT 0")
            fields = cursor.description
        # BOOLEAN is a synonym of TINYINT(1).
        flags = {(codes.TINY, 1): "tinyint(1)", (codes.BIT, 1): "bit(1)"}
        return [(f[0], flags.get((f[1], f[3])) or names.get(f[1], "varchar")) for f in fields]

    def inspect_column(self, name: str, type_name: str) -> SourceColumn:
        column = self.convert_column(name, None)
        if type_name == "bit(1)":
            return SourceColumn(name, type_name, "boolean", f"({column} + 0)", is_uniform=False)
        if type_name == "tinyint(1)":
            sql = f"SELECT EXISTS (SELECT 1 FROM {self.relation} WHERE {column} NOT IN (0, 1))"
            return SourceColumn(
                name, type_name, "integer" if self.fetch_row(sql)[0] else "boolean", column
            )
        if type_name in ("date", "datetime"):  # the zero date is MySQL's missing value
            date = f"CASE WHEN DAY({column}) > 0 AND MONTH({column}) > 0 THEN DATE({column}) END"
            return SourceColumn(name, type_name, classify_type(type_name), date)
        charset = f"SELECT CHARSET((SELECT {column} FROM {self.relation} LIMIT 0))"
        if type_name == "varchar" and self.fetch_row(charset) == ["binary"]:
            type_name = "binary"
        return super().inspect_column(name, type_name)

    def format_hash(self, columns: Sequence[str]) -> str:
        values = ", ".join(f"IFNULL({column}, '')" for column in columns)
        return f"(CRC32(CONCAT_WS(',', {values})) * {HASH_MULTIPLIER} MOD {HASH_RANGE})"

    def fetch_columns(self, sql: str) -> list[Any]:
        unbuffered = import_driver("pymysql.cursors", "pymysql").SSCursor
        cursor = self.engine.connection.cursor(unbuffered)
        cursor.execute(sql)
        return _read_cursor(cursor)

    def cancel_query(self) -> None:
        with closing(open_database(self.url)) as other:
            other.run_query(f"KILL QUERY {self.engine.connection.thread_id():d}")


class ClickHouseScanner(Scanner):
    def __init__(self, engine: Database, relation: str, url: str) -> None:
        super().__init__(engine, relation, url)
        self.query_tag = uuid.uuid4().hex

    def list_column_types(self) -> list[tuple[str, str]]:
        result = self.engine.connection.query(f"DESCRIBE (SELECT * FROM {self.relation})")
        return [(row[0], row[1]) for row in result.result_rows]

    def convert_column(self, name: str, column_type: ColumnType | None) -> str:
        column = super().convert_column(name, None)
        match column_type:
            case "decimal":  # a Decimal converts to the nearest double only via text
                return f"toFloat64(toString({column}))"
            case "date" | "timestamp":
                return f"toDate32({column})"
        return super().convert_column(name, column_type)

    def format_hash(self, columns: Sequence[str]) -> str:
        return f"toInt64(sipHash64(tuple({', '.join(columns)})) % {HASH_RANGE})"

    def fetch_columns(self, sql: str) -> list[Any]:
        tagged = f"/* {self.query_tag} */ {sql}"
        return list(self.engine.connection.query_arrow(tagged, use_strings=True).columns)

    def cancel_query(self) -> None:
        with closing(open_database(self.url)) as other:
            other.connection.command(f"KILL QUERY WHERE startsWith(query, '/* {self.query_tag}')")


class SparkScanner(Scanner):
    def __init__(self, engine: Database, relation: str, url: str = "") -> None:
        super().__init__(engine, relation, url)
        self.job_tag = f"tree2code-{uuid.uuid4().hex}"

    def list_column_types(self) -> list[tuple[str, str]]:
        return list(self.engine.connection.sql(f"SELECT * FROM {self.relation}").dtypes)

    def format_hash(self, columns: Sequence[str]) -> str:
        return f"(xxhash64({', '.join(columns)}) & {HASH_RANGE - 1})"

    def fetch_columns(self, sql: str) -> list[Any]:
        session, context = self.engine.connection, self._get_context()
        (context.addJobTag if context else session.addTag)(self.job_tag)
        try:
            return list(session.sql(sql).toArrow().columns)
        finally:
            (context.removeJobTag if context else session.removeTag)(self.job_tag)

    def cancel_query(self) -> None:
        session, context = self.engine.connection, self._get_context()
        (context.cancelJobsWithTag if context else session.interruptTag)(self.job_tag)

    def _get_context(self) -> Any:
        """Return None for Spark Connect. Otherwise a session's own tags fail to cancel a scan."""
        return getattr(self.engine.connection, "sparkContext", None)


SCANNERS: dict[str, type[Scanner]] = {
    "sqlite": SQLiteScanner,
    "duckdb": DuckDBScanner,
    "postgres": PostgresScanner,
    "mysql": MySQLScanner,
    "clickhouse": ClickHouseScanner,
    "spark": SparkScanner,
}
