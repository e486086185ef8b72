"""Add synthetic rows that a random forest labels, so that deep splits do not rest on a few rows."""

import math

import numpy as np

from tree2code.concurrency import map_parallel
from tree2code.training.folds import mix_bits
from tree2code.training.lookahead import kernels
from tree2code.training.lookahead.kernels import BinnedRows
from tree2code.tree import FloatArray, IntArray

MIN_DISTINCT_ROWS, MAX_ROWS, MAX_CELLS = 100, 15_000, 2_000_000
TREE_COUNT, MAX_TREE_LEAVES = 50, 400
SYNTHETIC_PER_ROW, MAX_SYNTHETIC_ROWS = 10, 15_000
MAX_SYNTHETIC_WEIGHT = 4  # relative to all real rows
NEIGHBOR_CANDIDATES = 24
# In distances, a number spans 128, and two categories are as far apart as two random numbers.
NUMBER_SPAN, CATEGORY_DISTANCE = 128, 48


def is_distillable(data: BinnedRows, row_count: float) -> bool:
    """A tiny table trains no useful forest, and a large or exhaustive one needs no more rows."""
    if len(data.labels) < MIN_DISTINCT_ROWS or row_count > MAX_ROWS or data.bins.size > MAX_CELLS:
        return False
    combination_count = math.prod(len(np.unique(column)) for column in data.bins.T)
    if combination_count > 2 * len(data.labels):
        return True
    return len(np.unique(data.bins, axis=0)) < len(data.labels)  # it is no table of rules


def add_synthetic_rows(
    data: BinnedRows, supports: FloatArray, class_weights: FloatArray, row_count: float
) -> BinnedRows:
    """`supports` holds the weights of the real rows without `class_weights`."""
    count = min(
        SYNTHETIC_PER_ROW * len(data.labels), MAX_SYNTHETIC_ROWS, 2 * MAX_CELLS // len(data.widths)
    )
    bins = _mix_neighbors(data, count)
    # The forest's leaves are large enough that one row of a heavy class does not decide a label.
    present = class_weights[data.labels]
    min_leaf = min(present.max() / present.min() - 1, row_count / 20)
    forest_rows = data._replace(weights=supports, min_support=min_leaf * supports.sum() / row_count)
    labels = (_predict_forest(forest_rows, bins) * class_weights).argmax(axis=1)
    weight = math.ceil(data.weights.sum() * min(MAX_SYNTHETIC_WEIGHT / count, 1 / row_count))
    return data._replace(
        bins=np.concatenate((data.bins, bins)),
        labels=np.concatenate((data.labels, labels.astype(np.uint32))),
        weights=np.append(data.weights, np.full(count, weight)),
        supports=np.append(supports, np.zeros(count)),
        min_support=data.min_support or 1.0,  # every leaf needs a real row
    )


def _draw_uniform(stream: int, *shape: int) -> FloatArray:
    counters = np.arange(math.prod(shape), dtype=np.uint64) + np.uint64(stream << 40)
    return np.asarray((mix_bits(counters) >> 11).reshape(shape) / 2.0**53)


def _mix_neighbors(data: BinnedRows, count: int) -> IntArray:
    """Each new row takes each value from a real row or a near neighbor, or from around the two."""
    cumulative = data.weights.cumsum()
    rows = cumulative.searchsorted((np.arange(count) + 0.5) * (cumulative[-1] / count))
    others = (_draw_uniform(1, count, NEIGHBOR_CANDIDATES) * len(cumulative)).astype(np.uint32)
    scales = np.where(data.is_numeric, NUMBER_SPAN / data.widths, CATEGORY_DISTANCE)
    caps = np.where(data.is_numeric, NUMBER_SPAN, CATEGORY_DISTANCE)
    neighbors = kernels.find_nearest((data.bins * scales).astype(np.int16), caps, rows, others)
    first, second = data.bins[rows], data.bins[neighbors]
    fractions = _draw_uniform(2, *first.shape)
    blended = np.rint(first + (second.astype(int) - first) * (2 * fractions - 0.5))
    blended = blended.clip(1, np.maximum(data.widths, 2) - 1).astype(np.uint8)
    is_ordered = data.is_numeric & (first > 0) & (second > 0)
    return np.asarray(np.where(is_ordered, blended, np.where(fractions < 0.5, first, second)))


def _predict_forest(data: BinnedRows, bins: IntArray) -> FloatArray:
    """Return the sum of the trees' class probabilities for each row of `bins`."""
    row_count, feature_count = data.bins.shape
    sample_size = min(math.ceil(2 * math.sqrt(feature_count)), feature_count)
    new_rows = np.arange(len(bins), dtype=np.uint32)

    def grow_member(index: int) -> tuple[IntArray, FloatArray]:
        draws = (_draw_uniform(index + 17, row_count) * row_count).astype(int)
        repeats = np.bincount(draws, minlength=row_count)
        weights = data.weights * repeats
        bootstrap = data._replace(weights=weights, supports=weights * (data.min_support > 0))
        rows, seed = repeats.nonzero()[0].astype(np.uint32), (index + 1) * 7919
        tree, totals = kernels.grow_tree(
            bootstrap, rows, MAX_TREE_LEAVES, row_count, sample_size, seed
        )
        probabilities = totals[:, :-1] / totals[:, :-1].sum(axis=1, keepdims=True)
        return kernels.find_leaves(tree, 0, bins, new_rows), probabilities

    votes = np.zeros((len(bins), data.class_count))
    for leaves, probabilities in map_parallel(grow_member, range(TREE_COUNT), data.bins.size * 4):
        votes += probabilities.take(leaves, axis=0)
    return votes
