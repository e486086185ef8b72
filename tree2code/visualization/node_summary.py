"""The text that every view shows for a node, and the order of the nodes."""

from functools import cached_property

from tree2code.formatting import escape_text, format_count, format_support
from tree2code.ir.conditions import Condition, get_branch_condition
from tree2code.ir.descriptions import describe_value, describe_value_set
from tree2code.ir.reasons import Explainer
from tree2code.ir.regions import get_matching_values
from tree2code.tree import LEAF, Label, Tree
from tree2code.tree.serialization import compute_model_hash
from tree2code.tree.table_rules import DEFAULT_RULE_NUMBER

TABLE_ROOT_TITLE = "first matching rule"
_EDGE_OPERATORS = {"=": "", "is": "", "in": "", "<=": "≤ ", ">=": "≥ ", "!=": "not ", "not": "not "}


class NodeSummaries:
    """The tree's arrays as lists, which are faster to index one node at a time.

    The root of a decision table has one branch for each rule, in first-hit order.
    """

    def __init__(self, tree: Tree, *, names_target: bool = False) -> None:
        """With `names_target`, a label such as 1 or true becomes `Survived = 1`."""
        self.tree, self.is_table, self.explainer = tree, bool(tree.table_rules), Explainer(tree)
        self.rule_ids: list[int] = tree.rule_ids.tolist()
        self.parent: list[int] = tree.parent.tolist()
        self.feature: list[int] = tree.feature.tolist()
        self.first_child: list[int] = tree.first_child.tolist()
        self.label: list[int] = tree.label.tolist()
        self.rows: list[float] = tree.counts.totals.tolist()
        self.correct_rows: list[float] = tree.counts.get_class_weights(tree.label).tolist()
        self.depth = [d for d, level in enumerate(tree.levels) for _ in self.parent[level]]
        self.target = ", ".join(map(describe_value, tree.output_names or [tree.target]))
        self.feature_names = [describe_value(feature.name) for feature in tree.features]
        self.class_names = [describe_value(label) for label in tree.classes]
        for index, label in enumerate(tree.classes if names_target else ()):
            if isinstance(label, int | float):
                self.class_names[index] = f"{self.target} = {self.class_names[index]}"

    @cached_property
    def preorder(self) -> list[int]:
        nodes, stack = [], [0]
        while stack:
            nodes.append(node := stack.pop())
            stack += reversed(self.get_children(node))
        return nodes

    @cached_property
    def leaf_counts(self) -> list[int]:
        """The number of leaves in each node's subtree."""
        counts = [int(feature == LEAF) for feature in self.feature]
        for node in range(len(counts) - 1, 0, -1):
            counts[self.parent[node]] += counts[node]
        return counts

    @cached_property
    def model_hash(self) -> str:
        return compute_model_hash(self.tree)

    @property
    def provenance(self) -> str:
        """The comment by which `show` recognizes a file that it may replace."""
        return f"tree2code: model={self.model_hash}"

    def is_leaf(self, node: int) -> bool:
        return self.feature[node] == LEAF

    def predicts_majority(self, node: int) -> bool:
        """Class costs and monotonic constraints can select another class."""
        start, end = self.tree.counts.classes.offsets[node : node + 2]
        return bool(self.correct_rows[node] >= self.tree.counts.weights[start:end].max())

    def get_children(self, node: int) -> range:
        return range(self.first_child[node], self.first_child[node + 1])

    def list_rule_nodes(self) -> list[int]:
        """Return the leaves, and the splits at which some input has no branch, in preorder."""
        is_terminal, get_clauses = (
            self.tree.is_terminal.tolist(),
            self.explainer.get_terminal_clauses,
        )
        return [
            node
            for node in self.preorder
            if self.is_leaf(node)
            or (is_terminal[node] and get_clauses(node)[self.feature[node]][0])
        ]

    def get_condition(self, node: int) -> Condition:
        """Return the branch to `node`. It includes missing values only if training rows did."""
        parent = self.parent[node]
        condition = get_branch_condition(self.tree, parent, node - self.first_child[parent])
        if condition.missing and condition.op != "is missing" and not self.tree.has_missing[parent]:
            return condition._replace(missing=False)
        return condition

    def describe_branch(self, node: int) -> str:
        """Return the branch to `node`, without the feature name: `= sunny`, `<= 2.45`."""
        if self.is_table:
            return self.explainer.explain_node(node)
        condition = self.get_condition(node)
        return describe_value_set(condition.feature, get_matching_values(condition), max_items=None)

    def describe_edge(self, node: int) -> str:
        """Return the branch to `node` as an edge label: `sunny`, `≤ 2.45`."""
        text = self.describe_branch(node)
        operator, _, operand = text.partition(" ")
        if self.is_table or operator not in _EDGE_OPERATORS:
            return text
        return _EDGE_OPERATORS[operator] + operand

    def get_title(self, node: int) -> str:
        """Return a split's feature name or a leaf's label."""
        if self.is_leaf(node):
            return self.class_names[self.label[node]]
        return TABLE_ROOT_TITLE if self.is_table else self.feature_names[self.feature[node]]

    def format_id(self, node: int) -> str:
        return "" if self.is_table and not node else f"#{self.rule_ids[node]}"

    def describe_outcome(self, label: Label) -> str:
        """Return `play is yes`, or `carrier is post and fee is 4.9`."""
        if label is None:
            return "there is no match"
        names = self.tree.output_names or [self.tree.target]
        pairs = zip(names, label if isinstance(label, tuple) else [label], strict=True)
        return " and ".join(f"{describe_value(n)} is {describe_value(v)}" for n, v in pairs)

    def describe_support(self, node: int) -> str:
        """Return `5 rows`, or `3 of 5 rows` for an impure leaf, or a table rule's description."""
        if self.is_table and node:
            return escape_text(self.tree.table_rules[node - 1].description)
        if self.is_table:
            return format_count(
                len(self.rule_ids) - self.rule_ids.count(DEFAULT_RULE_NUMBER), "rule"
            )
        rows = self.rows[node]
        return format_support(self.correct_rows[node] if self.is_leaf(node) else rows, rows)
