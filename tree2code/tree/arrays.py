"""The tree, stored as one array per node attribute."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import numpy.typing as npt

from tree2code.formatting import format_count
from tree2code.tree.features import Feature, Label
from tree2code.tree.segments import (
    BoolArray,
    FloatArray,
    IntArray,
    compute_offsets,
    compute_segment_indices,
    concatenate_ranges,
)
from tree2code.tree.table_rules import DEFAULT_RULE_NUMBER, TableRule, list_thresholds

LEAF = -1  # in `Tree.feature`
RULE_LIST = -2  # in `Tree.feature`, at the root of a decision table
NO_BRANCH = -1  # in `missing_branch` and `unseen_branch`: the row terminates at the split node


@dataclass(frozen=True, eq=False)
class RaggedArray:
    """One list of integers per node, concatenated."""

    sizes: IntArray
    values: IntArray

    @cached_property
    def offsets(self) -> IntArray:
        return compute_offsets(self.sizes)

    @property
    def segment_indices(self) -> IntArray:
        """The node of each value."""
        return compute_segment_indices(self.sizes)

    def __getitem__(self, node: int) -> IntArray:
        return self.values[self.offsets[node] : self.offsets[node + 1]]

    def to_tuples(self) -> list[tuple[int, ...]]:
        values = tuple(self.values.tolist())
        return [values[start:end] for start, end in pairwise(self.offsets.tolist())]

    def find_value_indices(self, nodes: IntArray) -> IntArray:
        return concatenate_ranges(self.offsets[nodes], self.sizes[nodes])

    def select_nodes(self, nodes: IntArray) -> RaggedArray:
        return RaggedArray(self.sizes[nodes], self.values[self.find_value_indices(nodes)])


@dataclass(frozen=True, eq=False)
class ClassCounts:
    """Weighted training row counts by node and class. Sparse, because most leaves are pure."""

    classes: RaggedArray  # ascending within a node, and never empty
    weights: FloatArray  # positive; parallel to `classes.values`

    @classmethod
    def from_dense(cls, matrix: npt.NDArray[Any]) -> Self:
        nodes, classes = np.nonzero(matrix)
        sizes = np.bincount(nodes, minlength=len(matrix))
        return cls(RaggedArray(sizes, classes), matrix[nodes, classes].astype(np.float64))

    @cached_property
    def totals(self) -> FloatArray:
        return np.add.reduceat(self.weights, self.classes.offsets[:-1])

    def get_class_weights(self, class_index: IntArray | int) -> FloatArray:
        """Return each node's weight of one class, or of one class per node."""
        nodes = self.classes.segment_indices
        expected = class_index if isinstance(class_index, int) else class_index[nodes]
        is_match = self.classes.values == expected
        weights = np.zeros(len(self.classes.sizes))
        weights[nodes[is_match]] = self.weights[is_match]
        return weights

    def select_nodes(self, nodes: IntArray) -> ClassCounts:
        weights = self.weights[self.classes.find_value_indices(nodes)]
        return ClassCounts(self.classes.select_nodes(nodes), weights)

    def to_dense(self, nodes: IntArray, class_count: int) -> FloatArray:
        selected = self.select_nodes(nodes)
        matrix = np.zeros((len(nodes), class_count))
        matrix[selected.classes.segment_indices, selected.classes.values] = selected.weights
        return matrix


class OutputColumn(NamedTuple):
    name: str
    type: type[Any]  # str, int, bool or float
    values: tuple[Any, ...]  # distinct, in the order of `Tree.classes`, without None


