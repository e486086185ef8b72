"""Move splits until a monotonic labeling is cheap, and remove those that it makes redundant."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from tree2code.ir.regions import ValueSet, list_codes
from tree2code.training.monotonicity import (
    Implication,
    MonotonicConstraint,
    MonotonicLabeling,
    label_monotonically,
    list_branch_values,
)
from tree2code.training.objective import compute_tree_class_weights, count_rows
from tree2code.training.weights import quantize_weights
from tree2code.tree import (
    LEAF,
    NO_BRANCH,
    BoolArray,
    Dataset,
    IntArray,
    RaggedArray,
    Tree,
    route_rows,
)
from tree2code.tree.segments import count_keys

MAX_MOVES = 100
MAX_WORK = 1_000_000  # in adjacent pairs of leaves; routing ROWS_PER_PAIR rows takes as long as one
ROWS_PER_PAIR = 50


def enforce_monotonicity(
    tree: Tree, dataset: Dataset, constraints: Sequence[MonotonicConstraint]
) -> Tree:
    mover = SplitMover(dataset, _complete_branches(tree, constraints))
    best = current = label_monotonically(mover.tree, constraints)
    for _ in range(MAX_MOVES):
        mover.work += current.pair_count
        if not mover.apply_best_move(current):
            break
        current = label_monotonically(mover.tree, constraints)
        best = min(best, current, key=lambda labeling: labeling.loss)
    return _collapse_uniform_subtrees(best.tree)


def _complete_branches(tree: Tree, constraints: Sequence[MonotonicConstraint]) -> Tree:
    """From a constrained split down, a category without a branch takes the heaviest one."""
    is_affected = np.isin(tree.feature, [constraint.feature for constraint in constraints])
    for level in tree.levels[1:]:
        is_affected[level] |= is_affected[tree.parent[level]]
    missing, unseen = tree.missing_branch.copy(), tree.unseen_branch.copy()
    for node in np.flatnonzero(
        is_affected & (tree.feature != LEAF) & np.isnan(tree.threshold)
    ).tolist():
        unseen[node] = tree.counts.totals[tree.get_children(node)].argmax()
        missing[node] = unseen[node] if missing[node] == NO_BRANCH else missing[node]
    return replace(tree, missing_branch=missing, unseen_branch=unseen)


class SplitMover:
    def __init__(self, dataset: Dataset, tree: Tree) -> None:
        self.dataset, self.tree, self.work = dataset, tree, 0
        self.nodes = route_rows(tree, dataset.columns, dataset.row_count)
        self.weights = quantize_weights(dataset.weights)
        self.min_units = self.weights.compute_min_units(tree.options.get("min_leaf", 1)) or 1
        self.class_weights = compute_tree_class_weights(tree)
        self.visited: set[tuple[int, tuple[ValueSet, ...]]] = set()  # prevents cycles

    def apply_best_move(self, labeling: MonotonicLabeling) -> bool:
        """Resolve the costliest conflict for which a move is cheaper. Return False if none is."""
        for conflict_cost, implication in sorted(labeling.conflicts, key=lambda c: -c[0]):
            best_cost, best = conflict_cost, None
            for split, moved in self._list_moves(implication):
                if (split, tuple(list_branch_values(moved, split))) not in self.visited:
                    cost, nodes = self._evaluate_move(split, moved)
                    if cost < best_cost:
                        best_cost, best = cost, (split, moved, nodes)
                if self.work > MAX_WORK:
                    return False
            if best is not None:
                split, moved, self.nodes = best
                self.visited.add((split, tuple(list_branch_values(self.tree, split))))
                self.tree = count_rows(moved, self.nodes, self.dataset.labels, self.dataset.weights)
                return True
        return False

    def _list_moves(self, implication: Implication) -> Iterator[tuple[int, Tree]]:
        """Yield each split that can route the overlap away from either leaf, and the new tree."""
        tree = self.tree
        source_path, target_path = map(set, map(tree.get_path, implication[:2]))
        for child in sorted(source_path ^ target_path):
            split = int(tree.parent[child])
            if (values := implication.overlap.get(int(tree.feature[split]))) is None:
                continue
            branch = child - int(tree.first_child[split])
            if not np.isnan(tree.threshold[split]):
                moved = _move_numbers(tree, split, branch, values)
                yield from [] if moved is None else [(split, moved)]
                continue
            for other in range(len(tree.get_children(split))):
                if other != branch:
                    yield split, _move_categories(tree, split, other, values)

    def _evaluate_move(self, split: int, moved: Tree) -> tuple[float, IntArray]:
        """Return the added class-weighted errors, and the new leaf of each row."""
        dataset, tree, units = self.dataset, self.tree, self.weights.units
        is_below = np.arange(tree.node_count) == split
        for level in tree.levels[1:]:
            is_below[level] |= is_below[tree.parent[level]]
        rows, nodes = np.flatnonzero(is_below[self.nodes]), self.nodes.copy()
        nodes[rows] = route_rows(
            moved, {i: dataset.columns[i][rows] for i in tree.used_features}, len(rows)
        )
        self.work += (len(rows) + len(nodes) // 10 + 5 * tree.node_count) // ROWS_PER_PAIR + 100
        if count_keys(nodes, tree.node_count, units)[tree.feature == LEAF].min() < self.min_units:
            return math.inf, nodes
        labels = dataset.labels[rows]
        changes = (tree.label[nodes[rows]] != labels).astype(int) - (
            tree.label[self.nodes[rows]] != labels
        )
        errors = count_keys(
            labels, len(tree.classes), changes * (1 if units is None else units[rows])
        )
        return float((errors * self.class_weights).sum() / self.weights.scale), nodes


def _move_numbers(tree: Tree, split: int, branch: int, values: ValueSet) -> Tree | None:
    threshold, missing = tree.threshold.copy(), tree.missing_branch.copy()
    if values.has_numbers:
        threshold[split] = values.high if branch else values.low
    if values.missing:
        missing[split] = 1 - branch
    is_valid = np.isfinite(threshold[split]) or (threshold[split] > 0 and missing[split] == 1)
    return replace(tree, threshold=threshold, missing_branch=missing) if is_valid else None


def _move_categories(tree: Tree, split: int, new_branch: int, values: int) -> Tree:
    feature, codes = tree.features[tree.feature[split]], tree.category_codes.to_tuples()
    missing, unseen = tree.missing_branch.copy(), tree.unseen_branch.copy()
    if values >> feature.missing_code & 1:
        missing[split] = new_branch
    if values >> feature.unseen_code & 1:
        unseen[split] = new_branch
    listed = sum(1 << code for child in tree.get_children(split) for code in codes[child])
    for branch, bitset in enumerate(list_branch_values(tree, split)):
        bitset = bitset | values if branch == new_branch else bitset & ~values
        bitset &= listed if branch == unseen[split] else (1 << feature.missing_code) - 1
        codes[tree.first_child[split] + branch] = tuple(list_codes(bitset))
    ragged = RaggedArray(np.array(list(map(len, codes))), np.fromiter(chain(*codes), int))
    return replace(tree, missing_branch=missing, unseen_branch=unseen, category_codes=ragged)


def _collapse_uniform_subtrees(tree: Tree) -> Tree:
    """Replace each subtree whose leaves have one label by a leaf with that label."""
    is_leaf: BoolArray = tree.feature == LEAF
    label = tree.label.copy()
    for node in np.flatnonzero(~is_leaf)[::-1].tolist():
        children = tree.get_children(node)
        is_forced = node == 0 and "root" in tree.options
        if is_leaf[children].all() and not np.ptp(label[children]) and not is_forced:
            is_leaf[node], label[node] = True, label[children[0]]
    is_kept = np.append(True, ~is_leaf[tree.parent[1:]])
    nodes = np.flatnonzero(is_kept)
    return replace(
        tree,
        parent=np.append(-1, is_kept.cumsum()[tree.parent[nodes[1:]]] - 1),
        feature=np.where(is_leaf, LEAF, tree.feature)[nodes],
        threshold=np.where(is_leaf, np.nan, tree.threshold)[nodes],
        missing_branch=np.where(is_leaf, NO_BRANCH, tree.missing_branch)[nodes],
        unseen_branch=np.where(is_leaf, NO_BRANCH, tree.unseen_branch)[nodes],
        has_missing=(tree.has_missing & ~is_leaf)[nodes],
        category_codes=tree.category_codes.select_nodes(nodes),
        counts=tree.counts.select_nodes(nodes),
        label=label[nodes],
    )
