"""A table, query, data frame or Parquet data set that an engine scans on our behalf."""

import os
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa

from tree2code.database import engines, urls
from tree2code.database.column_types import read_column_types
from tree2code.database.connections import LimitedDuckDB, format_driver_error, open_database
from tree2code.database.detection import list_parquet_files
from tree2code.database.dialects import DIALECTS
from tree2code.database.scanners import (
    SCANNERS,
    DuckDBRelationScanner,
    Scanner,
    SourceColumn,
    SparkScanner,
)
from tree2code.errors import InputError
from tree2code.formatting import escape_text, quote_value
from tree2code.options.database_source import SourceOptions
from tree2code.progress import report_progress

ARROW_TYPES = {
    **{
        "boolean": pa.bool_(),
        "integer": pa.int64(),
        "text": pa.string(),
        "exact-text": pa.string(),
    },
    **dict.fromkeys(("double", "float", "decimal"), pa.float64()),
    **dict.fromkeys(("date", "timestamp"), pa.date32()),
}
POLL_SECONDS = 0.1
CANCEL_TIMEOUT_SECONDS = 5
MAX_CANCEL_ATTEMPTS = 120


class DatabaseSource:
    """Columns are identified by their index; in a query, column 3 is `format_alias(3)`."""

    def __init__(self, scanner: Scanner, name: str, dialect_name: str, row_limit: int) -> None:
        self.scanner, self.dialect, self.dialect_name = scanner, scanner.dialect, dialect_name
        self.name, self.row_limit = name, row_limit
        self.fetched_row_count, self.is_file = 0, False
        self._header = self._run_interruptibly("Reading the schema", scanner.list_column_types)
        self.column_names = [name for name, _ in self._header]
        self._columns: dict[int, SourceColumn] = {}

    def get_column(self, index: int) -> SourceColumn:
        if index not in self._columns:
            self._columns[index] = self._run_interruptibly(
                "Reading the schema", lambda: self.scanner.inspect_column(*self._header[index])
            )
        return self._columns[index]

    def read_output_types(self, columns: list[SourceColumn], table: str | None) -> dict[str, Any]:
        """Return the types that generated code may rely on: those of `table`, if there is one."""
        if not table or not self.scanner.url:
            return {column.name: column.type for column in columns if column.is_uniform}
        engine, quoted = self.scanner.engine, self.dialect.quote_table(table)
        names = [column.name for column in columns if column.is_uniform]
        return self._run_interruptibly(
            "Reading the schema", lambda: read_column_types(engine, quoted, names)
        )

    def build_error(self, message: str) -> InputError:
        return InputError(f"{self.name}: {message}")

    def build_select(self, indices: Sequence[int]) -> str:
        """Return a table expression of these columns, converted and under their aliases."""
        items = []
        for index in indices:
            if (column := self.get_column(index)).type is None:
                raise self.build_error(describe_unusable_column(column))
            items.append(f"{column.expression} AS {format_alias(index)}")
        return f"(SELECT {', '.join(items or ['1 AS one'])} FROM {self.scanner.relation}) AS typed"

    def format_literal(self, value: bool | int | float | str | date) -> str:
        match value:
            case bool():
                return self.dialect.booleans[value]
            case float():
                return self.dialect.format_double(value)
            case str():
                return self.dialect.format_string(value)
            case date():
                return f"'{value}'" if self.dialect_name == "sqlite" else f"DATE '{value}'"
        return str(value)

    def fetch_columns(self, stage: str, sql: str) -> list[Any]:
        return self._run_interruptibly(stage, lambda: self.scanner.fetch_columns(sql))

    def count_rows(self, relation: str) -> int:
        return int(
            self.fetch_columns("Counting rows", f"SELECT count(*) FROM {relation}")[0][0].as_py()
        )

    def build_table(self, indices: Sequence[int], arrays: Sequence[Any]) -> Any:
        """Return every column under its own name. Those that were not fetched are null."""
        columns = [pa.nulls(len(arrays[0]) if arrays else 0)] * len(self.column_names)
        for index, array in zip(indices, arrays, strict=False):
            columns[index] = self._convert_array(self.get_column(index), array)
        return pa.table(columns, self.column_names)

    def _convert_array(self, column: SourceColumn, array: Any) -> Any:
        try:
            converted = array.cast(ARROW_TYPES[str(column.type)])
            converted.validate(full=True)  # ClickHouse and Spark allow text that is not UTF-8
            return converted
        except pa.ArrowInvalid as error:
            if column.type == "integer":  # wider than 64 bits, or unsigned
                return array.cast(pa.float64(), safe=False)
            raise self.build_error(
                f"column {quote_value(column.name)}: {escape_text(error)}"
            ) from None

    def _run_interruptibly[T](self, stage: str, function: Callable[[], T]) -> T:
        """Run `function` on another thread, so that this one shows progress and receives Ctrl-C."""
        report_progress(stage)
        error_types: tuple[type[Exception], ...] = (OSError, pa.ArrowException)
        error_types += self.scanner.engine.error_types
        try:
            if isinstance(self.scanner, DuckDBRelationScanner):  # DuckDB handles Ctrl-C itself
                return function()
            future: Future[T] = Future()
            # Not an executor: at exit Python would wait for a server that does not respond.
            threading.Thread(target=_resolve_future, args=(future, function), daemon=True).start()
            try:
                while not wait([future], POLL_SECONDS).done:
                    report_progress(stage, self.scanner.get_progress())
            except KeyboardInterrupt:
                threading.Thread(target=self._cancel_query, args=(future,), daemon=True).start()
                wait([future], CANCEL_TIMEOUT_SECONDS)
                raise
            return future.result()
        except error_types as error:
            raise self.build_error(
                f"{self.scanner.engine.version} could not read it: {format_driver_error(error)}"
            ) from None

    def _cancel_query(self, future: Future[Any]) -> None:
        """Repeat, because an engine ignores a request that arrives while it plans the query."""
        for _ in range(MAX_CANCEL_ATTEMPTS):
            with suppress(Exception):
                self.scanner.cancel_query()
            if wait([future], 1).done:
                return


