"""What varies between SQL dialects. In a format string, {0} is the operand."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from tree2code.database import literals
from tree2code.errors import InputError
from tree2code.formatting import format_option, quote_value
from tree2code.options import build_option_error

type StorageType = Literal[
    "double", "integer", "boolean", "text", "binary", "date", "timestamp", "any"
]
TYPE_NAMES: frozendict[StorageType, str] = frozendict(
    {
        "double": "DOUBLE",
        "integer": "BIGINT",
        "boolean": "BOOLEAN",
        "text": "VARCHAR",
        "date": "DATE",
        "timestamp": "TIMESTAMP",
    }
)
TABLE_NAME_PART = r'"(?:[^"]|"")+"|`[^`]+`|\[[^]]+\]|[^.]+'


@dataclass(frozen=True, kw_only=True, eq=False)
class Dialect:
    title: str
    is_tested: bool = True  # False: written from the vendor's documentation alone
    min_version: str | None = None  # for the file header
    type_names: Mapping[StorageType, str] = TYPE_NAMES  # has "binary" if "text" compares inexactly

    # Identifiers
    quotes: tuple[str, str] = ('"', '"')
    has_identifier_escapes: bool = False  # a backslash escapes inside a quoted identifier
    invalid_name_pattern: str = "(?!)"
    normalize_name: Callable[[str], str] = str.lower  # equal for names of the same column
    has_table_paths: bool = False  # `a.b` is a qualified name, and a table's name denotes its row

    # Literals
    format_string: Callable[[str], str]
    has_string_escapes: bool = True  # a backslash escapes in the strings of `format_string`
    concatenation: tuple[str, str, str] = ("(", " || ", ")")  # opening, separator and closing
    format_double: Callable[[float], str] = literals.format_short_decimal
    # Gives a literal of the type double. None if `format_double` does, or an equivalent one.
    format_typed_double: Callable[[float], str] | None = literals.format_with_exponent
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    infinity: str | None = None  # None if a column cannot store it
    min_magnitude: float = 0.0  # of a nonzero double
    to_double: str = "CAST({0} AS DOUBLE)"

    # Text conversion
    to_text: str  # accepts every type
    require_text: str | None = None  # fails on other types, for engines that infer column types
    to_exact_text: str = "{0}"  # makes comparisons sensitive to case, accents and spaces
    exact_literal: str = "{0}"
    non_ascii_prefix: str = ""  # of a quoted string that is compared with exact text
    has_loose_collation: bool = False  # text compares exactly only as binary data
    trim: str = "trim({0}, {characters})"
    trim_multiple: str | None = None  # if `trim` accepts only one character
    fold_ascii: str | None = None  # exact text without ASCII case, if one operation gives that
    fold_operand: str = "{0}"  # otherwise, makes lower() and replace() independent of collation
    has_translate: bool = True
    is_typed: str  # true for a number or a boolean, false for text
    pads_decimals: bool = True  # the text of a DECIMAL can be 1.00

    # Number and date conversion
    parse_number: str  # converts a number or its text to a double
    is_number: str | None = None  # a guard, if `parse_number` fails or gives 0 on other text
    is_strict_number: str | None = None  # false for text that only this engine takes as a number
    coercing_literal: str | None = None  # a constant that converts the column it is compared with
    nan_to_null: str | None = None  # None if a column cannot store NaN
    greater_than: str = "{0} {op} {1}"  # false for NaN, which some engines sort above infinity
    infinity_text: str | None = None  # replaces `inf`, if the engine cannot parse that
    convert_typed_number: str | None = None  # if `parse_number` does not compile for every type
    number_comment: str | None = None  # explains the guards in the file header
    parse_date: str  # converts a date, a timestamp or ISO text to a date or to YYYY-MM-DD

    # How to convert each column once. An expression has a wrapper only where every clause allows
    # it. A statement uses a CTE if it can hide the CTE's columns, and otherwise a wrapper.
    expression_wrapper: Literal["subquery", "lambda"] | None = None
    statement_wrapper: Literal["subquery"] | None = None
    exclude_keyword: str | None = None  # as in SELECT * EXCEPT (column)

    # Predicates
    is_not_true: str = "({0}) IS NOT TRUE"
    in_long_list: str = "{0} IN ({1})"

    # Limits
    max_nesting_depth: int = 16  # deeper code would not fit in a line
    max_columns: int | None = None
    max_view_columns: int | None = None
    max_arms: int | None = None  # in one CASE
    max_operands: int | None = None  # identifiers and constants in the whole query
    max_characters: int | None = None
    max_view_characters: int | None = None
    large_query_settings: str | None = None  # lifts the default limits on a query's size

    @property
    def has_boolean_type(self) -> bool:
        return self.type_names["boolean"].lower().startswith(("bool", "nullable(bool"))

    @cached_property
    def quoted_pattern(self) -> str:
        """A regular expression for one string or quoted identifier."""
        opening, closing = map(re.escape, self.quotes)
        return "|".join(
            rf"{start}(?:[^{end}\\]|\\[\s\S]|{end}{end})*+{end}"
            if has_escapes
            else f"{start}(?:[^{end}]|{end}{end})*+{end}"
            for start, end, has_escapes in (
                ("'", "'", self.has_string_escapes),
                (opening, closing, self.has_identifier_escapes),
            )
        )

    def quote_name(self, name: str) -> str:
        opening, closing = self.quotes
        if self.has_identifier_escapes:
            return opening + name.replace("\\", "\\\\").replace(closing, "\\" + closing) + closing
        return opening + name.replace(closing, closing * 2) + closing

    def validate_name(self, name: str, option: str) -> str:
        """Return `name`, or raise an InputError that recommends changing it with `option`."""
        if re.search(r"\{[{%#]|\x00", name):
            reason = "contains a NUL" if "\0" in name else "would be parsed as a template tag"
        elif re.search(self.invalid_name_pattern, name, re.DOTALL):
            reason = f"is not allowed in {self.title}"
        else:
            return name
        remedy = f"change it with {format_option(option)}"
        raise InputError(f"the name {quote_value(name)} {reason}; {remedy}")

    def quote_table(self, name: str, option: str = "table") -> str:
        """A dot separates the schema from the table, except inside quotes."""
        if ".".join(parts := re.findall(TABLE_NAME_PART, name)) != name:
            raise build_option_error(option, "NAME or SCHEMA.NAME", name)
        parts = [
            part[1:-1].replace('""', '"') if re.fullmatch(r'(?s)".*"|`.*`|\[.*]', part) else part
            for part in parts
        ]
        if self.has_table_paths:
            parts = ".".join(parts).split(".")
            return self.quote_name(".".join(self.validate_name(part, option) for part in parts))
        return ".".join(self.quote_name(self.validate_name(part, option)) for part in parts)
