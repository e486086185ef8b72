"""A SELECT from a table: the lookup of outputs by rule id, and known column types."""

import sqlite3
from contextlib import closing

import pytest

import tree2code
from tests.targets.sql.models import (
    PARCELS,
    generate_customers,
    train_churn_model,
    train_parcels_model,
)
from tree2code import InputError
from tree2code.database.column_types import classify_type
from tree2code.ir.reasons import Explainer
from tree2code.targets.provenance import read_provenance
from tree2code.targets.sql import query_builder

INPUTS = {"kg": PARCELS["kg"], "zone": PARCELS["zone"]}


def train_many_class_model():
    return tree2code.train(
        {"x": [n + 0.5 for n in range(200)], "y": [f"c{n // 5}" for n in range(200)]}
    )


def test_statement_adds_only_the_result_columns(host):
    model, table = train_churn_model(), generate_customers(200)
    host.store_table(table)
    query = host.generate_sql(model, table="t", rule_id=True, probabilities=True, reasons=True)
    explainer = Explainer(model.tree)
    expected = [
        (node, *probabilities, explainer.explain_node(node), label)
        for node, probabilities, label in zip(
            model.rule_ids(table).tolist(),
            model.predict_proba(table).tolist(),
            model.predict(table),
            strict=True,
        )
    ]
    assert [row[1 + len(table) :] for row in sorted(host.run_query(query))] == expected


def test_table_may_have_columns_named_like_the_results(host):
    host.store_table(INPUTS | {"rule_id": [0] * 7, "prediction": ["old"] * 7})
    assert host.predict_statement(train_parcels_model(), rule_id=True) == PARCELS["vehicle"]


@pytest.mark.parametrize("name", ["rules", "features", "inputs"])
def test_table_may_be_named_like_an_alias(host, name):
    host.store_table(INPUTS, table=name)
    rows = host.run_query(host.generate_sql(train_parcels_model(), table=name, rule_id=True))
    assert [row[-1] for row in sorted(rows)] == PARCELS["vehicle"]


def test_many_classes_are_looked_up_sparsely(host, tmp_path):
    model = train_many_class_model()
    host.store_table({"x": [7.0]})
    query = host.generate_sql(model, table="t", probabilities=True)
    (row,) = host.run_query(query)
    assert list(row[2:-1]) == model.predict_proba({"x": [7.0]})[0].tolist()
    assert len(query) < 400 * model.n_leaves
    host.assert_verifies(model, tmp_path, probabilities=True, dbt_ref="t")


@pytest.mark.parametrize("form", [{}, {"table": "t"}])
def test_edit_of_a_zero_probability_among_many_classes_is_detected(tmp_path, form):
    model, path = train_many_class_model(), tmp_path / "m.sql"
    assert tree2code.write(model, path, probabilities=True, **form)[0].ok
    path.write_text(path.read_text().replace("ELSE 0\n", "ELSE 0.5\n", 1))
    assert tree2code.verify(model, path).n_mismatches


def test_sparse_check_detects_a_fault_of_the_generator(tmp_path, monkeypatch):
    monkeypatch.setattr(query_builder, "_format_sparse_lookup", lambda *_: ["0"])
    model = train_many_class_model()
    with pytest.raises(tree2code.Disagreement, match="probability columns"):
        tree2code.write(model, tmp_path / "m.sql", probabilities=True, table="t")


def test_types_are_recorded_for_offline_use(cli, directory):
    train_parcels_model().save("m.json")
    with closing(sqlite3.connect("shop.db", autocommit=True)) as connection:
        connection.execute("CREATE TABLE t (kg REAL, zone TEXT, note TEXT)")
        connection.execute("INSERT INTO t VALUES (1, 'hill', '')")
        arguments = "emit", "m.json", "-o", "m.sql"
        assert cli(*arguments, "--table", "t", "--db", "sqlite:///shop.db").code == 0
        types = read_provenance(directory / "m.sql").values["column_types"]
        assert types == {"kg": "double", "zone": "exact-text"}
        assert cli(*arguments, "--check").code == cli("verify", "m.json", "m.sql").code == 0
        # SQLite stores the empty cells of an imported file as text, in any column.
        connection.execute("INSERT INTO t VALUES ('', 'city', '')")
        rows = connection.execute((directory / "m.sql").read_text()).fetchall()
    assert [row[-1] for row in rows] == ["mule", "bike"]


def test_changed_column_type_fails_verification(server, tmp_path):
    model, path = train_parcels_model(), tmp_path / "m.sql"
    server.store_table(INPUTS)
    assert tree2code.write(model, path, dialect=server.dialect, table="t", db=server.db)[0].ok
    server.store_table(INPUTS | {"kg": ["1"] * 7})
    assert "needs a conversion" in tree2code.verify(model, path, db=server.db).failure
    assert tree2code.write(model, path, db=server.db)[0].ok


def test_unusable_table_stops_generation(server, tmp_path):
    server.store_table({"kg": ["2020-01-01"], "zone": ["hill"]}, {"kg": "DATE"})
    options = {"dialect": server.dialect, "db": server.db}
    with pytest.raises(InputError, match="'kg' is 'date', but the tree needs a number"):
        tree2code.write(train_parcels_model(), tmp_path / "m.sql", table="t", **options)
    with pytest.raises(InputError, match=r"cannot read .*absent"):
        tree2code.write(train_parcels_model(), tmp_path / "m.sql", table="absent", **options)
    assert not list(tmp_path.iterdir())


def test_unknown_column_type_is_rejected():
    with pytest.raises(InputError, match=r"column_types must be .*integer.*not 'int'"):
        tree2code.emit(train_parcels_model(), "sql", column_types={"kg": "int"})


def test_long_list_of_types_continues_on_more_lines(tmp_path):
    names = [f"column_with_a_long_name_{index}" for index in range(150)]
    table = {name: [float(name == row) for row in [*names, ""]] for name in names}
    model = tree2code.train({**table, "y": ["a"] * 150 + ["b"]}, features=names)
    types = dict.fromkeys(names, "double")
    tree2code.write(model, tmp_path / "m.sql", column_types=types, verify=False)
    assert read_provenance(tmp_path / "m.sql").values["column_types"] == types


@pytest.mark.parametrize(
    ("expected", "type_names"),
    [
        ("text", ["character varying", "string", "LowCardinality(Nullable(String))", "Enum8('a')"]),
        ("integer", ["bigint", "int(11) unsigned", "UInt8", "HUGEINT", "tinyint(1)"]),
        ("double", ["double precision", "Nullable(Float64)"]),
        ("float", ["real", "FLOAT", "Float32"]),
        ("decimal", ["numeric", "DECIMAL(10,2)"]),
        ("date", ["date", "Date32"]),
        ("timestamp", ["timestamp with time zone", "datetime(6)", "DateTime64(3)"]),
        (None, ["interval", "integer[]", "array<string>", "time without time zone", "jsonb"]),
    ],
)
def test_type_names_are_classified(expected, type_names):
    assert {classify_type(name) for name in type_names} == {expected}
