"""The gain of a multiway split, for some categorical features at every node of a batch."""

from functools import reduce
from operator import iadd
from typing import NamedTuple

import numpy as np

from tree2code.training.encoded_dataset import BLOCK_ROWS
from tree2code.training.impurity import compute_entropy_terms
from tree2code.training.kernels.split_context import SplitCandidates, SplitContext
from tree2code.tree import BoolArray, FloatArray, IntArray, segments

DENSE_BINS_PER_CELL = 6  # a dense histogram is faster up to this size
MIN_JOINT_ROWS = 1 << 14
ROWS_PER_JOINT_BIN = 2
MAX_JOINT_BINS = 1 << 14  # including the class; a node's histogram should fit in the L2 cache


class SparseHistogram(NamedTuple):
    """The nonzero class weights. A group is one category of one pair."""

    labels: IntArray  # by entry; one segment per group
    weights: IntArray
    starts: IntArray  # by group, in the order of the pairs: its first entry
    sizes: IntArray
    pairs: IntArray
    codes: IntArray


def build_sparse_histogram(context: SplitContext, features: IntArray) -> SparseHistogram:
    node_count, class_count = len(context.batch), context.data.class_count
    width = int(context.data.widths[features].max())
    pair_stride = width * class_count
    keys = context.unpack_cells(features)
    keys *= class_count
    keys += context.labels
    keys += segments.broadcast_segments(np.arange(node_count) * pair_stride, context.batch.sizes)
    keys += np.arange(len(features))[:, None] * (node_count * pair_stride)
    key_limit, weights = (
        len(features) * node_count * pair_stride,
        context.tile_weights(len(features)),
    )
    keys, sums = segments.count_unique_keys(keys.ravel(), key_limit, weights)
    groups = keys // class_count
    starts, sizes = segments.find_equal_segments(groups)
    pairs, codes = np.divmod(groups.take(starts), width)
    return SparseHistogram(keys - groups * class_count, sums, starts, sizes, pairs, codes)


def sum_group_rows(context: SplitContext, histogram: SparseHistogram) -> IntArray:
    """Return each group's weight without class weights."""
    weights = context.data.weights.remove_class_weights(histogram.weights, histogram.labels)
    return np.add.reduceat(weights, histogram.starts)


def search_multiway(context: SplitContext, features: IntArray) -> SplitCandidates:
    data, impurity, node_count = context.data, context.impurity, len(context.batch)
    row_count, bin_count = len(context.labels), int(data.widths[features].sum()) * data.class_count
    totals: IntArray
    sizes: IntArray
    if bin_count * node_count <= DENSE_BINS_PER_CELL * len(features) * row_count:
        is_joint = row_count >= MIN_JOINT_ROWS and len(group_joint_features(context, features)) == 1
        counts = (_count_jointly if is_joint else _count_separately)(context, features)
        counts = counts.reshape(-1, data.class_count, node_count)
        totals, starts = counts.sum(axis=1), segments.compute_offsets(data.widths[features])[:-1]
        costs = impurity.compute_costs(totals, impurity.compute_terms(counts).sum(axis=1))
        labels = np.arange(data.class_count)[:, None]
        sizes = (
            data.weights.remove_class_weights(counts, labels).sum(axis=1)
            if context.min_units
            else totals
        )
    else:
        histogram = build_sparse_histogram(context, features)
        totals, costs = impurity.reduce_segments(histogram.weights, histogram.starts)
        starts, _ = segments.find_equal_segments(histogram.pairs)
        sizes = sum_group_rows(context, histogram) if context.min_units else totals

    def sum_branches(values: IntArray | FloatArray | BoolArray) -> FloatArray:
        return np.ravel(np.add.reduceat(values, starts))

    result = SplitCandidates(len(features) * node_count)
    result.branch_count[:] = sum_branches(totals > 0)
    is_valid = result.branch_count >= 2
    if context.options.max_leaves is not None:
        is_valid &= result.branch_count <= context.options.max_leaves
    if context.min_units:
        is_valid &= sum_branches((totals > 0) & (sizes < context.min_units)) == 0
    if context.options.criterion == "gain-ratio":
        result.branch_terms = sum_branches(compute_entropy_terms(totals))
    gains = context.compute_gains(
        np.arange(node_count), sum_branches(costs).reshape(-1, node_count)
    )
    np.copyto(result.gain, gains.ravel(), where=is_valid)
    context.record_gains(result.gain)
    return result


def _count_separately(context: SplitContext, features: IntArray) -> IntArray:
    offsets = segments.compute_offsets(context.data.widths[features])
    stride, weights = (
        context.data.class_count * len(context.batch),
        context.tile_weights(len(features)),
    )
    keys = context.unpack_cells(features)
    keys += offsets[:-1, None]
    keys *= stride
    keys += context.class_node_keys
    return segments.count_keys(keys.ravel(), int(offsets[-1]) * stride, weights)


def group_joint_features(context: SplitContext, features: IntArray) -> list[IntArray]:
    """Group adjacent features of one word, while each joint bin still gets several rows."""
    data = context.data
    max_bins = len(context.labels) // (ROWS_PER_JOINT_BIN * data.class_count * len(context.batch))
    max_bits = min(max_bins, MAX_JOINT_BINS // data.class_count).bit_length() - 1
    words, shifts = data.word_indices[features].tolist(), data.shifts[features].tolist()
    starts = [0]
    for index, end in enumerate((data.shifts + data.bit_counts)[features[1:]].tolist(), 1):
        if words[index] != words[starts[-1]] or end - shifts[starts[-1]] > max_bits:
            starts.append(index)
    return np.split(features, starts[1:])


def _count_jointly(context: SplitContext, features: IntArray) -> IntArray:
    """Build the joint histogram of `features` in one pass, then marginalize it."""
    data, stride = context.data, context.data.class_count * len(context.batch)
    words, shift = context.words[data.word_indices[features[0]]], data.shifts[features[0]]
    bin_count = 1 << int(data.bit_counts[features].sum())
    block_size = max(BLOCK_ROWS, 4 * bin_count * stride)

    def count_block(start: int) -> IntArray:
        block = slice(start, start + block_size)
        keys = words[block] >> shift
        keys &= bin_count - 1
        keys *= stride
        keys += context.class_node_keys[block]
        weights = None if context.weights is None else context.weights[block]
        return segments.count_keys(keys, bin_count * stride, weights)

    joint = reduce(iadd, map(count_block, range(0, len(words), block_size)))
    marginals: list[IntArray] = []
    for feature in features[::-1]:
        joint = joint.reshape(1 << data.bit_counts[feature], -1, stride)[: data.widths[feature]]
        marginals.append(joint.sum(axis=1))
        joint = joint.sum(axis=0)
    return np.concatenate(marginals[::-1])
