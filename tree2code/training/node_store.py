"""The nodes of one or more grown trees, in order of creation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tree2code.training.encoded_dataset import EncodedDataset
from tree2code.training.greedy.partitioning import AppliedSplits
from tree2code.training.thresholds import has_only_integers, round_to_float32, select_threshold
from tree2code.tree import LEAF, NO_BRANCH, BoolArray, Dataset, FloatArray, IntArray, RaggedArray
from tree2code.tree.arrays import ClassCounts, Tree
from tree2code.tree.segments import argmax_segments, compute_offsets, concatenate_ranges


@dataclass(frozen=True, eq=False)
class NodeStore:
    """The roots come first, and a split's children are consecutive. Fields are as in `Tree`."""

    dataset: Dataset
    first_child: IntArray
    child_count: IntArray  # 0 denotes a leaf, regardless of the other fields
    feature: IntArray
    threshold: FloatArray
    has_float32_conflict: BoolArray  # in float32, a training value would cross the threshold
    missing_branch: IntArray
    has_missing: BoolArray
    category_codes: RaggedArray
    counts: ClassCounts
    label: IntArray

    def keep_splits(self, is_kept: BoolArray) -> NodeStore:
        """Every other node becomes a leaf."""
        return replace(self, child_count=self.child_count * is_kept)

    def list_levels(self, roots: IntArray) -> list[IntArray]:
        """Return the nodes at each depth below `roots`."""
        levels, nodes = [], roots
        while len(nodes):
            levels.append(nodes)
            nodes = concatenate_ranges(self.first_child[nodes], self.child_count[nodes])
        return levels

    def extract_tree(self, root: int = 0) -> tuple[Tree, IntArray]:
        """Return the tree below `root`, and the index in this store of each of its nodes."""
        nodes = np.concatenate(self.list_levels(np.array([root])))
        is_split = self.child_count[nodes] > 0
        tree = Tree(
            self.dataset.features,
            self.dataset.target,
            self.dataset.classes,
            parent=np.arange(-1, len(nodes), dtype=np.int32).repeat(
                np.append(1, self.child_count[nodes])
            ),
            feature=np.where(is_split, self.feature[nodes], LEAF),
            threshold=np.where(is_split, self.threshold[nodes], np.nan),
            missing_branch=np.where(is_split, self.missing_branch[nodes], NO_BRANCH),
            unseen_branch=np.full(len(nodes), NO_BRANCH, np.int32),
            has_missing=self.has_missing[nodes] & is_split,
            category_codes=self.category_codes.select_nodes(nodes),
            counts=self.counts.select_nodes(nodes),
            label=self.label[nodes],
        )
        return tree, nodes


def build_node_store(
    data: EncodedDataset,
    splits: Sequence[AppliedSplits],
    classes: Sequence[RaggedArray],
    class_weights: Sequence[IntArray],
) -> NodeStore:
    weights = data.weights.convert_units(np.concatenate(class_weights))
    counts = ClassCounts(_concatenate_ragged(classes), weights)
    node_count, empty = len(counts.classes.sizes), np.zeros(0, np.intp)
    split_nodes = np.concatenate([empty, *(batch.nodes for batch in splits)])

    def scatter_field(name: str, leaf_value: int) -> IntArray:
        values = np.full(node_count, leaf_value, np.int32)
        values[split_nodes] = np.concatenate([empty, *(getattr(batch, name) for batch in splits)])
        return values

    child_count, feature = scatter_field("child_count", 0), scatter_field("features", LEAF)
    root_count = node_count - int(child_count.sum())
    first_child = np.zeros(node_count, np.int32)
    first_child[split_nodes] = root_count + compute_offsets(child_count[split_nodes])[:-1]
    root_codes = RaggedArray(np.zeros(root_count, np.intp), empty)
    lower_row, upper_row = scatter_field("lower_row", -1), scatter_field("upper_row", -1)
    return NodeStore(
        data.dataset,
        first_child,
        child_count,
        feature,
        *_select_thresholds(data.dataset, feature, lower_row, upper_row),
        missing_branch=scatter_field("missing_branch", NO_BRANCH),
        has_missing=scatter_field("has_missing", 0).astype(bool),
        category_codes=_concatenate_ragged([root_codes, *(s.category_codes for s in splits)]),
        counts=counts,
        label=counts.classes.values[argmax_segments(counts.classes.segment_indices, weights)[0]],
    )


def _concatenate_ragged(parts: Sequence[RaggedArray]) -> RaggedArray:
    sizes = np.concatenate([part.sizes for part in parts], dtype=np.int32)
    return RaggedArray(sizes, np.concatenate([part.values for part in parts], dtype=np.int32))


def _select_thresholds(
    dataset: Dataset, feature: IntArray, lower_row: IntArray, upper_row: IntArray
) -> tuple[FloatArray, BoolArray]:
    """Return each node's `threshold` and `has_float32_conflict`."""
    thresholds = np.where(lower_row >= 0, np.inf, np.nan)
    lower, upper = np.full((2, len(feature)), np.nan)
    for index in set(feature[upper_row >= 0].tolist()):
        nodes, column = (
            np.flatnonzero((feature == index) & (upper_row >= 0)),
            dataset.columns[index],
        )
        lower[nodes], upper[nodes] = column[lower_row[nodes]], column[upper_row[nodes]]
        intervals = zip(lower[nodes].tolist(), upper[nodes].tolist(), strict=True)
        is_integer = has_only_integers(column)
        thresholds[nodes] = [select_threshold(*interval, is_integer) for interval in intervals]
    has_conflict = (round_to_float32(lower) > thresholds) | (round_to_float32(upper) <= thresholds)
    return thresholds, has_conflict
