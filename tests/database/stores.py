"""Create tables on each real engine, and generate the rows to put in them."""

import datetime
import itertools
import sqlite3
from contextlib import closing
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from tests import servers
from tree2code.database.dialects import DIALECTS
from tree2code.tree.serialization import deserialize_tree, serialize_tree

QUICK_ENGINES = ["sqlite", "duckdb", "postgres", "mariadb"]
ENGINES = [
    *QUICK_ENGINES,
    *(pytest.param(name, marks=pytest.mark.long) for name in ("mysql", "clickhouse", "spark")),
]
# The SQL type of each Arrow type. Text has a case-insensitive collation where the engine has one.
COMMON_TYPES = {
    "bool": "BOOLEAN",
    "int64": "BIGINT",
    "double": "DOUBLE PRECISION",
    "decimal128(9, 2)": "DECIMAL(9, 2)",
    "date32[day]": "DATE",
    "string": "TEXT COLLATE NOCASE",
}
ENGINE_TYPES = {
    "postgres": {"string": "TEXT COLLATE ignore_case"},
    "mariadb": {"string": "VARCHAR(40) COLLATE utf8mb4_general_ci"},
    "mysql": {"string": "VARCHAR(40) COLLATE utf8mb4_0900_ai_ci"},
    "spark": {"string": "STRING COLLATE UTF8_LCASE", "double": "DOUBLE"},
    "clickhouse": {"string": "TEXT", "date32[day]": "Date32"},
}
_table_numbers = itertools.count()


class Store:
    """One engine, on which the tests may write."""

    def __init__(self, engine, directory):
        self.engine = engine
        self.dialect_name = "mysql" if engine == "mariadb" else engine
        self.dialect = DIALECTS[self.dialect_name]
        self.path = directory / f"shop data.{engine}"
        if engine in ("sqlite", "duckdb", "clickhouse"):
            self.url = f"{'chdb' if engine == 'clickhouse' else engine}:///{self.path}"
        else:
            self.url = "spark://" if engine == "spark" else servers.get_url(engine)
        if engine == "postgres":
            self.run_statement(
                "CREATE COLLATION IF NOT EXISTS ignore_case "
                "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
            )

    def open_connection(self):
        match self.engine:
            case "sqlite":
                return sqlite3.connect(self.path, isolation_level=None)
            case "duckdb":
                return servers.import_driver("duckdb").connect(self.path)
            case "clickhouse":
                return servers.import_driver("chdb").connect(str(self.path))
        return servers.open_connection(self.engine)

    def run_statement(self, sql):
        """Return the rows of the result, if there is one."""
        if self.engine == "spark":
            return list(map(tuple, servers.get_spark_session().sql(sql).collect()))
        with closing(self.open_connection()) as connection:
            cursor = connection.cursor()
            cursor.execute(sql)
            return list(cursor.fetchall()) if cursor.description else []

    def create_table(self, table, name=None):
        """Store an Arrow table, and return its name."""
        name = name or f"rows_{next(_table_numbers)}"
        quote = self.dialect.quote_name
        type_names = COMMON_TYPES | ENGINE_TYPES.get(self.engine, {})
        columns = [(quote(field.name), type_names[str(field.type)]) for field in table.schema]
        if self.engine == "spark":
            casts = [f"CAST({column} AS {type_name}) AS {column}" for column, type_name in columns]
            frame = servers.get_spark_session().createDataFrame(table).selectExpr(*casts)
            frame.createOrReplaceTempView(quote(name))
            return name
        is_clickhouse = self.engine == "clickhouse"
        schema = ", ".join(f"{n} {t}{' NULL' * is_clickhouse}" for n, t in columns)
        suffix = " ENGINE = MergeTree ORDER BY ()" * is_clickhouse
        self.run_statement(f"CREATE TABLE {quote(name)} ({schema}){suffix}")
        rows = zip(*table.to_pydict().values(), strict=True)
        values = ", ".join(f"({', '.join(map(self._format_value, row))})" for row in rows)
        if values:
            self.run_statement(f"INSERT INTO {quote(name)} VALUES {values}")
        return name

    def _format_value(self, value):
        if isinstance(value, str | datetime.date):
            return self.dialect.format_string(str(value))
        return "NULL" if value is None else str(value)


def generate_customers(row_count=300, seed=0):
    """Return every supported type with NULLs, and text that a loose collation would merge."""
    rng = np.random.default_rng(seed)

    def sample_column(values, arrow_type=None):
        values = [*values, None]
        return pa.array([values[i] for i in rng.integers(len(values), size=row_count)], arrow_type)

    days = [datetime.date(2024, 2, 27) + datetime.timedelta(n * 40) for n in range(3)]
    columns = {
        "plan": sample_column(["gold", "Gold", "gold ", "göld", "o'clock", "100%"]),
        'is "member"': sample_column([False, True]),
        "balance": sample_column(map(Decimal, ["0.10", "19.99", "-7.35"]), pa.decimal128(9, 2)),
        "joined": sample_column(days),
        "visits": sample_column([0, 5]),
        "score": sample_column([0.25, 1e-5]),
        "churned": sample_column([False, True] * 10),
    }
    return pa.table(columns)


def generate_orders(row_count, noise=0.0, seed=0):
    """Return distinct rows whose label follows a small tree, with one rare class."""
    rng = np.random.default_rng(seed)
    amount, age = rng.integers(0, 100_000, row_count) / 8, rng.integers(18, 90, row_count)
    region = rng.choice(["north", "south", "east"], row_count)
    is_referred = np.where(region == "north", amount > 4000, age > 60)
    verdict = np.where(is_referred ^ (rng.random(row_count) < noise), "refer", "accept")
    verdict[amount < 30] = "fraud"
    return pa.table({"amount": amount, "age": age, "region": region, "verdict": verdict})


def assert_exact_counts(model, table, weights=None):
    tree = deserialize_tree(serialize_tree(model.tree))
    expected = np.zeros((tree.node_count, len(tree.classes)))
    labels = [tree.classes.index(label) for label in table[tree.target].to_pylist()]
    np.add.at(expected, (model.rule_ids(table), labels), 1 if weights is None else weights)
    for node in range(tree.node_count - 1, 0, -1):
        expected[tree.parent[node]] += expected[node]
    actual = tree.counts.to_dense(np.arange(tree.node_count), len(tree.classes))
    assert actual.tolist() == expected.tolist()
    assert tree.label.tolist() == expected.argmax(axis=1).tolist()
