"""Code generated from an imported tree, against that tree and against scikit-learn itself."""

import runpy
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import tree2code
from tests.interop.samples import (
    ENCODERS,
    build_boundary_rows,
    build_classifier,
    build_pipeline,
    generate_labels,
    generate_table,
)
from tests.support import find_program


def assert_verifies(model, path, language, **options):
    if language == "c":
        find_program("cc")
    path.write_text(tree2code.emit(model, language, **options), encoding="utf-8")
    report = tree2code.verify(model, path)
    assert report.ok, report.mismatches


@pytest.mark.parametrize("encoder", ["one-hot", "drop first", "infrequent", "ordinal nan"])
@pytest.mark.parametrize(
    ("extension", "language", "options"),
    [
        ("py", "python", {"probabilities": True}),
        ("h", "c", {"name": "tree", "c_batch": True}),
        ("sql", "sql", {"dialect": "sqlite"}),
        ("sql", "sql", {"dialect": "duckdb"}),
    ],
)
def test_imported_trees_verify(tmp_path, encoder, extension, language, options):
    fitted = build_pipeline(ENCODERS[encoder], class_weight="balanced").fit(
        generate_table(0), generate_labels(300)
    )
    model = tree2code.from_sklearn(fitted)
    assert_verifies(model, tmp_path / f"tree.{extension}", language, **options)


@pytest.mark.parametrize("c_type", ["float", "int16", "int32"])
def test_narrow_c_types_verify(tmp_path, c_type):
    table = np.random.default_rng(0).integers(-30_000, 30_000, (100, 3))
    model = tree2code.from_sklearn(build_classifier().fit(table, generate_labels(100)))
    assert_verifies(model, tmp_path / "tree.h", "c", name="tree", c_type=c_type)


def test_generated_code_gives_scikit_learns_predictions_around_every_threshold(tmp_path):
    rng = np.random.default_rng(0)
    table = np.where(rng.random((150, 3)) < 0.2, np.nan, rng.normal(size=(150, 3)))
    fitted = build_classifier().fit(table, generate_labels(150))
    rows = pd.DataFrame(build_boundary_rows(fitted, table), columns=["x", "y", "z"])
    expected = fitted.predict(rows.to_numpy()).tolist()
    model = tree2code.from_sklearn(fitted, feature_names=rows.columns)
    assert model.predict(rows) == expected

    (tmp_path / "tree.py").write_text(tree2code.emit(model, "python"), encoding="utf-8")
    predict = runpy.run_path(tmp_path / "tree.py")["predict"]
    assert [predict(row) for row in rows.to_dict("records")] == expected

    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("t", database)
        predictions = database.execute(f"SELECT {tree2code.emit(model, 'sql')} FROM t")
        assert [label for (label,) in predictions] == expected


@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.parametrize("encoder", ["ignore", "infrequent", "ordinal unknown"])
def test_the_model_reads_the_frame_that_the_pipeline_does(encoder):
    fitted = build_pipeline(ENCODERS[encoder]).fit(generate_table(0), generate_labels(300))
    table = generate_table(1, 1000, has_unknown=True)
    assert tree2code.from_sklearn(fitted).predict(table) == fitted.predict(table).tolist()
