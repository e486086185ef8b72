"""The input and the output of the split search kernels.

A pair is one feature at one node. Its index is `feature position * node count + node index`.
"""

import numpy as np

from tree2code.options.training import TrainingOptions
from tree2code.training.encoded_dataset import EncodedDataset
from tree2code.training.greedy.node_batch import NodeBatch
from tree2code.training.impurity import IMPURITIES
from tree2code.training.kernels.prefix_sums import PrefixSums
from tree2code.tree import FloatArray, IntArray
from tree2code.tree.segments import compute_offsets, compute_segment_indices


class SplitContext:
    """The gathered rows of a batch, and the constraints on a split."""

    def __init__(
        self, data: EncodedDataset, batch: NodeBatch, options: TrainingOptions, is_exhaustive: bool
    ) -> None:
        self.data, self.batch, self.options = data, batch, options
        self.impurity = IMPURITIES[options.criterion]
        self.min_units = data.weights.compute_min_units(options.min_leaf)
        self.offsets = compute_offsets(batch.sizes)
        self.words = data.gather_words(batch.rows)
        self.labels, self.weights = data.labels.take(batch.rows), data.gather_weights(batch.rows)
        self.class_node_keys = self.labels  # each row's index in a matrix of classes by nodes
        if len(batch) > 1 and len(data.categorical):
            self.class_node_keys = np.multiply(self.labels, len(batch), dtype=np.intp)
            self.class_node_keys += compute_segment_indices(batch.sizes)
        # A lower bound on each node's best gain, which lets the search skip thresholds. Threads may
        # overwrite each other's updates, because any gain that was reached is a valid bound.
        self.best_gains = None if is_exhaustive else np.zeros(len(batch))

    def unpack_cells(self, features: IntArray) -> IntArray:
        """Return an array indexed by feature position and row."""
        cells = self.words.take(self.data.word_indices.take(features), axis=0)
        cells >>= self.data.shifts.take(features)[:, None]
        cells &= self.data.masks.take(features)[:, None]
        return cells

    def compute_gains(self, nodes: IntArray, costs: FloatArray) -> FloatArray:
        """`costs` holds the sum of the branch costs of each split."""
        return (self.batch.costs.take(nodes) - costs) / self.batch.totals.take(nodes)

    def record_gains(self, pair_gains: FloatArray) -> None:
        if self.best_gains is not None:
            maxima = pair_gains.reshape(-1, len(self.batch)).max(axis=0)
            self.best_gains = np.maximum(self.best_gains, maxima)

    def sum_row_weights(
        self, labels: IntArray, weights: IntArray | None, offsets: IntArray
    ) -> PrefixSums:
        """Return prefix sums without class weights, to compare with `min_units`."""
        if weights is not None:
            weights = self.data.weights.remove_class_weights(weights, labels)
        return PrefixSums(labels, weights, offsets, 1, self.impurity)

    def tile_weights(self, feature_count: int) -> IntArray | None:
        return None if self.weights is None else np.tile(self.weights, feature_count)


class SplitCandidates:
    """The best split of each pair, or of each node."""

    FIELDS = ("gain", "branch_terms", "branch_count", "lower_rank", "upper_rank", "missing_branch")

    def __init__(self, size: int) -> None:
        self.gain: FloatArray = np.full(size, -np.inf)  # -inf if there is no valid split
        self.branch_terms = np.zeros(size)  # the sum of the entropy terms of the branch weights
        self.branch_count = np.full(size, 2)
        # Numeric splits: the ranks around the threshold, and the branch of missing values.
        self.lower_rank, self.upper_rank, self.missing_branch = np.zeros((3, size), np.int64)
        # Subset splits: the entry index and the code of each category in the right branch.
        self.right_indices: IntArray = np.zeros(0, np.intp)
        self.right_codes: IntArray = np.zeros(0, np.intp)

    def copy_entries(self, targets: IntArray, other: SplitCandidates, sources: IntArray) -> None:
        """Copy the entries `sources` of `other` to `targets`, which must not hold a subset."""
        for name in self.FIELDS:
            getattr(self, name)[targets] = getattr(other, name)[sources]
        if len(other.right_indices):
            mapping = np.full(len(other.gain), -1)
            mapping[sources] = targets
            indices = mapping.take(other.right_indices)
            self.right_indices = np.concatenate((self.right_indices, indices[indices >= 0]))
            self.right_codes = np.concatenate((self.right_codes, other.right_codes[indices >= 0]))
