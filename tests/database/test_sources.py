"""Training on each real engine, against the same rows in a data frame."""

import json
import shutil
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

import tree2code
from tests import servers
from tests.database.stores import generate_customers, generate_orders
from tests.support import WEATHER, read_directory
from tree2code.database import detection
from tree2code.errors import InputError
from tree2code.tree.serialization import serialize_tree


def assert_same_model(actual, expected):
    assert serialize_tree(actual.tree) == serialize_tree(expected.tree)


def repeat_rows(table, seed=0):
    counts = np.random.default_rng(seed).integers(1, 9, len(table))
    return table.take(np.repeat(np.arange(len(table)), counts))


def test_a_typed_table_gives_the_model_of_the_data_frame(store):
    table = generate_customers()
    name = store.create_table(table, None if store.engine == "spark" else 'my "customers"')
    model = tree2code.train(store.url, table=name, date="joined")
    assert_same_model(model, tree2code.train(table, date="joined"))
    assert model.classes == (False, True)
    kinds = [feature.kind for feature in model.tree.features]
    assert kinds == ["text", "flag", "number", "date", "number", "number"]


def test_distinct_rows_with_counts_give_the_model_of_the_repeated_rows(store):
    table = repeat_rows(generate_customers())
    options = {"min_leaf": 3, "prune": "error", "date": "joined"}
    model = tree2code.train(store.url, table=store.create_table(table), max_rows=300, **options)
    assert_same_model(model, tree2code.train(table, **options))


@pytest.mark.parametrize(
    "options",
    [{"prune": "cost"}, {"balanced": True}, pytest.param({"tune": True}, marks=pytest.mark.long)],
)
def test_counts_act_as_repeated_rows_with_every_learner(duckdb_store, options):
    table = repeat_rows(generate_orders(200, noise=0.2))
    name = duckdb_store.create_table(table)
    model = tree2code.train(duckdb_store.url, table=name, max_rows=200, cv=3, **options)
    expected = tree2code.train(table, cv=3, **options)
    assert_same_model(model, expected)
    assert model.held_out == expected.held_out


def test_the_sql_is_for_that_table_and_is_verified_on_that_server(store, cli):
    table = generate_customers()
    name = store.create_table(table)
    result = cli(
        "train",
        store.url,
        "--table",
        name,
        "--date",
        "joined",
        "--max-depth",
        3,
        "-o",
        "m.json",
        "-o",
        "m.sql",
    )
    assert result.code == 0, result.err
    assert "scanned 300 rows, fetched 300" in result.err and "300 rows of" in result.err
    sql = Path("m.sql").read_text(encoding="utf-8").rstrip().removesuffix(";")
    (count,) = store.run_statement(f"SELECT count(*) FROM ({sql}\n) AS scored WHERE prediction")[0]
    assert int(count) == sum(tree2code.load("m.json").predict(table))
    assert cli("emit", "m.json", "-o", "m.sql", "--check").code == 0


def test_evaluate_gives_the_scores_of_the_data_frame(store):
    model, table = (
        tree2code.train(generate_customers(), date="joined", max_depth=4),
        generate_customers(seed=1),
    )
    scores = model.evaluate(store.url, table=store.create_table(table), max_rows=1, by_rule=True)
    assert scores.as_dict() == model.evaluate(table, by_rule=True).as_dict()


def test_dates_that_a_query_would_misread_are_refused(sqlite_store):
    table = pa.table({"day": ["2024-01-05", "2024-03-25"], "y": ["old", "new"]})
    model = tree2code.train(table, date="day")
    assert model.evaluate(sqlite_store.url, table=sqlite_store.create_table(table)).accuracy == 1
    name = sqlite_store.create_table(table.set_column(0, "day", [["05.01.2024", "25.03.2024"]]))
    with pytest.raises(InputError, match="convert the column to dates"):
        model.evaluate(sqlite_store.url, table=name)


def test_a_query_selects_the_rows(store):
    table = generate_orders(200)
    query = f"SELECT age, verdict FROM {store.create_table(table)} WHERE age < 50 -- young"
    expected = table.select(["age", "verdict"]).filter(np.asarray(table["age"]) < 50)
    assert_same_model(tree2code.train(store.url, query=query), tree2code.train(expected))


