"""The SQL is short, has each conversion and each threshold once, and fits in 120 columns."""

import re

import pytest

import tree2code
from tests.targets.sql.hosts import open_host
from tests.targets.sql.models import generate_customers, train_churn_model
from tree2code.database.dialects import DIALECTS

ALL_OUTPUTS = {"rule_id": True, "probabilities": True, "reasons": True}


def strip_comments(text):
    return re.sub(r"--.*", "", text)


@pytest.mark.parametrize("splits", ["multiway", "binary"])
def test_churn_model_on_a_typed_postgres_table_fits_in_80_lines(tmp_path, splits):
    host, model, path = open_host("postgres"), train_churn_model(splits), tmp_path / "churn.sql"
    assert model.n_leaves == 15
    host.store_table(generate_customers(), {"monthly": "numeric(6, 2)", "tenure": "integer"})
    options = {"table": "t", "rule_id": True, "probabilities": True}
    (report,) = tree2code.write(model, path, dialect="postgres", db=host.db, **options)
    text = path.read_text()
    assert report.ok and len(text.splitlines()) <= 80
    assert re.search(r'WHEN (NOT )?"payment_failed" THEN', text)
    assert re.search(r'WHEN "tenure" (>|<=) [\d.]+ THEN', text)
    assert [row[-1] for row in sorted(host.run_query(text))] == model.predict(generate_customers())


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("form", [{}, {"table": "t"}, {"table": "t", "view": "v"}])
@pytest.mark.parametrize("outputs", [{}, ALL_OUTPUTS])
def test_no_line_exceeds_120_characters(dialect, form, outputs):
    deep_model = tree2code.train(generate_customers(300))
    for model in (train_churn_model(), deep_model):
        text = tree2code.emit(model, "sql", dialect=dialect, **form, **outputs)
        assert max(text.splitlines(), key=len)[120:] == ""


@pytest.mark.parametrize("dialect", DIALECTS)
def test_statement_has_each_threshold_once(dialect):
    model = train_churn_model()
    options = {"table": "t", "rule_id": True, "probabilities": True}
    code = strip_comments(tree2code.emit(model, "sql", dialect=dialect, **options))
    thresholds = [t for t in model.tree.threshold.tolist() if t == t]
    literals = re.findall(r"(?:>|<=) ([\d.]+)", code)
    assert sorted(map(float, literals)) == sorted(thresholds)


@pytest.mark.parametrize("dialect", sorted(DIALECTS.keys() - {"mysql"}))
def test_statement_converts_each_column_once(dialect):
    code = strip_comments(tree2code.emit(train_churn_model(), "sql", dialect=dialect, table="t"))
    assert len(re.findall(r"AS .tenure_value", code)) == 1
    assert re.search(r"WHEN .tenure_value. (>|<=) [\d.]+ THEN", code)
    assert not re.search(r"tenure\W[^\n]* (>|<=) ", code)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_plain_sql_tests_a_boolean_directly(dialect):
    model = tree2code.train({"paid": [True, False, False], "y": ["a", "b", "b"]})
    code = strip_comments(tree2code.emit(model, "sql", dialect=dialect, sql_plain=True))
    assert re.fullmatch(
        r"\s*CASE\s+(WHEN .paid.|.paid.\s+WHEN 1) THEN N?'a'\s+ELSE N?'b'\s+END\s*", code
    )
