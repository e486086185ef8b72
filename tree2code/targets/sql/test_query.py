"""Generate the test file: a query that needs no table and returns the mismatches."""

import json
import math
from itertools import islice, permutations

import numpy as np

from tree2code.database import literals
from tree2code.database.dialect import Dialect
from tree2code.database.dialects import SQLITE
from tree2code.database.values_clause import TypedColumn, build_values_query
from tree2code.ir.program import Program
from tree2code.targets.sql import inputs
from tree2code.targets.sql.generator import generate_query, render_file
from tree2code.targets.sql.options import SqlOptions
from tree2code.targets.sql.query_parsing import parse_query
from tree2code.targets.sql.results import ResultColumn, list_result_columns
from tree2code.targets.sql.symbols import SqlSymbols
from tree2code.tree import DictionaryColumn, Feature
from tree2code.verification.cases import Cases


def generate_test_query(program: Program[SqlOptions], model_name: str, cases: Cases) -> str:
    """A dbt test runs the code of the model `model_name`. Any other has a copy of the query."""
    tree, symbols = program.tree, SqlSymbols(program)
    dialect, results = symbols.dialect, list_result_columns(program, symbols)
    expected_names = [symbols.allocate_name(f"expected_{column.name}") for column in results]
    tables = {}
    for batch in islice(inputs.build_case_batches(program, cases), 2):  # typed values and text
        if dialect is SQLITE:
            batch = inputs.convert_number_texts(program, batch, _format_portable_number)
        columns = inputs.build_input_columns(program, symbols, batch)
        nodes, indices = np.unique(batch.route_rows(tree), return_inverse=True)
        for name, column in zip(expected_names, results, strict=True):
            cells = DictionaryColumn([column.node_values[node] for node in nodes.tolist()], indices)
            columns.append(TypedColumn(name, column.storage_type, cells))
        tables[batch.input_format] = f"(\n{build_values_query(dialect, columns)}\n)"
    # The inputs are returned as text, so that the mismatches of both formats fit in one result.
    alias = symbols.allocate_name("results")
    items = [f"{dialect.to_text.format(f'{alias}.{c}')} AS {c}" for c in symbols.columns.values()]
    pairs = list(zip(expected_names, results, strict=True))
    return render_file(
        "test",
        program,
        symbols,
        model_literal=json.dumps(model_name).replace("{", "\\u007b").replace("}", "\\u007d"),
        template=parse_query(generate_query(program), symbols),
        tables=tables,
        alias=alias,
        items=[*items, *[*(name, column.name) for name, column in pairs]],
        differences=[_format_difference(dialect, *pair, tree.has_no_match) for pair in pairs],
    )


def _format_difference(
    dialect: Dialect, expected: str, column: ResultColumn, is_nullable: bool
) -> str:
    exact_text = dialect.to_exact_text.format(dialect.to_text)
    template, actual = exact_text if column.storage_type == "text" else "{0}", column.name
    inequality = f"{template.format(actual)} <> {template.format(expected)}"
    if not is_nullable:
        return f"{actual} IS NULL OR {inequality}"
    null_checks = (
        f"({a} IS NULL AND {b} IS NOT NULL)" for a, b in permutations((actual, expected))
    )
    return " OR ".join([*null_checks, inequality])


def _format_portable_number(feature: Feature, text: str) -> str:
    """Replace text that some version of SQLite would parse as another double."""
    if not math.isfinite(number := feature.encode_value(text)):
        return text
    portable = literals.format_sqlite_decimal(number) or ""
    is_portable = portable == literals.format_shortest_double(number)
    return text if is_portable else portable.replace(".", feature.cleaning.decimal)
