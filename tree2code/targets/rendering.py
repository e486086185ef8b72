"""The template context and the comments that all targets share. See docs/templates.md."""

import math
import os
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from tree2code.formatting import escape_text, format_list, format_number, format_support
from tree2code.ir.lowering import Statement
from tree2code.ir.merging import Leaf
from tree2code.ir.program import Program
from tree2code.targets.provenance import format_provenance
from tree2code.tree.features import BOOLEAN_SPELLINGS, MISSING_MARKERS
from tree2code.tree.serialization import compute_model_hash
from tree2code.tree.table_rules import DEFAULT_RULE_NUMBER

# A rendered statement: its kind, indentation, code and comment. Templates iterate over these,
# because Jinja unpacks a tuple several times faster than it calls a function.
type Line = tuple[str, str, str, str]


def build_context(program: Program[Any]) -> dict[str, Any]:
    tree = program.tree
    return {
        "target": tree.target,
        "features": tree.features,
        "classes": tree.classes,
        "outputs": tree.outputs,
        "options": program.options,
        "stamp": format_provenance(compute_model_hash(program.model), program.options),
        "size": tree.summary,
        "missing_markers": MISSING_MARKERS,
        "flag_spellings": BOOLEAN_SPELLINGS,
    }


def locate_from_tests(program: Program[Any], path: Path) -> str:
    """Return `path` relative to the directory of its test file, with forward slashes."""
    directory = path.parent / (program.options.tests_directory or "")
    return Path(os.path.relpath(path, directory)).as_posix()


@cache
def get_indent(depth: int) -> str:
    return "    " * depth


def describe_support(leaf: Leaf) -> str:
    """Return the comment on a `return`. A rule's description needs the target's escaping."""
    if rules := leaf.table_rules:
        numbers = sorted(rule.number for rule in rules if rule.number != DEFAULT_RULE_NUMBER)
        text = f"rule{'s' * (len(numbers) > 1)} {format_list(list(map(str, numbers)))}"
        if len(numbers) < len(rules):
            return f"{text}, or no rule matches" if numbers else "no rule matches"
        description = len(rules) == 1 and escape_text(" ".join(rules[0].description.split()))
        return f"{text}: {description}" if description else text
    return _describe_row_counts(leaf.correct_rows, leaf.rows)


@lru_cache(maxsize=1 << 12)
def _describe_row_counts(correct_rows: float, rows: float) -> str:
    return format_support(correct_rows, rows) if rows else "not seen here in training"


def describe_default_branch(statement: Statement, format_value: Callable[[Any], str] = str) -> str:
    """Return the comment on a categorical `else`: the values that took it in training."""
    if statement.split is None or not statement.split.default_codes:
        return ""
    categories = statement.split.branches[0][0].feature.categories
    values = [
        format_value(categories[code]) if code < len(categories) else "missing"
        for code in statement.split.default_codes
    ]
    return f"{format_list(values, 4)} or anything else"


def format_finite_number(value: float) -> str:
    if not math.isfinite(value):
        raise ValueError("this condition has no threshold; check its `op` first")
    return format_number(value)


def format_sequence(opening: str, items: list[str], closing: str, indent: str = "") -> str:
    """Return a bracketed list, on one line if it is short and otherwise wrapped."""
    if sum(map(len, items)) + 2 * len(items) <= 64:
        return opening + ", ".join(items) + closing
    lines = [""]
    for item in items:
        if lines[-1] and len(lines[-1]) + len(item) > 78:
            lines.append("")
        lines[-1] += f" {item},"
    return opening + "".join(f"\n{indent}   {line}" for line in lines) + f"\n{indent}{closing}"
