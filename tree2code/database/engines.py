"""The interface of a SQL engine, and the engines that run in this process."""

import importlib
import sqlite3
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy from pyarrow import feather

from tree2code.database import dialects
from tree2code.database.dialect import Dialect
from tree2code.database.values_clause import TypedColumn, build_values_query
from tree2code.errors import RunnerUnavailableError

type QueryResult = dict[str, list[Any]]
INPUT_TABLE = "tree2code_inputs"
MAX_SQLITE_PARAMETERS = 8000
SPARK_QUIET_SETTINGS = {
    "spark.log.level": "OFF",
    # Spark otherwise creates `spark-warehouse` in the working directory, even for a read.
    "spark.sql.warehouse.dir": tempfile.gettempdir(),
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}
ARROW_TYPES = {"double": "float64", "integer": "int64", "boolean": "bool", "text": "string"}
ARROW_TYPES |= {"date": "date32", "timestamp": "timestamp[us]"}


class Engine(ABC):
    dialect: Dialect
    version: str  # the product's name and version
    error_types: tuple[type[Exception], ...]  # raised for a rejected query
    connection: Any

    def run_query(self, sql: str) -> QueryResult:
        cursor = self.connection.execute(sql)
        return transpose_rows(cursor.description, cursor.fetchall())

    def fetch_value(self, sql: str) -> Any:
        (column,) = self.run_query(sql).values()
        return column[0]

    def load_columns(self, columns: list[TypedColumn]) -> str:
        """Return a table expression whose rows are `columns`."""
        return f"({build_values_query(self.dialect, columns)})"

    def parse_double(self, text: str) -> float | None:
        """Return the engine's value of `text`, or None if the engine always rounds correctly."""
        return None

    def close(self) -> None:
        self.connection.close()


class Database(Engine):
    """An engine that can also be opened on the user's tables."""

    @abstractmethod
    def get_column_type(self, table: str, column: str) -> str:
        """Return the engine's name for the type. `table` and `column` are quoted."""


def transpose_rows(description: Any, rows: Sequence[Sequence[Any]]) -> QueryResult:
    return {field[0]: [row[i] for row in rows] for i, field in enumerate(description or ())}