@dataclass(frozen=True, eq=False)
class Tree:
    """Nodes are in level order from the root, 0, so the children of a node are consecutive.

    A numeric split has two branches: `x <= threshold`, then `x > threshold`. With a threshold of
    +inf it only separates missing values. A categorical split routes a value to the child whose
    `category_codes` contain it, and any other value to `unseen_branch`.

    In a decision table, the root has one leaf for each of `table_rules`, and no split.
    """

    features: tuple[Feature, ...]
    target: str
    classes: tuple[Label, ...]
    parent: IntArray  # -1 at the root; non-decreasing
    feature: IntArray  # the index of the split feature, or LEAF
    threshold: FloatArray  # NaN except at numeric splits
    missing_branch: IntArray  # the branch index of a missing value, or NO_BRANCH
    unseen_branch: IntArray  # the same for an unseen category; NO_BRANCH at other nodes
    has_missing: BoolArray  # the split's training rows included missing values
    category_codes: RaggedArray  # the ascending codes that lead from the parent to this node
    counts: ClassCounts
    label: IntArray  # the predicted class: the majority, unless costs or constraints moved it
    unseen_label: int | None = None  # the class predicted at NO_BRANCH instead of the majority
    options: Mapping[str, Any] = frozendict()  # the non-default training options
    table_rules: tuple[TableRule, ...] = ()
    output_names: tuple[str, ...] = ()  # only if there are several; each label is then a tuple
    # Identifiers that a target fixed at training, because texts collide. Targets define the keys.
    identifiers: Mapping[tuple[str, ...], str] = frozendict()

    @cached_property
    def outputs(self) -> list[OutputColumn]:
        labels: list[Any] = [label for label in self.classes if label is not None]
        columns = zip(*labels, strict=True) if self.output_names else [labels]
        return [
            OutputColumn(name, type(values[0]), tuple(dict.fromkeys(values)))
            for name, values in zip(self.output_names or [self.target], columns, strict=True)
        ]

    @property
    def has_no_match(self) -> bool:
        """Whether some input matches no rule, and so has the label None."""
        return None in self.classes

    @cached_property
    def rule_ids(self) -> IntArray:
        """The public id of each node's rule."""
        if self.table_rules:
            return np.array([DEFAULT_RULE_NUMBER, *(rule.number for rule in self.table_rules)])
        return np.arange(self.node_count)

    @cached_property
    def is_terminal(self) -> BoolArray:
        """For each node, whether it is a leaf or a split that lacks a branch for some value."""
        is_categorical = (self.feature >= 0) & np.isnan(self.threshold)
        lacks_branch = np.minimum(self.missing_branch, self.unseen_branch) == NO_BRANCH
        is_terminal: BoolArray = (self.feature == LEAF) | is_categorical & lacks_branch
        return is_terminal

    @cached_property
    def feature_thresholds(self) -> dict[int, list[float]]:
        """The ascending, distinct thresholds of each used numeric feature. They include +inf if a
        split only separates missing values."""
        columns = [column for column in self.used_features if self.features[column].is_number]
        if self.table_rules:
            return {column: list_thresholds(self.table_rules, column) for column in columns}
        thresholds: dict[int, list[float]] = {column: [] for column in columns}
        is_numeric = ~np.isnan(self.threshold)
        pairs = self.feature[is_numeric].tolist(), self.threshold[is_numeric].tolist()
        for column, threshold in sorted(set(zip(*pairs, strict=True))):
            thresholds[column].append(threshold)
        return thresholds

    @property
    def node_count(self) -> int:
        return len(self.parent)

    @property
    def leaf_count(self) -> int:
        return int(np.count_nonzero(self.feature == LEAF))

    @cached_property
    def first_child(self) -> IntArray:
        """The children of node n are `first_child[n]` up to `first_child[n + 1]`."""
        return np.searchsorted(self.parent, np.arange(self.node_count + 1))

    @property
    def summary(self) -> str:
        """The size in words, for a file header or a visualization."""
        if self.table_rules:
            rule_count = np.count_nonzero(self.rule_ids != DEFAULT_RULE_NUMBER)
            return f"a decision table of {format_count(int(rule_count), 'rule')}"
        rows = format_count(self.counts.totals[0], "training row")
        return f"{format_count(self.leaf_count, 'leaf', 'leaves')}, depth {self.depth}, {rows}"

    def with_unseen_label(self, label: Label) -> Tree:
        """Return the tree that predicts `label`, unless it is None, for rows without a branch."""
        if label is None:
            return self
        classes = tuple(dict.fromkeys((*self.classes, label)))
        return replace(self, classes=classes, unseen_label=classes.index(label))

    def get_children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node + 1])

    @cached_property
    def levels(self) -> list[slice]:
        """The nodes at each depth."""
        offsets = [0, 1]
        while offsets[-1] < self.node_count:
            offsets.append(int(self.first_child[offsets[-1]]))
        return [slice(start, end) for start, end in pairwise(offsets)]

    @property
    def depth(self) -> int:
        return len(self.levels) - 1

    @cached_property
    def used_features(self) -> list[int]:
        """The indices of the features that some node splits on."""
        if self.table_rules:
            return sorted({cell.column for rule in self.table_rules for cell in rule.cells})
        return sorted(set(self.feature.tolist()) - {LEAF})

    @cached_property
    def predictions(self) -> IntArray:
        """The class index of a row that terminates at each node."""
        if self.unseen_label is None:
            return self.label
        return np.where(self.feature == LEAF, self.label, self.unseen_label)

    @cached_property
    def probabilities(self) -> ClassCounts:
        """The class probabilities of a row that terminates at each node."""
        classes, nodes = self.counts.classes, self.counts.classes.segment_indices
        probabilities = self.counts.weights / self.counts.totals[nodes]
        if self.unseen_label is None:
            return ClassCounts(classes, probabilities)
        is_leaf = self.feature == LEAF
        is_kept = is_leaf[nodes]
        is_kept[classes.offsets[:-1]] = True
        values = np.where(is_leaf[nodes], classes.values, self.unseen_label)[is_kept]
        weights = np.where(is_leaf[nodes], probabilities, 1.0)[is_kept]
        return ClassCounts(RaggedArray(np.where(is_leaf, classes.sizes, 1), values), weights)

    def get_path(self, node: int) -> list[int]:
        """Return the nodes from the root to `node`."""
        nodes = [node]
        while nodes[-1]:
            nodes.append(int(self.parent[nodes[-1]]))
        return nodes[::-1]


def build_table_tree(
    features: Sequence[Feature],
    output_names: Sequence[str],
    rules: Sequence[TableRule],
    options: Mapping[str, Any] = frozendict(),
    classes: Sequence[Label] = (),
) -> Tree:
    """Return the model of a first-hit list. The last of `rules` must take every remaining row.

    `classes` defaults to the labels in sorted order, with None last.
    """
    labels: set[Any] = {rule.label for rule in rules}
    classes = tuple(classes or [*sorted(labels - {None}), *labels & {None}])
    class_indices = {label: index for index, label in enumerate(classes)}
    node_labels = np.array([class_indices[rule.label] for rule in (rules[-1], *rules)])
    node_count = len(node_labels)
    is_root, no_branches = np.arange(node_count) == 0, np.full(node_count, NO_BRANCH)
    return Tree(
        tuple(features),
        ", ".join(output_names),
        classes,
        parent=np.where(is_root, -1, 0),
        feature=np.where(is_root, RULE_LIST, LEAF),
        threshold=np.full(node_count, np.nan),
        missing_branch=no_branches,
        unseen_branch=no_branches,
        has_missing=np.zeros(node_count, bool),
        category_codes=RaggedArray(np.zeros(node_count, int), np.zeros(0, int)),
        counts=ClassCounts(RaggedArray(np.ones(node_count, int), node_labels), np.ones(node_count)),
        label=node_labels,
        options=options,
        table_rules=tuple(rules),
        output_names=tuple(output_names) if len(output_names) > 1 else (),
    )
