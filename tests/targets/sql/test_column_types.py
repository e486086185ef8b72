"""The default SQL gives the tree's prediction for every column type."""

import math
import random
import struct

import pytest

import tree2code
from tests.targets.sql.hosts import open_host
from tests.targets.sql.models import set_ignore_case, train_from_csv, train_lookup_model
from tree2code.database.dialects import DIALECTS

CASE_INSENSITIVE_TYPES = {
    "sqlite": "TEXT COLLATE NOCASE",
    "duckdb": "VARCHAR COLLATE NOCASE",
    "postgres": "text COLLATE case_insensitive",
    "mysql": "VARCHAR(9) CHARACTER SET latin1",
    "spark": "STRING COLLATE UTF8_LCASE",
    "clickhouse": "LowCardinality(Nullable(String))",
}
ENUM_TYPES = {
    "duckdb": "ENUM('yes', 'no', 'maybe')",
    "postgres": "reply",
    "mysql": "ENUM('yes', 'no', 'maybe')",
    "clickhouse": "Enum('yes', 'no', 'maybe')",
}
FLOAT32_TYPES = {"sqlite": "REAL", "postgres": "real", "clickhouse": "Float32"}


def test_double_literals_round_trip(host):
    rng = random.Random(0)
    values = [578.453913, 5e-324, 1e-90, 1e120, 1e23, 2.0**53 + 2, 2.0**64, 1.7976931348623157e308]
    values += [float(f"{rng.uniform(-1e3, 1e3):.{rng.randint(1, 17)}g}") for _ in range(400)]
    values += [struct.unpack("d", rng.randbytes(8))[0] for _ in range(200)]
    values = [value for value in values if math.isfinite(value)]
    dialect = DIALECTS[host.dialect]
    (row,) = host.run_query(
        "SELECT "
        + ", ".join(
            f"{dialect.to_double.format(dialect.format_double(value))} AS c{index}"
            for index, value in enumerate(values)
        )
    )
    assert list(row) == values


@pytest.mark.parametrize("plain", [False, True])
def test_float32_column_is_widened_before_comparison(host, plain):
    model = tree2code.train({"x": [0.09, 0.11], "y": ["low", "high"]})
    assert model.tree.threshold[0] == 0.1
    float32_value = struct.unpack("f", struct.pack("f", 0.1))[0]
    host.store_table(
        {"x": [float32_value, 0.09375]}, {"x": FLOAT32_TYPES.get(host.dialect, "FLOAT")}
    )
    assert host.predict_rows(model, sql_plain=plain) == ["high", "low"]


def test_decimals_and_large_integers_count_as_their_nearest_double(host):
    model = tree2code.train({"x": [0.09, 0.11], "y": ["low", "high"]})
    host.store_table({"x": ["0.1", "0.1000000001"]}, {"x": "DECIMAL(18, 10)"})
    assert host.predict_rows(model) == ["low", "high"]
    model = tree2code.train({"x": [2.0**53, 2.0**53 + 2], "y": ["low", "high"]})
    host.store_table({"x": [2**53, 2**53 + 1, 2**53 + 2]})
    assert host.predict_rows(model) == ["low", "low", "high"]


def test_non_numeric_text_is_missing_not_zero(host):
    model = train_lookup_model([-5.0, 0.0, 12.0, None])
    host.store_table(
        {"x": ["abc", "12abc", "1,5", "12 0", "e5", "+", "0x0c", " 12\t", "+12.", ".0"]}
    )
    assert host.predict_rows(model) == ["is 3"] * 7 + ["is 2", "is 2", "is 1"]
    host.store_table({"x": ["\u00a012"]})
    assert host.predict_rows(model) != ["is 1"]


def test_booleans_for_a_number_are_1_and_0_or_an_error(host):
    model = train_lookup_model([0.0, 1.0, 5.0, None])
    host.store_table({"x": [False, True]})
    if host.dialect == "postgres":
        with pytest.raises(host.error_type, match="cannot cast"):
            host.predict_rows(model)
    else:
        assert host.predict_rows(model) == ["is 0", "is 1"]


def test_infinity_is_parsed_from_text(host, tmp_path):
    model = train_from_csv(tmp_path, "x,y\n-inf,low\n1,mid\n2,mid\ninf,high\n,missing\n")
    host.store_table({"x": ["-inf", "Infinity", "INF", "1", ""]})
    assert host.predict_rows(model) == ["low", "high", "high", "mid", "missing"]


def test_text_is_normalized_and_typed_numbers_are_not(host, tmp_path):
    text = "price;y\n1,5 €;low\n2,5 €;mid\n1.200,75 €;high\n;missing\n"
    model = train_from_csv(tmp_path, text)
    host.store_table({"price": ["1,5 €", "2,5", "1.200,75 €", "", "n/a"]})
    assert host.predict_rows(model) == ["low", "mid", "high", "missing", "missing"]
    host.store_table({"price": [1.5, 2.5, 1200.75, None]})
    assert host.predict_rows(model) == ["low", "mid", "high", "missing"]


