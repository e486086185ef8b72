"""Large trees give working SQL of linear size, or an error that names the remedy."""

import re
from functools import cache
from itertools import accumulate, product

import numpy as np
import pytest

import tree2code
from tests.support import find_program, run_program
from tests.targets.sql.hosts import open_host
from tree2code import InputError


@cache
def train_chain_model():
    table = {"n": list(range(1, 1201)), "y": ["odd", "even"] * 600}
    return tree2code.train(table, features=["n"]), table


@cache
def train_categories_model(count=5000):
    table = {"sku": [f"sku{n}" for n in range(count)], "y": [f"bay{n % 3}" for n in range(count)]}
    return tree2code.train(table, features=["sku"]), table


@cache
def train_parity_model(column_count, cells=(0.5, 1.5)):
    """A full binary tree, whose nesting depth no reordering can reduce."""
    rows = list(product(cells, repeat=column_count))
    table = {f"x{n}": [row[n] for row in rows] for n in range(column_count)}
    table["y"] = ["ab"[row.count(cells[0]) % 2] for row in rows]
    return tree2code.train(table), table


@cache
def train_noise_model(row_count):
    rng = np.random.default_rng(0)
    table = {f"x{n}": rng.normal(size=row_count).round(3).tolist() for n in range(6)}
    table["y"] = rng.choice(list("abcd"), row_count).tolist()
    return tree2code.train(table), table


def measure_nesting_depth(text):
    words = re.findall(r"\b(CASE|END)\b", re.sub("--.*", "", text))
    return max(accumulate(1 if word == "CASE" else -1 for word in words))


@pytest.mark.parametrize("train_model", [train_chain_model, train_categories_model])
def test_deep_and_wide_trees_run(host, train_model):
    model, table = train_model()
    assert len(host.generate_sql(model)) < 200 * model.n_leaves
    host.store_table(table)
    assert host.predict_rows(model) == table["y"]


def test_case_with_5000_arms_runs(host):
    model, table = train_categories_model()
    sample = {"sku": table["sku"][::50]}
    host.store_table(sample)
    rows = host.run_query(
        f"SELECT id, {host.generate_sql(model, rule_id=True)} AS prediction FROM t"
    )
    assert [row[1] for row in sorted(rows)] == model.rule_ids(sample).tolist()


@pytest.mark.long
def test_tree_with_20000_leaves_runs(host):
    model, table = train_noise_model(48_000)
    assert model.n_leaves > 20_000
    assert len(host.generate_sql(model)) < 250 * model.n_leaves
    sample = {name: cells[::10] for name, cells in table.items()}
    host.store_table(sample)
    assert host.predict_rows(model) == model.predict(sample)


def test_sqlite_nesting_allows_for_the_host_query(tmp_path):
    """The parser of SQLite 3.45 and earlier has one small stack for the whole statement."""
    _, table = train_parity_model(12, ("1.000,5 €", "2.000,5 €"))
    path = tmp_path / "prices.csv"
    path.write_text("\n".join(map(";".join, [table, *zip(*table.values(), strict=True)])), "utf-8")
    host, model = open_host("sqlite"), tree2code.train(path)
    assert model.depth == 12 and model.tree.features[0].cleaning.drop
    host.store_table(table)
    query = f"SELECT {host.generate_sql(model)} AS p FROM t"
    host.run_query(f"CREATE VIEW deep AS WITH q AS ({query}) SELECT p FROM q")
    try:
        assert [row[0] for row in host.run_query("SELECT p FROM deep")] == table["y"]
    finally:
        host.run_query("DROP VIEW deep")


@pytest.mark.parametrize("outputs", [{}, {"rule_id": True}])
def test_deepest_statement_and_its_test_run_in_the_sqlite_shell(tmp_path, outputs):
    """The system's shell can be older than Python's library, with a smaller parser stack."""
    model, table = train_parity_model(10)
    options = {"table": "t", "view": "v", "tests": True, "verify": False}
    tree2code.write(model, tmp_path / "m.sql", **options, **outputs)
    create = f"CREATE TABLE t AS SELECT {', '.join(f'0.5 AS {name}' for name in table)}"
    commands = create, ".read m.sql", ".read test_m.sql", "SELECT prediction FROM v"
    assert run_program(find_program("sqlite3"), ":memory:", *commands, cwd=tmp_path) == "a\n"


def test_sql_server_nests_ten_levels_at_most():
    booleans = {f"q{n}": ["no" if row == n else "yes" for row in range(25)] for n in range(24)}
    for model in (
        train_parity_model(11)[0],
        train_chain_model()[0],
        tree2code.train({**booleans, "y": ["a"] * 24 + ["b"]}),
    ):
        assert measure_nesting_depth(tree2code.emit(model, "sql", dialect="sqlserver")) <= 8


@pytest.mark.parametrize(
    ("dialect", "train_model", "options"),
    [
        ("spark", lambda: train_categories_model(5001), {"rule_id": True}),
        ("bigquery", lambda: train_noise_model(24_000), {"probabilities": True}),
        ("sqlserver", lambda: train_noise_model(24_000), {"rule_id": True}),
    ],
)
def test_tree_over_an_engine_limit_is_rejected(dialect, train_model, options, tmp_path):
    with pytest.raises(InputError, match="max_depth"):
        tree2code.write(train_model()[0], tmp_path / "m.sql", dialect=dialect, **options)
    assert not list(tmp_path.iterdir())


def test_too_many_result_columns_are_rejected():
    model = tree2code.train({"x": [1.5] * 4200, "y": [f"c{n // 2}" for n in range(4200)]})
    with pytest.raises(InputError, match="probabilities"):
        tree2code.emit(model, "sql", probabilities=True)