def test_an_absent_table_is_named(store, cli, directory):
    store.create_table(generate_orders(2))
    result = cli("train", store.url, "--table", "absent", "-o", "m.json")
    assert (result.code, read_directory(directory)) == (2, {})
    assert "table 'absent'" in result.err and "could not read" in result.err


def test_an_empty_table_is_an_error(store):
    with pytest.raises(InputError, match="no rows"):
        tree2code.train(store.url, table=store.create_table(generate_orders(0)))


def test_timestamps_and_32_bit_floats_are_read_as_the_engine_compares_them(store):
    float_type = {"postgres": "REAL"}.get(store.engine, "FLOAT")
    time_type = {"mysql": "DATETIME", "clickhouse": "DateTime"}.get(store.dialect_name, "TIMESTAMP")
    kilograms = np.arange(1, 41) % 7 / 10
    times = [f"2024-01-{day % 5 + 1:02} 23:59:59" for day in range(40)]
    labels = [
        f"{kg > 0.3}, {time > '2024-01-03'}" for kg, time in zip(kilograms, times, strict=True)
    ]
    name = store.create_table(pa.table({"kg": kilograms, "at": times, "y": labels}))
    at = store.dialect.quote_name("at")
    time = at if store.engine == "sqlite" else f"CAST({at} AS {time_type})"
    query = f"SELECT CAST(kg AS {float_type}) AS kg, {time} AS sent, y FROM {name}"
    model = tree2code.train(store.url, query=query, date="sent")
    assert (model.n_leaves, model.evaluate(store.url, query=query).accuracy) == (4, 1)


def test_a_dbt_model_is_verified_on_the_table_that_it_refers_to(duckdb_store, cli):
    name = duckdb_store.create_table(generate_orders(50))
    duckdb_store.path.rename("main.duckdb")
    result = cli(
        "train", "duckdb:///main.duckdb", "--table", name, "--dbt-ref", name, "-o", "m.sql"
    )
    assert result.code == 0 and "DuckDB" in result.err, result.err
    assert f"ref('{name}')" in Path("m.sql").read_text(encoding="utf-8")


def test_the_data_option_and_evaluate_read_a_table(sqlite_store, cli):
    table = generate_orders(200, noise=0.2)
    parquet.write_table(table, "orders.parquet")
    source = [sqlite_store.url, "--table", sqlite_store.create_table(table)]
    cli("train", "orders.parquet", "--max-depth", 1, "-o", "old.json")
    cli("train", "orders.parquet", "--max-depth", 3, "-o", "new.json", "-o", "new.py")
    for command in (
        ["diff", "old.json", "new.json", "--data"],
        ["show", "new.json", "--format", "gains", "--data"],
        ["verify", "new.json", "new.py", "--data"],
        ["evaluate", "new.json"],
    ):
        actual, expected = cli(*command, *source), cli(*command, "orders.parquet")
        assert (actual.code, actual.out) == (expected.code, expected.out), actual.err
    result = cli("diff", "old.json", "new.json", "--data", *source, "--max-rows", 100)
    assert result.code == 2 and "raise --max-rows" in result.err
    result = cli("predict", "new.json", sqlite_store.url)
    assert result.code == 2 and "predict reads files" in result.err


def test_another_dialect_is_not_verified_on_the_source(duckdb_store, cli):
    name = duckdb_store.create_table(generate_orders(50))
    result = cli("train", duckdb_store.url, "--table", name, "--dialect", "sqlite", "-o", "m.sql")
    assert result.code == 0 and "SQLite" in result.err


def test_a_model_from_python_emits_the_dialect_of_its_source(duckdb_store):
    name = duckdb_store.create_table(generate_orders(50))
    sql = tree2code.emit(tree2code.train(duckdb_store.url, table=name), "sql")
    assert "duckdb" in sql and len(duckdb_store.run_statement(sql)) == 50


