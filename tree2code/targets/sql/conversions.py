"""`Feature.encode_value` in SQL: convert a column to a double, a date or comparable text."""

import re
import string
from collections.abc import Iterable
from typing import NamedTuple

from tree2code.database.column_types import ColumnType
from tree2code.database.dialect import Dialect
from tree2code.database.dialects import CLICKHOUSE
from tree2code.database.literals import KELVIN_SIGN
from tree2code.errors import InputError
from tree2code.formatting import quote_value
from tree2code.ir.program import Program
from tree2code.targets.sql.options import SqlOptions
from tree2code.tree import Feature, FeatureKind

NUMERIC_TYPES = ("double", "float", "integer", "decimal")
TEXT_TYPES: tuple[ColumnType, ...] = ("text", "exact-text")
# What `sql_plain` asserts about each kind of feature. "float" stands for every numeric type.
PLAIN_TYPES: dict[FeatureKind, ColumnType] = {
    FeatureKind.NUMBER: "float",
    FeatureKind.INTEGER: "float",
    FeatureKind.TEXT: "exact-text",
    FeatureKind.BOOLEAN: "boolean",
    FeatureKind.DATE: "timestamp",
}
# Loaders infer booleans from a column of F, and times from 10:00. An ISO date keeps its text.
RETYPED = re.compile(r"t|f|y|n|yes|no|true|false|(?!\d{4}-\d\d-\d\d$)\d+[-/:.]\d.*", re.IGNORECASE)
# The only non-ASCII letters that a Unicode-aware lower() maps to ASCII, by their result.
ASCII_LOOKALIKES = {"k": KELVIN_SIGN, "i": "\u0130"}


class NumberExpression(NamedTuple):
    value: str  # a double wherever `guard` is true
    guard: str | None = None
    may_be_nan: bool = True
    # In SQLite, where text sorts above all numbers, `operand <= coercion` needs no guard.
    operand: str | None = None
    coercion: str = "{0}"  # formats the literal

    def add_guard(self, predicate: str) -> str:
        return f"{self.guard} AND {predicate}" if self.guard else predicate


def get_column_types(program: Program[SqlOptions]) -> dict[int, ColumnType]:
    """Return the type of each used column, if it is declared or asserted."""
    options, types = program.options, {}
    for column in program.tree.used_features:
        feature = program.tree.features[column]
        if declared := options.column_types.get(feature.name):
            validate_column_type(feature, declared)
        if column_type := declared or (options.sql_plain and PLAIN_TYPES[feature.kind]):
            types[column] = column_type
    return types


def validate_column_type(feature: Feature, column_type: str) -> None:
    match feature.kind:
        case FeatureKind.DATE:
            expected, valid_types = "a date", ["date", "timestamp"]
        case FeatureKind.BOOLEAN:
            expected, valid_types = "a boolean", [*NUMERIC_TYPES, "boolean"]
        case FeatureKind.TEXT:
            expected = "text"
            valid_types = [*NUMERIC_TYPES, "boolean"] if feature.numeric_aliases else []
        case _:
            expected, valid_types = "a number", [*NUMERIC_TYPES]
    if column_type not in (*valid_types, *TEXT_TYPES):
        name = quote_value(feature.name)
        raise InputError(
            f"column {name} is {quote_value(column_type)}, but the tree needs {expected}"
        )


def convert_to_number(
    dialect: Dialect, feature: Feature, column: str, is_text: bool = False
) -> NumberExpression:
    """Convert a column of any type, or of text, briefly enough to repeat in each condition."""
    is_typed, text = dialect.is_typed.format(column), dialect.to_text.format(column)
    if not feature.kind.is_numeric:  # its text is compared as text
        template = dialect.convert_typed_number or dialect.parse_number
        return NumberExpression(template.format(column), is_typed)
    # Only text is normalized: in a typed 1.5, the point is not a thousands separator.
    normalized = _normalize_number(dialect, feature, text)
    if is_text and (normalized != text or dialect.has_loose_collation):
        return _parse_number(dialect, normalized)
    if normalized == text:
        return _parse_number(dialect, column)
    if dialect.coercing_literal:
        return _parse_number(dialect, f"CASE WHEN {is_typed} THEN {column} ELSE {normalized} END")
    typed, parsed = dialect.parse_number.format(column), _parse_number(dialect, normalized)
    text_arm = f"WHEN {parsed.guard} THEN" if parsed.guard else "ELSE"
    return NumberExpression(f"CASE WHEN {is_typed} THEN {typed} {text_arm} {parsed.value} END")


def convert_to_nullable_number(
    dialect: Dialect, feature: Feature, column: str, is_text: bool
) -> str:
    """Convert a column of any type to a double that is never NaN, for use through an alias."""
    number = convert_to_number(dialect, feature, column, is_text)
    value = ((number.may_be_nan and dialect.nan_to_null) or "{0}").format(number.value)
    guard, infinity_arms = number.guard, ""
    if feature.kind.is_numeric and dialect.is_strict_number:
        text = _normalize_number(dialect, feature, dialect.to_text.format(column))
        operand = column if text == dialect.to_text.format(column) else text
        guard = dialect.is_strict_number.format(operand)
        guard = guard if is_text else f"{dialect.is_typed.format(column)} OR {guard}"
    if feature.is_number and dialect.infinity_text and not feature.has_infinity:
        text = f"lower(trim({dialect.to_text.format(column)}))"
        infinity_arms = (
            f" WHEN {text} IN ('inf', '+inf', 'infinity', '+infinity') THEN {dialect.infinity_text}"
            f" WHEN {text} IN ('-inf', '-infinity') THEN -{dialect.infinity_text}"
        )
        guard = guard or f"{value} IS NOT NULL"
    return f"CASE WHEN {guard} THEN {value}{infinity_arms} END" if guard else value


