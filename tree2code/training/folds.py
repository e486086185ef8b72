"""Assign rows to folds by a hash of their content, so that the row order has no effect."""

import numpy as np

from tree2code.tree import Dataset, IntArray
from tree2code.tree.segments import argsort_stable, find_equal_segments


def assign_folds(dataset: Dataset, fold_count: int, repeat_count: int = 1) -> list[IntArray]:
    """Return `repeat_count` arrays of stratified fold indices."""
    rows, representatives = _group_rows(dataset, fold_count)
    counters = np.arange(len(rows), dtype=np.uint64)
    assignments: list[IntArray] = []
    for seed in range(repeat_count):
        shuffled = rows[mix_bits(counters + np.uint64(seed << 32)).argsort()]
        by_class = shuffled[argsort_stable(dataset.labels[shuffled], len(dataset.classes))]
        folds = np.empty(dataset.row_count, np.min_scalar_type(fold_count))
        folds[by_class] = np.arange(len(rows)) % fold_count
        assignments.append(folds[representatives])
    return assignments


def hash_rows(dataset: Dataset) -> IntArray:
    """Return a 64-bit hash of each row's features."""
    hashes: IntArray = np.zeros(dataset.row_count, np.uint64)
    for feature, column in zip(dataset.features, dataset.columns, strict=True):
        if feature.is_number:  # one bit pattern each for zero and NaN
            column = np.where(np.isnan(column), np.nan, column + np.float64(0)).view(np.uint64)
        hashes = mix_bits(hashes ^ column.astype(np.uint64, copy=False))
    return hashes


def _group_rows(dataset: Dataset, fold_count: int) -> tuple[IntArray, IntArray | slice]:
    """Return the representative rows in hash order, and each row's representative."""
    hashes = hash_rows(dataset)
    if dataset.weights is None:
        return mix_bits(hashes ^ dataset.labels.astype(np.uint64)).argsort(), slice(None)
    # In an aggregated table, rows with equal features have different labels. If they were in
    # different folds, each would be predicted from the other and misclassified.
    order = np.lexsort((dataset.labels, -dataset.weights, hashes))
    starts, sizes = find_equal_segments(hashes[order])
    if len(starts) < fold_count:
        return order, slice(None)
    representatives = np.empty(len(order), np.intp)
    representatives[order] = order[starts].repeat(sizes)
    return order[starts], representatives


def mix_bits(values: IntArray) -> IntArray:
    """SplitMix64's bijective mixer. NumPy's own generators may change between releases."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values ^= values >> shift
        values *= np.uint64(factor)
    values ^= values >> 31
    return values
