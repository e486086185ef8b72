"""Regions of the input space, and a traversal of two rules that finds where they differ."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from tree2code.ir.conditions import Condition, Operator
from tree2code.ir.merging import Leaf, Rule, Split
from tree2code.tree import Feature
from tree2code.tree.table_rules import Cell


class Interval(NamedTuple):
    """The numbers with low < x <= high, and optionally the missing value. -inf is no bound."""

    low: float = -math.inf
    high: float = math.inf
    missing: bool = True

    def __and__(self, other: Interval) -> Interval:
        low, high, missing = self
        return Interval(
            low if low > other[0] else other[0],
            high if high < other[1] else other[1],
            missing and other[2],
        )

    def __bool__(self) -> bool:
        return self.missing or self.low < self.high

    @property
    def has_numbers(self) -> bool:
        return self.low < self.high

    def contains_value(self, value: float) -> bool:
        if math.isnan(value):
            return self.missing
        return (self.low < value or self.low == -math.inf) and value <= self.high


ONLY_MISSING = Interval(math.inf, math.inf, True)

# An Interval, or a bitset (an int) of category codes.
type ValueSet = Any
# By feature index; an absent feature is unconstrained. Never mutated.
type Region = dict[int, ValueSet]


def get_domain(feature: Feature) -> ValueSet:
    return Interval() if feature.is_number else (2 << feature.unseen_code) - 1


def get_matching_values(condition: Condition) -> ValueSet:
    _, feature, op, missing, threshold, codes = condition
    if feature.is_number:
        if op in ("<=", "is present"):
            return Interval(-math.inf, threshold, missing)
        return Interval(threshold, math.inf, missing)
    bitset = sum(1 << code for code in codes)
    if op in ("not in", "is present"):
        bitset ^= (1 << feature.missing_code) - 1 | 1 << feature.unseen_code
    return bitset | missing << feature.missing_code


def list_value_sets(feature: Feature, cell: Cell) -> list[ValueSet]:
    """Return the disjoint value sets whose union is `cell`."""
    if not feature.is_number:
        op: Operator = "not in" if cell.is_negated else "in"
        return [
            get_matching_values(Condition(cell.column, feature, op, cell.missing, codes=cell.codes))
        ]
    intervals = [Interval(low, high, False) for low, high in cell.intervals]
    last = intervals.pop() if intervals else ONLY_MISSING
    return [*intervals, last._replace(missing=cell.missing)]


def list_codes(bitset: int) -> list[int]:
    codes = []
    while bitset:
        lowest_bit = bitset & -bitset
        codes.append(lowest_bit.bit_length() - 1)
        bitset ^= lowest_bit
    return codes


class RegionWalker:
    """Traverses rules within regions, and caches the value set of each branch."""

    def __init__(self) -> None:
        self._branches: dict[Split, list[tuple[ValueSet, Rule]]] = {}
        self._children_by_code: dict[Split, dict[int, Rule]] = {}
        self._missing_destinations: dict[Rule, Rule] = {}

    def get_branches(self, split: Split) -> list[tuple[ValueSet, Rule]]:
        """Return every branch with its value set, the default last."""
        branches = self._branches.get(split)
        if branches is None:
            branches = [(get_matching_values(c), rule) for c, rule in split.branches]
            default_values = get_matching_values(split.branches[0][0].negation)
            for bitset, _ in branches[1:]:
                default_values &= ~bitset
            branches.append((default_values, split.default))
            self._branches[split] = branches
        return branches

    def partition_region(self, split: Split, region: Region) -> list[tuple[Rule, Region]]:
        """Return the branches that `region` reaches, each with its subregion."""
        column, branches = split.column, self.get_branches(split)
        allowed = region.get(column)
        if allowed is None:
            return [(rule, {**region, column: values}) for values, rule in branches]
        if len(branches) > 16 and allowed.bit_count() == 1:
            if split not in self._children_by_code:
                children = {c: rule for bitset, rule in branches for c in list_codes(bitset)}
                self._children_by_code[split] = children
            return [(self._children_by_code[split][allowed.bit_length() - 1], region)]
        return [
            (rule, {**region, column: shared})
            for values, rule in branches
            if (shared := allowed & values)
        ]

    def visit_rules(self, rule: Rule, region: Region) -> Iterator[tuple[Rule, Region]]:
        """Yield every reachable split and leaf with its region, in preorder."""
        stack = [(rule, region)]
        while stack:
            rule, region = stack.pop()
            yield rule, region
            if isinstance(rule, Split):
                stack += reversed(self.partition_region(rule, region))

    def find_differences(
        self, first: Rule, second: Rule, region: Region
    ) -> Iterator[tuple[Region, Leaf, Leaf]]:
        """Yield the disjoint subregions of `region` in which two rules return different values."""
        stack = [(first, second, region)]
        while stack:
            first, second, region = stack.pop()
            if isinstance(first, Split):
                stack += [(rule, second, sub) for rule, sub in self._sort_by_depth(first, region)]
            elif isinstance(second, Split):
                stack += [(first, rule, sub) for rule, sub in self._sort_by_depth(second, region)]
            elif first.value != second.value:
                yield region, first, second

    def _sort_by_depth(self, split: Split, region: Region) -> list[tuple[Rule, Region]]:
        """Shallow branches are popped first, so that the first difference is found early."""
        if split.is_numeric and region.get(split.column) is ONLY_MISSING:
            return [(self._route_missing_value(split), region)]
        subregions = self.partition_region(split, region)
        subregions.sort(key=lambda entry: -entry[0].nesting_depth)
        return subregions

    def _route_missing_value(self, split: Split) -> Rule:
        """Skip consecutive splits on one feature. Memoized, so each chain is traversed once."""
        chain: list[Rule] = []
        rule: Rule = split
        while isinstance(rule, Split) and rule.column == split.column:
            chain.append(rule)
            rule = self._missing_destinations.get(rule) or next(
                child for values, child in self.get_branches(rule) if values.missing
            )
        self._missing_destinations.update(dict.fromkeys(chain, rule))
        return rule
