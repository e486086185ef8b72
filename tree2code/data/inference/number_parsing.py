"""Parse numbers as people write them: decimal commas, thousands separators, currency symbols."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tree2code.data import arrow_buffers, columns
from tree2code.data.arrow_buffers import convert_to_numpy, get_text_buffers, wrap_text_buffers
from tree2code.data.columns import CodedColumn, NumberColumn, PackedColumn
from tree2code.data.inference import number_formats
from tree2code.data.inference.number_formats import TEXT_FORMAT, CellFormat, detect_cell_format
from tree2code.data.source import CellError, RawColumn, TableSource, describe_cell
from tree2code.formatting import format_option, quote_value
from tree2code.tree import BoolArray, FloatArray, TextNormalization
from tree2code.tree.features import MISSING_MARKERS

MAX_TEXT_FRACTION = 0.05  # a column with more text than this is not a numeric column with typos
MAX_NUMBERED_CATEGORIES = 12
MAX_LISTED_VALUES = 50
# What programs, and then what people, write for a missing number. No target reads either.
NULL_WORD = re.compile(
    r"None|(?i:[-–—._?]+|nil|n\.a\.?|n[/.]d\.?|<na>|nat|\\n|missing|undefined|\(blank\))"
)
UNKNOWN_WORD = re.compile(r"(?i)none|unknown|unk|tbd|not (?:known|available|given)")
MAX_UNSAMPLED_TEXTS = 2000
PROBE_SIZE = 8
CORRECT_CELL = "correct the cell"
PLAIN_NUMBER = re.compile(r" *[-+]?[0-9.][-+0-9.eE]* *")
# A point other than the one in 1.234, 12.345 or 123.456, which could group thousands.
DECIMAL_POINT = r"\.(\d{0,2}(\D|$)|\d{4}|\d{3}[eE])|(^|\D)0?\.|\d{4}\."
COMMON_MARKERS = [*MISSING_MARKERS, *map(str.upper, MISSING_MARKERS), "NaN", "Null"]

type FormatPredicate = Callable[[CellFormat], object]


@dataclass(frozen=True)
class DecimalHints:
    """The table-level evidence for the decimal separator."""

    explicit: str | None = None  # from the `decimal` option
    detected: str | None = None  # from the columns
    delimiter: str | None = None  # None for JSON and in-memory data; a tab for sheets


class NumberView:
    """A coded column read as numbers. `decimal` is the value of that option."""

    def __init__(self, name: str, column: CodedColumn, decimal: str | None = None) -> None:
        self.name, self.column = name, column
        formats, indices = number_formats.detect_cell_formats(column.texts)
        if decimal == ".":
            formats = [TEXT_FORMAT if form.implied_decimal == "," else form for form in formats]
        typed_indices = np.array(list(map(_classify_typed_value, column.typed_values)), np.int32)
        self.formats = [number_formats.MISSING_FORMAT, number_formats.NUMBER_FORMAT, TEXT_FORMAT]
        self.format_indices = np.append(indices + len(self.formats), typed_indices)
        self.formats += formats
        counts = np.bincount(self.format_indices, column.counts, len(self.formats)).tolist()
        self.format_counts = [(f, int(n)) for f, n in zip(self.formats, counts, strict=True) if n]
        self.filled_count = self.count_rows(lambda form: not form.is_missing)
        self.text_count = self.count_rows(lambda form: form.is_text)
        self.is_number = self.get_entry_mask(lambda form: form.separators or form.defect)
        self.has_many_values = np.count_nonzero(self.is_number) > MAX_NUMBERED_CATEGORIES
        self.symbols: Counter[str] = Counter()
        for form, count in self.format_counts:
            self.symbols.update({form.symbol: count} if form.symbol else {})

    def count_rows(self, predicate: FormatPredicate) -> int:
        return sum(count for form, count in self.format_counts if predicate(form))

    def get_entry_mask(self, predicate: FormatPredicate) -> BoolArray:
        """Select the used entries whose format satisfies `predicate`."""
        mask = np.array([bool(predicate(form)) for form in self.formats], bool)
        return np.where(self.column.counts > 0, mask.take(self.format_indices), False)

    def build_error(self, entries: FormatPredicate | BoolArray, problem: str) -> CellError:
        """Return an error for the first row that has one of `entries`."""
        mask = self.get_entry_mask(entries) if callable(entries) else entries
        row = self.column.find_first_row(mask)
        return CellError(row, f"{describe_cell(self.column.get_value(row), self.name)} {problem}")

    @cached_property
    def is_numeric(self) -> bool:
        """Whether the column is meant as numbers, so that any text in it is an error."""
        if self.filled_count == self.text_count or self.count_rows(lambda form: form.is_code):
            return False
        is_word = self.get_entry_mask(lambda form: form.is_text)
        is_rare = self.text_count < MAX_TEXT_FRACTION * self.filled_count
        word_count, number_count = int(is_word.sum()), int(self.is_number.sum())
        if not word_count or word_count + number_count > MAX_LISTED_VALUES:
            return is_rare or word_count <= 3
        texts = [columns.format_cell(entry).strip() for entry in self.column.entries]
        word_counts = [
            count
            for word, count in compress(zip(texts, self.column.counts, strict=True), is_word)
            if not NULL_WORD.fullmatch(word) and (count > 1 or not UNKNOWN_WORD.fullmatch(word))
        ]
        # The numbers may be categories if they are few, and repeat or are single digits.
        is_scale = number_count <= 5 and all(len(t) == 1 for t in compress(texts, self.is_number))
        is_repetitive = self.filled_count - self.text_count >= 2 * number_count
        if not word_counts or self.has_many_values or not (is_scale or is_repetitive):
            return not word_counts or is_rare or number_count > 2 * word_count
        # A word that repeats is then one more category, as in 1, 2, 3, U.
        return max(word_counts) == 1 and (is_rare or number_count > 5 >= word_count)

    @property
    def implied_decimal(self) -> str | None:
        point_count = self.count_rows(lambda form: form.implied_decimal == ".")
        comma_count = self.count_rows(lambda form: form.implied_decimal == ",")
        return "," if comma_count > point_count else "." if point_count else None

    @property
    def ambiguous_separator(self) -> str:
        return max((form.ambiguous_separator for form, _ in self.format_counts), default="")

    def choose_decimal(self, hints: DecimalHints) -> str:

        if self.implied_decimal or not (separator := self.ambiguous_separator):
            return self.implied_decimal or "."
        if decimal := hints.explicit or hints.detected:
            return decimal
        # Comma-separated files and JSON have decimal points, unless 900 stands beside 1.250.
        is_usual = hints.delimiter == "," or (separator == "." and not hints.delimiter)
        has_hundreds = pc.any(pc.match_substring_regex(self.column.texts, r"^\D*\d{3}\D*$")).as_py()
        if is_usual and not (separator == "." and has_hundreds):
            return "."
        raise self.build_ambiguity_error()

    def build_ambiguity_error(self) -> CellError:
        options = " or ".join(format_option("decimal", value) for value in ".,")
        problem = f"has either a decimal or a thousands separator; pass {options}"
        return self.build_error(lambda form: form.ambiguous_separator, problem)

    def parse_entries(
        self, decimal: str, remedy: str = CORRECT_CELL
    ) -> tuple[FloatArray, TextNormalization]:
        """Return each entry's value, and the normalization that gives every target the same."""
        self._check_formats(decimal, remedy)
        drop = {*form.separators.get(decimal, "") for form, _ in self.format_counts}
        cleaning = TextNormalization(drop="".join(sorted(drop)), decimal=decimal)
        is_text_number, is_typed_number = np.split(self.is_number, [len(self.column.texts)])
        typed = zip(self.column.typed_values, is_typed_number.tolist(), strict=True)
        values = [float(value) if is_valid else math.nan for value, is_valid in typed]
        parsed = _parse_texts(self.column.texts, is_text_number, cleaning)
        return np.append(parsed, values), cleaning

    def _check_formats(self, decimal: str, remedy: str) -> None:
        def is_invalid(form: CellFormat) -> bool:
            return not form.is_missing and decimal not in form.separators

        if self.count_rows(is_invalid):
            row = self.column.find_first_row(self.get_entry_mask(is_invalid))
            form = self.formats[self.format_indices[self.column.codes[row]]]
            problem = f"has {form.defect}" if form.defect else "is not a number"
            if form.separators:
                problem = f"does not use the column's decimal separator, {quote_value(decimal)}"
            raise self.build_error(is_invalid, f"{problem}; {remedy}")
        unit = max(sorted(self.symbols), key=self.symbols.__getitem__, default="")

        # A bare amount among prices is a price, but 0.5 among percentages could be 50%.
        def has_other_unit(form: CellFormat) -> object:
            return form.separators and form.symbol != unit and (form.symbol or unit == "%")

        if self.count_rows(has_other_unit):
            raise self.build_error(has_other_unit, f"lacks the {unit} of other cells; {remedy}")


