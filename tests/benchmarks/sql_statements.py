"""SQL with rule ids and probabilities: a statement, beside a select list that repeats the tree."""

import sqlite3
from contextlib import closing

import duckdb

import tree2code
from tests.benchmarks import workloads
from tests.benchmarks.comparison import HEADING, format_comparison
from tests.benchmarks.measurement import run_benchmarks


def measure_statements(run):
    for kind in ("mixed", "numeric"):
        table = workloads.generate_table(kind, run.choose_size(200_000, 2_000), run.seed)
        table = workloads.convert_categories(table)
        model = tree2code.train(
            table[:50_000], max_leaves=run.choose_size(256, 16), search="greedy"
        )
        with closing(sqlite3.connect(":memory:")) as database:
            table.to_sql("scored", database, index=False)
            yield _compare_forms(run, database, "sqlite", model, kind)
        with duckdb.connect() as database:
            database.from_df(table).create("scored")
            yield _compare_forms(run, database, "duckdb", model, kind)


def _compare_forms(run, database, dialect, model, kind):
    options = {"dialect": dialect, "rule_id": True, "probabilities": True}
    select_list = f"SELECT {tree2code.emit(model, 'sql', **options)} AS prediction FROM scored"
    statement = tree2code.emit(model, "sql", table="scored", **options)
    names = [field[0] for field in database.execute(f"{select_list} LIMIT 0").description]
    aggregates = ", ".join(f"max({name})" for name in names)

    def time_query(query):
        sql = f"SELECT {aggregates} FROM ({query}) AS results"
        return run.time_best(lambda: database.execute(sql).fetchall()).seconds

    work = f"Ids and probabilities in {dialect}, {kind}, {model.n_leaves} leaves"
    return format_comparison(
        work, "the select list", time_query(select_list), time_query(statement)
    )


if __name__ == "__main__":
    groups = {"statements": measure_statements}
    run_benchmarks(__doc__, {HEADING: groups}, ("tree2code", "duckdb"))
