"""Convert a fitted scikit-learn tree to a `Tree` that splits on the original columns."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sklearn

from tree2code.errors import InputError
from tree2code.formatting import quote_value
from tree2code.interop.encoders import ColumnEncoding
from tree2code.interop.pipelines import TracedColumn, trace_pipeline
from tree2code.interop.transforms import Transform, apply_transforms, invert_thresholds
from tree2code.interop.values import choose_target_name, convert_classes
from tree2code.limits import MAX_NODES
from tree2code.tree import BoolArray, FloatArray, IntArray
from tree2code.tree.arrays import LEAF, NO_BRANCH, ClassCounts, RaggedArray, Tree
from tree2code.tree.features import NARROW_TYPES, Feature, FeatureKind
from tree2code.tree.number_types import NUMBER_TYPES

NO_CHILD = -1  # in scikit-learn's `children_left`
NUMERIC_SPLIT, BITSET_SPLIT, HASH_SPLIT = range(3)  # its `split_kind`
NODE_FIELDS = {
    *("left_child", "right_child", "feature", "threshold", "left_cat_bitset", "split_kind"),
    *("impurity", "n_node_samples", "weighted_n_node_samples", "missing_go_to_left"),
}
# The default branch lists its categories only up to this count. They affect no prediction, and
# listing thousands at every one-hot split would make the model's size quadratic.
MAX_DEFAULT_CATEGORIES = 16


def convert_sklearn_tree(
    fitted: Any, *, feature_names: Iterable[str] | None = None, target: str | None = None
) -> Tree:
    """Return a tree with the predictions of a DecisionTreeClassifier or a Pipeline."""
    classifier, names, columns = trace_pipeline(fitted, feature_names)
    source = classifier.tree_
    if source.node_count > MAX_NODES:
        raise InputError(f"a model holds at most {MAX_NODES:,} nodes, not {source.node_count:,}")
    classes = convert_classes(classifier.classes_)
    encodings = _map_encodings(names, columns)
    nodes = _NodeConverter(source, columns).convert_nodes()

    indices = {None: LEAF} | {name: index for index, name in enumerate(encodings)}
    feature = np.array([indices[node.column_name] for node in nodes])
    threshold = np.array([node.threshold for node in nodes])
    source_indices = np.array([node.source_index for node in nodes])
    probabilities = source.value[source_indices, 0]
    return Tree(
        tuple(
            encoding.feature if encoding else _build_feature(name, threshold[feature == index])
            for index, (name, encoding) in enumerate(encodings.items())
        ),
        choose_target_name(target, names),
        classes,
        parent=np.array([node.parent for node in nodes]),
        feature=feature,
        threshold=threshold,
        missing_branch=np.array([node.missing_branch for node in nodes]),
        unseen_branch=np.array([node.unseen_branch for node in nodes]),
        has_missing=np.array([node.has_missing for node in nodes]),
        category_codes=RaggedArray(
            np.array([len(node.category_codes) for node in nodes]),
            np.array([*node.category_codes for node in nodes], np.intp),
        ),
        counts=_compute_counts(probabilities, source.weighted_n_node_samples[source_indices]),
        label=probabilities.argmax(axis=1),
    )


def _read_nodes(source: Any) -> Any:
    nodes = source.__getstate__()["nodes"]
    if set(nodes.dtype.names) != NODE_FIELDS or nodes["split_kind"].max() > HASH_SPLIT:
        raise InputError(
            f"cannot import the unknown node layout of scikit-learn {sklearn.__version__}; "
            "this version of tree2code knows that of 1.10"
        )
    return nodes


def _route_left(node: Any, values: FloatArray) -> BoolArray:
    """Return which of a split's input values scikit-learn sends to the left child."""
    goes_left: BoolArray = values <= node["threshold"]
    if node["split_kind"] != NUMERIC_SPLIT:
        codes, bitset = np.nan_to_num(values).astype(np.uint32), node["left_cat_bitset"]
        if node["split_kind"] == BITSET_SPLIT:
            bits = bitset[codes // 32] >> codes % 32
        else:  # the lowbias32 hash of the code and a seed
            bits = codes ^ bitset[0]
            bits = (bits ^ bits >> 16) * np.uint32(0x7FEB352D)
            bits = (bits ^ bits >> 15) * np.uint32(0x846CA68B)
            bits ^= bits >> 16
        goes_left = bits % 2 == 1
    return np.where(np.isnan(values), bool(node["missing_go_to_left"]), goes_left)


def _map_encodings(
    names: tuple[str, ...], columns: list[TracedColumn]
) -> dict[str, ColumnEncoding | None]:
    """Map the columns that reach the tree, in table order. A numeric column maps to None."""
    encodings: dict[str, ColumnEncoding | None] = {}
    for name, encoding, *_ in columns:
        if (first := encodings.setdefault(name, encoding)) is not encoding:
            conflict = "through two encoders" if encoding and first else "as number and category"
            raise InputError(
                f"column {quote_value(name)} reaches the tree {conflict}, and a feature has one "
                "type; keep one of the two, or copy the column under another name"
            )
    return {name: encodings[name] for name in names if name in encodings}


def _build_feature(name: str, thresholds: FloatArray) -> Feature:
    """Return a numeric feature. Its narrow types are those whose range includes `thresholds`."""
    finite = thresholds[np.isfinite(thresholds)]
    ranges = {kind: NUMBER_TYPES[kind].extremes for kind in NARROW_TYPES}
    narrow_types = [k for k, r in ranges.items() if np.all((r[0] <= finite) & (finite <= r[-1]))]
    return Feature(name, FeatureKind.NUMBER, narrow_types=tuple(narrow_types))


def _compute_counts(probabilities: FloatArray, totals: FloatArray) -> ClassCounts:
    counts = probabilities * totals[:, None]
    if not (np.all((probabilities >= 0) & (counts < 1e300)) and np.all(counts.sum(axis=1) > 0)):
        raise InputError("cannot import a tree fitted with negative or overflowing sample_weight")
    # scikit-learn stores probabilities, so an integer count has a rounding error.
    is_integer = np.isclose(counts, counts.round(), rtol=1e-14, atol=0)
    return ClassCounts.from_dense(np.where(is_integer, counts.round(), counts))


@dataclass(slots=True)
class _ConvertedNode:
    source_index: int  # in scikit-learn's arrays
    parent: int
    levels: Mapping[str, IntArray]  # by encoded column that an ancestor splits on: what gets here
    category_codes: list[int] = field(default_factory=list)
    column_name: str | None = None
    threshold: float = np.nan
    missing_branch: int = NO_BRANCH
    unseen_branch: int = NO_BRANCH
    has_missing: bool = False


class _NodeConverter:
    """Lists the nodes in level order, and merges nested splits on one encoded column."""

    def __init__(self, source: Any, columns: list[TracedColumn]) -> None:
        self.left, self.right = source.children_left.tolist(), source.children_right.tolist()
        self.source_nodes = _read_nodes(source)
        thresholds, missing_left = source.threshold.copy(), source.missing_go_to_left.astype(bool)
        numeric_splits: dict[tuple[Transform, ...], list[int]] = defaultdict(list)
        for node in np.flatnonzero(source.children_left != NO_CHILD).tolist():
            if not (column := columns[self.source_nodes["feature"][node]]).encoding:
                numeric_splits[column.transforms].append(node)
        for transforms, nodes in numeric_splits.items():
            if np.any(source.split_kind[nodes] != NUMERIC_SPLIT):
                raise InputError("cannot import a categorical split on a numeric column")
            if not np.isnan(imputed := apply_transforms(transforms, np.array([np.nan]))):
                missing_left[nodes] = imputed <= thresholds[nodes]
            thresholds[nodes] = invert_thresholds(transforms, thresholds[nodes])
        self.thresholds, self.missing_left = thresholds.tolist(), missing_left.tolist()
        self.row_counts = source.n_node_samples.tolist()
        self.split_columns = [
            None if child == NO_CHILD else columns[index]
            for child, index in zip(self.left, source.feature.tolist(), strict=True)
        ]

    def convert_nodes(self) -> list[_ConvertedNode]:
        nodes = [_ConvertedNode(0, -1, {})]
        for index, node in enumerate(nodes):
            if column := self.split_columns[node.source_index]:
                node.column_name = column.name
                if column.encoding:
                    nodes += self._split_categories(index, node, column.encoding)
                else:
                    nodes += self._split_numbers(index, node)
            node.levels = {}
        return nodes

    def _split_numbers(self, index: int, node: _ConvertedNode) -> list[_ConvertedNode]:
        left, right = self.left[node.source_index], self.right[node.source_index]
        missing_left = self.missing_left[node.source_index]
        node.threshold = self.thresholds[node.source_index]
        node.missing_branch = 0 if missing_left else 1
        # Missing training values are not recorded, but without any NaN goes to the larger child.
        is_default_route = missing_left == (self.row_counts[left] > self.row_counts[right])
        node.has_missing = node.threshold == np.inf or not is_default_route
        return [_ConvertedNode(child, index, node.levels) for child in (left, right)]

    def _split_categories(
        self, index: int, node: _ConvertedNode, encoding: ColumnEncoding
    ) -> list[_ConvertedNode]:
        feature = encoding.feature
        levels = node.levels.get(feature.name, np.arange(len(encoding.codes)))
        branches = self._list_branches(node.source_index, encoding, levels)
        # The default branch is last: that of unseen values or, if none arrive, the largest.
        ranks = [(encoding.codes[b[-1]] == feature.unseen_code, len(b)) for _, b in branches]
        branches.append(branches.pop(ranks.index(max(ranks))))
        codes = [encoding.codes[levels] for _, levels in branches]
        missing_branches = [b for b in range(len(codes)) if feature.missing_code in codes[b]]
        if len(missing_branches) > 1:
            raise InputError(
                f"the tree separates None, NaN or empty text in column {quote_value(feature.name)}"
                ", but all three are one missing value here; use one of them before fitting"
            )
        node.unseen_branch = len(branches) - 1
        node.missing_branch = missing_branches[0] if missing_branches else node.unseen_branch
        node.has_missing = encoding.has_missing and bool(missing_branches)
        listed = [part[part < feature.missing_code].tolist() for part in codes]
        if len(listed[-1]) > MAX_DEFAULT_CATEGORIES:
            listed[-1] = []
        return [
            _ConvertedNode(child, index, {**node.levels, feature.name: levels}, category_codes)
            for (child, levels), category_codes in zip(branches, listed, strict=True)
        ]

    def _list_branches(
        self, root: int, encoding: ColumnEncoding, levels: IntArray
    ) -> list[tuple[int, IntArray]]:
        """Return the nodes below the nested splits on one column, with the levels of each."""
        branches, pending = [], [(root, levels)]
        while pending:
            node, levels = pending.pop()
            if not len(levels):
                raise InputError(
                    "the tree was not fitted on this encoding of "
                    f"{quote_value(encoding.feature.name)}; fit the pipeline as a whole"
                )
            column = self.split_columns[node]
            if column is None or column.encoding is not encoding:
                branches.append((node, levels))
                continue
            outputs = encoding.get_output(column.output_index)[levels]
            values = apply_transforms(column.transforms, outputs)
            goes_left = _route_left(self.source_nodes[node], values)
            pending += (self.left[node], levels[goes_left]), (self.right[node], levels[~goes_left])
        return sorted(branches, key=lambda branch: branch[1][0])
