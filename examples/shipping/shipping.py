"""A decision table, written by tree2code. It needs Python 3.8 and no library.

Predicts: carrier, fee (a decision table of 8 rules)
Call: predict(row), where row maps each name in FEATURES to a value or its text.
"""

# tree2code: model=40b123e523677a2f
# To change the rules, edit the table and compile it again: edits here are overwritten.

from __future__ import annotations

import math
from collections.abc import Mapping
from enum import Enum
from typing import Any, Literal, NamedTuple


class Result(NamedTuple):
    carrier: Literal["courier", "freight", "post"]
    fee: float


FEATURES = ("country", "kg", "express")


def predict(row: Mapping[str, Any]) -> Result | None:
    """Return the table's result for one row, or None if no rule matches."""
    kg = _read_number(row, "kg")
    if kg <= 30:
        country = _read_text(row, "country")
        if country in {"DE", "FR"}:
            express = _read_boolean(row, "express", "no", "yes")
            if express == "no":
                if kg < 5:
                    return Result("post", 4.9)  # rule 1: Small parcel
                else:
                    return Result("post", 9.9)  # rule 2
            elif express == "yes":
                return Result("courier", 14.5)  # rule 3: Next day
            else:
                return None  # no rule matches
        elif country == "US":
            if kg < 5:
                return Result("courier", 24.0)  # rule 4: Air mail
            else:
                return Result("courier", 49.0)  # rule 5
        elif country == "":
            return None  # no rule matches
        else:
            express = _read_boolean(row, "express", "no", "yes")
            if express == "no":
                return Result("post", 19.9)  # rule 6: Rest of the world
            elif express == "yes":
                return Result("courier", 39.0)  # rule 7
            else:
                return None  # no rule matches
    elif kg > 30:
        return Result("freight", 120.0)  # rule 8: Pallet
    else:
        return None  # no rule matches


def _read_cell(row: Mapping[str, Any], name: str) -> Any:
    """Return the row's value, or "" for any library's missing-value marker."""
    value = row[name]
    if isinstance(value, Enum):
        value = value.value
    if not isinstance(value, str) and str(value) in {"None", "nan", "NaN", "NaT", "<NA>"}:
        return ""
    return value


def _read_text(row: Mapping[str, Any], name: str) -> str:
    """Return "" for a missing value."""
    value = row[name]
    if type(value) is not str:
        value = _read_cell(row, name)
    if isinstance(value, str):
        return _match_category(name, value)
    raise TypeError(f"{name!r} needs text, not {value!r}")


# The category for each spelling, after its ASCII letters are lower-cased.
_SPELLINGS = {
    "country": {"de": "DE", "fr": "FR", "us": "US"},
}


def _match_category(name: str, text: str) -> str:
    """Letter case does not matter."""
    if text.isascii():
        text = text.lower()
    else:
        text = "".join(letter.lower() if letter.isascii() else letter for letter in text)
    return _SPELLINGS[name].get(text, text) if name in _SPELLINGS else text


_FALSE = {"false", "f", "no", "n", "0", "0.0"}
_TRUE = {"true", "t", "yes", "y", "1", "1.0"}


def _read_boolean(row: Mapping[str, Any], name: str, false: str, true: str) -> str:
    """Return the training table's text for any representation of a boolean."""
    value = row[name]
    if type(value) is not str:
        value = _read_cell(row, name)
    if not isinstance(value, str):
        if not hasattr(value, "__float__"):
            raise TypeError(f"{name!r} needs a boolean, not {value!r}")
        value = str(float(value) or 0)
    text: str = value.lower()
    return true if text in _TRUE else false if text in _FALSE else text


_MISSING = {
    "", "?", "-", "na", "n/a", "nan", "null", "#div/0!", "#n/a", "#name?",
    "#null!", "#num!", "#ref!", "#value!",
}


def _read_number(row: Mapping[str, Any], name: str) -> float:
    """Return NaN for a missing value. It fails every comparison, so it takes the `else`."""
    value = row[name]
    if type(value) is float:
        return value
    if type(value) not in (int, str):
        value = _read_cell(row, name)
    if isinstance(value, str):
        if value.strip().lower() in _MISSING:
            return math.nan
        if "_" in value or not value.isascii():  # float() would read 1_0 as ten
            value = "not a number"
    try:
        return float(value)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name!r} needs a number, not {row[name]!r}") from None
