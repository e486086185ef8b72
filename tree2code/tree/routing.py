"""Route rows through a tree, vectorized one level at a time."""

from collections.abc import Mapping, Sequence

import numpy as np

from tree2code.tree.arrays import LEAF, NO_BRANCH, Tree
from tree2code.tree.features import EncodedColumn
from tree2code.tree.segments import IntArray
from tree2code.tree.table_rules import TableInterpreter

BLOCK_CELLS = 1 << 19  # a block of rows fits in the CPU cache
MAX_DENSE_SLOTS = 1 << 24

# Indexed by feature. Only `tree.used_features` are required.
type FeatureColumns = Sequence[EncodedColumn] | Mapping[int, EncodedColumn]


def route_rows(tree: Tree, columns: FeatureColumns, row_count: int) -> IntArray:
    """Return each row's terminal node: a leaf, or a split that has no branch for the row."""
    return Router(tree)(columns, row_count)


class Router:
    """A tree's branches as one transition table, reusable across batches.

    A numeric split has three slots (left, right, missing), and a categorical split has one per
    code. A slot holds the next split node, or the bitwise complement of the terminal node.
    """

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        if tree.table_rules:
            self.interpreter = TableInterpreter(tree.features, tree.table_rules)
            return
        self.is_numeric = ~np.isnan(tree.threshold)
        self.column_indices = np.searchsorted(tree.used_features, tree.feature)
        code_counts = np.array([*(feature.unseen_code + 1 for feature in tree.features), 0])
        widths = np.where(self.is_numeric, 3, code_counts[tree.feature])
        self.first_slot = np.cumsum(widths) - widths

        splits = np.flatnonzero(tree.feature != LEAF)
        numeric = np.flatnonzero(self.is_numeric)
        code_nodes = tree.category_codes.segment_indices
        slots = np.concatenate(
            (
                self.first_slot[numeric],
                self.first_slot[numeric] + 1,
                self.first_slot[tree.parent[code_nodes]] + tree.category_codes.values,
                self.first_slot[splits] + np.where(self.is_numeric, 2, widths - 2)[splits],
            )
        )
        left = tree.first_child[numeric]
        children = self._encode_nodes(np.concatenate((left, left + 1, code_nodes)))
        entries = np.concatenate((children, self._encode_branches(tree.missing_branch)[splits]))
        self.defaults = self._encode_branches(tree.unseen_branch)
        self.sparse_slots: IntArray | None = None
        if widths.sum() <= MAX_DENSE_SLOTS:
            self.transitions = np.repeat(self.defaults, widths)
            self.transitions[slots] = entries
        else:  # many splits on a high-cardinality feature
            order = np.argsort(slots)
            self.sparse_slots, self.transitions = slots[order], entries[order]

    def _encode_nodes(self, nodes: IntArray) -> IntArray:
        return np.where(self.tree.feature[nodes] == LEAF, ~nodes, nodes)

    def _encode_branches(self, branches: IntArray) -> IntArray:
        is_terminal = branches == NO_BRANCH
        children = np.where(is_terminal, 0, self.tree.first_child[:-1] + branches)
        return np.where(is_terminal, ~np.arange(len(branches)), self._encode_nodes(children))

    def __call__(self, columns: FeatureColumns, row_count: int) -> IntArray:
        if self.tree.table_rules:
            return self.interpreter.match_rows(columns, row_count) + 1
        terminal_nodes = np.zeros(row_count, np.intp)
        if features := self.tree.used_features:
            block_rows = max(BLOCK_CELLS // len(features), 4096)
            for start in range(0, row_count, block_rows):
                rows = slice(start, start + block_rows)
                block = np.stack([columns[index][rows] for index in features], dtype=np.float64)
                self._route_block(block, terminal_nodes[rows])
        return terminal_nodes

    def _route_block(self, block: EncodedColumn, terminal_nodes: IntArray) -> None:
        cells, has_missing, row_count = block.ravel(), np.isnan(block).any(), len(terminal_nodes)
        is_number = [self.tree.features[index].is_number for index in self.tree.used_features]
        rows = np.arange(row_count)
        nodes: IntArray = np.zeros(row_count, np.intp)
        while len(rows):
            values = cells.take(self.column_indices.take(nodes) * row_count + rows)
            branches = values
            if any(is_number):
                branches = values > self.tree.threshold.take(nodes)
                if has_missing:
                    branches = branches + 2 * np.isnan(values)
                if not all(is_number):
                    branches = np.where(self.is_numeric.take(nodes), branches, values)
            slots = self.first_slot.take(nodes) + branches.astype(np.intp)
            nodes = self._get_next_nodes(nodes, slots)
            if nodes.min() < 0:
                terminal_nodes[rows] = ~nodes
                active = np.flatnonzero(nodes >= 0)
                rows, nodes = rows.take(active), nodes.take(active)

    def _get_next_nodes(self, nodes: IntArray, slots: IntArray) -> IntArray:
        if self.sparse_slots is None:
            return self.transitions.take(slots)
        indices = np.searchsorted(self.sparse_slots, slots).clip(max=len(self.transitions) - 1)
        is_listed = self.sparse_slots[indices] == slots
        return np.where(is_listed, self.transitions[indices], self.defaults[nodes])
