"""Recognize and parse calendar dates as people and spreadsheets write them."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

import numpy as np

from tree2code.data.columns import CodedColumn, format_cell, pack_codes
from tree2code.data.source import CellError, describe_cell, normalize_name
from tree2code.formatting import format_option, quote_value
from tree2code.tree import BoolArray, FloatArray
from tree2code.tree.dates import encode_date, parse_iso_date
from tree2code.tree.features import MISSING_MARKERS

# The prefixes of each month's name in English, German, French, Spanish, Italian, Portuguese, Dutch.
MONTHS = (
    *("jan|jän|ene|gen", "feb|fév|fev", "mar|mär|mrz|mrt|maa", "apr|avr|abr", "may|mai|mag|mei"),
    *("jun|juin|giu", "jul|juil|lug", "aug|aoû|ago", "sep|set", "oct|okt|ott|out", "nov"),
    "dec|dez|déc|dic",
)
ORDERS = ("dmy", "mdy")
SERIAL_DAYS = (30_000, 60_000)  # the years 1982 to 2064, as a spreadsheet counts days
SERIAL_EPOCH = encode_date(date(1899, 12, 30))

_YEAR, _SEPARATOR = r"(?P<y>[12]\d{3}|9999)", r"(?:[-/., ]{0,2}| de | of )"
_NAME = rf"(?P<name>(?:{'|'.join(MONTHS)})[^\W\d]{{0,7}})\.?"
_DAY, _ANY_YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th|er)?", r"(?P<y>(?:[12]\d)?\d\d|9999)"
_TIME = r"(?:(?:t|,? +| at )\d\d?[:.h]?\d\d.*|z)?"
_PATTERNS = [
    re.compile(rf"(?:[^\W\d]{{2,10}}\.?,? )??{pattern}{_TIME}")
    for pattern in (
        rf"{_YEAR} ?[-/.年년] ?(?P<m>\d\d?) ?[-/.月월] ?(?P<d>\d\d?)(?: ?[日일]|\.)?",
        r"(?P<y>(?:19|2[01])\d\d)(?P<m>\d\d)(?P<d>\d\d)",
        rf"(?P<a>\d\d?)[-/](?P<b>\d\d?)[-/]{_ANY_YEAR}",
        rf"(?=\d\d\.\d\d\.|.*\d{{4}})(?P<d>\d\d?)\. ?(?P<m>\d\d?)\. ?{_ANY_YEAR}",
        rf"{_DAY}{_SEPARATOR}{_NAME}{_SEPARATOR}{_ANY_YEAR}",
        rf"{_NAME}{_SEPARATOR}{_DAY}(?=\W){_SEPARATOR}{_ANY_YEAR}",
        rf"{_YEAR}{_SEPARATOR}{_NAME}{_SEPARATOR}{_DAY}",
    )
]
# A month or a week, which has no day.
_PERIOD = re.compile(
    rf"(?:19|2[01])\d\d(?:[-/](?:0[1-9]|1[0-2])|-w\d\d(?:-\d)?| ?[年년] ?\d\d? ?[月월])"
    rf"|(?:0?[1-9]|1[0-2])/(?:19|2[01])\d\d|(?:\d{{4}}\W?)?{_NAME}(?:\W{{0,2}}\d{{4}})?"
)


def is_date_text(text: str, allows_periods: bool = False) -> bool:
    if not (6 <= len(text) <= 64 and re.search(r"\d\d", text)):
        return False
    is_period = allows_periods and _PERIOD.fullmatch(normalize_name(text))
    return bool(is_period or _list_readings(text))


def _list_readings(text: str) -> dict[str, float]:
    """Return the encoded date under each order that gives a valid one."""
    with suppress(ValueError):
        return dict.fromkeys(ORDERS, parse_iso_date(text))
    text, readings = normalize_name(text[:80]), {}
    if match := next(filter(None, (pattern.fullmatch(text) for pattern in _PATTERNS)), None):
        parts = match.groupdict()
        if name := parts.get("name"):
            parts["m"] = next(n for n, names in enumerate(MONTHS, 1) if re.match(names, name))
        year = int(parts["y"])
        for order, day, month in (("dmy", "a", "b"), ("mdy", "b", "a")):
            with suppress(ValueError):
                numbers = int(parts.get(month) or parts["m"]), int(parts.get(day) or parts["d"])
                century = 0 if year > 99 else 1900 if year >= 30 else 2000
                # Spreadsheets read the years 30 to 68 as 19xx, and POSIX reads them as 20xx.
                day_number = encode_date(date(century + year, *numbers))
                readings[order] = math.inf if 30 <= year <= 68 else day_number
    return readings


def _read_serial_number(text: str) -> dict[str, float]:
    match = re.fullmatch(r"([0-9]{5})(?:[.,][0-9]+)?", text)
    is_serial = match and SERIAL_DAYS[0] <= int(match[1]) <= SERIAL_DAYS[1]
    return dict.fromkeys(ORDERS, SERIAL_EPOCH + int(text[:5])) if is_serial else {}


def parse_date_texts(texts: Sequence[str], order: str | None = None) -> list[int] | None:
    """Return None if some text is no date. One order of day and month applies to all."""
    if not all(map(_list_readings, texts)):
        return None
    return list(map(int, parse_date_column("", pack_codes(list(texts)), order)[0].tolist()))


def parse_date_column(
    name: str, column: CodedColumn, order: str | None, inherited_order: str | None = None
) -> tuple[FloatArray, str | None]:
    """Return each row's encoded date, and the order of day and month if it matters."""
    days = {key: np.full(column.entry_count, math.nan) for key in ORDERS}
    is_filled = np.zeros(column.entry_count, bool)
    for code in np.flatnonzero(column.counts).tolist():
        text = format_cell(column.entries[code]).strip()
        is_filled[code] = text.lower() not in MISSING_MARKERS
        for key, day in (_list_readings(text) or _read_serial_number(text)).items():
            days[key][code] = day

    def reject_entries(mask: BoolArray, problem: str) -> None:
        if mask.any():
            value = column.get_value(row := column.find_first_row(mask))
            cell = describe_cell(value, name) if name else quote_value(value)
            raise CellError(row, f"{cell} {problem}")

    dmy, mdy = days.values()
    reject_entries(is_filled & np.isnan(dmy) & np.isnan(mdy), "is not a date; write YYYY-MM-DD")
    reject_entries(np.isinf(dmy) | np.isinf(mdy), "could be in either century; write YYYY-MM-DD")
    if not (is_ordered := is_filled & (dmy != mdy)).any():
        return dmy.take(column.codes), order
    if not order and np.isnan(dmy + mdy)[is_filled].any():
        order = "dmy" if np.isnan(dmy).sum() <= np.isnan(mdy).sum() else "mdy"
    order = order or inherited_order
    options = " or ".join(format_option("date_order", key) for key in ORDERS)
    reject_entries(is_ordered & (not order), f"may start with the day or the month; pass {options}")
    values = days[order or "dmy"]
    reject_entries(is_filled & np.isnan(values), f"is not a date in the column's order, {order}")
    return values.take(column.codes), order
