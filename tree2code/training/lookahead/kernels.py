"""Compiled loops over binned rows.

They are in one file because Numba invalidates a cached function only when its own file changes.
They use plain loops, which compile fastest, and only arithmetic that is exactly rounded on every
platform. Weights are integers stored as doubles, so histogram subtraction is exact.
"""

from typing import NamedTuple

import numpy as np

from tree2code.training.lookahead.compilation import compile_kernel
from tree2code.tree import LEAF, BoolArray, FloatArray, IntArray

MAX_BINS = 64  # so that the bins of a split's right branch fit in one 64-bit mask
BIN_STRIDE = MAX_BINS + 8  # padding, so that features do not compete for the same cache sets
MAX_ORDERINGS = 3
MIN_SUBTRACTED_ROWS = 64  # per class; a smaller node builds its histogram from its rows


class BinnedRows(NamedTuple):
    bins: IntArray  # uint8, by row and feature; bin 0 of a numeric feature holds missing values
    labels: IntArray
    weights: FloatArray
    supports: FloatArray  # the weight that counts toward `min_support`; 0 for a synthetic row
    widths: IntArray  # the bin count of each feature
    is_numeric: BoolArray
    class_count: int
    min_support: float


class BinnedTree(NamedTuple):
    """A parent precedes its children."""

    feature: IntArray  # LEAF at a leaf
    mask: IntArray  # int64; bit b is set if bin b goes right
    left: IntArray  # the right child follows the left child


@compile_kernel
def fill_histogram(
    data: BinnedRows, rows: IntArray, features: IntArray, totals: FloatArray, histogram: FloatArray
) -> None:
    """`histogram` is indexed by class, feature and bin. The extra last class holds the supports.

    Only the classes whose entry in `totals` is not zero are cleared, so only those are valid.
    """
    bins, labels, weights, supports = data.bins, data.labels, data.weights, data.supports
    for label in range(len(totals)):
        if totals[label]:
            for feature in features:
                for index in range(data.widths[feature]):
                    histogram[label, feature, index] = 0.0
    for row in rows:
        label, weight, support = labels[row], weights[row], supports[row]
        for feature in features:
            histogram[label, feature, bins[row, feature]] += weight
        if support:
            for feature in features:
                histogram[len(totals) - 1, feature, bins[row, feature]] += support


@compile_kernel
def sum_classes(data: BinnedRows, rows: IntArray, totals: FloatArray) -> None:
    support = 0.0
    for label in range(len(totals)):
        totals[label] = 0.0
    for row in rows:
        totals[data.labels[row]] += data.weights[row]
        support += data.supports[row]
    totals[-1] = support


