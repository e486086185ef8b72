"""Explain a prediction: the conditions of its rule, merged into one clause per feature."""

from tree2code.ir.conditions import get_branch_condition
from tree2code.ir.descriptions import describe_clause, join_clauses
from tree2code.ir.regions import ValueSet, get_matching_values, list_value_sets
from tree2code.tree import LEAF, NO_BRANCH, Tree
from tree2code.tree.table_rules import DEFAULT_RULE_NUMBER, TableRule

# By feature, in the order of the path: the values that reach a node, and their description.
type Clauses = dict[int, tuple[ValueSet, str]]


class Explainer:
    """Caches the clauses of each split, so that its descendants reuse them."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._parents, self._first_children = tree.parent.tolist(), tree.first_child.tolist()
        self._is_leaf = (tree.feature == LEAF).tolist()
        self._split_clauses: dict[int, Clauses] = {0: {}}
        self._descriptions: dict[tuple[int, ValueSet], str] = {}

    def explain_node(self, node: int) -> str:
        """Return the conditions that a row satisfies if it terminates at `node`."""
        if self.tree.table_rules:
            return self._explain_table_rule(self.tree.table_rules[node - 1])
        return join_clauses(text for _, text in self.get_terminal_clauses(int(node)).values())

    def get_path_clauses(self, node: int) -> Clauses:
        """Return the clauses of the rows that reach `node`."""
        path = []
        while node not in self._split_clauses:
            path.append(node)
            node = self._parents[node]
        clauses = self._split_clauses[node]
        for child in reversed(path):
            clauses = self._add_branch(clauses, node, child - self._first_children[node])
            if not self._is_leaf[node := child]:
                self._split_clauses[child] = clauses
        return clauses

    def get_terminal_clauses(self, node: int) -> Clauses:
        """A row terminates at a split if its value has no branch."""
        clauses = self.get_path_clauses(node)
        return clauses if self._is_leaf[node] else self._add_branch(clauses, node, NO_BRANCH)

    def _add_branch(self, clauses: Clauses, node: int, branch: int) -> Clauses:
        condition = get_branch_condition(self.tree, node, branch)
        column, values = condition.column, get_matching_values(condition)
        if column in clauses:
            values &= clauses[column][0]
        if (column, values) not in self._descriptions:
            self._descriptions[column, values] = describe_clause(condition.feature, values)
        return {**clauses, column: (values, self._descriptions[column, values])}

    def _explain_table_rule(self, rule: TableRule) -> str:
        if not rule.cells and len(self.tree.table_rules) > 1:
            is_default = rule.number == DEFAULT_RULE_NUMBER
            return "no rule matches" if is_default else "no other rule matches"
        clauses = []
        for cell in rule.cells:
            feature = self.tree.features[cell.column]
            texts = [describe_clause(feature, values) for values in list_value_sets(feature, cell)]
            clauses.append(texts[0] if len(texts) == 1 else f"({' or '.join(texts)})")
        return join_clauses(clauses)


def list_reasons(tree: Tree) -> list[str]:
    """Return each node's reason, or "" for a node at which no row terminates."""
    explainer = Explainer(tree)
    return [
        explainer.explain_node(node) if is_terminal else ""
        for node, is_terminal in enumerate(tree.is_terminal.tolist())
    ]
