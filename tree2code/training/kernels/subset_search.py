"""The best partition into two subsets, for some categorical features at every node of a batch."""

import numpy as np

from tree2code.training.impurity import TOLERANCE, compute_entropy_terms
from tree2code.training.kernels.category_search import build_sparse_histogram, sum_group_rows
from tree2code.training.kernels.prefix_sums import PrefixSums
from tree2code.training.kernels.split_context import SplitCandidates, SplitContext
from tree2code.training.weights import COUNT_DIGITS
from tree2code.tree import FloatArray, IntArray, segments

MAX_ENUMERATED_CATEGORIES = 8
MAX_ORDERINGS = 4
MAX_ENUMERATED_CELLS = 1 << 19


def search_subsets(context: SplitContext, features: IntArray) -> SplitCandidates:
    return SubsetSearch(context, features).find_splits()


class SubsetSearch:
    """A group is one category of one pair."""

    def __init__(self, context: SplitContext, features: IntArray) -> None:
        self.context, self.class_count = context, context.data.class_count
        self.convert_units = context.data.weights.convert_units
        self.histogram = build_sparse_histogram(context, features)
        self.group_weights = np.add.reduceat(self.histogram.weights, self.histogram.starts)
        self.group_rows = sum_group_rows(context, self.histogram)
        self.first_group, self.group_counts = segments.find_equal_segments(self.histogram.pairs)
        self.result = SplitCandidates(len(self.group_counts))
        self.is_right = np.zeros(len(self.group_weights), bool)

    def find_splits(self) -> SplitCandidates:
        # With two classes and no `min_leaf`, ordering by class frequency finds the optimum.
        is_ordering_exact = self.class_count == 2 and not self.context.min_units
        max_size = 1 if is_ordering_exact else MAX_ENUMERATED_CATEGORIES
        for size in range(2, max_size + 1):
            pairs = np.flatnonzero(self.group_counts == size)
            step = max(MAX_ENUMERATED_CELLS // self.class_count >> size, 1)
            for start in range(0, len(pairs), step):
                self._enumerate_subsets(pairs[start : start + step], size)
        if len(pairs := np.flatnonzero(self.group_counts > max_size)):
            self._search_orderings(pairs)

        # The left branch is the one with the first category.
        self.is_right ^= self.is_right.take(self.first_group).repeat(self.group_counts)
        self.result.right_indices = self.histogram.pairs[self.is_right]
        self.result.right_codes = self.histogram.codes[self.is_right]
        right = np.add.reduceat(self.group_weights * self.is_right, self.first_group)
        left = np.add.reduceat(self.group_weights, self.first_group) - right
        self.result.branch_terms = compute_entropy_terms(left) + compute_entropy_terms(right)
        self.context.record_gains(self.result.gain)
        return self.result

    def _gather_entries(self, groups: IntArray) -> tuple[IntArray, IntArray, IntArray]:
        """Return each histogram entry's index into `groups`, its label and its weight."""
        histogram, sizes = self.histogram, self.histogram.sizes.take(groups)
        entries = segments.concatenate_ranges(histogram.starts.take(groups), sizes)
        indices = segments.compute_segment_indices(sizes)
        return indices, histogram.labels.take(entries), histogram.weights.take(entries)

    def _compute_gains(self, pairs: IntArray, costs: FloatArray, lighter: IntArray) -> FloatArray:
        """`lighter` holds the weight of each split's lighter branch."""
        gains = self.context.compute_gains(pairs % len(self.context.batch), costs)
        gains[lighter < self.context.min_units] = -np.inf
        return gains

    def _enumerate_subsets(self, pairs: IntArray, size: int) -> None:
        """Score every subset. Bit i of a subset's index is set if category i + 1 goes right."""
        groups = self.first_group.take(pairs)[:, None] + np.arange(size)
        indices, labels, weights = self._gather_entries(groups.ravel())
        indices, categories = np.divmod(indices, size)
        # Each pair numbers only the classes that it has, to keep the dense array small.
        keys, key_limit = indices * self.class_count + labels, len(pairs) * self.class_count
        unique_keys, _ = segments.count_unique_keys(keys, key_limit, None)
        starts, class_counts = segments.find_equal_segments(unique_keys // self.class_count)
        classes = segments.find_key_indices(unique_keys, keys, key_limit) - starts.take(indices)
        counts = np.zeros((size, class_counts.max(), len(pairs)), np.int64)
        counts[categories, classes, indices] = weights

        right = np.zeros((1 << (size - 1), *counts.shape[1:]), np.int64)
        for bit in range(size - 1):
            np.add(right[: 1 << bit], counts[bit + 1], out=right[1 << bit : 2 << bit])
        branches = np.stack((counts.sum(axis=0) - right[1:], right[1:]))
        totals, impurity = branches.sum(axis=2), self.context.impurity
        costs = impurity.compute_costs(totals, impurity.compute_terms(branches).sum(axis=2))
        sizes = self.group_rows.take(groups).T
        right_sizes = (np.arange(1, len(right))[:, None] >> np.arange(size - 1) & 1) @ sizes[1:]
        lighter = np.minimum(right_sizes, sizes.sum(axis=0) - right_sizes)
        gains = self._compute_gains(pairs, costs.sum(axis=0), lighter)
        self.result.gain[pairs] = best_gains = gains.max(axis=0)
        subsets = (gains >= best_gains - TOLERANCE).argmax(axis=0) + 1
        self.is_right[groups[:, 1:]] = subsets[:, None] >> np.arange(size - 1) & 1

    def _search_orderings(self, pairs: IntArray) -> None:
        """Order the categories by the frequency of each common class, and score every prefix."""
        sizes = self.group_counts.take(pairs)
        groups = segments.concatenate_ranges(self.first_group.take(pairs), sizes)
        group_pairs = segments.compute_segment_indices(sizes)
        entry_groups, labels, weights = self._gather_entries(groups)
        entry_pairs = group_pairs.take(entry_groups)
        # Categories of equal frequency are ordered by their majority class.
        majority = labels.take(
            segments.argmax_segments(entry_groups, self.convert_units(weights))[0]
        )
        for classes in self._rank_classes(entry_pairs, labels, weights):
            matches = weights * (labels == classes.take(entry_pairs))
            class_weights = segments.count_keys(entry_groups, len(groups), matches)
            frequencies = (class_weights / self.group_weights.take(groups)).round(COUNT_DIGITS)
            order = np.lexsort((majority, frequencies, group_pairs))
            self._search_prefixes(pairs, groups.take(order), group_pairs)

    def _rank_classes(self, pairs: IntArray, labels: IntArray, weights: IntArray) -> list[IntArray]:
        """Return each pair's most frequent class, its second, and so on, padded with its last."""
        class_count, pair_count = self.class_count, int(pairs[-1]) + 1
        if class_count == 2:
            return [np.zeros(pair_count, int)]
        keys = pairs * class_count + labels
        unique_keys, totals = segments.count_unique_keys(keys, pair_count * class_count, weights)
        pairs, labels = np.divmod(unique_keys, class_count)
        ranked = labels.take(np.lexsort((-self.convert_units(totals), pairs)))
        starts, sizes = segments.find_equal_segments(pairs)
        ranks = range(min(MAX_ORDERINGS, int(sizes.max())))
        return [ranked.take(starts + np.minimum(rank, sizes - 1)) for rank in ranks]

    def _search_prefixes(self, pairs: IntArray, groups: IntArray, group_pairs: IntArray) -> None:
        _, labels, weights = self._gather_entries(groups)
        entry_offsets = segments.compute_offsets(self.histogram.sizes.take(groups))
        offsets = entry_offsets.take(segments.compute_offsets(self.group_counts.take(pairs)))
        sums = PrefixSums(labels, weights, offsets, self.class_count, self.context.impurity)
        first_right = np.flatnonzero(group_pairs[1:] == group_pairs[:-1]) + 1
        positions, indices = entry_offsets.take(first_right), group_pairs.take(first_right)
        costs = np.add(*sums.compute_costs(positions, indices))
        row_sums = self.context.sum_row_weights(labels, weights, offsets)
        lighter = np.minimum(*row_sums.compute_weights(positions, indices))
        gains = self._compute_gains(pairs.take(indices), costs, lighter)
        best, best_gains = segments.argmax_segments(indices, gains, TOLERANCE)
        is_better = best_gains > self.result.gain.take(pairs) + TOLERANCE
        self.result.gain[pairs[is_better]] = best_gains[is_better]
        is_right = np.arange(len(groups)) >= first_right.take(best).take(group_pairs)
        is_changed = is_better.take(group_pairs)
        self.is_right[groups[is_changed]] = is_right[is_changed]
