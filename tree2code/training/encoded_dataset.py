"""The training rows as bit-packed integers, encoded once for any number of trees."""

import sys

import numpy as np

from tree2code.concurrency import map_parallel
from tree2code.training.weights import apply_class_weights, quantize_weights
from tree2code.tree import Dataset, EncodedColumn, FloatArray, IntArray
from tree2code.tree.segments import broadcast_segments, count_keys

MISSING_RANK = 0
WORD_BITS = 63
BLOCK_ROWS = 1 << 15  # the words of this many rows fit in the CPU cache


class EncodedDataset:
    """A cell is the rank of a number or the code of a category.

    A row's cells are packed into a few words, so that gathering rows touches little memory and
    several features can be counted in one pass. Arrays other than `words` are indexed by feature.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.class_count, self.feature_count = len(dataset.classes), len(dataset.features)
        self.labels = dataset.labels.astype(np.min_scalar_type(self.class_count), copy=False)
        self.weights = self.raw_weights = quantize_weights(dataset.weights)
        self.class_weights: FloatArray = np.ones(self.class_count)
        # The weight that counts as one row. Weights with a mean below 1 are not row counts.
        self.row_weight = (
            1.0 if dataset.weights is None else min(np.sort(dataset.weights).mean(), 1)
        )
        self.is_numeric = np.array([feature.is_number for feature in dataset.features], bool)
        self.numeric = np.flatnonzero(self.is_numeric)
        self.categorical = np.flatnonzero(~self.is_numeric)
        self.missing_codes = np.array([feature.missing_code for feature in dataset.features], int)

        cells = map_parallel(
            lambda i: rank_values(dataset.columns[i]) if self.is_numeric[i] else dataset.columns[i],
            range(self.feature_count),
            len(self.numeric) * dataset.row_count,
        )
        self.widths = np.array([int(column.max()) + 1 for column in cells], int)
        self.has_missing = np.zeros(self.feature_count, bool)  # numeric features only
        self.has_missing[self.numeric] = [cells[i].min() == MISSING_RANK for i in self.numeric]
        self.bit_counts = np.array([int(width - 1).bit_length() for width in self.widths], int)
        self.masks = (1 << self.bit_counts) - 1
        self.word_indices, self.shifts = np.zeros((2, self.feature_count), int)
        word_index = shift = 0
        for feature in (*self.categorical, *self.numeric):
            if shift + self.bit_counts[feature] > WORD_BITS:
                word_index, shift = word_index + 1, 0
            self.word_indices[feature], self.shifts[feature] = word_index, shift
            shift += self.bit_counts[feature]
        self.words = np.empty((dataset.row_count, word_index + 1), np.int64)
        starts = range(0, dataset.row_count, BLOCK_ROWS)
        cell_count = dataset.row_count * self.feature_count
        map_parallel(lambda start: self._pack_block(cells, start), starts, cell_count)

    def _pack_block(self, cells: list[IntArray], start: int) -> None:
        rows = slice(start, start + BLOCK_ROWS)
        block = np.zeros(self.words[rows].shape[::-1], np.int64)
        for column, word_index, shift in zip(cells, self.word_indices, self.shifts, strict=True):
            shifted = column[rows].astype(np.int64)
            shifted <<= shift
            block[word_index] |= shifted
        self.words[rows] = block.T

    def sum_classes(self) -> FloatArray:
        """Return the weight of each class in units, without class weights."""
        return count_keys(self.labels, self.class_count, self.raw_weights.units).astype(float)

    def set_class_weights(self, class_weights: FloatArray) -> None:
        """`weights` then includes `class_weights`, and `raw_weights` does not."""
        self.class_weights, self.weights = class_weights, self.raw_weights
        if np.ptp(class_weights):
            self.weights = apply_class_weights(self.raw_weights, self.labels, class_weights)

    def get_column(self, feature: int, rows: IntArray | slice) -> IntArray:
        words = self.words[rows, self.word_indices[feature]]
        return np.asarray(words >> self.shifts[feature] & self.masks[feature])

    def gather_words(self, rows: IntArray) -> IntArray:
        """Return an array indexed by word and row."""
        words = np.empty((self.words.shape[1], len(rows)), np.int64)

        def gather_block(start: int) -> None:
            block = slice(start, start + BLOCK_ROWS)
            words[:, block] = self.words.take(rows[block], axis=0).T

        map_parallel(gather_block, range(0, len(rows), BLOCK_ROWS), words.size)
        return words

    def gather_cells(self, features: IntArray, sizes: IntArray, rows: IntArray) -> IntArray:
        """`rows` consists of segments of `sizes`. Return the cells of one feature per segment."""
        indices = rows
        if self.words.shape[1] > 1:
            indices = np.multiply(rows, self.words.shape[1], dtype=np.intp)
            indices += broadcast_segments(self.word_indices.take(features), sizes)
        cells: IntArray = self.words.take(indices)
        cells >>= broadcast_segments(self.shifts.take(features), sizes)
        cells &= broadcast_segments(self.masks.take(features), sizes)
        return cells

    def list_rows(self) -> IntArray:
        """Weighted rows are sorted, so that rounding does not depend on the input order."""
        if self.weights.units is None:
            return np.arange(self.dataset.row_count, dtype=np.int32)
        return np.lexsort((self.weights.units, self.labels)).astype(np.int32)

    def gather_weights(self, rows: IntArray) -> IntArray | None:
        return None if self.weights.units is None else self.weights.units.take(rows)

    def list_distinct_values(self, feature: int) -> FloatArray:
        """Return a numeric feature's values, indexed by rank."""
        values = np.full(self.widths[feature], np.nan)
        values[self.get_column(feature, slice(None))] = self.dataset.columns[feature]
        return values


def rank_values(column: EncodedColumn) -> IntArray:
    """Return dense ranks that start at 1, and MISSING_RANK for NaN."""
    is_missing = np.isnan(column)
    # No finite threshold separates -inf from the lowest double, so the two share a rank.
    # That leaves -inf free to represent missing values.
    values = np.maximum(column, -sys.float_info.max, dtype=np.float64)
    values[is_missing] = -np.inf
    order = _argsort_approximately(values)
    values = values.take(order)
    if np.any(values[1:] < values[:-1]):
        correction = values.argsort(kind="stable")  # fast on nearly sorted input
        order, values = order.take(correction), values.take(correction)
    steps = np.empty(len(values), np.uint32)
    steps[0] = not is_missing.any()
    np.not_equal(values[1:], values[:-1], out=steps[1:], casting="unsafe")
    steps.cumsum(out=steps)
    ranks = np.empty(len(values), np.min_scalar_type(steps[-1]))
    ranks[order] = steps
    return ranks


def _argsort_approximately(values: FloatArray) -> IntArray:
    """Replace each value's low bits by its index and sort, which is much faster than argsort."""
    bits = values.view(np.int64)
    keys: IntArray = bits >> 63
    keys &= np.iinfo(np.int64).max
    keys ^= bits  # these integers have the same order as the doubles
    index_mask = (1 << len(values).bit_length()) - 1
    keys &= ~index_mask
    keys |= np.arange(len(values), dtype=np.uint32)
    keys.sort()
    keys &= index_mask
    return keys
