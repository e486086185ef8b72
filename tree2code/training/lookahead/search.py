"""Choose each split by the loss of the subtrees that greedy growth would give its children."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tree2code import progress
from tree2code.concurrency import map_parallel
from tree2code.training.folds import mix_bits
from tree2code.training.lookahead import kernels
from tree2code.training.lookahead.kernels import BinnedRows, BinnedTree
from tree2code.tree import LEAF, FloatArray, IntArray

WINDOWS = ((0.0, 0.25), (0.25, 0.5), (0.5, 0.75), (0.75, 1.0))
TIE_FACTOR = 1 + 1e-12


class SearchEffort(NamedTuple):
    candidate_count: int  # per node
    feature_count: int  # this many candidates are the best splits of distinct features
    restart_count: int


class CandidateSplit(NamedTuple):
    feature: int
    mask: int
    left: SearchNode
    right: SearchNode


@dataclass(eq=False)
class SearchNode:
    """A set of rows. It is expanded once it has `rows`, and until then `losses` is greedy's."""

    losses: FloatArray  # entry k is the lowest known loss with k + 1 leaves
    leaf_limit: int  # of the greedy tree
    rows: IntArray | None = None
    candidates: list[CandidateSplit] = field(default_factory=list)
    candidate_losses: FloatArray = field(default_factory=lambda: np.zeros((0, 0)))


class PlannedNode(NamedTuple):
    node: SearchNode
    leaf_count: int
    parent: int
    depth: int
    split: CandidateSplit | None  # the parent's


