"""`verify` on SQL: what it detects, and what it may do on the user's database."""

import sqlite3
import traceback
from contextlib import closing

import pytest

import tree2code
from tests.targets.sql.hosts import import_or_skip, open_host
from tests.targets.sql.models import (
    PARCELS,
    generate_model,
    generate_options,
    train_from_csv,
    train_lookup_model,
    train_parcels_model,
)
from tree2code import InputError
from tree2code.ir.program import Program
from tree2code.targets.sql.allowlist import validate_sql_tokens
from tree2code.targets.sql.generator import generate_query
from tree2code.targets.sql.options import SqlOptions
from tree2code.targets.sql.query_parsing import parse_query
from tree2code.targets.sql.symbols import SqlSymbols

INPUTS = {"kg": PARCELS["kg"], "zone": PARCELS["zone"]}
URL_BREAKING_PASSWORDS = ("hun/ter2", "7/hunter2")


def verify_edited(host, directory, old="", new="", model=None, db=None, **options):
    model = model or train_parcels_model()
    text = host.generate_sql(model, **options)
    assert old in text
    path = directory / "m.sql"
    path.write_text(new.join(text.rsplit(old, 1)) if old else text, encoding="utf-8")
    return tree2code.verify(model, path, db=db or host.db)


@pytest.mark.parametrize(
    ("old", "new"),
    [("'mule'", "'Mule'"), ("'hill'", "'hills'"), (" > ", " >= "), ("THEN 2", "THEN 3")],
)
def test_edit_is_reported_with_a_counterexample(host, tmp_path, old, new):
    report = verify_edited(host, tmp_path, old, new, rule_id=True)
    mismatch = report.mismatches[0]
    assert not report.ok and mismatch.expected != mismatch.actual
    assert set(mismatch.input) == {"kg", "zone"}


@pytest.mark.parametrize("spelling", ["true", "t", "yes", "y", "1", "1.0"])
def test_edit_of_one_boolean_spelling_is_detected(tmp_path, spelling):
    model = tree2code.train({"on": [True, False, False], "y": ["a", "b", "b"]})
    assert verify_edited(open_host("sqlite"), tmp_path, f"'{spelling}'", "'x'", model).n_mismatches


def test_file_that_the_engine_rejects_is_a_failure(host, tmp_path):
    assert "rejects it" in verify_edited(host, tmp_path, "ELSE", "ELSE ELSE").failure


def test_edit_of_the_statement_or_of_a_columns_name_is_a_failure(tmp_path):
    host = open_host("sqlite")
    assert verify_edited(host, tmp_path, table="t", view="v").ok
    assert verify_edited(host, tmp_path, "FROM `t`", "FROM `t` WHERE 0", table="t").failure
    assert verify_edited(host, tmp_path, "AS p_van", "AS p_mule", probabilities=True).failure


def test_file_with_windows_line_endings_verifies(server, tmp_path):
    server.store_table(INPUTS)
    path = tmp_path / "m.sql"
    path.write_text(
        server.generate_sql(train_parcels_model(), table="t"), encoding="utf-8-sig", newline="\r\n"
    )
    assert tree2code.verify(train_parcels_model(), path, db=server.db).ok


def test_sqlite_rounding_error_is_not_a_mismatch(tmp_path):
    model = train_from_csv(
        tmp_path, "x,y\n578.453913,a\n578.4539130000001,b\n578.4539129999999,c\n"
    )
    open_host("sqlite").assert_verifies(model, tmp_path, tmp_path / "table.csv")


def test_raw_cell_that_the_sql_misreads_is_a_mismatch(tmp_path):
    """Without an infinity in training, SQLite parses the text `inf` as missing."""
    tree2code.write(train_parcels_model(), tmp_path / "m.sql")
    report = tree2code.verify(
        train_parcels_model(), tmp_path / "m.sql", data={"kg": ["inf"], "zone": ["city"]}
    )
    assert [mismatch.expected for mismatch in report.mismatches] == ["van"]


