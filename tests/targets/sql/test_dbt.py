"""A dbt model and its test. TREE2CODE_DBT names a `dbt` program that has the DuckDB adapter."""

import csv
import json
import os
import re
import subprocess

import pytest

import tree2code
from tests.support import find_program
from tests.targets.sql.hosts import import_or_skip
from tests.targets.sql.models import generate_customers, train_churn_model, train_parcels_model

EMIT = ("emit", "churn.json", "-o", "models/churn.sql")
PROJECT = {"name": "shop", "profile": "shop", "flags": {"send_anonymous_usage_stats": False}}
PROFILES = {
    "shop": {"target": "dev", "outputs": {"dev": {"type": "duckdb", "path": "shop.duckdb"}}}
}


@pytest.fixture
def model_path(cli, directory):
    train_churn_model().save("churn.json")
    for name in ("models", "tests", "seeds"):
        (directory / name).mkdir()
    options = "--dialect duckdb --dbt-ref customers --rule-id --probabilities --reasons --tests"
    assert cli(*EMIT, *options.split(), "--tests-directory", "tests").code == 0
    return directory / "models" / "churn.sql"


def edit_threshold(path):
    path.write_text(path.read_text().replace('"tenure_value" > ', '"tenure_value" > 1 + ', 1))


def test_verify_and_check_accept_the_model_and_reject_an_edit(cli, directory, model_path):
    assert "FROM {{ ref('customers') }}" in model_path.read_text()
    assert (directory / "tests" / "test_churn.sql").exists()
    assert cli("verify", "churn.json", model_path).code == cli(*EMIT, "--check").code == 0
    edit_threshold(model_path)
    assert cli("verify", "churn.json", model_path).code == cli(*EMIT, "--check").code == 1


def test_verify_ignores_a_config_block(cli, model_path):
    model_path.write_text("{{ config(materialized='table') }}\n" + model_path.read_text())
    assert cli("verify", "churn.json", model_path).code == 0


@pytest.mark.parametrize(
    "options", [{"dbt_ref": "a') }}"}, {"dbt_ref": "a", "table": "t", "view": "v"}]
)
def test_invalid_dbt_options_are_rejected(options):
    with pytest.raises(tree2code.InputError, match="dbt_ref"):
        tree2code.emit(train_parcels_model(), "sql", **options)


@pytest.mark.long
def test_dbt_build_passes_and_fails_after_an_edit(directory, model_path):
    dbt, table = os.environ.get("TREE2CODE_DBT") or find_program("dbt"), generate_customers(200)
    (directory / "dbt_project.yml").write_text(json.dumps(PROJECT))
    (directory / "profiles.yml").write_text(json.dumps(PROFILES))
    with (directory / "seeds" / "customers.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["id", *table], *zip(range(200), *table.values(), strict=True)])

    def run_build():
        command = [dbt, "build", "--profiles-dir", ".", "--no-use-colors"]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    result = run_build()
    assert result.returncode == 0 and "PASS test_churn" in result.stdout, result.stdout
    with import_or_skip("duckdb").connect("shop.duckdb", read_only=True) as connection:
        rows = connection.execute("SELECT prediction FROM churn ORDER BY id").fetchall()
    assert [row[0] for row in rows] == train_churn_model().predict(table)
    edit_threshold(model_path)
    result = run_build()
    assert result.returncode == 1 and re.search(r"FAIL \d+ test_churn", result.stdout), (
        result.stdout
    )
