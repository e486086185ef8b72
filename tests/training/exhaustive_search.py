"""The loss of the lookahead search, and its optimum over all binary trees on numeric features."""

from functools import cache

import numpy as np

from tree2code.tree import LEAF


def compute_leaf_loss(counts):
    total = counts.sum()
    return total - (counts.max() + np.square(counts).sum() / total) / 2


def compute_tree_loss(tree):
    leaves = np.flatnonzero(tree.feature == LEAF)
    return sum(map(compute_leaf_loss, tree.counts.to_dense(leaves, len(tree.classes))))


def find_optimal_loss(data, max_leaves):
    subsets = [
        frozenset(np.flatnonzero(column <= value).tolist())
        for column in data.columns
        for value in np.unique(column)[:-1]
    ]

    @cache
    def solve_rows(rows, budget):
        if budget == 1:
            return compute_leaf_loss(np.bincount(data.labels[list(rows)]))
        losses = (
            solve_rows(left, left_budget) + solve_rows(rows - left, budget - left_budget)
            for left in {rows & subset for subset in subsets} - {rows, frozenset()}
            for left_budget in range(1, budget)
        )
        return min([solve_rows(rows, 1), *losses])

    return solve_rows(frozenset(range(data.row_count)), max_leaves)
