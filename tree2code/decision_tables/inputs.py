"""Infer each input's feature from its cells, and convert the cells to sets of atoms."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from tree2code.data.inference.date_parsing import parse_date_texts
from tree2code.data.source import CellError
from tree2code.decision_tables.axes import Axis, CategoryAxis, NumberAxis
from tree2code.decision_tables.cell_syntax import (
    CellSyntaxError,
    ParsedCell,
    Range,
    Value,
    is_date,
    parse_cell,
    parse_number,
)
from tree2code.decision_tables.raw_table import RawColumn, RawTable, mentions_column
from tree2code.errors import InputError
from tree2code.formatting import format_option, quote_value
from tree2code.tree import Feature, FeatureKind
from tree2code.tree.features import BOOLEAN_PAIRS, BOOLEAN_SPELLINGS, MAX_EXACT_INTEGER

_DECLARED_KINDS = frozendict(
    {"text": FeatureKind.TEXT, "boolean": FeatureKind.BOOLEAN, "date": FeatureKind.DATE}
    | {"number": FeatureKind.NUMBER, "decimal": FeatureKind.NUMBER}
)
_CODE = re.compile(r"0\d+|\d{16,}")  # a postal code or an identifier, which a number would alter
_SPREADSHEET_ERROR = re.compile(r"#(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!)")


@dataclass(frozen=True)
class InputColumn:
    axis: Axis
    cells: list[int]  # per rule, the atoms that it matches
    allowed: int  # the valid atoms among the allowed values, and the missing value
    # Per rule, the spelling of each category that the column spells in several letter cases.
    spellings: list[dict[int, str]]

    @cached_property
    def tests_missing(self) -> bool:
        """Whether a cell other than a wildcard matches a missing value."""
        return any(cell & self.axis.missing for cell in set(self.cells) - {self.axis.wildcard})


def build_input_column(
    table: RawTable, column: RawColumn, *, is_integer: bool, is_case_sensitive: bool
) -> InputColumn:
    declaration = replace(
        column.declaration,
        is_case_sensitive=is_case_sensitive or column.declaration.is_case_sensitive,
    )
    is_integer = is_integer or declaration.type_name == "integer"
    return _InputParser(table, replace(column, declaration=declaration), is_integer).build_column()


class _InputParser:
    def __init__(self, table: RawTable, column: RawColumn, is_integer: bool) -> None:
        self.table, self.column, self.is_integer = table, column, is_integer
        self.declaration = column.declaration
        self.other_names = {other.name for other in table.inputs} - {column.name}
        texts = dict.fromkeys([self.declaration.values, *column.cells])
        self.cells = {text: self._parse_cell(text) for text in texts}
        self.values: dict[Value, str] = {}  # each with the first cell that contains it
        for text, cell in self.cells.items():
            for value in cell.values:
                if value.text:  # empty text is a missing value
                    self.values.setdefault(value, text)

    def build_column(self) -> InputColumn:
        kind = self._infer_kind()
        if self.is_integer and not kind.is_numeric:
            option = format_option("integer", self.column.name)
            raise self.table.build_error(f"{option} needs a column of numbers")
        feature = Feature(self.column.name, kind, cleaning=self.declaration.cleaning)
        for value in self.values:
            if value.text != value.text.strip(feature.cleaning.trim):
                raise self._build_value_error(value, "has padding that the column trims")
        build_axis = self._build_number_axis if feature.is_number else self._build_category_axis
        axis, atoms = build_axis(feature)
        bitsets = {text: self._convert_cell(text, axis, atoms) for text in self.cells}
        allowed = axis.valid
        if self.declaration.values and not self.declaration.is_open:
            allowed &= bitsets[self.declaration.values] | axis.missing
            self._validate_allowed_values(atoms, bitsets)
        cells = [bitsets[text] for text in self.column.cells]
        return InputColumn(axis, cells, allowed, self._list_spellings(kind, atoms))

    def _parse_cell(self, text: str) -> ParsedCell:
        try:
            return parse_cell(text, self.table.decimal)
        except CellSyntaxError as error:
            raise self.table.build_cell_error(self.column, text, str(error)) from None

    def _build_value_error(self, value: Value, problem: str) -> InputError:
        text = self.values[value]
        subject = "" if text == value.text else f"has {quote_value(value.text)}, which "
        return self.table.build_cell_error(self.column, text, subject + problem)

    def _parse_number(self, value: Value) -> float | None:
        return parse_number(value.text, self.table.decimal) if value.form == "bare" else None

    def _infer_kind(self) -> FeatureKind:
        self._reject_references()
        if self.declaration.type_name in _DECLARED_KINDS:
            return _DECLARED_KINDS[self.declaration.type_name]
        numbers = list(map(self._parse_number, self.values))
        has_range = any(cell.has_range for cell in self.cells.values())
        is_bare = all(value.form == "bare" for value in self.values)
        if has_range or any(value.form == "date" for value in self.values):
            has_numbers = 2 * numbers.count(None) <= len(numbers)
            has_dates = not has_numbers and any(map(is_date, self.values))
            return FeatureKind.DATE if has_dates else FeatureKind.NUMBER
        self._reject_ambiguous_commas()
        has_codes = any(_CODE.fullmatch(value.text) for value in self.values)
        if self.is_integer or (numbers and None not in numbers and not has_codes):
            is_integral = all(n is None or n.is_integer() for n in numbers)
            return FeatureKind.INTEGER if is_integral else FeatureKind.NUMBER
        if not is_bare or not self.values:
            return FeatureKind.TEXT
        if 2 * sum(map(is_date, self.values)) >= len(self.values):
            return FeatureKind.DATE
        words = {value.text.lower() for value in self.values}
        # One letter alone is more likely an initial, such as F or N, than a boolean.
        is_boolean = words <= {"false", "true", "no", "yes"} or words in ({"y"}, {*"ny"}, {*"ft"})
        return FeatureKind.BOOLEAN if is_boolean else FeatureKind.TEXT

    def _reject_ambiguous_commas(self) -> None:
        """In a column without ranges, `1,2` may be a list although the table has decimal commas."""
        if self.table.decimal == "," and self.table.read_options.decimal is None:
            for value in self.values:
                if value.form == "bare" and "," in value.text:
                    remedy = f"put a space after the comma, or pass {format_option('decimal', ',')}"
                    raise self._build_value_error(value, f"could be a list or a number; {remedy}")

    def _reject_references(self) -> None:
        for value in self.values:
            if value.form != "bare" or self._parse_number(value) is not None:
                continue
            if self.table.is_feel and value.text not in BOOLEAN_PAIRS[0]:
                raise self._build_value_error(
                    value, "is a variable or an expression, not a literal"
                )
            if _SPREADSHEET_ERROR.fullmatch(value.text):
                raise self._build_value_error(value, "is a spreadsheet error")
            is_boolean = any(value.text.lower() in pair for pair in BOOLEAN_PAIRS)
            if not is_boolean and mentions_column(value.text, self.other_names):
                raise self._build_value_error(
                    value,
                    "refers to another column, and a cell can only be compared with constants; "
                    "if it is literal text, put it in double quotes",
                )

    def _convert_values[T](self, convert: Callable[[Value], T | None], noun: str) -> dict[Value, T]:
        converted = {}
        for value in self.values:
            if (result := convert(value)) is None:
                raise self._build_value_error(value, f"is not {noun}, as this column requires")
            converted[value] = result
        return converted

    def _build_number_axis(self, feature: Feature) -> tuple[Axis, dict[Value, int]]:
        if feature.kind is FeatureKind.DATE:
            numbers = self._parse_dates()
        else:
            numbers = self._convert_values(self._parse_number, "a number")
        axis = NumberAxis(feature, tuple(sorted(set(numbers.values()))), self.is_integer)
        return axis, {value: axis.point_atoms[number] for value, number in numbers.items()}

    def _parse_dates(self) -> dict[Value, float]:
        texts = self._convert_values(lambda value: value.text if is_date(value) else None, "a date")
        try:
            days = parse_date_texts(list(texts.values()), self.table.read_options.date_order) or []
        except CellError as error:
            text = self.values[list(texts)[error.row]]
            raise self.table.build_cell_error(self.column, text, f"is invalid: {error}") from None
        return dict(zip(texts, map(float, days), strict=True))

    def _build_category_axis(self, feature: Feature) -> tuple[Axis, dict[Value, int]]:
        if feature.kind is FeatureKind.BOOLEAN:
            codes = self._convert_values(_parse_boolean, "a boolean")
            return CategoryAxis(replace(feature, categories=_spell_booleans(codes))), codes
        keys: dict[Value, int] | dict[Value, str]
        if feature.kind is FeatureKind.INTEGER:
            keys = self._convert_values(self._parse_integer, "an integer below 2^53")
        else:
            keys = self._convert_values(self._get_text_key, "text")
            feature = replace(feature, ignore_case=not self.declaration.is_case_sensitive)
        categories: dict[str | int, str | int] = {}
        for value, key in keys.items():
            categories.setdefault(key, key if isinstance(key, int) else value.text)
        key_codes = {key: code for code, key in enumerate(categories)}
        axis = CategoryAxis(replace(feature, categories=tuple(categories.values())))
        return axis, {value: key_codes[key] for value, key in keys.items()}

    def _parse_integer(self, value: Value) -> int | None:
        number = self._parse_number(value)
        return None if number is None or abs(number) >= MAX_EXACT_INTEGER else int(number)

    def _get_text_key(self, value: Value) -> str | None:
        if value.form == "date" or (self.table.is_feel and value.form == "bare"):
            return None
        if self.declaration.is_case_sensitive:
            return value.text
        return unicodedata.normalize("NFC", value.text).casefold()

    def _convert_cell(self, text: str, axis: Axis, atoms: dict[Value, int]) -> int:
        cell, bitset = self.cells[text], 0
        missing = axis.missing if cell.missing else 0
        for term in cell.terms:
            if isinstance(term, Range):
                bitset |= self._convert_range(text, term, axis, atoms)
            elif term.text:
                bitset |= 1 << atoms[term]
            elif not cell.is_negated:
                missing = axis.missing
        return (axis.wildcard & ~axis.missing & ~bitset if cell.is_negated else bitset) | missing

    def _convert_range(self, text: str, term: Range, axis: Axis, atoms: dict[Value, int]) -> int:
        if not axis.feature.is_number:
            problem = "is a range in a column of categories; put literal text in double quotes"
            raise self.table.build_cell_error(self.column, text, problem)
        if term.low and term.high and atoms[term.low] > atoms[term.high]:
            problem = "is a range that ends before it starts; put literal text in double quotes"
            raise self.table.build_cell_error(self.column, text, problem)
        start = atoms[term.low] + (not term.includes_low) if term.low else 0
        end = atoms[term.high] + term.includes_high if term.high else axis.atom_count - 1
        return max((1 << end) - (1 << start), 0)

    def _validate_allowed_values(self, atoms: dict[Value, int], bitsets: dict[str, int]) -> None:
        """In a sheet, this also exposes a first rule that was mistaken for allowed values."""
        listed, allowed = quote_value(self.declaration.values), bitsets[self.declaration.values]
        for text in dict.fromkeys(self.column.cells):
            for term in self.cells[text].terms:
                if isinstance(term, Value) and term.text and not allowed >> atoms[term] & 1:
                    raise self._build_value_error(term, f"is not an allowed value ({listed})")
            if self.cells[text].has_range and not (bitsets[text] & allowed or self.table.is_feel):
                problem = f"has no allowed value ({listed})"
                raise self.table.build_cell_error(self.column, text, problem)

    def _list_spellings(self, kind: FeatureKind, atoms: dict[Value, int]) -> list[dict[int, str]]:
        if kind is not FeatureKind.TEXT or len({v.text for v in atoms}) == len({*atoms.values()}):
            return []
        cells = (self.cells[text] for text in self.column.cells)
        return [{atoms[v]: v.text for v in cell.values if v.text} for cell in cells]


def _parse_boolean(value: Value) -> int | None:
    text = value.text.lower()
    return next((code for code, texts in enumerate(BOOLEAN_SPELLINGS) if text in texts), None)


def _spell_booleans(codes: dict[Value, int]) -> tuple[str, str]:
    """Return false and true as the column spells them, or in the style of the one that it does."""
    example = next(iter(codes), Value("true")).text
    pair = next((pair for pair in BOOLEAN_PAIRS if example.lower() in pair), BOOLEAN_PAIRS[0])
    if pair == BOOLEAN_PAIRS[0]:
        return pair
    restyle = str.upper if example.isupper() else str.title if example.istitle() else str.lower
    written = {value.text.lower(): value.text for value in reversed(codes)}
    return written.get(pair[0], restyle(pair[0])), written.get(pair[1], restyle(pair[1]))
