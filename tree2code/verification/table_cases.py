"""Build test cases for a decision table, from each rule and each of its boundaries."""

import math
import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import numpy.typing as npt

from tree2code.ir.merging import Leaf, Rule, Split
from tree2code.ir.regions import (
    ONLY_MISSING,
    Interval,
    Region,
    RegionWalker,
    ValueSet,
    get_domain,
    get_matching_values,
    list_codes,
)
from tree2code.ir.table_compilation import list_rule_regions
from tree2code.tree import FeatureKind, Tree
from tree2code.tree.number_types import NumberType
from tree2code.tree.table_rules import list_thresholds

MAX_LISTED_CODES = 64  # of one cell, on each side
MAX_SEARCHED_NODES = 20_000
MAX_SEARCH_STEPS = 200_000
MAX_ALTERNATIVES = 4  # the branches that the default of one split is distinguished from
MAX_PROBED_VALUES = 24  # with more boundary values, a threshold is probed only at its own
RANDOM_ROWS_PER_RULE = 3  # these exercise the order of overlapping rules


@dataclass
class _Probe:
    values: ValueSet  # those of the split's feature that still lack a distinguishing row
    taken: Rule
    other: Rule


class _StepLimitedWalker(RegionWalker):
    """After MAX_SEARCH_STEPS, no split has a branch, so every traversal ends at once."""

    step_count = 0

    def partition_region(self, split: Split, region: Region) -> list[tuple[Rule, Region]]:
        self.step_count += 1
        return (
            super().partition_region(split, region) if self.step_count <= MAX_SEARCH_STEPS else []
        )


def build_table_rows(
    tree: Tree, compiled_rules: Iterable[Rule], number_types: Mapping[int, NumberType]
) -> npt.NDArray[np.float64]:
    """Return encoded rows over `tree.used_features`.

    The regions of `compiled_rules` only add inputs, for rules that the code repeats in branches.
    """
    builder = _TableCaseBuilder(tree, number_types)
    regions = [*list_rule_regions(tree.features, rule) for rule in tree.table_rules]
    rows = [builder.build_row(region, True) for region in regions * RANDOM_ROWS_PER_RULE]
    for root in compiled_rules:
        regions += _list_leaf_regions(root)
        rows += builder.list_distinguishing_rows(root)
    for items in dict.fromkeys(frozenset(region.items()) for region in regions):
        rows += builder.list_boundary_rows(dict(sorted(items)))
    return np.array(rows).reshape(len(rows), len(tree.used_features))


def _list_leaf_regions(root: Rule) -> Iterator[Region]:
    walker = RegionWalker()
    stack: list[tuple[Rule, Region]] = [(root, {})]
    while stack:
        rule, region = stack.pop()
        if isinstance(rule, Leaf):
            yield region
        elif not rule.arms:
            stack += walker.partition_region(rule, region)
        else:
            for conditions, _ in rule.arms:
                arm_region = dict(region)
                for condition in conditions:
                    values = get_matching_values(condition)
                    arm_region[condition.column] = values & arm_region.get(condition.column, values)
                yield arm_region


