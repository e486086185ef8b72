"""Greedy training on edge cases and extreme shapes."""

import math
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from tests.support import ROOT
from tests.training.datasets import build_dataset, generate_noisy_dataset
from tree2code import progress
from tree2code.errors import InputError
from tree2code.options.training import TrainingOptions
from tree2code.training import trainer
from tree2code.training.trainer import train_tree
from tree2code.tree import NO_BRANCH, route_rows
from tree2code.tree.serialization import deserialize_tree, serialize_tree

NAN, INF, MAX_DOUBLE = math.nan, math.inf, sys.float_info.max
OPTION_SETS = (
    {},
    {"splits": "binary", "criterion": "gain-ratio"},
    {"max_leaves": 3},
    {"prune": "cost"},
    {"tune": True, "balanced": True},
)


def train_and_reload(data, **options):
    return deserialize_tree(serialize_tree(train_tree(data, TrainingOptions(**options))))


def count_errors(tree, data):
    return int(np.sum(tree.label[route_rows(tree, data.columns, data.row_count)] != data.labels))


@pytest.mark.parametrize(
    "values",
    [
        [1700000001, 1700000003],
        [1234567.1, 1234567.3],
        [1, math.nextafter(1, 2)],
        [-5e-324, 0.0, 5e-324],
        [-MAX_DOUBLE, MAX_DOUBLE],
        [-INF, -1e308, 0, MAX_DOUBLE, INF, NAN],
        [-INF, INF],
        [1 + step * 2**-52 for step in (5, 2, 7, 0, 3, 6, 1, 4)],
    ],
)
def test_distinct_numbers_are_separated(values):
    data = build_dataset(range(len(values)), x=values)
    assert count_errors(train_and_reload(data), data) == 0


@pytest.mark.parametrize("values", [[0.0, -0.0], [-INF, -MAX_DOUBLE], [NAN, -NAN]])
def test_values_without_a_finite_threshold_between_them_are_equal(values):
    assert train_and_reload(build_dataset("ab", x=values)).node_count == 1


@pytest.mark.parametrize("options", OPTION_SETS)
@pytest.mark.parametrize(
    "data",
    [
        build_dataset("aaa", x=[1, 2, 3]),
        build_dataset("a", x=[1], c=["p"]),
        build_dataset("ab", x=[1, 1], c=["p", "p"]),
        build_dataset("ab", x=[NAN, NAN], c=["", ""]),
        build_dataset("ba"),
    ],
)
def test_unsplittable_data_gives_one_leaf_with_the_first_label(data, options):
    tree = train_and_reload(data, **options)
    assert (tree.node_count, tree.label[0]) == (1, 0)


def test_xor_is_learned_beside_a_constant_column():
    data = build_dataset("abba", constant=[7] * 4, x=[0, 0, 1, 1], c=list("pqpq"))
    tree = train_and_reload(data)
    assert (count_errors(tree, data), tree.used_features) == (0, [1, 2])


def test_first_duplicate_column_and_lowest_threshold_win():
    tree = train_and_reload(build_dataset("abba", x=[1, 2, 3, 4], duplicate=[1, 2, 3, 4]))
    assert (tree.feature[0], tree.threshold[0]) == (0, 1)


@pytest.mark.parametrize(
    ("labels", "values", "threshold", "missing_branch", "has_missing"),
    [
        ("aba", [1, 2, NAN], 1, 0, True),
        ("abb", [1, 2, NAN], 1, 1, True),
        ("abc", [1, 2, NAN], 1, 0, True),
        ("aab", [1, 2, NAN], INF, 1, True),
        ("abb", [1, 2, 3], 1, 1, False),
        ("ab", [1, 2], 1, 0, False),
    ],
)
def test_missing_number_is_routed(labels, values, threshold, missing_branch, has_missing):
    tree = train_and_reload(build_dataset(labels, x=values))
    assert (tree.threshold[0], tree.missing_branch[0], tree.has_missing[0]) == (
        threshold,
        missing_branch,
        has_missing,
    )


def test_a_missing_category_gets_the_last_branch():
    tree = train_and_reload(build_dataset("abc", plan=["gold", "", "basic"]))
    assert (tree.category_codes.to_tuples(), tree.missing_branch[0]) == ([(), (0,), (1,), ()], 2)
    assert (
        train_and_reload(build_dataset("ab", plan=["gold", "basic"])).missing_branch[0] == NO_BRANCH
    )


def test_min_leaf_can_force_a_threshold_within_one_class():
    assert train_and_reload(build_dataset("abbbbbbb", x=range(8)), min_leaf=3).threshold[0] == 2


