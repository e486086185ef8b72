"""Convert a tree to rules, merging the branches that are structurally equal."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal

import numpy as np

from tree2code.ir.conditions import Condition, build_category_condition, build_threshold_condition
from tree2code.tree import LEAF, NO_BRANCH, Tree
from tree2code.tree.table_rules import TableRule
lazy from tree2code.ir.reasons import list_reasons
lazy from tree2code.ir.table_compilation import compile_table_rules

# What a generated function returns. The values are keys of the template context's `functions`;
# "shares" is the class probabilities.
type OutputKind = Literal["label", "rule_id", "shares", "reason"]


@dataclass(slots=True, eq=False)
class Leaf:
    value: Any  # a label, a rule id, a reason, or (class index, probability) pairs
    rows: float  # the weighted count of training rows
    correct_rows: float  # those of them that have the predicted label
    structure_id: int  # equal for rules with the same conditions and values
    nesting_depth: int = 0
    table_rules: tuple[TableRule, ...] = ()  # in a decision table, the rules that it implements


@dataclass(slots=True, eq=False)
class Split:
    """Mutually exclusive conditions on one feature."""

    column: int
    branches: list[tuple[Condition, Rule]]
    default: Rule
    default_codes: tuple[int, ...]  # the codes, missing included, that took `default` in training
    structure_id: int
    nesting_depth: int  # the minimum block depth that its code needs
    is_numeric: bool = False
    # In a decision table: an equivalent first-hit list of conjunctions, of which the last is empty.
    # The splits below then share their children, so code is generated from this list.
    arms: Sequence[tuple[tuple[Condition, ...], Leaf]] = ()

    @property
    def children(self) -> list[Rule]:
        return [*(rule for _, rule in self.branches), self.default]


type Rule = Leaf | Split


def get_node_outputs(tree: Tree, kind: OutputKind) -> Sequence[Hashable]:
    """Return the output for a row that terminates at each node."""
    if kind == "label":
        return [tree.classes[index] for index in tree.predictions.tolist()]
    if kind == "rule_id":
        return tree.rule_ids.tolist() if tree.table_rules else range(tree.node_count)
    if kind == "reason":
        return list_reasons(tree)
    weights = iter(tree.probabilities.weights.tolist())
    classes = tree.probabilities.classes.to_tuples()
    return [tuple(zip(indices, weights, strict=False)) for indices in classes]


def merge_tree(tree: Tree, node_outputs: Sequence[Hashable]) -> Rule:
    """Return the rules that give `node_outputs[node]` to a row that terminates at `node`."""
    if tree.table_rules:
        return compile_table_rules(tree, node_outputs)
    return _RuleMerger(tree, node_outputs).merge_nodes()


class _RuleMerger:
    def __init__(self, tree: Tree, node_outputs: Sequence[Hashable]) -> None:
        self.tree, self.node_outputs = tree, node_outputs
        self.structure_ids: dict[Hashable, int] = dict(zip(dict.fromkeys(node_outputs), count()))

    def merge_nodes(self) -> Rule:
        tree, category_codes = self.tree, self.tree.category_codes.to_tuples()
        is_leaf = tree.feature == LEAF
        rows = np.where(is_leaf, tree.counts.totals, 0).tolist()
        correct_rows = np.where(is_leaf, tree.counts.get_class_weights(tree.label), 0).tolist()
        # A split node starts as the leaf for the rows without a branch, and is then replaced.
        ids = map(self.structure_ids.__getitem__, self.node_outputs)
        rules: list[Rule] = list(map(Leaf, self.node_outputs, rows, correct_rows, ids, strict=True))
        splits = np.flatnonzero(~is_leaf)[::-1]
        arrays = (
            *(tree.first_child, tree.first_child[1:], tree.feature, tree.threshold),
            *(tree.missing_branch, tree.unseen_branch, tree.has_missing),
        )
        for node, start, end, column, threshold, missing, unseen, has_missing in zip(
            splits.tolist(), *(array[splits].tolist() for array in arrays), strict=True
        ):
            if tree.features[column].is_number:
                rules[node] = self._merge_numeric(column, threshold, missing, *rules[start:end])
                continue
            children = [*rules[start:end], rules[node]]  # NO_BRANCH is -1, so it indexes the last
            codes = [*category_codes[start:end], ()]
            codes[missing] += (tree.features[column].missing_code,)
            rules[node] = self._merge_categorical(column, children, codes, unseen, has_missing)
        return rules[0]

    def _intern_structure(self, key: Hashable) -> int:
        return self.structure_ids.setdefault(key, len(self.structure_ids))

    def _merge_numeric(
        self, column: int, threshold: float, missing_branch: int, left: Rule, right: Rule
    ) -> Rule:
        if left.structure_id == right.structure_id:
            _add_counts(left, right)
            return left
        structure_id = self._intern_structure(
            (column, threshold, missing_branch, left.structure_id, right.structure_id)
        )
        depths = left.nesting_depth, right.nesting_depth
        depth = max(depths) + (depths[0] == depths[1])
        feature = self.tree.features[column]
        condition = build_threshold_condition(column, feature, threshold, missing_branch == 0)
        # NaN and NULL fail every comparison, so their branch must be the `else`.
        if condition.missing or condition.op == "is present":
            condition, left, right = condition.negation, right, left
        return Split(column, [(condition, left)], right, (), structure_id, depth, is_numeric=True)

    def _merge_categorical(
        self,
        column: int,
        children: list[Rule],
        child_codes: list[tuple[int, ...]],
        unseen_branch: int,
        has_missing: bool,
    ) -> Rule:
        default = children[unseen_branch]
        groups: dict[int, tuple[Rule, list[int]]] = {default.structure_id: (default, [])}
        for rule, codes in zip(children, child_codes, strict=True):
            if rule is not children[NO_BRANCH] or codes:
                merged, merged_codes = groups.setdefault(rule.structure_id, (rule, []))
                merged_codes += codes
                if merged is not rule:
                    _add_counts(merged, rule)
        feature = self.tree.features[column]
        missing_code = feature.missing_code
        _, default_codes = groups.pop(default.structure_id)
        if not groups:
            return default
        arms = sorted((tuple(sorted(codes)), rule) for rule, codes in groups.values())
        branches = []
        for codes, rule in arms:
            missing = codes[-1] == missing_code
            listed = codes[:-1] if missing else codes
            branches.append((build_category_condition(column, feature, listed, missing), rule))
        structure_id = self._intern_structure(
            (column, default.structure_id, *((codes, rule.structure_id) for codes, rule in arms))
        )
        seen_codes = tuple(sorted(c for c in default_codes if c != missing_code or has_missing))
        *_, second, deepest = sorted([default.nesting_depth, *(r.nesting_depth for _, r in arms)])
        return Split(column, branches, default, seen_codes, structure_id, max(deepest, second + 1))


def _add_counts(destination: Rule, source: Rule) -> None:
    """Add the training rows of `source` to `destination`, which has the same structure."""
    pairs = [(destination, source)]
    while pairs:
        match pairs.pop():
            case Leaf() as leaf, Leaf() as other_leaf:
                leaf.rows += other_leaf.rows
                leaf.correct_rows += other_leaf.correct_rows
            case Split() as split, Split() as other:
                split.default_codes = tuple(sorted({*split.default_codes, *other.default_codes}))
                pairs += zip(split.children, other.children, strict=True)
