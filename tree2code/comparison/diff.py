"""The difference between two models: interface changes, and regions whose prediction changed."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from tree2code.comparison.changed_regions import assign_label_ids
from tree2code.comparison.feature_alignment import AlignedTrees, EncodedColumns
from tree2code.comparison.interface_changes import SymbolTablePairs, list_interface_changes
from tree2code.comparison.region_merging import merge_regions
from tree2code.comparison.table_changes import find_table_changes
from tree2code.comparison.tree_changes import find_tree_changes
from tree2code.formatting import format_count, format_list, format_option, format_percent
from tree2code.ir.descriptions import describe_clause, describe_value, join_clauses
from tree2code.ir.regions import Region
from tree2code.tree import Feature, FeatureKind, IntArray, Label, Tree, route_rows


@dataclass(frozen=True, eq=False)
class Change:
    """A region whose label changed from `old` to `new`. The regions of a diff are disjoint."""

    old: Label
    new: Label
    size: float  # the fraction of all combinations of known values; see docs/review.md
    rows: int | None  # the data rows in the region, if data was given
    region: Region = field(repr=False)
    features: tuple[Feature, ...] = field(repr=False)  # indexed by the keys of `region`

    @property
    def conditions(self) -> str:
        clauses = []
        for column, values in self.region.items():
            if self.features[column].kind is FeatureKind.DATE and math.isfinite(values.low):
                # Name the first day of the interval, not the day before it.
                values = values._replace(low=math.nextafter(values.low + 1, -math.inf))
            clauses.append(describe_clause(self.features[column], values))
        return join_clauses(clauses)

    def __str__(self) -> str:
        size = f"{format_percent(self.size)} of possible inputs"
        extent = size if self.size else "unseen or missing values"
        if self.rows is not None:
            extent = f"{format_count(self.rows, 'row')}, {extent}"
        when = f"if {self.conditions}" if self.region else "always"
        return f"{_describe_transition(self.old, self.new)} {when} ({extent})"


@dataclass(frozen=True, eq=False, repr=False)
class Diff:
    interface: list[str]
    changes: list[Change]  # sorted by rows, then by size, descending
    n_rows: int | None  # the data rows that were compared
    _transitions: list[tuple[Label, Label, int]]  # how many of them changed between two labels
    _exceeded_limit: str | None

    @property
    def complete(self) -> bool:
        return self._exceeded_limit is None

    @property
    def equal(self) -> bool:
        return not self.interface and not self.changes

    @property
    def rows_moved(self) -> int | None:
        return None if self.n_rows is None else sum(count for *_, count in self._transitions)

    def report(self, most: int | None = 20) -> str:
        """Return the text that `tree2code diff` prints. `most=None` lists every change."""
        if self.equal:
            return "The models are equal: the same interface, and the same label for every input."
        lines = ["The interface changed:" if self.interface else "The interface is the same."]
        lines += [*(f"  {change}" for change in self.interface), ""]
        lines += self._summarize_changes() if self.changes else ["No prediction changed."]
        lines += [f"  {change}" for change in self.changes[:most]]
        if most is not None and len(self.changes) > most:
            flag = format_option("all")
            option = flag if flag.startswith("--") else "report(most=None)"
            lines.append(f"  and {len(self.changes) - most:,} more, which {option} lists")
        return "\n".join(lines)

    def _summarize_changes(self) -> Iterator[str]:
        if self.n_rows is not None:
            counts = [
                f"{_describe_transition(old, new)}: {n:,}" for old, new, n in self._transitions
            ]
            summary = f"Rows that move: {self.rows_moved:,} of {self.n_rows:,}"
            yield f"{summary} ({format_list(counts)})." if counts else f"{summary}."
        if self._exceeded_limit:
            limit = f"The search stopped at its limit of {self._exceeded_limit}."
            yield f"{limit} The largest changes that it found:"
        else:
            order = ", largest first" if len(self.changes) > 1 else ""
            yield f"The prediction changed in {format_count(len(self.changes), 'region')}{order}:"

    def __repr__(self) -> str:
        return self.report()


def compare_trees(
    old: Tree,
    new: Tree,
    rows: tuple[EncodedColumns, EncodedColumns, int] | None,
    tables: SymbolTablePairs,
) -> Diff:
    """`rows` has the data as each model encodes it, and the row count."""
    trees, class_ids = AlignedTrees(old, new), assign_label_ids(old, new)
    old_labels, new_labels = (
        dict(zip(ids, tree.classes, strict=True))
        for ids, tree in zip(class_ids, (old, new), strict=True)
    )
    old_ids, new_ids = (
        np.take(class_ids[0], old.predictions),
        np.take(class_ids[1], new.predictions),
    )
    old_nodes: IntArray = np.zeros(0, np.intp)
    new_nodes = old_nodes
    if rows:
        old_nodes, new_nodes = route_rows(old, rows[0], rows[2]), route_rows(new, rows[1], rows[2])
    changed = np.flatnonzero(old_ids[old_nodes] != new_ids[new_nodes])
    old_nodes, new_nodes = old_nodes[changed], new_nodes[changed]
    label_ids = old_ids.tolist(), new_ids.tolist()
    if old.table_rules or new.table_rules:
        columns = trees.align_columns(*rows[:2]) if rows else {}
        columns = {column: values[changed] for column, values in columns.items()}
        result = find_table_changes(trees, label_ids, columns, len(changed))
    else:
        result = find_tree_changes(trees, label_ids, (old_nodes, new_nodes))

    groups = defaultdict(list)
    for ids, region, row_count in result.regions:
        groups[ids].append((region, row_count))
    changes, linked_features = [], dict.fromkeys(trees.linked_features.values())
    for (old_id, new_id), group in groups.items():
        for region, row_count in merge_regions(group, trees.features):
            for linked in linked_features:
                region = linked.remove_implied_constraint(region)
            extent = trees.compute_size(region), row_count if rows else None
            labels = old_labels[old_id], new_labels[new_id]
            changes.append(Change(*labels, *extent, region, trees.features))
    changes.sort(key=lambda change: (-(change.rows or 0), -change.size, len(change.region)))
    counts = Counter(zip(old_ids[old_nodes].tolist(), new_ids[new_nodes].tolist(), strict=True))
    transitions = [
        (old_labels[old_id], new_labels[new_id], count)
        for (old_id, new_id), count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    ]
    interface = list_interface_changes(old, new, tables)
    return Diff(interface, changes, rows[2] if rows else None, transitions, result.exceeded_limit)


def _describe_transition(old: Label, new: Label) -> str:
    return f"{describe_value(old)} -> {describe_value(new)}"