def test_small_weights_do_not_stop_growth_and_their_sums_stay_short():
    tree = train_and_reload(build_dataset("aab", [0.1, 0.2, 0.3], x=[1, 2, 3]))
    assert (tree.counts.weights.tolist(), tree.label.tolist()) == ([0.3] * 4, [0, 0, 1])


def test_balanced_keeps_the_true_counts():
    tree = train_and_reload(build_dataset("aaaaaaab", x=[1] * 8), balanced=True)
    assert (tree.counts.weights.tolist(), tree.label[0]) == ([7, 1], 0)


@pytest.mark.parametrize("weights", [[1e-200, 1e200], [1e18, 3e18], [1e-30, 2e-30]])
@pytest.mark.parametrize("options", OPTION_SETS)
def test_weights_of_any_size_give_a_tree_that_loads(weights, options):
    data = build_dataset("abab", weights * 2, x=[1, 2, 3, 4])
    assert train_and_reload(data, **options).counts.totals[0] == pytest.approx(
        2 * sum(weights), 1e-9, 0
    )
    assert count_errors(train_and_reload(data), data) == 0


def test_weights_that_overflow_are_rejected():
    with pytest.raises(InputError, match="scale the weight column"):
        train_and_reload(build_dataset("ab", [MAX_DOUBLE, MAX_DOUBLE], x=[1, 2]))


def test_a_tree_too_large_to_load_is_rejected(monkeypatch):
    monkeypatch.setattr(trainer, "MAX_NODES", 4)
    with pytest.raises(InputError, match="max_leaves"):
        train_and_reload(build_dataset("abab", x=range(4)))


@pytest.mark.parametrize(
    ("values", "narrow_types", "has_infinity"),
    [
        ([-32768, 32767], ("float", "int16", "int32"), False),
        ([0, 32768], ("float", "int32", "uint16"), False),
        ([0, 255], ("float", "int16", "int32", "uint8", "uint16"), False),
        ([0, 65536], ("float", "int32"), False),
        ([1700000001, 1700000003], ("int32",), False),
        ([0.1, 0.2], ("float",), False),
        ([1, NAN], ("float",), False),
        ([1, INF], ("float",), True),
        ([1, 1e39], (), False),
    ],
)
def test_narrow_types_preserve_the_predictions(values, narrow_types, has_infinity):
    [feature] = train_and_reload(build_dataset("ab", x=values)).features
    assert (feature.narrow_types, feature.has_infinity) == (narrow_types, has_infinity)


def test_pruned_threshold_does_not_exclude_float():
    data = build_dataset("ab", x=[1700000001, 1700000003])
    assert (
        "float" in train_and_reload(data, prune="cost", prune_strength=1).features[0].narrow_types
    )


def test_depth_can_exceed_the_recursion_limit():
    data = build_dataset(np.arange(1200) % 2, n=range(1200))
    tree = train_and_reload(data)
    assert (tree.depth, count_errors(tree, data)) == (1199, 0)


@pytest.mark.parametrize("splits", ["multiway", "binary"])
def test_many_categories_and_classes_need_no_dense_histogram(splits):
    codes = np.arange(10_000) % 5000
    data = build_dataset(codes % 1000, code=codes.astype(str), x=codes % 7)
    tracemalloc.start()
    tree = train_tree(data, TrainingOptions(splits=splits))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count_errors(tree, data) == 0
    assert peak < 5000 * 1000 * 4


def test_the_last_of_two_thousand_columns_is_found():
    random = np.random.default_rng(0)
    columns = {f"c{i}": random.choice(list("pq") if i % 2 else [0, 1], 200) for i in range(2000)}
    assert train_and_reload(build_dataset(columns["c1999"], **columns)).used_features == [1999]


def test_a_table_of_several_batches_is_reproduced_and_reports_progress():
    data, reports = generate_noisy_dataset(150_000, noise=0.002), []
    with progress.listener.set(lambda stage, fraction: reports.append(fraction)):
        tree = train_tree(data, TrainingOptions())
    assert count_errors(tree, data) == 0
    assert len(reports) == tree.depth
    assert reports == sorted(reports)


def test_model_is_independent_of_hash_seed():
    script = (
        "from tests.training.test_trainer import *;"
        "options = TrainingOptions(tune=True, max_leaves=4);"
        "print(serialize_tree(train_tree(generate_noisy_dataset(200), options)))"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in ("1", "2")
    }
    assert len(outputs) == 1
