"""The best threshold of some numeric features at every node of a batch. The search is exact."""

import numpy as np

from tree2code.training.encoded_dataset import MISSING_RANK
from tree2code.training.impurity import TOLERANCE, compute_entropy_terms
from tree2code.training.kernels.prefix_sums import PrefixSums
from tree2code.training.kernels.split_context import SplitCandidates, SplitContext
from tree2code.tree import BoolArray, FloatArray, IntArray, segments

IS_MISSING_RANK = 1 << 32  # the `upper_rank` of a split that only separates missing values
STRIDE = 16  # every 16th position is scored first, to bound the gains in between
MIN_SAMPLED_POSITIONS = 2048


def search_thresholds(context: SplitContext, features: IntArray) -> SplitCandidates:
    ranks = context.unpack_cells(features).astype(np.uint32)
    max_rank, node_count = int(context.data.widths[features].max()), len(context.batch)
    with_missing = np.flatnonzero(context.data.has_missing[features])
    missing_last = ranks[with_missing]
    result = ThresholdSearch(context, ranks, max_rank).find_splits()
    if len(with_missing):
        missing_last[missing_last == MISSING_RANK] = max_rank
        right = ThresholdSearch(context, missing_last, max_rank).find_splits()
        right.missing_branch[:] = 1
        right.upper_rank[right.upper_rank == max_rank] = IS_MISSING_RANK
        pairs = (with_missing[:, None] * node_count + np.arange(node_count)).ravel()
        # On a tie the lower threshold wins, and then missing values go left.
        is_lower, gains = right.lower_rank < result.lower_rank[pairs], result.gain[pairs]
        wins = np.where(is_lower, right.gain >= gains - TOLERANCE, right.gain > gains + TOLERANCE)
        result.copy_entries(pairs[wins], right, np.flatnonzero(wins))
    return result


