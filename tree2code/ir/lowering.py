"""Lower rules to a flat list of statements whose nesting depth is within a target's limit.

If a branch would nest too deeply, its condition is negated: the other branches come first, and it
continues at the same depth. A tree of n leaves then nests at most log2(n) deep, whatever its depth,
and no branch is duplicated.
"""

from dataclasses import dataclass, field
from itertools import batched
from typing import Literal

from tree2code.ir.conditions import Condition
from tree2code.ir.merging import Leaf, Rule, Split

# Parsers recurse on each `else if`, so a longer chain is divided into separate `if` statements.
MAX_CHAIN_LENGTH = 100


@dataclass(slots=True)
class Statement:
    """Roughly one line of code. The field names are part of the template context.

    A conditional is `if`, any number of `elif`, an optional `else`, then `end`, all at one depth;
    the statements between them are one deeper. `read` precedes a feature's first use on each path.
    """

    kind: Literal["read", "if", "elif", "else", "end", "return"]
    depth: int
    conditions: tuple[Condition, ...] = ()  # a conjunction
    split: Split | None = None  # the split that it implements; None in expressions and rule lists
    answer: Leaf | None = None  # for `return`

    @property
    def condition(self) -> Condition:
        return self.conditions[0]


def lower_to_statements(
    rule: Rule, max_depth: int, *, has_switch: bool = False, has_conjunctions: bool = False
) -> list[Statement]:
    """Lower for a language with `return`. A conditional without `else` falls through.

    The depth exceeds `max_depth` only for a tree of over 2**max_depth leaves, or for a rule list.
    With `has_switch`, the target accesses typed fields directly and has a `switch` of any length,
    so there is no `read` and no categorical split is divided. Without `has_conjunctions`, a
    conjunction becomes nested conditionals.
    """
    lowering = _StatementLowering(max_depth, has_switch, has_conjunctions)
    lowering.lower_block(rule, 0, frozenset())
    return lowering.statements


@dataclass
class _StatementLowering:
    max_depth: int
    has_switch: bool
    has_conjunctions: bool
    statements: list[Statement] = field(default_factory=list)

    def lower_block(self, rule: Rule, depth: int, read_columns: frozenset[int]) -> None:
        append, has_switch, chain_length = self.statements.append, self.has_switch, 0
        while isinstance(rule, Split):
            if rule.arms:
                self._lower_rule_list(rule, depth, read_columns)
                return
            branches, last = _order_branches(rule, self.max_depth - depth)
            if not has_switch and rule.column not in read_columns:
                read_columns |= {rule.column}
                append(Statement("read", depth, (branches[0][0],)))
            for condition, body in branches:
                if chain_length == MAX_CHAIN_LENGTH and (rule.is_numeric or not has_switch):
                    append(Statement("end", depth, (), rule))
                    chain_length = 0
                append(Statement("elif" if chain_length else "if", depth, (condition,), rule))
                chain_length += 1
                self.lower_block(body, depth + 1, read_columns)
            if (
                isinstance(last, Split)
                and (has_switch or last.column in read_columns)
                and _can_chain(rule, last)
            ):
                rule = last  # continues as an `elif`
                continue
            if last is rule.default and last.nesting_depth < self.max_depth - depth:
                append(Statement("else", depth, (), rule))
                self.lower_block(last, depth + 1, read_columns)
                append(Statement("end", depth, (), rule))
                return
            append(Statement("end", depth, (), rule))
            rule, chain_length = last, 0
        append(Statement("return", depth, (), None, rule))

    def _lower_rule_list(self, split: Split, depth: int, read_columns: frozenset[int]) -> None:
        for conditions, leaf in split.arms:
            for condition in conditions:
                if not self.has_switch and condition.column not in read_columns:
                    read_columns |= {condition.column}
                    self.statements.append(Statement("read", depth, (condition,)))
            group_size = len(conditions) if self.has_conjunctions and conditions else 1
            groups = list(batched(conditions, group_size, strict=True))
            self.statements += (Statement("if", depth + i, group) for i, group in enumerate(groups))
            self.statements.append(Statement("return", depth + len(groups), answer=leaf))
            self.statements += (Statement("end", depth + i) for i in reversed(range(len(groups))))


def lower_to_expression(rule: Rule, max_depth: int) -> list[Statement]:
    """Lower to nested conditional expressions, at most `max_depth` deep.

    Every conditional has an `else` followed by a `return`, and its arms may use different features.
    At `max_depth`, an arm's conditions are conjoined with those of the splits below it.
    """
    statements: list[Statement] = []
    _lower_conditional(statements, rule, 0, max_depth)
    return statements


def _lower_conditional(statements: list[Statement], rule: Rule, depth: int, max_depth: int) -> None:
    if isinstance(rule, Leaf):
        statements.append(Statement("return", depth, (), None, rule))
        return
    start = len(statements)
    default = Statement(
        "return", depth + 1, answer=_lower_arms(statements, rule, depth, (), max_depth)
    )
    statements[start].kind = "if"
    statements += Statement("else", depth), default, Statement("end", depth)


def _lower_arms(
    statements: list[Statement],
    rule: Rule,
    depth: int,
    outer_conditions: tuple[Condition, ...],
    max_depth: int,
) -> Leaf:
    """Append the arms of `rule`, and return the leaf for rows that match none of them."""
    while isinstance(rule, Split):
        if rule.arms:
            for conjunction, leaf in rule.arms[:-1]:
                statements.append(Statement("elif", depth, (*outer_conditions, *conjunction)))
                statements.append(Statement("return", depth + 1, answer=leaf))
            return rule.arms[-1][1]
        branches, rule = _order_branches(rule, max_depth - depth)
        for condition, body in branches:
            conditions = (*outer_conditions, condition)
            if depth + 1 == max_depth:
                body = _lower_arms(statements, body, depth, conditions, max_depth)
            statements.append(Statement("elif", depth, conditions))
            _lower_conditional(statements, body, depth + 1, max_depth)
    return rule


def _order_branches(
    split: Split, remaining_depth: int
) -> tuple[list[tuple[Condition, Rule]], Rule]:
    """Return the branches to nest, and the rule that follows them."""
    if split.nesting_depth >= remaining_depth:
        condition, deepest = max(split.branches, key=lambda branch: branch[1].nesting_depth)
        if deepest.nesting_depth >= max(remaining_depth, split.default.nesting_depth + 1):
            others = [branch for branch in split.branches if branch[1] is not deepest]
            return [*others, (condition.negation, split.default)], deepest
    return split.branches, split.default


def _can_chain(split: Split, following: Split) -> bool:
    """Two numeric splits form one `elif` chain, unless two of its arms would be equal."""
    existing_ids = split.branches[0][1].structure_id, split.default.structure_id
    is_duplicate = following.branches[0][1].structure_id in existing_ids
    return split.is_numeric and following.is_numeric and not (is_duplicate or following.arms)
