"""Each rule as a sentence with one clause per feature."""

from tree2code.errors import InputError
from tree2code.formatting import format_count, format_option, format_percent
from tree2code.tree import Tree
from tree2code.visualization.node_summary import NodeSummaries

# Every rule repeats its path, so the output size is the leaf count times the depth.
MAX_CLAUSES = 10_000_000


def validate_clause_count(nodes: NodeSummaries, format: str) -> None:
    """Reject a view that prints every node's path, if those exceed MAX_CLAUSES."""
    feature_count = len(nodes.tree.used_features)
    if sum(min(depth, feature_count) for depth in nodes.depth) > MAX_CLAUSES:
        raise InputError(
            f"{format_option('format', format)} would print over {MAX_CLAUSES:,} conditions; "
            f"use {format_option('format', 'text')}, or train with {format_option('max_depth')}"
        )


def render_rules(tree: Tree) -> str:
    nodes = NodeSummaries(tree)
    validate_clause_count(nodes, "rules")
    outcomes = [nodes.describe_outcome(label) for label in tree.classes]
    lines = ["The first rule that matches applies."] if nodes.is_table else []
    fallbacks = []
    for node in nodes.list_rule_nodes():
        conditions, rows = nodes.explainer.explain_node(node), format_count(nodes.rows[node], "row")
        if not nodes.is_leaf(node):
            label = nodes.class_names[tree.predictions[node]]
            basis = f"{'majority of' if nodes.predicts_majority(node) else 'best label for'} {rows}"
            basis = basis if tree.unseen_label is None else "the unseen label"
            fallbacks.append(f"#{node}: {conditions}: {label} ({basis})")
            continue
        premise = f"If {conditions}, then" if tree.leaf_count > 1 else "Always,"
        detail = f"{rows}, {format_percent(nodes.correct_rows[node] / nodes.rows[node])} pure"
        if nodes.is_table:
            detail = nodes.describe_support(node)
        sentence = f"{premise} {outcomes[nodes.label[node]]}{detail and f' ({detail})'}."
        lines.append(f"{nodes.format_id(node)}: {sentence}")
    if fallbacks:
        lines += ["", "Fallbacks, for a value that has no branch at its split:", *fallbacks]
    return "\n".join(lines) + "\n"