def test_an_unusable_column_is_excluded_unless_it_is_named(duckdb_store):
    duckdb_store.run_statement("CREATE TABLE t AS SELECT [1] AS tags, 1 AS x, 'a' AS y")
    model = tree2code.train(duckdb_store.url, table="t")
    assert model.left_out == {"tags": "its type is 'INTEGER[]'"}
    with pytest.raises(InputError, match=r"'tags' has the type 'INTEGER\[\]'"):
        tree2code.train(duckdb_store.url, table="t", features=["tags"])


def test_sqlite_values_that_contradict_the_declared_type(sqlite_store, cli):
    sqlite_store.run_statement("CREATE TABLE t (kg REAL, code TEXT, stars BOOLEAN, y)")
    sqlite_store.run_statement(
        "INSERT INTO t VALUES (1, 7, 5, 'a'), ('', 8, 1, 'b'), (3, 7, 5, 'c')"
    )
    expected = pa.table(
        {"kg": [1.0, None, 3], "code": ["7", "8", "7"], "stars": [5, 1, 5], "y": list("abc")}
    )
    assert cli("train", sqlite_store.url, "--table", "t", "-o", "m.json", "-o", "m.sql").code == 0
    assert_same_model(tree2code.load("m.json"), tree2code.train(expected))
    sqlite_store.run_statement("INSERT INTO t VALUES ('heavy', 7, 5, 'a')")
    with pytest.raises(InputError, match="'kg' has the type 'REAL' but holds 'heavy'"):
        tree2code.train(sqlite_store.url, table="t")
    assert "kg" not in tree2code.train(sqlite_store.url, table="t", ignore="kg").features


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sqlite:///shop.db"], "needs --table or --query"),
        (["sqlite:///shop.db", "--table", "t"], "there is no file shop.db"),
        (["sqlite://shop.db", "--table", "t"], "three slashes"),
        (["shop.db", "--table", "t"], "such as sqlite:///shop.db"),
        (["oracle://shop", "--table", "t"], "scheme 'oracle'"),
        ([WEATHER, "--query", "SELECT 1"], "--query needs a database URL"),
        ([WEATHER, "--max-rows", "5"], "--max-rows needs a database URL"),
    ],
)
def test_an_invalid_source_is_named(cli, directory, arguments, message):
    result = cli("train", *arguments)
    assert (result.code, read_directory(directory)) == (2, {})
    assert message in result.err


def test_a_duckdb_relation_is_scanned_by_its_connection():
    table, connection = repeat_rows(generate_customers()), duckdb.connect()
    model = tree2code.train(connection.from_arrow(table), max_rows=300)
    assert_same_model(model, tree2code.train(table))
    assert not connection.sql("FROM duckdb_views() WHERE view_name LIKE 'tree2code%'").fetchall()


@pytest.mark.long
def test_a_spark_data_frame_stays_cached_and_leaves_no_view():
    table, session = generate_orders(200), servers.get_spark_session()
    frame, views = session.createDataFrame(table).cache(), session.catalog.listTables()
    assert_same_model(tree2code.train(frame), tree2code.train(table))
    assert frame.storageLevel.useMemory and session.catalog.listTables() == views


def test_a_partitioned_parquet_directory_is_one_table(tmp_path):
    table, path = generate_orders(300), tmp_path / "orders [1]"
    parquet.write_to_dataset(table, path, ["region"])
    shutil.copytree(path / "region=north", path / "_temporary")
    expected = tree2code.train(table.select(["amount", "age", "verdict", "region"]), "verdict")
    assert_same_model(tree2code.train(path, "verdict"), expected)


def test_a_parquet_file_larger_than_memory_is_scanned(cli, monkeypatch):
    parquet.write_table(generate_orders(300), "orders.parquet")
    assert "scanned" not in cli("train", "orders.parquet", "-o", "expected.json").err
    monkeypatch.setattr(detection, "BYTES_PER_CELL", 1 << 50)
    assert "scanned 300 rows" in cli("train", "orders.parquet", "-o", "actual.json").err
    assert json.loads(Path("actual.json").read_text()) == json.loads(
        Path("expected.json").read_text()
    )