def _resolve_future[T](future: Future[T], function: Callable[[], T]) -> None:
    try:
        future.set_result(function())
    except Exception as error:
        future.set_exception(error)


def format_alias(index: int) -> str:
    return f"tree2code_{index}"


def describe_unusable_column(column: SourceColumn) -> str:
    subject = f"column {quote_value(column.name)} has the type {quote_value(column.type_name)}"
    if column.invalid_text is None:
        return f"{subject}, which a tree cannot use"
    return (
        f"{subject} but holds {quote_value(column.invalid_text)}; correct it, or ignore the column"
    )


@contextmanager
def open_source(data: Any, options: SourceOptions) -> Iterator[DatabaseSource]:
    """`data` is anything for which `is_database_source` is true."""
    with ExitStack() as stack:
        scanner, name, dialect_name = _open_scanner(data, options, stack)
        source = DatabaseSource(scanner, name, dialect_name, options.row_limit)
        source.is_file = isinstance(data, str | os.PathLike) and not scanner.url
        yield source


def _open_scanner(data: Any, options: SourceOptions, stack: ExitStack) -> tuple[Scanner, str, str]:
    engine: engines.Database
    if isinstance(data, str) and (dialect_name := urls.find_dialect(data)):
        options.require_selection()
        if options.query:
            # The line break ends a trailing comment.
            name, relation = "the query", f"({options.query.rstrip('; \t\r\n')}\n)"
        else:
            name = f"table {quote_value(options.table)}"
            relation = DIALECTS[dialect_name].quote_table(str(options.table))
        stack.callback(_close_quietly, engine := open_database(data))
        return SCANNERS[dialect_name](engine, relation, data), name, dialect_name
    if type(data).__module__.startswith("pyspark"):
        # Dropping a view uncaches its plan, so the view's plan differs from the caller's.
        data.where("true").createTempView(view_name := f"tree2code_{uuid.uuid4().hex}")
        stack.callback(data.sparkSession.catalog.dropTempView, view_name)
        return SparkScanner(engines.Spark(data.sparkSession), view_name), "the data frame", "spark"
    stack.callback(_close_quietly, engine := LimitedDuckDB(None))
    if not isinstance(data, str | os.PathLike):
        return DuckDBRelationScanner(engine, data), "the relation", "duckdb"
    path = Path(data)
    files = list_parquet_files(path) if path.is_dir() else [path]
    # DuckDB expands wildcards in a path, and brackets make one literal.
    patterns = ("".join(f"[{c}]" if c in "*?[" else c for c in str(f.resolve())) for f in files)
    relation = f"read_parquet([{', '.join(map(engine.dialect.format_string, patterns))}], "
    relation += f"union_by_name = true{'' if path.is_dir() else ', hive_partitioning = false'})"
    return SCANNERS["duckdb"](engine, relation), escape_text(path), "duckdb"


def _close_quietly(engine: engines.Database) -> None:
    """An error in closing a lost connection must not replace the error that reported it."""
    with suppress(*engine.error_types):
        engine.close()
