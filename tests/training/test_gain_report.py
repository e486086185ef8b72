from typing import get_args

import numpy as np
import pytest

from tests.training.datasets import build_dataset, generate_random_dataset
from tests.training.reference_learner import ReferenceLearner
from tree2code.options.training import Criterion, SplitKind, TrainingOptions
from tree2code.training.evaluation import select_rows
from tree2code.training.greedy.gain_report import compute_gain_report
from tree2code.training.trainer import train_tree
from tree2code.tree import route_rows


def build_report(tree, data):
    columns = dict(enumerate(data.columns))
    return compute_gain_report(tree, columns, data.labels, len(data.classes), data.weights)


@pytest.mark.parametrize("seed", range(24))
def test_gains_and_thresholds_match_the_reference(seed):
    data = generate_random_dataset(seed, "fractional" if seed % 4 == 0 else None)
    options = TrainingOptions(
        criterion=get_args(Criterion)[seed % 3], splits=get_args(SplitKind)[seed % 2]
    )
    tree, reference = train_tree(data, options), ReferenceLearner(data, options)
    paths = [tree.get_path(leaf) for leaf in route_rows(tree, data.columns, data.row_count)]
    for node, record in enumerate(build_report(tree, data)):
        rows = [row for row, path in enumerate(paths) if node in path]
        splits = reference.list_best_splits(rows) if len(record.counts) > 1 else []
        assert record.counts == pytest.approx(reference.count_classes(rows))
        assert record.entropy == pytest.approx(reference.compute_impurity(rows), abs=1e-9)
        actual = {feature: (c.gain, c.threshold) for feature, c in record.gains.items() if c}
        assert actual == {t.feature: (pytest.approx(t.gain, abs=1e-9), t.threshold) for t in splits}
        assert record.chosen == (tree.feature[node] if tree.get_children(node) else None)


def test_ties_and_constant_columns_are_marked():
    data = build_dataset(
        "aabb", constant=[1] * 4, x=[1, 2, 3, 4], weak=list("pqpq"), duplicate=list("ppqq")
    )
    root = build_report(train_tree(data, TrainingOptions()), data)[0]
    assert (root.tied, root.chosen, root.gains[0], root.gains[2].gain) == ((1, 3), 1, None, 0)


def test_other_rows_may_miss_a_node_or_stop_at_a_split():
    data = build_dataset("abc", c=list("pqr"))
    tree, others = train_tree(data, TrainingOptions()), select_rows(data, np.array([0, 1]))
    others.columns[0][1] = tree.features[0].unseen_code
    assert [r.counts for r in build_report(tree, others)] == [{0: 1, 1: 1}, {0: 1}, {}, {}]