def convert_typed_number(dialect: Dialect, column: str, column_type: ColumnType) -> str:
    """Return a number of a known type as a double."""
    if column_type == "double":
        return column
    needs_text = dialect is CLICKHOUSE and column_type == "decimal"
    return (dialect.parse_number if needs_text else dialect.to_double).format(column)


def convert_to_date(dialect: Dialect, column: str, column_type: ColumnType | None) -> str:
    """Return an expression that can be compared with 'YYYY-MM-DD'."""
    if column_type not in ("date", "timestamp") or "timestamp" not in dialect.type_names:
        return dialect.parse_date.format(column)
    return column if column_type == "date" else f"CAST({column} AS DATE)"


def convert_to_text(
    dialect: Dialect, feature: Feature, column: str, column_type: ColumnType | None
) -> str:
    """Return text that equals a key of `feature.spellings` exactly if the value does."""
    is_boolean, padding = feature.kind is FeatureKind.BOOLEAN, feature.cleaning.trim
    letters = _list_folded_letters(feature)
    is_exact = is_exact_text(dialect, feature, column_type)
    strict_template = dialect.require_text if not column_type and _may_be_retyped(feature) else None
    text = column if is_exact else (strict_template or dialect.to_text).format(column)
    if padding:
        text = ((len(padding) > 1 and dialect.trim_multiple) or dialect.trim).format(
            text,
            characters=dialect.format_string(padding),
            pattern=dialect.format_string(f"^[{padding}]+|[{padding}]+\\z"),
        )
    if letters and dialect.fold_ascii:
        return dialect.fold_ascii.format(text)
    if not (is_exact or is_boolean or dialect.has_loose_collation):
        text = dialect.to_exact_text.format(text)
    if is_boolean:
        text = f"lower({text})"
    elif letters:
        text = _fold_case(dialect, feature, dialect.fold_operand.format(text), letters)
    needs_binary = dialect.has_loose_collation and not is_exact
    return dialect.to_exact_text.format(text) if needs_binary else text


def is_exact_text(dialect: Dialect, feature: Feature, column_type: ColumnType | None) -> bool:
    """Whether the column needs no cast or collation. Text functions do not work on binary data."""
    is_changed = feature.kind is FeatureKind.BOOLEAN or feature.ignore_case or feature.cleaning.trim
    return column_type == "exact-text" and not (dialect.has_loose_collation and is_changed)


def _list_folded_letters(feature: Feature) -> str:
    """Return the ASCII letters whose case must be ignored."""
    characters = set("".join(feature.spellings)) if feature.ignore_case else set()
    return "".join(letter for letter in string.ascii_lowercase if letter in characters)


def _fold_case(dialect: Dialect, feature: Feature, text: str, letters: str) -> str:
    """`fold_case` for engines whose lower() also changes letters outside ASCII."""
    characters = set("".join(feature.spellings))
    if "?" not in characters and all(c.isascii() or c.lower() == c.upper() for c in characters):
        lookalikes = [(c, "?") for letter, c in ASCII_LOOKALIKES.items() if letter in letters]
        return f"lower({_replace_texts(dialect, text, lookalikes)})"
    if dialect.has_translate:
        return f"translate({text}, '{letters.upper()}', '{letters}')"
    return _replace_texts(dialect, text, zip(letters.upper(), letters, strict=True))


def _may_be_retyped(feature: Feature) -> bool:
    """Whether a loader could infer another type, whose text would then count as unseen."""
    is_text = feature.kind is FeatureKind.TEXT and not feature.numeric_aliases
    return is_text and any(RETYPED.fullmatch(str(category)) for category in feature.categories)


def _parse_number(dialect: Dialect, operand: str) -> NumberExpression:
    guard = dialect.is_number and dialect.is_number.format(operand)
    value = dialect.parse_number.format(operand)
    if dialect.coercing_literal:
        return NumberExpression(value, guard, False, operand, dialect.coercing_literal)
    return NumberExpression(value, guard, not guard)


def _normalize_number(dialect: Dialect, feature: Feature, text: str) -> str:
    replacements = [(character, "") for character in feature.cleaning.drop]
    if feature.cleaning.decimal != ".":
        replacements.append((feature.cleaning.decimal, "."))
    if feature.has_infinity and dialect.infinity_text:
        text = f"lower({text})"
        replacements += [("infinity", "inf"), ("inf", dialect.infinity_text)]
    return _replace_texts(dialect, text, replacements)


def _replace_texts(dialect: Dialect, text: str, replacements: Iterable[tuple[str, str]]) -> str:
    for old, new in replacements:
        text = f"replace({text}, {dialect.format_string(old)}, {dialect.format_string(new)})"
    return text
