"""Compact columns: doubles, or distinct values with a code for each row."""

import datetime
import json
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tree2code.data.arrow_buffers import TEXT, build_text_array, convert_to_numpy, get_text_buffers
from tree2code.data.source import CellError, RawColumn
from tree2code.formatting import format_label, format_number, is_valid_text, quote_value
from tree2code.limits import MAX_CELL_BYTES
from tree2code.tree import BoolArray, FloatArray, IntArray

NUMBER_TYPES = frozenset((float, int, type(None)))


class NestedValue(str):
    """A list or a record, as JSON text. It is neither a number nor a category."""


@dataclass(frozen=True, eq=False)
class NumberColumn:
    values: FloatArray
    has_decimal_point: bool = False  # parsed from text with a point that cannot group thousands

    def take_rows(self, rows: IntArray) -> Self:
        return replace(self, values=self.values[rows])

    def get_blank_mask(self, rows: IntArray | slice = slice(None)) -> BoolArray:
        return np.isnan(self.values[rows])


@dataclass(frozen=True, eq=False)
class CodedColumn:
    """`codes` index the entries: `texts`, then `typed_values`. An entry may be unused."""

    texts: pa.Array
    typed_values: list[Any]  # None, booleans, numbers and NestedValue
    codes: IntArray
    is_categorical: bool = False  # by the source's own column type

    @property
    def entry_count(self) -> int:
        return len(self.texts) + len(self.typed_values)

    @cached_property
    def entries(self) -> list[Any]:
        return [*self.texts.to_pylist(), *self.typed_values]

    @cached_property
    def counts(self) -> IntArray:
        return np.bincount(self.codes, minlength=self.entry_count)

    def find_first_row(self, entry_mask: BoolArray) -> int:
        return int(entry_mask[self.codes].argmax())

    @cached_property
    def nested_entries(self) -> BoolArray:
        is_nested = np.array([type(value) is NestedValue for value in self.typed_values], bool)
        mask = np.pad(is_nested, (len(self.texts), 0))
        return mask & (self.counts > 0) if is_nested.any() else mask

    def reject_nested_values(self, name: str) -> None:
        if self.nested_entries.any():
            message = f"column {quote_value(name)} contains a list or a record"
            raise CellError(self.find_first_row(self.nested_entries), message)

    def get_value(self, row: int) -> Any:
        code = int(self.codes[row])
        typed_index = code - len(self.texts)
        return self.texts[code].as_py() if typed_index < 0 else self.typed_values[typed_index]

    def take_rows(self, rows: IntArray) -> Self:
        return replace(self, codes=self.codes[rows])

    def get_blank_mask(self, rows: IntArray | slice = slice(None)) -> BoolArray:
        is_blank = np.diff(get_text_buffers(pc.utf8_trim_whitespace(self.texts))[0]) == 0
        is_null = np.array([not format_cell(value) for value in self.typed_values], bool)
        return np.append(is_blank, is_null)[self.codes[rows]]


type PackedColumn = NumberColumn | CodedColumn


def is_text_array(raw: RawColumn) -> bool:
    return not isinstance(raw, list) and raw.type in (TEXT, pa.string(), pa.string_view())


def narrow_codes(codes: Any, max_code: int) -> IntArray:
    return np.asarray(codes, np.min_scalar_type(max_code))


def pack_typed_numbers(raw: RawColumn) -> NumberColumn | None:
    """Return None unless the column has a numeric type."""
    if isinstance(raw, list):
        try:
            is_numeric = set(map(type, raw)) <= NUMBER_TYPES
            return NumberColumn(np.array(raw, np.float64)) if is_numeric else None
        except OverflowError:
            return None
    if pa.types.is_decimal(raw.type):
        raw = raw.cast(TEXT)  # the direct cast does not always round to the nearest double
    elif not (pa.types.is_floating(raw.type) or pa.types.is_integer(raw.type)):
        return None
    return NumberColumn(convert_to_numpy(raw.cast(pa.float64(), safe=False), math.nan))


def pack_codes(raw: RawColumn, is_typed: bool = False) -> CodedColumn:
    column = _encode_list(raw) if isinstance(raw, list) else _encode_array(raw, is_typed)
    offsets, content = get_text_buffers(column.texts)
    if len(content) > MAX_CELL_BYTES:
        is_long = np.pad(np.diff(offsets) > MAX_CELL_BYTES, (0, len(column.typed_values)))
        if column.counts[is_long].any():
            message = f"a cell is over {MAX_CELL_BYTES:,} bytes long"
            raise CellError(column.find_first_row(is_long), message)
    return column


