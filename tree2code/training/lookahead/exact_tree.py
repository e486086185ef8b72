"""Convert a binned tree to splits on the exact training values."""

from dataclasses import replace

import numpy as np

from tree2code.options.training import TrainingOptions
from tree2code.training.encoded_dataset import MISSING_RANK
from tree2code.training.greedy.node_batch import create_nodes
from tree2code.training.greedy.partitioning import RowPartitioner
from tree2code.training.greedy.split_selection import SelectedSplits
from tree2code.training.kernels.number_search import IS_MISSING_RANK
from tree2code.training.kernels.split_context import SplitCandidates
from tree2code.training.lookahead import kernels
from tree2code.training.lookahead.binning import FeatureBinning
from tree2code.training.lookahead.kernels import MAX_BINS, BinnedTree
from tree2code.training.lookahead.refinement import apply_mask
from tree2code.training.node_store import NodeStore, build_node_store
from tree2code.tree import BoolArray, FloatArray, IntArray
from tree2code.tree.segments import find_equal_segments


class ExactTreeBuilder:
    """Applies a binned tree to all training rows, which give its thresholds and its counts."""

    def __init__(
        self,
        binning: FeatureBinning,
        tree: BinnedTree,
        losses: FloatArray,
        options: TrainingOptions,
    ) -> None:
        self.binning, self.data, self.tree, self.losses = binning, binning.data, tree, losses
        self.options = replace(options, splits="binary")

    def build_store(self, rows: IntArray) -> NodeStore:
        data, options = self.data, self.options
        level = create_nodes(data, rows, np.zeros(len(rows), np.int8), np.zeros(1, int), options)
        levels, applied, tree_nodes, first_node = [level], [], [0], 0
        while len(batch := level.open):
            candidates, children = SplitCandidates(len(batch)), list[int]()
            features = np.zeros(len(batch), int)
            for index, node_rows in enumerate(np.split(batch.rows, batch.sizes.cumsum()[:-1])):
                node = tree_nodes[batch.nodes[index]]
                if split := self._convert_split(node, node_rows, candidates, index):
                    features[index], candidates.gain[index] = split[0], 0
                    children += split[1:]
            if not children:
                break
            batch = replace(batch, nodes=batch.nodes + first_node)
            splits = SelectedSplits(batch, features, candidates).select_nodes(candidates.gain == 0)
            result, level = RowPartitioner(data, splits, options).apply_splits()
            first_node, tree_nodes = first_node + len(tree_nodes), children
            applied.append(result)
            levels.append(level)
        classes, weights = zip(*((n.classes, n.class_weights) for n in levels), strict=True)
        return build_node_store(data, applied, classes, weights)

    def _convert_split(
        self, node: int, rows: IntArray, candidates: SplitCandidates, index: int
    ) -> tuple[int, int, int] | None:
        """Fill entry `index` of `candidates`. Return the feature and both children, if any."""
        data, tree = self.data, self.tree
        min_units = data.raw_weights.compute_min_units(self.options.min_leaf) or 1
        units = None if data.raw_weights.units is None else data.raw_weights.units.take(rows)
        while left := int(tree.left[node]):
            feature = int(tree.feature[node])
            cells = data.get_column(feature, rows)
            bins = self.binning.lookups[feature].take(cells)
            is_right = apply_mask(tree.mask[node], bins)
            if data.is_numeric[feature]:
                refined = self._refine_threshold(left, rows, cells, bins, is_right.copy())
                is_right = (
                    refined if np.bincount(refined, units, 2).min() >= min_units else is_right
                )
            sizes = np.bincount(is_right, units, 2)
            if sizes.min() >= min_units:
                break
            node = left + int(sizes.argmax())  # too few real rows reach the other child
        else:
            return None

        if data.is_numeric[feature]:
            is_present = cells != MISSING_RANK
            is_swapped = not (is_present & ~is_right).any()  # "is missing" is the right branch
            is_right ^= is_swapped
            candidates.lower_rank[index] = cells.max(where=~is_right, initial=0)
            candidates.upper_rank[index] = cells.min(
                where=is_right & is_present, initial=IS_MISSING_RANK
            )
            candidates.missing_branch[index] = is_right[cells.argmin()]
        else:
            is_swapped = bool(is_right[cells.argmin()])  # the left branch has the first category
            codes = np.flatnonzero(np.bincount(cells[is_right ^ is_swapped]))
            candidates.right_codes = np.append(candidates.right_codes, codes)
            candidates.right_indices = np.append(candidates.right_indices, [index] * len(codes))
        return feature, left + is_swapped, left + 1 - is_swapped

    def _refine_threshold(
        self, left: int, rows: IntArray, ranks: IntArray, bins: IntArray, is_right: BoolArray
    ) -> BoolArray:
        """Move the boundary in `is_right` to the best rank within the two adjacent bins."""
        lower_bin = bins.max(where=~is_right, initial=0)
        upper_bin = bins.min(where=is_right & (bins > 0), initial=MAX_BINS)
        near = np.flatnonzero((bins == lower_bin) | (bins == upper_bin))
        near = near[ranks.take(near).argsort(kind="stable")]
        starts, _ = find_equal_segments(ranks.take(near))
        if not lower_bin or upper_bin == MAX_BINS or len(starts) <= 2:
            return is_right
        near_rows, indices = rows.take(near), np.arange(len(near), dtype=np.uint32)
        near_bins, labels = self.binning.compute_bins(near_rows), self.data.labels.take(near_rows)
        leaves = [
            kernels.find_leaves(self.tree, left + side, near_bins, indices) for side in (0, 1)
        ]
        # Rounding to a power of two makes the sums exact, so the row order has no effect.
        costs = np.rint((self.losses[leaves[0], labels] - self.losses[leaves[1], labels]) * 2**12)
        if (units := self.data.gather_weights(near_rows)) is not None:
            costs *= units
        sums = np.cumulative_sum(costs.astype(np.int64), include_initial=True)
        current = int(np.count_nonzero(~is_right.take(near)))
        best = starts[1:][sums[starts[1:]].argmin()]
        if sums[best] < sums[current]:
            is_right[near] = indices >= best
        return is_right
