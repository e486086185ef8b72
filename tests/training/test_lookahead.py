"""The lookahead search: its loss, its limits, its determinism and its use of Numba."""

import dataclasses
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import tree2code
from tests.support import ROOT, WEATHER
from tests.training.datasets import build_dataset, generate_noisy_dataset, generate_random_dataset
from tests.training.exhaustive_search import compute_tree_loss, find_optimal_loss
from tests.training.test_trainer import count_errors, train_and_reload
from tree2code import concurrency, progress
from tree2code.options.training import TrainingOptions
from tree2code.training.evaluation import select_rows
from tree2code.training.lookahead import binning, compilation, kernels
from tree2code.training.trainer import train_tree
from tree2code.tree import LEAF, route_rows
from tree2code.tree.serialization import serialize_tree


def serialize_model(data, **options):
    return serialize_tree(train_tree(data, TrainingOptions(**options)))


@pytest.mark.parametrize("weighting", [None, pytest.param("fractional", marks=pytest.mark.long)])
def test_loss_is_never_worse_than_greedy(weighting):
    better_count = 0
    for seed in range(60):
        data, budget = generate_random_dataset(seed, weighting), 2 + seed % 7
        loss = compute_tree_loss(train_and_reload(data, max_leaves=budget))
        greedy_losses = [
            compute_tree_loss(train_and_reload(data, max_leaves=budget, search="greedy", **options))
            for options in ({}, {"splits": "binary"}, {"splits": "binary", "criterion": "gini"})
        ]
        assert loss <= min(greedy_losses) + 1e-6, seed
        better_count += loss < min(greedy_losses) - 1e-6
    assert better_count >= 15


def test_loss_is_usually_the_exhaustive_optimum():
    optimal_count = 0
    for seed in range(40):
        random = np.random.default_rng(seed)
        columns = {f"x{index}": random.integers(0, 4, 24) for index in range(3)}
        data = build_dataset(random.integers(0, 2, 24), **columns)
        loss, optimum = (
            compute_tree_loss(train_and_reload(data, max_leaves=5)),
            find_optimal_loss(data, 5),
        )
        assert loss >= optimum - 1e-9
        optimal_count += loss < optimum + 1e-9
    assert optimal_count >= 36


@pytest.mark.parametrize("max_rows", [60, 400])
def test_limits_hold_and_counts_come_from_real_rows(max_rows):
    for seed in range(24):
        data = generate_random_dataset(seed, "integer" if seed % 2 else None, max_rows)
        limits = {"max_leaves": 1 + seed % 12, "min_leaf": 1 + seed % 5, "max_depth": seed % 6}
        tree = train_and_reload(data, balanced=seed % 3 == 0, **limits)
        is_leaf = tree.feature == LEAF
        assert tree.options["search"] == "lookahead"
        assert tree.leaf_count <= limits["max_leaves"]
        assert tree.depth <= limits["max_depth"]
        assert tree.node_count == 2 * tree.leaf_count - 1
        assert tree.node_count == 1 or tree.counts.totals.min() >= limits["min_leaf"]
        counts = np.zeros((tree.node_count, len(tree.classes)))
        keys = route_rows(tree, data.columns, data.row_count), data.labels
        np.add.at(counts, keys, 1 if data.weights is None else data.weights)
        expected = tree.counts.to_dense(np.flatnonzero(is_leaf), len(tree.classes))
        assert counts[is_leaf].tolist() == expected.tolist()


@pytest.mark.parametrize("max_sample_rows", [50, 20_000])
def test_model_is_independent_of_row_order_and_repetition(monkeypatch, max_sample_rows):
    monkeypatch.setattr(binning, "MAX_SAMPLE_CELLS", 0)
    monkeypatch.setattr(binning, "MIN_SAMPLE_ROWS", max_sample_rows)
    for seed in range(10):
        data = generate_random_dataset(seed, "integer", max_rows=400)
        options = {"max_leaves": 7, "balanced": seed % 2 == 0}
        rows = np.arange(data.row_count).repeat(data.weights.astype(int))
        copies = select_rows(data, np.random.default_rng(seed).permutation(rows))
        copies = dataclasses.replace(copies, weights=None)
        assert serialize_model(data, **options) == serialize_model(copies, **options)