def may_contain_numbers(column: CodedColumn) -> bool:
    """Return False for a long column of names or keys, which has too many formats to classify."""
    if len(column.texts) < MAX_UNSAMPLED_TEXTS:
        return True
    rows = np.random.default_rng(0).integers(len(column.codes), size=500).tolist()
    formats = [detect_cell_format(columns.format_cell(column.get_value(row))) for row in rows]
    filled_count = sum(not form.is_missing for form in formats)
    return sum(form.is_text for form in formats) < max(0.75 * filled_count, 20)


def collect_decimal_hints(
    table: TableSource, packed: Iterable[PackedColumn], decimal: str | None
) -> DecimalHints:
    """A decimal separator is detected if all the columns that imply one agree."""
    implied, is_ambiguous = _collect_decimals(() if decimal else packed)
    if is_ambiguous and not implied:  # a column that was not loaded may resolve it
        head = (columns.pack_codes(list(cells)) for cells in zip_longest(*table.head_rows))
        implied, _ = _collect_decimals(head)
    delimiter = table.delimiter or ("\t" if table.trims_padding else None)
    return DecimalHints(decimal, implied.pop() if len(implied) == 1 else None, delimiter)


def _collect_decimals(packed: Iterable[PackedColumn]) -> tuple[set[str], bool]:
    """Return the implied decimal separators, and whether any column is ambiguous."""
    implied: set[str] = set()
    is_ambiguous = False
    for column in packed:
        if isinstance(column, NumberColumn):
            implied.update("." * column.has_decimal_point)
        elif _contains_bytes(column.texts, b".,") and may_contain_numbers(column):
            view = NumberView("", column)
            if view.is_numeric:
                implied.update(view.implied_decimal or "")
                is_ambiguous |= bool(view.ambiguous_separator)
    return implied, is_ambiguous


