"""Class weights steer the tree and its labels, and leave the counts true."""

import numpy as np
import pytest

import tree2code
from tests.support import WEATHER
from tests.training.datasets import build_dataset, generate_random_dataset, generate_rare_dataset
from tests.training.test_trainer import train_and_reload
from tree2code.errors import InputError
from tree2code.training.evaluation import evaluate_predictions
from tree2code.training.trainer import recount_tree
from tree2code.tree import LEAF, route_rows
from tree2code.tree.serialization import serialize_tree

LEARNERS = ({"max_leaves": 8}, {"max_leaves": 8, "search": "greedy"}, {"max_depth": 3})


def evaluate_tree(tree, data):
    predicted = tree.predictions[route_rows(tree, data.columns, data.row_count)]
    return evaluate_predictions(data.labels, predicted, data.classes, None)


def compute_f1(scores):
    return 2 * scores.confusion[1, 1] / (scores.confusion[1].sum() + scores.confusion[:, 1].sum())


@pytest.mark.parametrize("learner", LEARNERS)
def test_each_node_has_true_counts_and_the_cheapest_label(learner):
    for seed in range(20):
        data = generate_random_dataset(seed, "fractional" if seed % 2 else None, max_rows=150)
        costs = np.random.default_rng(seed).choice([0.5, 1, 3, 20], len(data.classes))
        tree = train_and_reload(data, cost=dict(zip(data.classes, costs, strict=True)), **learner)
        counts = np.zeros((tree.node_count, len(tree.classes)))
        for row, leaf in enumerate(route_rows(tree, data.columns, data.row_count)):
            counts[tree.get_path(leaf), data.labels[row]] += (
                1 if seed % 2 == 0 else data.weights[row]
            )
        nodes = np.arange(tree.node_count)
        assert np.allclose(tree.counts.to_dense(nodes, len(tree.classes)), counts)
        assert np.allclose((counts * costs)[nodes, tree.label], (counts * costs).max(axis=1))


@pytest.mark.parametrize(
    "learner", [*LEARNERS[:2], pytest.param({"tune": True}, marks=pytest.mark.long)]
)
def test_rare_class_options_improve_their_metric_on_new_rows(learner):
    data, held_out = generate_rare_dataset(3000), generate_rare_dataset(30_000, seed=1)
    detector = evaluate_tree(train_and_reload(data, positive="yes", **learner), held_out)
    assert compute_f1(detector) > 0.25  # the true rule reaches 0.33
    tree = train_and_reload(data, metric="balanced-accuracy", **learner)
    assert np.mean(evaluate_tree(tree, held_out).recall) > 0.69  # the true rule reaches 0.76
    assert tree.counts.weights[:2].tolist() == np.bincount(data.labels).tolist()


def test_f1_labeling_is_optimal_for_the_leaves():
    for seed in range(20):
        random = np.random.default_rng(seed)
        data = build_dataset(random.integers(0, 3, 80), c=random.choice(list("pqrstu"), 80))
        tree = train_and_reload(data, positive=1)
        is_leaf = tree.feature == LEAF
        hits, sizes = tree.counts.get_class_weights(1)[is_leaf], tree.counts.totals[is_leaf]
        subsets = np.arange(2 ** len(hits))[:, None] >> np.arange(len(hits)) & 1
        best = (2 * subsets @ hits / (subsets @ sizes + hits.sum())).max()
        assert compute_f1(evaluate_tree(tree, data)) == pytest.approx(best)


def test_f1_defaults_to_the_rarer_of_two_classes():
    data = generate_rare_dataset(1000)
    trees = [
        train_and_reload(data, max_depth=2, **o) for o in ({"metric": "f1"}, {"positive": "YES"})
    ]
    assert trees[0].label.tolist() == trees[1].label.tolist()
    assert 1 in trees[0].label


def test_recounting_the_training_rows_changes_nothing():
    data = generate_rare_dataset(1000)
    tree = train_and_reload(data, max_depth=3, cost="yes=9")
    nodes = route_rows(tree, data.columns, data.row_count)
    keys, counts = np.unique(nodes * 2 + data.labels, return_counts=True)
    recounted = recount_tree(tree, keys // 2, keys % 2, counts.astype(float))
    assert serialize_tree(recounted) == serialize_tree(tree)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positive": "maybe"}, "positive names the label 'maybe', but the labels are 'no', 'yes'"),
        ({"cost": {"maybe": 2}}, "cost names the label 'maybe'"),
        ({"target": "outlook", "metric": "f1"}, "needs positive when there are more than two"),
    ],
)
def test_unknown_or_missing_label_is_rejected(options, message):
    with pytest.raises(InputError, match=message):
        tree2code.train(WEATHER, **options)
