"""Training, tuning, predicting and the whole command, each beside its peers.

In a training row each side starts from its own encoding of the table, which is not timed. The
last row repeats the first peer's time, and ours starts from a data frame of strings and numbers.
"""

import os
import sys
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
lazy import lightgbm

import tree2code
from tests.benchmarks import workloads
from tests.benchmarks.comparison import (
    build_one_hot_pipeline,
    describe_leaves,
    fit_pipeline,
    format_comparison,
    validate_predictions,
)
from tests.benchmarks.measurement import TREE2CODE, count_cores
from tests.support import SHARED_DATA, WEATHER
from tree2code.data.training_data import read_training_data
from tree2code.options.data import ColumnOptions, ReadOptions
from tree2code.options.training import TrainingOptions
from tree2code.training.trainer import train_tree

ADULT = SHARED_DATA / "uci" / "adult.csv.gz"
PEER_SCRIPT = Path(__file__).with_name("peer_script.py")
YDF_SCRIPT = Path(__file__).with_name("ydf_script.py")


def measure_categories(run):
    table = workloads.generate_table("categorical", run.choose_size(1_000_000, 2_000), run.seed)
    peers = {"scikit-learn": (_time_sklearn(run, table), 10), "YDF": (_time_ydf(run, table), 10)}
    yield from _measure_training(run, table, "categories, full tree", peers)


def measure_best_first(run):
    leaves = run.choose_size(1024, 32)
    for kind, target in (("categorical", 4), ("numeric", 2)):
        table = workloads.generate_table(kind, run.choose_size(1_000_000, 2_000), run.seed)
        # With three classes LightGBM would grow three trees, so both sides learn one of them.
        table["label"] = pd.Categorical(np.where(table["label"] == "accept", "accept", "other"))
        train = partial(tree2code.train, table, max_leaves=leaves, search="greedy")
        work = f"Train, {len(table):,} x 20 {kind}, {leaves:,} leaves, greedy, from a data frame"
        peer_seconds, seconds = _time_lightgbm(run, table, leaves), run.time_best(train).seconds
        yield format_comparison(work, "LightGBM, one tree", peer_seconds, seconds, target)


def measure_numbers(run):
    table = workloads.generate_table("numeric", run.choose_size(1_000_000, 2_000), run.seed)
    peers = {
        "YDF": (_time_ydf(run, table, 16), 4),
        "scikit-learn": (_time_sklearn(run, table, 16), None),
    }
    yield from _measure_training(run, table, "numbers, depth 16", peers, max_depth=16)


def _measure_training(run, table, description, peers, **options):
    work = f"Train, {len(table):,} x {workloads.FEATURES} {description}"
    dataset = read_training_data(table, ReadOptions(), ColumnOptions()).dataset
    # A copy for each run, so that none benefits from what an earlier one cached.
    encoded = run.time_best(
        lambda data: train_tree(data, TrainingOptions(**options)), lambda: [replace(dataset)]
    )
    for peer, (seconds, target) in peers.items():
        yield format_comparison(work, peer, seconds, encoded.seconds, target)
    frame = workloads.convert_categories(table)
    from_frame = run.time_best(lambda: tree2code.train(frame, **options))
    peer, (seconds, _) = next(iter(peers.items()))
    yield format_comparison("The same, ours from a data frame", peer, seconds, from_frame.seconds)


def _build_matrix(table):
    """Use category codes: a tree learns faster from these than from one-hot columns."""
    columns = [c.cat.codes if c.dtype == "category" else c for _, c in table.items()]
    return np.array(columns[:-1], np.float32).T, columns[-1].to_numpy()


def _time_sklearn(run, table, depth=None):
    features, labels = _build_matrix(table)
    learner = DecisionTreeClassifier(criterion="entropy", max_depth=depth, random_state=0)
    return run.time_best(lambda: learner.fit(features, labels)).seconds


def _time_ydf(run, table, depth=None):
    """YDF has no build for Python 3.15, so TREE2CODE_YDF_PYTHON names another interpreter."""
    table.to_parquet(run.directory / "table.parquet")
    arguments = ["table.parquet", count_cores(), *([] if depth is None else [depth])]
    return float(run.run_command(os.environ["TREE2CODE_YDF_PYTHON"], YDF_SCRIPT, *arguments))


