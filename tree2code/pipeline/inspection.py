"""Visualize and compare models."""

from collections.abc import Mapping
from typing import Any

from tree2code.tree import FeatureKind, Tree
from tree2code.visualization import render_view
lazy from tree2code.comparison.diff import Diff, compare_trees
lazy from tree2code.comparison.interface_changes import list_interface_changes
lazy from tree2code.decision_tables.export import render_table_csv
lazy from tree2code.ir.symbols import SymbolTable
lazy from tree2code.pipeline.prediction import read_rows, resolve_source
lazy from tree2code.targets.registry import TARGETS


def show_tree(tree: Tree, format: str, data: Any, values: Mapping[str, Any]) -> str:
    if format == "table":
        return render_table_csv(tree)
    rows = None
    if data is not None and format == "gains":
        rows = read_rows(tree, data, values, with_labels=True, all_features=True)
    return render_view(tree, format, rows)


def compare_models(
    old: Tree, new: Tree, data: Any = None, values: Mapping[str, Any] = frozendict()
) -> Diff:
    rows = None
    if data is not None:
        data, values = resolve_source([old, new], data, values)
        old_rows, new_rows = (read_rows(tree, data, values) for tree in (old, new))
        rows = old_rows.columns, new_rows.columns, old_rows.row_count
    return compare_trees(old, new, rows, _pair_symbol_tables(old, new))


def compare_interfaces(old: Tree, new: Tree) -> list[str]:
    return list_interface_changes(old, new, _pair_symbol_tables(old, new))


def _pair_symbol_tables(old: Tree, new: Tree) -> list[tuple[SymbolTable, SymbolTable]]:
    # Building every target's table is slow for many categories. Only the symbols of a boolean
    # also depend on the splits: it is an enum if they distinguish missing from unseen.
    before, after = ((tree.features, tree.classes, tree.identifiers) for tree in (old, new))
    if before == after and all(f.kind is not FeatureKind.BOOLEAN for f in new.features):
        return []
    return [(target.build_symbols(old), target.build_symbols(new)) for target in TARGETS.values()]
