"""Statements, aliases, extra outputs and invalid names."""

import re

import pytest

import tree2code
from tests.targets.sql.models import PARCELS, train_lookup_model, train_parcels_model
from tree2code import InputError
from tree2code.database.dialects import DIALECTS

INPUTS = {"kg": PARCELS["kg"], "zone": PARCELS["zone"]}


def test_plain_sql_matches_snapshot():
    text = tree2code.emit(train_parcels_model(), "sql", dialect="postgres", sql_plain=True)
    assert text[text.index("\nCASE") :] == (
        """
CASE
  WHEN NULLIF("kg", 'NaN'::float8) > 16 THEN 'van'  -- 3 rows
  WHEN lower("zone" COLLATE "C") = 'hill' THEN 'mule'  -- 2 rows
  ELSE 'bike'  -- 2 rows
END
"""
    )


@pytest.mark.parametrize("dialect", DIALECTS)
def test_header_describes_the_file(dialect):
    lines = tree2code.emit(train_parcels_model(), "sql", dialect=dialect, rule_id=True).splitlines()
    assert lines[0].startswith("-- Predicts vehicle (bike, mule, van)")
    assert any(line.startswith("-- tree2code: model=") for line in lines[:10])
    assert "--" not in lines[-1] and not any(";" in line for line in lines)
    is_untested = any("was not run" in line for line in lines)
    assert is_untested == (dialect in ("sqlserver", "bigquery", "snowflake"))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_plain_has_no_casts_or_collations(dialect):
    model = tree2code.train(PARCELS, case_sensitive=True)
    text = tree2code.emit(model, "sql", dialect=dialect, sql_plain=True)
    assert not re.search(r"CAST|COLLATE|CONVERT|::text|::VARCHAR|toString", text, re.IGNORECASE)


def test_table_and_view_return_all_columns(host):
    host.store_table(INPUTS)
    expected = list(zip(range(7), *PARCELS.values(), strict=True))
    assert sorted(host.run_query(host.generate_sql(train_parcels_model(), table="t"))) == expected
    host.run_query(
        host.generate_sql(train_parcels_model(), table="t", view="scored rows", sql_alias="order")
    )
    try:
        view = host.quote_name("scored rows")
        assert sorted(host.run_query(f"SELECT id, kg, zone, prediction FROM {view}")) == expected
    finally:
        host.run_query(f"DROP VIEW {host.quote_name('scored rows')}")


def test_view_keeps_non_ascii_categories_and_labels(host):
    table = {"x": ["rosé", "晴", "other", "other"], "y": ["é", "朗", "plain", "plain"]}
    model = tree2code.train(table, categorical=["x"])
    host.store_table({"x": table["x"]})
    host.run_query(host.generate_sql(model, table="t", view="accents", rule_id=True))
    try:
        rows = host.run_query("SELECT id, prediction FROM accents")
    finally:
        host.run_query("DROP VIEW accents")
    assert [row[1] for row in sorted(rows)] == table["y"]


def test_result_names_avoid_input_names(host):
    table = {"prediction": ["a", "b", "b"], "rule_id": [1.0, 1.0, 9.0], "y": ["b", "a", "c"]}
    host.store_table(table)
    query = host.generate_sql(tree2code.train(table), table="t", rule_id=True)
    rows = host.run_query(
        f"SELECT id, prediction, tree_prediction, tree_rule_id FROM ({query}) AS q"
    )
    assert [row[1:3] for row in sorted(rows)] == [("a", "b"), ("b", "a"), ("b", "c")]


def test_alias_qualifies_columns_in_a_join(host):
    host.store_table(INPUTS)
    host.store_table({"kg": [99.0] * 7, "zone": ["hill"] * 7}, table="u")
    expression = host.generate_sql(train_parcels_model(), sql_alias="p")
    rows = host.run_query(
        f"SELECT p.id, {expression} AS prediction FROM u JOIN t AS p ON p.id = u.id"
    )
    assert [row[1] for row in sorted(rows)] == PARCELS["vehicle"]


def test_select_list_returns_rule_id_and_probabilities(host):
    model = tree2code.train(PARCELS, max_depth=1)
    host.store_table(INPUTS)
    items = host.generate_sql(model, rule_id=True, probabilities=True)
    rows = host.run_query(
        "SELECT id, rule_id, p_bike, p_mule, p_van, prediction "
        f"FROM (SELECT id, {items} AS prediction FROM t) AS q"
    )
    light, heavy = (1, 0.5, 0.5, 0.0, "bike"), (2, 0.0, 0.0, 1.0, "van")
    expected = [light if kg < 16 else heavy for kg in PARCELS["kg"]]
    assert repr([row[1:] for row in sorted(rows)]) == repr(expected)


def test_unseen_category_gets_the_unseen_label(host):
    model = tree2code.train(PARCELS, unseen="review")
    host.store_table({"kg": [1.0, 1.0, 50.0], "zone": ["moon", "city", "moon"]})
    assert host.predict_rows(model) == ["review", "bike", "van"]


def test_test_query_returns_mismatches(host, tmp_path):
    tree2code.write(
        train_parcels_model(), tmp_path / "m.sql", verify=False, dialect=host.dialect, tests=True
    )
    text = (tmp_path / "test_m.sql").read_text()
    assert host.run_query(text) == []
    rows = host.run_query(text.replace("THEN 'mule'", "THEN 'Mule'"))
    assert {row[-3:] for row in rows} == {(zone, "mule", "Mule") for zone in ("hill", "HILL")}
    assert {row[0] for row in rows} == {"typed values", "text"}


def test_default_column_names_do_not_collide_with_aliases(host, tmp_path):
    model = tree2code.train(
        dict(zip(["column1", "column2", "column3"], PARCELS.values(), strict=True))
    )
    tree2code.write(model, tmp_path / "m.sql", dialect=host.dialect, db=host.db, tests=True)
    assert host.run_query((tmp_path / "test_m.sql").read_text()) == []


@pytest.mark.parametrize(
    ("table", "expected"),
    [("a.b", '"a"."b"'), ('"a.b".c', '"a.b"."c"'), ('x"; DROP y', '"x""; DROP y"')],
)
def test_table_names_are_quoted_part_by_part(table, expected):
    text = tree2code.emit(train_parcels_model(), "sql", dialect="postgres", table=table)
    assert text.endswith(f"\nFROM {expected}\n")


@pytest.mark.parametrize(
    ("dialect", "name"),
    [
        *(("sqlite", "{{ x }}"), ("duckdb", "a\0b"), ("spark", "${x}"), ("mysql", "x" * 65)),
        *(("mysql", "😀"), ("bigquery", "a.b"), ("sqlserver", "x" * 129)),
    ],
)
def test_invalid_name_is_rejected(dialect, name):
    model = train_lookup_model([1.5, 2.5], name)
    with pytest.raises(InputError, match="rename"):
        tree2code.emit(model, "sql", dialect=dialect)
    assert "{{" not in tree2code.emit(model, "sql", dialect=dialect, rename={name: "x"})


@pytest.mark.parametrize(
    ("dialect", "names"), [("duckdb", ("age", "Age")), ("postgres", ("x" * 63 + "a", "x" * 64))]
)
def test_equivalent_names_are_rejected(dialect, names):
    model = tree2code.train({names[0]: [1, 1], names[1]: [1, 5], "y": ["a", "b"]})
    with pytest.raises(InputError, match=r"same column name.*rename"):
        tree2code.emit(model, "sql", dialect=dialect)
    assert names[1] in tree2code.emit(model, "sql", dialect="clickhouse")
