"""Check the invariants of a tree that was loaded from an untrusted file."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tree2code.errors import InputError
from tree2code.formatting import quote_value
from tree2code.tree.arrays import LEAF, NO_BRANCH, Tree
from tree2code.tree.dates import MAX_DAY, MIN_DAY
from tree2code.tree.features import BOOLEAN_PAIRS, Feature, FeatureKind, Label, fold_case
from tree2code.tree.segments import BoolArray, IntArray
from tree2code.tree.table_rules import Cell


def require_invariant(holds: object, error_message: str) -> None:
    if not holds:
        raise InputError(f"damaged model: {error_message}")


def validate_tree(tree: Tree) -> None:
    names = {feature.name for feature in tree.features}
    require_invariant(len(names) == len(tree.features), "two features have the same name")
    for feature in tree.features:
        _validate_feature(feature)
    if tree.table_rules:
        _validate_table(tree)
    else:
        _validate_values(tree.classes, {str, int, bool}, "the classes")
        _validate_structure(tree)
        _validate_branches(tree)
        _validate_category_codes(tree)
    for column in (c for c in tree.used_features if tree.features[c].kind is FeatureKind.DATE):
        days = filter(math.isfinite, tree.feature_thresholds[column])
        require_invariant(all(MIN_DAY - 1 < day <= MAX_DAY for day in days), "a date is invalid")


def _validate_table(tree: Tree) -> None:
    labels, width = [c for c in tree.classes if c is not None], len(tree.output_names)
    has_shape = all((len(c) if isinstance(c, tuple) else -1) == (width or -1) for c in labels)
    require_invariant(labels and has_shape, "the classes do not match the outputs")
    require_invariant(
        len(set(tree.classes)) == len(tree.classes), "the classes contain a duplicate"
    )
    require_invariant(len(set(tree.output_names)) == width, "two outputs have the same name")
    for index in range(width or 1):
        values = {(type(v), v) for v in (c[index] if isinstance(c, tuple) else c for c in labels)}
        _validate_values([value for _, value in values], {str, int, bool, float}, "the classes")
    numbers = {rule.number for rule in tree.table_rules}
    require_invariant(len(numbers) == len(tree.table_rules), "two rules have the same number")
    for rule in tree.table_rules:
        columns = {cell.column for cell in rule.cells if cell.column < len(tree.features)}
        is_valid = len(columns) == len(rule.cells) and all(
            _is_valid_cell(cell, tree.features[cell.column]) for cell in rule.cells
        )
        require_invariant(is_valid, f"rule {rule.number} has an invalid cell")


def _is_valid_cell(cell: Cell, feature: Feature) -> bool:
    if feature.is_number:
        bounds = [*interval for interval in cell.intervals]
        is_ordered = bounds == sorted(bounds) and all(low < high for low, high in cell.intervals)
        return is_ordered and not cell.codes and not cell.is_negated
    codes = (*cell.codes, len(feature.categories))
    return not cell.intervals and all(first < second for first, second in pairwise(codes))


def _require_nodes(holds: BoolArray, error_message: str, nodes: IntArray | None = None) -> None:
    """`nodes` gives the node of each entry of `holds`, if that is not its index."""
    if not holds.all():
        index = int(holds.argmin())
        require_invariant(False, f"node {index if nodes is None else nodes[index]} {error_message}")


def _validate_values(values: Sequence[Label], types: set[type], subject: str) -> None:
    actual_types = set(map(type, values))
    is_uniform = len(actual_types) <= 1 and actual_types <= types
    require_invariant(is_uniform, f"{subject} have the wrong type")
    require_invariant(len(set(values)) == len(values), f"{subject} contain a duplicate")
    require_invariant("" not in values, f"{subject} contain an empty string")


def _validate_feature(feature: Feature) -> None:
    subject, cleaning = f"feature {quote_value(feature.name)}", feature.cleaning
    types: set[type] = {int if feature.kind is FeatureKind.INTEGER else str}
    _validate_values(
        feature.categories, set() if feature.is_number else types, f"the categories of {subject}"
    )
    texts = tuple(map(str, feature.categories))
    if feature.kind is FeatureKind.BOOLEAN:
        require_invariant(tuple(map(str.lower, texts)) in BOOLEAN_PAIRS, f"{subject} is no boolean")
    is_trimmed = all(text == text.strip(cleaning.trim) for text in texts)
    require_invariant(is_trimmed, f"{subject} has a padded category")
    if feature.ignore_case:
        is_distinct = len(set(map(fold_case, texts))) == len(texts)
        require_invariant(is_distinct, f"{subject} has categories that differ only by case")
    is_text_only = feature.ignore_case or feature.retired_codes
    require_invariant(
        feature.kind is FeatureKind.TEXT or not is_text_only, f"{subject} is not text"
    )
    has_valid_codes = len(feature.stable_codes) == len(texts)
    require_invariant(has_valid_codes, f"{subject} has invalid retired codes")
    require_invariant(cleaning.decimal not in cleaning.drop, f"{subject} drops its decimal point")


def _validate_structure(tree: Tree) -> None:
    nodes, classes = np.arange(tree.node_count), tree.counts.classes
    _require_nodes(tree.parent < nodes, "does not follow its parent, which allows a cycle")
    _require_nodes((tree.parent >= 0) | (nodes == 0), "has no parent")
    _require_nodes(np.diff(tree.parent, prepend=-1) >= 0, "is not in level order")
    _require_nodes(classes.sizes > 0, "has no rows")
    weights = tree.counts.weights
    is_valid = (weights > 0) & (weights < 1e300)
    _require_nodes(is_valid, "has an invalid row count", classes.segment_indices)
    largest_class = max(int(tree.label.max()), int(classes.values.max()), tree.unseen_label or 0)
    require_invariant(largest_class < len(tree.classes), "a class index is out of range")
    for ragged in (classes, tree.category_codes):
        is_ascending = np.diff(ragged.segment_indices << 32 | ragged.values) > 0
        _require_nodes(is_ascending, "has unsorted indices", ragged.segment_indices)


def _validate_branches(tree: Tree) -> None:
    child_counts, missing, unseen = (
        np.diff(tree.first_child),
        tree.missing_branch,
        tree.unseen_branch,
    )
    is_leaf = tree.feature == LEAF
    is_numeric = np.array([*(feature.is_number for feature in tree.features), False])[tree.feature]
    _require_nodes(is_numeric | np.isnan(tree.threshold), "has a threshold but no numeric split")
    _require_nodes(~is_leaf | (child_counts == 0), "is a leaf with children")
    _require_nodes(is_leaf | (child_counts >= 2), "is a split with fewer than two branches")
    _require_nodes(~is_numeric | (child_counts == 2), "is a numeric split with over two branches")
    _require_nodes(np.maximum(missing, unseen) < child_counts, "routes to no branch")
    _require_nodes(~is_numeric | (missing != NO_BRANCH), "has no branch for a missing number")
    _require_nodes(~is_numeric | (unseen == NO_BRANCH), "has a branch for an unseen number")
    _require_nodes(~np.isinf(tree.threshold) | (missing == 1), "has no threshold")


def _validate_category_codes(tree: Tree) -> None:
    codes, nodes = tree.category_codes, tree.category_codes.segment_indices
    require_invariant(codes.sizes[0] == 0, "the root has category codes")
    splits = tree.parent[nodes].astype(np.int64)
    category_counts = np.array([len(feature.categories) for feature in tree.features], np.int64)
    is_known = codes.values < category_counts[tree.feature[splits]]
    _require_nodes(is_known, "has a category code out of range", nodes)
    keys = np.sort(splits << 32 | codes.values)
    _require_nodes(np.diff(keys) > 0, "routes a category to two branches", keys >> 32)
    children, parents = np.arange(1, tree.node_count), tree.parent[1:]
    branches = children - tree.first_child[parents]
    is_reachable = ~np.isnan(tree.threshold[parents]) | (codes.sizes[1:] > 0)
    is_reachable |= branches == tree.missing_branch[parents]
    is_reachable |= branches == tree.unseen_branch[parents]
    _require_nodes(is_reachable, "is unreachable", children)
