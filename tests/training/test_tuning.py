from dataclasses import replace

import numpy as np
import pytest

from tests.training.datasets import build_dataset, generate_noisy_dataset, generate_random_dataset
from tests.training.reference_learner import describe_tree
from tree2code.options.training import TrainingOptions
from tree2code.training.encoded_dataset import EncodedDataset
from tree2code.training.evaluation import select_rows
from tree2code.training.fold_scoring import build_folds, score_prunings
from tree2code.training.folds import assign_folds
from tree2code.training.trainer import train_tree
from tree2code.tree import route_rows
from tree2code.tree.serialization import serialize_tree

TUNE = TrainingOptions(tune=True)


def find_errors(tree, data):
    return tree.label[route_rows(tree, data.columns, data.row_count)] != data.labels


@pytest.mark.parametrize("weight", [None, 1 / 2000, 50_000])
@pytest.mark.parametrize("options", [TUNE, TrainingOptions(splits="binary", prune="cost")])
def test_true_rules_are_recovered_at_any_weight_scale(options, weight):
    data = generate_noisy_dataset(2000)
    tree = train_tree(replace(data, weights=weight and np.full(2000, float(weight))), options)
    assert tree.leaf_count <= 6
    assert find_errors(tree, generate_noisy_dataset(5000, seed=1, noise=0)).mean() < 0.01


def test_pure_noise_gives_a_small_tree():
    assert train_tree(generate_noisy_dataset(2000, noise=1), TUNE).leaf_count <= 10


def test_a_rare_but_exact_rule_is_kept():
    x = np.arange(1000)
    data = build_dataset((x // 10 % 20 == 7), x=x)
    assert not find_errors(train_tree(data, TUNE), data).any()


@pytest.mark.parametrize(
    ("search", "seed_count"),
    [("greedy", 6), (None, 1), pytest.param(None, 6, marks=pytest.mark.long)],
)
@pytest.mark.parametrize("weighting", [None, "fractional"])
def test_the_chosen_options_reproduce_the_tree_in_any_row_order(weighting, search, seed_count):
    options = replace(TUNE, search=search)
    for seed in range(seed_count):
        data = generate_random_dataset(seed, weighting, max_rows=120)
        tuned = train_tree(data, options)
        assert tuned.options["tune"]
        chosen = TrainingOptions.from_values(tuned.options | {"tune": False})
        assert describe_tree(train_tree(data, chosen)) == describe_tree(tuned)
        shuffled = select_rows(data, np.random.default_rng(seed).permutation(data.row_count))
        assert serialize_tree(train_tree(shuffled, options)) == serialize_tree(tuned)


@pytest.mark.parametrize(
    "fixed",
    [
        {"criterion": "gini", "min_leaf": 7},
        {"max_depth": 1, "balanced": True},
        {"max_leaves": 3, "prune": "cost"},
        {"prune": "error", "prune_strength": 0.123},
    ],
)
def test_explicit_options_are_kept(fixed):
    tree = train_tree(generate_noisy_dataset(300), TrainingOptions(tune=True, **fixed))
    assert tree.options.items() >= fixed.items()
    assert tree.depth <= fixed.get("max_depth", 99)
    assert tree.leaf_count <= fixed.get("max_leaves", 99)


@pytest.mark.parametrize("max_leaves", [None, 6])
def test_pruning_scores_match_separately_trained_trees(max_leaves):
    strengths = {"error": [0.0, 1.5], "cost": [0.0, 0.03]}
    prunings = [(method, value) for method, values in strengths.items() for value in values]
    for seed in range(10):
        data, options = (
            generate_random_dataset(seed, "integer", 120),
            TrainingOptions(max_leaves=max_leaves, search="greedy"),
        )
        encoded = EncodedDataset(data)
        folds = build_folds(encoded, assign_folds(data, 2)[0], 2)
        errors, leaves = score_prunings(encoded, folds, options, strengths)
        for index, fold in enumerate(folds):
            held_out = select_rows(data, fold.held_out_rows)
            for column, (method, strength) in enumerate(prunings):
                pruned = replace(options, prune=method, prune_strength=strength)
                tree = train_tree(select_rows(data, fold.training_rows), pruned)
                assert leaves[index, column] == tree.leaf_count
                assert errors[index, column] == held_out.weights[find_errors(tree, held_out)].sum()


def test_folds_are_stratified_and_repeats_differ():
    data = generate_noisy_dataset(503)
    first, second = assign_folds(data, 5, 2)
    for label in (0, 1):
        assert np.ptp(np.bincount(first[data.labels == label])) <= 1
    assert 0.1 < np.mean(first == second) < 0.3


def test_weighted_rows_with_equal_features_share_a_fold():
    x = np.arange(40) // 2
    [folds] = assign_folds(build_dataset(np.arange(40) % 2, np.arange(40) + 1, x=x), 5)
    assert folds[::2].tolist() == folds[1::2].tolist()
    assert np.bincount(folds).tolist() == [8] * 5