class LookaheadSearch:
    def __init__(
        self, data: BinnedRows, max_depth: int, root_feature: int | None, effort: SearchEffort
    ) -> None:
        self.data, self.max_depth, self.root_feature = data, max_depth, root_feature
        self.rows = np.arange(len(data.labels), dtype=np.uint32)
        self.features = np.arange(len(data.widths), dtype=np.uint32)
        self.row_hashes = mix_bits(self.rows.astype(np.uint64))
        self.nodes: dict[tuple[int, int], SearchNode] = {}  # by the hash of the rows, and the depth
        self.effort = effort
        self.root = self._complete_rows(self.rows, 0, 1)

    def find_tree(self, max_leaves: int) -> BinnedTree:
        """A later call reuses the expanded nodes, so it must not have a greater `max_leaves`.

        Expansion lowers the loss of the leading split, so it tends to stay ahead. Therefore each of
        the next best splits of the root gets a search of its own.
        """
        root = self.root
        if root.rows is None:
            self._expand_node(root, self.rows, 0, max_leaves)
        candidates = root.candidates
        if self.effort.restart_count and candidates:
            order = root.candidate_losses[:, max_leaves - 1].argsort(kind="stable")
            for index in order[: self.effort.restart_count + 1]:
                root.candidates = [candidates[index]]
                self._expand_best_tree(max_leaves)
            root.candidates = candidates
        plan = self._expand_best_tree(max_leaves)
        fields = np.zeros((3, len(plan)), np.int64)
        fields[0] = LEAF
        for index, (_, _, parent, _, split) in enumerate(plan):
            if split is not None and index % 2:  # a left child
                fields[:, parent] = split.feature, split.mask, index
        return BinnedTree(*fields)

    def _expand_best_tree(self, max_leaves: int) -> list[PlannedNode]:
        """Expand the topmost unexpanded nodes of the best tree, until it has none."""
        _update_losses(self.root)
        while True:
            plan = self._plan_tree(max_leaves)
            pending = [p for p in plan if p.leaf_count > 1 and p.node.rows is None]
            if not pending:
                return plan
            progress.report_progress("Searching")
            ancestors = set()
            for node, leaf_count, parent, depth, split in pending:
                rows = plan[parent].node.rows
                assert split is not None and rows is not None
                rows = self._partition_rows(rows, split.feature, split.mask)[node is split.right]
                self._expand_node(node, rows, depth, leaf_count)
                while parent >= 0 and parent not in ancestors:
                    ancestors.add(parent)
                    parent = plan[parent].parent
            for index in sorted(ancestors, reverse=True):
                _update_losses(plan[index].node)

    def _plan_tree(self, max_leaves: int) -> list[PlannedNode]:
        """Return the best tree in level order, down to its leaves and unexpanded nodes."""
        losses = self.root.losses[:max_leaves]
        # A forced root must be split, even if a single leaf is as good.
        min_index = int(self.root_feature is not None and len(losses) > 1)
        leaf_count = _find_minimum(losses[min_index:]) + min_index + 1
        plan = [PlannedNode(self.root, leaf_count, -1, 0, None)]
        for index, (node, leaf_count, _, depth, _) in enumerate(plan):  # `plan` grows in the loop
            if leaf_count > 1 and node.candidates:
                leaf_count = min(leaf_count, len(node.losses))
                split = node.candidates[_find_minimum(node.candidate_losses[:, leaf_count - 1])]
                left_losses = split.left.losses[: leaf_count - 1]
                right_indices = leaf_count - 2 - np.arange(len(left_losses))
                sums = left_losses + split.right.losses.take(right_indices, mode="clip")
                left_count = _find_minimum(sums) + 1
                right_count = _find_minimum(split.right.losses[: leaf_count - left_count]) + 1
                plan.append(PlannedNode(split.left, left_count, index, depth + 1, split))
                plan.append(PlannedNode(split.right, right_count, index, depth + 1, split))
        return plan

    def _partition_rows(self, rows: IntArray, feature: int, mask: int) -> tuple[IntArray, IntArray]:
        rows = rows.copy()
        left_count = kernels.partition_rows(self.data.bins, rows, feature, mask)
        return rows[:left_count], rows[left_count:]

    def _expand_node(self, node: SearchNode, rows: IntArray, depth: int, leaf_count: int) -> None:
        # The children grow beyond the node's budget, because pruning finds a better subtree then.
        limit = leaf_count + leaf_count // 2 + 2

        def evaluate_split(split: tuple[int, int]) -> CandidateSplit:
            parts = self._partition_rows(rows, *split)
            left, right = (self._complete_rows(part, depth + 1, limit) for part in parts)
            return CandidateSplit(*split, left, right)

        splits = self._list_splits(rows, depth) if depth < self.max_depth else []
        cell_count = len(rows) * len(self.features) // 2
        node.rows, node.candidates = rows, map_parallel(evaluate_split, splits, cell_count)
        node.losses = np.full(2 * limit, node.losses[0])
        _update_losses(node)

    def _complete_rows(self, rows: IntArray, depth: int, leaf_limit: int) -> SearchNode:
        key = int(self.row_hashes.take(rows).sum()), depth
        # Threads that race on one node compute the same losses, because they share `leaf_limit`.
        node = self.nodes.setdefault(key, SearchNode(np.zeros(0), 0))
        if node.rows is None and node.leaf_limit < leaf_limit:
            depth_limit, feature_count = self.max_depth - depth, len(self.features)
            tree = kernels.grow_tree(
                self.data, rows.copy(), leaf_limit, depth_limit, feature_count, 0
            )
            node.losses, node.leaf_limit = kernels.prune_tree(*tree), leaf_limit
        return node

    def _list_splits(self, rows: IntArray, depth: int) -> list[tuple[int, int]]:
        """Return the best splits of the best features, then their best splits in each window."""
        data, features = self.data, self.features
        if depth == 0 and self.root_feature is not None:
            features = features[self.root_feature : self.root_feature + 1]
        totals = np.empty(data.class_count + 1)
        histogram = np.empty((len(totals), len(self.features), kernels.BIN_STRIDE))
        kernels.sum_classes(data, rows, totals)
        kernels.fill_histogram(data, rows, features, totals, histogram)
        gains = np.full((1 + len(WINDOWS), len(self.features)), -1.0)
        masks = np.zeros(gains.shape, np.int64)
        for window, *outputs in zip(((0.0, 1.0), *WINDOWS), gains, masks, strict=True):
            kernels.scan_features(data, histogram, totals, features, window, *outputs)
        first = np.argsort(-gains[0], kind="stable")[: self.effort.feature_count]
        others = np.argsort(-gains, axis=None, kind="stable")[: 3 * self.effort.candidate_count]
        indices = np.concatenate((first, others))
        indices = indices[gains.take(indices) >= 0]
        splits = zip((indices % gains.shape[1]).tolist(), masks.take(indices).tolist(), strict=True)
        return list(dict.fromkeys(splits))[: self.effort.candidate_count]


def _update_losses(node: SearchNode) -> None:
    node.candidate_losses = np.full((len(node.candidates), len(node.losses)), np.inf)
    for split, losses in zip(node.candidates, node.candidate_losses, strict=True):
        kernels.merge_losses(split.left.losses, split.right.losses, losses)
    np.minimum.accumulate(node.candidate_losses, axis=1, out=node.candidate_losses)
    node.losses = node.candidate_losses.min(axis=0, initial=node.losses[0])


def _find_minimum(losses: FloatArray) -> int:
    """Return the first index within rounding error of the minimum."""
    return int((losses <= losses.min() * TIE_FACTOR + 1).argmax())