class ThresholdSearch:
    """One segment of rows per pair, sorted by rank. Position i is immediately before row i."""

    def __init__(self, context: SplitContext, ranks: IntArray, max_rank: int) -> None:
        self.context = context
        feature_count, row_count = ranks.shape
        self.nodes = np.tile(np.arange(len(context.batch)), feature_count)
        starts = np.arange(feature_count)[:, None] * row_count + context.offsets[:-1]
        self.offsets = np.append(starts, ranks.size)
        self.rank_mask = (1 << max_rank.bit_length()) - 1
        self.labels, weights = self._sort_rows(ranks, max_rank.bit_length())
        self.weights, class_count = weights, context.data.class_count
        self.sums = PrefixSums(self.labels, weights, self.offsets, class_count, context.impurity)

    def _sort_rows(self, ranks: IntArray, rank_bits: int) -> tuple[IntArray, IntArray | None]:
        """Sort packed keys of node, rank and payload: the label, or the row index if weighted."""
        context, node_count = self.context, len(self.context.batch)
        labels, weights = context.labels, context.weights
        payload = labels if weights is None else np.arange(len(labels), dtype=np.uint32)
        shift = ((context.data.class_count if weights is None else len(labels)) - 1).bit_length()
        dtype = segments.select_key_dtype((node_count - 1).bit_length() + rank_bits + shift)
        keys = ranks.astype(dtype, copy=False)
        keys <<= shift
        keys |= payload
        if node_count > 1:
            node_keys = np.arange(node_count, dtype=dtype) << (rank_bits + shift)
            keys |= node_keys.repeat(context.batch.sizes)
        keys.sort(axis=1)
        self.keys = keys.ravel()
        payload = self.keys.astype(payload.dtype)
        payload &= (1 << shift) - 1
        self.keys >>= shift
        return (payload, None) if weights is None else (labels.take(payload), weights.take(payload))

    def _get_ranks(self, rows: IntArray) -> IntArray:
        return self.keys.take(rows) & self.rank_mask

    def _find_valid_positions(self) -> BoolArray:
        is_valid = np.empty(len(self.keys) + 1, bool)
        np.not_equal(self.keys[1:], self.keys[:-1], out=is_valid[1:-1])
        is_valid[self.offsets] = False
        # The "is missing" split is found in the pass that puts missing values on the right.
        if np.any(self._get_ranks(self.offsets[:-1]) == MISSING_RANK):
            is_valid[1:] &= self.keys & self.rank_mask != MISSING_RANK
        if self.context.min_units:
            pairs = segments.compute_segment_indices(np.diff(self.offsets))
            sums = self.context.sum_row_weights(self.labels, self.weights, self.offsets)
            lighter = np.minimum(*sums.compute_weights(np.arange(len(pairs)), pairs))
            is_valid[:-1] &= lighter >= self.context.min_units
        return is_valid

    def find_splits(self) -> SplitCandidates:
        is_valid = self._find_valid_positions()
        # The cost is concave within a run of one class. So a position between two valid positions
        # of such a run cannot beat both, and needs no score.
        is_interior = np.zeros(len(is_valid), bool)
        np.equal(self.labels[1:], self.labels[:-1], out=is_interior[1:-1])
        is_interior[1:-1] &= is_valid[2:]
        is_interior[1:-1] &= is_valid[:-2]
        is_interior &= is_valid
        positions, pairs, gains = self._select_positions(is_valid ^ is_interior)
        # It can still tie if its rows have negligible weight, and then the lowest position wins.
        lower_bounds = self._update_bounds(pairs, gains)
        may_tie = is_interior.take(positions - 1) & (gains >= lower_bounds - 2 * TOLERANCE)
        previous_gains = self._compute_gains(positions[may_tie] - 1, pairs[may_tie])
        if np.any(previous_gains >= gains[may_tie] - TOLERANCE):
            positions, pairs, gains = self._select_positions(is_valid)

        result = SplitCandidates(len(self.nodes))
        result.gain[pairs] = gains
        result.lower_rank[pairs] = self._get_ranks(positions - 1)
        result.upper_rank[pairs] = self._get_ranks(positions)
        branch_weights = self.sums.compute_weights(positions, pairs)
        result.branch_terms[pairs] = sum(map(compute_entropy_terms, branch_weights))
        return result

    def _compute_gains(self, positions: IntArray, pairs: IntArray) -> FloatArray:
        costs = np.add(*self.sums.compute_costs(positions, pairs))
        return self.context.compute_gains(self.nodes.take(pairs), costs)

    def _update_bounds(self, pairs: IntArray, gains: FloatArray) -> FloatArray:
        """Record that `pairs` reach `gains`, and return the gain that each needs to win."""
        if self.context.best_gains is None:
            return gains
        pair_gains = np.zeros(len(self.nodes))
        pair_gains[pairs] = gains
        self.context.record_gains(pair_gains)
        return self.context.best_gains.take(self.nodes.take(pairs))

    def _select_positions(self, is_candidate: BoolArray) -> tuple[IntArray, IntArray, FloatArray]:
        """Return the best position, the index and the gain of each pair that has a candidate."""
        positions: IntArray = is_candidate.nonzero()[0]
        if len(positions) >= MIN_SAMPLED_POSITIONS:
            may_win = self._filter_intervals(positions[::STRIDE])
            positions = positions[may_win.repeat(STRIDE)[: len(positions)]]
        pairs = self._find_pairs(positions)
        best, gains = segments.argmax_segments(
            pairs, self._compute_gains(positions, pairs), TOLERANCE
        )
        return positions.take(best), pairs.take(best), gains

    def _find_pairs(self, positions: IntArray) -> IntArray:
        return segments.compute_segment_indices(np.diff(positions.searchsorted(self.offsets)))

    def _filter_intervals(self, samples: IntArray) -> BoolArray:
        """Return whether the best position can be between each sample and the next.

        Adding rows never lowers a cost, so omitting the rows in between bounds the gain there.
        """
        context, pairs = self.context, self._find_pairs(samples)
        nodes = self.nodes.take(pairs)
        left, right = self.sums.compute_costs(samples, pairs)
        starts, sizes = segments.find_equal_segments(pairs)
        maxima = np.maximum.reduceat(context.compute_gains(nodes, left + right), starts)
        lower_bounds = self._update_bounds(pairs.take(starts), maxima).repeat(sizes)[:-1]
        upper_bounds = context.compute_gains(nodes[:-1], left[:-1] + right[1:])
        # The tolerance applies twice: among a feature's thresholds, and among the features.
        may_win = (upper_bounds >= lower_bounds - 3 * TOLERANCE) | (pairs[:-1] != pairs[1:])
        return np.append(may_win, True)