def import_driver(module: str, requirement: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        message = f"{module.partition('.')[0]} is not installed: pip install '{requirement}'"
        raise RunnerUnavailableError(message) from None


def list_spark_error_types() -> tuple[type[Exception], ...]:
    errors, protocol = (import_driver(m, "pyspark") for m in ("pyspark.errors", "py4j.protocol"))
    return errors.PySparkException, protocol.Py4JError


class SQLite(Database):
    dialect = dialects.SQLITE
    version = f"SQLite {sqlite3.sqlite_version}"
    error_types = (sqlite3.Error, sqlite3.Warning)
    _schema = ""  # of INPUT_TABLE

    def __init__(self, file: Path | None = None) -> None:
        uri = f"{file.resolve().as_uri()}?mode=ro" if file else "file::memory:"
        self.connection = sqlite3.connect(
            uri, uri=True, isolation_level=None, check_same_thread=False
        )
        self.connection.execute("PRAGMA temp_store = MEMORY")

    def load_columns(self, columns: list[TypedColumn]) -> str:
        table, type_names = f"temp.{INPUT_TABLE}", self.dialect.type_names
        schema = ", ".join(f"{c.name} {type_names.get(c.storage_type, '')}" for c in columns)
        # Reusing the table keeps the prepared query, which takes seconds for a large tree.
        if schema != self._schema:
            self.connection.executescript(
                f"DROP TABLE IF EXISTS {table}; CREATE TABLE {table} ({schema})"
            )
            self._schema = schema
        self.connection.execute(f"DELETE FROM {table}")
        rows = np.column_stack([np.array(c.values, object)[c.indices] for _, _, c in columns])
        # Many rows per statement, because each statement releases the GIL to other runners.
        placeholders = f"({','.join('?' * len(columns))})"
        batch_size = max(MAX_SQLITE_PARAMETERS // len(columns), 1)
        for batch in np.split(rows, range(batch_size, len(rows), batch_size)):
            insert = f"INSERT INTO {table} VALUES {','.join([placeholders] * len(batch))}"
            self.connection.execute(insert, batch.ravel().tolist())
        return table

    def parse_double(self, text: str) -> float:
        return float(self.connection.execute("SELECT CAST(? AS REAL)", (text,)).fetchone()[0])

    def get_column_type(self, table: str, column: str) -> str:
        # SQLite does not enforce declared types, so the first value decides.
        first_value = f"SELECT {column} FROM {table} WHERE {column} <> '' LIMIT 1"
        return str(self.fetch_value(f"SELECT typeof(({first_value}))"))


class DuckDB(Database):
    dialect = dialects.DUCKDB

    def __init__(self) -> None:
        duckdb = import_driver("duckdb", "duckdb")
        self.version, self.error_types = f"DuckDB {duckdb.__version__}", (duckdb.Error,)
        self.connection = duckdb.connect(config={"enable_external_access": False})

    def load_columns(self, columns: list[TypedColumn]) -> str:
        self.connection.register(INPUT_TABLE, _build_arrow_table(columns))
        return _rename_columns(columns, INPUT_TABLE)

    def get_column_type(self, table: str, column: str) -> str:
        return str(self.fetch_value(f"SELECT typeof((SELECT {column} FROM {table} LIMIT 0))"))


class Spark(Database):
    dialect = dialects.SPARK

    def __init__(self, session: Any = None) -> None:
        self.error_types = list_spark_error_types()
        try:
            self.connection = session or self._start_local_session()
        except self.error_types:
            raise RunnerUnavailableError("Spark did not start: it needs Java 17 or later") from None
        self.version = f"Spark {self.connection.version}"
        self.view_name = f"{INPUT_TABLE}_{id(self)}"

    def _start_local_session(self) -> Any:
        settings = SPARK_QUIET_SETTINGS | {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.memory": "4g",
        }
        builder = import_driver("pyspark.sql", "pyspark").SparkSession.builder
        # A separate session does not affect the caller's views and settings.
        return builder.master("local[1]").config(map=settings).getOrCreate().newSession()

    def load_columns(self, columns: list[TypedColumn]) -> str:
        frame = self.connection.createDataFrame(_build_arrow_table(columns))
        frame.createOrReplaceTempView(self.view_name)
        return _rename_columns(columns, self.view_name)

    def run_query(self, sql: str) -> QueryResult:
        return dict(self.connection.sql(sql).toArrow().to_pydict())

    def get_column_type(self, table: str, column: str) -> str:
        return str(self.connection.sql(f"SELECT {column} FROM {table}").dtypes[0][1])

    def close(self) -> None:
        """Stopping the session would stop the caller's too. The JVM exits with this process."""
        with suppress(OSError, *self.error_types):
            self.connection.catalog.dropTempView(self.view_name)


class ClickHouse(Engine):
    dialect = dialects.CLICKHOUSE
    error_types = (RuntimeError,)

    def __init__(self) -> None:
        self.connection = import_driver("chdb", "chdb").connect(":memory:")
        self.directory = tempfile.TemporaryDirectory()
        self.connection.query(self.dialect.large_query_settings)
        self.version = f"ClickHouse {self.fetch_value('SELECT version()')}"

    def load_columns(self, columns: list[TypedColumn]) -> str:
        path, type_names = str(Path(self.directory.name, "inputs.arrow")), self.dialect.type_names
        feather.write_feather(_build_arrow_table(columns), path, compression="uncompressed")
        schema = ", ".join(f"c{i} {type_names[c.storage_type]}" for i, c in enumerate(columns))
        table = f"file({self.dialect.format_string(path)}, Arrow, '{schema}')"
        return _rename_columns(columns, table)

    def run_query(self, sql: str) -> QueryResult:
        output = self.connection.query(sql, "Arrow").bytes()
        return pa.ipc.open_file(output).read_all().to_pydict() if output else {}

    def close(self) -> None:
        self.connection.close()
        self.directory.cleanup()


def _build_arrow_table(columns: list[TypedColumn]) -> Any:
    """The columns are numbered, because drivers mishandle some of users' names."""
    arrays = (pa.array(c.values, ARROW_TYPES[type_]).take(c.indices) for _, type_, c in columns)
    return pa.table({f"c{index}": array for index, array in enumerate(arrays)})


def _rename_columns(columns: list[TypedColumn], table: str) -> str:
    items = ", ".join(f"v.c{index} AS {column.name}" for index, column in enumerate(columns))
    return f"(SELECT {items} FROM {table} AS v)"
