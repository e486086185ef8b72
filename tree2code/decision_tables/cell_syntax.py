"""The syntax of a decision table's input cell. A value's type depends on its whole column."""

import json
import math
import re
from typing import Literal, NamedTuple

from tree2code.data.inference.date_parsing import is_date_text
from tree2code.data.inference.number_formats import detect_cell_format
from tree2code.formatting import format_option, quote_value
from tree2code.tree.features import TextNormalization

WILDCARDS = ("", "-", "–", "—", "*", "any")
QUOTED = r'"(?:[^"\\]|\\.)*+"'

_QUOTED_TEXT = re.compile(rf"{QUOTED}|“[^“”]*”|„[^„“]*“|'[^']*'", re.DOTALL)
_DATE_LITERAL = re.compile(r'date\s*\(\s*"([^"]*)"\s*\)|@"([^"]*)"')
_THREE_FIELDS = re.compile(r"\w+(?:(?:[-/ ]|\. ?)\w+){2}")  # excludes a time, and a second date
_MISSING = r"(?:is\s+missing|is\s+null|null)"
_MISSING_ITEM = re.compile(rf"(?i)\A{_MISSING}\s*(?:[,;]|\Z)|[,;]\s*{_MISSING}\Z")
_PRESENT = re.compile(r"(?i)is\s+(?:present|not\s+missing|not\s+null)")
_NEGATION = re.compile(r"(?is)not\s*\((.*)\)|(?:!=|<>|≠)(.*)")
# A comma between two digits may belong to a number, so `_parse_item` decides.
_LIST_ITEM = re.compile(rf'(?s)(?:{QUOTED}|“[^“”]*”|(?<=\d),(?=\d)|[^,;"])*+')
_COMPARISON = re.compile(r"(?s)(<=|>=|≤|≥|<|>)\s*(.+)")
_BRACKETS = re.compile(r"(?s)([\[\](])(.+?)\.\.(.+)([\[\])])")
_SHORT_RANGE_SEPARATOR = re.compile(r"\.\.|\sto\s|[-–—]")
_CONJUNCTION = re.compile(r"\s(?:and|AND|&&?)\s")
# Operators, patterns, function calls and keywords, which bare text must not be mistaken for.
_EXPRESSION = re.compile(
    r"""(?ix) ["<>=≤≥≠*^\\|\[\]{}~\n] | \.[.+] | && | \A[!(] | \w\( | \A/.*/\w*\Z | [a-z]\$\Z
    | [a-z]%|%[a-z] | \A(?:not|is|between)\s | \sor\s | \A(?:all|else|otherwise)\Z"""
)
MAX_TERM_LENGTH = 200  # a longer item is no range, which bounds the backtracking


class CellSyntaxError(ValueError):
    """The message completes a sentence that starts with the cell."""


class Value(NamedTuple):
    text: str
    form: Literal["bare", "quoted", "date"] = "bare"


class Range(NamedTuple):
    """An absent endpoint is unbounded."""

    low: Value | None = None
    high: Value | None = None
    includes_low: bool = True
    includes_high: bool = True


class ParsedCell(NamedTuple):
    """The values that match one of `terms`, or with `is_negated` those that match none."""

    terms: tuple[Value | Range, ...]
    is_negated: bool = False
    missing: bool = False  # a missing value matches

    @property
    def values(self) -> list[Value]:
        """Every value and endpoint."""
        groups = (term[:2] if isinstance(term, Range) else [term] for term in self.terms)
        return [value for group in groups for value in group if isinstance(value, Value)]

    @property
    def has_range(self) -> bool:
        return any(isinstance(term, Range) for term in self.terms)


WILDCARD = ParsedCell((), is_negated=True, missing=True)


def parse_number(text: str, decimal: str | None) -> float | None:
    """Return None unless `text` is a finite number. A percentage could mean 5 or 0.05."""
    shape, decimal = detect_cell_format(text), decimal or "."
    if decimal not in shape.separators or shape.symbol == "%":
        return None
    number = TextNormalization(drop=shape.separators[decimal], decimal=decimal).parse_number(text)
    return number + 0.0 if math.isfinite(number) else None


def is_date(value: Value) -> bool:
    return bool(_THREE_FIELDS.fullmatch(value.text)) and is_date_text(value.text)


def parse_literal(text: str) -> Value | None:
    """Return the value of a quoted string or a date literal, or None for other text."""
    if match := _DATE_LITERAL.fullmatch(text):
        return Value(match[1] or match[2] or "", "date")
    if not _QUOTED_TEXT.fullmatch(text):
        return None
    if text[0] != '"':
        return Value(text[1:-1], "quoted")
    try:
        # FEEL has the escapes of JSON, and \' as well.
        escaped = re.sub(r"\\(.)", lambda match: "'" if match[1] == "'" else match[0], text)
        value: str = json.loads(escaped, strict=False)
        value.encode()
    except ValueError:
        raise CellSyntaxError("has an invalid escape; write a backslash as \\\\") from None
    return Value(value, "quoted")


