"""Run the query of a SQL file on an engine."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

import numpy as np

from tree2code.database.connections import format_driver_error, open_engine
from tree2code.database.dialects import SQLITE
from tree2code.database.engines import Database, Engine, QueryResult
from tree2code.database.values_clause import TypedColumn
from tree2code.errors import ExecutionError
from tree2code.formatting import escape_text, format_count
from tree2code.ir.program import Program
from tree2code.targets.sql import inputs
from tree2code.targets.sql.allowlist import validate_sql_tokens
from tree2code.targets.sql.generator import generate_query
from tree2code.targets.sql.options import SqlOptions
from tree2code.targets.sql.query_parsing import parse_query
from tree2code.targets.sql.results import list_result_columns
from tree2code.targets.sql.sparse_probabilities import SparseProbabilities
from tree2code.targets.sql.symbols import SqlSymbols
from tree2code.targets.sql.table_validation import build_table_batch, validate_columns
from tree2code.tree import DictionaryColumn, Feature
from tree2code.verification.cases import Cases
from tree2code.verification.input_formats import InputBatch, Sample
from tree2code.verification.runner import BatchResult, Predictions, Runner

MAX_PARSE_ERROR_ULPS = 4  # a larger error in an engine's number parser is a mismatch
TABLE_SAMPLE_ROWS = 1000
MAX_DENSE_CLASSES = 32
MAX_RESULT_CELLS = 2_000_000  # in one query's result
LARGE_SQLITE_QUERY_LENGTH = 400_000


@contextmanager
def open_runner(program: Program[SqlOptions], path: Path, db: str | None) -> Iterator[Runner]:
    with closing(open_engine(program.options.dialect, db)) as engine:
        try:
            yield SqlRunner(program, path, engine, db is not None)
        except engine.error_types as error:
            cause = format_driver_error(error)
            raise ExecutionError(f"{engine.version} rejects it: {cause}") from None


class SqlRunner(Runner):
    def __init__(
        self, program: Program[SqlOptions], path: Path, engine: Engine, is_user_database: bool
    ) -> None:
        self.program, self.engine, self.version = program, engine, engine.version
        self.symbols, self.is_user_database = SqlSymbols(program), is_user_database
        self.result_columns = list_result_columns(program, self.symbols)
        text = path.read_bytes().decode("utf-8-sig", "replace")
        self.template = parse_query(text, self.symbols)
        if is_user_database:
            validate_sql_tokens(self.template.format_query(self.symbols.inputs), self.symbols)
        self.diagnostics: list[str] = []
        if (settings := engine.dialect.large_query_settings) and settings in text:
            self.diagnostics.append("it is large: run the SET statement in its header first")

    def run_cases(self, cases: Cases, sample: Sample | None) -> Iterator[BatchResult]:
        batches = chain(
            inputs.build_case_batches(self.program, cases),
            inputs.build_sample_batches(self.program, sample),
        )
        # An edit can affect any class at any node, so only an unedited file gets the sparse check.
        is_wide = len(self.symbols.probabilities) > MAX_DENSE_CLASSES
        if is_wide and self.template == parse_query(generate_query(self.program), self.symbols):
            sparse = SparseProbabilities(self.program.tree, self.symbols.probabilities)
            yield from (self._run_sparse_batch(batch, sparse) for batch in batches)
        else:
            yield from chain.from_iterable(map(self._run_dense_batch, batches))
        if self.is_user_database and self.symbols.table and isinstance(self.engine, Database):
            yield self._run_table(self.engine, self.symbols.table)

    def _run_dense_batch(self, batch: InputBatch) -> Iterator[BatchResult]:
        chunk_count = math.ceil(batch.row_count * len(self.result_columns) / MAX_RESULT_CELLS)
        for rows in np.array_split(np.arange(batch.row_count), chunk_count):
            chunk = batch.select_rows(rows)
            columns = inputs.build_input_columns(self.program, self.symbols, chunk)
            predictions = self._list_predictions(self._run_inputs(columns, self.symbols.results))
            yield BatchResult(chunk, predictions, self._convert_batch(chunk))

    def _run_sparse_batch(self, batch: InputBatch, sparse: SparseProbabilities) -> BatchResult:
        symbols, converted_batch = self.symbols, self._convert_batch(batch)
        counts, classes = sparse.expand_rows(converted_batch.route_rows(self.program.tree))
        repeated_batch = batch.select_rows(np.repeat(np.arange(batch.row_count), counts))
        index, probability = map(symbols.allocate_name, ("class_index", "probability"))
        cells = DictionaryColumn(list(range(len(symbols.probabilities))), classes)
        columns = inputs.build_input_columns(self.program, symbols, repeated_batch)
        names = sorted(set(symbols.results) - set(symbols.probabilities))
        result = self._run_inputs(
            [*columns, TypedColumn(index, "integer", cells)],
            [*names, f"{sparse.format_selector(index)} AS {probability}"],
        )
        last_rows = (np.cumsum(counts) - 1).tolist()
        predictions = self._list_predictions({n: [result[n][i] for i in last_rows] for n in names})
        predictions.append(sparse.group_values(result[probability], counts))
        return BatchResult(batch, predictions, converted_batch)

    def _run_inputs(self, columns: list[TypedColumn], items: list[str]) -> QueryResult:
        """Return the results in the order of the first column, the row number."""
        key, _, (expected_numbers, _) = columns[0]
        result = self._select_items([key, *items], self.engine.load_columns(columns))
        if (row_numbers := result.pop(key)) == expected_numbers:
            return result
        if None in row_numbers or sorted(row_numbers) != expected_numbers:
            raise ExecutionError("it does not return one row for each input")
        order = np.argsort(row_numbers).tolist()
        return {name: [values[row] for row in order] for name, values in result.items()}

    def _run_table(self, database: Database, table: str) -> BatchResult:
        symbols = self.symbols
        items = validate_columns(self.program, symbols, database, table)
        columns = ", ".join(symbols.columns.values()) or "1 AS one"
        source = f"(SELECT {columns} FROM {table} AS {symbols.inputs} LIMIT {TABLE_SAMPLE_ROWS})"
        result = self._select_items([*items, *symbols.results], source)
        batch = build_table_batch(self.program.tree, table, list(result.values()))
        rows = format_count(batch.row_count, "row")
        self.diagnostics.append(f"checked the column types and {rows} of {escape_text(table)}")
        return BatchResult(batch, self._list_predictions(result), self._convert_batch(batch))

    def _select_items(self, items: list[str], table: str) -> QueryResult:
        """Run the file's query on `table`, and select `items` from its result."""
        alias = self.symbols.allocate_name("results")
        query = (
            f"SELECT {', '.join(items)} FROM (\n{self.template.format_query(table)}\n) AS {alias}"
        )
        if self.engine.dialect is SQLITE and len(query) > LARGE_SQLITE_QUERY_LENGTH:
            return _run_in_trigger(self.engine, query, [item.split()[-1] for item in items])
        return self.engine.run_query(query)

    def _list_predictions(self, result: QueryResult) -> list[Predictions]:
        columns = [column for column in self.result_columns if column.name in result]
        return [Predictions(name, node_values, result[name]) for name, _, node_values in columns]

    def _convert_batch(self, batch: InputBatch) -> InputBatch:
        return inputs.convert_number_texts(self.program, batch, self._parse_number)

    def _parse_number(self, feature: Feature, text: str) -> float:
        """Return the double that the engine parses from `text`, which the tree must also get."""
        nearest = feature.encode_value(text)
        if math.isinf(nearest) and not self.engine.dialect.infinity:
            return math.nextafter(nearest, 0)
        parsed = self.engine.parse_double(feature.cleaning.normalize_number(text))
        if parsed is None or parsed == nearest or not math.isfinite(nearest):
            return nearest
        error = math.nextafter(parsed, nearest) - nearest
        return parsed if abs(error) < MAX_PARSE_ERROR_ULPS * math.ulp(nearest) else nearest


def _run_in_trigger(engine: Engine, query: str, names: list[str]) -> QueryResult:
    """SQLite's search for repeated constants takes quadratic time, and a trigger omits it."""
    for statement in (
        "DROP TABLE IF EXISTS temp.tree2code_results",
        "DROP VIEW IF EXISTS temp.tree2code_start",
        f"CREATE TEMP TABLE tree2code_results ({', '.join(names)})",
        "CREATE TEMP VIEW tree2code_start AS SELECT 1",
        "CREATE TEMP TRIGGER tree2code_run INSTEAD OF INSERT ON tree2code_start "
        f"BEGIN INSERT INTO tree2code_results {query}; END",
        "INSERT INTO tree2code_start VALUES (1)",
    ):
        engine.run_query(statement)
    return engine.run_query("SELECT * FROM temp.tree2code_results")