def test_model_is_independent_of_thread_count(monkeypatch):
    monkeypatch.setattr(concurrency, "MIN_PARALLEL_CELLS", 0)
    data, models = generate_noisy_dataset(500), set()
    for thread_count in (1, 4):
        monkeypatch.setattr(concurrency, "get_thread_count", lambda n=thread_count: n)
        models.add(serialize_model(data, max_leaves=12))
    assert len(models) == 1


@pytest.mark.parametrize("row_count", [3000, 60_000])
def test_xor_beside_a_weak_feature_is_recovered_with_exact_thresholds(row_count):
    random = np.random.default_rng(0)
    x, y = random.random((2, row_count)).round(3)
    labels = (x > 0.4565) ^ (y > 0.5235)
    data = build_dataset(labels, weak=labels + random.normal(size=row_count) * 2, x=x, y=y)
    tree = train_and_reload(data, max_leaves=4)
    assert count_errors(tree, data) == 0
    assert np.allclose(tree.feature_thresholds[1], 0.4565, atol=0.002)
    assert count_errors(train_and_reload(data, max_leaves=4, search="greedy"), data) > row_count / 5


def test_distillation_generalizes_better_than_greedy_growth():
    data, held_out = generate_noisy_dataset(500, noise=0.4), generate_noisy_dataset(5000, 1, 0)
    greedy = train_and_reload(data, max_leaves=32, splits="binary", search="greedy")
    assert count_errors(train_and_reload(data, max_leaves=32), held_out) < count_errors(
        greedy, held_out
    )


def test_more_categories_than_bins_are_partitioned_exactly():
    codes = np.arange(3000) % 500
    data = build_dataset(codes * 7919 % 11 % 3, code=codes.astype(str), x=codes % 7)
    assert count_errors(train_and_reload(data, max_leaves=3), data) == 0


def test_missing_values_alone_form_the_right_branch():
    x = np.arange(300.0)
    data = build_dataset(x % 3 == 0, x=np.where(x % 3 == 0, np.nan, x))
    tree = train_and_reload(data, max_leaves=2)
    assert (tree.threshold[0], tree.missing_branch[0], count_errors(tree, data)) == (np.inf, 1, 0)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, None),
        ({"max_leaves": 4}, "lookahead"),
        ({"max_leaves": 4, "splits": "binary"}, "lookahead"),
        ({"max_leaves": 4, "splits": "multiway"}, "greedy"),
        ({"max_leaves": 4, "criterion": "entropy"}, "greedy"),
        ({"max_leaves": 257}, "greedy"),
        ({"max_leaves": 257, "search": "lookahead"}, "lookahead"),
    ],
)
def test_default_search_depends_on_the_options(options, expected):
    assert tree2code.train(WEATHER, **options).tree.options.get("search") == expected


def test_plain_training_does_not_import_numba(tmp_path):
    script = (
        "import sys; from tree2code.cli import run_cli;"
        "assert run_cli(sys.argv[1:]) == 0; assert 'numba' not in sys.modules"
    )
    arguments = ["train", WEATHER, "--cv", "2", "-o", tmp_path / "play.py"]
    subprocess.run([sys.executable, "-c", script, *arguments], cwd=ROOT, check=True)


def test_compilation_reports_progress_and_needs_no_cache_directory():
    namespace, stages = {}, []
    exec("def add_one(value): return value + 1", namespace)  # no file, so it cannot be cached
    with progress.listener.set(lambda stage, fraction: stages.append(stage)):
        assert compilation.compile_kernel(namespace["add_one"])(1) == 2
    assert "Compiling" in stages[0]


@pytest.mark.long
def test_search_runs_where_no_cache_directory_can_be_created(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "tree2code", tmp_path / "tree2code", ignore=ignored)
    blocker = tmp_path / "tree2code" / "training" / "lookahead" / "__pycache__"
    blocker.touch()  # a file, because permissions do not stop root
    environment = os.environ | {"HOME": str(blocker), "XDG_CACHE_HOME": str(blocker)}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-m", "tree2code", "train", WEATHER, "--max-leaves", "3"]
    assert b"3 leaves" in subprocess.check_output(command, cwd=tmp_path, env=environment)


def test_each_kernel_is_compiled_for_one_signature():
    """Another signature would lengthen the first run by seconds."""
    train_and_reload(generate_noisy_dataset(500), max_leaves=8, min_leaf=2, balanced=True)
    signatures = {
        n: len(f.signatures) for n, f in vars(kernels).items() if hasattr(f, "signatures")
    }
    assert set(signatures.values()) == {1}, signatures
