"""Seeded tables and trees with edge-case names, categories and doubles, under random options."""

import re
from functools import partial

import pytest

import tree2code
from tests.generators import (
    generate_random_model,
    generate_table,
    generate_table_model,
    train_random_model,
)
from tests.targets.sql.hosts import import_or_skip
from tests.targets.sql.models import generate_model, generate_options


def get_seeds(host):
    return range(6 if host.dialect == "spark" else 20)


def test_learned_trees_verify(host, tmp_path):
    for seed in get_seeds(host):
        model = train_random_model(seed)
        host.assert_verifies(model, tmp_path, generate_table(seed), **generate_options(model, seed))


@pytest.mark.parametrize(
    "build_model",
    [generate_random_model, partial(generate_random_model, extended=True), generate_table_model],
    ids=["basic", "extended", "decision table"],
)
def test_random_models_verify(host, tmp_path, build_model):
    for seed in get_seeds(host):
        model = build_model(seed)
        host.assert_verifies(model, tmp_path, **generate_options(model, seed))


def test_test_query_finds_no_mismatch(host, tmp_path):
    for seed in get_seeds(host)[:12]:
        model = generate_model(seed)
        options = {"dialect": host.dialect, "tests": True, **generate_options(model, seed)}
        options |= {"dbt_ref": None, "table": options["dbt_ref"]}
        tree2code.write(model, tmp_path / "m.sql", verify=False, reset="all", **options)
        assert host.run_query((tmp_path / "test_m.sql").read_text(encoding="utf-8")) == [], seed


@pytest.mark.parametrize(
    ("dialect", "grammar"),
    [("sqlserver", "tsql"), ("bigquery", "bigquery"), ("snowflake", "snowflake")],
)
def test_dialects_without_an_engine_parse(dialect, grammar, tmp_path):
    sqlglot = import_or_skip("sqlglot")
    for seed in range(12):
        model = generate_model(seed)
        names = {f.name: f"column {index}" for index, f in enumerate(model.tree.features)}
        options = generate_options(model, seed, names) | {"dbt_ref": None, "table": "s.t"}
        path = tmp_path / "m.sql"
        tree2code.write(
            model, path, verify=False, tests=True, reset="all", dialect=dialect, **options
        )
        for name in ("test_m.sql", "m.sql"):
            text = (tmp_path / name).read_text(encoding="utf-8")
            assert not re.search(r"\{[{%#]", text)
            query = sqlglot.parse_one(text, read=grammar)
        assert query.named_selects[-1].startswith("prediction")
        columns = {c.name for c in query.find_all(sqlglot.exp.Column) if c.this.args.get("quoted")}
        assert {name.partition("_")[0] for name in columns} <= {*names.values()}
