"""A decision tree, written by tree2code. It needs Python 3.8 and no library.

Predicts: play (5 leaves, depth 2, 14 training rows)
Call: predict(row), where row maps each name in FEATURES to a value or its text.
"""

# tree2code: model=821b78e5934b6e51
# To change the rules, retrain and emit again: edits here are overwritten.

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum
from typing import Any, Literal

Label = Literal["no", "yes"]

FEATURES = ("outlook", "temperature", "humidity", "wind")
CLASSES: tuple[Label, ...] = ("no", "yes")


def predict(row: Mapping[str, Any]) -> Label:
    """Return the tree's label for one row."""
    outlook = _read_text(row, "outlook")
    if outlook == "rain":
        wind = _read_text(row, "wind")
        if wind == "windy":
            return "no"  # 2 rows
        else:  # "calm" or anything else
            return "yes"  # 3 rows
    elif outlook == "sunny":
        humidity = _read_text(row, "humidity")
        if humidity == "normal":
            return "yes"  # 2 rows
        else:  # "high" or anything else
            return "no"  # 3 rows
    else:  # "overcast" or anything else
        return "yes"  # 4 rows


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
        return _match_category(value)
    raise TypeError(f"{name!r} needs text, not {value!r}")


def _match_category(text: str) -> str:
    """Letter case does not matter."""
    if text.isascii():
        text = text.lower()
    else:
        text = "".join(letter.lower() if letter.isascii() else letter for letter in text)
    return text