def _time_lightgbm(run, table, leaves):
    """Return the seconds from the data frame to the tree, with the fastest settings."""
    features, labels = table.iloc[:, :-1], table["label"].cat.codes
    options = {"objective": "binary", "num_leaves": leaves, "verbose": -1}
    options |= {"min_data_in_leaf": 1, "min_data_per_group": 1}

    def time_training(layout, thread_count):
        chosen = options | {layout: True, "num_threads": thread_count}
        return run.time_best(
            lambda: lightgbm.train(chosen, lightgbm.Dataset(features, labels), 1), max_runs=3
        ).seconds

    # By default LightGBM would try both layouts in the timed call. More threads can be slower.
    settings = product(("force_col_wise", "force_row_wise"), {1, count_cores()})
    return min(time_training(*setting) for setting in settings)


def measure_small_command(run):
    yield from _measure_command(run, "14 rows", WEATHER, 2)


def measure_large_command(run):
    table = workloads.generate_table("mixed", run.choose_size(1_000_000, 2_000), run.seed)
    path = workloads.write_csv(table, run.directory / "table.csv")
    yield from _measure_command(run, f"{len(table):,} x 20 mixed CSV, depth 12", path, 5, depth=12)


def measure_adult_command(run):
    path = ADULT
    if run.quick:
        path = run.directory / ADULT.name
        _read_adult(run).to_csv(path, index=False)
    yield from _measure_command(run, "adult, full tree", path, 1)


def _measure_command(run, description, path, target, depth=None):
    limit = [] if depth is None else [depth]
    run.run_command(sys.executable, PEER_SCRIPT, WEATHER)  # warms the bytecode and file caches
    peer_timing = run.time_best(lambda: run.run_command(sys.executable, PEER_SCRIPT, path, *limit))
    arguments = ["train", path, "-o", "ours.py", "-o", "ours.c", "-o", "ours.sql"]
    arguments += ["--max-depth", depth] if limit else []
    own_timing = run.time_best(lambda: run.run_command(*TREE2CODE, *arguments))
    work = f"Whole command, {description}: three verified files"
    peer = "pandas, scikit-learn and m2cgen: two unverified"
    yield format_comparison(work, peer, peer_timing.seconds, own_timing.seconds, target)
    own_timing = run.time_best(lambda: run.run_command(*TREE2CODE, *arguments, "--no-verify"))
    yield format_comparison(
        "The same with `--no-verify`", "The same", peer_timing.seconds, own_timing.seconds, None
    )


def _read_adult(run):
    return pd.read_csv(ADULT, nrows=run.choose_size(None, 600))


def measure_tuning(run):
    table = _read_adult(run)
    features, labels = table.iloc[:, :-1], table.iloc[:, -1].to_numpy()
    encoder, classifier = build_one_hot_pipeline(features)
    grid = {"ccp_alpha": np.geomspace(1e-5, 1e-2, 10)}
    search = make_pipeline(encoder, GridSearchCV(classifier, grid, cv=5, n_jobs=count_cores()))
    search.fit(features[:200], labels[:200])  # starts the worker processes before the timing
    peer_timing = run.time_best(lambda: search.fit(features, labels))
    own_timing = run.time_best(lambda: tree2code.train(table, tune=True))
    peer = "GridSearchCV, five folds, ten pruning strengths, every core"
    yield format_comparison("Tune on adult", peer, peer_timing.seconds, own_timing.seconds, 1)


def measure_prediction(run):
    pipeline, rows = fit_pipeline(
        run, "mixed", run.choose_size(1024, 32), run.choose_size(1_000_000, 2_000)
    )
    model = tree2code.from_sklearn(pipeline)
    peer_timing = run.time_best(lambda: pipeline.predict(rows))
    own_timing = run.time_best(lambda: model.predict(rows))
    validate_predictions(peer_timing.result, own_timing.result)
    work = (
        f"`model.predict`, {len(rows):,} mixed rows from a data frame, {describe_leaves(pipeline)}"
    )
    yield format_comparison(
        work, "scikit-learn pipeline", peer_timing.seconds, own_timing.seconds, 2
    )
