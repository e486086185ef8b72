"""The textbook's calculation: each node's class counts, entropy and gain per feature."""

import math
from collections.abc import Iterator

import numpy as np

from tree2code.data.prediction_data import PredictionData
from tree2code.errors import InputError
from tree2code.formatting import format_count, format_option, format_weight
from tree2code.ir.conditions import build_threshold_condition
from tree2code.ir.descriptions import describe_value, describe_value_set, join_clauses
from tree2code.ir.regions import ValueSet, get_matching_values
from tree2code.training.greedy.gain_report import ColumnGain, NodeGains, compute_gain_report
from tree2code.tree import EncodedColumn, Feature, IntArray, Tree, route_rows
from tree2code.visualization.node_summary import NodeSummaries
from tree2code.visualization.rule_list import validate_clause_count

MAX_GAINS = 5_000_000
MAX_BRANCH_LINES = 200_000


def render_gains(tree: Tree, rows: PredictionData | None) -> str:
    option = format_option("format", "gains")
    if tree.table_rules:
        raise InputError(
            f"{option} shows how a tree was trained, and this model is a decision table; "
            f"use {format_option('format', 'rules')}"
        )
    if rows is None:
        raise InputError(f"{option} needs the training table; pass it as {format_option('data')}")
    if (tree.node_count - tree.leaf_count) * len(tree.features) > MAX_GAINS:
        raise InputError(
            f"{option} would list over {MAX_GAINS:,} gains for this tree; "
            f"train with {format_option('max_depth')} to see those of its top levels"
        )
    nodes = NodeSummaries(tree)
    validate_clause_count(nodes, "gains")
    report = compute_gain_report(tree, rows.columns, rows.labels, len(rows.classes), rows.weights)
    writer = _GainWriter(nodes, rows, report[0])
    blocks = [writer.describe_node(record) for record in report]  # the top levels first
    footer = [
        f"The calculation is shown for the top levels only, up to {MAX_BRANCH_LINES:,} lines."
    ]
    return "\n\n".join([*(blocks[n] for n in nodes.preorder), *footer * writer.is_truncated]) + "\n"


