"""The weight and the cost on both sides of a position in segments of ordered, labeled items."""

import numpy as np

from tree2code.training.impurity import Impurity
from tree2code.tree import FloatArray, IntArray
from tree2code.tree.segments import argsort_stable, compute_segment_indices, find_equal_segments

MAX_DENSE_CLASSES = 12  # up to this count, one prefix sum per class is faster


class PrefixSums:
    """Position i is immediately before item i, and must be strictly inside its segment."""

    def __init__(
        self,
        labels: IntArray,
        weights: IntArray | None,
        offsets: IntArray,
        class_count: int,
        impurity: Impurity,
    ) -> None:
        self.offsets, self.impurity = offsets, impurity
        # Prefix sums may overflow; their differences are still exact.
        self.totals = None if weights is None else np.cumulative_sum(weights, include_initial=True)
        self.by_class: IntArray | None = None
        if class_count <= MAX_DENSE_CLASSES:
            dtype = np.int32 if weights is None else np.int64
            self.by_class = np.zeros((class_count - 1, len(labels) + 1), dtype)
            for label, sums in enumerate(self.by_class):
                sums[1:] = labels == label
                if weights is not None:
                    sums[1:] *= weights
                sums.cumsum(out=sums)
            self.at_offsets = self.by_class.take(offsets, axis=1)
        else:
            weights = np.ones(len(labels), np.int64) if weights is None else weights
            self.left_terms, self.right_terms = self._sum_terms(labels, weights, class_count)

    def compute_weights(self, positions: IntArray, segments: IntArray) -> tuple[IntArray, IntArray]:
        sums, bounds = positions, self.offsets
        if self.totals is not None:
            sums, bounds = self.totals.take(positions), self.totals.take(bounds)
        return sums - bounds.take(segments), bounds[1:].take(segments) - sums

    def compute_costs(
        self, positions: IntArray, segments: IntArray
    ) -> tuple[FloatArray, FloatArray]:
        left, right = self.compute_weights(positions, segments)
        if self.by_class is None:
            left_costs = self.impurity.compute_costs(left, self.left_terms.take(positions))
            return left_costs, self.impurity.compute_costs(right, self.right_terms.take(positions))
        sums = self.by_class.take(positions, axis=1)
        return (
            self._compute_dense_costs(left, sums - self.at_offsets.take(segments, axis=1)),
            self._compute_dense_costs(right, self.at_offsets[:, 1:].take(segments, axis=1) - sums),
        )

    def _compute_dense_costs(self, totals: IntArray, by_class: IntArray) -> FloatArray:
        """`by_class` omits the last class."""
        terms = self.impurity.compute_terms(totals - by_class.sum(axis=0, dtype=by_class.dtype))
        for class_terms in self.impurity.compute_terms(by_class):
            terms += class_terms
        return self.impurity.compute_costs(totals, terms)

    def _sum_terms(
        self, labels: IntArray, weights: IntArray, class_count: int
    ) -> tuple[FloatArray, FloatArray]:
        """An item that changes sides changes one class's term on each side. Sum those changes."""
        sizes = np.diff(self.offsets)
        keys = compute_segment_indices(sizes) * class_count + labels
        order = argsort_stable(keys, len(sizes) * class_count).astype(np.intp)
        starts, lengths = find_equal_segments(keys.take(order))
        weights = weights.take(order)
        sums = np.cumulative_sum(weights, include_initial=True)
        before = sums[:-1] - sums.take(starts).repeat(lengths)
        after = sums.take(starts + lengths).repeat(lengths) - sums[1:]
        compute_terms = self.impurity.compute_terms
        left, right = np.empty((2, len(order)))
        left[order] = compute_terms(before + weights) - compute_terms(before)
        right[order] = compute_terms(after + weights) - compute_terms(after)
        suffix_sums = _sum_prefixes(right[::-1], self.offsets[-1] - self.offsets[::-1])[::-1]
        return _sum_prefixes(left, self.offsets), np.concatenate(([0.0], suffix_sums))


def _sum_prefixes(values: FloatArray, offsets: IntArray) -> FloatArray:
    """Return the exclusive prefix sums within each segment."""
    # Returning to zero after each segment keeps a large segment's rounding error out of the next.
    values[offsets[1:] - 1] -= np.add.reduceat(values, offsets[:-1])
    sums = np.cumulative_sum(values, include_initial=True)[:-1]
    return sums - sums.take(offsets[:-1]).repeat(np.diff(offsets))
