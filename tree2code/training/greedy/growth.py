"""Grow trees in level order, or best first under `max_leaves`."""

import heapq
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tree2code import progress
from tree2code.concurrency import map_parallel
from tree2code.options.training import TrainingOptions
from tree2code.training.encoded_dataset import EncodedDataset
from tree2code.training.greedy.node_batch import NodeBatch, NodeStatistics, create_nodes
from tree2code.training.greedy.partitioning import AppliedSplits, RowPartitioner
from tree2code.training.greedy.split_selection import SelectedSplits, SplitScores
from tree2code.training.impurity import TOLERANCE
from tree2code.training.node_store import NodeStore, build_node_store
from tree2code.tree import BoolArray, IntArray, RaggedArray

type Frontier = list[SelectedSplits]


def grow_trees(
    data: EncodedDataset, samples: Sequence[IntArray], options: TrainingOptions, stage: str = ""
) -> NodeStore:
    """Grow tree i, with root i, on the rows `samples[i]`. `max_leaves` allows only one sample.

    Progress is reported if `stage` is not empty.
    """
    grower = TreeGrower(data, options)
    frontier, depth = grower.create_roots(samples), 0
    if options.max_leaves is not None:
        return _grow_best_first(grower, frontier, options.max_leaves, stage)
    while frontier:
        if stage:
            fraction = 1 - sum(len(s.batch.rows) for s in frontier) / sum(map(len, samples))
            progress.report_progress(stage, max(fraction, depth / (options.max_depth or np.inf)))
        frontier, depth = grower.expand_nodes(frontier), depth + 1
    return grower.build_store()


class TreeGrower:
    def __init__(self, data: EncodedDataset, options: TrainingOptions) -> None:
        self.data, self.options, self.node_count = data, options, 0
        self.splits: list[AppliedSplits] = []
        self.classes: list[RaggedArray] = []
        self.class_weights: list[IntArray] = []

    def create_roots(self, samples: Sequence[IntArray]) -> Frontier:
        data, options, depths = self.data, self.options, np.zeros(1, int)
        return self._add_nodes(
            [create_nodes(data, r, np.zeros(len(r), np.int8), depths, options) for r in samples]
        )

    def expand_nodes(self, frontier: Frontier) -> Frontier:
        """Apply the splits of `frontier`, and select the splits of the children."""
        results = map_parallel(
            lambda splits: RowPartitioner(self.data, splits, self.options).apply_splits(),
            frontier,
            sum(len(splits.batch.rows) for splits in frontier),
        )
        self.splits += [applied for applied, _ in results]
        return self._add_nodes([children for _, children in results])

    def _add_nodes(self, groups: list[NodeStatistics]) -> Frontier:
        open_batches = []
        for nodes in groups:
            open_batches.append(replace(nodes.open, nodes=nodes.open.nodes + self.node_count))
            self.node_count += len(nodes.totals)
            self.classes.append(nodes.classes)
            self.class_weights.append(nodes.class_weights)
        if not self.data.feature_count:
            return []
        batches = NodeBatch.concatenate_batches(open_batches).list_chunks(self.data)
        row_count = sum(len(batch.rows) for batch in batches)
        # A batch with much of the level would occupy one thread, so it is parallelized by feature.
        large = [batch for batch in batches if len(batch.rows) * 4 > row_count]
        small = [batch for batch in batches if len(batch.rows) * 4 <= row_count]
        frontier = list(map(self._select_splits, large))
        frontier += map_parallel(self._select_splits, small, row_count * self.data.feature_count)
        return [splits for splits in frontier if len(splits.batch)]

    def _select_splits(self, batch: NodeBatch) -> SelectedSplits:
        is_forced = self.options.root is not None and batch.depths[0] == 0
        scores = SplitScores(self.data, batch, self.options, is_exhaustive=is_forced)
        if is_forced:
            scores.gains[
                [f.name != self.options.root for f in self.data.dataset.features]
            ] = -np.inf
        return scores.select_splits()

    def build_store(self) -> NodeStore:
        return build_node_store(self.data, self.splits, self.classes, self.class_weights)


def _grow_best_first(grower: TreeGrower, new: Frontier, max_leaves: int, stage: str) -> NodeStore:
    """Expanding one node at a time would be slow. So each round simulates best-first growth on the
    known splits, and expands all the nodes that the simulation selects, until none is new.
    """
    queue = BestFirstQueue(max_leaves)
    pending: Frontier = []
    while True:
        if stage:
            progress.report_progress(stage)
        for splits in new:
            queue.add_splits(splits)
        pending += new
        is_selected = queue.simulate_growth(grower.node_count)
        if not (frontier := _filter_frontier(pending, is_selected)):
            return grower.build_store().keep_splits(is_selected)
        pending = _filter_frontier(pending, ~is_selected)
        queue.add_children(frontier, grower.node_count)
        new = grower.expand_nodes(frontier)


def _filter_frontier(frontier: Frontier, is_selected: BoolArray) -> Frontier:
    masks = ((splits, is_selected.take(splits.batch.nodes)) for splits in frontier)
    return [splits.select_nodes(mask) for splits, mask in masks if mask.any()]


class BestFirstQueue:
    def __init__(self, max_leaves: int) -> None:
        self.max_leaves, self.root_weight = max_leaves, 0
        self.full_leaf_count = 1  # if every known split were applied
        self.splits: dict[int, tuple[int, int]] = {}  # by node: the priority and the branch count
        self.first_child: dict[int, int] = {}

    def add_splits(self, splits: SelectedSplits) -> None:
        batch, branch_counts = splits.batch, splits.candidates.branch_count
        self.root_weight = self.root_weight or int(batch.totals[0])
        priorities = np.rint(splits.candidates.gain * (batch.totals / self.root_weight) / TOLERANCE)
        entries = zip(priorities.astype(np.int64).tolist(), branch_counts.tolist(), strict=True)
        self.splits.update(zip(batch.nodes.tolist(), entries, strict=True))
        self.full_leaf_count += int(branch_counts.sum()) - len(batch)

    def add_children(self, frontier: Frontier, node_count: int) -> None:
        for node in (*splits.batch.nodes.tolist() for splits in frontier):
            self.first_child[node] = node_count
            node_count += self.splits[node][1]

    def simulate_growth(self, node_count: int) -> BoolArray:
        """Return which nodes are split. The older leaf wins a tie; a split too wide is skipped."""
        if self.full_leaf_count <= self.max_leaves:
            return np.ones(node_count, bool)
        is_selected = np.zeros(node_count, bool)
        remaining, sequence, heap = self.max_leaves - 1, 0, [(0, 0, 0)]
        while heap and remaining:
            node = heapq.heappop(heap)[2]
            if (branch_count := self.splits[node][1]) - 1 > remaining:
                continue
            remaining -= branch_count - 1
            is_selected[node] = True
            if (first := self.first_child.get(node)) is not None:
                for child in range(first, first + branch_count):
                    if entry := self.splits.get(child):
                        sequence += 1
                        heapq.heappush(heap, (-entry[0], sequence, child))
        return is_selected
