"""SQL Server, BigQuery and Snowflake: their documented limits, and BigQuery's reference engine."""

import re
from functools import cache

import numpy as np
import pytest

import tree2code
from tests.targets.sql.hosts import import_or_skip
from tests.targets.sql.models import (
    generate_model,
    generate_options,
    train_lookup_model,
    train_parcels_model,
)
from tree2code import InputError


@cache
def train_noise_model():
    """Return a tree of about 5,000 leaves."""
    rng = np.random.default_rng(0)
    table = {f"x{n}": rng.normal(size=12_000).round(3).tolist() for n in range(6)}
    return tree2code.train({**table, "y": rng.choice(list("abcd"), 12_000).tolist()})


def count_zetasql_rows(sql):
    api, types = import_or_skip("zetasql.api"), import_or_skip("zetasql.types")
    language = types.LanguageOptions.maximum_features()
    language.enabled_language_features.append(types.LanguageFeature.FEATURE_COLLATION_SUPPORT)
    language.product_mode = types.ProductMode.PRODUCT_EXTERNAL
    functions = types.ZetaSQLBuiltinFunctionOptions(language_options=language)
    builder = api.PreparedQuery.builder().set_sql(sql)
    builder.set_analyzer_options(types.AnalyzerOptions(language_options=language))
    builder.set_catalog(api.CatalogBuilder("catalog").with_builtin_functions(functions).build())
    with builder.prepare() as query:
        table = query.execute().content.table_data
    return len(table.row) if table else 0


def generate_bigquery_test(model, directory, **options):
    path = directory / "m.sql"
    tree2code.write(
        model, path, dialect="bigquery", tests=True, verify=False, reset="all", **options
    )
    return (directory / "test_m.sql").read_text(encoding="utf-8")


@pytest.mark.long
@pytest.mark.parametrize("seed", range(24))
def test_bigquery_sql_agrees_on_the_reference_engine(tmp_path, seed):
    model = generate_model(seed)
    names = {feature.name: f"column {index}" for index, feature in enumerate(model.tree.features)}
    options = generate_options(model, seed, names)
    options |= {"dbt_ref": None, "table": options["dbt_ref"]}
    assert count_zetasql_rows(generate_bigquery_test(model, tmp_path, **options)) == 0


@pytest.mark.long
def test_reference_engine_detects_an_edit(tmp_path):
    query = generate_bigquery_test(train_parcels_model(), tmp_path)
    assert count_zetasql_rows(query.replace("THEN 'mule'", "THEN 'Mule'")) > 0


@pytest.mark.long
def test_bigquery_column_may_be_named_like_its_table():
    query = tree2code.emit(train_parcels_model(), "sql", dialect="bigquery", table="zone")
    table = "WITH zone AS (SELECT 1 AS kg, 'hill' AS zone)"
    assert count_zetasql_rows(f"{table} SELECT * FROM ({query}) WHERE prediction = 'mule'") == 1


@pytest.mark.parametrize(
    "table", ["my-project.shop.t", "`my-project.shop.t`", "`my-project`.shop.t"]
)
def test_bigquery_accepts_each_form_of_a_table_path(table):
    text = tree2code.emit(train_parcels_model(), "sql", dialect="bigquery", table=table)
    assert "FROM `my-project.shop.t` AS inputs" in text


def test_bigquery_view_has_a_lower_size_limit():
    model, options = train_noise_model(), {"dialect": "bigquery", "table": "t", "rule_id": True}
    assert len(tree2code.emit(model, "sql", **options)) > 256_000
    with pytest.raises(InputError, match="characters in a view"):
        tree2code.emit(model, "sql", view="v", **options)


def test_sql_server_limits_identifiers_and_constants():
    model = train_noise_model()
    with pytest.raises(InputError, match="identifiers and constants"):
        tree2code.emit(model, "sql", dialect="sqlserver", rule_id=True)
    text = tree2code.emit(model, "sql", dialect="sqlserver", rule_id=True, table="t")
    assert "SQL Server 2017 or later" in text


def test_sql_server_view_has_at_most_1024_columns():
    model = tree2code.train({"x": [1.5] * 2200, "y": [f"c{n // 2}" for n in range(2200)]})
    options = {"dialect": "sqlserver", "probabilities": True, "table": "t"}
    assert "p_c1099" in tree2code.emit(model, "sql", **options)
    with pytest.raises(InputError, match="1,024"):
        tree2code.emit(model, "sql", view="v", **options)


def test_snowflake_has_no_literal_with_an_exponent(tmp_path):
    model = train_lookup_model([1e-200, 3e-200, 0.1, 0.10000000000000003, 1e300])
    options = {"dialect": "snowflake", "tests": True, "probabilities": True, "verify": False}
    tree2code.write(model, tmp_path / "m.sql", **options)
    text = (tmp_path / "test_m.sql").read_text()
    assert "'2e-200'::DOUBLE" in text
    assert not re.search(r"\de[-+]?\d", re.sub(r"--.*|'[^']*'", "", text))
