"""Find the regions in which two trees predict different labels, by traversing both."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from tree2code.comparison.changed_regions import ChangedRegion, SearchResult
from tree2code.comparison.feature_alignment import AlignedTrees
from tree2code.ir.merging import Leaf, Rule, Split, get_node_outputs, merge_tree
from tree2code.ir.regions import Region, RegionWalker
from tree2code.tree import IntArray, Tree

# Unrelated trees differ in as many regions as the product of their leaf counts. After MAX_REGIONS,
# the search continues only for the RETAINED_REGIONS largest.
MAX_REGIONS = 200_000
RETAINED_REGIONS = 1_000

# One leaf of each tree's merged rules. The inputs that reach both are one region.
type LeafPair = tuple[Leaf, Leaf]


def find_tree_changes(
    trees: AlignedTrees, label_ids: Sequence[list[int]], changed_rows: Sequence[IntArray]
) -> SearchResult:
    """For each tree, `label_ids` has the label of each node, and `changed_rows` has the terminal
    node of each row whose label changed."""
    old, new = map(merge_tree, (trees.old, trees.new), label_ids, strict=True)
    walker = _ChangeWalker(trees)
    regions = walker.find_regions(old, new)
    row_counts: Counter[LeafPair] = Counter()
    if len(changed_rows[0]):
        old_leaves, new_leaves = map(_map_nodes, (trees.old, trees.new), (old, new), strict=True)
        stride = trees.new.node_count
        keys = changed_rows[0].astype(np.int64) * stride + changed_rows[1]
        for key, row_count in zip(*np.unique(keys, return_counts=True), strict=True):
            old_leaf, first = old_leaves[key // stride]
            new_leaf, second = new_leaves[key % stride]
            shared = {c: first[c] & second[c] for c in first.keys() & second.keys()}
            regions.setdefault((old_leaf, new_leaf), first | second | shared)
            row_counts[old_leaf, new_leaf] += int(row_count)
    changes = [
        ChangedRegion((leaves[0].value, leaves[1].value), region, row_counts.get(leaves, 0))
        for leaves, region in regions.items()
    ]
    return SearchResult(changes, None if walker.min_size is None else f"{MAX_REGIONS:,} regions")


class _ChangeWalker(RegionWalker):
    """Skips the regions that contain no input."""

    def __init__(self, trees: AlignedTrees) -> None:
        super().__init__()
        self.linked_features, self.compute_size = trees.linked_features, trees.compute_size
        self.min_size: float | None = None  # once set, only larger regions are traversed

    def find_regions(self, old: Rule, new: Rule) -> dict[LeafPair, Region]:
        regions: dict[LeafPair, Region] = {}
        capacity = MAX_REGIONS
        for region, old_leaf, new_leaf in _traverse_jointly(self, old, new):
            regions[old_leaf, new_leaf] = region
            if len(regions) > capacity:
                largest = sorted(regions.items(), key=lambda item: -self.compute_size(item[1]))
                regions, capacity = dict(largest[:RETAINED_REGIONS]), 2 * RETAINED_REGIONS
                self.min_size = self.compute_size(largest[RETAINED_REGIONS - 1][1])
        return regions

    def partition_region(self, split: Split, region: Region) -> list[tuple[Rule, Region]]:
        subregions = super().partition_region(split, region)
        if linked := self.linked_features.get(split.column):
            subregions = [entry for entry in subregions if linked.is_satisfiable(entry[1])]
        if self.min_size is not None:
            return [entry for entry in subregions if self.compute_size(entry[1]) > self.min_size]
        return subregions


def _map_nodes(tree: Tree, rules: Rule) -> dict[int, tuple[Leaf, Region]]:
    """Return each terminal node's leaf in the merged `rules`, with the region of that leaf."""
    walker = RegionWalker()
    regions = dict(walker.visit_rules(rules, {}))
    # A leaf of `by_node` has a tuple, which differs from the label id of every leaf of `rules`.
    by_node = merge_tree(tree, [(node,) for node in get_node_outputs(tree, "rule_id")])
    pairs = _traverse_jointly(walker, by_node, rules)
    return {node.value[0]: (leaf, regions[leaf]) for _, node, leaf in pairs}


def _traverse_jointly(
    walker: RegionWalker, first: Rule, second: Rule
) -> Iterator[tuple[Region, Leaf, Leaf]]:
    """Like `find_differences`, but the splits that both rules start with are traversed once."""
    stack: list[tuple[Rule, Rule, Region]] = [(first, second, {})]
    while stack:
        first, second, region = stack.pop()
        if isinstance(first, Leaf):
            yield from walker.find_differences(first, second, region)
            continue
        for rule, subregion in reversed(walker.partition_region(first, region)):
            other = second
            while isinstance(other, Split) and other.column in subregion:
                if len(branches := walker.partition_region(other, subregion)) != 1:
                    break
                other, subregion = branches[0]
            stack.append((rule, other, subregion))