@pytest.mark.parametrize(
    ("dialect", "reason"),
    [
        *(("postgres", "postgresql://"), ("mysql", "mysql://")),
        *((dialect, "tests=True") for dialect in ("sqlserver", "bigquery", "snowflake")),
    ],
)
def test_missing_engine_is_reported_as_not_run(dialect, reason, tmp_path):
    (report,) = tree2code.write(train_parcels_model(), tmp_path / "m.sql", dialect=dialect)
    assert not report.ok and reason in report.not_run


@pytest.mark.parametrize(
    "edit",
    [
        "'bike' END; DELETE FROM t; SELECT CASE WHEN TRUE THEN 'x'",
        "erase()",
        '"erase"()',
        "`erase`()",
        "(SELECT max(zone) FROM t)",
        "/*! erase() */ 'bike'",
        "'\\' END, erase(), CASE WHEN TRUE THEN ' -- '",
        "'bike' -- \r, erase()\n",
    ],
)
def test_tampered_file_is_not_sent(server, tmp_path, edit):
    server.store_table(INPUTS)
    report = verify_edited(server, tmp_path, "'bike'", edit)
    assert "not sent" in report.failure
    assert server.run_query("SELECT count(*) FROM t") == [(7,)]


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "spark", "clickhouse"])
def test_allowlist_accepts_generated_sql(dialect):
    """The servers' dialects are covered by their property tests, which use a URL."""
    for seed in range(30):
        model = generate_model(seed)
        names = {f.name: f"column {index}" for index, f in enumerate(model.tree.features)}
        options = SqlOptions(dialect=dialect, **generate_options(model, seed, names))
        symbols = SqlSymbols(program := Program(model.tree, options))
        template = parse_query(generate_query(program), symbols)
        validate_sql_tokens(template.format_query(symbols.inputs), symbols)


def test_users_view_cannot_write(server, tmp_path):
    server.store_table(INPUTS)
    server.store_table({"n": [1]}, table="protected")
    server.run_query("DROP FUNCTION IF EXISTS erase")
    server.run_query(
        "CREATE FUNCTION erase() RETURNS int AS 'DELETE FROM protected RETURNING 1' LANGUAGE sql"
        if server.dialect == "postgres"
        else "CREATE FUNCTION erase() RETURNS int BEGIN DELETE FROM protected; RETURN 1; END"
    )
    server.run_query("CREATE VIEW erasing AS SELECT * FROM t WHERE erase() = 1")
    try:
        report = verify_edited(server, tmp_path, table="erasing")
    finally:
        server.run_query("DROP VIEW erasing")
    assert "read only" in report.failure.lower().replace("-", " ")
    assert server.run_query("SELECT count(*) FROM protected") == [(1,)]


def test_view_is_checked_without_being_created(server, tmp_path):
    server.store_table(INPUTS)
    report = verify_edited(server, tmp_path, table="t", view="never_created")
    assert report.ok and "7 rows" in report.diagnostics[0]
    with pytest.raises(server.error_type):
        server.run_query("SELECT * FROM never_created")


@pytest.mark.parametrize(
    ("columns", "types", "options", "error_message"),
    [
        ({"kg": ["2020-01-01"] * 7}, {"kg": "DATE"}, {}, "needs a number"),
        ({"zone": [1] * 7}, {}, {}, "needs text"),
        ({"kg": ["1"] * 7}, {}, {"sql_plain": True}, "without sql_plain"),
        ({}, {"zone": "CHAR(9)"}, {"sql_plain": True}, "without sql_plain"),
        ({}, {}, {"rename": {"kg": "weight"}}, "weight"),
    ],
)
def test_tables_column_types_are_checked(server, tmp_path, columns, types, options, error_message):
    server.store_table(INPUTS | columns, types)
    model = tree2code.train(PARCELS, case_sensitive=True)
    assert (
        error_message in verify_edited(server, tmp_path, model=model, table="t", **options).failure
    )