class _GainWriter:
    def __init__(self, nodes: NodeSummaries, rows: PredictionData, root: NodeGains) -> None:
        self.nodes, self.rows, tree = nodes, rows, nodes.tree
        self.class_names = [describe_value(label) for label in rows.classes]
        self.is_gini = tree.options.get("criterion") == "gini"
        self.impurity_name = "Gini impurity" if self.is_gini else "entropy"
        self.line_count, self.is_truncated = 0, False
        # Training may rescale each class, which the root's counts reveal.
        weights = np.ones(rows.row_count) if rows.weights is None else rows.weights
        totals = np.bincount(rows.labels, weights, len(rows.classes))
        factors = np.ones(len(totals))
        factors[list(root.counts)] = list(root.counts.values()) / totals[list(root.counts)]
        self.weights = weights * factors[rows.labels]
        # Sorted by the preorder index of their terminal nodes, a subtree's rows are consecutive.
        self.preorder_indices = np.argsort(nodes.preorder)
        row_keys = self.preorder_indices[route_rows(tree, rows.columns, rows.row_count)]
        self.row_order = np.argsort(row_keys)
        self.row_keys = row_keys[self.row_order]
        self.last_descendants = list(range(tree.node_count))
        for node in reversed(range(tree.node_count)):
            if children := nodes.get_children(node):
                self.last_descendants[node] = self.last_descendants[children[-1]]

    def describe_node(self, record: NodeGains) -> str:
        node, nodes = record.node, self.nodes
        path = join_clauses(text for _, text in nodes.explainer.get_path_clauses(node).values())
        counts = self._describe_counts(record.counts)[0] if record.counts else "no rows"
        lines = [f"#{node}: {path if node else 'all rows'}", f"  {counts}"]
        gains = {column: gain for column, gain in record.gains.items() if gain is not None}
        for column, gain in gains.items():
            marks = ["chosen"] * (column == record.chosen) + ["tied"] * (column in record.tied)
            suffix = f"  <- {', '.join(marks)}" if marks else ""
            lines.append(f"  {self._format_gain(column, gain)}{suffix}")
        if nodes.is_leaf(node):
            lines.append(f"  leaf: {nodes.get_title(node)}")
        if gains and self.line_count >= MAX_BRANCH_LINES:
            self.is_truncated = True
        elif gains:
            first, last = self.preorder_indices[[node, self.last_descendants[node]]]
            indices = self.row_order[slice(*self.row_keys.searchsorted([first, last + 1]))]
            for column, gain in gains.items():
                lines += self._describe_branches(column, gain, indices)
            self.line_count += len(lines)
        return "\n".join(lines)

    def _format_gain(self, column: int, gain: ColumnGain) -> str:
        """The numbers come first, so that they align for names of any width."""
        name, feature = self.nodes.feature_names[column], self.nodes.tree.features[column]
        if gain.threshold == math.inf:
            name += " is missing"
        elif gain.threshold is not None:
            name += f" <= {feature.format_value(gain.threshold)}"
        ratio = "" if gain.ratio is None else f"  ratio {gain.ratio:z.4f}"
        return f"gain {gain.gain:z.4f}{ratio}  {name}"

    def _describe_branches(self, column: int, gain: ColumnGain, indices: IntArray) -> Iterator[str]:
        """Yield each branch's class counts and impurity, and then their weighted sum."""
        feature = self.nodes.tree.features[column]
        value_sets, branches = _assign_branches(feature, gain, self.rows.columns[column][indices])
        keys = branches * len(self.class_names) + self.rows.labels[indices]
        keys, inverse = np.unique(keys, return_inverse=True)
        weights = np.bincount(inverse, self.weights[indices]).tolist()
        counts: list[dict[int, float]] = [{} for _ in value_sets]
        for key, weight in zip(keys.tolist(), weights, strict=True):
            branch, label = divmod(key, len(self.class_names))
            counts[branch][label] = float(f"{weight:.10g}")  # three thirds are one row
        yield f"  {self.nodes.feature_names[column]}:"
        total, terms, weighted_sum = sum(weights), [], 0.0
        for values, branch_counts in zip(value_sets, counts, strict=True):
            text, impurity = self._describe_counts(branch_counts)
            yield f"    {describe_value_set(feature, values).removeprefix('= ')}: {text}"
            size = sum(branch_counts.values())
            terms.append(f"{format_weight(size)}/{format_weight(total)} * {impurity:z.4f}")
            weighted_sum += size / total * impurity
        yield f"    weighted {self.impurity_name}: {' + '.join(terms)} = {weighted_sum:z.4f}"

    def _describe_counts(self, counts: dict[int, float]) -> tuple[str, float]:
        total = sum(counts.values())
        fractions = [count / total for count in counts.values()]
        impurity = sum(p * (1 - p if self.is_gini else -math.log2(p)) for p in fractions)
        classes = ", ".join(f"{self.class_names[c]}: {format_weight(n)}" for c, n in counts.items())
        text = f"{format_count(total, 'row')} ({classes}), {self.impurity_name} {impurity:z.4f}"
        return text, impurity


def _assign_branches(
    feature: Feature, gain: ColumnGain, values: EncodedColumn
) -> tuple[list[ValueSet], IntArray]:
    """Return the value set of each branch of a candidate split, and the branch of each value."""
    if gain.threshold is not None:
        is_missing = np.isnan(values)
        left = build_threshold_condition(0, feature, gain.threshold, gain.missing_branch == 0)
        sides = [get_matching_values(condition) for condition in (left, left.negation)]
        branches = np.where(is_missing, gain.missing_branch, values > gain.threshold)
        return [s._replace(missing=s.missing and bool(is_missing.any())) for s in sides], branches
    codes, branches = np.unique(values, return_inverse=True)
    bitsets = [1 << code for code in codes.tolist()]
    if not gain.right_codes:
        return bitsets, branches
    right = sum(1 << code for code in gain.right_codes) & sum(bitsets)
    return [sum(bitsets) - right, right], np.isin(values, gain.right_codes).astype(np.intp)