def _contains_bytes(texts: pa.Array, characters: bytes) -> bool:
    return any((get_text_buffers(texts)[1] == character).any() for character in characters)


def _classify_typed_value(value: Any) -> int:
    """Return an index into `NumberView.formats`: missing, number or text."""
    if value is None or value != value:
        return 0
    return 1 if type(value) is float or (type(value) is int and value.bit_length() < 1024) else 2


def _parse_texts(texts: pa.Array, is_number: BoolArray, cleaning: TextNormalization) -> FloatArray:
    cleaned = wrap_text_buffers(*get_text_buffers(texts), is_number)
    for old, new in (*((character, "") for character in cleaning.drop), (cleaning.decimal, ".")):
        cleaned = cleaned if old == new else pc.replace_substring(cleaned, old, new)
    try:
        return convert_to_numpy(pc.utf8_trim_whitespace(cleaned).cast(pa.float64()), math.nan)
    except pa.ArrowInvalid:  # some releases reject a plus sign or an out-of-range exponent
        return np.array([float((text or "nan").strip()) for text in cleaned.to_pylist()])


def parse_plain_numbers(raw: RawColumn) -> NumberColumn | None:
    """The fast path. Return None if any cell is text, or is ambiguous as 007 and 1.234 are."""
    if isinstance(raw, list):
        has_digits = any(type(cell) is str and cell[-1:].isdigit() for cell in raw[:PROBE_SIZE])
        if not (has_digits and set(map(type, raw)) == {str} and all(map(str.isascii, raw))):
            return None
        raw = arrow_buffers.build_text_array(raw)
    if not columns.is_text_array(raw):
        return None
    probe = [text or "" for text in raw[:PROBE_SIZE].to_pylist()]
    if not all(PLAIN_NUMBER.fullmatch(t) or detect_cell_format(t).is_missing for t in probe):
        return None
    texts = raw.cast(arrow_buffers.TEXT)
    if any(text != text.strip() for text in probe):
        texts = pc.ascii_trim_whitespace(texts)
    if _has_leading_zero(texts) or (values := _cast_to_doubles(texts)) is None:
        return None
    if any(detect_cell_format(text).implied_decimal == "." for text in probe):
        return NumberColumn(values, has_decimal_point=True)
    if not _contains_bytes(texts, b"."):
        return NumberColumn(values)
    has_decimal_point = pc.any(pc.match_substring_regex(texts, DECIMAL_POINT)).as_py()
    return NumberColumn(values, has_decimal_point=True) if has_decimal_point else None


def _has_leading_zero(texts: pa.Array) -> bool:
    offsets, content = get_text_buffers(texts)
    if len(content) < 2:
        return False
    starts = offsets[:-1]
    is_zero = content.take(starts, mode="clip") == ord("0")
    is_next_digit = content[1:].take(starts, mode="clip") - np.uint8(ord("0")) < 10
    return bool((is_zero & is_next_digit & (offsets[1:] - starts > 1)).any())


def _cast_to_doubles(texts: pa.Array) -> FloatArray | None:
    offsets, content = get_text_buffers(texts)
    is_filled = offsets[1:] > offsets[:-1]
    if texts.null_count:
        is_filled &= convert_to_numpy(texts.is_valid())
    for masks_markers in (False, True):
        if masks_markers:
            markers = arrow_buffers.build_text_array(COMMON_MARKERS)
            is_filled &= ~convert_to_numpy(pc.is_in(texts, markers))
        try:
            doubles = wrap_text_buffers(offsets, content, is_filled).cast(pa.float64())
        except pa.ArrowInvalid:
            continue
        values = convert_to_numpy(doubles, math.nan)
        # Arrow accepts more spellings of NaN than `MISSING_MARKERS` has.
        if np.count_nonzero(np.isnan(values)) == doubles.null_count:
            return values if is_filled.any() else None
    return None
