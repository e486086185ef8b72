"""Find the regions in which two models differ, if at least one is a decision table.

The tree of a table can be exponentially large, so each model is treated as a first-hit list of
boxes instead. Two boxes with different labels differ where they intersect and no earlier box
matches. A rule that both lists have in the same order needs no search.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice, product

import numpy as np

from tree2code.comparison.changed_regions import ChangedRegion, SearchResult
from tree2code.comparison.feature_alignment import AlignedTrees, EncodedColumns
from tree2code.comparison.linked_features import match_values
from tree2code.errors import InputError
from tree2code.ir import coverage
from tree2code.ir.coverage import Box, iterate_bits, iterate_runs
from tree2code.ir.merging import Leaf, get_node_outputs, merge_tree
from tree2code.ir.regions import ONLY_MISSING, Interval, Region, RegionWalker, ValueSet
from tree2code.ir.table_compilation import list_rule_regions
from tree2code.tree import EncodedColumn, Tree

MAX_TABLE_REGIONS = 20_000


def find_table_changes(
    trees: AlignedTrees,
    label_ids: Sequence[list[int]],
    changed_rows: EncodedColumns,
    row_count: int,
) -> SearchResult:
    """For each model, `label_ids` has the label of each node. `changed_rows` holds the `row_count`
    rows whose label changed."""
    space = _BoxSpace(trees)
    old, new = (
        [(space.encode_region(region), ids[node]) for node, region in _list_regions(tree)]
        for tree, ids in zip((trees.old, trees.new), label_ids, strict=True)
    )
    # A table with thousands of thresholds would otherwise keep that many bitsets of rows.
    match_rows = lru_cache(1 << 10)(lambda c, values: match_values(changed_rows[c], values))
    changes: list[ChangedRegion] = []
    try:
        for labels, box in _find_changed_boxes(old, new, space.atom_counts):
            for region in space.decode_box(box):
                if len(changes) == MAX_TABLE_REGIONS:
                    return SearchResult(changes, f"{MAX_TABLE_REGIONS:,} regions")
                rows = (1 << row_count) - 1
                for column, values in region.items():
                    rows = rows and rows & match_rows(column, values)
                changes.append(ChangedRegion(labels, region, rows.bit_count()))
    except coverage.AnalysisLimitError:
        limit = f"{coverage.MAX_ANALYSIS_STEPS:,} steps"
        if not changes:
            raise InputError(
                f"the comparison stopped at its limit of {limit}, before it could decide whether "
                "the predictions differ; compare tables that have more rules in common"
            ) from None
        return SearchResult(changes, limit)
    return SearchResult(changes, None)


def _list_regions(tree: Tree) -> Iterator[tuple[int, Region]]:
    """Yield the terminal nodes with their regions, in first-hit order."""
    if tree.table_rules:
        for node, rule in enumerate(tree.table_rules[:-1], 1):
            yield from ((node, region) for region in list_rule_regions(tree.features, rule))
        yield len(tree.table_rules), {}
    else:
        rules = RegionWalker().visit_rules(merge_tree(tree, get_node_outputs(tree, "rule_id")), {})
        yield from ((rule.value, region) for rule, region in rules if isinstance(rule, Leaf))


def _find_changed_boxes(
    old: list[tuple[Box, int]], new: list[tuple[Box, int]], atom_counts: list[int]
) -> Iterator[tuple[tuple[int, int], Box]]:
    """Yield one box for every pair of rules before a second, so that a limit hides no pair."""
    rules = old + new
    index = coverage.RuleIndex([box for box, _ in rules], atom_counts)
    all_new = index.all_rules >> len(old) << len(old)
    new_by_label: dict[int, int] = defaultdict(int)
    new_by_box = defaultdict(list)
    for position, (box, label) in enumerate(new, len(old)):
        new_by_label[label] |= 1 << position
        new_by_box[box].append(position)

    searches = []
    remaining_new = all_new  # without those that an earlier old rule covers exactly
    for position, (box, label) in enumerate(old):
        candidates = index.find_overlapping(box) & remaining_new & ~new_by_label[label]
        containing = index.find_containing(box)[0] & all_new
        candidates &= 2 * (containing & -containing) - 1  # up to the first that contains `box`
        for other in iterate_bits(candidates):
            earlier = (1 << position) - 1 | (1 << other) - 1 & all_new
            labels, shared = (
                (label, rules[other][1]),
                coverage.intersect_boxes(box, rules[other][0]),
            )
            boxes = index.iterate_uncovered(shared, earlier)
            for first in islice(boxes, 1):
                yield labels, first
                searches.append((labels, boxes))
        for twin in new_by_box.get(box, ()):
            remaining_new &= ~(1 << twin)
    for labels, boxes in searches:
        yield from ((labels, box) for box in boxes)


class _BoxSpace:
    """Converts between regions and boxes. Two linked features share one axis."""

    def __init__(self, trees: AlignedTrees) -> None:
        self.trees = trees
        self.axes: list[dict[int, EncodedColumn]] = []  # by feature, a sample value of each atom
        for column, feature in enumerate(trees.features):
            if linked := trees.linked_features.get(column):
                self.axes += [linked.samples] * (column == linked.columns[0])
            elif feature.is_number:
                self.axes.append({column: np.array([*trees.thresholds[column], np.inf, np.nan])})
            else:
                self.axes.append({column: np.arange(feature.unseen_code + 1)})
        self.atom_counts = [len(axis[min(axis)]) for axis in self.axes]
        self._all_atoms = [(1 << count) - 1 for count in self.atom_counts]
        self._axis_indices = {c: index for index, axis in enumerate(self.axes) for c in axis}
        self._get_atoms = cache(lambda axis, c, values: match_values(self.axes[axis][c], values))
        self._get_regions = cache(self._decode_atoms)

    def encode_region(self, region: Region) -> Box:
        box = self._all_atoms.copy()
        for column, values in region.items():
            axis = self._axis_indices[column]
            box[axis] &= self._get_atoms(axis, column, values)
        return tuple(box)

    def decode_box(self, box: Box) -> Iterator[Region]:
        """A numeric axis with several intervals gives several regions."""
        choices = (self._get_regions(a, b) for a, b in enumerate(box) if b != self._all_atoms[a])
        return ({**region for region in regions} for regions in product(*choices))

    def _decode_atoms(self, axis: int, atoms: int) -> list[Region]:
        indices, samples = list(iterate_bits(atoms)), self.axes[axis]
        choices = (self._list_value_sets(c, values[indices]) for c, values in samples.items())
        regions = (dict(zip(samples, sets, strict=True)) for sets in product(*choices))
        if linked := self.trees.linked_features.get(min(samples)):
            return list(filter(linked.is_satisfiable, regions))
        return list(regions)

    def _list_value_sets(self, column: int, values: EncodedColumn) -> list[ValueSet]:
        if not self.trees.features[column].is_number:
            return [sum({1 << int(code) for code in values})]
        bounds = [-math.inf, *self.trees.thresholds[column], math.inf]
        indices = np.searchsorted(bounds[1:], values[~np.isnan(values)]).tolist()
        runs = iterate_runs(sum({1 << index for index in indices}))
        intervals = [Interval(bounds[start], bounds[end], False) for start, end in runs]
        last = intervals.pop() if intervals else ONLY_MISSING
        return [*intervals, last._replace(missing=bool(np.isnan(values).any()))]
