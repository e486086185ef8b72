"""A predicate on one feature."""

import math
from typing import Literal, NamedTuple

from tree2code.formatting import escape_text, format_list
from tree2code.tree import NO_BRANCH, Feature, Tree

type Operator = Literal["<=", ">", "in", "not in", "is missing", "is present"]

NEGATED_OPERATORS: dict[Operator, Operator] = {
    "<=": ">",
    ">": "<=",
    "in": "not in",
    "not in": "in",
    "is missing": "is present",
    "is present": "is missing",
}
STRICT_OPERATORS = {"<=": "<", ">": ">="}


def simplify_threshold(threshold: float) -> tuple[bool, float]:
    """Return `(True, 5.0)` if `x <= threshold` stands for `x < 5`, else `(False, threshold)`.

    The two forms are equivalent if `threshold` is the double below 5. Only a computed double needs
    more than 15 digits.
    """
    if float(f"{threshold:.15g}") == threshold and threshold != -math.ulp(0):
        return False, threshold
    following = math.nextafter(threshold, math.inf) + 0.0
    is_short = math.isfinite(following) and float(f"{following:.15g}") == following
    return (True, following) if is_short else (False, threshold)


class Condition(NamedTuple):
    """`op` applies to a non-missing value; `missing` is the result for a missing one.

    The field names are part of the template context.
    """

    column: int  # the feature index
    feature: Feature
    op: Operator
    missing: bool
    cut: float = math.nan  # the threshold
    codes: tuple[int, ...] = ()

    @property
    def values(self) -> list[str | int]:
        return [self.feature.categories[code] for code in self.codes]

    @property
    def is_inclusive(self) -> bool:
        """Whether `codes` lists the categories that match, rather than those that do not."""
        return self.op in ("in", "is missing")

    @property
    def comparison(self) -> tuple[str, float]:
        """A threshold condition as a person writes it: `<`, `<=`, `>` or `>=`, and a value."""
        is_strict, value = simplify_threshold(self.cut)
        return (STRICT_OPERATORS[self.op] if is_strict else self.op), value

    @property
    def negation(self) -> Condition:
        column, feature, op, missing, threshold, codes = self
        return Condition(column, feature, NEGATED_OPERATORS[op], not missing, threshold, codes)

    def describe(self) -> str:
        """Return the condition as one line of escaped text."""
        name = escape_text(self.feature.name)
        if self.op in ("is missing", "is present"):
            return f"{name} {self.op}"
        if self.feature.is_number:
            operator, value = self.comparison
            text = f"{name} {operator} {self.feature.format_value(value)}"
        else:
            values = format_list(list(map(escape_text, self.values)))
            if len(self.codes) == 1:
                text = f"{name} {'=' if self.op == 'in' else '!='} {values}"
            else:
                text = f"{name} {self.op} {{{values}}}"
        return f"{text} or missing" if self.missing else text


def build_category_condition(
    column: int, feature: Feature, codes: tuple[int, ...], missing: bool
) -> Condition:
    return Condition(column, feature, "in" if codes else "is missing", missing, codes=codes)


def build_threshold_condition(
    column: int, feature: Feature, threshold: float, missing: bool
) -> Condition:
    op: Operator = "<=" if threshold < math.inf else "is present"
    return Condition(column, feature, op, missing, threshold)


def get_branch_condition(tree: Tree, node: int, branch: int) -> Condition:
    """Return the condition of a branch of the unmerged tree. `branch` may be NO_BRANCH."""
    column = int(tree.feature[node])
    feature = tree.features[column]
    if feature.is_number:
        is_missing_left = bool(tree.missing_branch[node] == 0)
        left = build_threshold_condition(
            column, feature, float(tree.threshold[node]), is_missing_left
        )
        return left.negation if branch else left
    missing = bool(tree.missing_branch[node] == branch)
    children = tree.get_children(node)
    if branch != tree.unseen_branch[node]:
        codes = [] if branch == NO_BRANCH else tree.category_codes[children[branch]].tolist()
        return build_category_condition(column, feature, tuple(codes), missing)
    codes = [*tree.category_codes[c].tolist() for c in children if c - children.start != branch]
    return build_category_condition(column, feature, tuple(sorted(codes)), not missing).negation


def get_path_conditions(tree: Tree, terminal_node: int) -> list[Condition]:
    """Return the conditions that a row satisfies if it terminates at `terminal_node`."""
    path = tree.get_path(terminal_node)
    branches = [node - int(tree.first_child[tree.parent[node]]) for node in path[1:]]
    if tree.get_children(terminal_node):
        branches.append(NO_BRANCH)
    return [get_branch_condition(tree, *edge) for edge in zip(path, branches, strict=False)]
