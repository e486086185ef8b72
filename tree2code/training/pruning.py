"""Bottom-up pruning. Both methods give each leaf a penalty and minimize the sum of penalties."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tree2code.training.node_store import NodeStore
from tree2code.tree import BoolArray, FloatArray, IntArray
from tree2code.tree.segments import compute_offsets

DEFAULT_ERROR_STRENGTH = 0.67  # standard deviations: the 25% confidence level of C4.5
TIE_FACTOR = 1 + 1e-9  # the leaf wins a tie, regardless of rounding


class Pruner:
    """Prunes at several strengths at once: arrays are indexed by node and strength."""

    def __init__(
        self, store: NodeStore, root_count: int, row_weight: float, keeps_roots: bool
    ) -> None:
        self.root_count, self.row_weight = root_count, row_weight
        self.keeps_roots = keeps_roots
        self.totals = store.counts.totals[:, None]
        self.errors = self.totals - store.counts.get_class_weights(store.label)[:, None]
        self.root_totals = self.totals.copy()
        # Per level: its splits, their children, and the offset of each split's children.
        self.levels: list[tuple[IntArray, IntArray, IntArray]] = []
        for level, children in pairwise(store.list_levels(np.arange(root_count))):
            splits = level[store.child_count[level] > 0]
            sizes = store.child_count[splits]
            self.root_totals[children] = self.root_totals[splits].repeat(sizes, axis=0)
            self.levels.append((splits, children, compute_offsets(sizes)[:-1]))

    def select_splits(self, method: str, strengths: Sequence[float]) -> BoolArray:
        """Return whether each split is kept at each strength."""
        if method == "cost":
            penalties = self.errors / self.root_totals + np.minimum(strengths, 1)
        else:
            penalties = self._bound_errors(np.minimum(strengths, 1e6))
        is_kept = np.zeros(penalties.shape, bool)
        for splits, children, starts in reversed(self.levels):
            as_subtree, as_leaf = np.add.reduceat(penalties[children], starts), penalties[splits]
            is_kept[splits] = as_leaf > as_subtree * TIE_FACTOR
            penalties[splits] = np.minimum(as_leaf, as_subtree)
        is_kept[: self.root_count] |= self.keeps_roots
        return is_kept

    def sum_nodes(
        self, is_kept: BoolArray, as_leaf: FloatArray, as_split: FloatArray
    ) -> FloatArray:
        """Sum a per-node value over the pruned tree of each root and strength."""
        sums = as_leaf[:, None].repeat(is_kept.shape[1], axis=1)
        for splits, children, starts in reversed(self.levels):
            as_subtree = np.add.reduceat(sums[children], starts) + as_split[splits, None]
            sums[splits] = np.where(is_kept[splits], as_subtree, sums[splits])
        return sums[: self.root_count]

    def _bound_errors(self, z: FloatArray) -> FloatArray:
        """Return the upper bound of the Wilson interval with continuity correction, in rows."""
        rows = self.totals / self.row_weight
        errors = np.minimum(self.errors / self.row_weight + 0.5, rows)
        margin = z * np.sqrt(errors * (1 - errors / rows) + z * z / 4)
        return np.asarray((errors + z * z / 2 + margin) * (rows / (rows + z * z)))