def _encode_array(array: pa.Array, is_typed: bool) -> CodedColumn:
    if pa.types.is_nested(array.type) or isinstance(array.type, pa.BaseExtensionType):
        return _encode_list(array.to_pylist())
    if pa.types.is_null(array.type) or array.null_count == len(array):
        return CodedColumn(build_text_array([]), [None], np.zeros(len(array), np.uint8))
    if pa.types.is_float16(array.type):
        array = array.cast(pa.float64())
    encoded = array if pa.types.is_dictionary(array.type) else array.dictionary_encode()
    distinct = encoded.dictionary
    indices = encoded.indices.cast(pa.int32()) if encoded.null_count else encoded.indices
    codes = narrow_codes(convert_to_numpy(indices, len(distinct)), len(distinct))
    if is_text_array(distinct) and not distinct.null_count:
        return CodedColumn(distinct.cast(TEXT), [None], codes, is_typed)
    entries = _encode_list([*list_values(distinct), None])
    return replace(entries, codes=entries.codes[codes], is_categorical=encoded is array)


def _encode_list(values: list[Any]) -> CodedColumn:
    types = set(map(type, values))
    if not types <= {str, bool, *NUMBER_TYPES}:
        values = list(map(simplify_value, values))
        types = set(map(type, values))
    # True equals 1, and a NestedValue equals its text, so such keys include the type.
    has_collisions = NestedValue in types or (bool in types and not types.isdisjoint((int, float)))
    keys = list(zip(map(type, values), values, strict=True)) if has_collisions else values
    distinct = {key: key[1] if has_collisions else key for key in dict.fromkeys(keys)}
    texts = {key: value for key, value in distinct.items() if type(value) is str}
    typed = {key: value for key, value in distinct.items() if type(value) is not str}
    lookup = {key: code for code, key in enumerate((*texts, *typed))}
    codes = np.fromiter(map(lookup.__getitem__, keys), np.min_scalar_type(len(lookup)), len(keys))
    try:
        return CodedColumn(build_text_array(list(texts.values())), list(typed.values()), codes)
    except UnicodeEncodeError:
        row = next(i for i, v in enumerate(values) if type(v) is str and not is_valid_text(v))
        raise CellError(row, "a cell contains a lone surrogate, which is not valid text") from None


def simplify_value(value: Any) -> Any:
    """Convert any cell to None, bool, int, float, str or NestedValue."""
    if type(value) in NUMBER_TYPES or type(value) in (str, bool, NestedValue):
        return value
    if isinstance(value, Enum):
        return simplify_value(value.value)
    if type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if isinstance(value, np.datetime64):
        return None if np.isnat(value) else str(value)
    if isinstance(value, np.timedelta64 | datetime.timedelta):
        return float(value / np.timedelta64(1, "s"))
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, numbers.Real | Decimal):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, dict | list | tuple | set | np.ndarray):
        return NestedValue(json.dumps(value, ensure_ascii=False, default=str, skipkeys=True))
    return str(value).removesuffix(" 00:00:00" if isinstance(value, datetime.datetime) else "")


def list_values(raw: RawColumn) -> list[Any]:
    if isinstance(raw, list):
        return list(map(simplify_value, raw))
    if pa.types.is_timestamp(raw.type):  # `datetime` has no nanoseconds
        raw = raw.cast(pa.timestamp("us", raw.type.tz), safe=False)
    elif pa.types.is_duration(raw.type):
        raw = raw.cast(pa.duration("us"), safe=False)
    try:
        values: list[Any] = raw.to_pylist()
    except OverflowError:  # nor years after 9999, which databases use for "never"
        return list(raw.cast(TEXT).to_pylist())
    return values if is_text_array(raw) else list(map(simplify_value, values))


def format_cell(value: Any) -> str:
    """Format a result of `simplify_value` as a CSV file would contain it."""
    if value is None or value != value:
        return ""
    return format_number(value) if isinstance(value, float) else format_label(value)


def concatenate_coded(chunks: Sequence[CodedColumn]) -> CodedColumn:
    if len(chunks) == 1:
        return chunks[0]
    texts = pa.concat_arrays([chunk.texts for chunk in chunks]).dictionary_encode()
    typed = _encode_list([*chunk.typed_values for chunk in chunks])
    text_count = len(texts.dictionary)
    text_maps = np.split(convert_to_numpy(texts.indices), np.cumsum([len(c.texts) for c in chunks]))
    typed_codes = typed.codes.astype(np.int64) + text_count
    typed_maps = np.split(typed_codes, np.cumsum([len(c.typed_values) for c in chunks]))
    codes = [
        narrow_codes(np.append(*maps), text_count + typed.entry_count).take(chunk.codes)
        for chunk, *maps in zip(chunks, text_maps, typed_maps, strict=False)
    ]
    is_categorical = any(chunk.is_categorical for chunk in chunks)
    return CodedColumn(texts.dictionary, typed.typed_values, np.concatenate(codes), is_categorical)
