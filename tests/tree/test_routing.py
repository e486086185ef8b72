import math

import numpy as np
import pytest

from tests.generators import DOUBLES, generate_random_model
from tree2code.tree import LEAF, NO_BRANCH, route_rows, routing
from tree2code.tree.reindexing import extend_feature, reindex_tree


def route_row(tree, row):
    node = 0
    while tree.feature[node] != LEAF:
        feature, value = tree.features[tree.feature[node]], row[tree.feature[node]]
        children = tree.get_children(node)
        if math.isnan(value) if feature.is_number else value == feature.missing_code:
            branch = tree.missing_branch[node]
        elif feature.is_number:
            branch = int(value > tree.threshold[node])
        else:
            matching = [
                i for i, child in enumerate(children) if value in tree.category_codes[child]
            ]
            branch = matching[0] if matching else tree.unseen_branch[node]
        if branch == NO_BRANCH:
            break
        node = children[branch]
    return node


def generate_columns(tree, seed):
    rng = np.random.default_rng(seed)
    numbers = [*DOUBLES, *tree.threshold, math.nan, math.inf, -math.inf]
    return [
        rng.choice(numbers, 100) if f.is_number else rng.integers(0, f.unseen_code + 1, 100)
        for f in tree.features
    ]


@pytest.mark.parametrize("dense_slots", [routing.MAX_DENSE_SLOTS, 0])
def test_routing_agrees_with_a_row_by_row_traversal(monkeypatch, dense_slots):
    monkeypatch.setattr(routing, "MAX_DENSE_SLOTS", dense_slots)
    for seed in range(100):
        tree = generate_random_model(seed).tree
        columns = generate_columns(tree, seed)
        expected = [route_row(tree, row) for row in zip(*columns, strict=True)]
        assert route_rows(tree, columns, 100).tolist() == expected


def test_reindexing_changes_no_prediction():
    for seed in range(100):
        tree = generate_random_model(seed).tree
        reversed_features = (
            f
            if f.kind == "flag"
            else extend_feature(type(f)(f.name, f.kind, f.categories[::-1]), f)
            for f in reversed(tree.features)
        )
        other = reindex_tree(tree, tuple(reversed_features), tree.classes[::-1])
        columns = generate_columns(tree, seed)
        remapped = [
            np.where(v < f.missing_code, f.missing_code - 1 - v, v)
            if f.kind in ("text", "integer")
            else v
            for f, v in zip(tree.features, columns, strict=True)
        ]
        terminal_nodes = route_rows(tree, columns, 100)
        assert route_rows(other, remapped[::-1], 100).tolist() == terminal_nodes.tolist()
        assert [other.classes[i] for i in other.predictions] == [
            tree.classes[i] for i in tree.predictions
        ]
        probabilities, remapped_probabilities = (
            t.probabilities.to_dense(terminal_nodes, len(t.classes)) for t in (tree, other)
        )
        assert np.allclose(probabilities, remapped_probabilities[:, ::-1])
