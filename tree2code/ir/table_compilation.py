"""Compile a decision table's first-hit list to rules that are no longer than the table.

A plain tree can be exponentially larger than its table, because a split copies each row that
overlaps several branches. So the split with the highest information gain is taken only among those
that shorten the code. If there is none, the remaining rows are tested in order. Only a list that
would be slow is split at the cost of longer code, within a budget of lines per row.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import accumulate, product
from typing import NamedTuple

from tree2code.errors import InputError
from tree2code.ir.conditions import Condition, build_category_condition, build_threshold_condition
from tree2code.ir.merging import Leaf, Rule, Split
from tree2code.ir.regions import (
    Interval,
    Region,
    ValueSet,
    get_domain,
    get_matching_values,
    list_codes,
    list_value_sets,
)
from tree2code.tree import Feature, Tree
from tree2code.tree.table_rules import TableRule

MAX_SPLIT_DEPTH = 60  # bounds the recursion
MAX_REGIONS_PER_RULE = 1000
MAX_CHAINED_ARMS = 4
MAX_UNSORTED_ROWS = 40  # a shorter list keeps the column order of the table
MAX_UNSPLIT_ROWS = 150
MAX_LINES_PER_ROW = 12
MAX_GROWTH = 2
MIN_GAIN_BITS = 0.25  # of a split that lengthens the code
SPLIT_COST = 2  # the added condition, and a copy of the last row


class _Row(NamedTuple):
    region: Region  # without the features whose constraint the path implies
    rule_index: int
    cost: int  # its conditions, plus one for its result


class _Candidate(NamedTuple):
    entropy: float  # of the matching row, after the split
    column: int
    value_sets: list[ValueSet]
    added_cost: int


def list_rule_regions(features: Sequence[Feature], rule: TableRule) -> list[Region]:
    """Return the rule as a union of regions. Only a cell of several intervals gives several."""
    choices = [list_value_sets(features[cell.column], cell) for cell in rule.cells]
    if math.prod(map(len, choices)) > MAX_REGIONS_PER_RULE:
        raise InputError(
            f"rule {rule.number} combines over {MAX_REGIONS_PER_RULE:,} numeric ranges; "
            "divide it into several rules"
        )
    columns = [cell.column for cell in rule.cells]
    return [dict(zip(columns, values, strict=True)) for values in product(*choices)]


def compile_table_rules(tree: Tree, node_outputs: Sequence[Hashable]) -> Rule:
    rows = [
        _Row(region, index, 0)
        for index, rule in enumerate(tree.table_rules[:-1])
        for region in list_rule_regions(tree.features, rule)
    ]
    rows.append(_Row({}, len(tree.table_rules) - 1, 0))
    domain = {column: get_domain(tree.features[column]) for column in tree.used_features}
    rows = list(_restrict_rows(rows, domain))
    lines_per_row = 2 + 0.4 * sum(row.cost for row in rows) / len(rows)  # an estimate
    max_growth = min(MAX_LINES_PER_ROW / lines_per_row, MAX_GROWTH)
    return _TableCompiler(tree, node_outputs[1:]).compile_rows(rows, domain, 0, max_growth)


class _TableCompiler:
    def __init__(self, tree: Tree, rule_outputs: Sequence[Hashable]) -> None:
        self.tree, self.rule_outputs = tree, rule_outputs
        self.structure_ids: dict[Hashable, int] = {}

    def compile_rows(self, rows: list[_Row], region: Region, depth: int, max_growth: float) -> Rule:
        """`max_growth` is the factor by which splits may still lengthen the code of `rows`."""
        rows = list(_restrict_rows(rows, region))
        default_indices = [rows.pop().rule_index]
        default_output = self.rule_outputs[default_indices[0]]
        while rows and self.rule_outputs[rows[-1].rule_index] == default_output:
            default_indices.append(rows.pop().rule_index)
        candidate = _find_best_split(rows, region, 0) if depth < MAX_SPLIT_DEPTH else None
        if candidate is None and len(rows) > MAX_UNSPLIT_ROWS and depth < MAX_SPLIT_DEPTH:
            cost = sum(row.cost for row in rows)
            longer = _find_best_split(rows, region, (max_growth - 1) * cost)
            if longer and longer.entropy < math.log2(len(rows)) - MIN_GAIN_BITS:
                candidate, max_growth = longer, max_growth / (1 + longer.added_cost / cost)
        if candidate is None:
            return self._build_rule_list(rows, region, self._build_leaf(*default_indices))
        _, column, value_sets, _ = candidate
        rows.append(_Row({}, default_indices[0], 0))
        children = [
            self.compile_rows(child_rows, {**region, column: values}, depth + 1, max_growth)
            for values, child_rows in zip(
                value_sets, _distribute_rows(rows, column, value_sets), strict=True
            )
        ]
        if self.tree.features[column].is_number:
            left, feature = value_sets[0], self.tree.features[column]
            condition = build_threshold_condition(column, feature, left.high, left.missing)
            return self._build_binary_split(condition, *children)
        return self._build_multiway_split(column, value_sets, children)

    def _intern_structure(self, *key: Hashable) -> int:
        return self.structure_ids.setdefault(key, len(self.structure_ids))

    def _build_leaf(self, *rule_indices: int) -> Leaf:
        value = self.rule_outputs[rule_indices[0]]
        rules = tuple(self.tree.table_rules[index] for index in sorted(set(rule_indices)))
        return Leaf(value, 0, 0, self._intern_structure(value), table_rules=rules)

    def _build_binary_split(self, condition: Condition, taken: Rule, other: Rule) -> Rule:
        if taken.structure_id == other.structure_id:
            return _merge_comments(other, taken)
        is_numeric = condition.feature.is_number
        # A split lists what matches, and its `else` takes NaN, which fails every comparison.
        if condition.op in ("not in", "is present") or (
            condition.op in ("<=", ">") and condition.missing
        ):
            condition, taken, other = condition.negation, other, taken
        return self._build_split([(condition, taken)], other, is_numeric)

    def _build_split(
        self, branches: list[tuple[Condition, Rule]], default: Rule, is_numeric: bool
    ) -> Split:
        keys = ((c.column, get_matching_values(c), rule.structure_id) for c, rule in branches)
        structure_id = self._intern_structure(default.structure_id, *keys)
        *_, second, deepest = sorted(
            [default.nesting_depth, *(r.nesting_depth for _, r in branches)]
        )
        column, depth = branches[0][0].column, max(deepest, second + 1)
        return Split(column, branches, default, (), structure_id, depth, is_numeric)

    def _build_multiway_split(self, column: int, bitsets: list[int], children: list[Rule]) -> Rule:
        """The last of `bitsets` is the default."""
        feature, default = self.tree.features[column], children[-1]
        groups: dict[int, tuple[int, Rule]] = {default.structure_id: (0, default)}
        for bitset, child in zip(bitsets[:-1], children, strict=False):
            merged_bitset, merged = groups.get(child.structure_id, (0, child))
            groups[child.structure_id] = merged_bitset | bitset, _merge_comments(merged, child)
        del groups[default.structure_id]
        branches = [(_build_set_condition(column, feature, b), rule) for b, rule in groups.values()]
        return self._build_split(branches, default, False) if branches else default

    def _sort_cells(self, rows: list[_Row]) -> Iterator[_Row]:
        """Start each row with the cell that rejects the most inputs."""
        thresholds = self.tree.feature_thresholds

        def estimate_rejection(item: tuple[int, ValueSet]) -> float:
            column, values = item
            if not isinstance(values, Interval):
                category_count = self.tree.features[column].missing_code
                return float(1 - values.bit_count() / (category_count + 1))
            low, high = (bisect_left(thresholds[column], bound) for bound in values[:2])
            return 1 - (high - low) / (len(thresholds[column]) + 1)

        for row in rows:
            cells = sorted(row.region.items(), key=estimate_rejection, reverse=True)
            yield row._replace(region=dict(cells))

    def _build_rule_list(self, rows: list[_Row], region: Region, default: Leaf) -> Rule:
        arms: list[tuple[tuple[Condition, ...], Leaf]] = []
        for row in self._sort_cells(rows) if len(rows) > MAX_UNSORTED_ROWS else rows:
            if not all(values & region[column] for column, values in row.region.items()):
                continue
            conditions = [
                *_list_conditions(column, self.tree.features[column], values, region[column])
                for column, values in row.region.items()
            ]
            if not conditions:
                default = self._build_leaf(row.rule_index)
                break
            arms.append((tuple(conditions), self._build_leaf(row.rule_index)))
            if len(conditions) == 1:  # later rows need not exclude these values again
                column, others = conditions[0].column, get_matching_values(conditions[0].negation)
                region = {**region, column: region[column] & others}
        while arms and arms[-1][1].structure_id == default.structure_id:
            _merge_comments(default, arms.pop()[1])
        rule: Rule = default
        for conjunction, leaf in reversed(arms):
            following, rule = rule, leaf
            for condition in reversed(conjunction):
                rule = self._build_binary_split(condition, rule, following)
        # A few comparisons of one number are already a plain tree, which reads as `elif`.
        columns = [*(c.column for c in conjunction) for conjunction, _ in arms]
        is_chain = len(columns) == len(arms) <= MAX_CHAINED_ARMS and len(set(columns)) == 1
        if isinstance(rule, Split) and not (is_chain and rule.is_numeric):
            rule.arms, rule.nesting_depth = [*arms, ((), default)], 1
            rule.structure_id = self._intern_structure("list", rule.structure_id, len(arms))
        return rule


def _restrict_rows(rows: list[_Row], region: Region) -> Iterator[_Row]:
    """Yield the rows that overlap `region`, up to the first that covers it."""
    for row in rows:
        constraints, cost = {}, 1
        for column, values in row.region.items():
            allowed = region[column]
            if not (shared := values & allowed):
                break
            if shared != allowed:
                constraints[column] = values
                is_range = type(values) is Interval and allowed.low < values.low
                cost += 1 + (is_range and values.high < allowed.high)
        else:
            yield _Row(constraints, row.rule_index, cost)
            if not constraints:
                return


def _distribute_rows(rows: list[_Row], column: int, value_sets: list[ValueSet]) -> list[list[_Row]]:
    """Avoids passing every row to each branch of a wide split."""
    if len(value_sets) == 2:
        return [rows, rows]
    branch_by_code = {list_codes(bitset)[0]: index for index, bitset in enumerate(value_sets)}
    first_codes = sum(1 << code for code in branch_by_code)
    branches: list[list[_Row]] = [[] for _ in value_sets]
    for row in rows:
        for code in list_codes(row.region.get(column, -1) & first_codes):
            branches[branch_by_code[code]].append(row)
    return branches


def _find_best_split(rows: list[_Row], region: Region, max_cost: float) -> _Candidate | None:
    by_column: dict[int, list[tuple[ValueSet, int]]] = defaultdict(list)
    for row in rows:
        for column, values in row.region.items():
            by_column[column].append((values & region[column], row.cost))
    total_cost, candidates = sum(row.cost for row in rows), []
    for column, cells in by_column.items():
        wildcards = len(rows) - len(cells), total_cost - sum(cost for _, cost in cells)
        search = _search_thresholds if type(region[column]) is Interval else _search_categories
        candidates += search(column, region[column], cells, *wildcards, max_cost)
    return min(candidates, key=lambda candidate: candidate[:2], default=None)


def _compute_entropy(row_counts: Sequence[int]) -> float:
    """Return the bits that identify the matching row after a split, with every row as likely."""
    return sum(count * math.log2(count) for count in row_counts if count) / sum(row_counts)


def _search_categories(
    column: int,
    allowed: int,
    cells: list[tuple[int, int]],
    wildcard_count: int,
    wildcard_cost: int,
    max_cost: float,
) -> list[_Candidate]:
    """Codes that match the same rows share a branch."""
    rows_by_code = defaultdict(list)
    for index, (bitset, _) in enumerate(cells):
        for code in list_codes(bitset):
            rows_by_code[code].append(index)
    groups: dict[tuple[int, ...], int] = defaultdict(int)
    for code, indices in rows_by_code.items():
        groups[tuple(indices)] |= 1 << code
    if unlisted := allowed - sum(groups.values()):
        groups[()] = unlisted
    cost = sum(cells[index][1] - 1 for indices in groups for index in indices)
    cost += (len(groups) - 1) * (wildcard_cost + 1) - sum(row_cost for _, row_cost in cells)
    if min(len(groups), len(cells)) < 2 or cost > max_cost:
        return []
    bitsets = sorted(groups.values(), key=lambda bitset: bitset & -bitset)
    bitsets.append(bitsets.pop(bitsets.index(max(bitsets))))  # unseen has the highest code
    entropy = _compute_entropy([len(indices) + wildcard_count for indices in groups])
    return [_Candidate(entropy, column, bitsets, cost)]


def _search_thresholds(
    column: int,
    allowed: Interval,
    cells: list[tuple[Interval, int]],
    wildcard_count: int,
    wildcard_cost: int,
    max_cost: float,
) -> list[_Candidate]:
    bound_counts = Counter(b for values, _ in cells if values.has_numbers for b in values[:2])
    best = None
    for is_missing_left in (False, True) if any(v.missing for v, _ in cells) else (False,):
        # A row goes left if its low is below the threshold, and right if its high is above it.
        lows, highs = [], []
        for values, cost in cells:
            low, high = values[:2] if values.has_numbers else (math.inf, -math.inf)
            lows.append((-math.inf if values.missing and is_missing_left else low, cost))
            highs.append((math.inf if values.missing and not is_missing_left else high, cost))
        low_bounds, low_costs = zip(*sorted(lows), strict=True)
        high_bounds, high_costs = zip(*sorted(highs), strict=True)
        left_costs, skipped_costs = [0, *accumulate(low_costs)], [0, *accumulate(high_costs)]
        for threshold, saved_cost in bound_counts.items():
            left, skipped = bisect_left(low_bounds, threshold), bisect_right(high_bounds, threshold)
            added_cost = left_costs[left] - skipped_costs[skipped] + wildcard_cost + SPLIT_COST
            added_cost -= saved_cost
            if allowed.low < threshold < allowed.high and added_cost <= max_cost:
                counts = left + wildcard_count, len(cells) - skipped + wildcard_count
                scored = _compute_entropy(counts), threshold, is_missing_left, added_cost
                best = min(best or scored, scored)
    if best is None:
        return []
    entropy, threshold, is_missing_left, added_cost = best
    sides = (
        Interval(high=threshold, missing=is_missing_left),
        Interval(threshold, missing=not is_missing_left),
    )
    return [_Candidate(entropy, column, [side & allowed for side in sides], added_cost)]


def _build_set_condition(column: int, feature: Feature, bitset: int) -> Condition:
    codes = tuple(list_codes(bitset & (1 << feature.missing_code) - 1))
    return build_category_condition(
        column, feature, codes, bool(bitset >> feature.missing_code & 1)
    )


def _list_conditions(
    column: int, feature: Feature, values: ValueSet, allowed: ValueSet
) -> list[Condition]:
    """Return the conjunction that selects `values`, given that the value is in `allowed`."""
    shared = values & allowed
    if shared == allowed:
        return []
    if not feature.is_number:
        if shared >> feature.unseen_code:
            return [_build_set_condition(column, feature, allowed & ~shared).negation]
        return [_build_set_condition(column, feature, shared)]
    is_present = build_threshold_condition(column, feature, math.inf, False)
    if not shared.has_numbers:
        return [is_present.negation]
    low = build_threshold_condition(column, feature, values.low, not shared.missing).negation
    high = build_threshold_condition(column, feature, values.high, shared.missing)
    needed = [low] * (values.low > allowed.low) + [high] * (values.high < allowed.high)
    # Only a missing value remains to be excluded, which a bound as written also does.
    return needed or [next((c for c in (low, high) if math.isfinite(c.cut)), is_present)]


def _merge_comments[R: Rule](destination: R, source: Rule) -> R:
    """Add the table rules of `source` to `destination`, which has the same structure."""
    pairs: list[tuple[Rule, Rule]] = [(destination, source)]
    while pairs:
        match pairs.pop():
            case first, second if first is second:
                pass
            case Leaf() as leaf, Leaf() as other_leaf:
                leaf.table_rules = tuple(dict.fromkeys(leaf.table_rules + other_leaf.table_rules))
            case Split() as split, Split() as other if split.arms or other.arms:
                pairs += [(a[1], b[1]) for a, b in zip(split.arms, other.arms, strict=False)]
            case Split() as split, Split() as other:
                pairs += zip(split.children, other.children, strict=True)
    return destination
