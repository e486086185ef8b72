"""A direct implementation of docs/learning.md: one node at a time, scoring every split."""

import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from tree2code.training.thresholds import select_threshold
from tree2code.tree import NO_BRANCH

TOLERANCE = 1e-10


@dataclass
class ReferenceSplit:
    feature: int
    branches: list
    missing_branch: int = NO_BRANCH
    has_missing: bool = False
    threshold: float | None = None
    category_codes: list | None = None
    gain: float = 0.0


@dataclass
class ReferenceNode:
    rows: list
    depth: int
    split: ReferenceSplit | None = None
    children: list = field(default_factory=list)


def find_first_best(items, get_score):
    best_score = max(map(get_score, items))
    return next(item for item in items if get_score(item) >= best_score - TOLERANCE)


def compute_entropy(weights):
    return -sum(weight / sum(weights) * math.log2(weight / sum(weights)) for weight in weights)


def compute_gini(weights):
    return 1 - sum((weight / sum(weights)) ** 2 for weight in weights)


class ReferenceLearner:
    def __init__(self, data, options):
        self.data, self.options = data, options
        self.columns = [column.tolist() for column in data.columns]
        self.labels = data.labels.tolist()
        self.all_rows = list(range(data.row_count))
        self.weights = [1.0] * data.row_count if data.weights is None else data.weights.tolist()
        self.row_weight = min(1, self.sum_weights(self.all_rows) / data.row_count)
        self.raw_weights = self.weights
        if options.balanced:
            counts = self.count_classes(self.all_rows)
            mean_count = sum(counts.values()) / len(counts)
            pairs = zip(self.weights, self.labels, strict=True)
            self.weights = [weight * mean_count / counts[label] for weight, label in pairs]

    def sum_weights(self, rows):
        return math.fsum(self.weights[row] for row in rows)

    def count_classes(self, rows, weights=None):
        counts = Counter()
        for row in rows:
            counts[self.labels[row]] += (weights or self.weights)[row]
        return dict(sorted(counts.items()))

    def find_majority(self, rows):
        counts = self.count_classes(rows)
        return find_first_best(list(counts), counts.get)

    def compute_impurity(self, rows):
        compute = compute_gini if self.options.criterion == "gini" else compute_entropy
        return compute(self.count_classes(rows).values())

    def list_numeric_splits(self, feature, rows):
        x = self.columns[feature]
        missing = [row for row in rows if math.isnan(x[row])]
        present = [row for row in rows if row not in missing]
        for lower, upper in pairwise(sorted({x[row] for row in present})):
            threshold = select_threshold(
                lower, upper, all(v % 1 == 0 for v in x if math.isfinite(v))
            )
            left = [row for row in present if x[row] <= threshold]
            right = [row for row in present if x[row] > threshold]
            if missing:
                yield ReferenceSplit(feature, [left + missing, right], 0, True, threshold)
                yield ReferenceSplit(feature, [left, right + missing], 1, True, threshold)
            else:
                heavier = int(self.sum_weights(right) > self.sum_weights(left) + TOLERANCE)
                yield ReferenceSplit(feature, [left, right], heavier, False, threshold)
        if missing and present:
            yield ReferenceSplit(feature, [present, missing], 1, True, math.inf)

    def list_categorical_splits(self, feature, rows):
        x, missing = self.columns[feature], self.data.features[feature].missing_code
        groups = {code: [r for r in rows if x[r] == code] for code in sorted({x[r] for r in rows})}
        partitions = [[[code] for code in groups]]
        if self.options.splits == "binary":
            subsets = map(set, self.list_subsets(groups, rows))
            partitions = [sorted([sorted(groups.keys() - s), sorted(s)]) for s in subsets]
        for parts in partitions if len(groups) > 1 else []:
            branches = [[row for code in part for row in groups[code]] for part in parts]
            branch = next((i for i, part in enumerate(parts) if missing in part), NO_BRANCH)
            codes = [[code for code in part if code != missing] for part in parts]
            yield ReferenceSplit(feature, branches, branch, missing in groups, None, codes)

    def list_subsets(self, groups, rows):
        codes, is_binary = list(groups), len(self.data.classes) == 2
        if len(codes) <= 8 and not (is_binary and self.options.min_leaf == 1):
            for mask in range(1, 2 ** (len(codes) - 1)):
                yield [code for bit, code in enumerate(codes[1:]) if mask >> bit & 1]
            return
        counts = self.count_classes(rows)
        common_labels = sorted(counts, key=lambda label: -round(counts[label], 9))[:4]
        for label in [0] if is_binary else common_labels:
            keys = {
                code: (
                    round(self.count_classes(group).get(label, 0) / self.sum_weights(group), 9),
                    self.find_majority(group),
                )
                for code, group in groups.items()
            }
            order = sorted(codes, key=keys.get)
            yield from (order[start:] for start in range(1, len(order)))

    def is_valid_split(self, split):
        min_weight = self.options.min_leaf - TOLERANCE if self.options.min_leaf > 1 else 0
        sizes = (math.fsum(self.raw_weights[row] for row in rows) for rows in split.branches)
        fits_budget = len(split.branches) <= (self.options.max_leaves or math.inf)
        return fits_budget and min(sizes) >= min_weight

    def list_best_splits(self, rows):
        """Yield the best split of each feature that has a valid one."""
        for index, feature in enumerate(self.data.features):
            search = self.list_numeric_splits if feature.is_number else self.list_categorical_splits
            splits = list(filter(self.is_valid_split, search(index, rows)))
            for split in splits:
                cost = sum(self.sum_weights(b) * self.compute_impurity(b) for b in split.branches)
                split.gain = self.compute_impurity(rows) - cost / self.sum_weights(rows)
            if splits:
                yield find_first_best(splits, lambda split: split.gain)

    def compute_gain_ratio(self, split):
        return split.gain / compute_entropy(list(map(self.sum_weights, split.branches)))

    def create_node(self, rows, depth):
        is_open = len(self.count_classes(rows)) > 1 and depth != self.options.max_depth
        splits = list(self.list_best_splits(rows)) if is_open else []
        if not splits:
            return ReferenceNode(rows, depth)
        if self.options.criterion != "gain-ratio":
            return ReferenceNode(rows, depth, find_first_best(splits, lambda split: split.gain))
        mean_gain = sum(split.gain for split in splits) / len(splits)
        splits = [split for split in splits if split.gain >= mean_gain - TOLERANCE]
        return ReferenceNode(rows, depth, find_first_best(splits, self.compute_gain_ratio))

    def grow_tree(self):
        root, total = self.create_node(self.all_rows, 0), self.sum_weights(self.all_rows)
        pending = [root] if root.split else []
        remaining = (self.options.max_leaves or math.inf) - 1
        while pending:
            node = find_first_best(
                pending, lambda n: n.split.gain * self.sum_weights(n.rows) / total
            )
            pending = [other for other in pending if other is not node]
            if len(node.split.branches) - 1 <= remaining:
                remaining -= len(node.split.branches) - 1
                node.children = [self.create_node(r, node.depth + 1) for r in node.split.branches]
                pending += [child for child in node.children if child.split]
        if self.options.prune:
            self.prune_subtree(root)
        return root

    def prune_subtree(self, node):
        """Return the total penalty of the remaining leaves."""
        strength, weight = self.options.prune_strength, self.sum_weights(node.rows)
        errors = weight - max(self.count_classes(node.rows).values())
        if self.options.prune == "cost":
            as_leaf = errors / self.sum_weights(self.all_rows) + strength
        else:
            n, z = weight / self.row_weight, 0.67 if strength is None else strength
            rate = min((errors / self.row_weight + 0.5) / n, 1)
            margin = z * math.sqrt(rate * (1 - rate) / n + z**2 / (4 * n**2))
            as_leaf = n * (rate + z**2 / (2 * n) + margin) / (1 + z**2 / n)
        as_subtree = sum(map(self.prune_subtree, node.children)) if node.children else math.inf
        if as_leaf <= as_subtree * (1 + 1e-9):
            node.children = []
        return min(as_leaf, as_subtree)

    def describe_node(self, node):
        """Return the same structure as `describe_tree`."""
        raw_counts = self.count_classes(node.rows, self.raw_weights)
        counts = {label: float(f"{n:.7g}") for label, n in raw_counts.items()}
        if not node.children:
            return counts, self.find_majority(node.rows)
        s, children = node.split, list(map(self.describe_node, node.children))
        split = (s.feature, s.threshold, s.category_codes, s.missing_branch, s.has_missing)
        return counts, self.find_majority(node.rows), split, children


def describe_reference_tree(data, options):
    learner = ReferenceLearner(data, options)
    return learner.describe_node(learner.grow_tree())


def describe_tree(tree, node=0):
    weights = tree.counts.to_dense([node], len(tree.classes))[0]
    counts = {label: float(f"{n:.7g}") for label, n in enumerate(weights) if n}
    children = tree.get_children(node)
    if not children:
        return counts, int(tree.label[node])
    is_number = tree.features[tree.feature[node]].is_number
    split = (
        int(tree.feature[node]),
        float(tree.threshold[node]) if is_number else None,
        None if is_number else [tree.category_codes[child].tolist() for child in children],
        int(tree.missing_branch[node]),
        bool(tree.has_missing[node]),
    )
    return counts, int(tree.label[node]), split, [describe_tree(tree, child) for child in children]
