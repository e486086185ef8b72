"""Render rules as the lines of a CASE expression."""

from collections.abc import Callable
from typing import NamedTuple

from tree2code.database.dialects import POSTGRES
from tree2code.ir.lowering import Statement, lower_to_expression
from tree2code.ir.merging import Leaf, Rule
from tree2code.targets.sql.conditions import PredicateRenderer, SqlPredicate


class CaseExpression(NamedTuple):
    lines: list[str]  # a line can contain a line break, inside a quoted identifier
    leaves: list[Leaf]
    aliases: dict[str, str]  # those that `lines` uses, with their expressions
    max_arm_count: int = 0


def render_case(
    rule: Rule,
    renderer: PredicateRenderer,
    format_value: Callable[..., str],
    describe_leaf: Callable[[Leaf], str] | None = None,
) -> CaseExpression:
    """The last line never has a comment, so that the host query can continue on it."""
    if isinstance(rule, Leaf):
        return CaseExpression([format_value(rule.value)], [rule], {})
    statements = lower_to_expression(rule, renderer.dialect.max_nesting_depth)
    lines = [""]
    # For each open CASE: its line index, and the predicate of each arm by line index.
    stack: list[tuple[int, dict[int, SqlPredicate]]] = []
    leaves, max_arm_count = [], 0
    for statement in statements:
        indent = "  " * statement.depth
        if leaf := statement.answer:
            comment = f"  -- {describe_leaf(leaf)}" if describe_leaf else ""
            lines[-1] += f" {format_value(leaf.value)}{comment}"
            leaves.append(leaf)
        elif statement.kind == "else":
            lines.append(f"{indent}  ELSE")
        elif statement.kind == "end":
            max_arm_count = max(max_arm_count, len(stack[-1][1]))
            _insert_predicates(lines, *stack.pop(), indent)
            lines.append(f"{indent}END")
        else:
            if statement.kind == "if":
                lines[-1] += " CASE" if stack else "CASE"
                stack.append((len(lines) - 1, {}))
            stack[-1][1][len(lines)] = _render_conjunction(statement, renderer)
            lines.append("")
    columns = {condition.column for statement in statements for condition in statement.conditions}
    aliases = {**renderer.aliases[column] for column in sorted(columns & renderer.aliases.keys())}
    return CaseExpression(lines, leaves, aliases, max_arm_count)


def wrap_expression(
    case: CaseExpression, renderer: PredicateRenderer, style: str | None
) -> list[str]:
    """Return the lines of one expression that defines `case.aliases` and evaluates each once."""
    if not case.aliases:
        return case.lines
    body = indent_lines(case.lines)
    if style == "lambda":
        arrays = [[f"[{expression}]"] for expression in case.aliases.values()]
        opening = f"arrayMap(({', '.join(case.aliases)}) ->"
        comment = ["-- The same columns, each converted once:"]
        return [opening, *join_items([body, indent_lines(comment + join_items(arrays))]), ")[1]"]
    items = indent_lines(format_aliases(case.aliases))
    fence = ["  OFFSET 0  -- convert each column once, not at every comparison"]
    closing = f") AS {renderer.symbols.allocate_table_name('features')})"
    return [
        "(SELECT",
        *body,
        "FROM (SELECT",
        *items,
        *fence * (renderer.dialect is POSTGRES),
        closing,
    ]


def format_aliases(aliases: dict[str, str]) -> list[str]:
    return join_items([[f"{expression} AS {alias}"] for alias, expression in aliases.items()])


def indent_lines(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def surround_lines(opening: str, lines: list[str], closing: str) -> list[str]:
    lines = [opening + lines[0], *lines[1:]]
    lines[-1] += closing
    return lines


def join_items(items: list[list[str]]) -> list[str]:
    """Separate multi-line items by commas."""
    return [*surround_lines("", lines, ",") for lines in items[:-1]] + items[-1]


def _render_conjunction(statement: Statement, renderer: PredicateRenderer) -> SqlPredicate:
    terms = list(map(renderer.render_condition, statement.conditions))
    texts = (f"({term.text})" if term.is_disjunction else term.text for term in terms)
    return terms[0] if len(terms) == 1 else SqlPredicate(" AND ".join(texts))


def _insert_predicates(
    lines: list[str], start: int, arms: dict[int, SqlPredicate], indent: str
) -> None:
    """If every arm compares the same operand with one value, write a simple CASE."""
    operands = {predicate.operand for predicate in arms.values()}
    if is_simple := len(operands) == 1 and None not in operands:
        lines[start] += f" {operands.pop()}"
    for index, arm in arms.items():
        lines[index] = f"{indent}  WHEN {arm.value if is_simple else arm.text} THEN{lines[index]}"
