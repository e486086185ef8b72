"""The `root` and `monotonic` options."""

from itertools import product

import numpy as np
import pytest

import tree2code
from tests.training.datasets import build_dataset, generate_noisy_dataset
from tests.training.test_trainer import count_errors, train_and_reload
from tree2code.errors import InputError
from tree2code.training.trainer import recount_tree
from tree2code.tree import route_rows

LEARNERS = (
    {},
    {"max_leaves": 12},
    {"max_leaves": 12, "search": "greedy"},
    {"splits": "binary", "min_leaf": 4},
    {"prune": "error", "balanced": True},
    {"max_depth": 4, "positive": 1},
)


def predict_grid(tree):
    """Predict one input from every cell of the grid that the tree's splits define."""
    axes = []
    for index, feature in enumerate(tree.features):
        thresholds = [t for t in tree.feature_thresholds.get(index, []) if np.isfinite(t)]
        axes.append(
            [*thresholds, np.inf, np.nan] if feature.is_number else range(feature.unseen_code + 1)
        )
    columns = [grid.ravel() for grid in np.meshgrid(*axes, indexing="ij")]
    nodes = route_rows(tree, columns, len(columns[0]))
    return tree.predictions[nodes].reshape(list(map(len, axes)))


def is_monotonic(tree, feature, label, direction):
    has_label = np.moveaxis(predict_grid(tree) == label, feature, 0).astype(int)
    ordered = has_label[:-1] if tree.features[feature].is_number else has_label[:2]
    return (np.diff(ordered, axis=0) * direction >= 0).all()


def generate_conflicting_dataset(seed, class_count):
    random = np.random.default_rng(seed)
    x, y = random.integers(0, 12, (2, 200)).astype(float)
    category = random.choice(["p", "q", "r", "s", ""], 200, p=[0.4, 0.3, 0.2, 0.05, 0.05])
    score = x - y + 4 * (category == "q") + random.normal(size=200) * 5
    x[random.random(200) < 0.1 * (seed % 2)] = np.nan
    return build_dataset(score.argsort().argsort() * class_count // 200, x=x, y=y, c=category)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("class_count", [2, 3])
def test_constraints_hold_for_every_input(learner, class_count):
    violation_count, top = 0, class_count - 1
    for seed in range(6):
        data = generate_conflicting_dataset(seed, class_count)
        tree = train_and_reload(data, monotonic=[f"x:+{top}", f"y:-{top}", "x:-0"], **learner)
        recounted = recount_tree(tree, route_rows(tree, data.columns, 200), data.labels[::-1], None)
        for checked, constraint in product(
            (tree, recounted), ((0, top, 1), (1, top, -1), (0, 0, -1))
        ):
            assert is_monotonic(checked, *constraint), seed
        assert tree.leaf_count <= learner.get("max_leaves", 200)
        assert tree.counts.totals.min() >= learner.get("min_leaf", 1)
        assert count_errors(tree, data) < 0.8 * 200 * top / class_count
        violation_count += not is_monotonic(train_and_reload(data, **learner), 0, top, 1)
    assert violation_count


@pytest.mark.parametrize(
    "learner",
    [{"max_leaves": 16}, {"max_depth": 5}, pytest.param({"tune": True}, marks=pytest.mark.long)],
)
def test_true_constraints_cost_little_accuracy(learner):
    def generate_loans(row_count, seed, noise):
        random = np.random.default_rng(seed)
        income, score, debt = random.random((3, row_count))
        labels = (debt < 0.7) & ((income > 0.7) | (income > 0.3) & (score > 0.5))
        return build_dataset(
            labels ^ (random.random(row_count) < noise), income=income, score=score, debt=debt
        )

    for seed in range(1 if "tune" in learner else 4):
        constraints = ["income:+true", "debt:-true"]
        tree = train_and_reload(
            generate_loans(2000, seed, 0.1), root="income", monotonic=constraints, **learner
        )
        assert is_monotonic(tree, 0, 1, 1)
        assert count_errors(tree, generate_loans(5000, 99, 0)) < 0.04 * 5000, seed


def test_boolean_feature_is_ordered():
    table = {"has_job": ["yes", "no"] * 20, "x": [x // 2 for x in range(40)]}
    table["y"] = ["ok" if (x < 20) == (x % 2 == 0) else "bad" for x in range(40)]
    assert not is_monotonic(tree2code.train(table, root="has_job").tree, 0, 1, 1)
    assert is_monotonic(
        tree2code.train(table, root="has_job", monotonic="has_job:+ok").tree, 0, 1, 1
    )


@pytest.mark.parametrize("root", ["c", "e"])
@pytest.mark.parametrize(
    "learner",
    [
        *LEARNERS[:5],
        {"tune": True},
        {"prune": "cost", "prune_strength": 1},
        {"criterion": "gain-ratio"},
    ],
)
def test_root_is_the_first_split_although_it_is_useless(root, learner):
    tree = train_and_reload(generate_noisy_dataset(150), root=root, **learner)
    assert tree.features[tree.feature[0]].name == root
    assert tree.node_count > 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"root": "z"}, "root names 'z', which is not a feature"),
        ({"root": "x", "min_leaf": 3}, "root='x' cannot split the rows"),
        ({"root": "x", "min_leaf": 3, "max_leaves": 4}, "root='x' cannot split the rows"),
        ({"monotonic": "z:+a"}, "monotonic names 'z', which is not a feature"),
        ({"monotonic": "x:+z"}, "monotonic names the label 'z'"),
        ({"monotonic": "c:+a"}, "'c' has unordered categories"),
        ({"monotonic": ["x:+a", "x:+b", "x:-c"]}, "must leave one of the labels unconstrained"),
        ({"monotonic": "x:+a", "unseen": "b"}, "monotonic cannot be combined with unseen"),
    ],
)
def test_impossible_constraint_is_rejected(options, message):
    with pytest.raises(InputError, match=message):
        tree2code.train({"x": [1, 2, 3, 5], "c": list("ppqq"), "y": list("abca")}, **options)
