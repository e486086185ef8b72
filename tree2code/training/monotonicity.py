"""Make a tree's labels monotonic in some features, for every input.

Two leaves are adjacent if raising one feature can move an input from one directly to the other.
A constraint makes each such pair an implication: if one leaf has the label, so must the other.
The cheapest labeling that satisfies all implications is a minimum cut. Where two leaves overlap
only in a sliver, moving a split is much cheaper than relabeling either, so that is tried first.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tree2code.errors import InputError
from tree2code.formatting import format_option, quote_value
from tree2code.ir.regions import Interval, Region, ValueSet, get_domain
from tree2code.options.training import TrainingOptions
from tree2code.training.objective import compute_label_scores, find_class, find_feature
from tree2code.tree import LEAF, NO_BRANCH, Feature, FeatureKind, FloatArray, Label, Tree

MAX_ADJACENCY_STEPS = 3_000_000
MAX_SCORE_CELLS = 20_000_000


class MonotonicConstraint(NamedTuple):
    feature: int
    label: int
    is_increasing: bool


class Implication(NamedTuple):
    """If the leaf `source` has the label, `target` must have it."""

    source: int
    target: int
    overlap: Region  # the values of the other features for which the leaves are adjacent


class MonotonicLabeling(NamedTuple):
    tree: Tree
    loss: float  # the class-weighted training errors
    conflicts: list[tuple[float, Implication]]  # each with the part of `loss` that it causes
    pair_count: int


def parse_constraints(
    options: TrainingOptions, features: Sequence[Feature], classes: Sequence[Label]
) -> list[MonotonicConstraint]:
    constraints, names = [], {feature.name for feature in features}
    for text in options.monotonic:
        positions = [match.start() for match in re.finditer(":[+-]", text)]  # a name may have one
        position = next((p for p in positions if text[:p] in names), positions[0])
        feature = find_feature(features, text[:position], "monotonic")
        if not features[feature].is_number and features[feature].kind is not FeatureKind.BOOLEAN:
            raise InputError(
                f"{format_option('monotonic')} needs a number, date or boolean feature, and "
                f"{quote_value(text[:position])} has unordered categories"
            )
        label, is_increasing = (
            find_class(classes, text[position + 2 :], "monotonic"),
            text[position + 1] == "+",
        )
        if len(classes) == 2 and label == 0:
            label, is_increasing = 1, not is_increasing
        constraints.append(MonotonicConstraint(feature, label, is_increasing))
    if len(classes) > 2 and len({constraint.label for constraint in constraints}) == len(classes):
        raise InputError(f"{format_option('monotonic')} must leave one of the labels unconstrained")
    return constraints


def list_branch_values(tree: Tree, node: int) -> list[ValueSet]:
    feature, missing = tree.features[tree.feature[node]], int(tree.missing_branch[node])
    if feature.is_number:
        threshold = float(tree.threshold[node])
        return [
            Interval(-math.inf, threshold, missing == 0),
            Interval(threshold, math.inf, missing == 1),
        ]
    children = tree.get_children(node)
    bitsets = [sum(1 << code for code in tree.category_codes[c].tolist()) for c in children]
    if tree.unseen_branch[node] != NO_BRANCH:
        bitsets[tree.unseen_branch[node]] |= (
            get_domain(feature) - sum(bitsets) - (1 << feature.missing_code)
        )
    if missing != NO_BRANCH:
        bitsets[missing] |= 1 << feature.missing_code
    return bitsets


def label_monotonically(
    tree: Tree, constraints: Sequence[MonotonicConstraint]
) -> MonotonicLabeling:
    """Relabel the leaves at the lowest cost. Below a constrained split, no row may terminate."""
    if tree.node_count * len(tree.classes) > MAX_SCORE_CELLS:
        raise _build_size_error()
    scores = compute_label_scores(tree).to_dense(np.arange(tree.node_count), len(tree.classes))
    available, labels, is_free = scores.copy(), tree.label.copy(), tree.feature == LEAF
    walker, conflicts, pair_count = AdjacencyWalker(tree), [], 0
    for label in sorted({constraint.label for constraint in constraints}):
        implications = [*walker.find_pairs(c) for c in constraints if c.label == label]
        available[:, label] = -1
        profits = np.where(is_free, scores[:, label] - available.max(axis=1), -np.inf)
        members, flows = _find_maximum_closure(profits, implications)
        labels[is_free] = available.argmax(axis=1)[is_free]
        labels[members], is_free[members] = label, False
        conflicts += [(flow, implications[index]) for index, flow in flows.items() if flow > 0]
        pair_count += len(implications)
    errors = scores.sum(axis=1) - scores[np.arange(tree.node_count), labels]
    loss = float(errors[tree.feature == LEAF].sum())
    return MonotonicLabeling(replace(tree, label=labels), loss, conflicts, pair_count)


def _build_size_error() -> InputError:
    return InputError(
        f"the tree is too large for {format_option('monotonic')}; limit it with "
        f"{format_option('max_leaves')} or {format_option('tune', True)}"
    )


class AdjacencyWalker:
    def __init__(self, tree: Tree) -> None:
        self.tree, self.step_count = tree, 0
        self.features: list[int] = tree.feature.tolist()
        self.branches = {
            node: list(zip(tree.get_children(node), list_branch_values(tree, node), strict=True))
            for node in np.flatnonzero(tree.feature != LEAF).tolist()
        }

    def find_pairs(self, constraint: MonotonicConstraint) -> Iterator[Implication]:
        tree, regions = self.tree, dict[int, Region]({0: {}})
        for node, branches in self.branches.items():
            feature, region = self.features[node], regions.pop(node)
            for child, values in branches:
                regions[child] = region | {feature: region.get(feature, values) & values}
            if feature != constraint.feature or math.isinf(
                threshold := float(tree.threshold[node])
            ):
                continue
            # The values on both sides of the split: false and true, or two adjacent doubles.
            sides: list[ValueSet] = [1, 2]
            if tree.features[feature].is_number:
                below, above = (math.nextafter(threshold, end) for end in (-math.inf, math.inf))
                sides = [Interval(below, threshold, False), Interval(threshold, above, False)]
            region = {other: values for other, values in region.items() if other != feature}
            for lower, upper, overlap in self._descend_sides(node, region, sides):
                pair = (lower, upper) if constraint.is_increasing else (upper, lower)
                yield Implication(*pair, overlap)

    def _descend_sides(
        self, split: int, region: Region, sides: list[ValueSet]
    ) -> Iterator[tuple[int, int, Region]]:
        stack = [(split, split, region)]
        while stack:
            lower, upper, region = stack.pop()
            self.step_count += 1
            if self.step_count > MAX_ADJACENCY_STEPS:
                raise _build_size_error()
            side = 0 if lower in self.branches else 1
            if (node := (lower, upper)[side]) not in self.branches:
                if lower != upper:
                    yield lower, upper, region
                continue
            feature = self.features[node]
            for child, values in self.branches[node]:
                pair = (lower, child) if side else (child, upper)
                if feature == self.features[split]:
                    stack += [(*pair, region)] if values & sides[side] else []
                elif shared := region.get(feature, values) & values:
                    stack.append((*pair, region | {feature: shared}))


def _find_maximum_closure(
    profits: FloatArray, implications: list[Implication]
) -> tuple[list[int], dict[int, float]]:
    """Return the most profitable set of nodes that satisfies `implications`, and their flows.

    Each profit is pushed along augmenting paths to the losses that it implies. The nodes that a
    remaining profit reaches are the set.
    """
    excess, flows = profits.tolist(), defaultdict[int, float](float)
    edges = defaultdict[int, list[tuple[int, int, int]]](list)  # neighbor, index and direction
    for index, (source, target, _) in enumerate(implications):
        edges[source].append((target, index, 1))
        edges[target].append((source, index, -1))
    members: set[int] = set()
    for start in np.flatnonzero(profits > 0).tolist():
        while excess[start] > 0 and start not in members:
            queue, previous = [start], {start: (start, 0, 0)}
            for node in queue:  # breadth first; `queue` grows in the loop
                if excess[node] < 0:
                    break
                for neighbor, index, direction in edges[node]:
                    is_new = neighbor not in previous and neighbor not in members
                    if is_new and (direction > 0 or flows.get(index, 0) > 0):
                        previous[neighbor] = node, index, direction
                        queue.append(neighbor)
            else:
                members.update(queue)
                break
            end, path = node, []
            while node != start:
                node, index, direction = previous[node]
                path.append((index, direction))
            amount = min(excess[start], -excess[end], *(flows[i] for i, d in path if d < 0))
            excess[start], excess[end] = excess[start] - amount, excess[end] + amount
            for index, direction in path:
                flows[index] += direction * amount
    return sorted(members), flows