def test_loosely_typed_rows_of_the_table_pass(server, tmp_path):
    server.store_table(
        {"kg": ["100", "", "n/a", "heavy", None], "zone": ["Hill", "hill", "", None, "x"]}
    )
    assert verify_edited(server, tmp_path, table="t").ok
    server.store_table({"kg": [16.000002, 1.0], "zone": ["hill"] * 2}, {"kg": "FLOAT(20)"})
    assert verify_edited(server, tmp_path, table="t").ok


def test_table_row_detects_an_edit_that_cases_miss(server, tmp_path):
    server.store_table({"kg": [1.0], "zone": ["moor"]})
    assert verify_edited(server, tmp_path, "= 'hill'", "IN ('hill', 'moor')").ok
    report = verify_edited(server, tmp_path, "= 'hill'", "IN ('hill', 'moor')", table="t")
    assert report.mismatches[0].input == {"kg": 1.0, "zone": "moor"}


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_database_file_is_not_modified(dialect, tmp_path):
    file, host = tmp_path / "shop data.db", open_host(dialect)
    connect = sqlite3.connect if dialect == "sqlite" else import_or_skip("duckdb").connect
    with closing(connect(file)) as connection:
        connection.execute("CREATE TABLE t (kg DOUBLE, zone TEXT COLLATE NOCASE)")
        connection.execute("INSERT INTO t VALUES (1, 'hill'), (50, 'city')")
        connection.commit()
    before, db = file.read_bytes(), f"{dialect}:///{file}"
    report = verify_edited(host, tmp_path, db=db, table="t")
    assert report.ok and "2 rows" in report.diagnostics[0]
    assert "letter case" in verify_edited(host, tmp_path, db=db, table="t", sql_plain=True).failure
    with pytest.raises(InputError, match="no file"):
        verify_edited(host, tmp_path, db=db + "x")
    assert file.read_bytes() == before


def test_duckdb_in_process_writes_no_file(tmp_path):
    edit = (
        "'bike' END AS prediction FROM (SELECT 1 AS case_number, 1 AS kg, 'a' AS zone) AS inputs); "
        f"COPY (SELECT 1) TO '{tmp_path}/out'; FROM (SELECT CASE WHEN true THEN 1"
    )
    report = verify_edited(open_host("duckdb"), tmp_path, "'bike'", edit)
    assert "Permission" in report.failure and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "password", ["hunter2", "hun@ter2", "hun%zzter2", "7#hunter2", *URL_BREAKING_PASSWORDS]
)
def test_no_message_contains_the_password(server, tmp_path, password):
    scheme, _, rest = server.db.partition("://")
    db = f"{scheme}://unknown_user:{password}@{rest.partition('@')[2]}"
    expected = "percent-encoded" if password in URL_BREAKING_PASSWORDS else "connect|percent"
    with pytest.raises(InputError, match=expected) as error_info:
        verify_edited(server, tmp_path, db=db)
    message = "".join(traceback.format_exception(error_info.value, limit=0))
    assert "hun" not in message and "ter2" not in message


def test_password_is_used(server, tmp_path):
    if server.dialect == "postgres":
        server.run_query("DROP ROLE IF EXISTS reader; CREATE ROLE reader LOGIN PASSWORD 'p/é@'")
    else:
        server.run_query("CREATE USER IF NOT EXISTS reader@localhost IDENTIFIED BY 'p/é@'")
        server.run_query("GRANT SELECT ON scores.* TO reader@localhost")
    scheme, _, rest = server.db.partition("://")
    db = f"{scheme}+driver://reader:%s@{rest.partition('@')[2].replace('%', '%%')}"
    assert verify_edited(server, tmp_path, db=db % "p%2Fé%40").ok
    with pytest.raises(InputError, match="cannot connect"):
        verify_edited(server, tmp_path, db=db % "wrong")


def test_url_of_another_engine_is_not_used(tmp_path):
    host = open_host("sqlite")
    with pytest.raises(InputError, match="sqlite:///"):
        verify_edited(host, tmp_path, model=train_lookup_model([1, 2]), db="duckdb:///shop.db")