def test_boolean_feature_accepts_every_column_type(host, tmp_path):
    model = train_from_csv(tmp_path, "on,y\nt,yes!\nf,no!\n,missing\nt,yes!\n")
    nan = math.nan if host.stores_nan else None
    for cells in [
        [True, False, None],
        [1, 0, None],
        [1.0, 0.0, nan],
        ["YES", "False", ""],
        ["1.0", "n", None],
    ]:
        host.store_table({"on": cells})
        assert host.predict_rows(model) == ["yes!", "no!", "missing"]
        assert host.predict_statement(model) == ["yes!", "no!", "missing"]
    host.store_table({"on": [True, False, None]})
    assert host.predict_rows(model, sql_plain=True) == ["yes!", "no!", "missing"]


def test_integer_categories_are_compared_by_value(host):
    table = {"code": [1, 2, 3, None, 9, 9], "y": ["a", "b", "a", "missing", "usual", "usual"]}
    model = tree2code.train(table, categorical=["code"])
    unseen = model.predict({"code": [77]})
    for cells in [[1, 2, 3, None, 0], [1.0, 2.0, 3.0, None, 2.4], ["1.0", "02", "3", "", "1.4"]]:
        host.store_table({"code": cells})
        assert host.predict_rows(model) == ["a", "b", "a", "missing", *unseen]


def test_numeric_column_matches_numeric_text_categories(host):
    model = set_ignore_case(train_lookup_model(["5more", "2", "03", "4.50"]), False)
    unseen = model.predict({"x": ["other"]})
    for cells, expected in [
        ([2, 3, 7], ["is 1", "is 2", *unseen]),
        ([2.0, 3.0, 4.5], ["is 1", "is 2", "is 3"]),
        (["2.0", "3", "4.5"], unseen * 3),
    ]:
        host.store_table({"x": cells})
        assert host.predict_rows(model) == expected


def test_case_insensitive_collation_is_overridden(host):
    if host.dialect == "postgres":
        host.run_query(
            "CREATE COLLATION IF NOT EXISTS case_insensitive "
            "(provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
        )
    variants = ["rose", "Rose", "rosé"]
    host.store_table({"x": variants}, {"x": CASE_INSENSITIVE_TYPES[host.dialect]})
    assert host.predict_rows(train_lookup_model(variants)) == ["is 0", "is 1", "is 2"]
    long_list = {"x": ["rose", *"abcde", *"ghijklm"], "y": ["listed"] * 6 + ["other"] * 7}
    model = tree2code.train(long_list, categorical=["x"], case_sensitive=True)
    assert host.predict_rows(model) == ["listed", "other", "other"]


def test_enum_column_may_lack_a_category(host):
    if host.dialect == "postgres":
        host.run_query("DROP TYPE IF EXISTS reply CASCADE")
        host.run_query("CREATE TYPE reply AS ENUM ('yes', 'no', 'maybe')")
    host.store_table(
        {"x": ["no", "maybe", "yes"]}, {"x": ENUM_TYPES.get(host.dialect, host.types[str])}
    )
    model = train_lookup_model(["yes", "no", "maybe", "never"])
    assert host.predict_rows(model) == ["is 1", "is 2", "is 0"]


def test_duckdb_rejects_text_loaded_as_booleans(tmp_path):
    host, path = open_host("duckdb"), tmp_path / "batch.csv"
    path.write_text("id,x\n0,F\n1,F\n")
    host.run_query(f"CREATE OR REPLACE TABLE t AS FROM read_csv('{path}')")
    assert host.run_query("SELECT DISTINCT typeof(x) FROM t") == [("BOOLEAN",)]
    with pytest.raises(host.error_type, match="BOOLEAN"):
        host.predict_rows(train_lookup_model(["M", "F"]))


@pytest.mark.parametrize(
    "source",
    [
        "(SELECT id, x || '' AS x FROM t)",
        "(SELECT * FROM t UNION ALL SELECT * FROM t WHERE 0)",
        "(SELECT id, max(x) AS x FROM t GROUP BY id)",
    ],
)
def test_sqlite_reads_text_as_numbers_through_subqueries(source):
    host = open_host("sqlite")
    host.store_table({"x": ["-9", "0", "100", "", "abc"]})
    rows = host.run_query(
        f"SELECT {host.generate_sql(train_lookup_model([-5.0, 0.0, 12.0, None]))} FROM {source}"
    )
    assert rows == [("is 0",), ("is 1",), ("is 2",), ("is 3",), ("is 3",)]


@pytest.mark.parametrize(
    "setting",
    [
        "SET NAMES utf8mb3",
        "SET NAMES utf8mb4 COLLATE utf8mb4_unicode_ci",
        "SET sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES,STRICT_ALL_TABLES'",
    ],
)
def test_session_settings_change_no_prediction(server, setting):
    items = ["dir\\", "é", "😀", "plain", "plain"]
    table = {"item": items, "n": [1, 1, 1, 1, 9], "y": ["a\\", "{{", "晴", "low", "high"]}
    model = tree2code.train(table, categorical=["item"])
    server.store_table({"item": items, "n": ["1", "1", "1", "\t1", "\t9"]})
    is_postgres = server.dialect == "postgres"
    server.run_query("SET standard_conforming_strings = off" if is_postgres else setting)
    try:
        assert server.predict_rows(model) == table["y"]
        assert server.predict_statement(model, reasons=True) == table["y"]
    finally:
        server.run_query("RESET ALL" if is_postgres else "SET NAMES utf8mb4, sql_mode = DEFAULT")
