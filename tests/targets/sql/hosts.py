"""Real engines as a user drives them, with none of tree2code's quoting or loading code."""

import re
import sqlite3
from datetime import date
from functools import cache
from importlib import import_module

import pyarrow as pa

import tree2code
from tests import servers
from tests.support import skip_or_fail


def import_or_skip(name):
    try:
        return import_module(name)
    except ImportError:
        return skip_or_fail(f"{name} is not installed")


class Host:
    quote, placeholder = '"', "?"
    db = None  # the URL that `verify` needs, if any
    stores_nan = True

    def quote_name(self, text):
        return self.quote + text.replace(self.quote, self.quote * 2) + self.quote

    def run_query(self, sql):
        cursor = self.connection.cursor()
        cursor.execute(sql)
        return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def store_table(self, columns, types=None, table="t"):
        """Create a table of `id` and `columns`. `types` overrides the SQL type by column."""
        columns = {"id": list(range(len(next(iter(columns.values()))))), **columns}
        inferred_types = {
            name: self.types[type(next((v for v in values if v is not None), ""))]
            for name, values in columns.items()
        }
        self.run_query(f"DROP TABLE IF EXISTS {table}")
        self.create_table(table, columns, inferred_types | (types or {}))

    def create_table(self, table, columns, types):
        fields = ", ".join(f"{self.quote_name(name)} {types[name]}" for name in columns)
        self.run_query(f"CREATE TABLE {table} ({fields})")
        self.insert_rows(table, columns)

    def insert_rows(self, table, columns):
        placeholders = ", ".join([self.placeholder] * len(columns))
        rows = list(zip(*columns.values(), strict=True))
        self.connection.cursor().executemany(f"INSERT INTO {table} VALUES ({placeholders})", rows)

    def generate_sql(self, model, **options):
        return tree2code.emit(model, "sql", dialect=self.dialect, **options)

    def predict_rows(self, model, **options):
        """Return the generated expression's value for each row of `t`."""
        rows = self.run_query(
            f"SELECT id, {self.generate_sql(model, **options)} AS prediction FROM t"
        )
        return [row[-1] for row in sorted(rows)]

    def predict_statement(self, model, **options):
        """Like `predict_rows`, but with the statement that `table` gives."""
        rows = self.run_query(self.generate_sql(model, table="t", **options))
        return [row[-1] for row in sorted(rows, key=lambda row: row[0])]

    def assert_verifies(self, model, directory, data=None, **options):
        path = directory / "model.sql"
        path.write_bytes(self.generate_sql(model, **options).encode())
        report = tree2code.verify(model, path, data=data, db=self.db)
        assert report.ok and report.n_inputs, str(report)


class SQLite(Host):
    dialect, stores_nan = "sqlite", False

    def __init__(self):
        self.types = {int: "INTEGER", float: "REAL", str: "TEXT", bool: "BOOLEAN", date: "DATE"}
        self.connection = sqlite3.connect(":memory:")
        self.error_type = sqlite3.Error


class DuckDB(Host):
    dialect = "duckdb"

    def __init__(self):
        duckdb = import_or_skip("duckdb")
        self.types = {int: "BIGINT", float: "DOUBLE", str: "VARCHAR", bool: "BOOLEAN", date: "DATE"}
        self.connection, self.error_type = duckdb.connect(), duckdb.Error

    def insert_rows(self, table, columns):
        self.connection.from_arrow(_build_arrow_table(columns)).insert_into(table)


class Postgres(Host):
    dialect, placeholder = "postgres", "%s"

    def __init__(self):
        self.types = {int: "bigint", float: "float8", str: "text", bool: "boolean", date: "DATE"}
        self.db, self.connection = servers.get_url("postgres"), servers.open_connection("postgres")
        self.error_type = import_or_skip("psycopg").Error

    def insert_rows(self, table, columns):
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in zip(*columns.values(), strict=True):
                copy.write_row(row)


class MySQL(Host):
    dialect, quote, placeholder, stores_nan = "mysql", "`", "%s", False

    def __init__(self, server):
        self.types = {int: "BIGINT", float: "DOUBLE", str: "TEXT", bool: "BOOLEAN", date: "DATE"}
        self.db, self.connection = servers.get_url(server), servers.open_connection(server)
        self.error_type = import_or_skip("pymysql").Error


class Spark(Host):
    dialect, quote = "spark", "`"

    def __init__(self):
        self.types = {int: "BIGINT", float: "DOUBLE", str: "STRING", bool: "BOOLEAN", date: "DATE"}
        builder = import_or_skip("pyspark.sql").SparkSession.builder.master("local[1]")
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.memory": "4g",
            "spark.log.level": "OFF",
            "spark.ui.enabled": "false",
        }
        self.session = builder.config(map=settings).getOrCreate()
        self.error_type = import_or_skip("pyspark.errors").PySparkException

    def run_query(self, sql):
        # There is no catalog to keep tables and views in, so both are temporary views.
        sql = sql.replace("DROP TABLE", "DROP VIEW").replace("CREATE VIEW", "CREATE TEMP VIEW")
        return [tuple(row) for row in self.session.sql(sql).collect()]

    def create_table(self, table, columns, types):
        items = (
            f"CAST(c{i} AS {types[name]}) AS {self.quote_name(name)}"
            for i, name in enumerate(columns)
        )
        frame = self.session.createDataFrame(_build_arrow_table(columns))
        frame.selectExpr(*items).createOrReplaceTempView(table)


class ClickHouse(Host):
    dialect, error_type = "clickhouse", RuntimeError

    def __init__(self):
        names = {int: "Int64", float: "Float64", str: "String", bool: "Bool", date: "Date"}
        self.types = {type_: f"Nullable({name})" for type_, name in names.items()}
        self.connection = import_or_skip("chdb").connect(":memory:")
        self.run_query("SET default_table_engine = 'Memory'")

    def quote_name(self, text):
        return super().quote_name(text.replace("\\", "\\\\"))

    def generate_sql(self, model, **options):
        """Also apply the settings in the header of a large file."""
        text = super().generate_sql(model, **options)
        if settings := re.search("first run:\n-- (.*)", text):
            self.run_query(settings[1])
        return text

    def run_query(self, sql):
        output = self.connection.query(sql, "Arrow").bytes()
        columns = pa.ipc.open_file(output).read_all().columns if output else []
        return list(zip(*(column.to_pylist() for column in columns), strict=True))

    def insert_rows(self, table, columns):
        arrow_rows = _build_arrow_table(columns)  # noqa: F841 - chdb finds it by its name
        self.connection.query(f"INSERT INTO {table} SELECT * FROM Python(arrow_rows)")


def _build_arrow_table(columns):
    arrays = [pa.array(values) for values in columns.values()]
    arrays = [array.cast("string") if pa.types.is_null(array.type) else array for array in arrays]
    return pa.table(arrays, [f"c{index}" for index in range(len(arrays))])


@cache
def open_host(name):
    if name in ("mariadb", "mysql"):
        return MySQL(name)
    host_types = (SQLite, DuckDB, Postgres, Spark, ClickHouse)
    return next(host_type for host_type in host_types if host_type.dialect == name)()