@compile_kernel
def scan_features(
    data: BinnedRows,
    histogram: FloatArray,
    totals: FloatArray,
    features: IntArray,
    window: tuple[float, float],
    gains: FloatArray,
    masks: IntArray,
) -> None:
    """Write each feature's best Gini gain and its mask. The gain is -1 if no split is valid.

    The left branch must get a fraction of the weight within `window`.
    """
    classes, order = np.empty(len(totals), np.uint32), np.empty(MAX_BINS, np.uint32)
    scratch = np.empty((4, MAX_BINS))
    sizes, keys, left_squares, right_squares = scratch[0], scratch[1], scratch[2], scratch[3]
    class_count, total, squares = 0, 0.0, 0.0
    for label in range(data.class_count):
        if totals[label]:
            total, squares = total + totals[label], squares + totals[label] ** 2
            index = class_count
            while index and totals[classes[index - 1]] < totals[label]:
                classes[index], index = classes[index - 1], index - 1
            classes[index], class_count = label, class_count + 1

    for feature in features:
        width, is_numeric = data.widths[feature], data.is_numeric[feature]
        for index in range(width):
            sizes[index] = 0.0
        for rank in range(class_count):
            for index in range(width):
                sizes[index] += histogram[classes[rank], feature, index]
        count = 0
        for index in range(width):
            order[count] = index
            count += sizes[index] > 0
        ordering_count = 1 if class_count == 2 or count == 2 else min(class_count, MAX_ORDERINGS)
        if is_numeric:
            ordering_count = 2 if sizes[0] else 1
        best_score, gains[feature] = 0.0, -1.0
        for ordering in range(ordering_count if count > 1 else 0):
            if not is_numeric:  # insertion sort by the frequency of one class
                for position in range(count):
                    current, index = order[position], position
                    keys[current] = histogram[classes[ordering], feature, current] / sizes[current]
                    while index and keys[order[index - 1]] > keys[current]:
                        order[index], index = order[index - 1], index - 1
                    order[index] = current
            elif ordering:  # move the missing values from the start to the end
                for position in range(1, count):
                    order[position - 1] = order[position]
                order[count - 1] = 0
            for position in range(count):
                left_squares[position] = right_squares[position] = 0.0
            for rank in range(class_count):
                label, left = classes[rank], 0.0
                class_total = totals[label]
                for position in range(count - 1):
                    left += histogram[label, feature, order[position]]
                    left_squares[position] += left * left
                    right_squares[position] += (class_total - left) * (class_total - left)
            left, support, best_position, is_right_heavier = 0.0, 0.0, -1, False
            for position in range(count - 1):
                left += sizes[order[position]]
                if data.min_support:
                    support += histogram[-1, feature, order[position]]
                    if support < data.min_support or totals[-1] - support < data.min_support:
                        continue
                right = total - left
                score = (left_squares[position] * right + right_squares[position] * left) / (
                    left * right
                )
                if score > best_score and window[0] * total <= left <= window[1] * total:
                    best_score, best_position, is_right_heavier = score, position, right > left
            if best_position < 0:
                continue
            # An empty bin goes to the nearer side if it is ordered, or else to the heavier side.
            mask = -np.int64(is_right_heavier)
            if is_numeric:
                lower, upper = np.int64(order[best_position]), np.int64(order[best_position + 1])
                mask &= 1
                mask |= (-2 << (lower + upper) // 2) if upper and lower else 0 if lower else -2
            for position in range(count):
                bit = np.int64(1) << np.int64(order[position])
                mask = mask | bit if position > best_position else mask & ~bit
            gains[feature], masks[feature] = max(best_score - squares / total, 0.0), mask


@compile_kernel
def partition_rows(bins: IntArray, rows: IntArray, feature: int, mask: int) -> int:
    """Move the rows of the left branch to the start, stably, and return their count."""
    right_rows, left_count, right_count = np.empty(len(rows), np.uint32), 0, 0
    for row in rows:  # without a branch, which would be mispredicted
        is_right = mask >> bins[row, np.uint32(feature)] & 1
        rows[left_count] = right_rows[right_count] = row
        left_count, right_count = left_count + 1 - is_right, right_count + is_right
    for index in range(right_count):
        rows[left_count + index] = right_rows[index]
    return left_count


@compile_kernel
def grow_tree(
    data: BinnedRows, rows: IntArray, max_leaves: int, max_depth: int, sample_size: int, seed: int
) -> tuple[BinnedTree, FloatArray]:
    """Grow best first by Gini gain. Return the tree and its class totals; `rows` is reordered.

    Each split is chosen among `sample_size` random features.
    """
    capacity, feature_count = 2 * min(max_leaves, len(rows)) - 1, len(data.widths)
    fields = np.zeros((7, capacity), np.int64)
    feature, mask, left, starts = fields[0], fields[1], fields[2], fields[3]
    ends, depths, slots = fields[4], fields[5], fields[6]
    totals, priorities = np.empty((capacity, data.class_count + 1)), np.empty(capacity)
    gains, masks = np.empty(feature_count), np.empty(feature_count, np.int64)
    features = np.empty(feature_count, np.uint32)
    for index in range(feature_count):
        features[index] = index
    # A large leaf keeps its histogram in a slot of its own. All other nodes share slot 0.
    min_rows = MIN_SUBTRACTED_ROWS * data.class_count
    slot_count = 2 + (
        min(len(rows) // min_rows, max_leaves) if sample_size == feature_count else -1
    )
    histograms = np.empty((slot_count, data.class_count + 1, feature_count, BIN_STRIDE))
    ends[0], first_new, node_count, next_slot, parent = len(rows), 0, 1, 1, -1

    while True:
        # The smaller child comes first, because the larger one subtracts it from their parent.
        smaller = first_new
        if parent >= 0 and ends[smaller] - starts[smaller] > ends[smaller + 1] - ends[smaller]:
            smaller += 1
        for step in range(node_count - first_new):
            node = smaller if step == 0 else 2 * first_new + 1 - smaller
            node_rows = rows[starts[node] : ends[node]]
            if step == 0:
                sum_classes(data, node_rows, totals[node])
            class_count = 0
            for label in range(data.class_count + 1):
                if step:
                    totals[node, label] = totals[parent, label] - totals[smaller, label]
                class_count += label < data.class_count and totals[node, label] > 0
            priorities[node], feature[node] = -1.0, LEAF
            is_open = class_count > 1 and depths[node] < max_depth
            is_open = is_open and totals[node, -1] >= 2 * data.min_support
            has_parent_histogram = parent >= 0 and slots[parent] > 0
            if node_count == capacity or not (is_open or has_parent_histogram):
                continue
            if step and has_parent_histogram:
                slots[node] = slots[parent]
                for label in range(data.class_count + 1):
                    if totals[smaller, label]:
                        for index in range(feature_count):
                            for position in range(data.widths[index]):
                                part = histograms[slots[smaller], label, index, position]
                                histograms[slots[node], label, index, position] -= part
            elif len(node_rows) >= min_rows and next_slot < slot_count:
                slots[node], next_slot = next_slot, next_slot + 1
            histogram = histograms[slots[node]]
            for start in range(0, feature_count, sample_size):  # until some split is valid
                sample = features[start : start + sample_size]
                for index in range(start, start + len(sample) if seed else 0):
                    seed = seed * 48271 % 2147483647
                    other = index + seed % (feature_count - index)
                    features[index], features[other] = features[other], features[index]
                if not (step and has_parent_histogram):
                    fill_histogram(data, node_rows, sample, totals[node], histogram)
                if is_open:
                    scan_features(data, histogram, totals[node], sample, (0.0, 1.0), gains, masks)
                    for column in sample:
                        if gains[column] > priorities[node]:
                            priorities[node], feature[node] = gains[column], column
                            mask[node] = masks[column]
                if priorities[node] >= 0:
                    break

        parent = 0
        for node in range(node_count):
            parent = node if priorities[node] > priorities[parent] else parent
        if priorities[parent] < 0:
            break
        node_rows = rows[starts[parent] : ends[parent]]
        middle = starts[parent] + partition_rows(
            data.bins, node_rows, feature[parent], mask[parent]
        )
        first_new, node_count = node_count, node_count + 2
        priorities[parent], left[parent] = -1.0, first_new
        starts[first_new], ends[first_new] = starts[parent], middle
        starts[first_new + 1], ends[first_new + 1] = middle, ends[parent]
        depths[first_new] = depths[first_new + 1] = depths[parent] + 1
        if node_count == capacity:
            for node in range(first_new):
                priorities[node] = -1.0

    for node in range(node_count):
        feature[node] = feature[node] if left[node] else LEAF
    tree = BinnedTree(feature[:node_count], mask[:node_count], left[:node_count])
    return tree, totals[:node_count]


@compile_kernel
def merge_losses(left: FloatArray, right: FloatArray, merged: FloatArray) -> None:
    """Entry k of each array is the loss with k + 1 leaves. Lower `merged` by the best division."""
    for left_index in range(min(len(left), len(merged) - 1)):
        for right_index in range(min(len(right), len(merged) - 1 - left_index)):
            index = np.uint32(left_index + right_index + 1)
            merged[index] = min(merged[index], left[left_index] + right[right_index])


@compile_kernel
def prune_tree(tree: BinnedTree, totals: FloatArray) -> FloatArray:
    """Return the lowest loss for each leaf count. The loss is half errors and half Gini."""
    node_count = len(totals)
    starts, ends = np.zeros(node_count + 1, np.int64), np.zeros(node_count + 1, np.int64)
    for node in range(node_count - 1, -1, -1):
        child = tree.left[node]
        size = ends[child] - starts[child + 1] if child else 1
        starts[node], ends[node] = ends[node + 1], ends[node + 1] + size
    losses = np.empty(ends[0])
    for node in range(node_count - 1, -1, -1):
        total = squares = majority = 0.0
        for label in range(totals.shape[1] - 1):
            weight = totals[node, label]
            total, squares, majority = total + weight, squares + weight**2, max(majority, weight)
        for index in range(starts[node], ends[node]):
            losses[index] = max(total - (majority + squares / total) / 2, 0.0)
        left = tree.left[node]
        if left:
            first, second = (
                losses[starts[left] : ends[left]],
                losses[starts[left + 1] : starts[left]],
            )
            merge_losses(first, second, losses[starts[node] : ends[node]])
    return losses[starts[0] :]


@compile_kernel
def find_leaves(tree: BinnedTree, root: int, bins: IntArray, rows: IntArray) -> IntArray:
    leaves = np.empty(len(rows), np.int64)
    for index in range(len(rows)):
        node = np.uint32(root)
        while tree.left[node]:
            is_right = tree.mask[node] >> bins[rows[index], np.uint32(tree.feature[node])] & 1
            node = np.uint32(tree.left[node] + is_right)
        leaves[index] = node
    return leaves


@compile_kernel
def find_nearest(points: IntArray, caps: IntArray, rows: IntArray, others: IntArray) -> IntArray:
    """For each of `rows`, return the nearest different point in its row of `others`.

    The distance is the sum of the absolute differences, each limited to its entry of `caps`.
    """
    nearest = np.empty(len(rows), np.int64)
    for index in range(len(rows)):
        row, best_distance = rows[index], 1 << 30
        nearest[index] = row
        for other in others[index]:
            distance = 0
            for feature in range(len(caps)):
                difference = np.int32(points[row, feature]) - np.int32(points[other, feature])
                distance += min(abs(int(difference)), caps[feature])
            if 0 < distance < best_distance:
                nearest[index], best_distance = other, distance
    return nearest
