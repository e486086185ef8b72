"""Emitting code, and running our Python and SQL beside a peer's on the same tree."""

import os
import sqlite3
import subprocess
from contextlib import closing
from functools import partial

import duckdb
import m2cgen

import tree2code
from tests.benchmarks import workloads
from tests.benchmarks.comparison import (
    describe_leaves,
    fit_pipeline,
    format_comparison,
    validate_predictions,
)
from tests.support import ROOT

KIND_NAMES = {"mixed": "mixed columns", "numeric": "numbers"}


def measure_emit(run):
    pipeline, _ = fit_pipeline(run, "numeric", run.choose_size(10_000, 64), 0)
    for language, export in [("Python", m2cgen.export_to_python), ("C", m2cgen.export_to_c)]:
        theirs = run.time_best(partial(export, pipeline[-1]))
        ours = run.time_best(tree2code.emit, partial(_convert_pipeline, pipeline, language.lower()))
        work = f"Emit {language}, {describe_leaves(pipeline)}"
        yield format_comparison(work, "m2cgen", theirs.seconds, ours.seconds, 3)


def _convert_pipeline(pipeline, language):
    """One for each run, so that none profits from what an earlier one cached."""
    return tree2code.from_sklearn(pipeline), language


def measure_python(run):
    for kind, target in [("mixed", 4), ("numeric", None)]:
        # Few records, many passes: with more, both sides would mostly wait for memory.
        pipeline, rows = fit_pipeline(run, kind, run.choose_size(512, 32), 5_000)
        records = rows.to_dict("records")
        their_predict = _build_m2cgen_predictor(pipeline, rows)
        our_predict = _load_function(
            tree2code.emit(tree2code.from_sklearn(pipeline), "python"), "predict"
        )
        theirs = run.time_best(partial(_predict_each, their_predict, records), max_runs=25)
        ours = run.time_best(partial(_predict_each, our_predict, records), max_runs=25)
        validate_predictions(pipeline.predict(rows), ours.result, m2cgen=theirs.result)
        work = f"Python, record to label, {KIND_NAMES[kind]}, {describe_leaves(pipeline)}"
        seconds = theirs.seconds / len(rows), ours.seconds / len(rows)
        yield format_comparison(work, "m2cgen and its glue", *seconds, target)


def _predict_each(predict, records):
    return list(map(predict, records))


def _load_function(source, name):
    namespace = {}
    exec(source, namespace)
    return namespace[name]


def _build_m2cgen_predictor(pipeline, rows):
    """m2cgen's function takes the encoded vector and returns probabilities."""
    score = _load_function(m2cgen.export_to_python(pipeline[-1]), "score")
    classes, texts = pipeline.classes_.tolist(), workloads.list_text_columns(rows)
    numbers = [name for name in rows if name not in texts]
    known = pipeline[0].transformers_[0][1].categories_ if texts else []
    width, one_hot_indices = 0, []
    for name, categories in zip(texts, known, strict=True):
        one_hot_indices.append((name, {value: width + n for n, value in enumerate(categories)}))
        width += len(categories)

    def predict(row):
        vector = [0.0] * width
        for name, indices in one_hot_indices:
            index = indices.get(row[name])
            if index is not None:
                vector[index] = 1.0
        vector += [row[name] for name in numbers]
        probabilities = score(vector)
        return classes[probabilities.index(max(probabilities))]

    return predict


def measure_sqlite(run):
    for kind, target in [("mixed", 8), ("numeric", 4)]:
        pipeline, rows = fit_pipeline(run, kind, *_choose_sql_sizes(run))
        with closing(sqlite3.connect(":memory:")) as database:
            rows.to_sql("scored", database, index=False)
            yield _compare_queries(run, "SQLite", database, pipeline, rows, kind, target)


def measure_duckdb(run):
    for kind, target in [("mixed", 3), ("numeric", None)]:
        pipeline, rows = fit_pipeline(run, kind, *_choose_sql_sizes(run))
        with duckdb.connect() as database:
            database.from_df(rows).create("scored")
            yield _compare_queries(run, "DuckDB", database, pipeline, rows, kind, target)


def _choose_sql_sizes(run):
    return run.choose_size(256, 16), run.choose_size(200_000, 2_000)


def _compare_queries(run, engine, database, pipeline, rows, kind, target):
    expression = tree2code.emit(tree2code.from_sklearn(pipeline), "sql", dialect=engine.lower())
    our_query = f"SELECT\n{expression}\nAS output_label FROM scored"
    their_query = _export_with_orbital(run, kind, engine.lower())

    def fetch_labels(query):
        return [row[0] for row in database.execute(query).fetchall()]

    def time_query(query):
        # This needs every label, and keeps Python's fetching of rows outside the timing.
        # An aggregate needs a subquery, in which orbital's expression overflows SQLite's parser.
        return run.time_best(lambda: fetch_labels(f"{query} ORDER BY output_label LIMIT 1")).seconds

    validate_predictions(
        pipeline.predict(rows), fetch_labels(our_query), orbital=fetch_labels(their_query)
    )
    size = f"{describe_leaves(pipeline)}, {len(rows):,} rows"
    work = f"Default SQL on {engine}, {KIND_NAMES[kind]}, {size}"
    return format_comparison(
        work, "orbital", time_query(their_query), time_query(our_query), target
    )


def _export_with_orbital(run, kind, dialect):
    """orbital needs scikit-learn 1.9, so TREE2CODE_ORBITAL_PYTHON names another interpreter."""
    command = [os.environ["TREE2CODE_ORBITAL_PYTHON"], "-m", "tests.benchmarks.orbital_script"]
    arguments = [kind, dialect, *_choose_sql_sizes(run), run.seed, *["quick"] * run.quick]
    return subprocess.check_output([*command, *map(str, arguments)], cwd=ROOT, text=True)
