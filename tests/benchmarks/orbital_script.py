"""Print orbital's query for a benchmark's tree. It runs in orbital's own environment.

Usage: python -m tests.benchmarks.orbital_script KIND DIALECT LEAVES ROWS SEED [quick]

The tree is fitted again here, because a pickle does not carry over between scikit-learn releases.
"""

import sys

import orbital
import orbital.types
import sqlglot
from sklearn.pipeline import make_pipeline

from tests.benchmarks import workloads
from tests.benchmarks.comparison import fit_pipeline
from tests.benchmarks.measurement import Run


def export_query(pipeline, rows, dialect):
    texts = workloads.list_text_columns(rows)
    types = {
        name: (
            orbital.types.StringColumnType if name in texts else orbital.types.DoubleColumnType
        )()
        for name in rows
    }
    parsed = orbital.parse_pipeline(pipeline if texts else make_pipeline(pipeline[-1]), types)
    query = sqlglot.parse_one(orbital.export_sql("scored", parsed, dialect=dialect), dialect)
    # It also selects each class's probability, which is work that our side is not asked to do.
    label = [column for column in query.selects if column.alias == "output_label"]
    return query.select(*label, append=False).sql(dialect)


if __name__ == "__main__":
    kind, dialect, leaf_count, row_count, seed, *quick = sys.argv[1:]
    run = Run(int(seed), bool(quick), None)
    print(export_query(*fit_pipeline(run, kind, int(leaf_count), int(row_count)), dialect))