class _TableCaseBuilder:
    def __init__(self, tree: Tree, number_types: Mapping[int, NumberType]) -> None:
        self.tree, self.number_types, self.random = tree, number_types, random.Random(0)
        self.indices = {column: index for index, column in enumerate(tree.used_features)}
        self.choices: list[list[float]] = []
        for column in tree.used_features:
            if column in number_types:
                bounds = list_thresholds(tree.table_rules, column)
                self.choices.append(self._list_neighbors(column, bounds))
            else:
                self.choices.append([*range(tree.features[column].unseen_code + 1)])
        self._values: dict[tuple[int, object], tuple[list[float], list[float]]] = {}
        # A missing value matches only wildcards, so it keeps other rules from shadowing this one.
        self.neutral_row = [
            choices[-1] if column in number_types else choices[-2]
            for column, choices in zip(tree.used_features, self.choices, strict=True)
        ]

    def _list_neighbors(self, column: int, bounds: Iterable[float]) -> list[float]:
        """Return the values on both sides of each bound, then the missing value."""
        number_type = self.number_types[column]
        lowest, highest = number_type.extremes[0], number_type.extremes[-1]
        values: list[float] = []
        for bound in bounds:
            if math.isfinite(bound):
                below = number_type.floor(bound)
                values += below, number_type.nextafter(below, math.inf)
            else:
                values.append(lowest if bound < 0 else highest)
        values = [value for value in values if lowest <= value <= highest] or [0.0]
        return [*values, math.nan] if number_type.has_missing else values

    def _get_values(self, column: int, values: Interval | int) -> tuple[list[float], list[float]]:
        """Return the values to try in `column` that are inside `values`, and all of them."""
        if (column, values) not in self._values:
            if isinstance(values, Interval):
                tried = self._list_neighbors(column, values[:2])
                inside = sorted(
                    filter(values.contains_value, tried), key=lambda v: not math.isfinite(v)
                )
            else:
                feature = self.tree.features[column]
                inside = [*list_codes(values)[:MAX_LISTED_CODES]]
                outside = list_codes(get_domain(feature) & ~values)
                is_negated = values >> feature.unseen_code
                tried = [*inside, *outside[: MAX_LISTED_CODES if is_negated else 2], *outside[-2:]]
                tried.append(feature.unseen_code)
            self._values[column, values] = inside or tried, tried
        return self._values[column, values]

    def build_row(self, region: Region, is_random: bool = False) -> list[float]:
        row = list(map(self.random.choice, self.choices) if is_random else self.neutral_row)
        for column, values in region.items():
            inside = self._get_values(column, values)[0]
            row[self.indices[column]] = self.random.choice(inside) if is_random else inside[0]
        return row

    def list_distinguishing_rows(self, root: Rule) -> list[list[float]]:
        """For each condition and boundary value, find a row whose result needs the right branch.

        Overlapping rules can shadow every row that is built from one rule alone. This search
        expands `root` to a plain tree, so it is skipped if that has over MAX_SEARCHED_NODES.
        """
        walker, rows = _StepLimitedWalker(), []
        nodes = list(islice(walker.visit_rules(root, {}), MAX_SEARCHED_NODES + 1))
        untested: dict[Split, list[_Probe]] = {}
        for split, region in nodes if len(nodes) <= MAX_SEARCHED_NODES else ():
            if isinstance(split, Leaf):
                continue
            column = split.column
            if split not in untested:
                untested[split] = self._list_probes(split, walker.get_branches(split))
            for probe in untested[split]:
                while values := probe.values and probe.values & region.get(column, probe.values):
                    subregion = {**region, column: values}
                    differences = walker.find_differences(probe.taken, probe.other, subregion)
                    found = next((r for r, _, _ in differences if self._is_inhabited(r)), None)
                    if found is None:
                        break
                    rows += self._vary_column(
                        found, column, self._get_values(column, found[column])[0]
                    )
                    probe.values = 0 if split.is_numeric else probe.values & ~found[column]
        return rows

    def _list_probes(self, split: Split, branches: list[tuple[ValueSet, Rule]]) -> list[_Probe]:
        *listed, (default_values, default) = branches
        probes = [_Probe(values, rule, default) for values, rule in listed]
        probes += (_Probe(default_values, default, rule) for _, rule in listed[:MAX_ALTERNATIVES])
        if not split.is_numeric:
            return probes
        values = self.choices[self.indices[split.column]]
        if len(values) > MAX_PROBED_VALUES:
            values = self._list_neighbors(split.column, [split.branches[0][0].cut])
        points = [
            ONLY_MISSING if math.isnan(v) else Interval(math.nextafter(v, -math.inf), v, False)
            for v in values
        ]
        return [
            replace(p, values=p.values & point) for p in probes for point in (*points, p.values)
        ]

    def _is_inhabited(self, region: Region) -> bool:
        """An interval may contain no integer, and a typed boolean has no unseen value."""
        for column, values in region.items():
            feature, value = self.tree.features[column], self._get_values(column, values)[0][0]
            if isinstance(values, Interval) and not values.contains_value(value):
                return False
            if feature.kind is FeatureKind.BOOLEAN and value == feature.unseen_code:
                return False
        return True

    def _vary_column(self, region: Region, column: int, values: list[float]) -> list[list[float]]:
        base, index = self.build_row(region), self.indices[column]
        return [[*base[:index], value, *base[index + 1 :]] for value in values]

    def list_boundary_rows(self, region: Region) -> list[list[float]]:
        rows = [self.build_row(region)]
        for column, values in region.items():
            rows += self._vary_column(region, column, self._get_values(column, values)[1])
        return rows
