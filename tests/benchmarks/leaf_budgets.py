"""Held-out accuracy under a leaf budget beside scikit-learn, as in docs/learning.md.

    python -m tests.benchmarks.leaf_budgets [TABLE]...

Each table is cut to its first 5,000 rows, and row i is in fold i % 5.
"""

import logging
import sys

import numpy as np
import pandas as pd

import tree2code
from tests.benchmarks.accuracy import print_row
from tests.benchmarks.comparison import build_one_hot_pipeline
from tests.support import UCI, get_uci_path

BUDGETS, FOLD_COUNT, MAX_ROWS = (8, 16, 32), 5, 5000


def score_learners(training, held_out, budget):
    scores = [
        tree2code.train(training, max_leaves=budget, **options).evaluate(held_out).accuracy
        for options in ({}, {"search": "greedy"})
    ]
    features = training.iloc[:, :-1]
    peer = build_one_hot_pipeline(features, max_leaf_nodes=budget).fit(
        features, training.iloc[:, -1]
    )
    return [*scores, peer.score(held_out.iloc[:, :-1], held_out.iloc[:, -1])]


def run_benchmark(names):
    logging.getLogger("tree2code").setLevel(logging.ERROR)
    tables = [pd.read_csv(get_uci_path(name), nrows=MAX_ROWS) for name in names]
    splits = [
        (table[table.index % FOLD_COUNT != fold], table[fold::FOLD_COUNT])
        for table in tables
        for fold in range(FOLD_COUNT)
    ]
    print_row("Leaves", "Lookahead", "`--search greedy`", "scikit-learn")
    print_row(*["---:"] * 4)
    for budget in BUDGETS:
        means = np.mean([score_learners(*split, budget) for split in splits], axis=0)
        print_row(str(budget), *(f"{mean:.2%}" for mean in means))


if __name__ == "__main__":
    run_benchmark(sys.argv[1:] or [name for name in UCI if name != "contact-lenses"])
