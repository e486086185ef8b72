"""A decision table whose layout is resolved and whose cells are still text."""

import re
from collections.abc import Set
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, cast

from tree2code.errors import InputError
from tree2code.formatting import format_option, quote_value
from tree2code.options.data import ReadOptions
from tree2code.options.decision_tables import HitPolicy
from tree2code.tree import TextNormalization

type TypeName = Literal["text", "number", "decimal", "integer", "boolean", "date"]

TYPE_NAMES = frozendict[str, TypeName](
    text="text",
    string="text",
    number="number",
    decimal="decimal",
    double="decimal",
    integer="integer",
    int="integer",
    long="integer",
    boolean="boolean",
    date="date",
)
POLICY_LETTERS = frozendict(
    {"A": "any", "U": "unique", "F": "first", "P": "priority", "R": "rule order"}
    | {"O": "output order"}
    | dict.fromkeys(["C", "C+", "C<", "C>", "C#"], "collect")
)
MAX_RULES = 50_000
MAX_TABLE_COLUMNS = 1_000
# A hyphen or a slash between two letters is part of a word.
_OPERATOR = re.compile(r"[*+]|\s[-/]\s|[-/](?=[\d.]+\Z)")


@dataclass(frozen=True)
class Declaration:
    """What the table states about a column: its type and its allowed values."""

    type_name: TypeName | None = None
    values: str = ""  # in the syntax of an input cell
    is_open: bool = False  # `values` only fixes an order, and other values are allowed too
    is_case_sensitive: bool = False
    cleaning: TextNormalization = field(default_factory=TextNormalization)


@dataclass(frozen=True)
class RawColumn:
    name: str
    cells: list[str]  # one per rule
    declaration: Declaration
    default: str | None = None  # outputs: the entry for an input that matches no rule


class RuleHeader(NamedTuple):
    number: int  # the rule id
    row: int  # the line or sheet row; in a DMN file, the rule's position
    description: str = ""


@dataclass(frozen=True)
class RawTable:
    source: str  # the file's name in messages; empty for data in memory
    inputs: list[RawColumn]
    outputs: list[RawColumn]
    rules: list[RuleHeader]
    policy_name: str | None  # as the table states it; not necessarily a supported one
    decimal: str | None  # the decimal separator, or None for FEEL cells
    diagnostics: list[str]
    read_options: ReadOptions = field(default_factory=ReadOptions)

    @property
    def is_feel(self) -> bool:
        return self.decimal is None

    def build_error(self, message: str, location: str = "") -> InputError:
        return build_table_error(self.source, message, location)

    def build_cell_error(self, column: RawColumn, text: str, problem: str) -> InputError:
        """Locate the first cell with `text`; if there is none, it is a declaration or a default."""
        location = f"column {quote_value(column.name)}"
        if text in column.cells:
            location = f"{self.describe_rules([column.cells.index(text)])}, {location}"
        elif text == column.declaration.values:
            location = f"the allowed values of {location}"
        elif text == column.default:
            location = f"the default of {location}"
        return self.build_error(f"{quote_value(text)} {problem}", location)

    def describe_rules(self, indices: list[int], max_items: int = 8) -> str:
        """Return `row 3 (rule 2)`, or `rows 3 and 5 (rules 2 and 4)`."""
        headers = [self.rules[index] for index in indices]
        rules = _format_numbers("rule", [header.number for header in headers], max_items)
        if self.is_feel:
            return rules
        return f"{_format_numbers('row', [header.row for header in headers], max_items)} ({rules})"

    def resolve_hit_policy(self, override: HitPolicy | None) -> HitPolicy:
        name = override or self.policy_name or "any"
        if name not in ("any", "unique", "first", "priority"):
            raise self.build_error(
                f"the hit policy {quote_value(name.upper())} is not supported, because a model "
                f"returns one rule's outputs; {format_option('hit_policy')} can select any, "
                "unique, first or priority instead"
            )
        return cast("HitPolicy", name)


def build_table_error(source: str, message: str, location: str = "") -> InputError:
    prefix = ", ".join(filter(None, (source, location)))
    return InputError(f"{prefix}: {message}" if prefix else message)


def validate_table_size(source: str, rule_count: int, column_count: int) -> None:
    for count, limit, noun in (
        (rule_count, MAX_RULES, "rules"),
        (column_count, MAX_TABLE_COLUMNS, "columns"),
    ):
        if count > limit:
            message = f"{count:,} {noun}; a decision table may have at most {limit:,}"
            raise build_table_error(source, message)


def _format_numbers(noun: str, numbers: list[int], max_items: int) -> str:
    *others, last = map(str, numbers)
    if len(numbers) > max_items:
        others, last = others[:max_items], f"{len(numbers) - max_items:,} more"
    return f"{noun}s {', '.join(others)} and {last}" if others else f"{noun} {last}"


def mentions_column(text: str, names: Set[str]) -> bool:
    """Return whether bare `text` is one of `names`, or arithmetic on one of them."""
    return text in names or any(part.strip(" ()") in names for part in _OPERATOR.split(text))
