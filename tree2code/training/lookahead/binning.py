"""Reduce the training rows to a canonical sample, and each feature to at most 64 bins."""

from typing import NamedTuple

import numpy as np

from tree2code.training.encoded_dataset import MISSING_RANK, EncodedDataset
from tree2code.training.folds import mix_bits
from tree2code.training.lookahead.kernels import MAX_BINS, BinnedRows
from tree2code.tree import FloatArray, IntArray, Tree
from tree2code.tree.segments import argmax_segments, find_equal_segments

MAX_SAMPLE_CELLS, MIN_SAMPLE_ROWS = 3_000_000, 20_000
WEIGHT_BITS = 44  # of the total weight, which leaves room for synthetic rows in a double
MAX_SUPERVISED_EDGES = MAX_BINS * 3 // 4
MAX_FREQUENT_CATEGORIES = MAX_BINS * 3 // 4


class RowSample(NamedTuple):
    """Distinct rows in hash order, so that the search depends on neither order nor repetition."""

    rows: IntArray
    supports: FloatArray  # in units, without class weights
    source_rows: IntArray  # `rows` with their duplicates


def sample_rows(data: EncodedDataset, rows: IntArray) -> RowSample:
    hashes = mix_bits(data.labels.take(rows).astype(np.uint64))
    for words in data.gather_words(rows):
        hashes = mix_bits(hashes ^ words.view(np.uint64))
    order = hashes.argsort()
    starts, sizes = find_equal_segments(hashes.take(order))
    units, rows = data.raw_weights.units, rows.take(order)
    supports = (sizes if units is None else np.add.reduceat(units[rows], starts)).astype(float)
    distinct, max_rows = rows.take(starts), MAX_SAMPLE_CELLS // max(data.feature_count, 1)
    if len(distinct) <= (max_rows := max(max_rows, MIN_SAMPLE_ROWS)):
        return RowSample(distinct, supports, rows)
    # Heavy rows and rare classes are more likely to be kept, and are weighted to compensate.
    labels = data.labels.take(distinct)
    importance = supports / np.sqrt(np.bincount(labels, supports))[labels]
    probabilities = np.minimum(importance * (max_rows / importance.sum()), 1)
    is_kept = hashes[order[starts]] / 2.0**64 < probabilities
    supports = np.rint(supports / probabilities)
    return RowSample(distinct[is_kept], supports[is_kept], rows[is_kept.repeat(sizes)])


class FeatureBinning:
    """Maps each feature's cells, which are ranks or category codes, to bins."""

    def __init__(self, data: EncodedDataset, sample: RowSample, greedy_tree: Tree) -> None:
        self.data, self.sample = data, sample
        self.lookups: list[IntArray] = []
        labels = data.labels.take(sample.rows)
        lookup: IntArray
        for feature in range(data.feature_count):
            cells, width = data.get_column(feature, sample.rows), int(data.widths[feature])
            if data.is_numeric[feature]:
                edges = _select_edges(data, feature, cells, greedy_tree)
                lookup = np.arange(len(edges) + 1).repeat(np.diff([-1, *edges, width - 1]))
            else:
                lookup = _group_categories(cells, labels, sample.supports, width, data.class_count)
            self.lookups.append(lookup.astype(np.uint8))

    def compute_bins(self, rows: IntArray) -> IntArray:
        bins = np.empty((len(rows), len(self.lookups)), np.uint8)
        for feature, lookup in enumerate(self.lookups):
            bins[:, feature] = lookup.take(self.data.get_column(feature, rows))
        return bins

    def build_rows(self, min_leaf: int) -> BinnedRows:
        data, (rows, supports, _) = self.data, self.sample
        labels = data.labels.take(rows).astype(np.uint32)
        weights = supports * data.class_weights[labels]
        weights = np.ceil(np.ldexp(weights, WEIGHT_BITS - np.frexp(weights.sum())[1]))
        min_support = float(data.raw_weights.compute_min_units(min_leaf))
        return BinnedRows(
            self.compute_bins(rows),
            labels,
            weights,
            supports if min_support else np.zeros(len(rows)),
            np.array([int(lookup.max()) + 1 for lookup in self.lookups], np.uint32),
            data.is_numeric,
            data.class_count,
            min_support,
        )


def _select_edges(data: EncodedDataset, feature: int, ranks: IntArray, tree: Tree) -> list[int]:
    """Return the greatest rank of each bin but the last: thresholds of `tree`, and quantiles."""
    ranks = np.sort(ranks[ranks != MISSING_RANK])
    if len(distinct := ranks[find_equal_segments(ranks)[0]] if len(ranks) else ranks) < MAX_BINS:
        return [MISSING_RANK, *distinct[:-1].tolist()]
    thresholds = tree.threshold[(tree.feature == feature) & np.isfinite(tree.threshold)]
    values = data.list_distinct_values(feature)[distinct]
    supervised = distinct[values.searchsorted(thresholds, side="right") - 1].tolist()
    edges = {MISSING_RANK, *list(dict.fromkeys(supervised))[:MAX_SUPERVISED_EDGES]}
    # The bins that repeated values leave unused go to quantiles of the distinct values.
    for candidates in (ranks, distinct):
        count = MAX_BINS - 1 - len(edges)
        edges.update(candidates[np.arange(1, count + 1) * len(candidates) // (count + 1)].tolist())
    return sorted(edges)


def _group_categories(
    codes: IntArray, labels: IntArray, weights: FloatArray, width: int, class_count: int
) -> IntArray:
    """Frequent categories get a bin each. The others share bins by majority class and purity."""
    if width <= MAX_BINS:
        return np.arange(width)
    keys, inverse = np.unique(codes * class_count + labels, return_inverse=True)
    # Classes are balanced here, so that the categories with a rare class are told from the rest.
    sums = np.bincount(inverse, weights / np.bincount(labels, weights)[labels])
    best, maxima = argmax_segments(keys // class_count, sums)
    present, classes = np.divmod(keys[best], class_count)
    purities = maxima / np.bincount(keys // class_count, sums)[present]
    frequent_count = max(min(MAX_FREQUENT_CATEGORIES, MAX_BINS - class_count), 0)
    level_count = max((MAX_BINS - frequent_count) // class_count, 1)
    levels = np.minimum(purities * level_count, level_count - 1).astype(int)
    lookup = np.full(width, frequent_count)
    lookup[present] += (classes * level_count + levels) % MAX_BINS
    frequent = np.argsort(-np.bincount(codes, weights, width), kind="stable")[:frequent_count]
    lookup[frequent] = np.arange(frequent_count)
    return lookup
