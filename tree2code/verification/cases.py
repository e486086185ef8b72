"""Build test cases from a tree, such that any wrong branch or prediction changes a result."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import numpy.typing as npt

from tree2code.garbage_collection import pause_garbage_collection
from tree2code.ir.conditions import get_branch_condition
from tree2code.ir.merging import OutputKind, Rule, Split, get_node_outputs, merge_tree
from tree2code.ir.regions import (
    ONLY_MISSING,
    Interval,
    Region,
    RegionWalker,
    ValueSet,
    get_matching_values,
    list_codes,
)
from tree2code.tree import LEAF, EncodedColumn, IntArray, Tree, route_rows
from tree2code.tree.number_types import NUMBER_TYPES, NumberType, get_number_type
lazy from tree2code.verification.table_cases import build_table_rows

# Above this, a split gets the categories that it lists and one that it does not.
MAX_EXHAUSTIVE_CATEGORIES = 64
# Typed values verify the rules. Other input formats only verify parsing, so a sample suffices.
MAX_SAMPLED_ROWS = 20_000

# A region, one of its features (or -1), and the values to try there for that feature.
type Probe = tuple[Region, int, list[float]]


@dataclass(frozen=True, eq=False)
class Cases:
    columns: dict[int, EncodedColumn]  # the used features, as `Feature.encode_value` returns them
    row_count: int

    @cached_property
    def unique_values(self) -> dict[int, tuple[EncodedColumn, IntArray]]:
        """Each column's distinct values, and each row's index into them."""
        return {c: np.unique(values, return_inverse=True) for c, values in self.columns.items()}

    def route_rows(self, tree: Tree) -> IntArray:
        return route_rows(tree, self.columns, self.row_count)

    def sample_rows(self, max_rows: int = MAX_SAMPLED_ROWS) -> Cases:
        """Return evenly spaced rows."""
        if self.row_count <= max_rows:
            return self
        rows = np.arange(0, self.row_count, math.ceil(self.row_count / max_rows))
        return Cases({column: values[rows] for column, values in self.columns.items()}, len(rows))


@pause_garbage_collection()
def build_cases(
    tree: Tree,
    outputs: Iterable[OutputKind] = ("label",),
    number_type: str = "double",
    get_rules: Callable[[OutputKind], Rule] | None = None,
) -> Cases:
    """Cover each leaf, both sides of each threshold, each category, and missing and unseen values.

    `get_rules` returns the tree's merged rules, if the caller has cached them.
    """
    if not tree.used_features:
        return Cases({}, 1)
    features = {column: tree.features[column] for column in tree.used_features}
    types = {c: get_number_type(f, number_type) for c, f in features.items() if f.is_number}
    if not tree.table_rules and any(
        domain is not NUMBER_TYPES["double"] for domain in types.values()
    ):
        pairs = zip(tree.feature.tolist(), tree.threshold.tolist(), strict=True)
        thresholds = [types[column].floor(t) if math.isfinite(t) else t for column, t in pairs]
        tree, get_rules = replace(tree, threshold=np.array(thresholds)), None
    rules = [
        get_rules(k) if get_rules else merge_tree(tree, get_node_outputs(tree, k)) for k in outputs
    ]
    if tree.table_rules:
        return _convert_rows(tree, _deduplicate_rows(build_table_rows(tree, rules, types)))
    builder = _CaseBuilder(tree, types)
    for rule in rules:
        builder.probe_splits(rule)
    rows = builder.build_rows(builder.probes)
    # Merging hides leaves, and is itself under test.
    is_unreached = tree.feature == LEAF
    is_unreached[_convert_rows(tree, rows).route_rows(tree)] = False
    leaf_rows = builder.build_rows(builder.probe_leaves(np.flatnonzero(is_unreached).tolist()))
    return _convert_rows(tree, np.concatenate((rows, leaf_rows)))


def _deduplicate_rows(rows: npt.NDArray[np.float64]) -> npt.NDArray[np.float64]:
    _, first_indices = np.unique(rows.view(f"V{rows.strides[0]}").ravel(), return_index=True)
    return rows.take(np.sort(first_indices), axis=0)


def _convert_rows(tree: Tree, rows: npt.NDArray[np.float64]) -> Cases:
    columns: dict[int, EncodedColumn] = {
        column: rows[:, index].astype(np.float64 if tree.features[column].is_number else np.int32)
        for index, column in enumerate(tree.used_features)
    }
    return Cases(columns, len(rows))


class _CaseBuilder:
    def __init__(self, tree: Tree, number_types: dict[int, NumberType]) -> None:
        self.tree, self.number_types, self.walker = tree, number_types, RegionWalker()
        self.root_region: Region = {
            column: Interval(domain.extremes[0] - 1, domain.extremes[-1], domain.has_missing)
            for column, domain in number_types.items()
            if math.isfinite(domain.extremes[0])
        }
        self.untried_extremes = set(number_types)
        self.probes: list[Probe] = []

    def probe_splits(self, root: Rule) -> None:
        for rule, region in self.walker.visit_rules(root, self.root_region):
            if isinstance(rule, Split):
                (self._probe_threshold if rule.is_numeric else self._probe_categories)(rule, region)

    def probe_leaves(self, leaves: list[int]) -> list[Probe]:
        """Return a probe for each of `leaves` that is reachable."""
        parents, first_children = self.tree.parent.tolist(), self.tree.first_child.tolist()
        regions = {0: self.root_region}
        for node in leaves:
            path = []
            while node not in regions:
                path.append(node)
                node = parents[node]
            for child in reversed(path):
                parent = parents[child]
                condition = get_branch_condition(self.tree, parent, child - first_children[parent])
                column, values = condition.column, get_matching_values(condition)
                allowed = regions[parent].get(column, values)
                regions[child] = {**regions[parent], column: values & allowed}
        return [(regions[leaf], -1, [0]) for leaf in leaves if all(regions[leaf].values())]

    def _probe_threshold(self, split: Split, region: Region) -> None:
        column, (condition, taken) = split.column, split.branches[0]
        domain = self.number_types[column]
        allowed: Interval = region.get(column, Interval())
        difference = self._find_difference(taken, split.default, region)
        low = allowed & Interval(-math.inf, condition.cut, False)
        high = allowed & Interval(condition.cut, math.inf, False)
        sides = [(ONLY_MISSING, [math.nan])] if allowed.missing else []
        if low:
            sides.append(
                (low, [edge := self._pick_value(column, low), domain.nextafter(edge, -math.inf)])
            )
        if high:
            sides.append((high, [domain.nextafter(high.low, math.inf)]))
        for side, values in sides:
            values = list(filter(side.contains_value, values))
            if difference and difference.get(column, allowed).contains_value(values[0]):
                self.probes.append((difference, column, values))
            else:
                self._probe_side(split, {**region, column: side}, values)
        if column in self.untried_extremes:
            self.untried_extremes.remove(column)
            self.probes.append((difference or region, column, [*domain.extremes, -0.0]))

    def _probe_side(self, split: Split, side: Region, values: list[float]) -> None:
        """On one side of the threshold, find the nearest input that distinguishes the branches."""
        column, (condition, taken), edge = split.column, split.branches[0], values[0]
        domain, at_edge = self.number_types[column], side
        if not math.isnan(edge):
            at_edge = {**side, column: Interval(domain.nextafter(edge, -math.inf), edge, False)}
        difference = self._find_difference(taken, split.default, at_edge)
        self.probes.append((difference or at_edge, column, values))
        if difference or at_edge is side:
            return
        regions = [entry[0] for entry in self.walker.find_differences(taken, split.default, side)]
        if regions and edge <= condition.cut:
            nearest = max(regions, key=lambda region: region[column].high)
            self.probes.append((nearest, column, [self._pick_value(column, nearest[column])]))
        elif regions:
            nearest = min(regions, key=lambda region: region[column].low)
            self.probes.append((nearest, column, [domain.nextafter(nearest[column].low, math.inf)]))

    def _probe_categories(self, split: Split, region: Region) -> None:
        column, branches = split.column, self.walker.get_branches(split)
        feature = self.tree.features[column]
        deepest = max((rule for _, rule in split.branches), key=lambda rule: rule.nesting_depth)
        for bitset, rule in branches:
            bitset &= region.get(column, -1)
            if rule is split.default:
                if len(feature.categories) > MAX_EXHAUSTIVE_CATEGORIES:
                    listed = sum(1 << c for c in split.default_codes) | 3 << feature.missing_code
                    unlisted = bitset & ~listed
                    bitset = bitset & listed | unlisted & -unlisted
                # Only a branch that matches missing values, or all others, can capture these.
                alternatives = [branches[0][1], branches[-2][1], deepest]
            else:
                alternatives = [split.default, deepest]  # the two that can be written last
            for other in dict.fromkeys(alternatives):
                if other is not rule and (other is alternatives[0] or other.nesting_depth):
                    self._probe_codes(rule, other, region, column, bitset)

    def _probe_codes(
        self, rule: Rule, other: Rule, region: Region, column: int, bitset: int
    ) -> None:
        """Try each code where `rule` and `other` differ, or anywhere if they do not."""
        while bitset:
            subregion = {**region, column: bitset}
            difference = self._find_difference(rule, other, subregion) or subregion
            self.probes.append((difference, column, list(list_codes(difference[column]))))
            bitset &= ~difference[column]

    def _find_difference(self, first: Rule, second: Rule, region: Region) -> Region | None:
        for difference, _, _ in self.walker.find_differences(first, second, region):
            return difference
        return None

    def _pick_value(self, column: int, values: ValueSet) -> float:
        if not isinstance(values, Interval):
            return int(values & -values).bit_length() - 1
        if not values.has_numbers:
            return math.nan
        if values.high < math.inf:
            return values.high
        if values.low < 0:
            return 0.0
        domain = self.number_types[column]
        above = domain.floor(values.low + 1)
        return above if above > values.low else domain.nextafter(values.low, math.inf)

    def build_rows(self, probes: list[Probe]) -> npt.NDArray[np.float64]:
        """Return distinct rows over the used features."""
        indices = {column: index for index, column in enumerate(self.tree.used_features)}
        rows = np.zeros((len(probes), len(indices)))
        if not probes:
            return rows
        picked: dict[ValueSet, float] = {}
        rows[
            np.repeat(np.arange(len(rows)), [len(region) for region, _, _ in probes]),
            [indices[column] for region, _, _ in probes for column in region],
        ] = [
            picked[v] if v in picked else picked.setdefault(v, self._pick_value(column, v))
            for region, _, _ in probes
            for column, v in region.items()
        ]
        sizes = [len(values) for _, _, values in probes]
        rows = np.repeat(rows, sizes, axis=0)
        varied = np.repeat([indices.get(column, -1) for _, column, _ in probes], sizes)
        tried = np.array([*values for _, _, values in probes])
        rows[np.flatnonzero(varied >= 0), varied[varied >= 0]] = tried[varied >= 0]
        return _deduplicate_rows(rows)
