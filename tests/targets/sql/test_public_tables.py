"""The UCI trees on every engine: in typed columns, and loaded as users load a CSV file."""

import sqlite3
import subprocess
from contextlib import closing

import pandas as pd
import pytest

import tree2code
from tests.support import UCI, find_program, get_shared_path, get_uci_path, train_uci_model
from tests.targets.sql.hosts import open_host
from tests.targets.sql.models import read_csv_text, read_text_columns

TABLES = [pytest.param(name, marks=[pytest.mark.long] * (name == "adult")) for name in UCI]
parametrize_tables = pytest.mark.parametrize("name", TABLES)


def read_typed_columns(name):
    frame = pd.read_csv(get_uci_path(name), keep_default_na=False, na_values=[""])
    return {c: frame[c].astype(object).where(frame[c].notna(), None).tolist() for c in frame}


@parametrize_tables
def test_typed_columns_match_predict(host, name):
    model = train_uci_model(name)
    host.store_table(read_typed_columns(name))
    assert host.predict_rows(model) == model.predict(get_uci_path(name))


@parametrize_tables
def test_uci_models_verify(host, name, tmp_path):
    host.assert_verifies(train_uci_model(name), tmp_path)


@parametrize_tables
def test_csv_dict_reader_rows_match_predict(name):
    host, model = open_host("sqlite"), train_uci_model(name)
    columns = read_text_columns(get_uci_path(name))
    host.store_table(columns, dict.fromkeys(columns, ""))
    assert host.predict_rows(model) == model.predict(get_uci_path(name))


def predict_after_import(directory, text, model, create=""):
    (directory / "rows.csv").write_text(text)
    command = [
        find_program("sqlite3"),
        "rows.db",
        *filter(None, [create]),
        ".import --csv rows.csv t",
    ]
    subprocess.run(command, cwd=directory, check=True, capture_output=True)
    with closing(sqlite3.connect(directory / "rows.db")) as connection:
        query = f"SELECT {tree2code.emit(model, 'sql')} AS prediction FROM t ORDER BY rowid"
        return [row[0] for row in connection.execute(query)]


@parametrize_tables
def test_sqlite3_import_matches_predict(name, tmp_path):
    model = train_uci_model(name)
    assert predict_after_import(
        tmp_path, read_csv_text(get_uci_path(name)), model
    ) == model.predict(get_uci_path(name))


def test_sqlite3_import_of_padded_cells_matches_predict(tmp_path):
    path = get_shared_path("wild/adult.data")
    model = tree2code.train(path, no_header=True)
    create = f"CREATE TABLE t ({', '.join(f'column{n + 1} TEXT' for n in range(15))})"
    actual = predict_after_import(tmp_path, path.read_text().strip() + "\n", model, create)
    assert actual == model.predict(path, no_header=True)


@parametrize_tables
def test_duckdb_read_csv_matches_predict(name):
    host, model = open_host("duckdb"), train_uci_model(name)
    table = f"read_csv('{get_uci_path(name)}')"
    if name == "hypothyroid":
        assert host.run_query(f"SELECT DISTINCT typeof(sick) FROM {table}") == [("BOOLEAN",)]
    rows = host.run_query(f"SELECT {host.generate_sql(model)} AS prediction FROM {table}")
    assert [row[0] for row in rows] == model.predict(get_uci_path(name))


@parametrize_tables
@pytest.mark.parametrize("number_type", ["text", "numeric"])
def test_postgres_copy_matches_predict(name, number_type):
    host, model = open_host("postgres"), train_uci_model(name)
    numbers = {feature.name for feature in model.tree.features if feature.is_number}
    columns = [host.quote_name(column) for column in read_text_columns(get_uci_path(name))]
    fields = [f"{c} {number_type if c[1:-1] in numbers else 'text'}" for c in columns]
    host.run_query(f"DROP TABLE IF EXISTS t; CREATE TABLE t (id serial, {', '.join(fields)})")
    statement = f"COPY t ({', '.join(columns)}) FROM STDIN (FORMAT csv, HEADER)"
    with host.connection.cursor().copy(statement) as copy:
        copy.write(read_csv_text(get_uci_path(name)))
    assert host.predict_rows(model) == model.predict(get_uci_path(name))
