"""Tree alternating optimization: choose each split again with its subtrees fixed."""

import numpy as np

from tree2code.training.lookahead import kernels
from tree2code.training.lookahead.kernels import MAX_BINS, BinnedRows, BinnedTree
from tree2code.tree import BoolArray, FloatArray, IntArray

MIN_IMPROVEMENT = 2.0**8  # in weight units, of which there are 2^44; above any rounding error


def compute_leaf_losses(data: BinnedRows, tree: BinnedTree) -> FloatArray:
    """Return the loss of a row by leaf and class: half its error and half its Brier score.

    The Brier scores of a leaf's rows sum to its Gini cost, so this is the loss of the search.
    """
    rows = np.arange(len(data.labels), dtype=np.uint32)
    keys = kernels.find_leaves(tree, 0, data.bins, rows) * data.class_count + data.labels
    shape = len(tree.left), data.class_count
    counts = np.bincount(keys, data.weights, shape[0] * shape[1]).reshape(shape)
    probabilities = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    brier_scores = 1 - 2 * probabilities + np.square(probabilities).sum(axis=1, keepdims=True)
    is_error = np.arange(data.class_count) != counts.argmax(axis=1, keepdims=True)
    return np.asarray((is_error + brier_scores) / 2)


def optimize_splits(
    data: BinnedRows, tree: BinnedTree, root_feature: int | None, max_rounds: int
) -> None:
    """Update the features and masks of `tree` in place."""
    all_rows = np.arange(len(data.labels), dtype=np.uint32)
    features, zeros = np.arange(len(data.widths), dtype=np.uint32), np.zeros(len(all_rows))
    # As rows of one class with signed weights, whose histogram is the cost of going left.
    signed = data._replace(labels=np.zeros_like(data.labels), weights=zeros.copy(), supports=zeros)
    for _ in range(max_rounds):
        losses, is_changed = compute_leaf_losses(data, tree), False
        pending = [(0, all_rows)]
        for node, rows in pending:  # `pending` grows in the loop
            if not (left := int(tree.left[node])):
                continue
            leaves = [kernels.find_leaves(tree, left + side, data.bins, rows) for side in (0, 1)]
            labels = data.labels.take(rows)
            costs = (losses[leaves[0], labels] - losses[leaves[1], labels]) * data.weights.take(
                rows
            )
            signed.weights[rows] = costs
            histogram = np.zeros((2, len(features), kernels.BIN_STRIDE))
            kernels.fill_histogram(signed, rows, features, np.zeros(2), histogram)
            is_right = apply_mask(tree.mask[node], data.bins[rows, tree.feature[node]])
            only_feature = root_feature if node == 0 else None
            cost, feature, mask = _find_cheapest_split(
                data, histogram[0, :, :MAX_BINS], only_feature
            )
            if cost < costs.sum(where=~is_right) - MIN_IMPROVEMENT:
                new_is_right = apply_mask(mask, data.bins[rows, feature])
                supports = data.supports.take(rows) if data.min_support else None
                sizes = np.bincount(np.where(new_is_right, *leaves[::-1]), supports, len(losses))
                old_leaves = np.where(is_right, *leaves[::-1])
                if sizes.take(old_leaves).min() >= (data.min_support or 1):
                    tree.feature[node], tree.mask[node] = feature, mask
                    is_right, is_changed = new_is_right, True
            pending += [(left, rows.compress(~is_right)), (left + 1, rows.compress(is_right))]
        if not is_changed:
            break


def apply_mask(mask: int, bins: IntArray) -> BoolArray:
    """Return whether each of `bins` goes right."""
    return np.asarray((mask >> np.arange(MAX_BINS) & 1 == 1).take(bins))


def _find_cheapest_split(
    data: BinnedRows, left_costs: FloatArray, only_feature: int | None
) -> tuple[float, int, int]:
    """Return the cost, feature and mask. `left_costs` is indexed by feature and bin."""
    is_left = left_costs <= 0
    last_bins = left_costs[:, 1:].cumsum(axis=1).argmin(axis=1) + 1
    is_left[data.is_numeric, 1:] = np.arange(1, MAX_BINS) <= last_bins[data.is_numeric, None]
    costs = left_costs.sum(axis=1, where=is_left)
    feature = int(costs.argmin()) if only_feature is None else only_feature
    return costs[feature], feature, int((1 << np.flatnonzero(~is_left[feature])).sum())
