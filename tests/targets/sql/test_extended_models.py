"""Case-insensitive text, dates and decision tables, in the engines' own column types."""

import math
from datetime import date

import pytest

import tree2code
from tests.targets.sql.hosts import open_host
from tests.targets.sql.models import set_ignore_case, train_from_csv, train_lookup_model
from tree2code.tree import Feature, FeatureKind
from tree2code.tree.arrays import build_table_tree
from tree2code.tree.dates import encode_date
from tree2code.tree.table_rules import Cell, TableRule

TIMESTAMP_TYPES = {"mysql": "DATETIME", "clickhouse": "Nullable(DateTime)"}


def build_date_model():
    last_day = encode_date(date(2024, 6, 30))
    rules = [
        TableRule(1, "early", (Cell(0, ((-math.inf, last_day),)),)),
        TableRule(2, "late", (Cell(0, ((last_day, math.inf),)),)),
        TableRule(0, "missing"),
    ]
    return tree2code.Model(build_table_tree([Feature("day", FeatureKind.DATE)], ["period"], rules))


def build_shipping_model():
    features = [Feature("kg", FeatureKind.NUMBER), Feature("zone", FeatureKind.TEXT, ("city",))]
    below_five = Cell(0, ((-math.inf, math.nextafter(5, 0)),))
    rules = [
        TableRule(1, ("bike", 4.9), (below_five, Cell(1, codes=(0,))), "{{ light }}\ncity"),
        TableRule(7, ("van", 12.0), (Cell(0, ((-math.inf, 30.0),)),)),
        TableRule(0, None),
    ]
    return tree2code.Model(build_table_tree(features, ["vehicle", "Unit Price"], rules))


@pytest.mark.parametrize(
    ("categories", "values", "indices"),
    [
        (["Kilo", "other"], ["KILO", "kilo", "\u212ailo", "K\u0130lo", "OTHER"], [0, 0, 2, 2, 1]),
        (["Rosé", "ok?"], ["ROSÉ", "rose\u0301", "rose", "OK?", "o\u212a?"], [0, 0, 2, 1, 2]),
    ],
)
def test_letter_case_is_ignored_as_in_the_tree(host, categories, values, indices):
    table = {"x": categories, "y": ["is 0", "is 1"]}
    model = set_ignore_case(tree2code.train(table, categorical=["x"], unseen="is 2"), True)
    host.store_table({"x": values})
    expected = [f"is {index}" for index in indices]
    assert model.predict({"x": values}) == expected
    assert host.predict_rows(model) == host.predict_statement(model) == expected


def test_date_is_read_from_dates_timestamps_and_text(host):
    model, expected = build_date_model(), ["early", "late", "missing"]
    timestamps = ["2024-06-30 23:59:59", "2024-07-01 00:00:00", None]
    for values, type_name, column_type in [
        (["2024-06-30", "2024-07-01", None], host.types[date], "date"),
        (timestamps, TIMESTAMP_TYPES.get(host.dialect, "TIMESTAMP"), "timestamp"),
        (["2024-06-30T23:00:00-05:00", " 2024-07-01", "NA"], host.types[str], "text"),
    ]:
        host.store_table({"day": values}, {"day": type_name})
        assert host.predict_rows(model) == host.predict_statement(model) == expected
        assert host.predict_rows(model, column_types={"day": column_type}) == expected


def test_text_that_is_not_an_iso_date_is_missing(host):
    host.store_table({"day": ["now", "20240630", "2460000", "06/30/2024", "24-06-30", ""]})
    assert set(host.predict_rows(build_date_model())) == {"missing"}


def test_postgres_date_style_changes_no_prediction():
    host = open_host("postgres")
    host.store_table({"day": ["2024-06-30", "2024-07-01"]}, {"day": "date"})
    host.run_query("SET DateStyle = 'SQL, DMY'")
    try:
        assert host.predict_rows(build_date_model()) == ["early", "late"]
    finally:
        host.run_query("RESET DateStyle")


def test_decision_table_returns_each_output_and_null_for_no_match(host):
    model = build_shipping_model()
    host.store_table({"kg": [4.0, 5.0, 31.0], "zone": ["city"] * 3})
    select_list = host.generate_sql(model, rule_id=True)
    assert " < " in select_list or " >= " in select_list
    assert "{{" not in select_list
    for query in (
        f"SELECT id, {select_list} FROM t",
        host.generate_sql(model, rule_id=True, table="t"),
    ):
        rows = host.run_query(
            f"SELECT id, rule_id, prediction_vehicle, prediction_unit_price FROM ({query}) AS q"
        )
        assert repr(sorted(rows)) == repr(
            [(0, 1, "bike", 4.9), (1, 7, "van", 12.0), (2, 0, None, None)]
        )


def test_boolean_is_read_from_a_decimal_column(host):
    model = tree2code.train({"x": [True, False, None], "y": ["yes!", "no!", "missing"]})
    host.store_table({"x": ["1", "0"]}, {"x": "DECIMAL(18, 10)"})
    assert host.predict_rows(model) == host.predict_statement(model) == ["yes!", "no!"]


def test_statement_parses_number_text_as_the_tree_does(host):
    model = train_lookup_model([-5.0, 0.0, 12.0, None])
    host.store_table({"x": ["1_2", "12d", "12f", "\u0661\u0662", "\u00a012", "1.2e1"]})
    assert host.predict_statement(model) == ["is 3"] * 5 + ["is 2"]
    if host.dialect != "mysql":
        host.store_table({"x": ["-inf", "Infinity", "info"]})
        assert host.predict_statement(model) == ["is 0", "is 2", "is 3"]


def test_separator_that_training_lacked_is_not_part_of_a_number(host, tmp_path):
    model = train_from_csv(tmp_path, "price;y\n900,5;low\n980,5;high\n;missing\n1,5;low\n")
    with pytest.raises(tree2code.InputError, match="needs a number"):
        model.predict({"price": ["1.950,5"]})
    host.store_table({"price": ["1.950,5", "990,5"]})
    if host.dialect == "postgres":
        with pytest.raises(host.error_type, match="invalid input"):
            host.predict_rows(model)
    else:
        assert host.predict_rows(model) == host.predict_statement(model) == ["missing", "high"]
