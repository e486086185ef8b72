"""The rules of the HTML page, in words that need no knowledge of operators or trees."""

import math
from typing import Any

from tree2code.formatting import format_choices, format_count, format_percent, format_weight
from tree2code.ir.conditions import simplify_threshold
from tree2code.ir.descriptions import describe_value
from tree2code.ir.regions import Interval, ValueSet, list_codes, list_value_sets
from tree2code.tree import Feature, FeatureKind
from tree2code.visualization.node_summary import NodeSummaries

# The words for >, >=, <= and <.
_NUMBER_COMPARISONS = "more than", "at least", "at most", "less than"
_DATE_COMPARISONS = "after", "on or after", "on or before", "before"


def serialize_rules(nodes: NodeSummaries) -> dict[str, Any]:
    """Return the parts from which the page assembles each rule, in a size linear in the tree.

    A rule has the clauses of the branches on its path, then its own. Of several clauses on one
    feature, the last includes the others.
    """
    tree = nodes.tree
    clause_ids: dict[tuple[int, tuple[ValueSet, ...]], int] = {}
    detail_ids: dict[str, int] = {}

    def intern_clause(column: int, *value_sets: ValueSet) -> int:
        return clause_ids.setdefault((column, value_sets), len(clause_ids))

    branch_clauses: list[int | None] = [None] * tree.node_count
    for node in range(1, 0 if nodes.is_table else tree.node_count):
        column = nodes.feature[nodes.parent[node]]
        values = nodes.explainer.get_path_clauses(node)[column][0]
        branch_clauses[node] = intern_clause(column, values)
    rules = []
    for node in sorted(nodes.list_rule_nodes(), key=lambda node: not nodes.is_leaf(node)):
        clauses = []
        if nodes.is_table:
            for cell in tree.table_rules[node - 1].cells:
                value_sets = list_value_sets(tree.features[cell.column], cell)
                clauses.append(intern_clause(cell.column, *value_sets))
        elif not nodes.is_leaf(node):
            column = nodes.feature[node]
            values = nodes.explainer.get_terminal_clauses(node)[column][0]
            clauses.append(intern_clause(column, values))
        detail_id = detail_ids.setdefault(_describe_basis(nodes, node), len(detail_ids))
        rules.append((node, detail_id, *clauses))
    return {
        "rules": rules,
        "branchClauses": branch_clauses,
        "clauses": [(c, *_describe_clause(tree.features[c], sets)) for c, sets in clause_ids],
        "details": list(detail_ids),
    }


def _describe_basis(nodes: NodeSummaries, node: int) -> str:
    if nodes.is_table:
        return nodes.describe_support(node)
    correct, total = nodes.correct_rows[node], nodes.rows[node]
    rows = f"{format_weight(correct)} of {format_count(total, 'training row')}"
    percent = format_percent(correct / total)
    if nodes.is_leaf(node):
        return f"Correct for {rows} ({percent})."
    basis = "This is the outcome that was chosen for such values when the model was trained."
    if nodes.tree.unseen_label is None:
        kind = "most common" if nodes.predicts_majority(node) else "preferred"
        basis = f"This is the {kind} outcome at this point of the tree: {rows} ({percent})."
    return f"Fallback: no training row matched this rule. {basis}"


def _describe_clause(feature: Feature, value_sets: tuple[ValueSet, ...]) -> tuple[str, bool | None]:
    """Return what follows the feature name, and whether a missing value also satisfies the clause.

    The second is None if the text says so itself.
    """
    if feature.is_number:
        allows_missing = any(values.missing for values in value_sets)
        texts = [_describe_interval(feature, v) for v in value_sets if v.has_numbers]
        text = "either " * (len(texts) > 1) + ", or ".join(texts)
    else:
        allows_missing = bool(value_sets[0] >> feature.missing_code & 1)
        text = _describe_categories(feature, value_sets[0])
    if not text:
        return "is missing" if allows_missing else "has no possible value", None
    if text == "not missing":
        return "has any value or is missing" if allows_missing else "is not missing", None
    return f"is {text}", allows_missing


def _describe_interval(feature: Feature, interval: Interval) -> str:
    words = _DATE_COMPARISONS if feature.kind is FeatureKind.DATE else _NUMBER_COMPARISONS
    parts = []
    for bound, choices in ((interval.low, words[:2]), (interval.high, words[2:])):
        if math.isfinite(bound):
            is_strict, value = simplify_threshold(bound)
            if is_strict and bound == interval.low and value == interval.high:
                return feature.format_value(value)
            parts.append(f"{choices[is_strict]} {feature.format_value(value)}")
    return " but ".join(parts) or "not missing"


def _describe_categories(feature: Feature, bitset: int) -> str:
    """With unseen values, list the excluded categories, unless the included are far fewer."""
    known = (1 << feature.missing_code) - 1
    included, excluded = bitset & known, known & ~bitset
    has_unseen = bitset >> feature.unseen_code
    is_negated = has_unseen and excluded.bit_count() <= 4 * included.bit_count()
    codes = list_codes(excluded if is_negated else included)
    names = [describe_value(feature.categories[code]) for code in codes]
    if is_negated:
        if len(names) < 2:
            return f"not {names[0]}" if names else "not missing"
        return f"none of {format_choices(names)}" if names[2:] else f"neither {' nor '.join(names)}"
    names += ["a value that the model does not know"] * has_unseen
    if len(names) < 2:
        return "".join(names)
    return f"{'one of' if names[2:] else 'either'} {format_choices(names)}"