def parse_cell(text: str, decimal: str | None = ".") -> ParsedCell:
    """`decimal` is the decimal separator, or None for FEEL, in which a comma always separates."""
    text = text.strip()
    if text.lower() in WILDCARDS:
        return WILDCARD
    text, missing = _remove_missing_item(text)
    if _PRESENT.fullmatch(text):
        return ParsedCell((), True, missing)
    if negation := _NEGATION.fullmatch(text):
        items, excludes_missing = _remove_missing_item((negation[1] or negation[2] or "").strip())
        terms = parse_list(items, decimal) if items or not excludes_missing else ()
        return ParsedCell(terms, True, missing)
    return ParsedCell(parse_list(text, decimal) if text else (), False, missing)


def parse_list(text: str, decimal: str | None) -> tuple[Value | Range, ...]:
    return tuple([*_parse_item(item, decimal) for item in split_list(text)])


def split_list(text: str) -> list[str]:
    """Split at commas and semicolons, except inside quotes and between digits."""
    items, index = [], 0
    while index <= len(text):
        match = _LIST_ITEM.match(text, index)
        if match is None or text[match.end() : match.end() + 1] == '"':
            raise CellSyntaxError("has a quote that is not closed")
        items.append(match[0].strip())
        index = match.end() + 1
    return items


def is_bare_value(text: str) -> bool:
    """Return whether the cell `text` matches just the value that it spells."""
    try:
        return parse_cell(text) == ParsedCell((Value(text),))
    except CellSyntaxError:
        return False


def _remove_missing_item(text: str) -> tuple[str, bool]:
    remainder, count = _MISSING_ITEM.subn("", text)
    return remainder.strip(), count > 0


def _parse_item(text: str, decimal: str | None) -> list[Value | Range]:
    text = text.removeprefix("=").removeprefix("=").strip() if _is_equality(text) else text
    if literal := parse_literal(text):
        return [literal]
    if "," in text and '"' not in text:
        return _parse_digit_commas(text, decimal)
    if term := _parse_range(text, decimal):
        return [term]
    if text.lower() in WILDCARDS or re.fullmatch(_MISSING, text, re.IGNORECASE):
        raise CellSyntaxError(f"has {quote_value(text) if text else 'an empty item'} in a list")
    if _EXPRESSION.search(text) or text.count("(") != text.count(")"):
        raise CellSyntaxError(
            "is not a value, a comparison with a number or date, a range, a list or not(...); "
            "if it is literal text, put it in double quotes"
        )
    return [Value(text)]


def _is_equality(text: str) -> bool:
    """`=5` and `="a"` are comparisons, whereas `=B2` is a formula."""
    operand = text.removeprefix("=").removeprefix("=").strip()
    return text.startswith("=") and _parse_endpoint(operand, ".", allows_text=True) is not None


def _parse_digit_commas(text: str, decimal: str | None) -> list[Value | Range]:
    """Each comma is between two digits, as in `<1,000`, `2,5` and `1,2,3`."""
    if decimal is not None and (term := _parse_range(text, decimal)):
        return [term]
    is_number = decimal is not None and parse_number(text, decimal) is not None
    if is_number and (decimal == "," or ",0" in text):
        return [Value(text)]
    terms = [*_parse_item(item.strip(), decimal) for item in text.split(",")]
    if is_number or (decimal is not None and len(set(map(type, terms))) > 1):
        raise CellSyntaxError(
            "could be a list or a number; put a space after the commas of a list, remove "
            f"thousands separators, or pass {format_option('decimal', ',')}"
        )
    return terms


def _parse_endpoint(text: str, decimal: str | None, *, allows_text: bool = False) -> Value | None:
    value = parse_literal(text := text.strip()) or Value(text)
    is_number = value.form == "bare" and parse_number(text, decimal) is not None
    is_text = allows_text and value.form == "quoted"
    return value if is_number or is_text or is_date(value) else None


def _parse_range(text: str, decimal: str | None) -> Range | None:
    if len(text) > MAX_TERM_LENGTH:
        return None
    if len(operands := _CONJUNCTION.split(text)) == 2:
        first, second = (_parse_range(operand.strip(), decimal) for operand in operands)
        lower, upper = (first, second) if first and first.low else (second, first)
        if not (lower and upper) or lower.high or upper.low:
            return None
        return Range(lower.low, upper.high, lower.includes_low, upper.includes_high)
    if match := _COMPARISON.fullmatch(text):
        value, is_inclusive = _parse_endpoint(match[2], decimal), match[1] not in "<>"
        if value and match[1][0] in "<≤":
            return Range(high=value, includes_high=is_inclusive)
        return value and Range(low=value, includes_low=is_inclusive)
    if match := _BRACKETS.fullmatch(text):
        low, high = _parse_endpoint(match[2], decimal), _parse_endpoint(match[3], decimal)
        return low and high and Range(low, high, match[1] == "[", match[4] == "]")
    if decimal is None or _parse_endpoint(text, decimal):
        return None  # in FEEL, `18-64` is a subtraction
    if text.endswith("+") and (low := _parse_endpoint(text[:-1], decimal)):
        return Range(low)
    for match in _SHORT_RANGE_SEPARATOR.finditer(text):
        low = _parse_endpoint(text[: match.start()], decimal)
        if low and (high := _parse_endpoint(text[match.end() :], decimal)):
            return Range(low, high)
    return None
