"""Apply selected splits: partition each node's rows among its children."""

from dataclasses import dataclass

import numpy as np

from tree2code.options.training import TrainingOptions
from tree2code.training.encoded_dataset import MISSING_RANK, EncodedDataset
from tree2code.training.greedy.node_batch import NodeStatistics, create_nodes
from tree2code.training.greedy.split_selection import SelectedSplits
from tree2code.tree import NO_BRANCH, BoolArray, IntArray, RaggedArray, segments


@dataclass(eq=False)
class AppliedSplits:
    """The attributes of some splits, as observed on their training rows."""

    nodes: IntArray
    features: IntArray
    child_count: IntArray
    missing_branch: IntArray
    has_missing: BoolArray
    lower_row: IntArray  # numeric splits: a row with the greatest value below the threshold
    upper_row: IntArray  # a row with the least value above it, or -1 for an "is missing" split
    category_codes: RaggedArray  # by child


class RowPartitioner:
    def __init__(self, data: EncodedDataset, splits: SelectedSplits, options: TrainingOptions):
        self.data, self.options = data, options
        self.batch, self.features, self.candidates = splits
        self.first_child = segments.compute_offsets(self.candidates.branch_count)
        self.result = AppliedSplits(
            self.batch.nodes,
            self.features,
            self.candidates.branch_count,
            missing_branch=np.full(len(self.batch), NO_BRANCH, np.int32),
            has_missing=np.zeros(len(self.batch), bool),
            lower_row=np.full(len(self.batch), -1, np.int32),
            upper_row=np.full(len(self.batch), -1, np.int32),
            category_codes=RaggedArray(np.zeros(self.first_child[-1], int), np.zeros(0, int)),
        )

    def apply_splits(self) -> tuple[AppliedSplits, NodeStatistics]:
        is_numeric, rows = self.data.is_numeric.take(self.features), self.batch.rows
        numeric, categorical = is_numeric.nonzero()[0], (~is_numeric).nonzero()[0]
        if not len(categorical):
            children = self._route_numbers(numeric, rows)
        elif not len(numeric):
            children = self._route_categories(categorical, rows)
        else:
            children, mask = np.empty(len(rows), np.int32), is_numeric.repeat(self.batch.sizes)
            children[mask] = self._route_numbers(numeric, rows[mask])
            children[~mask] = self._route_categories(categorical, rows[~mask])
        depths = (self.batch.depths + 1).repeat(self.candidates.branch_count)
        statistics = create_nodes(self.data, rows, children, depths, self.options)

        # If no training value was missing, a missing value takes the heavier branch (tie: left).
        nodes = numeric[~self.result.has_missing.take(numeric)]
        weights = self.data.weights.convert_units(statistics.totals)
        left = self.first_child.take(nodes)
        self.result.missing_branch[nodes] = weights.take(left + 1) > weights.take(left)
        return self.result, statistics

    def _route_numbers(self, nodes: IntArray, rows: IntArray) -> IntArray:
        sizes, candidates, result = self.batch.sizes.take(nodes), self.candidates, self.result
        ranks, ends = self.data.gather_cells(self.features.take(nodes), sizes, rows), sizes.cumsum()

        def find_rank(rank: IntArray | int) -> tuple[IntArray, IntArray]:
            """Return the indices into `rows` that have `rank`, and their nodes."""
            indices = (ranks == rank).nonzero()[0]
            return indices, nodes.take(ends.searchsorted(indices, side="right"))

        lower = segments.broadcast_segments(candidates.lower_rank.take(nodes), sizes)
        upper = segments.broadcast_segments(candidates.upper_rank.take(nodes), sizes)
        for rank, boundary_rows in ((lower, result.lower_row), (upper, result.upper_row)):
            indices, matches = find_rank(rank)
            boundary_rows[matches] = rows.take(indices)
        is_right = ranks > lower
        indices, matches = find_rank(MISSING_RANK)
        result.has_missing[matches] = True
        result.missing_branch[matches] = is_right[indices] = candidates.missing_branch.take(matches)
        children = self.first_child.take(nodes).astype(np.int32).repeat(sizes)
        children += is_right
        return children

    def _route_categories(self, nodes: IntArray, rows: IntArray) -> IntArray:
        features, sizes = self.features.take(nodes), self.batch.sizes.take(nodes)
        width = int(self.data.widths.take(features).max())
        key_limit = len(self.batch) * width
        keys = self.data.gather_cells(features, sizes, rows)
        keys += segments.broadcast_segments(nodes * width, sizes)
        unique_keys, _ = segments.count_unique_keys(keys, key_limit, None)
        nodes, codes = np.divmod(unique_keys, width)
        if self.options.splits == "binary":
            branches = np.zeros(len(unique_keys), np.intp)
            right_keys = self.candidates.right_indices * width + self.candidates.right_codes
            branches[unique_keys.searchsorted(right_keys)] = 1
        else:
            starts, sizes = segments.find_equal_segments(nodes)
            branches = np.arange(len(unique_keys)) - starts.repeat(sizes)
        children = self.first_child.take(nodes) + branches

        is_missing = codes == self.data.missing_codes.take(self.features.take(nodes))
        self.result.has_missing[nodes[is_missing]] = True
        self.result.missing_branch[nodes[is_missing]] = branches[is_missing]
        code_children, child_count = children[~is_missing], int(self.first_child[-1])
        self.result.category_codes = RaggedArray(
            segments.count_keys(code_children, child_count, None).astype(np.int32),
            codes[~is_missing].take(segments.argsort_stable(code_children, child_count)),
        )
        return children.astype(np.int32).take(
            segments.find_key_indices(unique_keys, keys, key_limit)
        )
